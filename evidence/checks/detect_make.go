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
	var targets []string
	for line := range strings.Lines(runner.Read(s.Tree, dir, names[i])) {
		before, after, rule := strings.Cut(line, ":")
		if rule && line[0] != '\t' && !strings.ContainsAny(before, "=#") && !strings.HasPrefix(strings.TrimLeft(after, ":"), "=") {
			targets = append(targets, strings.Fields(before)...)
		}
	}
	for _, target := range []string{"test", "tests", "check"} {
		if slices.Contains(targets, target) {
			return []Check{newCheck(dir, "make", target)}
		}
	}
	return nil
}
