package checks

import (
	"slices"
	"strings"

	"gateloop/evidence/lang/javascript/npm"
	"gateloop/evidence/paths"
)

// node returns a package's scripts and, for a workspace, those of the members that the change affects.
func (d *detector) node(dir string) []Check {
	if !d.has(dir, "package.json") {
		return nil
	}
	p := npm.Read(d.tree, dir)
	if p == nil {
		return nil
	}
	root := p.Root(d.tree)
	manager := root.Manager(d.tree)
	members := root.Members(d.tree)
	chosen := npm.Affected(append(members, root), slices.DeleteFunc(slices.Clone(d.changed), paths.IsDoc))
	switch {
	case p != root:
		if !slices.ContainsFunc(chosen, func(c *npm.Package) bool { return c.Dir == dir }) {
			chosen = append(chosen, p)
		}
	case len(chosen) == 0 || slices.Contains(chosen, root):
		chosen = members // what lies outside the members may affect them all
	}
	// A member that the user pointed at is checked alone; otherwise a root that runs its members' tests covers them.
	if fansOut(root.Script("test")) && (p == root || len(d.found[root.Dir]) > 0) {
		chosen = nil
	}
	var checks []Check
	if p == root {
		checks = scripts(root, manager, len(members) == 0)
	}
	for _, member := range chosen {
		if member != root && !isExcluded(member.Dir) {
			checks = append(checks, scripts(member, manager, false)...)
		}
	}
	return checks
}

// scripts returns the checks among a package's scripts. With orBuild, a package without any is at least built.
func scripts(p *npm.Package, manager string, orBuild bool) (checks []Check) {
	add := func(names ...string) {
		if i := slices.IndexFunc(names, func(name string) bool { return p.Script(name) != "" }); i >= 0 {
			argv := []string{manager, "run", names[i]}
			if names[i] == "test" && manager != "bun" { // `bun test` is Bun's own runner
				argv = []string{manager, "test"}
			}
			checks = append(checks, newCheck(p.Dir, argv...))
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
	if hasFlag(words, "--filter", "-F", "--scope", "--projects", "--affected", "affected", "--since") {
		return false // it runs only some
	}
	return hasFlag(words, "--workspaces", "-ws", "workspaces", "turbo", "nx", "lerna") ||
		slices.Contains(words, "pnpm") && hasFlag(words, "-r", "--recursive")
}
