package javascript

import (
	"embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"gateloop/evidence/checks/report"
	"gateloop/evidence/lang/javascript/npm"
	"gateloop/evidence/lang/runner"
	"gateloop/internal/text"
)

// runnerName stands for a package's script, and for the runners that such scripts start.
const runnerName = "node"

var packageManagers = []string{"npm", "pnpm", "yarn", "bun"}

//go:embed hooks
var hooks embed.FS

var runners = runner.Tools{
	Runners:    []runner.Runner{{Name: runnerName, StartsScripts: true, PicksByTitle: true, Narrowed: withTestFiles, FilesRunApart: filesRunApart}},
	Extensions: []string{".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts", ".vue", ".svelte", ".astro"},
	Manifests:  []string{"package.json"},
	Detect:     detectChecks, Recognise: recognise, Toolchain: []string{"node"}, Script: scriptLines, Preflight: scriptIsInstalled,
	Builders: []string{"tsc"}, Linters: []string{"eslint", "prettier", "biome", "oxlint", "oxfmt", "dprint", "xo", "standard"},
	Interpreters: []string{"node"},
	// Results that these tools remember could be of another tree, and come without a report.
	Env:     map[string]string{"TURBO_FORCE": "true", "TURBO_DAEMON": "false", "NX_SKIP_NX_CACHE": "true", "NX_DAEMON": "false"},
	Hook:    installHooks,
	Reports: map[string]func(io.Reader) report.Report{".jest": readJest, ".bun": readBun},
	Messages: runner.Messages{
		DidNotCompile: []string{": error TS", " - error TS"},
		BuildError:    `error TS\d+`,
		MissingName: `(\w+)\)? is not (?:a function|a constructor|defined)|(?:does not provide an export named|Named export|Export named) '(\w+)'` +
			`|Cannot find module '[^']*?(\w+)(?:\.\w+)?'|Failed to (?:load url|resolve import) "?\S*?(\w+)(?:\.\w+)?"? `,
		ScriptFailed: []string{"ELIFECYCLE", "ERR_PNPM_RECURSIVE_RUN_FIRST_FAIL"},
		IsNoise:      report.FramesIn("node:", "/node_modules/", "(<anonymous>)"),
	},
	Tests: runner.Tests{IsTitle: func(string) bool { return true }, Failure: runner.Failure{Statement: `;console.log("MESSAGE"); process.exit(CODE);`}},
	Settings: map[string]runner.Settings{
		"package.json": {Keys: [][]string{{"jest"}, {"mocha"}, {"ava"}, {"tap"}, {"vitest"}, {"c8"}, {"nyc"}}, HasScripts: true, ScriptPrefix: "npm:"},
	},
}

func recognise(l runner.Line) runner.Meaning {
	at := slices.Index(l.Args, l.Word)
	switch {
	case (l.Program == "npx" || l.Program == "bunx") && l.Word != "":
		return runner.Meaning{Launches: l.Args[at:]}
	case slices.Contains([]string{"jest", "vitest", "mocha"}, l.Program), l.Program == "node" && slices.Contains(l.Args, "--test"):
		return runner.Meaning{Runner: runnerName}
	case !slices.Contains(packageManagers, l.Program):
		return runner.Meaning{}
	case (l.Word == "run" || l.Word == "exec") && at+1 < len(l.Args):
		return runner.Meaning{Runner: runnerName, Task: l.Args[at+1]}
	}
	return runner.Meaning{Runner: runnerName, Task: l.Word}
}

func installHooks(j *runner.Job) {
	for _, name := range []string{"node-reporter.cjs", "stay.cjs", "vitest-diffs.mjs", "vitest-stay.mjs"} {
		installModule(j, name)
	}
	option := "--require " + strconv.Quote(installModule(j, "node.cjs"))
	j.Setenv("NODE_OPTIONS", strings.TrimSpace(j.Getenv("NODE_OPTIONS")+" "+option))
	if j.Compiled != "" {
		j.Hooks.Write("jest-cache", []byte(j.Compiled))
	}
	// A stand-in in PATH costs each start of its program some time, and makes the program look installed.
	scripts := scriptsInReach(j)
	if strings.Contains(scripts, "NODE_OPTIONS") {
		j.Shadow(hooks, "node")
		j.Hooks.Write("node-options", []byte(option))
	}
	if isBunTest(j.Argv) || mayStartBunTest().MatchString(scripts) {
		hookBun(j)
	}
}

// installModule puts a hook where Node and the runners take it for a dependency, and so measure no coverage of it.
func installModule(j *runner.Job, name string) string {
	content, err := hooks.ReadFile("hooks/" + name)
	j.Hooks.Err = errors.Join(j.Hooks.Err, err)
	return j.Hooks.Write("node_modules/"+name, content)
}

// scriptsInReach returns the text of the job's command, of the files that this names, and of the Makefile and the manifests in its folder.
func scriptsInReach(j *runner.Job) string {
	texts := []string{strings.Join(j.Argv, " "), j.Source(path.Join(j.Dir, "Makefile"))}
	for _, arg := range j.Argv {
		if path.Ext(arg) == ".sh" {
			texts = append(texts, j.Source(path.Join(j.Dir, arg)))
		}
	}
	for _, dir := range j.Manifests("package.json") {
		if runner.IsWithin(dir, j.Dir) {
			texts = append(texts, j.Source(path.Join(dir, "package.json")))
		}
	}
	return strings.Join(texts, "\n")
}

func filesRunApart(commands string) bool {
	return text.ContainsOneOf(commands, "jest", "vitest", "--test", "react-scripts") && !text.ContainsOneOf(commands, "mocha", "isolat")
}

func withTestFiles(j *runner.Job) [][]string {
	argv := slices.Clone(j.Argv)
	if isBunTest(argv) {
		argv = j.WithOperands("test")
	} else if takesFiles(argv) {
		argv = j.WithOperands("", "-q", "-v", "-x", "--test")
	} else if takesFiles(simpleScript(j)) {
		if path.Base(argv[0]) == "npm" && !slices.Contains(argv, "--") {
			argv = append(argv, "--")
		}
		argv = append(argv, j.Operands()...)
	}
	return [][]string{argv}
}

// takesFiles reports whether argv starts a runner that accepts test files at its end.
func takesFiles(argv []string) bool {
	return isBunTest(argv) || slices.ContainsFunc(argv, func(arg string) bool {
		return slices.Contains([]string{"--test", "jest", "vitest", "mocha", "ava"}, path.Base(arg))
	})
}

// simpleScript returns the words of the package script that the job runs, if that is one simple command.
func simpleScript(j *runner.Job) []string {
	manifest := npm.Read(j.Tree, j.Dir)
	if manifest == nil || !slices.Contains(packageManagers, path.Base(j.Argv[0])) {
		return nil
	}
	for _, name := range j.Argv[1:] {
		if script, ok := manifest.Scripts[name]; ok && !strings.ContainsAny(script, "&|;>") {
			return strings.Fields(script)
		}
	}
	return nil
}

func scriptLines(tree fs.FS, c runner.Command) (lines []string, isScript bool) {
	if !slices.Contains(packageManagers, c.Argv[0]) || isBunTest(c.Argv) {
		return nil, false
	}
	if p, name := npm.Read(tree, c.Dir), c.Argv[len(c.Argv)-1]; p != nil {
		lines = []string{p.Script("pre" + name), p.Script(name), p.Script("post" + name)}
	}
	return lines, true
}

// scriptIsInstalled returns an error if c is a package's script whose dependencies were never installed.
func scriptIsInstalled(tree fs.FS, root string, c runner.Command, isOnPath func(string) bool) error {
	if !slices.Contains(packageManagers, c.Argv[0]) || isBunTest(c.Argv) {
		return nil
	}
	p := npm.Read(tree, c.Dir)
	if p == nil {
		return nil
	}
	program, _, _ := strings.Cut(p.Script(c.Argv[len(c.Argv)-1]), " ")
	if _, declared := p.Needs[program]; !declared || isOnPath(program) {
		return nil
	}
	for dir := filepath.Join(root, c.Dir); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if disk := os.DirFS(dir); runner.Exists(disk, "node_modules", program) || runner.Exists(disk, ".pnp.cjs") {
			return nil
		}
	}
	return fmt.Errorf("%s is not installed; run `%s install`, or put that under \"setup\" in the config", program, c.Argv[0])
}
