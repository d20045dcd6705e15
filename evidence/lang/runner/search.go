package runner

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"gateloop/internal/fspath"
	"gateloop/internal/text"
)

// SearchLimit is the most folders that a search for projects or for tests reads, breadth first.
// The projects of changed files and the members of workspaces are found at any depth.
const SearchLimit = 400

// A Search looks for a tree's checks.
type Search struct {
	Tree    fs.FS
	Changed []string
	// IsExcluded reports whether a folder holds no project of the user's. IsTestPath and IsDoc are those of package paths.
	IsExcluded, IsTestPath, IsDoc func(string) bool
	// HasChecks reports whether some were already found in a folder.
	HasChecks func(dir string) bool
	// HasMakeTarget reports whether a Makefile in a folder offers to run the tests.
	HasMakeTarget func(dir string) bool

	listings map[string][]fs.DirEntry
}

// Walk calls enter for root and the folders below it. Where it returns false, the search goes no deeper.
func (s *Search) Walk(root string, enter func(dir string) bool) {
	queue := []string{root}
	for i := 0; i < len(queue) && i < SearchLimit; i++ {
		if dir := queue[i]; enter(dir) {
			for _, entry := range s.List(dir) {
				if entry.IsDir() && len(queue) < SearchLimit && !s.IsExcluded(entry.Name()) {
					queue = append(queue, path.Join(dir, entry.Name()))
				}
			}
		}
	}
}

// TestFiles returns some of the test files under root that have this extension, but none under a folder to skip. skip may be nil.
func (s *Search) TestFiles(root, ext string, skip func(dir string) bool) (files []string) {
	const enough = 20
	s.Walk(root, func(dir string) bool {
		if len(files) >= enough || dir != root && skip != nil && skip(dir) {
			return false
		}
		for _, entry := range s.List(dir) {
			if file := path.Join(dir, entry.Name()); path.Ext(file) == ext && s.IsTestPath(file) && len(files) < enough {
				files = append(files, file)
			}
		}
		return true
	})
	return files
}

// List returns what dir holds, by name.
func (s *Search) List(dir string) []fs.DirEntry {
	if s.listings == nil {
		s.listings = map[string][]fs.DirEntry{}
	}
	entries, listed := s.listings[dir]
	if !listed {
		entries, _ = fs.ReadDir(s.Tree, dir)
		s.listings[dir] = entries
	}
	return entries
}

// Has reports whether dir holds any of the names.
func (s *Search) Has(dir string, names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		_, found := slices.BinarySearchFunc(s.List(dir), name, func(e fs.DirEntry, name string) int { return strings.Compare(e.Name(), name) })
		return found
	})
}

// Read returns a file's text, or "".
func Read(tree fs.FS, name ...string) string {
	data, _ := fs.ReadFile(tree, path.Join(name...))
	return string(text.Normalize(data))
}

// Exists reports whether the tree has a file or a folder.
func Exists(tree fs.FS, name ...string) bool {
	_, err := fs.Stat(tree, path.Join(name...))
	return err == nil
}

// Nearest returns the folder at or above dir that holds any of the names, or "".
func Nearest(tree fs.FS, dir string, names ...string) string {
	for ; !slices.ContainsFunc(names, func(name string) bool { return Exists(tree, dir, name) }); dir = path.Dir(dir) {
		if dir == path.Dir(dir) {
			return ""
		}
	}
	return dir
}

// Within returns p from dir, as a manifest or a config spells that, and reports whether it lies there.
func Within(p, dir string) (string, bool) { return fspath.Inside(p, dir) }

// IsWithin reports whether p lies in dir.
func IsWithin(p, dir string) bool {
	_, inside := Within(p, dir)
	return inside
}
