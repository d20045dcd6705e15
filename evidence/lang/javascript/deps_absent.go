package javascript

import (
	"context"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"gateloop/evidence/deps/toolchain"
	"gateloop/evidence/lang"
	"gateloop/evidence/lang/javascript/npm"
	"gateloop/evidence/lang/runner"
	"gateloop/internal/text"
)

// uninstalled returns the declared packages that the user lacks, and that the output says were not found.
func uninstalled(_ context.Context, l toolchain.Lack) (packages []string, install runner.Command) {
	// A program need not have the name of its package.
	lacksProgram := slices.Contains(packageManagers, l.Check.Argv[0]) && text.ContainsOneOf(l.Output, ": not found", "command not found")
	for _, p := range packagesOf(l.View) {
		root := p.Root(l.FS)
		if !runner.IsWithin(p.Dir, l.Check.Dir) && !runner.IsWithin(l.Check.Dir, root.Dir) {
			continue
		}
		hasNothing := lacksProgram && p.Dir == l.Check.Dir && !isInstalledFor(l.Root, p.Dir, "")
		for _, name := range slices.Sorted(maps.Keys(p.Needs)) {
			isMissed := hasNothing || saysNotFound(l.Output, name)
			if isMissed && !isInstalledFor(l.Root, p.Dir, name) && !slices.Contains(packages, name) {
				packages, install = append(packages, name), runner.Command{Dir: root.Dir, Argv: []string{root.Manager(l.FS), "install"}}
			}
		}
	}
	return packages, install
}

// saysNotFound reports whether a loader, a compiler or a shell says that it did not find a package.
func saysNotFound(output, name string) bool {
	for line := range strings.Lines(output) {
		namesIt := text.ContainsOneOf(line, "'"+name+"'", "'"+name+"/", `"`+name+`"`, `"`+name+"/", " "+name+":", " "+name+" ")
		if namesIt && text.ContainsOneOf(strings.ToLower(line), "cannot find", "not found", "failed to resolve", "could not resolve", "failed to load") {
			return true
		}
	}
	return false
}

// isInstalledFor reports whether code in a folder of the user's checkout can load a package. With no name, any will do.
func isInstalledFor(root, dir, name string) bool {
	for at := range lang.Up(filepath.Join(root, dir)) {
		if toolchain.Exists(at, "node_modules", name) || toolchain.Exists(at, ".pnp.cjs") {
			return true
		}
	}
	return false
}

// makers returns the generators of the packages, and then the builds of those that lack theirs.
func makers(_ context.Context, l toolchain.Lack) []runner.Command {
	var generate, build []runner.Command
	for _, p := range slices.Backward(packagesOf(l.View)) {
		generate = append(generate, generatorScripts(l.FS, p)...)
		if p.Needs["prisma"] != "" && isInstalledFor(l.Root, p.Dir, ".bin/prisma") {
			generate = append(generate, runner.In(p.Dir, "npx", "--no", "prisma", "generate")...)
		}
		if !lacksBuild(l, p) {
			continue
		}
		if root := p.Root(l.FS); buildScript(root) != "" { // which knows the order of its members
			p = root
		}
		if !slices.ContainsFunc(build, func(c runner.Command) bool { return c.Dir == p.Dir }) && buildScript(p) != "" {
			build = append(build, runner.In(p.Dir, p.Manager(l.FS), "run", buildScript(p))...)
		}
	}
	return append(generate, build...)
}

// lacksBuild reports whether a failure speaks of a package's build folder, or of a package whose entry points were never built.
func lacksBuild(l toolchain.Lack, p *npm.Package) bool {
	inBuild := func(file string) bool {
		return slices.ContainsFunc(buildFolders, func(name string) bool { return runner.IsWithin(file, path.Join(p.Dir, name)) })
	}
	isUnbuilt := func(entry string) bool { return inBuild(entry) && !toolchain.Exists(l.Root, path.Dir(entry)) }
	isNamed := p.Name != "" && text.ContainsOneOf(l.Output, "/"+p.Name+"/", "'"+p.Name+"'", `"`+p.Name+`"`)
	return slices.ContainsFunc(l.Absent, inBuild) || isNamed && slices.ContainsFunc(p.Entries, isUnbuilt)
}
