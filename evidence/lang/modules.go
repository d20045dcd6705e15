package lang

import (
	"path"
	"slices"
	"strings"
)

// Modules says what manifests declare, and where imports lead. Any function may be nil.
type Modules struct {
	// ListsDependencies reports whether Dependencies can read the file.
	ListsDependencies func(file string) bool
	// Dependencies returns the version, as written, of each package that a manifest asks for. It reports false if the file does not parse.
	Dependencies func(p *Project, manifest string) (map[string]string, bool)
	// Scope says which manifests count for a file.
	Scope ManifestScope
	// Declares takes the place of [Project.Declares] where more than the manifests' lists decides.
	Declares func(p *Project, from, pkg string) bool
	// Provides reports whether the dependency is one that is imported as pkg. Without it, the names must be the same.
	Provides func(dependency, pkg string) bool
	// ImportWord returns a word that the files which import a dependency are likely to hold. Without it, that is its name.
	ImportWord func(dependency string) string
	// Pinned returns the packages that a lockfile installs, in a language that lets code import them undeclared.
	Pinned func(p *Project, lockfile string) []string

	// Locate resolves imp.Path as written in the file from, by the toolchain's rules. It reads manifests and the list of files, never source.
	Locate func(p *Project, from string, imp Import) Target
	// Standard has the names of the standard library's modules, which an import may write after StandardPrefix.
	Standard       WordSet
	StandardPrefix string
	// Separator stands between the elements of an import's path. It is empty where that is a file's path.
	Separator string
	// Submodules means that a name which is taken from a module may be a module inside it.
	Submodules bool
	// FolderStems are the names, without an extension, of the files that an import of their folder loads.
	FolderStems []string
	// SeesSiblings means that a file uses the definitions of the others in its folder without an import.
	SeesSiblings bool
	// PackageIsFolder means that an import takes a whole folder, in which it does not matter which file defines a name.
	PackageIsFolder bool
	// ImportPath returns the only path by which file can be imported, in a language that has but one.
	ImportPath func(p *Project, file string) string
	// ForwardsAll means that a file offers all that it imports, whether it means to or not.
	ForwardsAll bool
	// ListsExports reports whether the names that file offers but does not define are part of its interface.
	ListsExports func(file string) bool
	// IsPrivate reports whether other projects are not to import file, whose Package is pkg.
	IsPrivate func(file, pkg string) bool

	// MayUse returns the files that may depend on file, in any order and without parsing any. Without it, they are those that hold its ModuleName.
	MayUse func(p *Project, file string) []string
	// Unspelled returns the ways in which an import can start that leads to file and does not hold its ModuleName.
	Unspelled func(p *Project, file string) []string
	// Depends reports whether user depends on file, given whether it imports it. Without it, that alone decides.
	Depends func(p *Project, user, file string, imported bool) bool
}

// Status says where an import leads.
type Status int

// The statuses.
const (
	Unknown  Status = iota // the toolchain would need something that the tree does not hold
	Local                  // to this tree
	Standard               // to the standard library
	External               // to a package from elsewhere, declared or not
	Missing                // to a place in this tree, or in the standard library, where nothing is
)

// A Target is what an import's Path refers to.
type Target struct {
	Status Status
	// Files make up a Local module. A namespace package or a compiled extension has none.
	Files []string
	// Rest is what follows the last file in a path that goes on inside it: an item, and perhaps something in that.
	Rest []string
	// Package names an External package. With Missing, a package of this name would satisfy the import too.
	Package string
	// Wanted is where a Missing module was looked for, without an extension; "" in the standard library.
	Wanted string
	// Doubt, if set, says why the toolchain may see it otherwise.
	Doubt string
}

// InFiles returns the Local target that the files make up.
func InFiles(files ...string) Target { return Target{Status: Local, Files: files} }

// Locate resolves imp.Path as written in the file from.
func (p *Project) Locate(from string, imp Import) Target {
	locate := p.Of(from).Modules.Locate
	if locate == nil {
		return Target{}
	}
	t := locate(p, from, imp)
	if t.Status == Missing && t.Wanted != "" && p.Opaque(t.Wanted) {
		return Target{}
	}
	return t
}

// Submodule resolves name as a module inside imp.Path, and reports whether it is one of the project's.
func (p *Project) Submodule(from string, imp Import, name string) (Target, bool) {
	modules := &p.Of(from).Modules
	if !modules.Submodules {
		return Target{}, false
	}
	imp.Path = strings.TrimSuffix(imp.Path, modules.Separator) + modules.Separator + name
	t := p.Locate(from, imp)
	return t, t.Status == Local && len(t.Rest) == 0
}

// Resolve returns the files of this tree that imp, written in the file from, depends on.
func (p *Project) Resolve(from string, imp Import) []string {
	t := p.Locate(from, imp)
	if t.Status != Local {
		return nil
	}
	var files []string
	itself := len(imp.Names) == 0
	for _, name := range imp.Names {
		if inner, ok := p.Submodule(from, imp, name); ok {
			files = append(files, inner.Files...)
		} else {
			itself = true
		}
	}
	if itself {
		files = append(files, t.Files...)
	}
	slices.Sort(files)
	return slices.DeleteFunc(slices.Compact(files), func(file string) bool { return file == from })
}

// ModuleName returns the word by which an import most often names the file: its stem, or its folder's name.
func (l *Language) ModuleName(file string) string {
	if l.Modules.PackageIsFolder || l.StandsForFolder(file) {
		return path.Base(path.Dir(file))
	}
	return Stem(file)
}

// StandsForFolder reports whether file is what an import of its folder loads.
func (l *Language) StandsForFolder(file string) bool {
	return slices.Contains(l.Modules.FolderStems, Stem(file))
}

// LastWord returns the last element of an import's path, without an extension.
func (l *Language) LastWord(imp Import) string {
	separator := l.Modules.Separator
	if namesFile := separator == "" || imp.Mod && !strings.Contains(imp.Path, separator); namesFile {
		return Stem(imp.Path)
	}
	return imp.Path[strings.LastIndexAny(imp.Path, separator)+1:]
}
