package workflows

import (
	"encoding/json"
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"

	"gateloop/agents"
	"gateloop/internal/jsonc"
)

func load(t *testing.T, ref string, files map[string]string) (*Workflow, agents.Problems) {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, content := range files {
		if err := os.WriteFile(name, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return Loader{Agents: agents.Load(".")}.Load(ref)
}

const everyForm = `{
	"preparation_agent": "Proteus", "timeout": null, "finalization_agent": null, "finalization_agents": {"script": "python3 'my report.py'"},
	"loop_agents": [" amala ", null, "", {"agent": "vera", "executor": "Codex", "timeout": 0}, {"workflow": "fix_and_review", "model": "m"}],
	"max_loops": 4, "workdir": null, "end_state_condition": null, "gate": false, "opencode_defaults": {"model": null, "extra_args": ["--x"]}
}`

func TestLoadTakesEveryForm(t *testing.T) {
	w, problems := load(t, "w", map[string]string{"w.json": "\ufeff// mine\r\n" + strings.Replace(everyForm, "4,", `"4", "version": 2,`, 1)})
	if w == nil || len(problems.Warnings) != 1 {
		t.Fatal(problems)
	}
	var got []string
	for step, layers := range w.Leaves() {
		var s Settings
		for _, layer := range layers {
			s = s.With(layer)
		}
		got = append(got, fmt.Sprint(step.Name, step.Script, step.CanComplete, " ", s.Executor, s.Model))
	}
	want := []string{"proteus[] false ", "amala[] false ", "vera[] true codex", "fixer[] false m", "reviewer[] true m", "my report[python3 my report.py] true "}
	if !reflect.DeepEqual(got, want) || w.Name != "w" || w.MaxLoops != 4 || !w.Ungated || !w.NeedsTask || w.Condition != "is_complete == True" {
		t.Errorf("got %q\n%+v", got, w)
	}
}

func TestLoadReportsEveryProblemWithItsPlace(t *testing.T) {
	w, problems := load(t, "a.json", map[string]string{
		"a.json": `{
			"timeout": "soon",
			"max_loop": 3,
			"loop_agents": [
				7,
				"verra",
				{"script": "a | b"},
				{"agent": "vera", "workflow": "b"},
				{"workflow": "b"},
				"odd"
			],
			"end_state_condition": "complete"
		}`,
		"b.json": "{\"max_loops\": 0,\n\"loop_agents\": {\"workflow\": \"./a.json\"}}",
		"odd.md": "---\nname: odd\nexecutor: vim\n---\n",
	})
	got := fmt.Sprint(jsonc.Join(problems.Errors))
	for _, want := range []string{
		"a.json:2: timeout: must be a whole number", `a.json:3: unknown key "max_loop"; did you mean "max_loops"?`, "a.json:5: loop_agents[0]: a slot is",
		`a.json:6: there is no agent "verra"; did you mean "vera"?`, "a.json:7: loop_agents[2].script", "a.json:8: a slot needs exactly one",
		"b.json:1: max_loops must be at least 1", "b.json:2: the workflows form a cycle: a.json -> b.json -> a.json",
		`odd.md:3: there is no executor "vim"`, `a.json:12: end_state_condition: column 1: unknown name "complete"`,
	} {
		if w != nil || !strings.Contains(got, want) {
			t.Errorf("no %q in\n%s", want, got)
		}
	}
}

func TestDoublingSubWorkflowsAreRefused(t *testing.T) {
	files := map[string]string{"w15.json": `{"loop_agents": "vera"}`}
	for i := range 15 {
		files[fmt.Sprintf("w%d.json", i)] = fmt.Sprintf(`{"loop_agents": [{"workflow": "w%d"}, {"workflow": "w%[1]d"}]}`, i+1)
	}
	if _, problems := load(t, "w0", files); len(problems.Errors) != 1 || !strings.Contains(problems.Errors[0].Message, "1000 slots") {
		t.Error(problems.Errors)
	}
}

func TestShippedWorkflowsLoadAndGiveWay(t *testing.T) {
	for _, ref := range []string{"test_generation", "workflows/test_generation.json", "fix_and_review.json"} {
		if w, problems := load(t, ref, nil); w == nil || problems.Warnings != nil || len(w.Loop) != 2 {
			t.Errorf("%s: %v", ref, problems)
		}
	}
	if w, _ := load(t, "test_generation", map[string]string{"test_generation.json": `{"loop_agents": "vera"}`}); len(w.Loop) != 1 {
		t.Error("the user's file did not take the shipped one's place")
	}
}

func TestSchemaAgreesWithTheLoader(t *testing.T) {
	schema, err := Schema()
	if err != nil {
		t.Fatal(err)
	}
	resolved, err := schema.Resolve(nil)
	if err != nil {
		t.Fatal(err)
	}
	for source, valid := range map[string]bool{everyForm: true, `{"max_loop": 1}`: false, `{"loop_agents": [7]}`: false, `{"loop_agents": [{"agnt": "a"}]}`: false} {
		var v any
		if err := json.Unmarshal([]byte(source), &v); err != nil {
			t.Fatal(err)
		}
		if err := resolved.Validate(v); (err == nil) != valid {
			t.Errorf("%s: %v", source, err)
		}
	}
}
