package executor

import (
	"os"
	"strings"
	"testing"
	"time"

	"gateloop/trace"
)

func mockWith(t *testing.T, script string) *Executor {
	return mustNew(t, Options{Name: "mock", MockScript: writeFile(t, t.TempDir()+"/script.json", script)})
}

func TestMockWithoutScript(t *testing.T) {
	dir := t.TempDir()
	result, events := run(t, mustNew(t, Options{Name: "mock"}), Request{Dir: dir})
	wantOutcome(t, result, Success, "")
	if entries, _ := os.ReadDir(dir); len(entries) != 1 || events[0].Type != trace.FileEdit || events[0].Path != entries[0].Name() {
		t.Errorf("it wrote %v and reported %+v", entries, events)
	}
}

func TestMockPlaysTwiceAlike(t *testing.T) {
	e := mockWith(t, `{"iterations": [{
		"write": {"new/a.txt": "a"},
		"replace": [{"path": "b.txt", "old": "one", "new": "one two"}, {"path": "b.txt", "old": "bad", "new": "good"}],
		"delete": ["c.txt"],
		"run": ["sh -c 'exit 4'"],
		"say": "Fixed.", "usage": {"input": 7, "output": 2, "cost": 0.5}, // a comment
	}]}`)
	dir := t.TempDir()
	writeFile(t, dir+"/b.txt", "one bad")
	writeFile(t, dir+"/c.txt", "")
	for range 2 {
		result, events := run(t, e, Request{Dir: dir, Iteration: 1})
		wantOutcome(t, result, Success, "")
		if got, want := actions(events), "file_edit a.txt; file_edit b.txt; file_edit b.txt; file_edit c.txt; command_run sh -c 'exit 4' =4"; got != want {
			t.Errorf("actions are %q, want %q", got, want)
		}
		if result.FinalText != "Fixed." || result.Usage != (trace.Usage{InputTokens: 7, OutputTokens: 2, CostUSD: 0.5}) {
			t.Errorf("result is %+v", result)
		}
		if entries, _ := os.ReadDir(dir); len(entries) != 2 || readFile(t, dir+"/b.txt") != "one two good" || readFile(t, dir+"/new/a.txt") != "a" {
			t.Errorf("the folder holds %v, and b.txt %q", entries, readFile(t, dir+"/b.txt"))
		}
	}
}

func TestMockPicksItsPlay(t *testing.T) {
	e := mockWith(t, `{
		"iterations": [
			{"error": {"message": "slow down", "status": 429, "retry_after": 0.5}, "then": {"say": "retried"}},
			{"say": "second", "replace": [{"path": "none", "old": "a", "new": "b"}], "exit": 3},
		],
		"agents": {"vera": [{"say": "no update", "then": {"say": "corrected"}}]},
	}`)
	for _, c := range []struct {
		request Request
		want    Outcome
		text    string
	}{
		{Request{Iteration: 1}, RateLimited, ""},
		{Request{Iteration: 1}, Success, "retried"},
		{Request{Iteration: 2, Session: "s"}, Failed, "second"},
		{Request{Iteration: 9, Step: "amala"}, Failed, "second"},
		{Request{Step: "vera"}, Success, "no update"},
		{Request{Step: "vera", Session: "s"}, Success, "corrected"},
		{Request{Step: "vera", Session: "s"}, Success, "corrected"},
		{Request{Step: "vera"}, Success, "no update"},
	} {
		result, _ := run(t, e, c.request)
		wantOutcome(t, result, c.want, "")
		if result.FinalText != c.text || !strings.HasPrefix(result.Session, c.request.Session) ||
			(c.want == RateLimited) != (result.RetryAfter == time.Second/2) {
			t.Errorf("%+v gives %+v, want %q", c.request, result, c.text)
		}
	}
}
