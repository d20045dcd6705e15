package strength

import (
	"cmp"
	"context"
	"crypto/sha256"
	"math/rand/v2"
	"slices"

	"gateloop/evidence/checks"
	"gateloop/evidence/proof"
)

// This file chooses the variants, and draws the conclusions.

const (
	// variantsPerBranch is how many ways to break one branch are tried.
	variantsPerBranch = 3
	// The branches get the time of a plain run of the checks, and at least one part in countingShare of the budget.
	countingShare = 40
)

var holdOf = map[outcome]Hold{noEffect: Untried, notTried: Untried, unnoticed: Unnoticed, crashed: Crashes, noticed: Held}

// judge settles what the surveys leave open. Whole functions come first, since rules turn on them. Branches only add to a count, and get less time.
// The tree is the seed of the order, so a budget that runs out leaves out no part of the change by design.
func (x *experiment) judge(ctx context.Context) {
	random := rand.New(rand.NewChaCha8(sha256.Sum256([]byte(x.Tree))))
	functions := slices.Clone(x.functions)
	random.Shuffle(len(functions), func(i, j int) { functions[i], functions[j] = functions[j], functions[i] })
	x.limit = x.Budget
	for _, fn := range functions {
		if fn.Hold != Held {
			x.judgeFunction(ctx, fn)
		}
	}
	x.seekProof(ctx)
	x.limit = min(x.Budget, x.spent+max(x.Budget/countingShare, x.plainTime()))
	for _, fn := range functions {
		for _, b := range fn.branches {
			if b.isChanged && b.Hold != Held {
				x.judgeBranch(ctx, fn, b, random)
			}
		}
	}
}

func (x *experiment) judgeFunction(ctx context.Context, fn *function) {
	fn.Hold, fn.Missed = Untried, nil
	if fn.body.mark == nil {
		return
	}
	if !x.ran(fn.body.mark.number) {
		fn.Hold = NotRun
		return
	}
	result, missed := x.breakFunction(ctx, fn)
	if result == unnoticed {
		// A cache or a shared fixture hides that a test depends on the function.
		result = max(result, x.tryOn(ctx, missed, func(s *survey) []checks.Test {
			if len(s.reaching(missed.numbers())) == len(s.passed) {
				return nil
			}
			return s.passed
		}))
	}
	if result == unnoticed && !fn.isNew && len(x.among(x.Proof.Proving, []int{fn.body.mark.number})) > 0 {
		result = crashed // the test that proves the change fails without it, though it asserts nothing of this
	}
	if fn.Hold = holdOf[result]; result == unnoticed {
		fn.Missed = &missed.Variant
	}
}

// breakFunction tries a function's results, and then its effects. With unnoticed, it returns a variant that shows so.
func (x *experiment) breakFunction(ctx context.Context, fn *function) (outcome, variant) {
	of := func(change string, offset int, probes ...*probe) variant {
		return variant{Variant: Variant{fn.Line, change}, file: fn.file.path, probes: probes, offset: offset}
	}
	another := of("it gives another value of the same type", 0, fn.results...)
	another.needsOther = true
	ofResults := x.try(ctx, another)
	if ofResults == noticed || ofResults == notTried {
		return ofResults, another
	}
	statements := of("", 0, fn.statements...)
	if fn.skip == nil {
		if found := max(ofResults, x.try(ctx, statements)); found > unnoticed {
			return found, statements
		}
		return notTried, statements
	}
	nothing := of("it does nothing", 0, fn.skip)
	ofNothing := x.try(ctx, nothing)
	switch {
	case ofNothing == unnoticed && ofResults == unnoticed:
		return unnoticed, another
	case ofResults != unnoticed:
		return max(ofNothing, ofResults), nothing
	case ofNothing < unnoticed:
		return notTried, nothing
	}
	// Doing nothing also gives an empty value, and a test that only asks for some value notices that.
	switch x.try(ctx, of("", emptyResult, fn.results...)) {
	case notTried:
		return notTried, nothing
	case noEffect, unnoticed:
		return ofNothing, nothing
	}
	if found := x.try(ctx, statements); found == noticed || found == notTried {
		return found, statements
	}
	return unnoticed, another
}

func (x *experiment) judgeBranch(ctx context.Context, fn *function, b *branch, random *rand.Rand) {
	b.Hold, b.Missed = Untried, nil
	ran, known := x.branchRan(b)
	variants := slices.Clone(b.variants)
	hasNew := slices.ContainsFunc(variants, func(v variant) bool { return v.isNew })
	switch {
	case fn.Hold == NotRun, known && !ran:
		b.Hold = NotRun
		return
	case fn.Hold == Unnoticed, b == fn.body && (fn.isNew || !hasNew) && fn.Hold != Untried:
		b.Hold, b.Missed = fn.Hold, fn.Missed
		return
	case b.continues != nil:
		return
	}
	if hasNew {
		variants = slices.DeleteFunc(variants, func(v variant) bool { return !v.isNew })
	}
	random.Shuffle(len(variants), func(i, j int) { variants[i], variants[j] = variants[j], variants[i] })
	best := noEffect
	for _, v := range variants[:min(len(variants), variantsPerBranch)] {
		result := x.try(ctx, v)
		if result == notTried && best <= unnoticed {
			best = notTried
			break
		}
		if best = max(best, result); result == unnoticed {
			b.Missed = cmp.Or(b.Missed, &v.Variant)
		} else if result == noticed {
			break
		}
	}
	if b.Hold = holdOf[best]; b.Hold != Unnoticed {
		b.Missed = nil
	}
	if fn.Hold == Untried && best > unnoticed {
		fn.Hold = b.Hold
	} else if b == fn.body && best == noEffect {
		b.Hold = fn.Hold
	}
}

func (x *experiment) branchRan(b *branch) (ran, known bool) {
	switch {
	case x.onlyEntries:
	case b.mark != nil:
		return x.ran(b.mark.number), true
	case b.avoid != nil:
		return x.ran(b.avoid.numbers()[0]), true
	}
	return false, false
}

// among returns those of the witnesses that reach any of the numbers.
func (x *experiment) among(witnesses []proof.Witness, numbers []int) (reaching []proof.Witness) {
	for _, s := range x.surveys {
		for _, t := range s.reaching(numbers) {
			if w := witnessOf(t); slices.Contains(witnesses, w) {
				reaching = append(reaching, w)
			}
		}
	}
	return reaching
}

func witnessOf(t checks.Test) proof.Witness {
	return proof.Witness{Name: t.Name, File: t.File, Line: t.Line}
}

// seekProof looks, among the tests that cannot build on the base, for one that fails when the change's own logic is undone:
// that of a new function which changed old code calls, or a condition or a statement that old code gains.
func (x *experiment) seekProof(ctx context.Context) {
	const mostTries = 6
	tries := 0
	for _, fn := range x.functions {
		if fn.isNew && !slices.Contains(x.functions, fn.user) {
			continue
		}
		for _, b := range fn.branches {
			for _, v := range b.variants {
				if !v.isNew || v.needsOther && !fn.isNew {
					continue
				}
				for _, w := range x.among(x.Proof.Unbuilt, v.numbers()) {
					if tries++; tries > mostTries || len(x.Proof.Proving)+len(x.Proving) > 0 {
						return
					}
					only := func(s *survey) []checks.Test {
						return slices.DeleteFunc(slices.Clone(s.passed), func(t checks.Test) bool { return witnessOf(t) != w })
					}
					if x.tryOn(ctx, v, only) == noticed {
						x.Proving = append(x.Proving, w)
					}
				}
			}
		}
	}
}

// isInDoubt reports whether more tests could change what a rule says of the function.
func (fn *function) isInDoubt() bool {
	return fn.Hold == NotRun || fn.Hold == Unnoticed || slices.ContainsFunc(fn.branches, func(b *branch) bool { return b.Hold == NotRun })
}

// dropDoubtful takes back what is said against the tests, unless all of them have had their chance.
func (x *experiment) dropDoubtful() {
	if x.isWhole && x.isSound {
		return
	}
	drop := func(c *Code) {
		if c.Hold == NotRun || c.Hold == Unnoticed {
			c.Hold, c.Missed, x.Untried = Untried, nil, cmp.Or(x.Untried, "only the closest tests ran")
		}
	}
	for _, fn := range x.functions {
		drop(&fn.Code)
		for _, b := range fn.branches {
			drop(&b.Code)
		}
	}
}

func (fn *function) facts() Function {
	for _, b := range slices.Backward(fn.branches) {
		if b.parent != nil && b.Hold == NotRun {
			b.parent.givesResult = b.parent.givesResult || b.givesResult
		}
	}
	f := Function{File: fn.file.path, Name: fn.name, New: fn.isNew, Code: fn.Code}
	for _, b := range fn.branches {
		isFirstUnrun := b.Hold == NotRun && fn.Hold != NotRun && !b.liesInUnrun()
		if b.isChanged && (b.continues == nil || isFirstUnrun) {
			f.Branches = append(f.Branches, Branch{b.Code, isFirstUnrun && b.isAdded && b.givesResult})
		}
	}
	return f
}

// liesInUnrun reports whether an added branch around b never ran.
func (b *branch) liesInUnrun() bool {
	return b.parent != nil && (b.parent.Hold == NotRun && b.parent.isAdded || b.parent.liesInUnrun())
}
