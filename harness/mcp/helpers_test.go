package mcp

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"gateloop/checkpoint/gittest"
	"gateloop/gates"
)

func TestMain(m *testing.M) { gittest.Main(m) }

type args = map[string]any

const task = "make the number two"

// project returns a repository whose check passes while n.sh holds 1 or 2.
func project(t *testing.T) string {
	return gittest.New(t, map[string]string{
		"n.sh": "number=1\n", "sub/other.sh": "other=1\n", "gateloop.json": `{"checks": ["grep -q [12] n.sh"], "flaky_retries": 0}`,
	})
}

func write(t *testing.T, dir, name, content string) {
	gittest.Write(t, dir, map[string]string{name: content})
}

// agent is a client of a server of its own.
type agent struct {
	*sdk.ClientSession
	t        *testing.T
	progress chan string
}

func connect(t *testing.T, dir string) agent {
	ours, theirs := sdk.NewInMemoryTransports()
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error)
	go func() { done <- Serve(ctx, dir, theirs) }()
	a := agent{t: t, progress: make(chan string, 1000)}
	client := sdk.NewClient(&sdk.Implementation{Name: "test"}, &sdk.ClientOptions{
		ProgressNotificationHandler: func(_ context.Context, r *sdk.ProgressNotificationClientRequest) { a.progress <- r.Params.Message },
	})
	var err error
	if a.ClientSession, err = client.Connect(ctx, ours, nil); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = a.Close()
		cancel()
		<-done
	})
	return a
}

// try returns a call's text, and whether it is an error.
func (a agent) try(tool string, in args) (string, bool) {
	a.t.Helper()
	result, err := a.CallTool(a.t.Context(), &sdk.CallToolParams{Name: prefix + tool, Arguments: in})
	if err != nil {
		return err.Error(), true
	}
	return result.Content[0].(*sdk.TextContent).Text, result.IsError
}

func call[Answer any](a agent, tool string, in args) (answer Answer) {
	a.t.Helper()
	got, failed := a.try(tool, in)
	if failed || json.Unmarshal([]byte(got), &answer) != nil {
		a.t.Errorf("%s: %s", tool, got)
	}
	return answer
}

// expect calls a tool that judges, and checks its decision and the files that it saw as changed.
func (a agent) expect(tool string, in args, want gates.Action, changed ...string) finalizeAnswer {
	a.t.Helper()
	got := call[finalizeAnswer](a, tool, in)
	if got.NextAction != want || !slices.Equal(got.ChangedFiles, changed) || got.Finalized != (tool == "finalize" && want == gates.Finalize) {
		a.t.Errorf("%s %v: want %s for %v, got %+v", tool, in, want, changed, got)
	}
	return got
}

func mustNote(t *testing.T, n noted, want string) {
	t.Helper()
	if !strings.Contains(strings.Join(n.Notes, "\n"), want) {
		t.Errorf("no note says %q: %q", want, n.Notes)
	}
}
