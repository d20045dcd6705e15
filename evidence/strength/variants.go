package strength

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"gateloop/evidence/checks"
	"gateloop/evidence/lang/registry"
)

// This file runs the tests with one variant on, and says what that shows.

// An outcome is what a variant shows.
type outcome int

const (
	noEffect  outcome = iota // no test reaches it, or it found nothing to alter
	notTried                 // for want of time, or of confinement
	unnoticed                // every test that reaches it passes
	crashed
	noticed
)

// numbers returns what v switches on.
func (v variant) numbers() (list []int) {
	for _, p := range v.probes {
		list = append(list, p.number+v.offset)
	}
	return list
}

func (v variant) key() string { return fmt.Sprint(v.numbers()) }

// try runs the tests that reach a variant, with it on.
func (x *experiment) try(ctx context.Context, v variant) outcome {
	key := v.key()
	if known, tried := x.outcomes[key]; tried && known != notTried {
		return known
	}
	x.outcomes[key] = x.tryOn(ctx, v, func(s *survey) []checks.Test { return s.reaching(v.numbers()) })
	return x.outcomes[key]
}

// tryOn runs chosen tests of each check with a variant on, those closest to the change first, until one fails.
func (x *experiment) tryOn(ctx context.Context, v variant, choose func(*survey) []checks.Test) (result outcome) {
	for _, s := range x.surveys {
		for _, tests := range x.inTurn(s, choose(s)) {
			if len(tests) == 0 {
				continue
			}
			if !x.mayBreak(s) {
				return notTried
			}
			if result = max(result, x.repeatUnlessKnown(ctx, s, v, tests)); result > unnoticed {
				return result
			}
		}
	}
	return result
}

// inTurn splits tests into the parts that run one after another, the likeliest to notice first. That pays only where a part is quicker than all.
func (x *experiment) inTurn(s *survey, tests []checks.Test) [][]checks.Test {
	if s.Duration < slowCheck && !x.trials.HasResident() {
		return [][]checks.Test{tests}
	}
	var near, far []checks.Test
	for _, t := range tests {
		if x.Delta.Changed(t.File) != nil {
			near = append(near, t)
		} else {
			far = append(far, t)
		}
	}
	return [][]checks.Test{near, far}
}

func (x *experiment) mayBreak(s *survey) bool {
	switch {
	case x.err != nil:
	case !s.Confined: // a flipped condition may delete what it likes
		x.Untried = "code is broken only where checks are confined"
	case x.spent >= x.limit:
		x.Untried = "the time for it was spent"
	default:
		return true
	}
	return false
}

// repeatUnlessKnown is repeat, but does not wait twice for the same tests to crash or hang.
func (x *experiment) repeatUnlessKnown(ctx context.Context, s *survey, v variant, tests []checks.Test) outcome {
	key := v.key() + s.Check.Name + keyOf(tests)
	if red, known := x.crashes[key]; known && !x.trials.FindsAllFailures {
		x.failed[v.key()] = red
		return crashed
	}
	result := x.repeat(ctx, s, v, tests)
	if result == crashed && !s.failsApart(tests) { // or it was other tests that ran
		x.crashes[key] = x.failed[v.key()]
	}
	return result
}

// repeat runs tests with a variant on. A failure counts only if they pass without it. If they need the others for that, all run.
func (x *experiment) repeat(ctx context.Context, s *survey, v variant, tests []checks.Test) outcome {
	if x.trials.HasResident() {
		// Each failure has its own control, since earlier runs may have left state that only the whole command resets.
		if result := x.runVariant(ctx, s, v, tests); len(x.failed[v.key()]) == 0 || len(x.runTests(ctx, s, nil, tests)) == 0 {
			return result
		}
		x.dismiss()
		delete(s.passesApart, keyOf(tests))
	}
	if isAll := len(tests) == len(s.passed) && s.Status == checks.Pass; isAll && !s.failsApart(tests) || x.passApart(ctx, s, tests) {
		return x.runVariant(ctx, s, v, tests)
	}
	if !x.passApart(ctx, s, s.passed) {
		x.Untried = "the tests do not pass when they run again"
		return notTried
	}
	return x.runVariant(ctx, s, v, s.passed)
}

// passApart reports whether tests pass by themselves, with no variant on.
func (x *experiment) passApart(ctx context.Context, s *survey, tests []checks.Test) bool {
	if _, known := s.passesApart[keyOf(tests)]; !known {
		x.runTests(ctx, s, nil, tests)
	}
	return s.passesApart[keyOf(tests)]
}

// runTests returns the tests that are red with these numbers on.
func (x *experiment) runTests(ctx context.Context, s *survey, numbers []int, tests []checks.Test) (red []checks.Test) {
	if x.err != nil {
		return nil
	}
	started, key := time.Now(), keyOf(tests)
	if x.err = switchOn(x.folder, numbers); x.err == nil {
		red, x.err = x.trials.Repeat(ctx, s.Check, tests, 3*(cmp.Or(s.took[key], s.Duration)+time.Second))
	}
	x.spent += time.Since(started)
	passed := x.err == nil && len(red) == 0
	if passed || len(numbers) == 0 { // what passes with a variant needs no control
		s.passesApart[key] = passed
	}
	if passed && len(numbers) == 0 && !x.trials.HasResident() {
		s.took[key] = time.Since(started)
	}
	return red
}

func (x *experiment) runVariant(ctx context.Context, s *survey, v variant, tests []checks.Test) outcome {
	red := x.runTests(ctx, s, v.numbers(), tests)
	if _, ranBefore := x.failed[v.key()]; !ranBefore {
		x.Variants++
	}
	if x.failed[v.key()] = red; len(red) > 0 && red[0].ID == "" {
		x.failed[v.key()] = tests
	}
	isAssertion := func(t checks.Test) bool {
		return t.Status == checks.Failed && !registry.Of(v.file).Probes.Crashed(t.Message)
	}
	witness := 0
	if v.needsOther {
		witness = didAlter
	}
	ran := readHits(x.folder)
	switch {
	case x.err != nil:
		return notTried
	case !slices.ContainsFunc(v.numbers(), func(n int) bool { return len(ran[n+witness]) > 0 }):
		return noEffect
	case slices.ContainsFunc(red, isAssertion):
		return noticed
	case len(red) > 0:
		return crashed
	}
	return unnoticed
}

// ran reports whether any test called the probe of this number.
func (x *experiment) ran(number int) bool {
	return slices.ContainsFunc(x.surveys, func(s *survey) bool { return len(s.hits[number]) > 0 })
}
