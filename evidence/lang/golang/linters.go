package golang

import (
	"path"
	"regexp"
	"strings"

	"gateloop/evidence/lang/linter"
)

var linters = linter.Tools{
	Tools: []linter.Tool{
		{
			Name: "golangci-lint run", Extensions: ".go", Project: "go.mod", Configs: []string{".golangci.*"},
			Writes: []string{"--fix"}, Drops: []string{"--out-format=", "-v", "--verbose"},
			Needs:   [][]string{{"--max-issues-per-linter=0"}, {"--max-same-issues=0"}}, // or old issues would crowd out new ones
			Actions: []string{"golangci/golangci-lint-action"}, HookIDs: map[string]string{"golangci-lint": "", "golangci-lint-full": ""},
			Variables: []string{"GOFLAGS"},
		},
		{Name: "go vet", Extensions: ".go", Project: "go.mod", Whole: allPackages, Drops: []string{"-json"}, HookIDs: map[string]string{"go-vet": ""}},
		{
			Name: "staticcheck", Extensions: ".go", Project: "go.mod", Whole: allPackages, Configs: []string{"staticcheck.conf"},
			Drops: []string{"-f="}, Actions: []string{"dominikh/staticcheck-action"},
		},
		{Name: "revive", Extensions: ".go", Project: "go.mod", Whole: allPackages, Settings: []string{"*revive.toml"}, Drops: []string{"-formatter="}},
		formatter("gofmt", "go-fmt"), formatter("gofumpt", "go-fumpt"), formatter("goimports", "go-imports"),
	},
	Read: readLauncher, TaskRunners: []string{"mage"},
}

var allPackages = []string{"./..."}

func formatter(name, hookID string) linter.Tool {
	return linter.Tool{
		Name: name, Extensions: ".go", Whole: []string{"."}, HookIDs: map[string]string{hookID: ""},
		Writes: []string{"-w"}, Drops: []string{"-d"}, Needs: [][]string{{"-l"}}, Formats: []string{"-w"}, FailsByOutput: true,
	}
}

var majorVersion = regexp.MustCompile(`/v\d+$`)

// readLauncher takes a tool that the go command would fetch and build for the installed program of that name.
func readLauncher(argv []string) (call linter.Call, known bool) {
	if len(argv) < 2 || path.Base(argv[0]) != "go" {
		return call, false
	}
	rest := linter.SkipFlags(argv[2:], "-modfile", "-tags")
	switch {
	case argv[1] == "fmt":
		return linter.Call{Command: []string{"gofmt", "-w", "."}}, true
	case len(rest) == 0 || argv[1] != "run" && argv[1] != "tool":
		return call, false
	case argv[1] == "run" && (strings.HasPrefix(rest[0], ".") || strings.HasSuffix(rest[0], ".go")):
		return linter.Call{Launcher: argv[:len(argv)-len(rest)], Command: rest}, true // the project's own
	}
	program, _, _ := strings.Cut(rest[0], "@")
	return linter.Call{Command: append([]string{path.Base(majorVersion.ReplaceAllString(program, ""))}, rest[1:]...)}, true
}
