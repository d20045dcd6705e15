package imports

import (
	"io"
	"io/fs"
	"iter"
	"path"
	"slices"
	"sort"
	"strings"
	"sync"

	"gateloop/checkpoint"
	"gateloop/trace/text"
)

// A Tree answers questions about a sorted list of files without building anything of its size up front.
// The root folder is ".".
type Tree struct {
	fs      fs.FS
	files   []checkpoint.File
	once    sync.Once
	byName  map[string][]string
	entries memo[[]string]
	texts   memo[[]byte]
}

// A memo keeps the results of a function of a string.
type memo[V any] struct{ values sync.Map }

func (m *memo[V]) get(key string, compute func() V) V {
	value, known := m.values.Load(key)
	if !known {
		value, _ = m.values.LoadOrStore(key, compute())
	}
	return value.(V)
}

func (t *Tree) search(name string) int {
	return sort.Search(len(t.files), func(i int) bool { return t.files[i].Path >= name })
}

// File returns the file at name.
func (t *Tree) File(name string) (checkpoint.File, bool) {
	if i := t.search(name); i < len(t.files) && t.files[i].Path == name {
		return t.files[i], true
	}
	return checkpoint.File{}, false
}

// Has reports whether name is a file.
func (t *Tree) Has(name string) bool {
	_, ok := t.File(name)
	return ok
}

// Under returns the files at any depth below dir.
func (t *Tree) Under(dir string) []checkpoint.File {
	if dir == "." {
		return t.files
	}
	return t.files[t.search(dir+"/"):t.search(dir+"0")] // '0' follows '/'
}

// In returns the files directly in dir. The caller must not change the result.
func (t *Tree) In(dir string) []string {
	return t.entries.get(dir, func() (files []string) {
		for _, name := range t.Children(dir) {
			if name, isDir := strings.CutSuffix(name, "/"); !isDir {
				files = append(files, path.Join(dir, name))
			}
		}
		return files
	})
}

// Children returns the names in dir. Those of folders end in a slash.
func (t *Tree) Children(dir string) (names []string) {
	skip := len(dir) + 1
	if dir == "." {
		skip = 0
	}
	for files := t.Under(dir); len(files) > 0; {
		name, _, isDir := strings.Cut(files[0].Path[skip:], "/")
		count := 1
		if isDir {
			count = max(len(t.Under(path.Join(dir, name))), 1)
			name += "/"
		}
		names, files = append(names, name), files[count:]
	}
	return names
}

// Named returns the files, in any folder, that have this name. The caller must not change the result.
func (t *Tree) Named(name string) []string {
	t.once.Do(func() {
		t.byName = make(map[string][]string, len(t.files))
		for _, f := range t.files {
			base := f.Path[strings.LastIndexByte(f.Path, '/')+1:]
			t.byName[base] = append(t.byName[base], f.Path)
		}
	})
	return t.byName[name]
}

// Read returns a file's text, or nil if there is none. The caller must not change it.
func (t *Tree) Read(name string) []byte {
	if !t.Has(name) {
		return nil
	}
	return t.texts.get(name, func() []byte {
		file, err := t.fs.Open(name) // fs.ReadFile would ask for the size, which costs a second read.
		if err != nil {
			return nil
		}
		defer file.Close()
		data, _ := io.ReadAll(file)
		return text.Normalize(data)
	})
}

// Opaque reports whether name lies outside the tree, or behind a link or a submodule.
func (t *Tree) Opaque(name string) bool {
	if name == ".." || strings.HasPrefix(name, "../") {
		return true
	}
	for dir := range Up(name) {
		if f, ok := t.File(dir); ok && !f.Mode.IsRegular() {
			return true
		}
	}
	return false
}

// Above returns the nearest file with one of the names in dir or a folder above it, or "".
func (t *Tree) Above(dir string, names ...string) string {
	for dir := range Up(dir) {
		for _, name := range names {
			if file := path.Join(dir, name); t.Has(file) {
				return file
			}
		}
	}
	return ""
}

func (t *Tree) existing(names ...string) []string {
	return slices.DeleteFunc(names, func(name string) bool { return !t.Has(name) })
}

// Up yields dir and each folder above it, the root last.
func Up(dir string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for dir := dir; yield(dir) && dir != "." && dir != "/"; {
			dir = path.Dir(dir)
		}
	}
}
