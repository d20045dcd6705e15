package lang

import (
	"io"
	"io/fs"
	"iter"
	"path"
	"slices"
	"sort"
	"strings"
	"sync"

	"github.com/go-git/go-git/v5/plumbing/format/gitignore"

	"gateloop/checkpoint"
	"gateloop/internal/text"
)

// A Project is one tree of files, as languages see it. It is safe for concurrent use.
// It builds nothing of the tree's size up front. The root folder is ".".
type Project struct {
	Roles
	// Sources is nil where only imports are resolved, which takes no source.
	Sources
	// FS holds the files as they are stored.
	FS fs.FS

	files  []checkpoint.File
	cached sync.Map
}

// Roles are functions of packages registry and paths. They go by all languages, so no language can import them.
type Roles struct {
	Of, Ecosystem                                     func(file string) *Language
	IsTestPath, IsTestSupport, IsTestData, IsVendored func(file string) bool
}

// Sources tells what is in a project's files.
type Sources interface {
	// Parse returns the syntax of each file. One that is no source gives an empty File.
	Parse(files ...string) []*File
	// Containing returns, sorted, the project's own files that hold every identifier in name.
	Containing(name string) []string
}

// NewProject returns the project with these files, which are sorted by path. It reads nothing yet.
func NewProject(tree fs.FS, files []checkpoint.File, roles Roles) *Project {
	return &Project{Roles: roles, FS: tree, files: files}
}

// Cached returns what compute gave when p was first asked for this kind of value and this key. The caller must not change it.
func Cached[V any](p *Project, kind, key string, compute func() V) V {
	value, known := p.cached.Load([2]string{kind, key})
	if !known {
		value, _ = p.cached.LoadOrStore([2]string{kind, key}, compute())
	}
	return value.(V)
}

func (p *Project) search(name string) int {
	return sort.Search(len(p.files), func(i int) bool { return p.files[i].Path >= name })
}

// File returns the file at name.
func (p *Project) File(name string) (checkpoint.File, bool) {
	if i := p.search(name); i < len(p.files) && p.files[i].Path == name {
		return p.files[i], true
	}
	return checkpoint.File{}, false
}

// Has reports whether name is a file.
func (p *Project) Has(name string) bool {
	_, ok := p.File(name)
	return ok
}

// Under returns the files at any depth below dir.
func (p *Project) Under(dir string) []checkpoint.File {
	if dir == "." {
		return p.files
	}
	return p.files[p.search(dir+"/"):p.search(dir+"0")] // '0' follows '/'
}

// WithStem returns the files whose path is base, a dot and anything more.
func (p *Project) WithStem(base string) []checkpoint.File {
	return p.files[p.search(base+"."):p.search(base+"/")] // '/' follows '.'
}

// Paths returns the paths of the files at any depth below dir.
func (p *Project) Paths(dir string) (files []string) {
	for _, f := range p.Under(dir) {
		files = append(files, f.Path)
	}
	return files
}

// Siblings returns the files in the folder of file that are in its language, itself included.
func (p *Project) Siblings(file string) []string {
	language := p.Of(file)
	return slices.DeleteFunc(slices.Clone(p.In(path.Dir(file))), func(other string) bool { return p.Of(other) != language })
}

// In returns the files directly in dir. The caller must not change the result.
func (p *Project) In(dir string) []string {
	return Cached(p, "files in", dir, func() (files []string) {
		for _, name := range p.Children(dir) {
			if !strings.HasSuffix(name, "/") {
				files = append(files, path.Join(dir, name))
			}
		}
		return files
	})
}

// Children returns the names in dir. Those of folders end in a slash.
func (p *Project) Children(dir string) (names []string) {
	skip := len(dir) + 1
	if dir == "." {
		skip = 0
	}
	for files := p.Under(dir); len(files) > 0; {
		name, _, isDir := strings.Cut(files[0].Path[skip:], "/")
		count := 1
		if isDir {
			count = max(len(p.Under(path.Join(dir, name))), 1)
			name += "/"
		}
		names, files = append(names, name), files[count:]
	}
	return names
}

// Named returns the files, in any folder, that have this name. The caller must not change the result.
func (p *Project) Named(name string) []string {
	return Cached(p, "files by name", "", func() map[string][]string {
		byName := make(map[string][]string, len(p.files))
		for _, f := range p.files {
			byName[path.Base(f.Path)] = append(byName[path.Base(f.Path)], f.Path)
		}
		return byName
	})[name]
}

// Read returns a file's text, or nil if there is none. The caller must not change it.
func (p *Project) Read(name string) []byte {
	if !p.Has(name) {
		return nil
	}
	return Cached(p, "text", name, func() []byte {
		file, err := p.FS.Open(name) // fs.ReadFile would ask for the size, which costs a second read.
		if err != nil {
			return nil
		}
		defer file.Close()
		data, _ := io.ReadAll(file)
		return text.Normalize(data)
	})
}

// Opaque reports whether name lies outside the tree, or behind a link or a submodule.
func (p *Project) Opaque(name string) bool {
	if name == ".." || strings.HasPrefix(name, "../") {
		return true
	}
	for dir := range Up(name) {
		if f, ok := p.File(dir); ok && !f.Mode.IsRegular() {
			return true
		}
	}
	return false
}

// Above returns the nearest file with one of the names in dir or a folder above it, or "".
func (p *Project) Above(dir string, names ...string) string {
	for dir := range Up(dir) {
		for _, name := range names {
			if file := path.Join(dir, name); p.Has(file) {
				return file
			}
		}
	}
	return ""
}

// Existing returns those of the names that are files.
func (p *Project) Existing(names ...string) []string {
	return slices.DeleteFunc(names, func(name string) bool { return !p.Has(name) })
}

// Ignores reports whether the tree's .gitignore files cover any of the paths, which share a folder.
func (p *Project) Ignores(names ...string) bool {
	var patterns []gitignore.Pattern
	for _, dir := range slices.Backward(slices.Collect(Up(path.Dir(names[0])))) {
		domain := strings.Split(dir, "/")
		if dir == "." {
			domain = nil
		}
		for line := range strings.SplitSeq(string(p.Read(path.Join(dir, ".gitignore"))), "\n") {
			if strings.TrimSpace(line) != "" && line[0] != '#' {
				patterns = append(patterns, gitignore.ParsePattern(line, domain))
			}
		}
	}
	return slices.ContainsFunc(names, func(name string) bool { return gitignore.NewMatcher(patterns).Match(strings.Split(name, "/"), false) })
}

// Stem returns a file's name without its folder and extension, or the ".d" that marks declarations.
func Stem(file string) string {
	return strings.TrimSuffix(strings.TrimSuffix(path.Base(file), path.Ext(file)), ".d")
}

// Up yields dir and each folder above it, the root last.
func Up(dir string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for dir := dir; yield(dir) && dir != "." && dir != "/"; {
			dir = path.Dir(dir)
		}
	}
}
