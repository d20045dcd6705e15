package apply

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"gateloop/checkpoint"
	"gateloop/evidence"
	"gateloop/evidence/checks"
	"gateloop/gates"
	"gateloop/harness"
	"gateloop/harness/config"
	"gateloop/harness/judge"
	"gateloop/harness/runstate"
	"gateloop/internal/environ"
	"gateloop/internal/text"
)

// Delivery brings accepted work to the checkout or to a branch, and judges each tree on the way that no run has.
type Delivery struct {
	Repo     *checkpoint.Repo
	Progress harness.Progress
	// Env is what the init_scripts of the works set.
	Env environ.Changes

	// options are those of the one run that is delivered, if it is one.
	options Options
	// run, if it is not nil, has an init_script that sets Env before any check runs.
	run *runstate.State
	// passed holds the trees that were judged here, each with what the user should know of that.
	passed map[checkpoint.ID]string
	// told is the progress that was shown last.
	told string
}

// Deliver applies req, which is the sum of the works, unless there is an objection to the tree that would come of it.
func (d *Delivery) Deliver(ctx context.Context, works []Work, req checkpoint.ApplyRequest) (checkpoint.ApplyResult, error) {
	var note string
	admit := func(before, after checkpoint.ID) error {
		why, err := d.Objection(ctx, works, before, after)
		switch {
		case err != nil && d.options.ToPush:
			return fmt.Errorf("%w: the merged tree could not be judged: %w", ErrRefused, err)
		case err != nil:
			return fmt.Errorf("%w: the merged tree could not be judged, which --force skips: %w", ErrRefused, err)
		case why != "":
			return d.refusal(req, why)
		}
		note = d.passed[after]
		return nil
	}
	if !d.options.Force {
		req.Admit = admit
	}
	req.Signing = func() {
		d.Progress.Tell(harness.Note{Kind: harness.Yielding, Iteration: works[0].Rounds(), Text: "signing the commits"})
	}
	result, err := d.Repo.Apply(ctx, req)
	if errors.Is(err, checkpoint.ErrConflict) || errors.As(err, new(*checkpoint.CheckedOutError)) {
		err = fmt.Errorf("%w: %w", ErrRefused, err)
	}
	if err != nil {
		return result, oneLine{err}
	}
	if note != "" {
		result.Notes = append(result.Notes, note)
	}
	return result, nil
}

// refusal says that the tree which req would make does not pass, and what to do.
func (d *Delivery) refusal(req checkpoint.ApplyRequest, why string) error {
	what, advice := "your checkout has moved on, and the patch does not pass with it", "Run the task again"
	switch {
	case d.options.WithExam:
		what, advice = "the patch does not pass with the exam's tests beside your own", "Apply it without --with-exam"
	case req.Onto != "":
		what, advice = "the patch does not pass with what the branch "+req.Branch+" has", "Name a new branch"
	case req.Branch != "":
		if what, advice = "the patch does not pass on a branch, which lacks your uncommitted changes", "Apply it without --branch"; d.options.ToPush {
			advice = "Commit them first"
		}
	}
	return fmt.Errorf("%w: %s: %s. %s%s", ErrRefused, what, why, advice, d.options.orForce())
}

// Objection says why the tree after, which is before with the works merged in, is not to be delivered. It returns "" if it may be.
func (d *Delivery) Objection(ctx context.Context, works []Work, before, after checkpoint.ID) (string, error) {
	_, judgedHere := d.passed[after]
	judgedInRun := len(works) == 1 && after == works[0].Tree
	if judgedHere || judgedInRun || !slices.ContainsFunc(works, Work.gated) {
		return "", nil
	}
	first := d.tell(works)
	j, err := d.judgeOf(ctx, works, before)
	if err != nil {
		return "", err
	}
	if first {
		j.Runner.Follow(d.Progress.OfChecks(works[0].Rounds()))
	}
	verdict, err := j.Tree(checks.For(ctx, "on the merged tree"), after)
	if err != nil {
		return "", err
	}
	var accepted []gates.Finding
	for _, w := range works {
		accepted = append(accepted, w.Findings...)
	}
	var reasons []string
	for _, f := range verdict.Objections(verdict.Input.Evidence, accepted) {
		reasons = append(reasons, strings.TrimSuffix(f.Message, "."))
	}
	if len(reasons) > 0 {
		return text.Few(reasons), nil
	}
	for _, w := range works {
		if why, err := w.undoneIn(verdict.Input.Evidence); why != "" || err != nil {
			return why, err
		}
	}
	note := "the checks ran again on the merged tree, and the patch breaks nothing there"
	if old := failing(verdict.Input.Evidence); len(old) > 0 {
		note += "; what fails there failed before: " + text.Few(old)
	}
	if d.passed == nil {
		d.passed = map[checkpoint.ID]string{}
	}
	d.passed[after] = note
	return "", nil
}

// tell reports whether it has told of a new stage. It does not repeat itself: progress that goes to a file in the checkout would move it each time.
func (d *Delivery) tell(works []Work) bool {
	stage := "running the checks on the merged tree, which the gate has not seen"
	if len(works) > 1 {
		stage = "checking the work of " + text.Count(len(works), "task") + " together"
	}
	if stage == d.told {
		return false
	}
	d.told = stage
	d.Progress.Tell(harness.Note{Kind: harness.Stage, Iteration: works[0].Rounds(), Text: stage})
	return true
}

// judgeOf returns a judge of changes to base that runs every check that judged one of the works.
func (d *Delivery) judgeOf(ctx context.Context, works []Work, base checkpoint.ID) (*judge.Judge, error) {
	if d.run != nil && d.run.InitScript() != "" {
		if err := d.run.Reveal(d.Repo.Root, true); err != nil {
			return nil, err
		}
		if err := d.run.RunInitScript(ctx, d.Repo.Root); err != nil {
			return nil, err
		}
		d.Env = d.run.Env
	}
	today, err := config.Load(d.Repo.Root)
	if err != nil {
		return nil, err
	}
	var configs []config.Config
	var tasks []string
	for _, w := range works {
		cfg, err := w.configUnder(ctx, d.Repo, today)
		if err != nil {
			return nil, err
		}
		configs, tasks = append(configs, cfg), append(tasks, w.Asked())
	}
	// Like a refactoring, a merge needs no new proof, so no tests are run for one.
	j, err := judge.New(d.Repo, base, evidence.Task{Text: strings.Join(tasks, "\n"), Type: evidence.Refactor}, combined(configs), d.Env...)
	if err == nil {
		j.StrengthBudget = 0
		j.Policy.Workflow = !slices.ContainsFunc(works, func(w Work) bool { return w.Workflow == nil })
	}
	return j, err
}

// combined returns a config with the checks of them all.
func combined(configs []config.Config) config.Config {
	all := configs[0]
	all.Checks, all.PathChecks, all.FailOn = nil, slices.Clone(all.PathChecks), gates.Required
	all.KnownFailures = []string{"*"} // what fails without the works is no doing of theirs, unless it is undone
	all.Lint = new(false)             // the works were accepted with what the linters said
	detect := slices.ContainsFunc(configs, func(cfg config.Config) bool { return len(cfg.Checks) == 0 })
	for _, cfg := range configs {
		if all.AllowTestChanges = slices.Concat(all.AllowTestChanges, cfg.AllowTestChanges); detect {
			all.PathChecks = append(all.PathChecks, cfg.Checks...)
		} else {
			all.Checks = append(all.Checks, cfg.Checks...)
		}
	}
	return all
}
