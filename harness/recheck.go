package harness

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"gateloop/checkpoint"
	"gateloop/evidence"
	"gateloop/evidence/checks"
	"gateloop/evidence/paths"
	"gateloop/gates"
	"gateloop/harness/config"
	"gateloop/harness/judge"
	"gateloop/harness/record"
	"gateloop/internal/environ"
	"gateloop/internal/text"
	"gateloop/trace"
)

// Work is an accepted run, whose patch leads from the tree Start to the tree Result.
type Work struct {
	*record.Summary
	Record        trace.Record
	Start, Result checkpoint.ID
	// Job is what the run was started with, where that is known. It has the secrets that the record masks.
	Job Job
}

// gated reports whether the gate judged the run. A workflow can turn it off.
func (w Work) gated() bool { return len(w.Iterations) > 0 }

// Courier brings accepted work to the checkout or to a branch, and judges each tree on the way that no run has.
type Courier struct {
	Repo     *checkpoint.Repo
	Progress Progress
	// Env is what the init_scripts of the works set.
	Env environ.Changes

	// force delivers without judging.
	force bool
	// prepare, if set, is called before any check runs.
	prepare func() error
	// passed holds the trees that were judged here, each with what the user should know of that.
	passed map[checkpoint.ID]string
	// told is the progress that was shown last.
	told string
}

// Objection says why the tree after, which is before with the works merged in, is not to be delivered. It returns "" if it may be.
func (c *Courier) Objection(ctx context.Context, works []Work, before, after checkpoint.ID) (string, error) {
	_, judged := c.passed[after]
	if judged = judged || len(works) == 1 && after == works[0].Tree; judged || !slices.ContainsFunc(works, Work.gated) {
		return "", nil
	}
	c.tell(works)
	j, err := c.judgeOf(ctx, works, before)
	if err != nil {
		return "", err
	}
	verdict, err := j.Tree(ctx, after)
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
	if c.passed == nil {
		c.passed = map[checkpoint.ID]string{}
	}
	c.passed[after] = note
	return "", nil
}

// tell does not repeat itself: progress that goes to a file in the checkout would move it each time.
func (c *Courier) tell(works []Work) {
	stage := "running the checks on the merged tree, which the gate has not seen"
	if len(works) > 1 {
		stage = "checking the work of " + text.Count(len(works), "task") + " together"
	}
	if stage != c.told {
		c.told = stage
		c.Progress.tell(Note{Kind: Stage, Iteration: works[0].Rounds(), Text: stage})
	}
}

// judgeOf returns a judge of changes to base that runs every check that judged one of the works.
func (c *Courier) judgeOf(ctx context.Context, works []Work, base checkpoint.ID) (*judge.Judge, error) {
	if len(c.Env) > 0 {
		if err := setEnvironment(c.Env); err != nil {
			return nil, err
		}
	}
	if c.prepare != nil {
		if err := c.prepare(); err != nil {
			return nil, err
		}
	}
	today, err := config.Load(c.Repo.Root)
	if err != nil {
		return nil, err
	}
	var configs []config.Config
	var tasks []string
	for _, w := range works {
		cfg, err := w.configUnder(ctx, c.Repo, today)
		if err != nil {
			return nil, err
		}
		configs, tasks = append(configs, cfg), append(tasks, w.Task)
	}
	// Like a refactoring, a merge needs no new proof, so no tests are run for one.
	j, err := judge.New(c.Repo, base, evidence.Task{Text: strings.Join(tasks, "\n"), Type: evidence.Refactor}, combined(configs))
	if err == nil {
		j.Policy.Workflow = !slices.ContainsFunc(works, func(w Work) bool { return w.Workflow == nil })
	}
	return j, err
}

// configUnder returns the run's config. If the repository's has changed since, it returns today's with the run's flags.
func (w Work) configUnder(ctx context.Context, repo *checkpoint.Repo, today config.Config) (config.Config, error) {
	stored, err := StoredConfig(repo, w.Record, w.Job)
	if err != nil {
		return stored, err
	}
	then, err := config.LoadFrom(repo.FS(ctx, w.Start), repo.Root)
	if err == nil && reflect.DeepEqual(then, today) {
		return stored.WithAccessOf(today), nil
	}
	flags := config.Options{AllowTestChanges: stored.AllowTestChanges}
	if !reflect.DeepEqual(stored.Checks, then.Checks) {
		flags.Checks = stored.Checks
	}
	if !reflect.DeepEqual(stored.CheckTimeout, then.CheckTimeout) {
		flags.CheckTimeout = stored.CheckTimeout
	}
	return today.With(flags), nil
}

// combined returns a config with the checks of them all.
func combined(configs []config.Config) config.Config {
	all := configs[0]
	all.Checks, all.PathChecks, all.FailOn = nil, slices.Clone(all.PathChecks), gates.Required
	all.KnownFailures = []string{"*"} // what fails without the works is no doing of theirs, unless it is undone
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

// undoneIn says which test of the work is lost in merged. To the gate, that one only fails as on the base.
func (w Work) undoneIn(merged *evidence.Evidence) (string, error) {
	if !w.gated() || merged.Tally().Failed == 0 {
		return "", nil
	}
	var file record.EvidenceFile
	if err := trace.ReadJSON(w.Record.Iteration(w.Iterations[len(w.Iterations)-1].Iteration, "evidence.json"), &file); err != nil {
		return "", err
	}
	switch test, ran := lostTest(file.Input.Evidence, merged, w.Proof); {
	case ran:
		return fmt.Sprintf("%s passes with %s alone, and fails in the merged tree", test, w.TaskID), nil
	case test != "":
		return fmt.Sprintf("%s passes with %s alone, and cannot run in the merged tree, where this fails: %s", test, w.TaskID, text.Few(failing(merged))), nil
	}
	return "", nil
}

// lostTest names a test that passed in a work's own run and does not in merged, and says whether it ran there.
// One that fails counts if the work mended or added it. One that cannot run also counts if it bears on the change, or if no other passes.
func lostTest(own, merged *evidence.Evidence, proof []string) (name string, ran bool) {
	related := map[string]bool{}
	for _, t := range own.Impact.Tests {
		related[t.Path] = true
	}
	untested := merged.Tally().Passed == 0 && slices.ContainsFunc(own.Paths(), func(p string) bool { return !paths.IsDoc(p) })
	now := evidence.Evidence{BaseChecks: merged.Checks}
	for _, run := range own.Checks {
		mergedRun, _ := now.OnBase(run)
		// A test that is absent was removed by the user, unless something no longer builds.
		hidden := countBroken(mergedRun) > countBroken(run)
		then := own.Results(run)
		for i, pair := range now.Results(run) {
			test, status := pair.Now, pair.Before.Status
			mended := then[i].Before.Status != checks.Passed || slices.Contains(proof, test.Name)
			cannotRun := status == checks.Broken || status == "" && hidden
			switch {
			case test.Status != checks.Passed:
			case mended && status.Red():
				return test.Name, true
			case cannotRun && (mended || related[test.File] || untested):
				return test.Name, false
			}
		}
	}
	return "", false
}

func countBroken(run checks.Run) (n int) {
	for _, t := range run.Tests {
		if t.Status == checks.Broken {
			n++
		}
	}
	return n
}

func failing(e *evidence.Evidence) (names []string) {
	for _, run := range e.Checks {
		for _, t := range run.Red() {
			names = append(names, t.Name)
		}
	}
	return names
}
