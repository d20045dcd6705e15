package deps

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"gateloop/evidence/lang/registry"
	"gateloop/evidence/lang/runner"
)

var installedMarks = registry.OfRunners(func(t *runner.Tools) []string { return t.Installed })

// holdsPackages reports whether a language's package manager has installed into an ignored folder, or keeps its settings there.
func (s *survey) holdsPackages(p string) bool {
	return slices.ContainsFunc(installedMarks, func(glob string) bool {
		folder, inside, _ := strings.Cut(glob, "/")
		if named, _ := path.Match(folder, path.Base(p)); !named {
			return false
		}
		found, _ := fs.Glob(os.DirFS(filepath.Join(s.root, p)), inside)
		return len(found) > 0
	})
}

// settingsFilter returns what keeps only the lines that a tree needs of a package manager's settings, or nil for any other file.
func settingsFilter(p string) func(string) string {
	for _, tools := range registry.Runners {
		for name, kept := range tools.InstallSettings {
			if strings.HasSuffix("/"+p, "/"+name) {
				return func(s string) string { return strings.Join(regexp.MustCompile(kept).FindAllString(s, -1), "\n") + "\n" }
			}
		}
	}
	return nil
}
