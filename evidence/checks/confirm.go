package checks

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"gateloop/checkpoint"
)

// This file keeps the surroundings out of results: other checks, other agents, and the state of services at another time.

// errDisturbed says that a check's result may be the doing of something that ran beside it.
var errDisturbed = errors.New("the check was disturbed")

// runUndisturbed is runInTree, done over with the project to itself if a failure may have come from a neighbour.
func (r *Runner) runUndisturbed(ctx context.Context, j job) (results []result, err error) {
	run := func() error {
		results, err = r.runInTree(ctx, j)
		return err
	}
	runAlone := func() error {
		j.alone = true
		return r.turns.alone(ctx, "checks", run)
	}
	if j.alone {
		err = runAlone()
	} else if errors.Is(run(), errDisturbed) {
		disturbed := results[len(results)-1]
		if err = runAlone(); err == nil && slices.ContainsFunc(results, func(again result) bool { return disturbed.differsFrom(again.Run) }) {
			err = r.turns.learn(collided)
		}
	}
	if err == nil && slices.ContainsFunc(results, result.lostPort) {
		err = r.turns.alone(ctx, "agents", runAlone)
	}
	return results, err
}

// differsFrom reports whether other is a run of the same check in which a test, or the whole, ended otherwise.
func (r Run) differsFrom(other Run) bool {
	return r.Check.identity() == other.Check.identity() && (r.Status != other.Status || !other.repeats(r.Tests))
}

var portTaken = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)EADDRINUSE|\b(address|port|server|localhost|127\.0\.0\.1)\b.{0,30}\b(in use|already (used|allocated|taken|running))`)
})

// lostPort reports whether the check's failure speaks of a port that is taken. That only decides what to wait for.
func (r result) lostPort() bool {
	says := func(t Test) bool { return portTaken().MatchString(t.Message) }
	return r.Status != Pass && (slices.ContainsFunc(r.Red(), says) || !r.Reported && portTaken().MatchString(r.Output))
}

// runConfirmed runs a check beside others. What went wrong then is tried again with none running.
// If it does not go wrong again, the error is errDisturbed, and the tree is no longer clean enough to try in.
func (b *testBed) runConfirmed(ctx context.Context, c Check) (res result, err error) {
	run := func() error {
		if res, err = b.run(ctx, c); err == nil && b.limit > 0 {
			res, err = b.lookAgain(ctx, res)
		}
		return err
	}
	if b.alone {
		if run() == nil {
			err = b.retry(ctx, &res)
		}
		return res, err
	}
	crowded, err := b.turns.beside(ctx, run)
	res.Crowded = crowded
	var worsened []Test
	if crowded {
		worsened = b.worsened(res.Run)
	}
	switch {
	case err != nil || len(worsened)+len(b.worthRetrying(res)) == 0:
		return res, err
	case crowded && res.Status == TimedOut:
		return res, errDisturbed
	}
	err = b.turns.alone(ctx, "checks", func() error {
		if len(worsened) > 0 {
			again, err := b.execute(ctx, c, selectionOf(worsened, c))
			if err != nil {
				return err
			}
			if !again.repeats(worsened) {
				return errDisturbed
			}
			res.takeMessages(again.Run)
		}
		return b.retry(ctx, &res)
	})
	return res, err
}

// whenAlone calls run with no other check running.
func (b *testBed) whenAlone(ctx context.Context, run func() error) error {
	if b.alone {
		return run()
	}
	return b.turns.alone(ctx, "checks", run)
}

// worsened returns the tests of run that are red, and those that are skipped although they passed on the base.
func (r *Runner) worsened(run Run) []Test {
	base, _ := r.baseRun(run.Check.whole())
	return slices.DeleteFunc(slices.Clone(run.Tests), func(t Test) bool {
		return !t.Status.Red() && (t.Status != Skipped || base.Test(t.ID).Status != Passed)
	})
}

// repeats reports whether each of the tests ends in r as it did before.
func (r Run) repeats(tests []Test) bool {
	return !slices.ContainsFunc(tests, func(t Test) bool { return r.Test(t.ID).Status != t.Status })
}

// failsAlike reports whether each of the tests ends in r as it did before, and in the same words. Their order and any numbers may differ from run to run.
func (r Run) failsAlike(tests []Test) bool {
	words := func(t Test) []string {
		all := slices.DeleteFunc(wordsIn(t.Message), func(word string) bool { return strings.ContainsFunc(word, unicode.IsDigit) })
		return slices.Compact(slices.Sorted(slices.Values(all)))
	}
	return r.repeats(tests) && !slices.ContainsFunc(tests, func(t Test) bool { return !slices.Equal(words(t), words(r.Test(t.ID))) })
}

// takeMessages gives r's tests the messages of a later run in which they ended in the same way.
func (r *Run) takeMessages(later Run) {
	for i, t := range r.Tests {
		if again := later.Test(t.ID); again.Status == t.Status {
			r.Tests[i].Message = again.Message
		}
	}
}

// RunAlone runs one check on tree, once, with no other check running. For single tests, a script's linters do not run.
func (r *Runner) RunAlone(ctx context.Context, tree checkpoint.ID, c Check) (Run, error) {
	return r.judgedOne(ctx, job{tree: tree, checks: []Check{c}, alone: true, once: true, skipsLinters: len(c.picked) > 0, usesKeptCache: true})
}

// SeeBase is [Runner.Base], with every stored failure seen again.
func (r *Runner) SeeBase(ctx context.Context, checks []Check) ([]Run, error) {
	runs, err := r.Base(ctx, checks)
	for i := 0; err == nil && i < len(runs); i++ {
		runs[i], err = r.ConfirmBase(ctx, runs[i], runs[i])
	}
	return runs, err
}

// ConfirmBase returns the base's run of a check that has just run on a change, fit to compare with that run.
//
// The tests on which the comparison turns are run on the base again. So a failure there counts only if it is seen
// both before and after the pass that it is to prove. If one ends otherwise, the whole check is run and stored anew.
func (r *Runner) ConfirmBase(ctx context.Context, base, now Run) (Run, error) {
	tests := decisive(base, now)
	if len(tests) == 0 {
		return base, nil
	}
	j := job{tree: r.base, checks: []Check{base.Check}, isBase: true, alone: true, once: true, part: selectionOf(tests, base.Check)}
	mended := slices.DeleteFunc(slices.Clone(tests), func(t Test) bool {
		after := now.Test(t.ID).Status // none, if it is renamed
		return !t.Status.Red() || after.Red() || after == Skipped
	})
	j.part.isStrict = !slices.ContainsFunc(tests, func(t Test) bool { return t.Status.Red() && now.Test(t.ID).Status.Red() }) // their messages count
	j.skipsLinters = j.part.isStrict && len(j.part.files) > 0 && len(tests) < len(base.Tests) && base.Check.IsScript()
	results, err := r.runUndisturbed(ctx, j)
	if err != nil {
		return base, err
	}
	isRenamed := func(t Test) bool { return now.Test(t.ID).Status == "" } // so that no control can find it
	isBorneOut := len(j.part.files) > 0 && results[0].repeats(tests) && !slices.ContainsFunc(mended, isRenamed)
	// On its own a test may fail for want of the others. So a failure counts only if the change passes the same few.
	if isBorneOut && len(mended) > 0 {
		control := job{tree: now.Tree, checks: j.checks, alone: true, once: true, part: j.part, skipsLinters: j.skipsLinters}
		run, err := r.judgedOne(For(ctx, "on the change, to confirm the proof"), control)
		if err != nil {
			return base, err
		}
		isBorneOut = !slices.ContainsFunc(mended, func(t Test) bool { return run.Test(t.ID).Status != Passed })
	}
	if isBorneOut {
		base.takeMessages(results[0].Run)
		return base, nil
	}
	if j.skipsLinters || len(j.part.files) > 0 && len(results[0].Tests) < len(base.Tests) {
		j.part, j.skipsLinters = selection{}, false
		if results, err = r.runUndisturbed(ctx, j); err != nil {
			return base, err
		}
	}
	file, err := r.storeFile(ctx, base.Check)
	if err == nil {
		r.keep(file, results[0])
	}
	return results[0].Run, err
}

// decisive returns the base's tests whose result there must be seen again: failures that the change seems to mend and,
// from a stored run, whatever would blame or excuse the change.
func decisive(base, now Run) []Test {
	if !base.Status.ranToItsEnd() || now.Status == Unavailable {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(base.Tests), func(before Test) bool {
		after := now.Test(before.ID).Status
		switch {
		case after == "" && (now.Partial || !now.Reported && now.Status != Pass): // it did not get to run
			return true
		case before.Status.Red():
			return after.Red() && !base.Cached
		case before.Status == Passed:
			return !base.Cached || base.Check.Kind != KindTest || after == Passed || after == ""
		}
		return true
	})
}
