// Package imports finds what an import refers to, by the rules of each language's toolchain.
// It reads manifests and the list of files, never source.
package imports

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"gateloop/checkpoint"
	"gateloop/evidence/lang"
	"gateloop/evidence/lang/registry"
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
	// Rest is what follows the last file in a Rust path: an item, and perhaps something in that.
	Rest []string
	// Package names an External package. With Missing, a package of this name would satisfy the import too.
	Package string
	// Wanted is where a Missing module was looked for, without an extension; "" in the standard library.
	Wanted string
	// Doubt, if set, says why the toolchain may see it otherwise.
	Doubt string
}

// A Resolver resolves imports in one tree. It is safe for concurrent use.
type Resolver struct {
	*Tree
	goMods     memo[*goModule]
	packages   memo[*packageJSON]
	workspaces memo[map[string]string]
	tsconfigs  memo[*tsconfig]
	crates     memo[*crate]
	roots      memo[[]string]
	declared   memo[[]Dependency]
}

// NewResolver returns a resolver for a tree and its files, which are sorted by path. It reads nothing yet.
func NewResolver(tree fs.FS, files []checkpoint.File) *Resolver {
	return &Resolver{Tree: &Tree{fs: tree, files: files}}
}

// Locate resolves imp.Path as written in the file from.
func (r *Resolver) Locate(from string, imp lang.Import) Target {
	var t Target
	switch registry.Of(from).Name.Family() {
	case lang.Go:
		t = r.locateGo(from, imp.Path)
	case lang.Python:
		t = r.locatePython(from, imp.Path)
	case lang.JavaScript:
		t = r.locateScript(from, imp.Path)
	case lang.Rust:
		t = r.locateRust(from, imp)
	case lang.Java:
		t = r.locateJava(imp)
	}
	if t.Status == Missing && t.Wanted != "" && r.Opaque(t.Wanted) {
		return Target{}
	}
	return t
}

// Submodule resolves name as a module inside imp.Path, as in Python's `from package import module`.
func (r *Resolver) Submodule(from string, imp lang.Import, name string) (Target, bool) {
	switch language := registry.Of(from).Name; {
	case language == lang.Rust:
		imp.Path += "::" + name
	case language != lang.Python:
		return Target{}, false
	case strings.HasSuffix(imp.Path, "."):
		imp.Path += name
	default:
		imp.Path += "." + name
	}
	t := r.Locate(from, imp)
	return t, t.Status == Local && len(t.Rest) == 0
}

// Resolve returns the files of this tree that imp, written in the file from, depends on.
func (r *Resolver) Resolve(from string, imp lang.Import) []string {
	t := r.Locate(from, imp)
	if t.Status != Local {
		return nil
	}
	var files []string
	itself := len(imp.Names) == 0
	for _, name := range imp.Names {
		if inner, ok := r.Submodule(from, imp, name); ok {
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
func ModuleName(file string) string {
	name := Stem(file)
	if path.Ext(file) == ".go" || slices.Contains([]string{"__init__", "index", "mod"}, name) {
		return path.Base(path.Dir(file))
	}
	return name
}

// Stem returns a file's name without its folder and extension.
func Stem(file string) string {
	return strings.TrimSuffix(strings.TrimSuffix(path.Base(file), path.Ext(file)), ".d")
}

func local(files ...string) Target { return Target{Status: Local, Files: files} }
