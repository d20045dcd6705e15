package loop

import (
	"context"
	"slices"
	"testing"

	"gateloop/checkpoint"
	"gateloop/checkpoint/gittest"
	"gateloop/executor"
	"gateloop/harness"
	"gateloop/harness/calls"
	"gateloop/harness/config"
	"gateloop/harness/runstate"
	"gateloop/harness/workspace"
)

// treeOnly is a workspace's result that is no part of the run's patch.
type treeOnly struct{ tree checkpoint.ID }

func (o *treeOnly) Tree() checkpoint.ID { return o.tree }
func (o *treeOnly) Patch() []byte       { return nil }

func (o *treeOnly) Export(_ context.Context, tree checkpoint.ID) error {
	o.tree = tree
	return nil
}

func TestASecondWorkspaceLeavesThePatchAlone(t *testing.T) {
	ctx, repo := t.Context(), gittest.New(t, map[string]string{"n.sh": "1\n"})
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	options := config.Options{ExecutorCommand: "true", Checks: []config.Check{{Command: "true"}}}
	r, err := Open(ctx, Request{Request: harness.Request{Task: "task", Repo: repo, Options: options}}, nil)
	must(err)
	defer r.Close()
	must(r.Vet(ctx, true))
	must(r.Begin(ctx))

	other, caller := &treeOnly{r.Tree()}, r.caller
	caller.Space = &workspace.Workspace{Record: r.Recorder, Name: "other", State: new(runstate.Work), Result: other}
	caller.Runner, caller.LiveDir = r.gate.judge.Runner, r.Files.Run("other-live")
	must(caller.Space.Open(ctx, caller.Runner))
	e, err := executor.New(ctx, executor.Options{Command: "touch other.txt"})
	must(err)
	_, err = caller.Do(ctx, calls.Call{Executor: e, Dir: r.Files.Run("other"), Prompt: func(bool) string { return "go" }, Session: new(calls.Session)})
	must(err)
	must(caller.Space.Close(ctx))

	changed, err := r.Changed(ctx, r.Tree(), other.tree)
	must(err)
	if !slices.Equal(changed, []string{"other.txt"}) || len(r.Patch()) > 0 || r.State.Agent != nil {
		t.Errorf("the other workspace has %v, and the run the patch %q and the account %+v", changed, r.Patch(), r.State.Agent)
	}
}
