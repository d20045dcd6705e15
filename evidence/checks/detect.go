package checks

import (
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"gateloop/evidence/lang/registry"
	"gateloop/evidence/lang/runner"
	"gateloop/evidence/paths"
)

// Detect returns the checks of the project in the folder sub, and of the sub-projects that the changed files affect.
// If sub is in no project and the change affects none below it, it returns those of the outermost ones below it.
func Detect(tree fs.FS, sub string, changed []string) []Check {
	d := &detector{found: map[string][]Check{}}
	d.Search = &runner.Search{
		Tree: tree, Changed: changed, IsExcluded: isExcluded, IsTestPath: paths.IsTestPath, IsDoc: paths.IsDoc,
		HasChecks:     func(dir string) bool { return len(d.found[dir]) > 0 },
		HasMakeTarget: func(dir string) bool { return len(makeTarget(d.Search, dir)) > 0 },
	}
	sub = path.Clean(sub)
	for dir := sub; ; dir = path.Dir(dir) {
		if d.addProject(dir) || dir == "." {
			break
		}
	}
	for _, file := range changed {
		for dir := path.Dir(file); dir != "."; dir = path.Dir(dir) {
			if !isExcluded(dir) && d.addProject(dir) {
				break
			}
		}
	}
	if len(d.checks()) == 0 {
		d.Walk(sub, func(dir string) bool { return dir == sub || !d.addProject(dir) })
	}
	for _, tools := range registry.Runners {
		if tools.Dependents != nil {
			for _, c := range tools.Dependents(d.Search) {
				d.found[c.Dir] = append(d.found[c.Dir], newCheck(c.Dir, c.Argv...))
			}
		}
	}
	return d.checks()
}

type detector struct {
	*runner.Search
	found map[string][]Check // by each folder that was looked at
}

// addProject notes the checks of dir, and reports whether it has any.
func (d *detector) addProject(dir string) bool {
	if _, seen := d.found[dir]; !seen {
		var checks []Check
		for _, tools := range registry.Runners {
			for _, c := range tools.Detect(d.Search, dir) {
				checks = append(checks, newCheck(c.Dir, c.Argv...))
			}
		}
		if !slices.ContainsFunc(checks, func(c Check) bool { return c.Kind == KindTest }) {
			checks = append(checks, makeTarget(d.Search, dir)...)
		}
		d.found[dir] = checks
	}
	return d.HasChecks(dir)
}

// checks returns what was found, by folder, each check once.
func (d *detector) checks() (all []Check) {
	known := map[string]bool{}
	for _, dir := range slices.Sorted(maps.Keys(d.found)) {
		for _, c := range d.found[dir] {
			if !known[c.identity()] {
				known[c.identity()], all = true, append(all, c)
			}
		}
	}
	slices.SortStableFunc(all, func(a, b Check) int { return strings.Compare(a.Dir, b.Dir) })
	return all
}

// isExcluded reports whether dir holds no project of the user's.
func isExcluded(dir string) bool {
	return paths.IsVendored(dir+"/") || paths.IsTestData(dir+"/") ||
		dir != "." && (strings.Contains("/"+dir, "/_") || strings.Contains("/"+dir, "/."))
}
