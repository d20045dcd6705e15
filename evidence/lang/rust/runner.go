package rust

import (
	"embed"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"gateloop/evidence/checks/report"
	"gateloop/evidence/lang"
	"gateloop/evidence/lang/runner"
)

const runnerName = "cargo"

//go:embed hooks
var hooks embed.FS

var runners = runner.Tools{
	Runners: []runner.Runner{{
		Name: runnerName, PicksTests: true, Arguments: testArguments,
		Narrowed: func(j *runner.Job) [][]string { return [][]string{slices.Concat(j.Argv, selectTests(j))} },
		JUnit:    []string{"target/nextest/*/junit.xml"}, Manifests: []string{"Cargo.toml"},
	}},
	Extensions: []string{".rs"}, Manifests: []string{"Cargo.toml"},
	Detect: detectChecks, Recognise: recognise,
	Linters: []string{"clippy"},
	Env:     map[string]string{"CARGO_TERM_QUIET": "false", "CARGO_TERM_VERBOSE": "false"},
	Hook:    installHooks,
	Printed: &runner.Printed{
		Format: outputFormat, Parser: func(io.Writer) report.Parser { return &testOutput{} },
		Locator: func(j *runner.Job) func(report.Test) runner.Place {
			return func(t report.Test) runner.Place { return placeOf(j, t) }
		},
		Receipts: receipts, ReceiptsMayFail: mayFailByArguments,
	},
	Messages: runner.Messages{
		BuildError:  `error: could not compile \x60|Couldn't compile the test\.`,
		MissingName: `error\[E0\d+\]: [^\x60\n]*\x60(?:\w+::)*(\w+)`,
		MissingTool: missingToolchain, IsNoise: isNoise,
	},
	Tests: runner.Tests{
		ExampleOf: func(name string) (string, bool) {
			_, item, _ := strings.Cut(name, ".rs - ")
			return item, strings.Contains(name, ".rs")
		},
		NeedRunner: true,
		Failure:    runner.Failure{Statement: `assert!(false, "MESSAGE");`, Opening: `#\[(?:\w+::)?test\]\s*(?:async )?fn \w+\(\)[^{;]*\{`},
	},
	Settings: map[string]runner.Settings{
		"Cargo.toml": {Keys: [][]string{{"test"}, {"lib", "test"}, {"lib", "doctest"}, {"lib", "harness"}, {"package", "autotests"}, {"profile", "test"}}},
	},
}

// detectChecks checks a crate's whole workspace, since Cargo builds its members together.
func detectChecks(s *runner.Search, dir string) []runner.Command {
	if !s.Has(dir, "Cargo.toml") || strings.Contains(runner.Read(s.Tree, dir, "Cargo.toml"), "cargo-fuzz") {
		return nil
	}
	for root := range lang.Up(dir) {
		var manifest struct{ Workspace *struct{ Exclude []string } }
		_ = toml.Unmarshal([]byte(runner.Read(s.Tree, root, "Cargo.toml")), &manifest)
		if w := manifest.Workspace; w != nil {
			if !slices.ContainsFunc(w.Exclude, func(out string) bool { return runner.IsWithin(dir, path.Join(root, out)) }) {
				return runner.In(root, "cargo", "test", "--workspace")
			}
			break
		}
	}
	return runner.In(dir, "cargo", "test")
}

func recognise(l runner.Line) runner.Meaning {
	switch {
	case l.Program != "cargo":
		return runner.Meaning{}
	case l.Word == "test" && !runner.HasFlag(l.Args, "--no-run", "--list", "--format", "--message-format"):
		return runner.Meaning{Runner: runnerName}
	}
	return runner.Meaning{Task: strings.Replace(l.Word, "check", "build", 1)}
}

func testArguments(j *runner.Job) []string {
	argv := runner.Without(j.Argv, "-q", "--quiet", "-v", "-vv", "--verbose") // these change only what is printed, into a form without names
	if !slices.Contains(argv, "--no-fail-fast") {
		argv = runner.After(argv, "test", "--no-fail-fast")
	}
	return append(argv, selectTests(j)...)
}

func missingToolchain(output string) string {
	pinnedIsMissing := strings.Contains(output, "error: toolchain '") && strings.Contains(output, "is not installed")
	if pinnedIsMissing || strings.Contains(output, "rustup could not choose a version") {
		return "the Rust toolchain is not installed; run `rustup toolchain install` in your own checkout"
	}
	return ""
}

// isNoise finds the hint about backtraces, and the standard library's frames. One takes two lines: the function, then its file.
func isNoise(line, next string) bool {
	isHint := strings.HasPrefix(line, "note: ") && strings.Contains(line, "run with `RUST_BACKTRACE")
	return isHint || strings.HasPrefix(next, "at /rustc/") || report.FramesIn("/rustc/")(line, next)
}

// placeOf follows a test's module path from the root of its target, in the crate that has it.
func placeOf(j *runner.Job, t report.Test) (fallback runner.Place) {
	crates := j.Manifests("Cargo.toml")
	named := func(crate string) bool {
		return strings.Contains(strings.ReplaceAll(j.Source(path.Join(crate, "Cargo.toml")), "-", "_"), `name = "`+strings.TrimSuffix(t.Suite, " (doc)")+`"`)
	}
	if i := slices.IndexFunc(crates, named); i >= 0 {
		crates = slices.Insert(crates, 0, crates[i])
	}
	modules := strings.Split(t.Name, "::")
	for _, crate := range append(crates, j.Dir) {
		root := path.Join(crate, t.File)
		if t.File == "" || j.Source(root) == "" {
			continue
		}
		if t.Line > 0 {
			return runner.Place{File: root, Line: t.Line} // a doc test
		}
		for depth := len(modules) - 1; depth >= 0; depth-- {
			stem := path.Join(path.Dir(root), path.Join(modules[:depth]...))
			files := []string{stem + ".rs", stem + "/mod.rs"}
			if depth == 0 {
				files = []string{root}
			}
			for _, file := range files {
				if line := j.LineOf(file, "fn "+modules[len(modules)-1]+"("); line > 0 {
					return runner.Place{File: file, Line: line}
				}
				if fallback.File == "" && j.Source(file) != "" {
					fallback.File = file // a macro may have made the test
				}
			}
		}
	}
	return fallback
}
