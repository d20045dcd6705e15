package evidence

import (
	"io/fs"
	"slices"

	"gateloop/evidence/checks"
	"gateloop/evidence/paths"
)

// CheckPlan is what the user said about which checks to run.
type CheckPlan struct {
	// Given replace detection.
	Given []PlannedCheck
	// Extra run beside the others.
	Extra []PlannedCheck
	// MayFail reports whether the user lets a test go on failing, so that nothing need be found out about it. It may be nil.
	MayFail func(checks.Test) bool
}

// PlannedCheck runs for every change or, if it has Paths, for changes that touch them.
type PlannedCheck struct {
	checks.Check
	Paths []string
}

// For returns the checks that judge a change of these paths to base. sub is the folder that the user named.
func (p CheckPlan) For(base fs.FS, sub string, changed []string) []checks.Check {
	var list []checks.Check
	if len(p.Given) == 0 {
		list = checks.Detect(base, sub, changed)
	}
	for _, c := range slices.Concat(p.Given, p.Extra) {
		applies := len(c.Paths) == 0 || slices.ContainsFunc(changed, func(path string) bool { return paths.Match(path, c.Paths...) })
		if applies && !slices.ContainsFunc(list, func(have checks.Check) bool { return keyOf(have) == keyOf(c.Check) }) {
			list = append(list, c.Check)
		}
	}
	return list
}

// checkKey tells one check from another.
type checkKey struct{ name, dir string }

func keyOf(c checks.Check) checkKey { return checkKey{c.Name, c.Dir} }
