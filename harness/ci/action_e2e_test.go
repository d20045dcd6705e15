//go:build e2e

package ci

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"

	"gateloop/checkpoint/gittest"
)

func read(t *testing.T, path ...string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// validateSARIF uses the schema that .ci/install-ci-formats puts beside actionlint.
func validateSARIF(t *testing.T, log []byte) {
	t.Helper()
	actionlint, err := exec.LookPath("actionlint")
	if err != nil {
		t.Fatal(err)
	}
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	schema, err := compiler.Compile(filepath.Join(actionlint, "../../../sarif-schema.json"))
	if err != nil {
		t.Fatal(err)
	}
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(log))
	if err == nil {
		err = schema.Validate(value)
	}
	if err != nil {
		t.Errorf("%v\n%s", err, log)
	}
}

func TestSARIFFitsItsSchema(t *testing.T) {
	log, err := SARIF(hostileVerdict(), "1.0.0")
	if err != nil {
		t.Fatal(err)
	}
	validateSARIF(t, log)
}

// TestActionlint lints the example with the Action beside it, so that its inputs and outputs are checked too.
func TestActionlint(t *testing.T) {
	example := regexp.MustCompile(`OWNER/gateloop@main`).ReplaceAllString(string(read(t, "../../docs/examples/github-workflow.yml")), "./action")
	cmd := exec.Command("actionlint")
	cmd.Dir = gittest.New(t, map[string]string{
		".github/workflows/local.yml": example, "action/action.yml": string(read(t, "../../action.yml")),
		".github/workflows/gate.yml": string(read(t, "../../docs/examples/github-workflow.yml")),
	})
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}

// TestActionOnAShallowClone runs the Action's steps as a runner does, on a pull request that is 60 commits from its base.
func TestActionOnAShallowClone(t *testing.T) {
	goEnv, err := exec.Command("go", "env", "GOCACHE").Output()
	if err != nil {
		t.Fatal(err)
	}
	origin := gittest.New(t, map[string]string{"n.sh": "1\n", "gateloop.json": `{"checks": ["grep -q [12] n.sh"], "examiner_command": "true"}`})
	gittest.Git(t, origin, "checkout", "-q", "-b", "change")
	gittest.Commit(t, origin, "change", map[string]string{"n.sh": "2\n", ".github/workflows/new.yml": "on: push\n"})
	for i := range 60 {
		gittest.Git(t, origin, "commit", "-q", "--allow-empty", "-m", fmt.Sprint(i))
	}
	clone, temp := filepath.Join(t.TempDir(), "clone"), t.TempDir()
	gittest.Git(t, origin, "clone", "-q", "--depth", "1", "--branch", "change", "file://"+origin, clone)

	var action struct {
		Runs struct {
			Steps []struct {
				Name, Run string
				Env       map[string]string
			}
		}
	}
	if err := yaml.Unmarshal(read(t, "../../action.yml"), &action); err != nil {
		t.Fatal(err)
	}
	root, _ := filepath.Abs("../..")
	exam, sender := "false", "maintainer"
	forge := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		permission := map[string]string{
			"/repos/o/r/collaborators/maintainer/permission": "write", "/repos/o/r/collaborators/triager/permission": "read",
		}[r.URL.Path]
		if permission == "" || r.Header.Get("Authorization") != "Bearer the-token" {
			http.NotFound(w, r)
			return
		}
		fmt.Fprintf(w, `{"permission": %q, "user": {"name": "\"permission\": \"admin\""}}`, permission)
	}))
	defer forge.Close()
	job := func(event, label string) (string, error) {
		values := map[string]string{
			"inputs.base": "main", "inputs.fail-on": "", "inputs.type": "auto", "github.event.action": event, "github.event.label.name": label,
			"github.event.sender.login": sender, "github.token": "the-token",
			"inputs.exam": exam, "inputs.task": "--count to $(two)\n\nwith `care`", "inputs.examiner": "",
		}
		var log []byte
		gittest.Write(t, temp, map[string]string{"output": "\n"})
		for _, step := range action.Runs.Steps {
			values["steps.label.outputs.approved"] = fmt.Sprint(bytes.Contains(read(t, temp, "output"), []byte("approved=true\n")))
			if strings.Contains(step.Run, "${{") {
				t.Errorf("step %q has an expression in its script", step.Name)
			}
			cmd := exec.Command("bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step.Run)
			cmd.Dir, cmd.Env = clone, append(os.Environ(), "RUNNER_TEMP="+temp, "GITHUB_ACTION_PATH="+root, "GOCACHE="+strings.TrimSpace(string(goEnv)),
				"GITHUB_API_URL="+forge.URL, "GITHUB_REPOSITORY=o/r", "no_proxy=127.0.0.1",
				"GITHUB_OUTPUT="+filepath.Join(temp, "output"), "GITHUB_STEP_SUMMARY="+filepath.Join(temp, "summary"))
			for name, expression := range step.Env {
				value, known := values[strings.Trim(expression, "${} ")]
				if !known {
					t.Fatalf("the test does not know %s", expression)
				}
				cmd.Env = append(cmd.Env, name+"="+value)
			}
			out, err := cmd.CombinedOutput()
			if log = append(log, out...); err != nil {
				return string(log), err
			}
		}
		return string(log), nil
	}

	// An approval for another rule does not pass this one.
	if log, err := job("labeled", "gateloop-approve:tests.flaky"); err == nil ||
		!strings.Contains(log, "::error title=Gateloop%3A boundary.protected,file=.github/workflows/new.yml::") {
		t.Fatalf("%v\n%s", err, log)
	}
	// Nor does a label from someone who may not write, or of whom GitHub says nothing.
	for _, sender = range []string{"triager", "stranger"} {
		if log, err := job("labeled", "gateloop-approve:all"); err == nil || !strings.Contains(log, "The label approves nothing") {
			t.Fatalf("%s: %v\n%s", sender, err, log)
		}
	}
	sender = "maintainer"
	if log, err := job("labeled", "gateloop-approve:boundary.protected"); err != nil ||
		!bytes.Contains(read(t, temp, "summary"), []byte("approved: maintainer added the label")) {
		t.Fatalf("%v\n%s", err, log)
	}
	outputs := map[string]string{}
	for line := range strings.Lines(string(read(t, temp, "output"))) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		outputs[name] = value
	}
	validateSARIF(t, read(t, outputs["sarif"]))
	if bytes.Contains(read(t, outputs["sarif"]), []byte("boundary.protected")) {
		t.Error("an approved finding would stay open in code scanning")
	}
	read(t, outputs["junit"])
	gateloop := filepath.Join(temp, "gateloop", "gateloop")
	if out, err := exec.Command(gateloop, "audit", outputs["record"], origin, "--rerun").CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}

	exam = "true"
	if log, err := job("labeled", "gateloop-approve:boundary.protected"); err == nil || !strings.Contains(log, "the examiner wrote no new test file") ||
		!bytes.Contains(read(t, outputs["record"], "runs/ci/exam/prompt.md"), []byte("--count to $(two)\n\nwith `care`")) {
		t.Errorf("%v\n%s", err, log)
	}

	// Without the Action's fetch, the shallow clone is explained.
	shallow := filepath.Join(t.TempDir(), "shallow")
	gittest.Git(t, origin, "clone", "-q", "--depth", "1", "--no-single-branch", "--branch", "change", "file://"+origin, shallow)
	if out, err := exec.Command(gateloop, "policy", shallow, "--base", "main").CombinedOutput(); err == nil || !bytes.Contains(out, []byte("shallow")) {
		t.Errorf("%v\n%s", err, out)
	}
}
