package checks

import (
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"gateloop/evidence/paths"
	"gateloop/trace/text"
)

// Searches for projects and for tests go breadth first, and stop at this many folders.
// The projects of changed files and the members of workspaces are found at any depth.
const searchLimit = 400

// Detect returns the checks of the project in the folder sub, and of the sub-projects that the changed files affect.
// If sub is in no project and the change affects none below it, it returns those of the outermost ones below it.
func Detect(tree fs.FS, sub string, changed []string) []Check {
	d := &detector{tree: tree, changed: changed, listings: map[string][]fs.DirEntry{}, found: map[string][]Check{}}
	sub = path.Clean(sub)
	for dir := sub; ; dir = path.Dir(dir) {
		if d.addProject(dir) || dir == "." {
			break
		}
	}
	for _, file := range changed {
		for dir := path.Dir(file); dir != "."; dir = path.Dir(dir) {
			if !isExcluded(dir) && d.addProject(dir) {
				break
			}
		}
	}
	if len(d.checks()) == 0 {
		d.search(sub, func(dir string) bool { return dir == sub || !d.addProject(dir) })
	}
	d.addGoDependents()
	return d.checks()
}

type detector struct {
	tree     fs.FS
	changed  []string
	listings map[string][]fs.DirEntry
	found    map[string][]Check // by each folder that was looked at
}

// addProject notes the checks of dir, and reports whether it has any.
func (d *detector) addProject(dir string) bool {
	if _, seen := d.found[dir]; !seen {
		checks := slices.Concat(d.golang(dir), d.python(dir), d.node(dir), d.rust(dir), d.java(dir))
		if !slices.ContainsFunc(checks, func(c Check) bool { return c.Kind == KindTest }) {
			checks = append(checks, d.make(dir)...)
		}
		d.found[dir] = checks
	}
	return len(d.found[dir]) > 0
}

// checks returns what was found, by folder, each check once.
func (d *detector) checks() (all []Check) {
	known := map[string]bool{}
	for _, dir := range slices.Sorted(maps.Keys(d.found)) {
		for _, c := range d.found[dir] {
			if !known[c.identity()] {
				known[c.identity()], all = true, append(all, c)
			}
		}
	}
	slices.SortStableFunc(all, func(a, b Check) int { return strings.Compare(a.Dir, b.Dir) })
	return all
}

// isExcluded reports whether dir holds no project of the user's.
func isExcluded(dir string) bool {
	return paths.IsVendored(dir+"/") || paths.IsTestData(dir+"/") ||
		dir != "." && (strings.Contains("/"+dir, "/_") || strings.Contains("/"+dir, "/."))
}

// search calls enter for root and the folders below it. Where it returns false, the search goes no deeper.
func (d *detector) search(root string, enter func(dir string) bool) {
	queue := []string{root}
	for i := 0; i < len(queue) && i < searchLimit; i++ {
		if dir := queue[i]; enter(dir) {
			for _, entry := range d.list(dir) {
				if entry.IsDir() && len(queue) < searchLimit && !isExcluded(entry.Name()) {
					queue = append(queue, path.Join(dir, entry.Name()))
				}
			}
		}
	}
}

// testFiles returns some of the test files under root that have this extension, but none under a folder to skip.
func (d *detector) testFiles(root, ext string, skip func(dir string) bool) (files []string) {
	const enough = 20
	d.search(root, func(dir string) bool {
		if len(files) >= enough || dir != root && skip(dir) {
			return false
		}
		for _, entry := range d.list(dir) {
			if file := path.Join(dir, entry.Name()); path.Ext(file) == ext && paths.IsTestPath(file) && len(files) < enough {
				files = append(files, file)
			}
		}
		return true
	})
	return files
}

func (d *detector) list(dir string) []fs.DirEntry {
	entries, listed := d.listings[dir]
	if !listed {
		entries, _ = fs.ReadDir(d.tree, dir)
		d.listings[dir] = entries
	}
	return entries
}

// has reports whether dir holds any of the names.
func (d *detector) has(dir string, names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		_, found := slices.BinarySearchFunc(d.list(dir), name, func(e fs.DirEntry, name string) int { return strings.Compare(e.Name(), name) })
		return found
	})
}

// read returns a file's text, or "".
func read(tree fs.FS, name ...string) string {
	data, _ := fs.ReadFile(tree, path.Join(name...))
	return string(text.Normalize(data))
}

func exists(tree fs.FS, name string) bool {
	_, err := fs.Stat(tree, name)
	return err == nil
}

// nearest returns the folder at or above dir that holds name, or "".
func nearest(tree fs.FS, dir, name string) string {
	for ; !exists(tree, path.Join(dir, name)); dir = path.Dir(dir) {
		if dir == "." {
			return ""
		}
	}
	return dir
}
