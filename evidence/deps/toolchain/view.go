package toolchain

import (
	"cmp"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"gateloop/checkpoint"
	"gateloop/executor/proc"
	"gateloop/internal/environ"
)

// A Checkout is what the user's checkout has beside its tracked files. The trees of one base share it.
type Checkout struct {
	Repo *checkpoint.Repo
	// Root is its folder, without links.
	Root string
	// Environ is the user's environment, from which that of each tree starts.
	Environ environ.Changes
	// Carried are the ignored files and folders that new trees get a copy of. Built are the projects whose build is among them.
	Carried, Built []string
	// Environments are the folders that [Ignored.Environments] marks.
	Environments []string
	// IsDoc, IsSource and IsTestPath are those of package paths. IsNative goes by every language's [Sources].
	IsDoc, IsSource, IsTestPath, IsNative func(string) bool
	// Known has what languages have found out about the checkout, for [StateOf].
	Known sync.Map
}

// Home returns a path in the user's home folder.
func (c *Checkout) Home(p string) string { return filepath.Join(c.Environ.Get("HOME"), p) }

// UsersFolder returns the folder that a variable of the user's names, or else the usual one in their home.
func (c *Checkout) UsersFolder(variable, usual string) string {
	return cmp.Or(c.Environ.Get(variable), c.Home(usual))
}

// LookPath returns the user's program of this name, or "".
func (c *Checkout) LookPath(name string) string {
	program, _ := proc.LookPath(proc.Spec{Argv: []string{name}, Dir: "/", Env: c.Environ})
	return program
}

// StateOf returns the one value of a language's own type in a store. It starts as zero.
func StateOf[T any](store *sync.Map) *T {
	state, _ := store.LoadOrStore((*T)(nil), new(T))
	return state.(*T)
}

// A View is a tree as git has it, beside the user's checkout.
type View struct {
	*Checkout
	FS    fs.FS
	Files []checkpoint.File // by path
	// Manifests are those of the user's own projects, in order.
	Manifests []string
}

// Projects returns the folders that hold a manifest of one of these names.
func (v View) Projects(names ...string) (dirs []string) {
	for _, manifest := range v.Manifests {
		if slices.Contains(names, path.Base(manifest)) {
			dirs = append(dirs, path.Dir(manifest))
		}
	}
	slices.Sort(dirs)
	return slices.Compact(dirs)
}

// HasProject reports whether there is a manifest of one of these names.
func (v View) HasProject(names ...string) bool { return len(v.Projects(names...)) > 0 }

// Carries reports whether new trees get a copy of a file or a folder of this name.
func (v View) Carries(name string) bool {
	return slices.ContainsFunc(v.Carried, func(p string) bool { return path.Base(p) == name })
}

// FilesIn returns the files under dir.
func (v View) FilesIn(dir string) []checkpoint.File {
	if dir == "." {
		return v.Files
	}
	first, _ := v.Find(dir + "/")
	end, _ := v.Find(dir + "0") // "0" follows "/"
	return v.Files[first:end]
}

// Find returns where p is, or would be, in Files.
func (v View) Find(p string) (int, bool) {
	return slices.BinarySearchFunc(v.Files, p, func(f checkpoint.File, p string) int { return strings.Compare(f.Path, p) })
}

// Tracks reports whether the tree has the file at a path, or anything under it.
func (v View) Tracks(elements ...string) bool {
	p := path.Join(elements...)
	_, found := v.Find(p)
	return found || len(v.FilesIn(p)) > 0
}
