package apply

import (
	"context"
	"errors"
	"fmt"
	"os"
	"reflect"
	"slices"

	"gateloop/checkpoint"
	"gateloop/evidence"
	"gateloop/evidence/checks"
	"gateloop/evidence/paths"
	"gateloop/harness"
	"gateloop/harness/config"
	"gateloop/harness/record"
	"gateloop/harness/runstate"
	"gateloop/harness/uncommitted"
	"gateloop/internal/text"
	"gateloop/trace"
)

// Work is an accepted run, whose patch leads from the tree Start to the tree Result.
type Work struct {
	*record.Summary
	Record        trace.Record
	Start, Result checkpoint.ID
	// Job is what the run was started with, where that is known. It has the secrets that the record masks.
	Job harness.Job
}

// gated reports whether the gate judged the run. A workflow can turn it off.
func (w Work) gated() bool { return len(w.Iterations) > 0 }

// LoadWork puts a run's trees into repo's store. Where its start cannot be rebuilt, the patch may still fit the files as they are.
func LoadWork(ctx context.Context, repo *checkpoint.Repo, rec trace.Record, sum *record.Summary) (w Work, err error) {
	w = Work{Summary: sum, Record: rec}
	var lost error
	patch, err := os.ReadFile(record.PatchFile(rec))
	if w.Start, lost = uncommitted.StartTree(ctx, repo, rec.Run(), sum); lost != nil && err == nil {
		w.Start, err = repo.Snapshot(ctx)
	}
	if err == nil {
		w.Result, err = repo.PatchTree(ctx, w.Start, patch)
	}
	if err != nil && lost != nil {
		err = fmt.Errorf("rebuild the tree that run %s started from: %w; nor does the patch fit your files as they are: %w", rec.Name(), lost, err)
	}
	return w, err
}

// MarkApplied notes that the work is on a branch or, with none, in the checkout.
func (w Work) MarkApplied(branch string) error {
	return w.Delivered(w.Record, record.Delivery{Branch: branch})
}

// configUnder returns the run's config, fit to judge with again. If the repository's has changed since, it returns today's with the run's flags.
func (w Work) configUnder(ctx context.Context, repo *checkpoint.Repo, today config.Config) (config.Config, error) {
	var s runstate.State
	if err := trace.ReadJSON(record.StateFile(w.Record), &s); err != nil {
		return today, err
	}
	if err := errors.Join(s.Reveal(repo.Root, true, w.Job), s.CanJudge()); err != nil {
		return today, err
	}
	stored := s.Config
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
