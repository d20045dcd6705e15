//go:build e2e

package checks

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// titledProjects returns, by its command, a project with four tests, of which the second has a new title in each run.
func titledProjects() map[string]string {
	const js = "-- calc.js --\nexports.add = (a, b) => a + b;\n-- test/calc.test.js --\nconst assert = require('assert');\n" +
		"describe('a (b)', () => {\n  it('adds', () => assert.equal(require('../calc').add(1, 2), 3));\n" +
		"  it('at ' + Math.random(), () => {});\n  it('adds + more', () => {});\n  it('last', () => {});\n});\n"
	const ruby = "-- lib/calc.rb --\ndef add(a, b) = a + b\n"
	projects := map[string]string{
		"rspec": ruby + "-- spec/calc_spec.rb --\nrequire 'calc'\nRSpec.describe 'a (b)' do\n  it('adds') { expect(add(1, 2)).to eq(3) }\n" +
			"  it(\"at #{rand}\") {}\n  it('adds + more') {}\n  it('last') {}\nend\n",
		"ruby -Ilib -rminitest/autorun test/calc_test.rb": ruby + "-- test/calc_test.rb --\nrequire 'calc'\ndescribe 'a (b)' do\n" +
			"  it('adds') { assert_equal 3, add(1, 2) }\n  it(\"at #{Random.new.rand}\") {}\n  it('adds + more') {}\n  it('last') {}\nend\n",
	}
	for _, command := range []string{"jest", "vitest --globals", "mocha"} {
		projects[command] = "-- package.json --\n{}\n" + js
	}
	return projects
}

func named(run Run, ending string) []Test {
	return slices.DeleteFunc(slices.Clone(run.Tests), func(t Test) bool { return !strings.HasSuffix(t.Name, ending) })
}

func TestRunnersThatGoByTitlesRunOnlyThePickedTests(t *testing.T) {
	isolateNode(t)
	for command, archive := range titledProjects() {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, archive, Options{})
			base := p.onBase(command)
			wanted := slices.Concat(named(base, "> adds"), slices.DeleteFunc(slices.Clone(base.Tests), func(t Test) bool { return !strings.Contains(t.Name, "> at ") }))
			picked, _ := Pick(base.Check, wanted)
			run := p.runOne(picked, "-- README --\na\n")
			if p.expect(run, Pass, true, "passed "+wanted[0].ID, "passed "+wanted[1].ID); len(run.Tests) != 2 {
				t.Errorf("%+v", run.Tests)
			}
		})
	}
}

func TestVariantEndsAtItsFirstFailedAssertion(t *testing.T) {
	needConfinement(t)
	const pytest = "import os, unittest\nclass T(unittest.TestCase):\n    def test_a(self): assert not os.path.exists('broken') or 1 / 0\n" +
		"    def test_b(self): assert not os.path.exists('broken')\n    def test_c(self): assert not os.path.exists('broken')\n"
	for command, archive := range map[string]string{
		"python3 -m pytest":            "-- test_a.py --\n" + pytest,
		"python3 -m unittest discover": "-- test_a.py --\n" + pytest,
		"mocha": "-- package.json --\n{}\n-- test/a.js --\nconst broken = require('fs').existsSync('broken');\nit('a', () => broken && null.x);\n" +
			"for (const name of 'bc') it(name, () => require('assert')(!broken));\n",
		"rspec": "-- spec/a_spec.rb --\nRSpec.describe 'x' do\n  it('a') { raise 'crash' if File.exist?('broken') }\n" +
			"  %w[b c].each { |name| it(name) { expect(File.exist?('broken')).to be(false) } }\nend\n",
	} {
		p := newProject(t, archive, Options{})
		c := p.command(command)
		must(t, p.Try(t.Context(), p.base, []Check{c}, t.TempDir(), func(trials *Trials) error {
			survey, err := trials.Survey(t.Context(), c)
			must(t, err)
			must(t, os.WriteFile(filepath.Join(trials.Root, "broken"), nil, 0o600))
			red, err := trials.Repeat(t.Context(), c, survey.Tests, DefaultTimeout)
			if len(survey.Tests) != 3 || len(red) != 2 || !strings.HasSuffix(red[1].Name, "b") {
				t.Errorf("%s: %+v", command, red)
			}
			return err
		}))
	}
}

// The transformer puts in a file that Jest's cache does not know of.
func TestJestsKeptCacheDecidesNothing(t *testing.T) {
	p := newProject(t, `-- package.json --
{"jest": {"transform": {"calc.js$": "./inline.js"}}}
-- inline.js --
exports.process = (source) => ({ code: source.replace('VALUE', require('fs').readFileSync('value', 'utf8')) });
-- value --
1
-- calc.js --
module.exports = VALUE;
-- a.test.js --
it('is one', () => expect(require('./calc')).toBe(1));
`, Options{})
	const id, two = "a.test.js::is one", "-- value --\n2\n"
	base := p.onBase("jest")
	picked, _ := Pick(base.Check, base.Tests)
	cached, err := p.RunAlone(t.Context(), p.edit(two), picked)
	must(t, err)
	p.expect(cached, Pass, true, "passed "+id) // so the base's cache was used
	p.expect(p.check("jest", two), Fail, true, "failed "+id)
	observed, err := p.Observe(t.Context(), p.edit(two), base.Check, base.Tests, nil, "")
	must(t, err)
	p.expect(observed.Run, Fail, true, "failed "+id)
	brief, err := p.RunBriefly(t.Context(), p.edit(two+"-- a.test.js --\nit('is one', () => expect(require('./calc')).toBe(2));\n"), picked, DefaultTimeout)
	must(t, err)
	p.expect(brief, Pass, true, "passed "+id)
}

func TestBuildIsMadeOnlyForTestsThatWantIt(t *testing.T) {
	isolateNode(t)
	const check, wrong, right = "npm test", "-- src/index.js --\nmodule.exports = 41;\n", "-- src/index.js --\nmodule.exports = 6 * 7;\n"
	asserts := func(value string) string { return "require('assert').equal(" + value + ", 42)" }
	for name, c := range map[string]struct {
		body   string
		builds int
	}{
		"loads the source":   {asserts("require('../src')"), 0},
		"loads the package":  {asserts("require('..')"), 1},
		"skips without it":   {"{ try { require.resolve('..') } catch { return t.skip() } " + asserts("require('..')") + " }", 1},
		"looks for it first": {"require('fs').existsSync(require('../package.json').main) && " + asserts("require('..')"), 1},
		"passes without it":  {"require('fs').existsSync('dist') && " + asserts("require('..')"), 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			options, dir := service(t)
			p := newProject(t, "-- .gitignore --\ndist/\n-- src/index.js --\nmodule.exports = 42;\n"+
				"-- package.json --\n"+`{"name": "a", "main": "dist/index.js", "scripts": {"test": "node --test", "build": "cp -r src dist && echo >>`+dir+`/builds"}}`+
				"\n-- test/a.test.js --\nrequire('node:test')('answer', (t) => "+c.body+");\n", options)
			shell(t, p.root, "cp -r src dist")
			p = openProject(t, p.root, options)
			const answer = "test/a.test.js::answer"
			p.expect(p.onBase(check), Pass, true, "passed "+answer)
			p.expect(p.check(check, right), Pass, true, "passed "+answer)
			if builds, _ := os.ReadFile(dir + "/builds"); len(builds) != c.builds {
				t.Errorf("%d builds, want %d", len(builds), c.builds)
			}
			p.expect(p.check(check, wrong), Fail, true, "failed "+answer)
		})
	}
}

func TestFlakyTestThatNeedsItsNeighbourGetsItOnARetry(t *testing.T) {
	options, dir := service(t)
	options.Retries = 1
	p := newProject(t, `-- test_a.py --
import os
state = []
def test_first(): state.append(1)
def test_second():
    assert state, "not ready"
    if os.path.exists("`+dir+`/once"):
        os.remove("`+dir+`/once")
        raise Exception("accident")
`, options)
	p.expect(p.onBase("pytest"), Pass, true)
	must(t, os.WriteFile(dir+"/once", nil, 0o600))
	if run := p.check("pytest", "-- README --\na\n"); run.Status != Pass || !run.Test("test_a.py::test_second").Flaky {
		t.Errorf("%+v", run.Tests)
	}
}

func TestScriptsLinterRunsOnlyWithAllOfItsTests(t *testing.T) {
	isolateNode(t)
	p := newProject(t, "-- package.json --\n"+`{"scripts": {"lint": "node lint.js", "test": "npm run lint && mocha"}}`+
		"\n-- lint.js --\n1\n-- test/a.js --\nit('a', () => {});\n", Options{})
	base, refused := p.onBase("npm test"), p.edit("-- lint.js --\nprocess.exit(1);\n")
	picked, _ := Pick(base.Check, base.Tests)
	for status, c := range map[Status]Check{Pass: picked, Fail: base.Check} {
		run, err := p.RunAlone(t.Context(), refused, c)
		must(t, err)
		p.expect(run, status, status == Pass)
	}
}

// A run that only serves to compare must not fail for want of the build either.
func TestFailureOfAMixedTreeIsSeenWithTheBuild(t *testing.T) {
	isolateNode(t)
	p := newProject(t, "-- .gitignore --\ndist/\n-- src/index.js --\nmodule.exports = 42;\n-- test/a.test.js --\nrequire('node:test')('old', () => {});\n"+
		"-- package.json --\n"+`{"name": "a", "main": "dist/index.js", "scripts": {"test": "node --test", "build": "cp -r src dist"}}`, Options{})
	shell(t, p.root, "cp -r src dist")
	p = openProject(t, p.root, Options{})
	const loads = "-- test/b.test.js --\nrequire('node:test')('new', () => require('assert').equal(require('..'), 42));\n"
	base := p.onBase("npm test")
	for _, edit := range []string{loads, loads + "-- src/index.js --\nmodule.exports = 6 * 7;\n"} {
		run, err := p.RunAlone(t.Context(), p.edit(edit), base.Check)
		must(t, err)
		p.expect(run, Pass, true, "passed test/b.test.js::new")
	}
}

// Each check passes on any files of the right names, and fails with the change's build.
func TestBuildIsMadeForChecksThatDoNotLoadIt(t *testing.T) {
	isolateNode(t)
	const unrelated, marked = "-- test/a.test.js --\nrequire('node:test')('a', () => {});\n", "-- src/index.js --\ndebugger;\n"
	manifest := func(test, build string) string {
		return "-- package.json --\n" + `{"name": "a", "main": "dist/index.js", "scripts": {"test": "` + test + `", "build": "` + build + `"}}` + "\n"
	}
	const copies, findsMain = "cp -r src dist", "-- test/a.test.js --\nrequire('node:test')('a', () => require('fs').statSync(require('../package.json').main));\n"
	for name, c := range map[string]struct{ files, check, change string }{
		"a step searches it": {manifest("node --test && ! grep -r debugger dist/", copies) + unrelated, "npm test", marked},
		"Go embeds it": {manifest("true", copies) + "-- go.mod --\nmodule a\ngo 1.22\n-- a.go --\npackage a\nimport _ \"embed\"\n//go:embed dist/index.js\nvar page string\n" +
			"-- a_test.go --\npackage a\nimport \"testing\"\nfunc TestA(t *testing.T) { if page == \"debugger;\\n\" { t.Fail() } }\n", "go test .", marked},
		"a wrapped script searches it": {
			strings.Replace(manifest("node --test && env A=1 npm run size", copies), `"build"`, `"size": "! grep -r debugger dist/", "build"`, 1) + unrelated, "npm test", marked,
		},
		"it gets another name":  {manifest("node --test", copies) + findsMain, "npm test", manifest("node --test", "cp -r src out")},
		"its source is renamed": {manifest("node --test", copies) + findsMain, "npm test", "-- src/index.js --\n-- src/main.js --\n1;\n"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, "-- .gitignore --\ndist/\nout/\n-- src/index.js --\n1;\n"+c.files, Options{})
			shell(t, p.root, copies)
			p = openProject(t, p.root, Options{})
			p.expect(p.onBase(c.check), Pass, true)
			if run := p.check(c.check, c.change); run.Status != Fail {
				t.Errorf("%s: %s", run.Status, run.Output)
			}
		})
	}
}

func TestTestsThatRunFromABuildAreBuiltInAMixedTree(t *testing.T) {
	isolateNode(t)
	p := newProject(t, "-- .gitignore --\ndist/\n-- src/a.test.js --\nrequire('node:test')('old', () => require.resolve('../dist/a.test.js'));\n"+
		"-- package.json --\n"+`{"name": "a", "main": "dist/a.test.js", "scripts": {"test": "node --test dist/a.test.js", "build": "cp -r src dist"}}`, Options{})
	shell(t, p.root, "cp -r src dist")
	p = openProject(t, p.root, Options{})
	base := p.onBase("npm test")
	run, err := p.RunAlone(t.Context(), p.edit("-- src/a.test.js --\nrequire('node:test')('new', () => require('../dist/missing'));\n"), base.Check)
	must(t, err)
	p.expect(run, Fail, true, "failed dist/a.test.js::new")
}

const buildsOnFirst = "-- package.json --\n{}\n-- test/a.js --\nlet ready;\nit('first', () => { ready = true; });\n"

func TestNewTestOfALargeFileGetsItsNeighboursBeforeItEndsARound(t *testing.T) {
	isolateNode(t)
	const many = "for (let i = 0; i < 30; i++) it('n' + i, () => {});\n"
	p := newProject(t, buildsOnFirst+many, Options{Retries: 2})
	picked, _ := Pick(p.onBase("mocha").Check, []Test{{File: "test/a.js", Name: "second"}})
	run, err := p.RunBriefly(t.Context(), p.edit(buildsOnFirst+many+"it('second', () => require('assert')(ready));\n"), picked, DefaultTimeout)
	must(t, err)
	p.expect(run, Pass, true, "passed test/a.js::second")
}

func TestAccidentOnAFreshBaseIsNotBorneOutForWantOfANeighbour(t *testing.T) {
	isolateNode(t)
	options, dir := service(t)
	p := newProject(t, buildsOnFirst+"it('second', () => require('assert')(ready && require('fs').existsSync('"+dir+"/up')));\n", options)
	fresh := p.onBase("mocha")
	p.expect(fresh, Fail, true, "failed test/a.js::second")
	must(t, os.WriteFile(dir+"/up", nil, 0o600))
	for _, change := range []string{"-- README --\na\n", buildsOnFirst + "it('renamed', () => require('assert')(ready));\n"} {
		base, err := p.ConfirmBase(t.Context(), fresh, p.check("mocha", change))
		must(t, err)
		p.expect(base, Pass, true, "passed test/a.js::second")
	}
}

func TestPartThatIsSlowToStartIsNotTriedAgain(t *testing.T) {
	isolateNode(t)
	p := newProject(t, "-- package.json --\n"+`{"scripts": {"test": "sh prepare.sh && mocha"}}`+"\n-- prepare.sh --\n-- test/a.js --\nit('a', () => {});\n", Options{})
	base := p.onBase("npm test")
	picked, _ := Pick(base.Check, base.Tests)
	for _, c := range []struct {
		change string
		limit  time.Duration
		helps  bool
	}{{"-- README --\na\n", DefaultTimeout, true}, {"-- prepare.sh --\nsleep 600\n", time.Second, false}} {
		run, err := p.RunBriefly(t.Context(), p.edit(c.change), picked, c.limit)
		if must(t, err); p.PartsHelp() != c.helps {
			t.Errorf("after %s, parts help: %v", run.Status, !c.helps)
		}
	}
}

func TestEarlyFailureIsSeenAgainWithTheLintersOnlyIfItMayNeedThem(t *testing.T) {
	isolateNode(t)
	options, dir := service(t)
	options.Retries = 2
	p := newProject(t, "-- .gitignore --\nmade.js\n-- package.json --\n"+`{"scripts": {"lint": "node lint.js", "test": "npm run lint && mocha"}}`+
		"\n-- lint.js --\nfor (const file of ['made.js', '"+dir+"/linted']) require('fs').writeFileSync(file, '');\n"+
		"-- test/a.js --\nit('a', () => {});\n-- test/b.js --\nrequire('../made');\nit('b', () => {});\n", options)
	base := p.onBase("npm test")
	must(t, os.Remove(dir+"/linted"))
	brief := func(file, change string) Run {
		part, _ := Narrow(base.Check, []string{file})
		run, err := p.RunBriefly(t.Context(), p.edit(change), part, DefaultTimeout)
		must(t, err)
		return run
	}
	p.expect(brief("test/a.js", "-- test/a.js --\nit('a', () => {});\nit('new', () => null.x);\n"), Fail, true, "failed test/a.js::new")
	if _, err := os.Stat(dir + "/linted"); err == nil {
		t.Error("the linter ran")
	}
	p.expect(brief("test/b.js", "-- README --\na\n"), Pass, true, "passed test/b.js::b")
}
