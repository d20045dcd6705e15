package golang

import (
	"context"
	"slices"

	"gateloop/evidence/deps/toolchain"
	"gateloop/evidence/lang/runner"
	"gateloop/internal/text"
)

// generators returns `go generate` for each module that has a use for it, if code fails to build for want of a name, a package or a file.
func generators(ctx context.Context, l toolchain.Lack) (commands []runner.Command) {
	modules := l.Projects("go.mod")
	lacksCode := text.ContainsOneOf(l.Output, "undefined", "no required module provides", "is not in std", "no matching files found", "no Go files")
	if len(modules) == 0 || !lacksCode {
		return nil
	}
	files := l.Repo.FilesNaming(ctx, l.Base, []string{"go:generate"})
	for _, dir := range modules {
		if slices.ContainsFunc(files, func(file string) bool { return runner.IsWithin(file, dir) }) {
			commands = append(commands, runner.In(dir, "go", "generate", "./...")...)
		}
	}
	return commands
}
