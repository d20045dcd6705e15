package batch

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"gateloop/harness"
	"gateloop/harness/config"
	"gateloop/trace"
)

func TestEachFormGivesItsTasks(t *testing.T) {
	for data, want := range map[string][]string{
		"\ufeff# Backlog\r\n\r\nfix a\r\n- fix b\r\n#12 is broken\r\n":                           {"3 fix a", "4 fix b", "5 #12 is broken"},
		"Intro\n- [ ] fix a\n  in two lines\n\n* [x] done\n  with it\n1. [ ] fix b\nOutro":       {"2 fix a\nin two lines", "7 fix b"},
		"```\n- [ ] an example\n```\n<!--\n- [ ] later\n-->\n- [ ] fix a":                        {"7 fix a"},
		"// note\n{\"task\": \"fix a\"}\n\n{\"task\": \"- [ ] b\", \"check\": \"true\"} // more": {"2 fix a", "4 - [ ] b"},
		"Backlog: one\n-----\n- []string is wrong\n- [x](link) is dead":                          {"1 Backlog: one", "3 []string is wrong", "4 [x](link) is dead"},
		"[x] done\n[ ] fix a\n```b``` is code\n- [ ]fix b":                                       {"2 fix a", "4 fix b"},
		"{repo} is not expanded": {"1 {repo} is not expanded"},
	} {
		tasks, err := Parse("f", []byte(data), harness.Job{})
		var got []string
		for _, task := range tasks {
			got = append(got, fmt.Sprint(task.Line, " ", task.Task))
		}
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("%q: got %q, %v", data, got, err)
		}
	}
}

func TestOptionsLieOverTheDefaults(t *testing.T) {
	defaults := harness.Job{Request: harness.Request{Options: config.Options{Executor: "codex", MaxLoops: new(5), Deny: []string{"a"}}}}
	tasks, err := Parse("f", []byte(`{"task": "Fix it"}
{"task": "fix it!", "executor_command": "x", "max_loops": 1, "deny": "b", "check": ["c", "d"]}
{"task": "race", "executor": ["gemini", "cursor"]}`), defaults)
	if err != nil {
		t.Fatal(err)
	}
	a, b, c := tasks[0], tasks[1], tasks[2]
	if a.ID == b.ID || a.Executor != "codex" || *a.MaxLoops != 5 || b.Executor != "" || *b.MaxLoops != 1 || len(b.Deny) != 2 || len(b.Checks) != 2 || len(c.Executors) != 2 {
		t.Errorf("got %+v", tasks)
	}
}

func TestAlikeTasksKeepTheirIDsUnderOtherFlags(t *testing.T) {
	data := []byte(`{"task": "a", "max_loops": 1}` + "\n" + `{"task": "a", "executor": ["codex", "cursor"]}`)
	first, err := Parse("f", data, harness.Job{})
	if err != nil {
		t.Fatal(err)
	}
	second, err := Parse("f", data, harness.Job{Request: harness.Request{Options: config.Options{ExecutorCommand: "x"}}})
	if err != nil || first[0].ID != second[0].ID || second[1].ExecutorCommand != "" {
		t.Errorf("got %+v, then %+v, %v", first, second, err)
	}
}

func TestAFileNamedAsJSONHoldsNoText(t *testing.T) {
	if tasks, err := Parse("f.JSONL", []byte(`"task": "a"}`), harness.Job{}); err == nil {
		t.Errorf("got %+v", tasks)
	}
}

func TestMistakesNameTheirLines(t *testing.T) {
	for data, want := range map[string]string{
		"{\"task\": \"a\"}\n{\"tsk\": \"b\"}":               `f:2: unknown key "tsk"; did you mean "task"?`,
		"{\"task\": \"a\"}\n\n{\"task\": ":                  "f:3: not valid JSON",
		"[\n{\"task\": \"a\"}\n]":                           "each line must hold one whole object",
		"{\"task\": \"a\", \"max_loops\": \"many\"}":        "f:1: max_loops must be a whole number",
		"fix a\nfix b\nfix a":                               "f:3: this repeats line 1",
		"{task: a}":                                         "f:1: not valid JSON",
		"Tasks\n{\"task\": \"a\"}":                          "f:1: not valid JSON",
		"- [x] done":                                        "no open task",
		strings.Repeat("a task of its own\n", MaxTasks+1):   "more tasks than the limit",
		"{\"task\": \"a\", \"id\": \"x\"}\n{\"id\": \"X\"}": "f:2: this repeats line 1",
	} {
		if _, err := Parse("f", []byte(data), harness.Job{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %q", data, err, want)
		}
	}
}

func TestProseBesideAListIsNoTask(t *testing.T) {
	if _, err := Parse("f.md", []byte("# Plan\nThese are urgent.\n- fix a\n"), harness.Job{}); err == nil || !strings.HasPrefix(err.Error(), "f.md:2: ") {
		t.Errorf("got %v", err)
	}
}

func FuzzParse(f *testing.F) {
	f.Add("- [ ] a\n  b\n```\n")
	f.Add("{\"task\": \"a\", \"executor\": [\"b\"]}\n")
	f.Fuzz(func(t *testing.T, data string) {
		tasks, _ := Parse("f", []byte(data), harness.Job{})
		ids := map[string]bool{}
		for _, task := range tasks {
			if ids[task.ID] || task.Line < 1 || !strings.Contains(strings.ToLower(data), "id") && trace.CheckID(task.ID) != nil {
				t.Errorf("%+v", task)
			}
			ids[task.ID] = true
		}
	})
}
