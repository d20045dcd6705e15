package golang

import (
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"gateloop/evidence/lang/runner"
)

// replay starts the kept test binaries as `go test` did, which spares a link for each run.
func replay(j *runner.Job, kept string) (commands []runner.Command) {
	names := map[string][]string{} // by folder
	for _, t := range j.Tests {
		name, _, _ := strings.Cut(t.Name, "/")
		names[path.Dir(t.File)] = append(names[path.Dir(t.File)], regexp.QuoteMeta(name))
	}
	calls, _ := filepath.Glob(filepath.Join(kept, "*.call"))
	for _, call := range calls {
		words := strings.Split(strings.TrimSuffix(runner.ReadWritten(call), "\x00"), "\x00")
		dir, _ := filepath.Rel(j.Root, words[0])
		if len(names[dir]) == 0 {
			continue
		}
		arguments := slices.DeleteFunc(words[1:], func(word string) bool {
			flag, _, _ := strings.Cut(word, "=")
			return slices.Contains([]string{"-test.v", "-test.run", "-test.coverprofile", "-test.gocoverdir"}, flag)
		})
		own := []string{strings.TrimSuffix(call, ".call") + ".test"}
		const longestArgument = 100 << 10
		if run := strings.Join(slices.Compact(names[dir]), "|"); len(run) < longestArgument {
			own = append(own, "-test.run=^("+run+")$")
		}
		commands = append(commands, runner.Command{Dir: dir, Argv: slices.Concat(own, arguments, []string{"-test.failfast"})})
		delete(names, dir)
	}
	if len(names) > 0 {
		return nil
	}
	return commands
}
