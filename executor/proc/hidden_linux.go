package proc

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// readable returns paths that together cover all but what is hidden.
// Landlock can only allow, so each folder on the way to a hidden path is replaced by what it holds now.
func (a access) readable() (paths []string) {
	var allow func(path string)
	allow = func(path string) {
		switch {
		case slices.Contains(a.Hide, path):
		case !a.holdsHidden(path):
			paths = append(paths, path)
		default:
			for _, name := range a.namesIn(path) {
				allow(filepath.Join(path, name))
			}
		}
	}
	allow("/")
	for _, path := range a.Read {
		if withinAny(path, a.Hide) {
			allow(path)
		}
	}
	return paths
}

// namesIn lists a folder, less its links: a rule for one would allow its target.
// Of a folder that may be entered but not listed, as /home often is, it returns the names that are known to be needed.
func (a access) namesIn(dir string) (names []string) {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if entry.Type() != fs.ModeSymlink {
			names = append(names, entry.Name())
		}
	}
	if err == nil {
		return names
	}
	for _, path := range slices.Concat(a.Hide, a.Read, existing(filepath.SplitList(os.Getenv("PATH")))) {
		if rest, inside := strings.CutPrefix(path, dir+"/"); inside {
			if name, _, _ := strings.Cut(rest, "/"); !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return names
}
