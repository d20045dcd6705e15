package deps

import (
	"context"
	"errors"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"gateloop/checkpoint"
	"gateloop/evidence/lang/javascript/npm"
	"gateloop/evidence/paths"
)

var storeLine = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`("?storeDir"?: "?).*(/v\d+)`) })

// rewriter returns what a copy of p needs done to it, or nil. pnpm writes absolute paths into two kinds of file.
func (e *Env) rewriter(p string) func(string) string {
	switch {
	case strings.HasSuffix(path.Dir(p), "node_modules/.bin"):
		return func(s string) string {
			if !strings.HasPrefix(s, "#!") {
				return s
			}
			return e.retargetText(s)
		}
	case strings.HasSuffix(p, "node_modules/.modules.yaml"):
		store := strings.ReplaceAll(GetVar(e.Vars, "npm_config_store_dir"), "$", "$$")
		return func(s string) string { return storeLine().ReplaceAllString(s, "${1}"+store+"${2}") }
	}
	return settingsFilter(p)
}

// mayUsePnpm is false for a tree of another package manager, which would warn of pnpm's variables in every command.
func (e *Env) mayUsePnpm() bool {
	dirs := e.layout.dirs("package.json")
	return len(dirs) == 0 || slices.ContainsFunc(dirs, func(dir string) bool {
		return e.tracked(path.Join(dir, "pnpm-lock.yaml")) || e.tracked(path.Join(dir, "pnpm-workspace.yaml")) ||
			exists(filepath.Join(e.found.root, dir, "node_modules", ".modules.yaml"))
	})
}

func (e *Env) packages() (packages []*npm.Package) {
	for _, dir := range e.layout.dirs("package.json") {
		if p := npm.Read(e.tree, dir); p != nil {
			packages = append(packages, p)
		}
	}
	return packages
}

// staleBuilds returns the packages whose build, as the user has it, was made from other sources than the tree's.
// Each comes after those that it uses.
func (e *Env) staleBuilds(ctx context.Context) ([]*npm.Package, error) {
	built := func(dir string) bool {
		return slices.ContainsFunc(e.found.items, func(it item) bool { return it.role == build && it.owner == dir })
	}
	if e.req.Agent || !slices.ContainsFunc(e.found.items, func(it item) bool { return it.role == build }) {
		return nil, nil
	}
	changed, err := e.changes(ctx)
	if err != nil {
		return nil, err
	}
	edits, err := e.req.Installed.edits(ctx, e.req.Tree)
	sources := slices.DeleteFunc(slices.Concat(changed, edits), paths.IsDoc)
	packages := e.packages()
	if len(packages) > 1 || !built(".") {
		sources = append(sources, e.sources().Users(sources)...) // a build may read data outside its package
	}
	return slices.DeleteFunc(npm.Affected(packages, sources), func(p *npm.Package) bool { return !built(p.Dir) }), err
}

// rebuild makes the builds that carry left out, and the generated code that they may need. If one fails, the tests that need it fail.
func (e *Env) rebuild(ctx context.Context) error {
	e.regenerate(ctx)
	stale, err := e.staleBuilds(ctx)
	if err != nil || e.req.Setup != "" {
		return err
	}
	var roots []string // whose own build has run
	for _, p := range stale {
		if err := e.refreshCopies(ctx); err != nil {
			return err
		}
		root := p.Root(e.tree)
		switch script := buildScript(p); {
		case script != "":
			e.attempt(ctx, []string{p.Manager(e.tree), "run", script}, p.Dir)
		case buildScript(root) == "":
			e.gap("%s has a build but no \"build\" script to make it from the changed code; put the command under \"setup\" in the config", path.Join(p.Dir, "package.json"))
		case !slices.Contains(roots, root.Dir):
			roots = append(roots, root.Dir)
			e.attempt(ctx, []string{p.Manager(e.tree), "run", buildScript(root)}, root.Dir)
		}
	}
	return e.refreshCopies(ctx)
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
func (e *Env) refreshCopies(ctx context.Context) error {
	if e.req.Agent || !slices.ContainsFunc(e.found.items, func(it item) bool { return it.role == modules }) {
		return nil
	}
	changed, err := e.changes(ctx)
	if err != nil || len(changed) == 0 {
		return err
	}
	packages := e.packages()
	affected := npm.Affected(packages, slices.DeleteFunc(slices.Clone(changed), paths.IsDoc))
	for _, user := range packages {
		for name, spec := range user.Needs {
			dir, local := user.LocalPath(spec)
			i := slices.IndexFunc(affected, func(p *npm.Package) bool {
				return local && p.Dir == dir || strings.HasPrefix(spec, "workspace:") && p.Name == name
			})
			if i < 0 {
				continue
			}
			source, found := e.path(affected[i].Dir), e.resolveModule(user.Dir, name)
			if found == "" || found == source {
				continue
			}
			if p, inside := paths.Under(found, e.req.Dir); !inside || !strings.Contains(p, "node_modules/") || replacePackage(found, source) != nil {
				e.gap("%s loads %s from %s, not from the changed code; put the install command under \"setup\" in the config", user.Dir, name, found)
			}
		}
	}
	slices.Sort(e.Gaps)
	return nil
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
		switch _, holdsOld := paths.Under(old, from); {
		case holdsOld:
		case entry.IsDir():
			err = errors.Join(err, os.CopyFS(to, os.DirFS(from)))
		case entry.Type().IsRegular():
			err = errors.Join(err, copyFile(from, to, 0o755, nil))
		}
	}
	return errors.Join(err, readErr)
}

// resolveModule returns the folder that Node would load name from, for code in dir.
func (e *Env) resolveModule(dir, name string) string {
	for ; ; dir = path.Dir(dir) {
		if found, err := filepath.EvalSymlinks(e.path(path.Join(dir, "node_modules", name))); err == nil || dir == "." {
			return found
		}
	}
}
