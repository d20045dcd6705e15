package golang

import (
	"embed"
	"go/build"
	"io"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"gateloop/evidence/checks/report"
	"gateloop/evidence/lang/runner"
	"gateloop/internal/environ"
)

const (
	runnerName = "go"
	binaryHook = "go-binary.sh" // starts each test binary
)

//go:embed hooks
var hooks embed.FS

var runners = runner.Tools{
	Runners:    []runner.Runner{{Name: runnerName, PicksTests: true, Arguments: testArguments, Narrowed: packageCommands, LeavesOut: leavesOut, Replay: replay}},
	Extensions: []string{".go"}, Manifests: []string{"go.mod"},
	Detect: detectChecks, Dependents: dependentChecks, Recognise: recognise, Toolchain: []string{"go"},
	Linters: []string{"vet", "gofmt", "golangci-lint", "staticcheck"},
	Hook:    installHooks,
	Reports: map[string]func(io.Reader) report.Report{".gotest": func(r io.Reader) report.Report { return report.Read(&testEvents{}, r) }},
	Printed: &runner.Printed{
		Format: eventFormat, Parser: func(echo io.Writer) report.Parser { return &testEvents{Echo: echo} }, Translates: true,
		Locator: testLocator, Receipts: receipts, SkipsSilentSuites: true,
	},
	ScriptMark: "//go:build ignore\n",
	Messages: runner.Messages{
		BuildError:  `\[(?:build|setup) failed\]`,
		MissingName: `undefined: (?:\w+\.)?(\w+)|has no field or method (\w+)`,
		FoundNothing: func(e runner.Ending) bool {
			return e.Runner == runnerName && strings.HasSuffix(e.Output, "no packages to test\n")
		},
	},
	Tests: runner.Tests{
		FoldersRunApart: true, NeedRunner: true,
		Failure: runner.Failure{Statement: `panic("MESSAGE");`, Opening: `(?m)^func Test\w*\(\w+ \*testing\.T\) \{`},
	},
}

func recognise(l runner.Line) runner.Meaning {
	switch {
	case l.Program != "go":
		return runner.Meaning{}
	case len(l.Args) > 0 && l.Args[0] == "test" && !runner.HasFlag(l.Args, "-c", "-n", "-list", "-C"):
		return runner.Meaning{Runner: runnerName}
	}
	return runner.Meaning{Task: l.Word}
}

func installHooks(j *runner.Job) {
	if j.IsScript {
		j.Shadow(hooks, "go")
	}
	// Otherwise the user has their own way to start a test binary.
	if j.Getenv("GOOS")+j.Getenv("GOARCH") == "" && !strings.Contains(j.Getenv("GOFLAGS"), "-exec") {
		j.Hooks.Install(hooks, binaryHook)
	}
}

func testArguments(j *runner.Job) []string {
	argv := runner.Without(narrow(j), "-failfast", "--failfast")
	if j.Hooks.Has(binaryHook) {
		argv = runner.After(argv, "test", "-exec='"+path.Join(j.Hooks.Dir, binaryHook)+"'") // one of the user's comes later, and wins
	}
	if len(j.Files) > 0 || j.IsVariant {
		argv = runner.After(argv, "test", "-vet=off") // the whole check vets the code
	}
	return runner.After(argv, "test", "-json", "-failfast=false")
}

// packageCommands names whole packages: they build as one anyway, and the line stays short.
func packageCommands(j *runner.Job) [][]string {
	return [][]string{slices.DeleteFunc(narrow(j), func(arg string) bool { return !slices.Contains(j.Argv, arg) && strings.HasPrefix(arg, "-run=") })}
}

// narrow replaces the packages of a `go test` with those of the job's files that they cover.
func narrow(j *runner.Job) []string {
	isPackage := func(arg string) bool {
		return arg == "." || strings.HasPrefix(arg, "./") && path.Ext(strings.TrimSuffix(arg, "...")) == ""
	}
	first := slices.IndexFunc(j.Argv[1:], isPackage) + 1
	end := first
	for first > 0 && end < len(j.Argv) && isPackage(j.Argv[end]) {
		end++
	}
	var packages, names []string
	for _, file := range j.Files {
		dir, _ := runner.Within(path.Dir(file), j.Dir)
		covered := slices.ContainsFunc(j.Argv[first:end], func(pattern string) bool {
			parent, all := strings.CutSuffix(pattern, "/...")
			return all && runner.IsWithin(dir, parent) || path.Clean(pattern) == dir
		})
		if covered && runner.Nearest(j.Tree, path.Dir(file), "go.mod") == runner.Nearest(j.Tree, j.Dir, "go.mod") && runner.Exists(j.Tree, file) {
			packages = append(packages, strings.TrimSuffix("./"+dir, "/."))
			for name := range testLines(j.Source(file)) {
				if len(j.Tests) == 0 || slices.ContainsFunc(j.Tests, func(t report.Test) bool { return strings.HasPrefix(t.Name+"/", name+"/") }) {
					names = append(names, regexp.QuoteMeta(name))
				}
			}
		}
	}
	// After a flag that takes a value, "./x" may be that value.
	if len(packages) == 0 || slices.Contains([]string{"-o", "-outputdir", "-coverpkg", "-bench", "-run", "-exec"}, j.Argv[first-1]) {
		return slices.Clone(j.Argv)
	}
	slices.Sort(packages)
	slices.Sort(names)
	packages = slices.Compact(packages)
	if run := strings.Join(slices.Compact(names), "|"); run != "" && len(run) < 64<<10 && !runner.HasFlag(j.Argv, "-run") {
		packages = slices.Insert(packages, 0, "-run=^("+run+")$")
	}
	return slices.Concat(j.Argv[:first], packages, j.Argv[end:])
}

// leavesOut reports whether the system or the tags of a `go test` leave file out. It opens the file to find that out.
func leavesOut(tree fs.FS, argv []string, env environ.Changes, file string) bool {
	if path.Ext(file) != ".go" {
		return false
	}
	target := build.Default
	target.OpenFile = func(name string) (io.ReadCloser, error) { return tree.Open(name) }
	args := slices.Concat(strings.Fields(env.Get("GOFLAGS")), argv)
	for i, arg := range args {
		switch name, value, joined := strings.Cut(strings.TrimLeft(arg, "-"), "="); name {
		case "race":
			target.BuildTags = append(target.BuildTags, name)
		case "tags":
			if !joined && i+1 < len(args) {
				value = args[i+1]
			}
			target.BuildTags = append(target.BuildTags, strings.Fields(strings.ReplaceAll(value, ",", " "))...)
		}
	}
	built, err := target.MatchFile(path.Dir(file), path.Base(file))
	return !built && err == nil
}
