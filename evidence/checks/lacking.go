package checks

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/gofrs/flock"

	"gateloop/evidence/deps"
	"gateloop/evidence/deps/toolchain"
	"gateloop/internal/text"
	"gateloop/trace"
)

// This file tells a base that fails for want of something from one that fails for reasons of its own, and supplies what is safe to.

// maxSupplies is how often the base is run anew with more in its tree. One want may hide another.
const maxSupplies = 3

// A Lack is something that the base's tests fail without, and that only the user can supply.
type Lack struct {
	// Text has the cause, and the line or the command that mends it.
	Text string `json:"text"`
	// Tests has the IDs of those that it concerns. It is empty if the check could not run.
	Tests []string `json:"tests,omitempty"`
}

// diagnosis is what trials have shown of a check that fails on the base. It is empty if that is its own doing.
type diagnosis struct {
	Needs deps.Needs `json:"needs,omitempty"`
	Lacks []Lack     `json:"lacks,omitempty"`
}

// BaseNow is [Runner.Base], but takes no result from the store.
func (r *Runner) BaseNow(ctx context.Context, checks []Check) ([]Run, error) {
	return r.explainBase(ctx, checks, func(ctx context.Context, checks []Check) (runs []Run, err error) {
		results, err := r.runUndisturbed(ctx, job{tree: r.base, checks: checks, isBase: true})
		for _, res := range results {
			runs = append(runs, res.Run)
		}
		return runs, err
	})
}

// Notes says what the trees get unasked, and what they do not get for the sake of a credential.
func (r *Runner) Notes() []string { return r.installed.Notes() }

// explainBase returns the base's results, which find computes or loads, once its tree has all that can be supplied.
func (r *Runner) explainBase(ctx context.Context, checks []Check, find func(context.Context, []Check) ([]Run, error)) ([]Run, error) {
	for supplies := 0; ; supplies++ {
		runs, err := find(ctx, checks)
		if err != nil {
			return nil, err
		}
		var needs deps.Needs
		for i, run := range runs {
			d, err := r.diagnose(ctx, run)
			if err != nil {
				return nil, fmt.Errorf("find out why %q fails: %w", run.Check.Name, err)
			}
			if len(d.Needs) > 0 && supplies == maxSupplies {
				d = diagnosis{Lacks: []Lack{r.lackOfMore(run, d.Needs)}}
			}
			r.diagnoses.Store(run.Check.identity(), d)
			needs, runs[i].Lacks = append(needs, d.Needs...), withLacks(run.Lacks, d.Lacks)
		}
		if len(needs) == 0 {
			return runs, nil
		}
		if err := r.installed.Learn(ctx, needs); err != nil {
			return nil, err
		}
		r.diagnoses.Clear()
		r.mu.Lock()
		clear(r.baseRuns)
		r.mu.Unlock()
	}
}

func withLacks(have, more []Lack) []Lack {
	for _, lack := range more {
		if !slices.ContainsFunc(have, func(l Lack) bool { return l.Text == lack.Text }) {
			have = append(slices.Clip(have), lack)
		}
	}
	return have
}

func (r *Runner) diagnosed(c Check) (diagnosis, bool) {
	stored, _ := r.diagnoses.Load(c.identity())
	d, known := stored.(diagnosis)
	return d, known
}

// diagnose tries a run that failed with what its tree lacks. The answer is stored for as long as the run's own, and what the tree lacks, stay the same.
func (r *Runner) diagnose(ctx context.Context, run Run) (d diagnosis, err error) {
	red := unexplained(run)
	if d, known := r.diagnosed(run.Check); known || len(red) == 0 {
		return d, nil
	}
	failure := failureOf(run.Check, red)
	leftovers, err := r.installed.Leftovers(ctx, failure)
	if err != nil {
		return d, err
	}
	file, err := r.storeFile(ctx, run.Check)
	if err != nil {
		return d, err
	}
	file = fmt.Sprintf("%s.%x", file, toolchain.Hash(strings.Join(idsOf(red), "\n"), leftovers.Stamp()))
	if err := os.MkdirAll(r.storeDir(), 0o700); err != nil {
		return d, err
	}
	lock := flock.New(file + ".lock")
	if _, err := lock.TryLockContext(ctx, lockPoll); err != nil {
		return d, err
	}
	defer lock.Close()
	if data, _ := os.ReadFile(file); json.Unmarshal(data, &d) == nil {
		return d, nil
	}
	s := &search{Runner: r, base: run, red: red, failure: failure}
	if d, err = s.diagnose(ctx, leftovers.Candidates()); err == nil && len(d.Lacks) == 0 { // a stop is looked into anew each time
		_ = trace.WriteJSON(file, d) // or the trials are made again
	}
	return d, err
}

// failures returns the red tests of a run that ended, or one that stands for a check that could not run.
func failures(run Run) []Test {
	switch run.Status {
	case Unavailable:
		return []Test{{ID: commandPrefix + run.Check.Name, Name: run.Check.Name, Status: Broken, Message: run.Detail + "\n" + run.Output}}
	case Fail:
		return run.Red()
	}
	return nil
}

// unexplained returns the failures of run that none of its Lacks concerns.
func unexplained(run Run) []Test {
	return slices.DeleteFunc(failures(run), func(t Test) bool {
		return slices.ContainsFunc(run.Lacks, func(l Lack) bool { return len(l.Tests) == 0 || slices.Contains(l.Tests, t.ID) })
	})
}

func failureOf(c Check, red []Test) deps.Failure {
	const maxFolders = 20
	var output strings.Builder
	folders := []string{".", c.dir()}
	for _, t := range red {
		output.WriteString(t.Message + "\n")
		if dir := path.Dir(t.File); len(folders) < maxFolders && !slices.Contains(folders, dir) {
			folders = append(folders, dir)
		}
	}
	return deps.Failure{Output: output.String(), Folders: folders}
}

func idsOf(tests []Test) (ids []string) {
	for _, t := range tests {
		ids = append(ids, t.ID)
	}
	return ids
}

// lackOf returns the lack that makes some of run's tests fail. why goes on from "they fail".
func lackOf(run Run, tests []Test, why string) Lack {
	if run.Status == Unavailable {
		return Lack{Text: "it cannot run " + why}
	}
	var names []string
	for _, t := range tests {
		if !IsCommand(t) {
			names = append(names, t.Name)
		}
	}
	subject := "it fails "
	if len(names) == 1 {
		subject = names[0] + " fails "
	} else if len(names) > 1 {
		subject = text.Few(names) + " fail "
	}
	return Lack{Text: subject + why, Tests: idsOf(tests)}
}

// lackOfMore is for tests that ask for one thing after another.
func (r *Runner) lackOfMore(run Run, needs deps.Needs) Lack {
	var folders []string
	for _, n := range needs {
		if n.Argv != nil {
			return lackOf(run, failures(run), fmt.Sprintf(`without %s. Put that under "setup" in gateloop.json.`, n))
		}
		folders = append(folders, r.installed.Outermost(n.Path))
	}
	folders = slices.Compact(folders)
	return lackOf(run, failures(run), fmt.Sprintf("without more of your ignored %s. Add to gateloop.json: %s", text.Few(folders), r.installed.CarryLine(folders)))
}
