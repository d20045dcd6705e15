package exam

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"

	"gateloop/evidence/checks"
	"gateloop/evidence/lang"
	"gateloop/evidence/proof"
	"gateloop/internal/text"
)

// This file turns the results on two trees into what each test says of the change.

const (
	maxReason = 600
	maxSource = 4 << 10
)

// compare returns the tests of one check. all has the results of every check on the change.
func (g *grading) compare(now, base results, all []series) (tests []Test) {
	for _, r := range now.tests {
		before := counterpart(r, base)
		t := g.describe(r, before)
		switch {
		case r.Flaky || before.Flaky:
			t.Result, t.Message = Flaky, cmp.Or(r.Message, before.Message)
		case r.Status == checks.Passed:
			t.Result = Passed
		case r.Status == checks.Skipped && (before.Status == checks.Skipped || before.Status == ""):
			t.Result = NotRun
		case r.Status == checks.Skipped:
			t.Result, t.Message = Failed, "It is skipped, and was not before the change.\n"+r.Message
		case g.expectsOtherName(r, before):
			t.Result = Unbuilt
		default:
			t.Result = Failed
		}
		tests = append(tests, t)
	}
	// Cases may have names that differ from run to run, so only a whole function counts as lost.
	for _, before := range base.tests {
		hasResult := func(s series) bool { return counterpart(before, s.results).ID != "" }
		if before.function != "" && before.Status != checks.Skipped && !before.standsIn && !slices.ContainsFunc(all, hasResult) {
			t := g.describe(before, before)
			t.Result, t.Message = Failed, "It gave no result, and did before the change."
			tests = append(tests, t)
		}
	}
	return tests
}

// counterpart returns r's result among others. Where it has none of its own, that is the worst of its function.
func counterpart(r result, others results) (found result) {
	if same, ok := others.withID(r.ID); ok {
		return same
	}
	for _, other := range others.tests {
		related := r.function != "" && other.function == r.function || other.standsIn && other.standsFor(r) || r.standsIn && r.standsFor(other)
		if related && !found.Status.Red() {
			found = other
		}
	}
	return found
}

func (g *grading) describe(r, before result) Test {
	t := Test{ID: r.ID, Name: r.Name, File: r.File, Line: r.Line, Kind: Keep, Message: r.Message}
	if g.onlyAdvises(r.Name) {
		t.Kind = Advice
	} else if before.Status.Red() && !g.failsAnyway(before) {
		t.Kind = Demand
	}
	if f, found := g.function(r.function); found {
		t.Reason, t.Source = text.Clip(f.Reason, maxReason), f.Source
	} else {
		t.Source = string(g.sources[r.File])
	}
	return t
}

// failsAnyway reports whether r stands for a whole command that fails on the base without the exam too, and so shows nothing of it.
func (g *grading) failsAnyway(r result) bool {
	return checks.IsCommand(r.Test) && slices.ContainsFunc(g.BaseRuns, func(run checks.Run) bool {
		return run.Check.Name == r.Name && run.Status != checks.Pass
	})
}

// expectsOtherName reports whether a test could not build on the base, and still cannot, for want of something that the task does not name.
// The examiner and the author have then each made a choice. Where names are resolved as the program runs, such a test fails instead.
func (g *grading) expectsOtherName(now, before result) bool {
	lacked := func(r result) (name string, lacks bool) {
		if name = proof.MissingNameIn(r.Message); !hasWord(string(g.sources[r.File]), name) {
			name = ""
		}
		return name, r.Status == checks.Broken || r.Status == checks.Failed && name != ""
	}
	name, lacksNow := lacked(now)
	_, lackedBefore := lacked(before)
	return lacksNow && lackedBefore && !hasWord(g.Task, name)
}

func hasWord(s, word string) bool { return word != "" && slices.Contains(lang.SplitWords(s), word) }

// finish adds the functions that never ran, puts the tests in order, and takes out of them what nobody is to see.
func (g *grading) finish(tests []Test, found []series) []Test {
	for _, f := range g.functions {
		mayBeIt := func(t Test) bool { return t.File == f.File && (t.Line == f.Line || !g.declares(t)) }
		if !slices.ContainsFunc(tests, mayBeIt) && !slices.ContainsFunc(found, func(s series) bool { return slices.Contains(s.files, f.File) }) {
			t := g.describe(g.standIn(f.File, nameOf(f), checks.Test{}), result{})
			t.Result = NotRun
			tests = append(tests, t)
		}
	}
	slices.SortStableFunc(tests, func(a, b Test) int { return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line)) })
	hide := sourceFilter(g.sources)
	for i := range tests {
		t := &tests[i]
		if t.Result != Passed && slices.ContainsFunc(g.Dropped, t.Is) {
			t.Result = Dropped
		}
		if t.Message, t.Source = hide(t.Message), text.Clip(t.Source, maxSource); t.Result == Passed || g.Origin == Holdout {
			t.Source = ""
		}
	}
	return tests
}

// declares reports whether t's function is known.
func (g *grading) declares(t Test) bool {
	for _, f := range g.functions {
		if f.File == t.File && f.Line == t.Line {
			return true
		}
	}
	return false
}

var codeFrame = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\s*>?\s*\d*\s*\|( |$)|^\s*[\^~]+\s*$`) })

// sourceFilter returns a function that takes out of a message the lines in which a runner or a compiler quotes the sources.
func sourceFilter(sources map[string][]byte) func(message string) string {
	// A line shorter than this may stand in a message by chance, unless it is all of it.
	const telling = 12
	short, long := map[string]bool{}, []string{}
	for _, source := range sources {
		for line := range strings.Lines(string(source)) {
			if line = strings.TrimSpace(line); len(line) < telling {
				short[line] = true
			} else {
				long = append(long, line)
			}
		}
	}
	// A message of the test's own is a part of a line too, but stands between quotes there.
	isExpression := func(part string) bool {
		return len(part) >= telling && slices.ContainsFunc(long, func(line string) bool {
			before, _, found := strings.Cut(line, part)
			return found && strings.TrimRight(before, "\"'`") == before
		})
	}
	return func(message string) string {
		var kept strings.Builder
		for line := range strings.Lines(message) {
			bare := strings.TrimSpace(strings.TrimPrefix(line, ">"))
			if !short[bare] && !isExpression(bare) && !text.ContainsOneOf(line, long...) && !codeFrame().MatchString(line) {
				kept.WriteString(line)
			}
		}
		return strings.TrimSpace(kept.String())
	}
}
