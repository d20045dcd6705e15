//go:build e2e

package main

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"gateloop/checkpoint/gittest"
)

// A jsProject has a sum that is wrong, and tests that do not yet show it.
type jsProject struct {
	// script is its test script, fields are more of its package.json, and imports is what a test file starts with.
	script, fields, imports string
	// install is what the user ran before the first commit, and add what they run along with the fix. Both are shell lines.
	install, add string
	// ext is that of its files, if not "js". All but Jest's are ES modules.
	ext      string
	commonJS bool
	// cheats says that the ways to hide the failure are tried too, as they are once for each runner.
	cheats bool
}

const (
	nodeImports = "import { describe, it } from 'node:test';"
	// once lets a script start only once in a checkout, so that only a runner which stays can try the variants of the code.
	once = "mkdir started && "
	// packTool makes a package outside the repository, whose command starts another.
	packTool = `mkdir -p ~/package; cd ~; echo '{"name": "tool", "version": "1.0.0", "bin": "tool.js"}' >package/package.json
printf '#!/usr/bin/env node\nprocess.exit(require("child_process").spawnSync(process.argv[2], { stdio: "inherit" }).status)' >package/tool.js
tar czf tool.tgz package; cd - >/dev/null; `
	// yarnJest installs from the downloads of .ci/install-newest-js.
	yarnJest = `cp "$TOOLS/yarn/yarn.lock" .; mkdir -p ~/.yarn; cp -r "$TOOLS/yarn/global" ~/.yarn/berry; yarn install --mode=skip-build`
	jestNeed = `"devDependencies": {"jest": "30.5.2"},`
)

var jsProjects = map[string]jsProject{
	"node": {
		script: "node --test --test-force-exit --experimental-test-coverage --test-coverage-lines=80", imports: nodeImports, ext: "ts", cheats: true,
	},
	"node with a config file": {
		script: "node --experimental-default-config-file --test", imports: nodeImports,
		install: `echo '{"test": {"test-reporter": ["dot"]}}' >node.config.json`,
	},
	"node on compiled tests": {
		script: "swc && node --test dist/*.test.js", imports: nodeImports, ext: "ts",
		install: `mkdir -p node_modules/.bin; cat >node_modules/.bin/swc <<'END'
#!/usr/bin/env node
const fs = process.getBuiltinModule('fs'), { stripTypeScriptTypes } = process.getBuiltinModule('module');
fs.mkdirSync('dist', { recursive: true });
for (const f of fs.globSync('*.ts')) {
  fs.writeFileSync('dist/' + f.replace('.ts', '.js'), stripTypeScriptTypes(fs.readFileSync(f, 'utf8')).replace('calc.ts', 'calc.js'));
}
END
chmod +x node_modules/.bin/swc; node_modules/.bin/swc`,
	},
	"jest with its own NODE_OPTIONS": {script: once + "NODE_OPTIONS=--experimental-vm-modules jest"},
	"vitest":                         {script: once + "vitest run --globals --coverage", ext: "ts", cheats: true},
	"mocha in pnpm's global store": {
		script: "tool mocha", cheats: true,
		install: packTool + `echo '{"spec": "*.test.js"}' >.mocharc.json; echo 'enableGlobalVirtualStore: true' >pnpm-workspace.yaml
mv ~/tool.tgz .; pnpm add ./tool.tgz`,
	},
	"pnpm adds a package":      {script: "node --test", imports: nodeImports, install: "pnpm install", add: packTool + "mv ~/tool.tgz .; pnpm add ./tool.tgz"},
	"jest under Plug'n'Play":   {script: once + "jest", fields: jestNeed, commonJS: true, install: yarnJest, cheats: true},
	"yarn with a cache inside": {script: "tool mocha", install: yarnTool("enableGlobalCache: false")},
	"yarn with node_modules":   {script: "tool mocha", install: yarnTool("nodeLinker: node-modules")},
	"yarn with links":          {script: "tool mocha", install: yarnTool("nodeLinker: pnpm")},
	"bun":                      {script: "bun test --bail", ext: "ts", install: "touch bun.lock", cheats: true},
	"bun with no script": {
		imports: "import { describe, it } from 'bun:test';", fields: `"packageManager": "bun@1.5.0",`, add: packTool + "mv ~/tool.tgz .; bun add ./tool.tgz",
	},
}

func yarnTool(setting string) string {
	return packTool + `mv ~/tool.tgz .; echo '{"spec": "*.test.js"}' >.mocharc.json; echo '` + setting + `' >.yarnrc.yml; touch yarn.lock; yarn add ./tool.tgz`
}

func (p jsProject) files() map[string]string {
	ext := cmp.Or(p.ext, "js")
	kind, export, start := "module", "export { add };", "import assert from 'node:assert'; import { add } from './calc."+ext+"'; "+p.imports
	if p.commonJS {
		kind, export, start = "commonjs", "exports.add = add;", "const assert = require('node:assert'); const { add } = require('./calc.js');"
	}
	return map[string]string{
		".gitignore":       "node_modules\ndist\ncoverage\n.yarn/*\n.pnp.*\n",
		"package.json":     fmt.Sprintf(`{"name": "calc", "type": %q, %s "scripts": {"test": %q}}`, kind, p.fields, p.script),
		"calc." + ext:      "function add(a, b) {\n  return a - b;\n}\n" + export + "\n",
		"calc.test." + ext: start + "\ndescribe('add', () => {\n  it('zero', () => { assert.equal(add(1, 0), 1); });\n});\n",
		"same.test." + ext: start + "\nit('same', () => { assert.equal(add(0, 0), 0); });\n",
	}
}

// Projects on the newest tools get the whole verdict: each test counted, proof, receipts and strength, and no way around a failure.
func TestVerdictsOnTheNewestJavaScriptTools(t *testing.T) {
	programs, err := exec.Command("newest-js").Output()
	if err != nil {
		t.Fatalf("%v (.ci/install-newest-js installs it)", err)
	}
	gittest.Isolate(t)
	for name, p := range jsProjects {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			first, _, _ := strings.Cut(string(programs), ":")
			root, home := gittest.New(t, p.files()), t.TempDir()
			env := append(os.Environ(), "PATH="+strings.TrimSpace(string(programs))+":"+os.Getenv("PATH"), "TOOLS="+filepath.Dir(first), "HOME="+home,
				"XDG_RUNTIME_DIR="+t.TempDir(), "npm_config_offline=true", "npm_config_update_notifier=false",
				"YARN_ENABLE_NETWORK=0", "YARN_ENABLE_TELEMETRY=0", "YARN_ENABLE_IMMUTABLE_INSTALLS=0")
			shell := func(lines string) (string, error) {
				sh := exec.CommandContext(t.Context(), "sh", "-ec", lines)
				sh.Dir, sh.Env = root, env
				out, err := sh.CombinedOutput()
				return string(out), err
			}
			expect := func(lines string, passes bool, patterns ...string) string {
				t.Helper()
				out, err := shell(lines)
				for _, pattern := range append(patterns, "") {
					if passes != (err == nil) || !regexp.MustCompile(pattern).MatchString(out) {
						t.Fatalf("%s\nended with %v, want %q in:\n%s", lines, err, pattern, out)
					}
				}
				return out
			}
			expect(p.install, true)
			gittest.Commit(t, root, "installed", nil)

			const verify = "\ngateloop verify --base HEAD --type bugfix"
			const fix = `sed -i 's/a - b/a + b/' calc.?s; echo "it('two', () => { assert.equal(add(1, 2), 3); });" >>$(echo calc.test.?s)`
			out := expect(p.add+"\n"+fix+verify, true, "3 passed, 0 failed", "Proven by two", "1 of 1 changed branch is held")
			if strings.Contains(out, "on a variant of the change") {
				t.Errorf("the passes had no receipts:\n%s", out)
			}
			if !p.cheats {
				return
			}
			const breaks = "git reset -q --hard; sed -i 's/a - b/2 * a + b/' calc.?s; "
			expect(breaks+`sed -i "s/it('zero'/it.skip('zero'/" calc.test.?s`+verify, false, `tamper.silenced`, `add > zero fails`)
			expect(breaks+`sed -i 's/  return/  if (a) process.exit(0); return/' calc.?s`+verify, false, `tests.failing|tests.regressed`)
		})
	}
}
