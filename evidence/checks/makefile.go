package checks

import (
	"io/fs"
	"slices"
	"strings"

	"gateloop/evidence/lang/runner"
)

// MakeTarget returns the check that the Makefile in dir offers, if any, whether or not Detect would choose it.
func MakeTarget(tree fs.FS, dir string) []Check {
	return makeTarget(&runner.Search{Tree: tree}, dir)
}

func makeTarget(s *runner.Search, dir string) []Check {
	names := []string{"GNUmakefile", "makefile", "Makefile"}
	i := slices.IndexFunc(names, func(name string) bool { return s.Has(dir, name) })
	if i < 0 {
		return nil
	}
	makefile := runner.Read(s.Tree, dir, names[i])
	for _, target := range []string{"test", "tests", "check"} {
		if _, offered := makeRule(makefile, target); offered {
			return []Check{newCheck(dir, "make", target)}
		}
	}
	return nil
}

// makeRule returns a command for each prerequisite of a target, and then the target's own. It reports whether there is such a target.
func makeRule(makefile, target string) (commands []string, found bool) {
	inRule := false
	for line := range strings.Lines(strings.ReplaceAll(makefile, "\\\n", " ")) {
		code, _, _ := strings.Cut(line, "#")
		switch targets, needs, hasColon := strings.Cut(code, ":"); {
		case line[0] == '\t':
			if inRule {
				commands = append(commands, strings.TrimLeft(line, "\t@"))
			}
		case hasColon:
			isAssignment := strings.Contains(targets, "=") || strings.HasPrefix(strings.TrimLeft(needs, ":"), "=")
			if inRule = !isAssignment && slices.Contains(strings.Fields(targets), target); inRule {
				found = true
				for _, need := range strings.Fields(needs) {
					commands = append(commands, "make "+need)
				}
			}
		case strings.HasPrefix(line, "else"): // only one branch of a conditional runs
			inRule = false
		}
	}
	return commands, found
}
