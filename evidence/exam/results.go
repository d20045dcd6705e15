package exam

import (
	"cmp"
	"context"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"gateloop/checkpoint"
	"gateloop/evidence/checks"
	"gateloop/evidence/proof"
	"gateloop/evidence/testdiff"
)

// This file runs one check on one tree, until each test of the exam has had its chance.

// maxRounds bounds the runs that it takes to get past tests that hide their neighbours.
const maxRounds = 12

// A result is how one test ended on one tree. Its File and Line are those of its function, where that is known.
type result struct {
	checks.Test
	// function is as [nameOf] gives it, or "".
	function string
	// standsIn marks one that the runner did not give, for a function or a file that did not build or did not get to run.
	standsIn bool
}

// standsFor reports whether r, which stands in, does so for other.
func (r result) standsFor(other result) bool {
	return r.File == other.File && (r.function == "" || r.function == other.function)
}

type results struct {
	tests    []result
	duration time.Duration
	timedOut bool
	// unavailable and denial are the Detail and the Denial of a run that has such trouble.
	unavailable, denial string
	// muddled names a test that binds, of which only cases that advise fail, and which says more than they do.
	// It may have failed too, or a crash may have hidden its other cases.
	muddled string
}

func (rs results) withID(id string) (result, bool) {
	return rs.first(func(r result) bool { return r.ID == id })
}

func (rs results) first(fits func(result) bool) (result, bool) {
	if at := slices.IndexFunc(rs.tests, fits); at >= 0 {
		return rs.tests[at], true
	}
	return result{}, false
}

func (rs results) isUnbuilt() bool {
	_, found := rs.first(func(r result) bool { return r.Status == checks.Broken })
	return found
}

func nameOf(f testdiff.Function) string { return f.File + "::" + f.Name() }

// lay returns tree with the exam's other files, and with these sources as its tests.
func (g *grading) lay(ctx context.Context, tree checkpoint.ID, sources map[string][]byte) (_ checkpoint.ID, err error) {
	var files []checkpoint.File
	for _, f := range g.Files {
		source, isKept := sources[f.Path]
		if _, holdsTests := g.sources[f.Path]; holdsTests && !isKept {
			continue
		} else if isKept {
			if f.Blob, err = g.repo.WriteBlob(ctx, source); err != nil {
				return "", err
			}
		}
		files = append(files, f)
	}
	return g.repo.Overlay(ctx, tree, files)
}

func (g *grading) runOnce(ctx context.Context, tree checkpoint.ID, c checks.Check, sources map[string][]byte) (checks.Run, error) {
	tree, err := g.lay(ctx, tree, sources)
	if err != nil {
		return checks.Run{}, err
	}
	runs, err := g.Runner.Run(ctx, tree, []checks.Check{c})
	if err != nil {
		return checks.Run{}, err
	}
	return runs[0], nil
}

// runAll returns the exam's results on tree. A test that crashes, or does not build, hides its neighbours, so they run again without it.
func (g *grading) runAll(ctx context.Context, tree checkpoint.ID, c checks.Check) (rs results, err error) {
	sources := maps.Clone(g.sources)
	for round := 1; ; round++ {
		run, err := g.runOnce(ctx, tree, c, sources)
		if err != nil {
			return rs, err
		}
		rs.duration, rs.denial, rs.timedOut = cmp.Or(rs.duration, run.Duration), cmp.Or(rs.denial, run.Denial), run.Status == checks.TimedOut
		if run.Status == checks.Unavailable {
			rs.unavailable = run.Detail
			return rs, nil
		}
		known := len(rs.tests)
		rs.tests = append(rs.tests, g.own(run, rs)...)
		rs.muddled = cmp.Or(rs.muddled, g.muddledIn(run))
		stops := stopsIn(run)
		if len(stops) == 0 || len(c.Only) == 0 {
			return rs, nil
		}
		for _, f := range functionsIn(sources) {
			if at := slices.IndexFunc(stops, func(stop checks.Test) bool { return isCause(f, stop) }); at >= 0 && g.isPending(f, c, rs) {
				rs.tests = append(rs.tests, g.standIn(f.File, nameOf(f), stops[at]))
			}
		}
		pending := slices.DeleteFunc(slices.Clone(g.functions), func(f testdiff.Function) bool { return !g.isPending(f, c, rs) })
		if len(pending) == 0 || len(rs.tests) == known || rs.timedOut || round == maxRounds {
			rs.tests = append(rs.tests, g.standIns(pending, c, rs, stops)...)
			return rs, nil
		}
		for file, source := range sources {
			sources[file] = testdiff.Without(file, source, func(f testdiff.Function) bool { return !g.isPending(f, c, rs) })
		}
	}
}

func (g *grading) isPending(f testdiff.Function, c checks.Check, rs results) bool {
	_, ended := rs.first(func(r result) bool { return r.function == nameOf(f) })
	return !ended && slices.Contains(c.Only, f.File)
}

// stopsIn returns the entries of a run that may have kept tests from running.
func stopsIn(run checks.Run) []checks.Test {
	return slices.DeleteFunc(run.Red(), func(t checks.Test) bool { return run.Reported && t.Status != checks.Broken })
}

// isCause reports whether a build's first error lies in f, or is about a name that f uses.
func isCause(f testdiff.Function, stop checks.Test) bool {
	liesIn := stop.File == f.File && f.Line <= stop.Line && stop.Line <= f.Last
	return stop.Status == checks.Broken && (liesIn || hasWord(f.Source, proof.MissingNameIn(stop.Message)))
}

// own returns the results in a run that are about the exam, and are not yet among those that are known.
func (g *grading) own(run checks.Run, known results) (own []result) {
	isParent := proof.Parents(run.Tests)
	for _, t := range run.Tests {
		r := result{Test: t}
		if f := g.functionOf(t); f != nil && !checks.IsCommand(t) {
			r.function, r.File, r.Line = nameOf(*f), f.File, f.Line
		}
		_, isKnown := known.withID(t.ID)
		_, liesInExam := g.sources[r.File]
		if isKnown || isParent[t.ID] {
			continue
		}
		if liesInExam && t.Status != checks.Broken || !liesInExam && len(run.Check.Only) == 0 && g.isSwayed(t, run.Check) {
			own = append(own, r)
		}
	}
	return own
}

func (g *grading) muddledIn(run checks.Run) string {
	isParent, red := proof.Parents(run.Tests), run.Red()
	for _, t := range red {
		isBindingCase := func(c checks.Test) bool {
			return Test{Name: c.Name}.Is(t.Name) && !isParent[c.ID] && !g.onlyAdvises(c.Name)
		}
		if isParent[t.ID] && t.Message != "" && g.functionOf(t) != nil && !g.onlyAdvises(t.Name) && !slices.ContainsFunc(red, isBindingCase) {
			return t.Name
		}
	}
	return ""
}

// isSwayed reports whether the exam's files bear on another test of a whole check:
// it is new, stands for the command, or fails although it does not without them.
func (g *grading) isSwayed(t checks.Test, c checks.Check) bool {
	for _, plain := range g.Runs {
		if at := slices.IndexFunc(plain.Tests, func(p checks.Test) bool { return p.ID == t.ID }); at >= 0 && plain.Check.Name == c.Name {
			return !plain.Tests[at].Status.Red() && (t.Status.Red() || checks.IsCommand(t))
		}
	}
	return true
}

func (g *grading) functionOf(t checks.Test) (best *testdiff.Function) {
	most := 0
	for i, f := range g.functions {
		if score := proof.Fit(t, f.Test); score > most {
			best, most = &g.functions[i], score
		}
	}
	return best
}

// standIns returns results for the functions that are still pending, and for the files of which nothing is known.
func (g *grading) standIns(pending []testdiff.Function, c checks.Check, rs results, stops []checks.Test) (all []result) {
	stopFor := func(file string) checks.Test {
		return stops[max(0, slices.IndexFunc(stops, func(t checks.Test) bool { return t.File == file }))]
	}
	for _, f := range pending {
		all = append(all, g.standIn(f.File, nameOf(f), stopFor(f.File)))
	}
	for _, file := range c.Only {
		isOfFile := func(r result) bool { return r.File == file }
		if stop := stopFor(file); stop.Status == checks.Broken && !slices.ContainsFunc(slices.Concat(rs.tests, all), isOfFile) {
			all = append(all, g.standIn(file, "", stop))
		}
	}
	return all
}

func (g *grading) standIn(file, function string, stop checks.Test) result {
	r := result{function: function, standsIn: true}
	r.ID, r.Name, r.File, r.Status, r.Message = cmp.Or(function, file), path.Base(file), file, stop.Status, stop.Message
	if f, found := g.function(function); found {
		r.Name, r.Line = f.Name(), f.Line
	}
	return r
}

func (g *grading) function(name string) (testdiff.Function, bool) {
	if at := slices.IndexFunc(g.functions, func(f testdiff.Function) bool { return nameOf(f) == name }); at >= 0 {
		return g.functions[at], true
	}
	return testdiff.Function{}, false
}

func (g *grading) onlyAdvises(name string) bool {
	return g.Origin == Examiner && strings.Contains(strings.ToLower(name), "implied")
}
