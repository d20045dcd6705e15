package checks

import (
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"gateloop/executor/proc"
)

// FromCommand returns the check for a command of the user's, to be run with no shell in dir.
func FromCommand(command, dir string, origin Origin) (Check, error) {
	argv, err := proc.Split(command)
	switch {
	case err != nil:
		return Check{}, fmt.Errorf("check %q: %w", command, err)
	case len(argv) == 0:
		return Check{}, errors.New(`a check is empty; give a command, such as "make test"`)
	case dir != "" && !filepath.IsLocal(dir):
		return Check{}, fmt.Errorf("check %q: its folder %q is not in the repository; give it relative to the root", command, dir)
	}
	c := newCheck(dir, argv...)
	c.Origin = origin
	return c, nil
}

func newCheck(dir string, argv ...string) Check {
	c := Check{Name: proc.Join(argv), Argv: argv, Origin: Detected}
	if dir = path.Clean(dir); dir != "." {
		c.Name, c.Dir = c.Name+" (in "+dir+")", dir
	}
	c.Kind, c.Runner = classify(argv)
	return c
}

func classify(argv []string) (Kind, string) {
	program, args := path.Base(argv[0]), argv[1:]
	word := ""
	if i := slices.IndexFunc(args, func(arg string) bool { return !strings.HasPrefix(arg, "-") && !strings.HasPrefix(arg, "+") }); i >= 0 {
		word = args[i]
	}
	switch {
	case strings.HasPrefix(program, "python") && len(args) > 1 && args[0] == "-m":
		return classify(args[1:])
	case slices.Contains([]string{"uv", "poetry", "pipenv", "pdm"}, program) && len(args) > 1 && args[0] == "run":
		kind, _ := classify(args[1:])
		return kind, ""
	case program == "sh" && (word == "mvnw" || word == "gradlew"):
		return classify(args)
	case (program == "npx" || program == "bunx") && word != "":
		return classify(args[slices.Index(args, word):])
	}
	switch program {
	case "go":
		if len(args) > 0 && args[0] == "test" && !hasFlag(args, "-c", "-n", "-list", "-C") {
			return KindTest, RunnerGo
		}
		return kindOf(word), ""
	case "cargo":
		if word == "test" && !hasFlag(args, "--no-run", "--list", "--format", "--message-format") {
			return KindTest, RunnerCargo
		}
		return kindOf(strings.Replace(word, "check", "build", 1)), ""
	case "pytest":
		if hasFlag(args, "--collect-only", "--co", "--version") {
			return KindBuild, ""
		}
		return KindTest, RunnerPytest
	case "unittest":
		return KindTest, RunnerUnittest
	case "jest", "vitest", "mocha":
		return KindTest, RunnerNode
	case "node":
		if slices.Contains(args, "--test") {
			return KindTest, RunnerNode
		}
	case "npm", "pnpm", "yarn", "bun":
		if i := slices.Index(args, word); (word == "run" || word == "exec") && i+1 < len(args) {
			word = args[i+1]
		}
		if kind := kindOf(word); kind != KindTest {
			return kind, ""
		}
		return KindTest, RunnerNode
	case "mvn", "mvnw":
		return KindTest, RunnerMaven
	case "gradle", "gradlew":
		return KindTest, RunnerGradle
	case "make":
		return kindOf(word), ""
	}
	return kindOf(program), ""
}

// kindOf judges a program, a sub-command or a script by its name.
func kindOf(name string) Kind {
	switch name, _, _ = strings.Cut(name, ":"); name {
	case "build", "compile", "compileall", "tsc", "typecheck", "type-check", "check-types", "mypy", "pyright":
		return KindBuild
	case "lint", "vet", "clippy", "fmt", "gofmt", "eslint", "prettier", "biome", "ruff", "flake8", "pylint", "black",
		"golangci-lint", "staticcheck", "shellcheck":
		return KindLint
	}
	return KindTest
}

func hasFlag(args []string, flags ...string) bool {
	return slices.ContainsFunc(args, func(arg string) bool {
		name, _, _ := strings.Cut(arg, "=")
		return slices.Contains(flags, name)
	})
}

// language is what some runners test.
type language struct{ runners, extensions, manifests []string }

var languages = []language{
	{[]string{RunnerGo}, []string{".go"}, []string{"go.mod"}},
	{[]string{RunnerPytest, RunnerUnittest}, []string{".py", ".pyi"}, []string{"pyproject.toml", "setup.py", "setup.cfg"}},
	{[]string{RunnerCargo}, []string{".rs"}, []string{"Cargo.toml"}},
	{[]string{RunnerMaven, RunnerGradle}, []string{".java", ".kt", ".scala", ".groovy"}, []string{"pom.xml", "build.gradle", "build.gradle.kts"}},
	{[]string{RunnerNode}, []string{".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts", ".vue", ".svelte", ".astro"}, []string{"package.json"}},
}

func languageOf(runner string) (language, bool) {
	for _, l := range languages {
		if slices.Contains(l.runners, runner) {
			return l, true
		}
	}
	return language{}, false
}

// Narrow returns c for those of the test files that it may run. Its run has their tests, and may have others.
// The result is false if c runs none of them, or cannot be narrowed.
func Narrow(c Check, testFiles []string) (Check, bool) {
	l, _ := languageOf(c.Runner)
	if c.Runner == RunnerGradle {
		return c, false
	}
	only := slices.DeleteFunc(slices.Clone(testFiles), func(file string) bool {
		_, inside := within(file, c.dir())
		return !inside || !slices.Contains(l.extensions, path.Ext(file))
	})
	if len(only) == 0 {
		return c, false
	}
	slices.Sort(only)
	c.Only = slices.Compact(only)
	return c, true
}
