package javascript

import (
	"slices"
	"strings"

	"gateloop/evidence/lang/javascript/npm"
	"gateloop/evidence/lang/runner"
)

// detectChecks returns a package's scripts and, for a workspace, those of the members that the change affects.
func detectChecks(s *runner.Search, dir string) []runner.Command {
	if !s.Has(dir, "package.json") {
		return nil
	}
	p := npm.Read(s.Tree, dir)
	if p == nil {
		return nil
	}
	root := p.Root(s.Tree)
	manager := root.Manager(s.Tree)
	members := root.Members(s.Tree)
	chosen := npm.Affected(append(members, root), slices.DeleteFunc(slices.Clone(s.Changed), s.IsDoc))
	switch {
	case p != root:
		if !slices.ContainsFunc(chosen, func(c *npm.Package) bool { return c.Dir == dir }) {
			chosen = append(chosen, p)
		}
	case len(chosen) == 0 || slices.Contains(chosen, root):
		chosen = members // what lies outside the members may affect them all
	}
	// A member that the user pointed at is checked alone; otherwise a root that runs its members' tests covers them.
	if fansOut(root.Script("test")) && (p == root || s.HasChecks(root.Dir)) {
		chosen = nil
	}
	var checks []runner.Command
	if p == root {
		checks = scriptChecks(root, manager, len(members) == 0)
		if manager == "bun" && needsNoScript(s, append(members, root)) {
			checks = append(checks, runner.Command{Dir: dir, Argv: []string{"bun", "test"}})
		}
	}
	for _, member := range chosen {
		if member != root && !s.IsExcluded(member.Dir) {
			checks = append(checks, scriptChecks(member, manager, false)...)
		}
	}
	return checks
}

// needsNoScript reports whether the tests of a workspace, whose root is the last of the packages, are for Bun's own runner and have no script.
func needsNoScript(s *runner.Search, packages []*npm.Package) bool {
	if slices.ContainsFunc(packages, func(p *npm.Package) bool { return p.Script("test")+p.Script("test:unit") != "" }) {
		return false
	}
	return slices.ContainsFunc([]string{".ts", ".tsx", ".js", ".jsx"}, func(ext string) bool {
		return slices.ContainsFunc(s.TestFiles(packages[len(packages)-1].Dir, ext, nil), func(file string) bool {
			return strings.Contains(runner.Read(s.Tree, file), "bun:test")
		})
	})
}

// scriptChecks returns the checks among a package's scripts. With orBuild, a package without any is at least built.
func scriptChecks(p *npm.Package, manager string, orBuild bool) (checks []runner.Command) {
	add := func(names ...string) {
		if i := slices.IndexFunc(names, func(name string) bool { return p.Script(name) != "" }); i >= 0 {
			argv := []string{manager, "run", names[i]}
			if names[i] == "test" && manager != "bun" { // `bun test` is Bun's own runner
				argv = []string{manager, "test"}
			}
			checks = append(checks, runner.Command{Dir: p.Dir, Argv: argv})
		}
	}
	add("typecheck", "type-check", "check-types")
	add("test", "test:unit")
	if len(checks) == 0 && orBuild {
		add("build")
	}
	return checks
}

// fansOut reports whether a workspace's script runs those of its members.
func fansOut(script string) bool {
	words := strings.Fields(script)
	if runner.HasFlag(words, "--filter", "-F", "--scope", "--projects", "--affected", "affected", "--since") {
		return false // it runs only some
	}
	return runner.HasFlag(words, "--workspaces", "-ws", "workspaces", "turbo", "nx", "lerna") ||
		slices.Contains(words, "pnpm") && runner.HasFlag(words, "-r", "--recursive")
}
