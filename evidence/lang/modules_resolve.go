package lang

import (
	"path"
	"slices"
	"strings"
)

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
