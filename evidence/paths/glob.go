package paths

import (
	"cmp"
	"fmt"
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
		for at := p; at != "." && at != "/"; at = path.Dir(at) {
			name := at
			if anywhere {
				name = path.Base(at)
			}
			if name == glob || doublestar.MatchUnvalidated(glob, name) { // app/[id] is a folder's name too
				return true
			}
		}
	}
	return false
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

// CheckGlob refuses a glob that would silently match nothing.
func CheckGlob(glob string) error {
	switch clean := path.Clean(glob); {
	case strings.TrimSpace(glob) == "", !doublestar.ValidatePattern(glob):
		return fmt.Errorf("%q is not a valid glob", glob)
	case strings.HasPrefix(glob, "!"):
		return fmt.Errorf("%q: globs cannot be negated", glob)
	case clean == ".." || strings.HasPrefix(clean, "../"):
		return fmt.Errorf("%q leaves the repository; globs start at its root", glob)
	}
	return nil
}
