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

	"gateloop/evidence/deps/origin"
	"gateloop/evidence/deps/toolchain"
	"gateloop/evidence/lang/registry"
	"gateloop/evidence/lang/runner"
	"gateloop/evidence/paths"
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

// products returns those of an item. A project's build is not among them: it is made again.
func (it item) products() []product {
	for _, tools := range registry.Toolchains {
		if p := tools.Ignored.Packages; p != nil && it.role == packages && path.Base(it.path) == p.Folder {
			return generatedPackages(p, it.path, it.entry)
		}
	}
	if it.role == build || it.role == packages || it.role == versions || path.Base(it.path) == "vendor" || isMetadata(it.path, it.entry.mode.IsDir()) {
		return nil
	}
	return newProduct(it.path, it.entry, false)
}

// generatedPackages returns the folders among the installed ones that no package manager made, as it gives each a manifest.
func generatedPackages(kind *toolchain.Packages, dir string, e *entry) (found []product) {
	for _, child := range e.children {
		isPackage := slices.ContainsFunc(child.children, func(c *entry) bool { return c.name == kind.Manifest })
		switch p := dir + "/" + child.name; {
		case !child.mode.IsDir() || isPackage || child.name == kind.Commands:
		case child.name == kind.Folder || endsWith(p, kind.Groups):
			found = append(found, generatedPackages(kind, p, child)...)
		default:
			found = append(found, newProduct(p, child, true)...)
		}
	}
	return found
}

// newProduct returns the product at p, unless all its files are such as no source makes stale.
func newProduct(p string, e *entry, amongPackages bool) []product {
	made := product{Product: origin.Product{Path: p, AmongPackages: amongPackages}}
	var add func(string, *entry)
	add = func(p string, e *entry) {
		for _, child := range e.children {
			add(p+"/"+child.name, child)
		}
		isVersion := slices.Contains(origin.Words(e.name), "version") && !origin.IsCompiled(e.name)
		isSetting := paths.IsLockfile(e.name) || isMetadata(p, false) || strings.HasPrefix(e.name, ".env") || path.Ext(e.name) == ".env"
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
	if e.origins == nil {
		e.origins = origin.NewFinder(e.Dir, e.Files)
	}
	return e.origins
}

// findStale adds a gap for each product of the carried items that may have been made from another version of a file of the tree.
func (e *Env) findStale(ctx context.Context, carried []item) error {
	if e.Setup != "" || len(e.Changed) == 0 {
		return nil
	}
	// A build that is kept from tree to tree has a product in it, and need not open it again.
	keptBuild := len(e.Built) > 0 || e.HasProject(incremental...)
	for _, it := range carried {
		for _, p := range it.products() {
			for _, source := range e.sources().MayMake(p.Product, e.Changed) {
				edits, err := e.req.Installed.edits(ctx, e.req.Tree)
				if err != nil {
					return err
				}
				// The user may have made this very change, and built since.
				info, err := os.Stat(filepath.Join(e.Root, source))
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
	e.stale = append(e.stale, s)
	e.Gap("%s", s.gap())
	if e.HasPlainParent(s.source) {
		toolchain.Touch(e.Path(s.source)) // so that make sees it too
	}
}

// DropRemade takes back the gaps of the stale products that a command has since made anew.
func (e *Env) DropRemade() {
	e.stale = slices.DeleteFunc(e.stale, func(s staleProduct) bool {
		for i, file := range s.Files {
			if info, err := os.Lstat(e.Path(file)); err == nil && info.ModTime().After(s.modified[i]) {
				e.Gaps = slices.DeleteFunc(e.Gaps, func(gap string) bool { return gap == s.gap() })
				return true
			}
		}
		return false
	})
}

// StaleFiles returns the full paths of the files of the stale products.
func (e *Env) StaleFiles() (files []string) {
	for _, s := range e.stale {
		for _, file := range s.Files {
			files = append(files, e.Path(file))
		}
	}
	return files
}

// NoteRead takes those of [Env.StaleFiles] that a command opened. A stale product is a gap only from the first command that opens it.
func (e *Env) NoteRead(opened []string) {
	opened = slices.Sorted(slices.Values(opened))
	for i := range e.stale {
		s := &e.stale[i]
		s.read = s.read || slices.ContainsFunc(s.Files, func(file string) bool { _, found := slices.BinarySearch(opened, e.Path(file)); return found })
		if e.Gaps = slices.DeleteFunc(e.Gaps, func(gap string) bool { return gap == s.gap() }); s.read {
			e.Gap("%s", s.gap())
		}
	}
}

// regenerate runs a language's generators around the sources of stale products, until those are made anew.
func (e *Env) regenerate(ctx context.Context, tools *toolchain.Tools) {
	if e.DropRemade(); len(e.stale) == 0 || tools.Builds.Generators == nil { // an install may have done it
		return
	}
	for _, c := range tools.Builds.Generators(&e.Tree) {
		if slices.ContainsFunc(e.stale, func(s staleProduct) bool { return runner.IsWithin(s.source, c.Dir) }) && e.Attempt(ctx, c.Argv, c.Dir) {
			e.DropRemade()
		}
	}
}
