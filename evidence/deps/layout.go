package deps

import (
	"context"
	"path"
	"slices"
	"strings"

	"gateloop/checkpoint"
	"gateloop/evidence/deps/origin"
	"gateloop/evidence/paths"
)

// layout is where a tree's projects are.
type layout struct {
	files     []checkpoint.File
	manifests []string       // of the user's own projects, in order
	python    bool           // it has a Python project or Python tests
	origins   *origin.Finder // once needed
}

func readLayout(ctx context.Context, repo *checkpoint.Repo, tree checkpoint.ID) (*layout, error) {
	files, err := repo.Files(ctx, tree)
	l := &layout{files: files}
	for _, f := range files {
		if paths.IsManifest(f.Path) && !paths.IsVendored(f.Path) && !paths.IsTestData(f.Path) {
			l.manifests = append(l.manifests, f.Path)
			l.python = l.python || isPythonManifest(f.Path)
		}
		l.python = l.python || strings.HasSuffix(f.Path, ".py") && paths.IsTestPath(f.Path)
	}
	return l, err
}

// dirs returns the folders that hold a manifest of one of these names.
func (l *layout) dirs(names ...string) (dirs []string) {
	for _, manifest := range l.manifests {
		if slices.Contains(names, path.Base(manifest)) {
			dirs = append(dirs, path.Dir(manifest))
		}
	}
	slices.Sort(dirs)
	return slices.Compact(dirs)
}

// in returns the files under dir.
func (l *layout) in(dir string) []checkpoint.File {
	if dir == "." {
		return l.files
	}
	first, _ := l.find(dir + "/")
	end, _ := l.find(dir + "0") // "0" follows "/"
	return l.files[first:end]
}

func (l *layout) find(p string) (int, bool) {
	return slices.BinarySearchFunc(l.files, p, func(f checkpoint.File, p string) int { return strings.Compare(f.Path, p) })
}

// around returns the folders with such a manifest that a command in dir may build:
// the nearest at or above dir, and all below it.
func (l *layout) around(dir, manifest string) (dirs []string) {
	nearest := ""
	for _, project := range l.dirs(manifest) {
		if _, above := paths.Under(dir, project); above {
			if nearest == "" || nearest == "." || len(project) > len(nearest) {
				nearest = project
			}
		} else if _, below := paths.Under(project, dir); below {
			dirs = append(dirs, project)
		}
	}
	if nearest != "" {
		dirs = append(dirs, nearest)
	}
	return dirs
}
