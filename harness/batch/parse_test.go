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

func parse(name string, data []byte, defaults harness.Job) ([]Task, error) {
	file, err := Parse(name, data, defaults)
	return file.Tasks, err
}

func TestEachFormGivesItsTasks(t *testing.T) {
	for data, want := range map[string][]string{
		"\ufeff# Backlog\r\n\r\nfix a\r\n- fix b\r\n#12 is broken\r\n":                           {"3 fix a", "4 fix b", "5 #12 is broken"},
		"Intro\n- [ ] fix a\n  in two lines\n\n* [x] done\n  with it\n1. [ ] fix b\n\nOutro":     {"2 fix a\nin two lines", "7 fix b"},
		"```\n- [ ] an example\n```\n<!--\n- [ ] later\n-->\n- [ ] fix a":                        {"7 fix a"},
		"// note\n{\"task\": \"fix a\"}\n\n{\"task\": \"- [ ] b\", \"check\": \"true\"} // more": {"2 fix a", "4 - [ ] b"},
		"Backlog: one\n-----\n- []string is wrong\n- [x](link) is dead": {
			"1 Backlog: one", "3 []string is wrong", "4 [x](link) is dead",
		},
		"[x] done\n[ ] fix a\n```b``` is code\n- [ ]fix b": {"2 fix a\n```b``` is code", "4 fix b"},
		"{repo} is not expanded":                           {"1 {repo} is not expanded"},
	} {
		tasks, err := parse("f", []byte(data), harness.Job{})
		var got []string
		for _, task := range tasks {
			got = append(got, fmt.Sprint(task.Line, " ", task.Task))
		}
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("%q: got %q, %v", data, got, err)
		}
	}
}

func TestNoTaskIsDroppedInSilence(t *testing.T) {
	const fence = "```"
	for _, c := range []struct{ name, data, want string }{
		{"f.md", "- [ ] a\n  " + fence + "\n  trace\n- [ ] b\n- [ ] c", "1 a\n" + fence + "\ntrace|4 b|5 c"},
		{"f.md", "- [ ] a\n" + fence + "\ntrace\n- [ ] b", "f.md:4: this item is inside the code block or comment that opens on line 2"},
		{"f.md", fence + "\n- [ ] a\n" + fence + "sh\nls\n" + fence + "\n- [ ] b", "f.md:2: this item is inside"},
		{"f.md", "- [ ] a\n<!-- later\n- [ ] b", "f.md:3: this item is inside"},
		{"f.md", "- [ ] a\n  " + fence + "\n  - [ ] quoted\n  " + fence + "\n<!-- - [ ] no -->", "1 a\n" + fence + "\n- [ ] quoted\n" + fence +
			"|f.md: passed over 2 lines (3"},
		{"f.md", "- [ ] a\n" + fence + "\ntrace\n- [ ] b\n" + fence + "\ntrace", "f.md:4: this item is inside"},
		{"f.md", fence + "\nLike so:\n- [ ] a\n" + fence + "\n\nNow:\n- [ ] b", "7 b|f.md: passed over 1 line (3)"},
		{"f.md", "- [ ] a\n<!-- note\n- [ ] b\n<!-- other -->\n- [ ] c", "f.md:3: this item is inside"},
		{"f.md", "- [x] a - [ ] b\n- [ ] c", "f.md:1: this finished item"},
		{"f.txt", "# Plan\n#fix a\nfix b", "3 fix b|f.txt: passed over 1 line (2)"},
		{"-", "Task description,Priority level\nfix a,high", "-:1: a table starts with a header"},
		{"-", "title\nfix a", "-:1: a table starts with a header"},
		{"-", "fix a, then b\nfix c, then d", "1 fix a, then b|2 fix c, then d"},
		{"-", "version: 1\ntasks:\n  - a", "-:1: YAML must hold one list"},
		{"-", "%YAML 1.2\n---\ntasks:\n  - a", "4 a"},
		{"-", "fix: a\nfeat: b", "1 fix: a|2 feat: b"},
		{"f.md", "- [\u00a0] a\n- [  ] b\n- [] c\n-\u00a0[\u200b ] d\n- [\t] e\n• ［\u3000］ f\n☐ g\n☑ h\n- [ X ] i", "1 a|2 b|3 c|4 d|5 e|6 f|7 g"},
		{"f.md", "> - [ ] a\n>   more\n> > 1) [ ] b", "1 a\nmore|3 b"},
		{"f.md", "    - [ ] a\n\t- [ ] b\n\n<details>\n- [ ] c", "1 a|2 b|5 c"},
		{"f.md", "- [ ] a\nwrapped\n  - note\n  - [ ] b\n  - [x] c\n\n  after\n# End", "1 a\nwrapped\n- note\nafter|4 b"},
		{"f.md", "- [ ] a\n---\n[ ] b", "1 a|3 b"},
		{"f.md", "- [ ] a\n- [-] b", `f.md:2: the box holds "-"`},
		{"f.md", "- [ ] a\n\"- [ ] b\"", "f.md:2: this has a box"},
		{"f.md", "\x1b[32m- [ ] a\n- [ ] b", "f.md:1: this has a box"},
		{"f.md", "- [ ] a\n## [ ] b", "f.md:2: this has a box"},
		{"f.md", "- [ ] a\n- **[ ]** b", "f.md:2: this has a box"},
		{"f.md", "- [ ] a\n\n| b | [ ] |", "f.md:3: this has a box"},
		{"f.md", "Intro\n- [ ] a\n- b", "2 a|f.md: passed over 1 line (3)"},
		{"f.txt", "fix a\n[ ] b", "2 b|f.txt: passed over 1 line (1)"},
		{"f.txt", "[a] is wrong\nfix b", "1 [a] is wrong|2 fix b"},
		{"f.md", "- [ ] a gives\n\n      []\n-[] b", "1 a gives\n\n    []|4 b"},
		{"f.md", "---\ntitle: Plan\n---\n- a", "4 a|f.md: passed over lines 1 to 3"},
		{"f.md", strings.Repeat("> ", 200) + "- [ ] a", "f.md:1: this line passes the limit"},
		{"f.csv", "Task;Max loops\n\"a; b\nc\";2\n;\n12;", "2 a; b\nc|5 12"},
		{"-", "id,task\n1,a", "2 a"},
		{"-", "id,title\n1,a", "-:1: a table starts with a header"},
		{"f.csv", "fix a\nfix b", "f.csv:1: a table starts with a header"},
		{"f.csv", "task\nfix a, and b", "f.csv:2: this row has a cell"},
		{"f.csv", "task\n\"a\nb", "f.csv:2: not valid CSV"},
		{"f.tsv", "task\towner\na\tme", `f.tsv:2: unknown key "owner"`},
		{"f.yml", "tasks:\n  - a\n  - task: |\n      b\n    max_loops: 2\n    check: [x, y]\n---\n- c", "2 a|3 b|8 c"},
		{"-", "tasks:\n- a", "2 a"},
		{"f.yaml", "version: 1\ntasks: [a]", "f.yaml:1: YAML must hold one list"},
		{"f.yaml", "- fix issue #12 now", "f.yaml:1: YAML takes"},
		{"f.txt", "To do:\n- a", "f.txt:1: this may be a task or a remark"},
	} {
		file, err := Parse(c.name, []byte(c.data), harness.Job{})
		var parts []string
		for _, task := range file.Tasks {
			parts = append(parts, fmt.Sprint(task.Line, " ", task.Task))
		}
		got := strings.Join(parts, "|")
		if err != nil {
			got = err.Error()
		} else if file.PassedOver != "" {
			got += "|" + file.PassedOver
		}
		if whole := err == nil && file.PassedOver == ""; whole && got != c.want || !strings.HasPrefix(got, c.want) {
			t.Errorf("%s, %.60q: got %q, want %q", c.name, c.data, got, c.want)
		}
	}
}

func TestOptionsLieOverTheDefaults(t *testing.T) {
	defaults := harness.Job{Request: harness.Request{Options: config.Options{Executor: "codex", MaxLoops: new(5), Deny: []string{"a"}}}}
	tasks, err := parse("f", []byte(`{"task": "Fix it"}
{"task": "fix it!", "executor_command": "x", "max_loops": 1, "deny": "b", "check": ["c", "d"]}
{"task": "race", "executor": ["gemini", "cursor"]}`), defaults)
	if err != nil {
		t.Fatal(err)
	}
	a, b, c := tasks[0], tasks[1], tasks[2]
	hasDefaults := a.Executor == "codex" && *a.MaxLoops == 5
	hasItsOwn := b.Executor == "" && *b.MaxLoops == 1 && len(b.Deny) == 2 && len(b.Checks) == 2
	if a.ID == b.ID || !hasDefaults || !hasItsOwn || len(c.Executors) != 2 {
		t.Errorf("got %+v", tasks)
	}
}

func TestAlikeTasksKeepTheirIDsUnderOtherFlags(t *testing.T) {
	data := []byte(`{"task": "a", "max_loops": 1}` + "\n" + `{"task": "a", "executor": ["codex", "cursor"]}`)
	first, err := parse("f", data, harness.Job{})
	if err != nil {
		t.Fatal(err)
	}
	second, err := parse("f", data, harness.Job{Request: harness.Request{Options: config.Options{ExecutorCommand: "x"}}})
	if err != nil || first[0].ID != second[0].ID || second[1].ExecutorCommand != "" {
		t.Errorf("got %+v, then %+v, %v", first, second, err)
	}
}

func TestAFileNamedAsJSONHoldsNoText(t *testing.T) {
	if tasks, err := parse("f.JSONL", []byte(`"task": "a"}`), harness.Job{}); err == nil {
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
	f.Add("task,check\na,\"b\"\n")
	f.Add("tasks:\n- &a b\n- task: *a\n")
	f.Add("> 1. [ ] a\n>\n>\t```\n-\n\n[ ] b\n===\n")
	f.Fuzz(func(t *testing.T, data string) {
		tasks, _ := parse("f", []byte(data), harness.Job{})
		ids := map[string]bool{}
		for _, task := range tasks {
			if ids[task.ID] || task.Line < 1 || !strings.Contains(strings.ToLower(data), "id") && trace.CheckID(task.ID) != nil {
				t.Errorf("%+v", task)
			}
			ids[task.ID] = true
		}
	})
}
