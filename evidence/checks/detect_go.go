package checks

import (
	"path"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"
)

func goCheck(dir string) Check { return newCheck(dir, "go", "test", "./...") }

// golang gives a module its own check. A workspace that is no module gets those of its modules,
// unless the change lies wholly in some of them.
func (d *detector) golang(dir string) (checks []Check) {
	if d.has(dir, "go.mod") {
		return []Check{goCheck(dir)}
	}
	modules := d.workspace(dir)
	outside := func(file string) bool {
		return !slices.ContainsFunc(modules, func(module string) bool { _, in := within(file, module); return in })
	}
	all := len(d.changed) == 0 || slices.ContainsFunc(d.changed, outside)
	for _, module := range modules {
		if all || d.touches(module) {
			checks = append(checks, goCheck(module))
		}
	}
	return checks
}

func (d *detector) touches(dir string) bool {
	return slices.ContainsFunc(d.changed, func(file string) bool { _, in := within(file, dir); return in })
}

// workspace returns the modules in the tree that the go.work in dir uses.
func (d *detector) workspace(dir string) (modules []string) {
	if !d.has(dir, "go.work") {
		return nil
	}
	if work, err := modfile.ParseWork("go.work", []byte(read(d.tree, dir, "go.work")), nil); err == nil {
		for _, use := range work.Use {
			if module := path.Join(dir, use.Path); !isExcluded(module) && d.has(module, "go.mod") {
				modules = append(modules, module)
			}
		}
	}
	return modules
}

// addGoDependents adds the modules that build with a changed one: by a replacement, or as members of its workspace.
func (d *detector) addGoDependents() {
	var queue []string
	for _, file := range d.changed {
		dir := path.Dir(file)
		for dir != "." && !d.has(dir, "go.mod") {
			dir = path.Dir(dir)
		}
		if d.has(dir, "go.mod") && !isExcluded(dir) && !slices.Contains(queue, dir) {
			queue = append(queue, dir)
		}
	}
	if len(queue) == 0 {
		return
	}
	var modules []string
	d.search(".", func(dir string) bool {
		if modules = append(modules, d.workspace(dir)...); d.has(dir, "go.mod") {
			modules = append(modules, dir)
		}
		return true
	})
	slices.Sort(modules)
	modules = slices.Compact(modules)
	for i := 0; i < len(queue); i++ {
		for _, module := range modules {
			if !slices.Contains(queue, module) && d.buildsWith(module, queue[i]) {
				queue = append(queue, module)
				d.found[module] = append(d.found[module], goCheck(module))
			}
		}
	}
}

// buildsWith reports whether module takes used from the tree, and is worth a check for that.
func (d *detector) buildsWith(module, used string) bool {
	if work := nearest(d.tree, module, "go.work"); work != "" {
		// Members import each other without saying so in go.mod.
		if members := d.workspace(work); slices.Contains(members, module) && slices.Contains(members, used) {
			return true
		}
	}
	file, err := modfile.Parse("go.mod", []byte(read(d.tree, module, "go.mod")), nil)
	return err == nil && slices.ContainsFunc(file.Replace, func(r *modfile.Replace) bool {
		return strings.HasPrefix(r.New.Path, ".") && path.Join(module, r.New.Path) == used
	}) && (!strings.Contains(module, "example") || len(d.testFiles(module, ".go", func(dir string) bool { return d.has(dir, "go.mod") })) > 0)
}
