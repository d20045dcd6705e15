package strength

import (
	"cmp"
	"context"
	"crypto/sha256"
	"math/rand/v2"
	"slices"

	"gateloop/evidence/checks"
	"gateloop/evidence/lang"
	"gateloop/evidence/proof"
)

// This file chooses the variants, and draws the conclusions.

const (
	// variantsPerBranch is how many ways to break one branch are tried.
	variantsPerBranch = 3
	// mostParts is how many of a function's closures, and of its conditions, are tried before it counts as unnoticed.
	mostParts = 4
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
	for _, fn := range functions {
		if fn.Hold == Unnoticed && x.servesHeld(ctx, fn) {
			fn.Hold, fn.Missed = Crashes, nil
		}
	}
	before := x.spent
	x.limit = min(x.Budget, before+max(x.Budget/countingShare, x.plainTime())-x.spentOnBranches)
	for _, fn := range functions {
		for _, b := range fn.branches {
			if b.isChanged && b.Hold != Held {
				x.judgeBranch(ctx, fn, b, random)
			}
		}
	}
	x.limit, x.spentOnBranches = x.Budget, x.spentOnBranches+x.spent-before
	x.seekProof(ctx)
}

func (x *experiment) judgeFunction(ctx context.Context, fn *function) {
	fn.Hold, fn.Missed = Untried, nil
	if len(fn.file.bodyOf(fn.tree)) == 0 {
		fn.Hold, fn.Missed = Unnoticed, &Variant{fn.Line, doesNothing}
	}
	if fn.body.mark == nil || fn.file.probing == noProbes {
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
	if result == unnoticed && !fn.isNew && len(x.among(x.Proof().Proving, []int{fn.body.mark.number})) > 0 {
		result = crashed // the test that proves the change fails without it, though it asserts nothing of this
	}
	if fn.Hold = holdOf[result]; result == unnoticed {
		fn.Missed = &missed.Variant
	} else if result == noticed {
		fn.heldBy, fn.noticed = x.failed[missed.key()], &missed
	}
}

const doesNothing = "it does nothing"

func (fn *function) variantOf(change string, offset int, probes ...*probe) variant {
	return variant{Variant: Variant{fn.Line, change}, file: fn.file.path, probes: probes, offset: offset}
}

// breakFunction tries a function's results, then its effects, and then its parts. It returns the variant that shows the outcome.
func (x *experiment) breakFunction(ctx context.Context, fn *function) (outcome, variant) {
	result, shown, isSettled := x.breakCallable(ctx, fn, &fn.own)
	if isSettled {
		return result, shown
	}
	statements := fn.variantOf("", 0, fn.statements...)
	found := x.try(ctx, statements)
	if found == noticed || found == notTried || fn.own.skip == nil && found == crashed {
		return found, statements
	}
	if result != unnoticed { // no rule speaks, and the branches get their turn
		return result, shown
	}
	for _, closure := range fn.closures[:min(len(fn.closures), mostParts)] {
		if found, v, _ := x.breakCallable(ctx, fn, closure); found == noticed {
			return found, v
		}
	}
	conditional := slices.DeleteFunc(slices.Clone(fn.branches), func(b *branch) bool { return b.avoid == nil || !x.ran(b.avoid.numbers()[0]) })
	for _, b := range conditional[:min(len(conditional), mostParts)] {
		if found := x.try(ctx, *b.avoid); found == noticed || found == notTried {
			return found, *b.avoid
		}
	}
	return result, shown
}

// breakCallable tries another result, and doing nothing. The outcome is not settled where the tests may ask only for some value.
func (x *experiment) breakCallable(ctx context.Context, fn *function, c *callable) (result outcome, shown variant, isSettled bool) {
	another := fn.variantOf("it gives another value of the same type", 0, c.results...)
	another.needsOther = true
	ofResults := x.try(ctx, another)
	switch {
	case ofResults == noticed, ofResults == notTried:
		return ofResults, another, true
	case c.skip == nil && ofResults == crashed:
		return crashed, another, false
	case c.skip == nil:
		return notTried, another, false
	}
	nothing := fn.variantOf(doesNothing, 0, c.skip)
	ofNothing := x.try(ctx, nothing)
	switch {
	case ofNothing == unnoticed && ofResults == unnoticed:
		return unnoticed, another, true
	case ofResults == crashed, ofResults == noEffect && ofNothing != noticed:
		return max(ofNothing, ofResults), nothing, true
	case ofNothing < unnoticed:
		return notTried, nothing, true
	}
	// Doing nothing also gives an empty value, and a test that only asks for some value notices that.
	switch ofEmpty := x.try(ctx, fn.variantOf("", emptyResult, c.results...)); {
	case ofEmpty == notTried:
		return notTried, nothing, true
	case ofEmpty <= unnoticed:
		return ofNothing, nothing, true
	}
	// Tests may also compare its results with one another, as those of a key for a cache do.
	same := fn.variantOf("", sameResult, c.results...)
	switch ofSame := x.try(ctx, same); {
	case ofSame == noticed, ofSame == notTried:
		return ofSame, same, true
	case ofResults == noEffect:
		x.Untried = cmp.Or(x.Untried, "no other value of its type is known")
		return notTried, nothing, false
	}
	return unnoticed, another, false
}

// servesHeld reports whether a function builds what a test needs in order to hold another one, as a constructor does:
// its empty value crashes that test. The test of a method may also assert first that there is an object.
func (x *experiment) servesHeld(ctx context.Context, fn *function) bool {
	f, empty := fn.file, fn.variantOf("", emptyResult, fn.own.results...)
	builds := fn.tree.Get("body").Any(func(n *lang.Node) bool {
		return f.op(n) == lang.OpCall || f.op(n) == lang.OpList && len(n.Kids) > 0 || f.Probes.Calls.Has(n.Kind)
	})
	ofEmpty := x.outcomes[empty.key()]
	serves := func(other *function) bool {
		isMethod := slices.ContainsFunc(x.Delta.Changed(other.file.path).After.Defs, func(d lang.Def) bool { return d.Name == other.name && d.Parent != "" })
		return (ofEmpty == crashed || isMethod) && slices.ContainsFunc(other.heldBy, func(t checks.Test) bool {
			return slices.ContainsFunc(x.failed[empty.key()], func(failed checks.Test) bool { return failed.ID == t.ID })
		})
	}
	if !builds || ofEmpty <= unnoticed {
		return false
	}
	if found := slices.ContainsFunc(x.functions, serves); found || !x.isWhole || x.trials.HasResident() { // which never ends early
		return found
	}
	x.allFailures(ctx, empty)
	return slices.ContainsFunc(x.functions, func(other *function) bool {
		if other.noticed != nil {
			other.heldBy, other.noticed = slices.Concat(other.heldBy, x.allFailures(ctx, *other.noticed)), nil
		}
		return serves(other)
	})
}

// allFailures runs a variant again past its first failure, and returns the tests that it turns red.
func (x *experiment) allFailures(ctx context.Context, v variant) []checks.Test {
	x.trials.FindsAllFailures = true
	x.tryOn(ctx, v, func(s *survey) []checks.Test { return s.reaching(v.numbers()) })
	x.trials.FindsAllFailures = false
	return x.failed[v.key()]
}

func (x *experiment) judgeBranch(ctx context.Context, fn *function, b *branch, random *rand.Rand) {
	b.Hold, b.Missed = Untried, nil
	ran, known := x.branchRan(fn, b)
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

func (x *experiment) branchRan(fn *function, b *branch) (ran, known bool) {
	switch {
	case fn.file.probing != allProbes:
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
				for _, w := range x.among(x.Proof().Unbuilt, v.numbers()) {
					if tries++; tries > mostTries || len(x.Proof().Proving)+len(x.Proving) > 0 {
						return
					}
					if x.notices(ctx, w, v) {
						x.Proving = append(x.Proving, w)
					}
				}
			}
		}
	}
}

// notices reports whether an assertion of one test fails with a variant on. If it cannot run apart, the whole check must fail, and pass without it.
func (x *experiment) notices(ctx context.Context, w proof.Witness, v variant) bool {
	choose := func(isWitness bool) func(*survey) []checks.Test {
		return func(s *survey) []checks.Test {
			return slices.DeleteFunc(slices.Clone(s.passed), func(t checks.Test) bool { return (witnessOf(t) == w) != isWitness })
		}
	}
	if x.tryOn(ctx, v, choose(true)) != noticed {
		return false
	}
	if !slices.ContainsFunc(x.surveys, func(s *survey) bool { return s.failsApart(choose(true)(s)) }) {
		return true
	}
	withoutIt := x.tryOn(ctx, v, choose(false))
	return withoutIt == unnoticed || withoutIt == noEffect
}

// isInDoubt reports whether more tests could change what a rule says of the function.
func (fn *function) isInDoubt() bool {
	return fn.Hold == NotRun || fn.Hold == Unnoticed || slices.ContainsFunc(fn.branches, func(b *branch) bool { return b.Hold == NotRun })
}

// isHeldThroughout reports whether no other test could add to what is known of the function.
func (fn *function) isHeldThroughout() bool {
	isOpen := func(b *branch) bool { return b.Hold == NotRun || b.Hold == Unnoticed || b.Hold == Crashes }
	return fn.Hold == Held && !slices.ContainsFunc(fn.branches, isOpen)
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
	f := Function{File: fn.file.path, Name: fn.name, New: fn.isNew, Code: fn.Code, Unjudged: fn.exempt}
	f.Excused = fn.isRearranged || fn.Hold == NotRun && !fn.isNew && fn.file.Probes.IsEntryPoint(fn.tree)
	for _, b := range fn.branches {
		isFirstUnrun := b.Hold == NotRun && (fn.Hold != NotRun || f.Excused) && !b.liesInUnrun()
		if b.isChanged && (b.continues == nil || isFirstUnrun) && (b.isNovel || !fn.isRearranged) {
			f.Branches = append(f.Branches, Branch{b.Code, isFirstUnrun && b.isAdded && b.givesResult})
		} else if b.continues == nil {
			f.Unjudged = append(f.Unjudged, [2]int{b.Line, b.Last})
		}
	}
	return f
}

// liesInUnrun reports whether an added branch around b never ran.
func (b *branch) liesInUnrun() bool {
	return b.parent != nil && (b.parent.Hold == NotRun && b.parent.isAdded || b.parent.liesInUnrun())
}
