package executor

import (
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"gateloop/trace"
)

func messages(events []trace.Event) (roles []string) {
	for _, e := range events {
		if e.Type == trace.Message {
			roles = append(roles, e.Role)
		}
	}
	return roles
}

func TestExportMergesWithoutDoubles(t *testing.T) {
	for _, cli := range []string{"opencode", "opencode2"} {
		e := mustNew(t, Options{Command: "cat " + recording(t, cli+"-success.jsonl"), Transcript: recording(t, cli+"-export.json")})
		_, events := run(t, e, Request{Iteration: 1})
		// The export adds the two prompts, and the continued session's command and answer.
		if got, want := actions(events), readAndEdit+bothScripts+"; command_run sh pass.sh =0"; got != want {
			t.Errorf("%s: actions are %q, want %q", cli, got, want)
		}
		if got, want := messages(events), []string{"assistant", "assistant", "user", "user", "assistant"}; !slices.Equal(got, want) {
			t.Errorf("%s: messages are from %q, want %q", cli, got, want)
		}
	}
}

func TestGrowingTranscript(t *testing.T) {
	options := Options{Command: "true", Transcript: ".opencode/session.jsonl", Repo: t.TempDir()}
	e, dir := mustNew(t, options), t.TempDir()
	want := func(e *Executor, iteration int, want string) {
		t.Helper()
		result, events := run(t, e, Request{Dir: dir, Iteration: iteration})
		if wantOutcome(t, result, Success, ""); actions(events) != want || want == "" && len(events) > 0 {
			t.Errorf("iteration %d: got %+v, want %q", iteration, events, want)
		}
	}
	first, second := readFile(t, recording(t, "opencode-success.jsonl")), readFile(t, recording(t, "opencode-continue.jsonl"))
	want(e, 1, "") // there is no file yet
	saved, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(first, "\n", "\r\n"))
	writeFile(t, options.Repo+"/"+options.Transcript, saved)
	want(e, 2, readAndEdit+bothScripts)
	writeFile(t, dir+"/"+options.Transcript, first+second+second)
	want(e, 3, "command_run sh pass.sh =0")
	want(e, 4, "")
	want(mustNew(t, options), 5, "") // resumed
	if !slices.Contains(e.OwnFiles(), options.Transcript) {
		t.Error("the transcript would be part of the patch")
	}
}

func TestUnreadableTranscriptIsSaid(t *testing.T) {
	for path, want := range map[string]string{t.TempDir(): "not a regular file", writeFile(t, t.TempDir()+"/t", "hello"): "neither"} {
		result, events := run(t, mustNew(t, Options{Command: "true", Transcript: path}), Request{})
		if wantOutcome(t, result, Success, ""); len(events) != 1 || !strings.Contains(events[0].Message, want) {
			t.Errorf("events are %+v, want %q", events, want)
		}
	}
}

func TestTranscriptInOurOwnEvents(t *testing.T) {
	path := writeFile(t, t.TempDir()+"/t", `{"type":"file_edit","ts":"2026-01-02T03:04:05Z","path":"a.go"}`+"\n"+`{"type":"message","ts":7,"text":"done"}`)
	_, events := run(t, mustNew(t, Options{Command: "true", Transcript: path}), Request{})
	if len(events) != 2 || events[0].Path != "a.go" || events[0].TS.Year() != 2026 || events[1].Text != "done" {
		t.Errorf("events are %+v", events)
	}
}
