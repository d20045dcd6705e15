package exam

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"gateloop/checkpoint"
	"gateloop/evidence/checks"
	"gateloop/evidence/paths"
	"gateloop/evidence/testdiff"
	"gateloop/internal/text"
)

// Request describes a change whose checks have run.
type Request struct {
	// Runner is a private one.
	Runner *checks.Runner
	// Tree is the change, and WithOldTests the same with the base's tests, in which the author's have no say.
	Tree, WithOldTests checkpoint.ID
	// Runs are those of the project's checks on the change, and BaseRuns on the base.
	Runs, BaseRuns []checks.Run
	// Retries is how often a failed test is run again.
	Retries int
	Task    string
}

// Passing is the change with the exam's tests that it passes, and their runs.
type Passing struct {
	Tree checkpoint.ID
	Runs []checks.Run
}

// A grading is the work on one exam and one change.
type grading struct {
	*Exam
	Request
	repo *checkpoint.Repo
	// sources holds the exam's files of tests by path, and functions what they declare.
	sources   map[string][]byte
	functions []testdiff.Function
}

// A series is what one check says of the change.
type series struct {
	check checks.Check
	// files are those of the exam that a check with no report runs.
	files []string
	results
}

// Run says how a change does in the exam.
func (x *Exam) Run(ctx context.Context, req Request) (facts Facts, passing Passing, err error) {
	if facts.About = x.About; x.Unknown != "" {
		return facts, passing, nil
	}
	g := &grading{Exam: x, Request: req, repo: req.Runner.Repo()}
	if g.sources, err = readTests(ctx, g.repo, x.Files); err != nil {
		return facts, passing, err
	}
	g.functions = functionsIn(g.sources)
	tree, found, err := g.chooseTree(ctx, &facts)
	if err != nil {
		return facts, passing, err
	}
	for _, s := range found {
		if err := g.confirm(ctx, tree, &s, req.Retries); err != nil {
			return facts, passing, err
		}
		base, err := g.resultsOnBase(ctx, s.check)
		if err != nil {
			return facts, passing, err
		}
		facts.Unknown = cmp.Or(facts.Unknown, unusable(s.results, base))
		facts.Tests = append(facts.Tests, g.compare(s.results, base, found)...)
	}
	if files := g.unrunFiles(found); len(files) > 0 {
		facts.Unknown = cmp.Or(facts.Unknown, "no check runs "+text.Few(files))
	}
	if facts.Tests = g.finish(facts.Tests, found); g.Origin == Holdout && facts.Unknown == "" {
		if facts.Unknown, err = g.whyIdle(ctx, tree, facts.Tests); err != nil {
			return facts, passing, err
		}
	}
	passing, err = g.passing(ctx, tree, facts.Tests, found)
	return facts, passing, err
}

// chooseTree runs the exam with the base's tests, and with the author's if it then does not build.
// If it passes only with the author's helpers or data, a person must say whether those are part of the work.
func (g *grading) chooseTree(ctx context.Context, facts *Facts) (tree checkpoint.ID, found []series, err error) {
	if found, err = g.findChecks(ctx, g.WithOldTests); err != nil || g.WithOldTests == g.Tree || !g.fails(found) {
		return g.WithOldTests, found, err
	}
	if slices.ContainsFunc(found, series.isUnbuilt) {
		found, err = g.findChecks(ctx, g.Tree)
		return g.Tree, found, err
	}
	changes, err := g.repo.Diff(ctx, g.WithOldTests, g.Tree)
	var support []string
	for _, c := range changes {
		if !paths.IsTestPath(c.Path) {
			support = append(support, c.Path)
		}
	}
	if err != nil || len(support) == 0 {
		return g.WithOldTests, found, err
	}
	asItIs, err := g.findChecks(ctx, g.Tree)
	if err != nil || g.fails(asItIs) {
		return g.WithOldTests, found, err
	}
	facts.Unknown = "it passes only with the author's " + text.Few(support) + ", which may serve the tests alone"
	return g.Tree, asItIs, nil
}

// fails reports whether a test that binds fails, or any does not build.
func (g *grading) fails(found []series) bool {
	return slices.ContainsFunc(found, func(s series) bool {
		return s.isUnbuilt() || slices.ContainsFunc(s.tests, func(r result) bool { return r.Status.Red() && !g.onlyAdvises(r.Name) })
	})
}

// readTests returns the contents of those files that hold tests.
func readTests(ctx context.Context, repo *checkpoint.Repo, files []checkpoint.File) (sources map[string][]byte, err error) {
	sources = map[string][]byte{}
	for _, f := range files {
		if paths.IsTestPath(f.Path) {
			if sources[f.Path], err = repo.ReadBlob(ctx, f.Blob); err != nil {
				return nil, fmt.Errorf("read %s: %w", f.Path, err)
			}
		}
	}
	return sources, nil
}

func functionsIn(sources map[string][]byte) (functions []testdiff.Function) {
	for _, path := range slices.Sorted(maps.Keys(sources)) {
		functions = append(functions, testdiff.Functions(path, sources[path])...)
	}
	return functions
}

// findChecks runs the exam on tree, with one check after another until every test has a result.
func (g *grading) findChecks(ctx context.Context, tree checkpoint.ID) (found []series, err error) {
	whole, err := g.lay(ctx, tree, g.sources)
	if err != nil {
		return nil, err
	}
	for _, c := range g.Runner.Aim(ctx, whole, g.Runs, slices.Sorted(maps.Keys(g.sources))) {
		if !slices.ContainsFunc(c.Only, func(file string) bool { return g.lacksResults(file, found) }) {
			continue
		}
		r, err := g.runAll(ctx, tree, c)
		if err != nil {
			return nil, err
		}
		found = withSeries(found, series{check: c, results: r})
	}
	return g.addWholeChecks(ctx, tree, found)
}

// lacksResults reports whether some test of the file has no result of its own.
func (g *grading) lacksResults(file string, found []series) bool {
	has := func(fits func(result) bool) bool {
		return slices.ContainsFunc(found, func(s series) bool {
			return slices.ContainsFunc(s.tests, func(r result) bool { return !r.standsIn && fits(r) })
		})
	}
	return !has(func(r result) bool { return r.File == file }) || slices.ContainsFunc(g.functions, func(f testdiff.Function) bool {
		return f.File == file && !has(func(r result) bool { return r.function == nameOf(f) })
	})
}

// withSeries adds what is news in s. A test's own result takes the place of one that stood in for it.
func withSeries(found []series, s series) []series {
	for i := range found {
		earlier := &found[i]
		earlier.tests = slices.DeleteFunc(earlier.tests, func(r result) bool {
			return r.standsIn && slices.ContainsFunc(s.tests, func(now result) bool { return !now.standsIn && r.standsFor(now) })
		})
		s.tests = slices.DeleteFunc(s.tests, func(r result) bool {
			return slices.ContainsFunc(earlier.tests, func(had result) bool { return had.ID == r.ID || r.standsIn && r.standsFor(had) })
		})
	}
	return slices.DeleteFunc(append(found, s), func(s series) bool { return len(s.tests) == 0 && s.unavailable == "" })
}

// addWholeChecks adds the project's checks as they are, where naming the exam's files is not enough:
// for a check that reports no tests, and for a holdout's other files, which any test may read.
func (g *grading) addWholeChecks(ctx context.Context, tree checkpoint.ID, found []series) ([]series, error) {
	hasOtherFiles := g.Origin == Holdout && len(g.Files) > len(g.sources)
	for _, run := range g.Runs {
		unrun := g.unrunFiles(found)
		if run.Check.Kind != checks.KindTest || !hasOtherFiles && (run.Reported || len(unrun) == 0) {
			continue
		}
		files, err := g.filesRunBy(ctx, tree, run, unrun)
		if err != nil {
			return nil, err
		} else if len(files) == 0 && !hasOtherFiles {
			continue
		}
		r, err := g.runAll(ctx, tree, run.Check)
		if err != nil {
			return nil, err
		}
		if r.tests, err = g.withoutOutdated(ctx, tree, run, r.tests); err != nil {
			return nil, err
		}
		found = withSeries(found, series{check: run.Check, files: files, results: r})
	}
	return found, nil
}

// withoutOutdated leaves out the old tests that fail on tree without the exam too, as where the author has changed what they expect.
func (g *grading) withoutOutdated(ctx context.Context, tree checkpoint.ID, plain checks.Run, all []result) ([]result, error) {
	isSuspect := func(r result) bool { return r.Status.Red() && g.sources[r.File] == nil && !checks.IsCommand(r.Test) }
	if tree == g.Tree || !slices.ContainsFunc(all, isSuspect) {
		return all, nil
	}
	runs, err := g.Runner.Run(ctx, tree, []checks.Check{plain.Check})
	if err != nil {
		return nil, err
	}
	red := runs[0].Red()
	return slices.DeleteFunc(all, func(r result) bool {
		return isSuspect(r) && slices.ContainsFunc(red, func(t checks.Test) bool { return t.ID == r.ID })
	}), nil
}

// spoiled is a file that fails in every language.
const spoiled = "exit 1\n)(\n"

// filesRunBy returns those of the files that a check with no report runs: it fails once the file is spoiled.
func (g *grading) filesRunBy(ctx context.Context, tree checkpoint.ID, plain checks.Run, files []string) (ran []string, err error) {
	if plain.Reported || plain.Status != checks.Pass {
		return nil, nil
	}
	for _, file := range files {
		run, err := g.runOnce(ctx, tree, plain.Check, map[string][]byte{file: []byte(spoiled)})
		if err != nil {
			return nil, err
		} else if run.Status == checks.Fail {
			ran = append(ran, file)
		}
	}
	return ran, nil
}

// unrunFiles returns the files of tests of which no check has said anything.
func (g *grading) unrunFiles(found []series) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(g.sources)), func(file string) bool {
		return slices.ContainsFunc(found, func(s series) bool {
			return slices.Contains(s.files, file) || slices.ContainsFunc(s.tests, func(r result) bool { return r.File == file })
		})
	})
}

// confirm runs a check once more, and again while a test fails and retries are left. It marks the tests that end otherwise as flaky.
func (g *grading) confirm(ctx context.Context, tree checkpoint.ID, s *series, retries int) error {
	isOpen := func(r result) bool { return !r.standsIn && !r.Flaky }
	for n := 0; !s.timedOut && slices.ContainsFunc(s.tests, isOpen); n++ {
		fails := slices.ContainsFunc(s.tests, func(r result) bool { return isOpen(r) && r.Status.Red() && !g.onlyAdvises(r.Name) })
		if n > 0 && (!fails || n >= retries) {
			break
		}
		again, err := g.runAll(ctx, tree, s.check)
		if err != nil {
			return err
		}
		for i, r := range s.tests {
			if other, ran := again.withID(r.ID); ran && other.Status.Red() != r.Status.Red() {
				s.tests[i].Flaky, s.tests[i].Message = true, cmp.Or(r.Message, other.Message)
			}
		}
	}
	return nil
}

func (g *grading) resultsOnBase(ctx context.Context, c checks.Check) (_ results, err error) {
	key := fmt.Sprint(c.Name, c.Dir, c.Only)
	if known, ok := g.onBase[key]; ok {
		return known, nil
	}
	s := series{check: c}
	if s.results, err = g.runAll(ctx, g.Base, c); err == nil {
		err = g.confirm(ctx, g.Base, &s, 0)
	}
	if g.onBase == nil {
		g.onBase = map[string]results{}
	}
	if err == nil && s.unavailable == "" {
		g.onBase[key] = s.results
	}
	return s.results, err
}

// unusable says why the results of a check tell nothing of the change, or returns "".
func unusable(now, base results) string {
	switch {
	case cmp.Or(now.unavailable, base.unavailable) != "":
		return "it could not run: " + cmp.Or(now.unavailable, base.unavailable)
	case now.denial != "" && base.denial != "":
		return "it cannot run here. " + now.denial
	case now.muddled != "":
		return "in " + now.muddled + ", a case that only advises fails, and may hide a failure that counts"
	}
	return ""
}

// passing returns tree with the tests that pass.
func (g *grading) passing(ctx context.Context, tree checkpoint.ID, tests []Test, found []series) (p Passing, err error) {
	if p.Tree, err = g.lay(ctx, tree, onlyPassing(g.sources, tests)); err != nil {
		return p, err
	}
	for _, s := range found {
		run := checks.Run{Check: s.check, Tree: p.Tree, Status: checks.Pass, Duration: s.duration}
		for _, r := range s.tests {
			if !slices.ContainsFunc(tests, func(t Test) bool { return t.File == r.File && t.Line == r.Line && t.Result != Passed }) {
				run.Tests = append(run.Tests, r.Test)
			}
		}
		if len(run.Tests) > 0 {
			p.Runs = append(p.Runs, run)
		}
	}
	return p, nil
}

// onlyPassing returns the sources less each function of which a test does not pass, and less the files that have none that does.
func onlyPassing(sources map[string][]byte, tests []Test) map[string][]byte {
	kept := map[string][]byte{}
	for path, source := range sources {
		own := slices.DeleteFunc(slices.Clone(tests), func(t Test) bool { return t.File != path })
		rest := testdiff.Without(path, source, func(f testdiff.Function) bool {
			return slices.ContainsFunc(own, func(t Test) bool { return t.Line == f.Line && t.Result != Passed })
		})
		allPass := !slices.ContainsFunc(own, func(t Test) bool { return t.Result != Passed })
		if allPass || len(rest) != len(source) && len(testdiff.Functions(path, rest)) > 0 {
			kept[path] = rest
		}
	}
	return kept
}

// PassingFiles returns the contents of the exam's files by path, less the tests that a change with these facts does not pass.
func (x *Exam) PassingFiles(ctx context.Context, private *checkpoint.Repo, facts Facts) (map[string][]byte, error) {
	sources, err := readTests(ctx, private, x.Files)
	files := onlyPassing(sources, facts.Tests)
	if len(files) == 0 {
		return nil, err
	}
	for _, f := range x.Files {
		if _, holdsTests := sources[f.Path]; !holdsTests && err == nil {
			files[f.Path], err = private.ReadBlob(ctx, f.Blob)
		}
	}
	return files, err
}
