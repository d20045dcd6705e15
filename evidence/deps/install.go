package deps

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"gateloop/evidence/lang/javascript/npm"
	"gateloop/evidence/paths"
	"gateloop/executor/proc"
)

// installChanged gives a change of dependencies its own install, over the tree's copies.
// Go, Cargo, Maven and Gradle fetch as they build.
func (e *Env) installChanged(ctx context.Context) error {
	if e.req.Agent || e.req.Setup != "" || !e.layout.python && len(e.layout.dirs("package.json")) == 0 {
		return nil
	}
	changed, err := e.changes(ctx)
	if err != nil {
		return err
	}
	changed = slices.DeleteFunc(slices.Clone(changed), func(file string) bool { return paths.IsVendored(file) || paths.IsTestData(file) })
	if err := e.installNode(ctx, changed); err != nil {
		return err
	}
	return e.installPython(ctx, changed)
}

// install is how the dependencies of one project are installed.
type install struct {
	file, dir string // the file that calls for it, and where it runs
	// commands run in order, until one fails.
	commands [][]string
	// lock is the lockfile that it must follow, if any. refusals are what its tool prints if that disagrees with the manifest.
	lock     string
	refusals []string
	relock   string // the command that mends it
}

// runInstall adds a gap if the install fails. A lockfile that is out of date is a [*SetupError], since a clean checkout cannot be installed.
func (e *Env) runInstall(ctx context.Context, in install) error {
	for _, argv := range in.commands {
		output, ok := e.run(ctx, argv, in.dir)
		name := proc.Join(argv[:min(len(argv), shownWords)])
		switch {
		case ok:
			continue
		case in.lock != "" && slices.ContainsFunc(in.refusals, func(refusal string) bool { return strings.Contains(output, refusal) }):
			output, _, _ = strings.Cut(output, "npm error Clean install a project") // where its manual starts
			return in.outOfDate(name, output)
		}
		e.Notes += fmt.Sprintf("`%s` failed in %s:\n%s\n", name, in.dir, strings.TrimSpace(output))
		e.gap("%s changes the dependencies, but `%s` failed, so the checks ran with the old ones", in.file, name)
		break
	}
	return ctx.Err()
}

// shownWords is how much of an install's command names it. The rest are lists and temporary files.
const shownWords = 4

func (in install) outOfDate(command, output string) error {
	cause := fmt.Sprintf("%s does not agree with its manifest, so a frozen install fails; run `%s` and keep the new lockfile", in.lock, in.relock)
	return &SetupError{Command: command, Output: strings.TrimSpace(output), Cause: cause}
}

// installNode installs each workspace in which the change alters the dependencies or the lockfile.
func (e *Env) installNode(ctx context.Context, changed []string) error {
	var done []string
	for _, file := range changed {
		name := path.Base(file)
		if name != "package.json" && name != "pnpm-workspace.yaml" && path.Base(paths.ManifestOf(file)) != "package.json" {
			continue
		}
		p := npm.Read(e.tree, path.Dir(file))
		if p == nil {
			continue
		}
		root, old := p.Root(e.tree), npm.Read(e.req.Repo.FS(ctx, e.req.Base), p.Dir)
		sameNeeds := old != nil && old.Install == p.Install || old == nil && p.Install == "" && root == p
		if name == "package.json" && sameNeeds || slices.Contains(done, root.Dir) {
			continue
		}
		done = append(done, root.Dir)
		if err := e.runInstall(ctx, e.nodeInstall(file, root)); err != nil {
			return err
		}
	}
	return nil
}

// nodeInstall returns a workspace's install, which is frozen if the tree has its manager's lockfile.
func (e *Env) nodeInstall(file string, root *npm.Package) install {
	manager := root.Manager(e.tree)
	in := install{file: file, dir: root.Dir, relock: manager + " install"}
	findLock := func(names ...string) {
		for _, name := range names {
			if e.tracked(path.Join(root.Dir, name)) {
				in.lock = path.Join(root.Dir, name)
			}
		}
	}
	argv := []string{manager, "install"}
	var frozen, loose []string
	switch {
	case manager == "npm":
		findLock("package-lock.json", "npm-shrinkwrap.json")
		e.lendTarballs(root.Dir)
		in.refusals = []string{"npm help ci"} // the end of a manual that may push the cause out of what we keep
		options := []string{"--no-audit", "--no-fund", "--prefer-offline"}
		argv, frozen = append(argv, options...), []string{"--no-save"}
		if in.lock != "" { // a real `npm ci` would delete all that is installed
			in.commands = [][]string{append([]string{"npm", "ci", "--dry-run", "--ignore-scripts"}, options...)}
		}
	case manager == "pnpm":
		findLock("pnpm-lock.yaml")
		in.refusals = []string{"ERR_PNPM_OUTDATED_LOCKFILE", "ERR_PNPM_LOCKFILE_CONFIG_MISMATCH"}
		argv = append(argv, "--prefer-offline", "--config.confirmModulesPurge=false")
		frozen, loose = []string{"--frozen-lockfile"}, []string{"--no-frozen-lockfile"}
	case manager == "bun":
		findLock("bun.lockb", "bun.lock")
		in.refusals, frozen = []string{"lockfile is frozen"}, []string{"--frozen-lockfile"}
	case root.UsesModernYarn(e.tree):
		findLock("yarn.lock")
		_ = lend(envOr("YARN_GLOBAL_FOLDER", home(".yarn/berry"))+"/cache", e.downloads("yarn")+"/cache") // or they are downloaded
		in.refusals, frozen, loose = []string{"YN0028"}, []string{"--immutable"}, []string{"--no-immutable"}
	default:
		findLock("yarn.lock")
		in.refusals, frozen = []string{"lockfile needs to be updated"}, []string{"--frozen-lockfile"}
	}
	if in.lock == "" {
		frozen = loose
	}
	in.commands = append(in.commands, append(argv, frozen...))
	return in
}
