package checks

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"gateloop/checkpoint"
	"gateloop/internal/text"
	"gateloop/trace"
)

// This file remembers how a check went last time, on whatever tree. That only says what to expect, and is no evidence.

// extent is the size of a whole run.
type extent struct {
	Tests    int           `json:"tests"`
	Duration time.Duration `json:"duration"`
}

func (e extent) String() string {
	if e.Tests == 0 {
		return seconds(e.Duration) + " last time"
	}
	return fmt.Sprintf("%s, %s last time", text.Count(e.Tests, "test"), seconds(e.Duration))
}

func (r *Runner) lastFile(c Check) string {
	return filepath.Join(r.storeDir(), "last", fmt.Sprintf("%.16x", sha256.Sum256([]byte(c.whole().identity()))))
}

func (r *Runner) noteExtent(run Run) {
	e := extent{len(slices.DeleteFunc(slices.Clone(run.Tests), IsCommand)), run.Duration}
	_ = trace.WriteJSON(r.lastFile(run.Check), e) // or the next run starts without figures
}

func (r *Runner) lastExtent(c Check) (e extent, known bool) {
	data, _ := os.ReadFile(r.lastFile(c))
	return e, json.Unmarshal(data, &e) == nil
}

// Failures are the tests that fail on a change, and did not on the base.
type Failures struct {
	Tree  checkpoint.ID `json:"tree"`
	Tests []Test        `json:"tests"`
	// Partial is set if only some tests ran.
	Partial bool `json:"partial"`
}

func (r *Runner) noteFailures(run Run) {
	file, last := r.lastFile(run.Check)+".failed", Failures{Tree: run.Tree, Partial: run.Partial}
	failsNow := func(t Test) bool { return run.Test(t.ID).Status.Red() }
	before := r.lastFailures(run.Check)
	isSecondLook := before.Partial && !run.Partial && before.Tree == run.Tree
	if isSecondLook && len(before.Tests) > 0 && !slices.ContainsFunc(before.Tests, failsNow) {
		_ = r.turns.learn(misled) // or it is only found out again
	}
	for _, t := range run.Red() {
		if t.File != "" && t.Status == Failed && !r.failedOnBase(t.ID) && len(last.Tests) < maxRetried {
			last.Tests = append(last.Tests, Test{ID: t.ID, Name: t.Name, File: t.File})
		}
	}
	if run.Status == Pass || trace.WriteJSON(file, last) != nil {
		_ = os.Remove(file)
	}
}

func (r *Runner) lastFailures(c Check) (failed Failures) {
	data, _ := os.ReadFile(r.lastFile(c) + ".failed")
	_ = json.Unmarshal(data, &failed) // there may be none
	return failed
}

// PartsHelp reports whether it may save time to run a few tests first. It does not if that has lately misled, or been slow to start.
func (r *Runner) PartsHelp() bool { return !r.turns.remembers(misled) && !r.turns.remembers(slowStart) }

// LastTime returns what the check of a run on the base took when it last ran whole, and how the last change failed it.
func (r *Runner) LastTime(base Run) (took time.Duration, failed Failures) {
	failed = r.lastFailures(base.Check)
	if last, known := r.lastExtent(base.Check); known {
		return last.Duration, failed
	}
	return base.Duration, failed
}
