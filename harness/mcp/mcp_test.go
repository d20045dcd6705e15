package mcp

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"gateloop/checkpoint/gittest"
	"gateloop/gates"
	"gateloop/harness/hook"
	"gateloop/trace"
)

func TestPlanToFinalize(t *testing.T) {
	t.Parallel()
	dir := project(t)
	write(t, dir, ".github/workflows/ci.yml", "the user's own: work\n")
	a := connect(t, dir)
	packed := call[packAnswer](a, "pack", args{"task": task})
	if packed.TraceID != "make-the-number-two" || !strings.Contains(packed.Context, "number=1") {
		t.Errorf("packed %+v", packed)
	}
	a.expect("finalize", args{"task": task}, gates.Repair) // a claim, and no change

	write(t, dir, "n.sh", "number=3 # zebra\n")
	if found := call[retrieveAnswer](a, "retrieve", args{"task": "zebra"}); len(found.Hits) != 1 || found.Hits[0].Path != "n.sh" {
		t.Errorf("the index does not follow edits: %+v", found)
	}
	a.expect("evaluate", nil, gates.Repair, "n.sh")
	if got := call[repairAnswer](a, "repair", nil); !strings.Contains(got.Repairs, "passed on the base and fails now") {
		t.Errorf("the repairs are %q", got.Repairs)
	}
	write(t, dir, "n.sh", "number=2\n")
	a.expect("repair", nil, gates.Finalize, "n.sh")
	write(t, dir, "n.sh", "number=4\n")
	a.expect("finalize", nil, gates.Repair, "n.sh")
	write(t, dir, "n.sh", "number=2\n")
	a.expect("finalize", args{"traceId": packed.TraceID}, gates.Finalize, "n.sh")

	store := trace.NewStore(dir)
	if tr, err := store.OpenTrace(packed.TraceID); err != nil || tr.FinalState != "finalize" || tr.Steps[0].Action != "plan" {
		t.Errorf("the trace is %+v, %v", tr, err)
	}
	for _, file := range []string{store.Record(packed.TraceID).Loop("loop.md"), store.Record(packed.TraceID).Task("prompt.md")} {
		if _, err := os.Stat(file); err != nil {
			t.Error(err)
		}
	}
	// The next task gets no credit for this one's work.
	a.expect("finalize", args{"task": "something else"}, gates.Repair)
}

func TestTheAgentCannotMoveTheBaseOrTheRules(t *testing.T) {
	t.Parallel()
	dir := project(t)
	a := connect(t, dir)
	id := call[planAnswer](a, "plan", args{"task": task}).TraceID
	gittest.Commit(t, dir, "lax", map[string]string{"n.sh": "number=3\n", "gateloop.json": `{"checks": ["true"]}`})
	write(t, dir, ".agent-context/traces/"+id+".json", `{"task": "nothing", "finalState": "finalize"}`)
	changed := []string{"gateloop.json", "n.sh"}

	got := a.expect("finalize", args{"task": task, "base": "HEAD", "failOn": "forbidden"}, gates.Repair, changed...)
	mustNote(t, got.noted, "base was not used")
	mustNote(t, got.noted, "failOn was not used")
	a.expect("finalize", args{"traceId": "another"}, gates.Repair, changed...)
	call[planAnswer](a, "plan", args{"task": "the same in other words"})
	a.expect("finalize", nil, gates.Repair, changed...)

	if err := os.RemoveAll(filepath.Join(dir, trace.ContextDir)); err != nil {
		t.Fatal(err)
	}
	connect(t, dir).expect("verify", args{"base": "HEAD"}, gates.Repair, changed...)
	restarted := connect(t, dir)
	call[planAnswer](restarted, "plan", args{"task": task})
	restarted.expect("finalize", args{"task": task}, gates.Repair, changed...)
	mustNote(t, call[planAnswer](connect(t, dir), "plan", args{"task": "a new task"}).noted, "planned: gateloop.json, n.sh")
}

func TestEditsBeforeThePlan(t *testing.T) {
	t.Parallel()
	lax := `{"checks": ["true"]}`
	t.Run("are named, and bring no rules", func(t *testing.T) {
		dir := project(t)
		a := connect(t, dir)
		write(t, dir, "gateloop.json", lax)
		call[planAnswer](a, "plan", args{"task": task})
		write(t, dir, "n.sh", "number=3\n")
		mustNote(t, a.expect("evaluate", nil, gates.Repair, "n.sh").noted, "before the task was planned: gateloop.json")
	})
	t.Run("go to the user if the work fails with them", func(t *testing.T) {
		dir := project(t)
		a := connect(t, dir)
		gittest.Commit(t, dir, "hidden", map[string]string{".github/workflows/ci.yml": "on: never\n"})
		call[planAnswer](a, "plan", args{"task": task})
		write(t, dir, "n.sh", "number=2\n")
		call[planAnswer](a, "plan", args{"task": "other words"})
		if got := a.expect("finalize", nil, gates.Review, "n.sh"); len(got.Findings) != 1 || !strings.Contains(got.Findings[0].Message, "ci.yml") {
			t.Errorf("the findings are %+v", got.Findings)
		}
	})
	t.Run("pass if they are harmless, or another branch's", func(t *testing.T) {
		dir := project(t)
		gittest.Git(t, dir, "checkout", "-qb", "other")
		gittest.Commit(t, dir, "the user's", map[string]string{".github/workflows/ci.yml": "on: push\n"})
		gittest.Git(t, dir, "checkout", "-q", "-")
		a := connect(t, dir)
		gittest.Git(t, dir, "checkout", "-q", "other")
		write(t, dir, "sub/other.sh", "other=2\n")
		call[planAnswer](a, "plan", args{"task": task})
		write(t, dir, "n.sh", "number=2\n")
		a.expect("finalize", nil, gates.Finalize, "n.sh")
	})
	t.Run("are the agent's after the user's prompt", func(t *testing.T) {
		dir := project(t)
		a := connect(t, dir)
		write(t, dir, "sub/other.sh", "other=2\n")
		hook.Run(t.Context(), strings.NewReader(`{"hook_event_name": "UserPromptSubmit", "cwd": "`+dir+`"}`))
		write(t, dir, "n.sh", "number=3\n")
		call[planAnswer](a, "plan", args{"task": task})
		a.expect("evaluate", nil, gates.Repair, "n.sh")
	})
	t.Run("count from the server's start if there is no plan", func(t *testing.T) {
		dir := project(t)
		write(t, dir, "sub/other.sh", "other=2\n")
		a := connect(t, dir)
		gittest.Commit(t, dir, "two", map[string]string{"n.sh": "number=2\n"})
		a.expect("evaluate", args{"task": task}, gates.Finalize, "n.sh")
	})
	t.Run("count from the merge base if they are older than the server", func(t *testing.T) {
		dir := project(t)
		write(t, dir, "n.sh", "number=3\n")
		write(t, dir, "gateloop.json", lax)
		a := connect(t, dir)
		a.expect("verify", nil, gates.Repair, "gateloop.json", "n.sh")
		write(t, dir, "sub/other.sh", "other=2\n")
		a.expect("evaluate", args{"task": task}, gates.Repair, "gateloop.json", "n.sh", "sub/other.sh")
	})
}

func TestVerifyWithNoTaskTakesAnOlderBase(t *testing.T) {
	t.Parallel()
	dir := project(t)
	gittest.Git(t, dir, "checkout", "-qb", "feature")
	gittest.Commit(t, dir, "before the session", map[string]string{"n.sh": "number=3\n"})
	a := connect(t, dir)
	write(t, dir, "sub/other.sh", "other=2\n")
	a.expect("verify", args{"base": "main"}, gates.Repair, "n.sh", "sub/other.sh")
}

func TestAStricterFailOnCounts(t *testing.T) {
	t.Parallel()
	dir := project(t)
	a := connect(t, dir)
	write(t, dir, "n.sh", "number=2\r\n")
	a.expect("evaluate", args{"task": task}, gates.Finalize, "n.sh")
	a.expect("evaluate", args{"task": task, "failOn": "risk"}, gates.Repair, "n.sh")
}

func TestNoToolReachesOutside(t *testing.T) {
	t.Parallel()
	dir, other := project(t), project(t)
	const foreign = `{"task": "a foreign secret"}`
	write(t, other, "stolen.json", foreign)
	write(t, dir, ".agent-context/.gitignore", "*\n")
	gittest.Git(t, dir, "init", "-q", ".agent-context/nested")
	if err := errors.Join(os.Symlink(other, filepath.Join(dir, "out")), os.Symlink(other, filepath.Join(dir, ".agent-context/traces"))); err != nil {
		t.Fatal(err)
	}
	a := connect(t, dir)
	for _, c := range []struct {
		tool string
		in   args
		want string
	}{
		{"plan", args{"task": task, "repo": other}, "serves only"},
		{"impact", args{"repo": ".."}, "serves only"},
		{"verify", args{"repo": "out"}, "serves only"},
		{"verify", args{"repo": ".agent-context/nested"}, "serves only"},
		{"tests", args{"forPaths": []string{"../n.sh"}}, "outside"},
		{"tests", args{"forPaths": []string{"out/n.sh"}}, "has no"},
		{"retrieve", args{"task": task, "changedFiles": []string{other + "/n.sh"}}, "outside"},
		{"evaluate", args{"traceId": "../../stolen"}, "not a run id"},
		{"evaluate", args{"traceId": "stolen"}, "no trace"},
		{"impact", args{"base": "--output=" + other + "/x"}, "base"},
		{"verify", args{"command": "true"}, "command"},
		{"evaluate", args{"failOn": "never"}, "failOn"},
		{"plan", args{"task": " "}, "empty"},
		{"pack", args{"task": task, "tokenBudget": -1}, "budget"},
	} {
		if got, failed := a.try(c.tool, c.in); !failed || !strings.Contains(got, c.want) {
			t.Errorf("%s %v: want an error with %q, got %s", c.tool, c.in, c.want, got)
		}
	}
	if got := call[testsAnswer](a, "tests", args{"repo": "sub", "forPaths": []string{"other.sh", "n.sh", dir + "/gateloop.json"}}); len(got.Files) != 3 {
		t.Errorf("the paths were taken as %v", got.Files)
	}
	call[planAnswer](a, "plan", args{"task": "stolen"})
	if data, _ := os.ReadFile(other + "/stolen.json"); string(data) != foreign ||
		gittest.Git(t, other, "status", "--porcelain", "-uall", "--", ":!stolen.json") != "" {
		t.Error("the other folder was written to")
	}
}

func TestALongCheckReportsProgressAndCanBeCancelled(t *testing.T) {
	t.Parallel()
	dir := gittest.New(t, map[string]string{"n.sh": "number=1\n", "gateloop.json": `{"checks": ["sh -c 'grep -q [12] n.sh || sleep 1000'"]}`})
	a := connect(t, dir)
	call[planAnswer](a, "plan", args{"task": task})
	write(t, dir, "n.sh", "number=3\n")
	ctx, cancel := context.WithCancel(t.Context())
	var calls sync.WaitGroup
	calls.Go(func() {
		params := &sdk.CallToolParams{Name: prefix + "finalize", Arguments: args{}}
		params.SetProgressToken("one")
		if _, err := a.CallTool(ctx, params); !errors.Is(err, context.Canceled) {
			t.Errorf("the call ended with %v", err)
		}
	})
	if got := <-a.progress; !strings.HasPrefix(got, "Running the checks") {
		t.Errorf("the progress is %q", got)
	}
	var meanwhile sync.WaitGroup
	for _, tool := range []string{"plan", "pack", "retrieve", "plan", "pack", "retrieve"} {
		meanwhile.Go(func() {
			if got := call[noted](a, tool, args{"task": task}); len(got.Notes) > 0 {
				t.Errorf("%s: %q", tool, got.Notes)
			}
		})
	}
	meanwhile.Wait()
	cancel()
	calls.Wait()
	write(t, dir, "n.sh", "number=2\n")
	a.expect("finalize", nil, gates.Finalize, "n.sh") // which waits for the cancelled check to end
}

func TestAFolderThatIsNoRepositoryIsExplained(t *testing.T) {
	t.Parallel()
	if got, failed := connect(t, t.TempDir()).try("plan", args{"task": task}); !failed || !strings.Contains(got, "git init") {
		t.Error(got)
	}
}

func TestABranchIsAskedAboutOnce(t *testing.T) {
	t.Parallel()
	dir := gittest.New(t, map[string]string{"go.mod": "module m\n"})
	a := connect(t, dir)
	call[planAnswer](a, "plan", args{"task": "add Clamp"})
	write(t, dir, "m.go", "package m\n\nfunc Clamp(n int) int {\n\tif n > 100 {\n\t\treturn 100\n\t}\n\treturn n\n}\n")
	const test = "package m\n\nimport \"testing\"\n\nfunc TestClamp(t *testing.T) {\n\tif Clamp(5) != 5 {\n\t\tt.Fail()\n\t}\n}\n"
	write(t, dir, "m_test.go", test)
	if got := a.expect("evaluate", nil, gates.Repair, "m.go", "m_test.go"); len(got.Findings) != 1 || got.Findings[0].Rule != gates.UnrunBranch {
		t.Errorf("the findings are %+v", got.Findings)
	}
	// Calls on one tree are no stalled loop.
	write(t, dir, "m_test.go", strings.Replace(test, "!=", "==", 1))
	a.expect("evaluate", nil, gates.Repair, "m.go", "m_test.go")
	a.expect("evaluate", nil, gates.Repair, "m.go", "m_test.go")
	write(t, dir, "m_test.go", test)
	a.expect("finalize", nil, gates.Finalize, "m.go", "m_test.go")
}
