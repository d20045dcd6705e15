package paths

import (
	"cmp"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// Match reports whether p, or a folder that holds it, matches one of the user's globs.
// As in .gitignore, a glob with no slash before its end matches at any depth.
// Letter case is ignored, as it is by the file systems of macOS.
func Match(p string, globs ...string) bool {
	p = strings.ToLower(strings.TrimSuffix(p, "/"))
	for _, glob := range globs {
		glob = strings.ToLower(strings.TrimSuffix(glob, "/"))
		anywhere := !strings.Contains(glob, "/")
		if glob = strings.TrimPrefix(path.Clean(glob), "/"); glob == "." {
			return true
		}
		literal := bracketed(glob)
		for at := p; at != "." && at != "/"; at = path.Dir(at) {
			name := at
			if anywhere {
				name = path.Base(at)
			}
			if name == glob || doublestar.MatchUnvalidated(glob, name) || literal != glob && doublestar.MatchUnvalidated(literal, name) {
				return true
			}
		}
	}
	return false
}

// bracketed returns the glob with its brackets as plain text: app/[id]/** may mean the folder of that name.
func bracketed(glob string) string {
	if strings.Contains(glob, `\`) {
		return glob
	}
	return strings.ReplaceAll(glob, "[", `\[`)
}

// From returns the globs with those that spell out the repository's own folder, root, starting at that folder.
func From(root string, globs []string) []string {
	globs = slices.Clone(globs)
	for i, glob := range globs {
		// The user's spelling of the root may lead through links.
		for dir := path.Clean(glob); path.IsAbs(dir) && dir != "/"; dir = path.Dir(dir) {
			// At a root such as /app, "/app/x" more likely means the repository's own folder app.
			if resolved, _ := filepath.EvalSymlinks(dir); (dir == root || resolved == root) && !hasFolder(root, dir) {
				globs[i] = cmp.Or(strings.TrimPrefix(path.Clean(glob), dir), ".")
				break
			}
		}
	}
	return globs
}

func hasFolder(root, dir string) bool {
	info, err := os.Stat(filepath.Join(root, dir))
	return err == nil && info.IsDir()
}
