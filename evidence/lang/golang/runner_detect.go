package golang

import (
	"path"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"

	"gateloop/evidence/lang/runner"
)

func moduleCheck(dir string) runner.Command {
	return runner.Command{Dir: dir, Argv: []string{"go", "test", "./..."}}
}

// detectChecks gives a module its own check. A workspace that is no module gets those of its modules,
// unless the change lies wholly in some of them.
func detectChecks(s *runner.Search, dir string) (checks []runner.Command) {
	if s.Has(dir, "go.mod") {
		return []runner.Command{moduleCheck(dir)}
	}
	modules := workspaceModules(s, dir)
	outside := func(file string) bool {
		return !slices.ContainsFunc(modules, func(module string) bool { return runner.IsWithin(file, module) })
	}
	all := len(s.Changed) == 0 || slices.ContainsFunc(s.Changed, outside)
	for _, module := range modules {
		if all || slices.ContainsFunc(s.Changed, func(file string) bool { return runner.IsWithin(file, module) }) {
			checks = append(checks, moduleCheck(module))
		}
	}
	return checks
}

// workspaceModules returns the modules in the tree that the go.work in dir uses.
func workspaceModules(s *runner.Search, dir string) (modules []string) {
	if !s.Has(dir, "go.work") {
		return nil
	}
	if work, err := modfile.ParseWork("go.work", []byte(runner.Read(s.Tree, dir, "go.work")), nil); err == nil {
		for _, use := range work.Use {
			if module := path.Join(dir, use.Path); !s.IsExcluded(module) && s.Has(module, "go.mod") {
				modules = append(modules, module)
			}
		}
	}
	return modules
}

// dependentChecks checks the modules that build with a changed one: by a replacement, or as members of its workspace.
func dependentChecks(s *runner.Search) (checks []runner.Command) {
	var queue []string
	for _, file := range s.Changed {
		dir := path.Dir(file)
		for dir != "." && !s.Has(dir, "go.mod") {
			dir = path.Dir(dir)
		}
		if s.Has(dir, "go.mod") && !s.IsExcluded(dir) && !slices.Contains(queue, dir) {
			queue = append(queue, dir)
		}
	}
	if len(queue) == 0 {
		return nil
	}
	var modules []string
	s.Walk(".", func(dir string) bool {
		if modules = append(modules, workspaceModules(s, dir)...); s.Has(dir, "go.mod") {
			modules = append(modules, dir)
		}
		return true
	})
	slices.Sort(modules)
	modules = slices.Compact(modules)
	for i := 0; i < len(queue); i++ {
		for _, module := range modules {
			if !slices.Contains(queue, module) && buildsWith(s, module, queue[i]) {
				queue = append(queue, module)
				checks = append(checks, moduleCheck(module))
			}
		}
	}
	return checks
}

// buildsWith reports whether module takes used from the tree, and is worth a check for that.
func buildsWith(s *runner.Search, module, used string) bool {
	if work := runner.Nearest(s.Tree, module, "go.work"); work != "" {
		// Members import each other without saying so in go.mod.
		if members := workspaceModules(s, work); slices.Contains(members, module) && slices.Contains(members, used) {
			return true
		}
	}
	file, err := modfile.Parse("go.mod", []byte(runner.Read(s.Tree, module, "go.mod")), nil)
	return err == nil && slices.ContainsFunc(file.Replace, func(r *modfile.Replace) bool {
		return strings.HasPrefix(r.New.Path, ".") && path.Join(module, r.New.Path) == used
	}) && (!strings.Contains(module, "example") || len(s.TestFiles(module, ".go", func(dir string) bool { return s.Has(dir, "go.mod") })) > 0)
}
