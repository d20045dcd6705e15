package javascript

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"gateloop/checkpoint"
	"gateloop/evidence/deps/toolchain"
	"gateloop/evidence/lang"
	"gateloop/evidence/lang/javascript/npm"
	"gateloop/evidence/lang/runner"
	"gateloop/evidence/shellscript"
)

// buildFolders are the usual names of a package's build.
var buildFolders = []string{"dist", "build", "out", "lib"}

// isLoadedBuild reports whether importers are led into a package's folder, or it has a build's name and the test script or a program may take it.
func isLoadedBuild(v toolchain.View, folder string, mayBeEmbedded bool) bool {
	p, name := npm.Read(v.FS, path.Dir(folder)), path.Base(folder)
	if p == nil {
		return false
	}
	isEntry := slices.ContainsFunc(p.Entries, func(entry string) bool { return runner.IsWithin(entry, folder) })
	return isEntry || slices.Contains(buildFolders, name) && (mayBeEmbedded || strings.Contains(p.Script("test"), name+"/"))
}

func packagesOf(t toolchain.View) (packages []*npm.Package) {
	for _, dir := range t.Projects("package.json") {
		if p := npm.Read(t.FS, dir); p != nil {
			packages = append(packages, p)
		}
	}
	return packages
}

func staleBuilds(t *toolchain.Tree, changed []string, readers func() []string) (dirs []string) {
	packages := packagesOf(t.View)
	if len(packages) > 1 || !slices.Contains(t.Built, ".") {
		changed = slices.Concat(changed, readers()) // a build may read data outside its package
	}
	for _, p := range npm.Affected(packages, changed) {
		if slices.Contains(t.Built, p.Dir) {
			dirs = append(dirs, p.Dir)
		}
	}
	return dirs
}

// hasUsers looks among the packages that need this one by its folder, or by its name in one workspace.
func hasUsers(t *toolchain.Tree, dir string) bool {
	p := npm.Read(t.FS, dir)
	return slices.ContainsFunc(packagesOf(t.View), func(user *npm.Package) bool {
		spec, isNeeded := user.Needs[p.Name]
		_, isLocal := user.LocalPath(spec)
		return isNeeded && (isLocal || user.Root(t.FS).Dir == p.Root(t.FS).Dir)
	})
}

// generators returns those of the innermost packages first.
func generators(t *toolchain.Tree) (commands []runner.Command) {
	for _, p := range slices.Backward(packagesOf(t.View)) {
		commands = append(commands, generatorScripts(t.FS, p)...)
		if prisma := installedAt(t, p.Dir, ".bin/prisma"); prisma != "" && p.Needs["prisma"] != "" {
			commands = append(commands, runner.In(p.Dir, prisma, "generate")...)
		}
	}
	return commands
}

func generatorScripts(tree fs.FS, p *npm.Package) (commands []runner.Command) {
	for _, name := range []string{"generate", "codegen", "postinstall"} {
		if p.Script(name) != "" {
			commands = append(commands, runner.In(p.Dir, p.Manager(tree), "run", name)...)
		}
	}
	return commands
}

// rebuild runs the build script of each package, or else of its workspace. If one fails, the tests that need it fail.
func rebuild(ctx context.Context, t *toolchain.Tree, stale []string) {
	var roots []string // whose own build has run
	for _, dir := range stale {
		refreshCopies(t)
		p := npm.Read(t.FS, dir)
		switch script, root := buildScript(p), p.Root(t.FS); {
		case script != "":
			t.Attempt(ctx, []string{p.Manager(t.FS), "run", script}, dir)
		case root == p && compilesBeforeTests(t.FS, p):
		case buildScript(root) == "":
			t.Gap(`%s has a build but no "build" script to make it from the changed code; put the command under "setup" in the config`, path.Join(dir, "package.json"))
		case !slices.Contains(roots, root.Dir):
			roots = append(roots, root.Dir)
			t.Attempt(ctx, []string{p.Manager(t.FS), "run", buildScript(root)}, root.Dir)
		}
	}
	refreshCopies(t)
}

// compilesBeforeTests reports whether the test script itself makes the package's build.
func compilesBeforeTests(tree fs.FS, p *npm.Package) bool {
	onlyChecksTypes := regexp.MustCompile(`"noEmit"\s*:\s*true`).MatchString(runner.Read(tree, p.Dir, "tsconfig.json"))
	const compilers lang.WordSet = "tsc tsgo babel swc esbuild rollup tsup tsdown webpack"
	return slices.ContainsFunc(shellscript.Commands(p.Script("pretest")+"\n"+p.Script("test")), func(c shellscript.Command) bool {
		if len(c.Words) == 0 || runner.HasFlag(c.Words, "--noEmit") {
			return false
		}
		readsTheUsualConfig := (c.Words[0] == "tsc" || c.Words[0] == "tsgo") && !runner.HasFlag(c.Words, "-p", "--project", "-b", "--build")
		return compilers.Has(c.Words[0]) && (!readsTheUsualConfig || !onlyChecksTypes)
	})
}

func buildScript(p *npm.Package) string {
	for _, name := range []string{"build", "compile", "prepare", "prepack"} {
		if p.Script(name) != "" {
			return name
		}
	}
	return ""
}

// refreshCopies brings up to date each changed package that another loads from an installed copy, not through a link.
func refreshCopies(t *toolchain.Tree) {
	if len(t.Changed) == 0 || !t.Carries("node_modules") {
		return
	}
	packages := packagesOf(t.View)
	affected := npm.Affected(packages, slices.DeleteFunc(slices.Clone(t.Changed), t.IsDoc))
	for _, user := range packages {
		for name, spec := range user.Needs {
			dir, local := user.LocalPath(spec)
			i := slices.IndexFunc(affected, func(p *npm.Package) bool {
				return local && p.Dir == dir || strings.HasPrefix(spec, "workspace:") && p.Name == name
			})
			if i < 0 {
				continue
			}
			source, found := t.Path(affected[i].Dir), installedAt(t, user.Dir, name)
			if found == "" || found == source {
				continue
			}
			if p, inside := runner.Within(found, t.Dir); !inside || !strings.Contains(p, "node_modules/") || replacePackage(found, source) != nil {
				t.Gap("%s loads %s from %s, not from the changed code; put the install command under \"setup\" in the config", user.Dir, name, found)
			}
		}
	}
	slices.Sort(t.Gaps)
}

// replacePackage makes the folder old a copy of source, but for their own dependencies.
func replacePackage(old, source string) error {
	isOwn := func(e os.DirEntry) bool { return e.Name() == "node_modules" || e.Name() == ".git" }
	stale, err := os.ReadDir(old)
	for _, entry := range slices.DeleteFunc(stale, isOwn) {
		err = errors.Join(err, checkpoint.RemoveAll(filepath.Join(old, entry.Name())))
	}
	fresh, readErr := os.ReadDir(source)
	for _, entry := range slices.DeleteFunc(fresh, isOwn) {
		from, to := filepath.Join(source, entry.Name()), filepath.Join(old, entry.Name())
		switch {
		case runner.IsWithin(old, from):
		case entry.IsDir():
			err = errors.Join(err, os.CopyFS(to, os.DirFS(from)))
		case entry.Type().IsRegular():
			err = errors.Join(err, toolchain.CopyFile(from, to, 0o755, nil))
		}
	}
	return errors.Join(err, readErr)
}

// installedAt returns the folder that Node would load name from, for code in dir, or "".
func installedAt(t *toolchain.Tree, dir, name string) string {
	for dir := range lang.Up(dir) {
		if found, err := filepath.EvalSymlinks(t.Path(path.Join(dir, "node_modules", name))); err == nil {
			return found
		}
	}
	return ""
}
