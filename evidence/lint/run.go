package lint

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"gateloop/checkpoint"
	"gateloop/evidence/checks"
	"gateloop/evidence/lang"
	"gateloop/evidence/lang/registry"
	"gateloop/internal/text"
)

// maxProblems bounds those that are kept of one tool.
const maxProblems = 200

var (
	folders   = registry.Gather(func(l *lang.Language) []string { return l.Linters.Folders })
	variables = registry.Gather(func(l *lang.Language) []string { return l.Linters.Variables }, "NO_COLOR=1", "FORCE_COLOR", "GITHUB_ACTIONS")
	// missingLauncher has the words with which a launcher says that it lacks the tool.
	missingLauncher = []string{"No module named", "no such command", "is not installed for"}
)

const notInstalled = "not installed"

// Request names a change, and the jobs that were found for it.
type Request struct {
	Repo       *checkpoint.Repo
	Runner     *checks.Runner
	Base, Tree checkpoint.ID
	Changes    []checkpoint.Change
	Jobs       []Job
}

// Located returns the jobs that no check runs already. Those whose program is not installed have that as their obstacle.
func Located(ctx context.Context, r *checks.Runner, jobs []Job) (located []Job) {
	for _, j := range jobs {
		if j.rank != byCheck {
			j.locate(ctx, r)
			located = append(located, j)
		}
	}
	return located
}

// locate returns how a shell in the job's folder would spell its program.
func (j *Job) locate(ctx context.Context, r *checks.Runner) (program string) {
	if j.Obstacle != "" {
		return ""
	}
	if program = r.FindTool(ctx, checks.Tool{Dir: j.dir, Argv: j.argv, Folders: folders}); program == "" {
		j.Obstacle = notInstalled
	}
	return program
}

// A trial is a job on its way to a result.
type trial struct {
	Job
	result  Result
	spelled string
	// now is what it says of the change, strict the same with the base's settings, and base what it says of that.
	now, strict, base report
}

// report is what a job says of one tree.
type report struct {
	side
	checks.Outcome
	passed bool
	// crash says why it gave no answer, or is "".
	crash string
}

// Gather runs the jobs that the change concerns. Only those that fail run on the base too.
func Gather(ctx context.Context, req Request) (Facts, error) {
	before, after := req.Repo.FS(ctx, req.Base), req.Repo.FS(ctx, req.Tree)
	var touched, oldFiles, newFiles []string
	for _, c := range req.Changes {
		touched = append(touched, slices.Compact([]string{c.Path, cmp.Or(c.OldPath, c.Path)})...)
		if c.NewMode.IsRegular() {
			newFiles = append(newFiles, c.Path)
		}
		if c.OldMode.IsRegular() {
			oldFiles = append(oldFiles, cmp.Or(c.OldPath, c.Path))
		}
	}
	var trials []*trial
	for _, j := range req.Jobs {
		settings := j.changedSettings(before, after, touched)
		isConcerned := j.rank != byCheck && slices.ContainsFunc(touched, j.reads) || len(settings) > 0
		if isConcerned && (j.Obstacle != "" || j.argvFor(after, newFiles) != nil) {
			t := &trial{Job: j, result: Result{Name: j.Name(), Source: j.Source, Settings: settings}}
			t.spelled = t.locate(ctx, req.Runner)
			trials = append(trials, t)
		}
	}
	slices.SortStableFunc(trials, func(a, b *trial) int { return a.turn() - b.turn() })
	runnable := where(trials, func(t *trial) bool { return t.Obstacle == "" })
	if err := req.run(ctx, req.Tree, newFiles, runnable, func(t *trial) *report { return &t.now }); err != nil {
		return Facts{}, err
	}
	failing := where(runnable, func(t *trial) bool { return !t.now.passed && t.now.crash == "" })
	if err := req.run(ctx, req.Base, oldFiles, failing, func(t *trial) *report { return &t.base }); err != nil {
		return Facts{}, err
	}
	if steered := where(runnable, func(t *trial) bool { return len(t.result.Settings) > 0 }); len(steered) > 0 {
		tree, err := req.withOldSettings(ctx, steered)
		if err == nil {
			err = req.run(ctx, tree, newFiles, steered, func(t *trial) *report { return &t.strict })
		}
		if err != nil {
			return Facts{}, err
		}
	}
	var facts Facts
	for _, t := range trials {
		t.conclude(req.Changes)
		facts.Results = append(facts.Results, t.result)
	}
	return facts, nil
}

// turn orders trials by what they may leave in the tree: nothing, caches, or anything.
func (t *trial) turn() int {
	switch {
	case t.isRemainder:
		return 0
	case t.tool != nil:
		return 1
	}
	return 2
}

func where(trials []*trial, is func(*trial) bool) []*trial {
	return slices.DeleteFunc(slices.Clone(trials), func(t *trial) bool { return !is(t) })
}

// withOldSettings returns the change's tree with what steers the trials as it is on the base.
func (req Request) withOldSettings(ctx context.Context, trials []*trial) (checkpoint.ID, error) {
	var files []checkpoint.File
	for _, c := range req.Changes {
		old := cmp.Or(c.OldPath, c.Path)
		if slices.ContainsFunc(trials, func(t *trial) bool {
			return slices.Contains(t.result.Settings, old) || slices.Contains(t.result.Settings, c.Path)
		}) {
			if files = append(files, checkpoint.File{Path: old, Blob: c.Old, Mode: c.OldMode}); old != c.Path {
				files = append(files, checkpoint.File{Path: c.Path})
			}
		}
	}
	return req.Repo.Overlay(ctx, req.Tree, files)
}

// run fills in one report of each trial, from one checkout of a tree. changed has the files of the change as that tree names them.
func (req Request) run(ctx context.Context, id checkpoint.ID, changed []string, trials []*trial, into func(*trial) *report) error {
	tree := req.Repo.FS(ctx, id)
	var started []*trial
	var commands []checks.Tool
	for _, t := range trials {
		*into(t) = report{side: side{tree: tree}, passed: true}
		if argv := t.argvFor(tree, changed); argv != nil {
			started = append(started, t)
			commands = append(commands, checks.Tool{
				Name: t.Name(), Dir: t.dir, Argv: argv, Env: slices.Concat(variables, t.env), Folders: folders, Staged: t.isHook && t.tool == nil,
			})
		}
	}
	outcomes, err := req.Runner.RunTools(ctx, id, commands)
	if err != nil {
		return fmt.Errorf("run the linters: %w", err)
	}
	for i, t := range started {
		*into(t) = t.read(outcomes[i], tree, changed)
	}
	return nil
}

// read says what an outcome means.
func (j Job) read(o checks.Outcome, tree fs.FS, changed []string) report {
	r := report{side: side{tree: tree}, Outcome: o, crash: o.Failure}
	if r.crash != "" {
		return r
	}
	// A tool that cannot work names its own files.
	r.problems = slices.DeleteFunc(problemsIn(o.Output, tree, j.dir), func(p Problem) bool {
		return j.isSteeredBy(p.File) && !slices.Contains(changed, p.File)
	})
	switch failsByOutput := j.tool != nil && j.tool.FailsByOutput; {
	case o.ExitCode == 0 && (!failsByOutput || len(r.problems) == 0):
		r.passed, r.problems = true, nil
	case len(r.problems) > 0:
	case o.ExitCode == 127 || j.tool != nil && text.ContainsOneOf(o.Output, missingLauncher...):
		r.crash = notInstalled
	case j.tool != nil && o.ExitCode != 1:
		r.crash = r.lastWords()
	}
	return r
}

// lastWords says how a tool ended that found no problem in any file.
func (r report) lastWords() string {
	const longest = 160
	lines := linesIn(r.Output)
	if len(lines) == 0 {
		return fmt.Sprintf("it exited with %d", r.ExitCode)
	}
	i := slices.IndexFunc(lines, func(p Problem) bool { return strings.Contains(strings.ToLower(p.Text), "error") })
	return fmt.Sprintf("it exited with %d: %s", r.ExitCode, text.Line(text.Clip(lines[max(i, 0)].Text, longest)))
}

// said returns the problems of a report that fails or, if none has a place, its lines.
func (r report) said() side {
	if r.passed || r.crash != "" || len(r.problems) > 0 {
		return r.side
	}
	return side{r.tree, append(linesIn(r.Output), Problem{Text: fmt.Sprintf("It exited with %d.", r.ExitCode)})}
}

// unplaced returns the lines that name no file.
func (r report) unplaced(dir string) side {
	names := reader{r.tree, dir, map[string]string{}}
	return side{r.tree, slices.DeleteFunc(linesIn(r.Output), func(line Problem) bool {
		_, isPlaced := names.problem(line.Text)
		return isPlaced || noProblem.MatchString(line.Text)
	})}
}

func (t *trial) conclude(changes []checkpoint.Change) {
	r := &t.result
	if r.Status, r.Reason = NotRun, t.Obstacle; t.Obstacle != "" {
		return
	}
	r.Command, r.Duration = t.command(), t.now.Duration
	if t.dir != "." {
		r.Dir = t.dir
	}
	switch {
	case t.now.crash != "":
		r.Reason = t.now.crash
	case t.now.passed:
		r.Status = Passed
	default:
		r.New = t.newProblems(changes)
		switch {
		case len(r.New) > 0:
			r.Status, r.Unenforced = Failed, t.isLeftOut && !t.base.passed
		case len(t.now.problems) == 0:
			r.Reason = "on the base too, " + t.now.lastWords()
		case t.base.crash != "":
			r.Reason = "it fails, and gave no answer on the base: " + t.base.crash
		default:
			r.Status = AsBase
		}
	}
	if t.rank == byCheck { // which has reported them
		r.New = nil
	}
	r.New = bounded(r.New)
	var files []string
	for _, p := range r.New {
		if p.File != "" && !slices.Contains(files, p.File) {
			files = append(files, p.File)
		}
	}
	r.Formats = t.formats(t.now.tree, t.spelled, files)
	r.Hidden = bounded(t.hidden())
}

// bounded returns the first problems, and one that counts the rest.
func bounded(problems []Problem) []Problem {
	if len(problems) <= maxProblems {
		return problems
	}
	return append(problems[:maxProblems], Problem{Text: fmt.Sprintf("%d more problems, which are not listed.", len(problems)-maxProblems)})
}

func (t *trial) newProblems(changes []checkpoint.Change) []Problem {
	isPlaced := len(t.now.problems) > 0
	switch {
	case t.base.crash != "":
		return onOwnLines(t.now.problems, changes)
	case t.tool != nil && !isPlaced && !t.base.passed && len(t.base.problems) == 0:
		return nil
	}
	found := beyond(t.now.said(), t.base.said(), changes)
	if t.tool == nil && isPlaced && len(found) == 0 { // a program of the project's own may have more to say, and name no file in that
		if now, base := t.now.unplaced(t.dir), t.base.unplaced(t.dir); len(now.problems) > len(base.problems) {
			return beyond(now, base, nil)
		}
	}
	// A package that is missing here is no fault of the file that imports it once more.
	lacked := map[string]bool{}
	for _, p := range t.base.problems {
		lacked[p.gist()] = t.isUnresolved(p)
	}
	blind := map[string]bool{}
	for _, p := range t.now.problems {
		blind[p.File] = blind[p.File] || lacked[p.gist()]
	}
	return slices.DeleteFunc(found, func(p Problem) bool {
		return lacked[p.gist()] || blind[p.File] && text.ContainsOneOf(p.Text, t.tool.Untyped...)
	})
}

func (j Job) isUnresolved(p Problem) bool {
	return j.tool != nil && text.ContainsOneOf(p.Text, j.tool.Unresolved...)
}

// hidden returns what the tool would say but for the change to its settings.
func (t *trial) hidden() []Problem {
	switch strictAnswers := t.strict.passed || len(t.strict.problems) > 0; {
	case len(t.result.Settings) == 0 || t.strict.crash != "":
		return nil
	case t.now.crash != "" && strictAnswers:
		return []Problem{{Text: "It no longer runs: " + t.now.crash}}
	case t.now.crash != "" || !strictAnswers && !t.now.passed:
		return nil
	}
	return slices.DeleteFunc(beyond(t.strict.said(), t.now.said(), nil), t.isUnresolved)
}
