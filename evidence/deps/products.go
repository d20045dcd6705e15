package deps

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"gateloop/evidence/deps/origin"
	"gateloop/evidence/lang/javascript/npm"
	"gateloop/evidence/paths"
	"gateloop/internal/text"
)

// product is a carried file or folder that a program may have made from tracked files.
type product struct {
	origin.Product
	modified []time.Time // of each of its files, in the user's checkout and so in the copy
}

// staleProduct is one that was made before the tree's version of source.
type staleProduct struct {
	product
	source string
	// read is set once a check has opened it, or may have had its content by another way.
	read bool
}

func (s staleProduct) gap() string {
	return fmt.Sprintf("%s was built before %s changed, so the checks may have loaded old code; "+
		"put the command that builds it under \"setup\" in the config", s.Path, s.source)
}

// products returns those of an item. A Node package's build is not among them: it is made again.
func (it item) products() []product {
	name := path.Base(it.path)
	switch {
	case it.role == modules:
		return generatedModules(it.path, it.entry)
	case it.role == build, it.role == packages, name == "vendor", strings.HasSuffix(name, ".egg-info"), path.Base(path.Dir(it.path)) == ".yarn":
		return nil
	}
	return newProduct(it.path, it.entry)
}

// generatedModules returns the folders in a node_modules that no package manager made, as it gives each a package.json.
func generatedModules(dir string, e *entry) (found []product) {
	for _, child := range e.children {
		p := dir + "/" + child.name
		isPackage := slices.ContainsFunc(child.children, func(c *entry) bool { return c.name == "package.json" })
		holdsPackages := child.name[0] == '@' || e.name == ".pnpm" || child.name == ".pnpm" || child.name == "node_modules"
		switch {
		case !child.mode.IsDir() || isPackage || child.name == ".bin":
		case holdsPackages:
			found = append(found, generatedModules(p, child)...)
		default:
			found = append(found, newProduct(p, child)...)
		}
	}
	return found
}

// newProduct returns the product at p, unless all its files are such as no source makes stale.
func newProduct(p string, e *entry) []product {
	made := product{Product: origin.Product{Path: p}}
	var add func(string, *entry)
	add = func(p string, e *entry) {
		for _, child := range e.children {
			add(p+"/"+child.name, child)
		}
		isVersion := slices.Contains(origin.Words(e.name), "version") && !origin.IsCompiled(e.name)
		isSetting := paths.IsLockfile(e.name) || text.HasAnyPrefix(e.name, ".env", ".pnp.", "go.work") || path.Ext(e.name) == ".env"
		if e.mode.IsRegular() && !isVersion && !isSetting {
			made.Files, made.modified = append(made.Files, p), append(made.modified, e.modified)
		}
	}
	if add(p, e); len(made.Files) == 0 {
		return nil
	}
	return []product{made}
}

// sources returns the finder of what the tree's files are made from.
func (e *Env) sources() *origin.Finder {
	if e.layout.origins == nil {
		e.layout.origins = origin.NewFinder(e.req.Dir, e.layout.files)
	}
	return e.layout.origins
}

// findStale adds a gap for each product of the carried items that may have been made from another version of a file of the tree.
func (e *Env) findStale(ctx context.Context, carried []item) error {
	if e.req.Agent || e.req.Setup != "" {
		return nil
	}
	changed, err := e.changes(ctx)
	if err != nil || len(changed) == 0 {
		return err
	}
	// A build that is kept from tree to tree has a product in it, and need not open it again.
	keptBuild := slices.ContainsFunc(e.found.items, func(it item) bool { return it.role == build }) ||
		len(e.layout.dirs("Cargo.toml", "pom.xml", "build.gradle", "build.gradle.kts")) > 0
	for _, it := range carried {
		for _, p := range it.products() {
			for _, source := range e.sources().MayMake(p.Product, changed) {
				edits, err := e.req.Installed.edits(ctx, e.req.Tree)
				if err != nil {
					return err
				}
				// The user may have made this very change, and built since.
				info, err := os.Stat(filepath.Join(e.found.root, source))
				if slices.Contains(edits, source) || err != nil || info.ModTime().After(slices.MaxFunc(p.modified, time.Time.Compare)) {
					e.markStale(staleProduct{product: p, source: source, read: keptBuild || slices.ContainsFunc(p.Files, origin.IsNative)})
					break
				}
			}
		}
	}
	return nil
}

func (e *Env) markStale(s staleProduct) {
	e.slot.stale = append(e.slot.stale, s)
	e.gap("%s", s.gap())
	if e.plainParent(s.source) {
		touch(e.path(s.source)) // so that make sees it too
	}
}

func touch(file string) {
	now := unix.NsecToTimeval(time.Now().UnixNano())
	_ = unix.Lutimes(file, []unix.Timeval{now, now})
}

// DropRemade takes back the gaps of the stale products that a command has since made anew.
func (e *Env) DropRemade() {
	e.slot.stale = slices.DeleteFunc(e.slot.stale, func(s staleProduct) bool {
		for i, file := range s.Files {
			if info, err := os.Lstat(e.path(file)); err == nil && info.ModTime().After(s.modified[i]) {
				e.Gaps = slices.DeleteFunc(e.Gaps, func(gap string) bool { return gap == s.gap() })
				return true
			}
		}
		return false
	})
}

// StaleFiles returns the full paths of the files of the stale products.
func (e *Env) StaleFiles() (files []string) {
	for _, s := range e.slot.stale {
		for _, file := range s.Files {
			files = append(files, e.path(file))
		}
	}
	return files
}

// NoteRead takes those of [Env.StaleFiles] that a command opened. A stale product is a gap only from the first command that opens it.
func (e *Env) NoteRead(opened []string) {
	opened = slices.Sorted(slices.Values(opened))
	for i := range e.slot.stale {
		s := &e.slot.stale[i]
		s.read = s.read || slices.ContainsFunc(s.Files, func(file string) bool { _, found := slices.BinarySearch(opened, e.path(file)); return found })
		if e.Gaps = slices.DeleteFunc(e.Gaps, func(gap string) bool { return gap == s.gap() }); s.read {
			e.gap("%s", s.gap())
		}
	}
}

// regenerate runs the generators of the Node packages around the sources of stale products, until those are made anew.
func (e *Env) regenerate(ctx context.Context) {
	e.DropRemade() // an install may have done it
	if len(e.slot.stale) == 0 {
		return
	}
	for _, p := range slices.Backward(e.packages()) {
		for _, argv := range e.generators(p) {
			if slices.ContainsFunc(e.slot.stale, func(s staleProduct) bool { _, in := paths.Under(s.source, p.Dir); return in }) && e.attempt(ctx, argv, p.Dir) {
				e.DropRemade()
			}
		}
	}
}

func (e *Env) generators(p *npm.Package) (commands [][]string) {
	for _, name := range []string{"generate", "codegen", "postinstall"} {
		if p.Script(name) != "" {
			commands = append(commands, []string{p.Manager(e.tree), "run", name})
		}
	}
	if prisma := e.resolveModule(p.Dir, ".bin/prisma"); prisma != "" && p.Needs["prisma"] != "" {
		commands = append(commands, []string{prisma, "generate"})
	}
	return commands
}
