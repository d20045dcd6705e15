package lint

import (
	"cmp"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"gateloop/evidence/lang/linter"
	"gateloop/evidence/lang/runner"
	"gateloop/internal/text"
)

// readCI reads the steps that judge a push or a pull request.
func (f *finder) readCI() {
	for _, dir := range []string{".github/workflows", ".gitea/workflows", ".forgejo/workflows"} {
		for _, entry := range f.search.List(dir) {
			if hasExtension(entry.Name(), ".yml .yaml") {
				f.readWorkflow(path.Join(dir, entry.Name()))
			}
		}
	}
	f.readGitLab(".gitlab-ci.yml", 0)
	f.readCircleCI(".circleci/config.yml")
}

// decode fills what it can: a value of another form is left empty.
func (f *finder) decode(file string, into any) {
	_ = yaml.Unmarshal([]byte(runner.Read(f.Tree, file)), into)
}

// inOrder returns a map's values by their keys.
func inOrder[T any](m map[string]T) (values []T) {
	for _, key := range slices.Sorted(maps.Keys(m)) {
		values = append(values, m[key])
	}
	return values
}

// actionLevel has what a workflow, a job and a step of GitHub Actions share.
type actionLevel struct {
	Env      map[string]string
	Optional string `yaml:"continue-on-error"`
	Defaults struct {
		Run struct {
			Dir string `yaml:"working-directory"`
		}
	}
}

type actionStep struct {
	actionLevel       `yaml:",inline"`
	ID, If, Run, Uses string
	Dir               string `yaml:"working-directory"`
	With              map[string]string
}

var (
	actionVariable   = regexp.MustCompile(`\$\{\{ *env\.(\w+) *\}\}`)
	actionExpression = regexp.MustCompile(`\$\{\{.*?\}\}`)
)

func withoutExpressions(s string) string {
	return actionExpression.ReplaceAllLiteralString(actionVariable.ReplaceAllString(s, "$${$1}"), opaque)
}

func (s scope) at(level actionLevel, dir string) scope {
	s = s.apart()
	for name, value := range level.Env {
		s.vars[name] = actionExpression.ReplaceAllLiteralString(value, unknown)
	}
	if dir = cmp.Or(dir, level.Defaults.Run.Dir); dir != "" {
		s.dir = s.resolve(top + "/" + actionExpression.ReplaceAllLiteralString(dir, unknown))
	}
	s.isAdvisory = s.isAdvisory || level.Optional == "true"
	return s
}

func (f *finder) readWorkflow(file string) {
	var workflow struct {
		actionLevel `yaml:",inline"`
		On          yaml.Node
		Jobs        map[string]struct {
			actionLevel `yaml:",inline"`
			Steps       []actionStep
		}
	}
	if f.decode(file, &workflow); !judgesChanges(workflow.On) {
		return
	}
	for _, job := range inOrder(workflow.Jobs) {
		f.readSteps(job.Steps, newScope(file, byCI, ".").at(workflow.actionLevel, "").at(job.actionLevel, ""))
	}
}

// judgesChanges reports whether a workflow with these triggers runs for a new commit.
func judgesChanges(on yaml.Node) bool {
	var names linter.Lines
	var events map[string]struct{ Tags, Branches linter.Lines }
	_, _ = on.Decode(&names), on.Decode(&events) // it has one of the two forms
	for name, event := range events {
		if len(event.Tags) == 0 || len(event.Branches) > 0 {
			names = append(names, name)
		}
	}
	return runner.HasFlag(names, "push", "pull_request", "pull_request_target", "merge_group", "workflow_call")
}

func (f *finder) readSteps(steps []actionStep, outer scope) {
	for _, step := range steps {
		if step.ID != "" { // a later step may fail by its outcome
			step.Optional = ""
		}
		s := outer.at(step.actionLevel, step.Dir)
		s.isBranch = s.isBranch || text.ContainsOneOf(step.If, "failure()", "github.", "steps.") // it is for some events or outcomes only
		action, _, _ := strings.Cut(step.Uses, "@")
		switch {
		case step.Run != "":
			f.script(withoutExpressions(step.Run), s)
		case action == "pre-commit/action":
			f.readPreCommit(s.at(actionLevel{}, "."))
		case strings.HasPrefix(action, "./") && s.depth < 2:
			var local struct{ Runs struct{ Steps []actionStep } }
			f.decode(path.Join(action, "action.yml"), &local)
			s.depth++
			f.readSteps(local.Runs.Steps, s)
		default:
			f.readAction(action, step.With, s.at(actionLevel{}, cmp.Or(step.With["working-directory"], step.With["workdir"], ".")))
		}
	}
}

// readAction adds the tool that a well-known action runs, with the inputs by which such actions take flags and folders.
func (f *finder) readAction(action string, with map[string]string, s scope) {
	i := slices.IndexFunc(tools, func(t *linter.Tool) bool { return slices.Contains(t.Actions, action) })
	if i < 0 {
		if purposeOf(path.Base(action)) == lints {
			f.cannotRun(action, "only CI has it", s)
		}
		return
	}
	t, args := tools[i], cmp.Or(with["args"], with["options"])
	command := t.Name + " " + args
	if program, _, _ := strings.Cut(t.Name, " "); args != "" {
		if named, _ := recognise(strings.Fields(program + " " + args)); named != nil { // the arguments start with a sub-command
			command = program + " " + args
		}
	}
	whole := strings.Join(t.Whole, " ")
	if whole == "" && len(t.Configs) == 0 {
		whole = opaque // it has to be given files
	}
	f.script(strings.ReplaceAll(withoutExpressions(command+" "+cmp.Or(with["src"], with["path"], whole)), "\n", " "), s)
}

func (f *finder) readGitLab(file string, depth int) {
	var entries map[string]yaml.Node
	f.decode(file, &entries)
	var global map[string]string
	variables, include := entries["variables"], entries["include"]
	_ = variables.Decode(&global)
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		var job struct {
			Before    linter.Lines `yaml:"before_script"`
			Script    linter.Lines
			Variables map[string]string
			When      string
			Optional  string `yaml:"allow_failure"`
		}
		entry := entries[name]
		if _ = entry.Decode(&job); len(job.Script) > 0 && job.When != "manual" {
			s := newScope(file, byCI, ".").at(actionLevel{Env: global}, "").at(actionLevel{Env: job.Variables, Optional: job.Optional}, "")
			f.script(strings.Join(slices.Concat(job.Before, job.Script), "\n"), s)
		}
	}
	var files linter.Lines
	var long []struct{ Local string }
	_, _ = include.Decode(&files), include.Decode(&long) // each entry has one of the two forms
	for _, entry := range long {
		files = append(files, entry.Local)
	}
	for _, included := range files {
		if depth < 2 {
			f.readGitLab(strings.TrimPrefix(included, "/"), depth+1)
		}
	}
}

var circleParameter = regexp.MustCompile(`<< *[\w.-]+\.[\w.-]+ *>>`)

func (f *finder) readCircleCI(file string) {
	type job struct{ Steps []struct{ Run yaml.Node } }
	var config struct{ Jobs, Commands map[string]job }
	f.decode(file, &config)
	for _, job := range slices.Concat(inOrder(config.Jobs), inOrder(config.Commands)) {
		for _, step := range job.Steps {
			var run struct {
				Command string
				Dir     string `yaml:"working_directory"`
			}
			_ = step.Run.Decode(&run) // or it is the command alone
			command := circleParameter.ReplaceAllLiteralString(cmp.Or(run.Command, step.Run.Value), opaque)
			f.script(command, newScope(file, byCI, ".").at(actionLevel{}, run.Dir))
		}
	}
}
