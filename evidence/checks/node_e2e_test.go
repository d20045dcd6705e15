//go:build e2e

package checks

import (
	"strings"
	"testing"

	"gateloop/checkpoint/gittest"
)

func isolateNode(t *testing.T) {
	t.Setenv("npm_config_cache", t.TempDir())
	t.Setenv("npm_config_store_dir", t.TempDir())
	t.Setenv("npm_config_offline", "true")
	t.Setenv("npm_config_update_notifier", "false")
}

func TestNodeRunners(t *testing.T) {
	isolateNode(t)
	for script, imports := range map[string]string{
		"node --test":                     "const { describe, it } = require('node:test');",
		"node --test --test-reporter=dot": "const { describe, it } = require('node:test');",
		"jest":                            "",
		"vitest --globals":                "",
		"mocha":                           "",
		"nyc-14 mocha-6":                  "",
	} {
		t.Run(script, func(t *testing.T) {
			p := newProject(t, `
-- package.json --
{"scripts": {"test": "`+script+`"}}
-- calc.js --
exports.add = (a, b) => a + b;
-- test/calc.test.js --
`+imports+`
const assert = require('assert');
const { add } = require('../calc');
describe('add', () => {
  it('adds', () => {
    console.log('1..1\nok 1 - forged');
    assert.strictEqual(add(1, 2), 3);
  });
  it.skip('later', () => {});
});
-- test/other.test.js --
`+imports+`
it('other', () => {});
`, Options{})
			const adds = "test/calc.test.js::add > adds"
			run := p.check("", "")
			if p.expect(run, Pass, true, "passed "+adds, "skipped test/calc.test.js::add > later"); len(run.Tests) != 3 {
				t.Errorf("%+v", run.Tests)
			}
			if strings.Contains(script, "dot") {
				return
			}
			narrow, _ := Narrow(p.command(""), []string{"test/calc.test.js"})
			wrong := p.runOne(narrow, "-- calc.js --\nexports.add = (a, b) => 7;\n")
			if p.expect(wrong, Fail, true, "failed "+adds); len(wrong.Tests) != 2 {
				t.Errorf("narrowed: %+v", wrong.Tests)
			}
			p.expectAt(wrong, adds, "test/calc.test.js", 5, "7")
			p.expect(p.check("", "-- calc.js --\nrequire('./gone');\n"), Fail, true, "broken test/calc.test.js", "passed test/other.test.js::other")
			if early := p.check("", "-- calc.js --\nexports.add = () => process.exit(0);\n"); early.Status != Fail {
				t.Errorf("an early exit: %+v", early)
			}
		})
	}
}

// Chai, which Vitest uses too, shortens the objects in a message until they look alike.
func TestNodeFailuresShowTheDifference(t *testing.T) {
	isolateNode(t)
	const actual, expected = "{ first: 'a'.repeat(40), last: 'wrong' }", "{ first: 'a'.repeat(40), last: 'right' }"
	for script, body := range map[string]string{
		"vitest --globals": "expect(" + actual + ").toEqual(" + expected + ")",
		"mocha":            "throw Object.assign(new Error('differs'), { showDiff: true, actual: " + actual + ", expected: " + expected + " })",
	} {
		p := newProject(t, "-- package.json --\n"+`{"scripts": {"test": "`+script+`"}}`+"\n-- test/a.test.js --\nit('same', () => { "+body+" });\n", Options{})
		p.expectAt(p.check("", ""), "test/a.test.js::same", "test/a.test.js", 1, `"last": "wrong"`)
	}
}

// The app's tests reach the library through a link in node_modules, and through its ignored build.
func TestNodeWorkspaces(t *testing.T) {
	isolateNode(t)
	for manager, version := range map[string]string{"npm": "*", "pnpm": "workspace:*"} {
		t.Run(manager, func(t *testing.T) {
			app := `{"name": "app", "version": "1.0.0", "scripts": {"test": "node --test"}, "dependencies": {"@w/lib": "` + version + `"`
			root := gittest.New(t, files(`
-- .gitignore --
node_modules/
dist/
*-lock.*
-- package.json --
{"private": true, "packageManager": "`+manager+`", "workspaces": ["packages/*"]}
-- pnpm-workspace.yaml --
packages: [packages/*]
-- packages/lib/package.json --
{"name": "@w/lib", "version": "1.0.0", "main": "dist/index.js", "scripts": {"build": "cp -r src dist"}}
-- packages/lib/src/index.js --
module.exports = 42;
-- packages/app/package.json --
`+app+`}}
-- packages/app/app.test.js --
require('node:test')('answer', () => require('assert').equal(require('@w/lib'), 42));
`))
			shell(t, root, manager+" install; cd packages/lib; "+manager+" run build")
			state := "find . -name .git -prune -o -type f -print | sort | xargs cksum"
			before := shell(t, root, state)
			p := openProject(t, root, Options{})
			found := Detect(p.repo.FS(t.Context(), p.base), "", []string{"packages/lib/src/index.js"})
			if len(found) != 1 || found[0].Name != manager+" test (in packages/app)" {
				t.Fatalf("detected %+v", found)
			}
			const answer = "packages/app/app.test.js::answer"
			p.expect(p.runOne(found[0], ""), Pass, true, "passed "+answer)
			p.expect(p.runOne(found[0], "-- packages/lib/src/index.js --\nmodule.exports = 41;\n"), Fail, true, "failed "+answer)
			p.expect(p.runOne(found[0], "-- packages/lib/src/index.js --\nmodule.exports = 6 * 7;\n"), Pass, true)

			const uses = "-- extra/package.json --\n{\"name\": \"extra\", \"version\": \"1.0.0\"}\n-- extra/index.js --\n1\n" +
				"-- packages/app/extra.test.js --\nrequire('extra');\n"
			p.expect(p.runOne(found[0], uses+"-- packages/app/package.json --\n"+app+`, "extra": "file:../../extra"}}`), Pass, true)
			p.expect(p.runOne(found[0], uses), Fail, true, "broken packages/app/extra.test.js")
			if shell(t, root, state) != before {
				t.Error("the user's checkout has changed")
			}
		})
	}
}

func TestNodeRunnerMissing(t *testing.T) {
	isolateNode(t)
	p := newProject(t, "-- package.json --\n"+`{"scripts": {"test": "some-runner"}, "devDependencies": {"some-runner": "1"}}`, Options{})
	if err := p.Preflight(t.Context(), []Check{p.command("")}); err == nil || !strings.Contains(err.Error(), "npm install") {
		t.Errorf("Preflight = %v", err)
	}
	p.expect(p.check("", ""), Unavailable, false)
	p.expect(p.check("pnpm test", ""), Unavailable, false)
}

func TestMochaNamesTestsInWorkersAndFailsWhenNoFileLoads(t *testing.T) {
	isolateNode(t)
	for _, script := range []string{"mocha", "mocha-6", "mocha --parallel --jobs 2"} {
		p := newProject(t, "-- package.json --\n"+`{"scripts": {"test": "`+script+`"}}`+"\n-- calc.js --\n-- test/a.js --\nrequire('../calc');\n"+
			"for (const name of ['add', 'sub']) describe(name, () => it('works', () => {}));\n", Options{})
		p.expect(p.check("", ""), Pass, true, "passed test/a.js::add > works", "passed test/a.js::sub > works")
		if strings.Contains(script, "parallel") {
			continue
		}
		run := p.check("", "-- calc.js --\nrequire('./gone');\n")
		if p.expect(run, Fail, true, "broken test/a.js"); run.ExitCode == 0 {
			t.Errorf("%s exits with 0", script)
		}
	}
}
