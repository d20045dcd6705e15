package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"gateloop/evidence"
)

const openLoopFile = "openloop.json"

// Files lists the names that a config may have. The first that exists is read.
var Files = []string{evidence.ConfigFile, openLoopFile}

// nearName matches what a config may be saved as by mistake, in its group the name that was meant.
var nearName = sync.OnceValue(func() *regexp.Regexp {
	const format = `\.(jsonc?|json5|ya?ml|toml)`
	return regexp.MustCompile(`(?i)^[\pZ._]*(gate[-_]?loop|openloop)(rc(` + format + `)?|([.-]config)?(` + format + `)+)(\.txt)?[\pZ.]*$`)
})

// find returns the name of the config in a folder, or "". It refuses a file that was meant as the config and would not be read.
func find(folder fs.FS) (string, error) {
	entries, err := fs.ReadDir(folder, ".")
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("look for the config: %w", err)
	}
	for _, name := range Files {
		found, near := false, ""
		for _, e := range entries {
			if e.Name() == name {
				found = true
			} else if meantAs(e.Name()) == name && !e.IsDir() {
				near = e.Name()
			}
		}
		switch {
		case near != "" && found:
			return "", fmt.Errorf("%q and %s both look like the config; keep %[2]s alone", near, name)
		case near != "":
			return "", fmt.Errorf("%q is not read: the config must be named %s, and hold JSON, which may have comments", near, name)
		case found:
			return name, nil
		}
	}
	return "", nil
}

// meantAs returns the one of Files that a name is close to, or "".
func meantAs(name string) string {
	switch m := nearName().FindStringSubmatch(name); {
	case m == nil:
		return ""
	case strings.EqualFold(m[1], "openloop"):
		return openLoopFile
	}
	return evidence.ConfigFile
}

// Present reports whether dir holds a config, or a file that [Load] refuses as a misnamed one.
func Present(dir string) bool {
	name, err := find(os.DirFS(dir))
	return name != "" || err != nil
}

// CheckNames refuses a config on disk that would not be read: one under a near name or in a near place,
// or one on the way from root to sub, the folder named as REPO.
func CheckNames(root, sub string) error {
	for dir := path.Clean(sub); dir != "."; dir = path.Dir(dir) {
		entries, _ := os.ReadDir(filepath.Join(root, dir)) // what cannot be listed holds no config of this user's
		if i := slices.IndexFunc(entries, func(e fs.DirEntry) bool { return meantAs(e.Name()) == evidence.ConfigFile }); i >= 0 {
			return misplaced(path.Join(dir, entries[i].Name()))
		}
	}
	folder := os.DirFS(root)
	name, err := find(folder)
	if err != nil {
		return err
	}
	for _, file := range inNearPlaces(folder) {
		// Beside a config at the root it may be a workflow's, which protects nothing.
		if c, _ := LoadFile(filepath.Join(root, file)); name == "" || c.Protects() {
			return misplaced(file)
		}
	}
	return nil
}

// inNearPlaces returns what looks like a config in the folders where tools keep theirs: the hidden ones, and config/.
func inNearPlaces(root fs.FS) (files []string) {
	folders, _ := fs.ReadDir(root, ".")
	for _, folder := range folders {
		dir := folder.Name()
		if !folder.IsDir() || dir[0] != '.' && dir != "config" {
			continue
		}
		entries, _ := fs.ReadDir(root, dir)
		for _, e := range entries {
			// .gateloop/config.json reads as .gateloop.config.json.
			if !e.IsDir() && (meantAs(e.Name()) == evidence.ConfigFile || meantAs(dir+"."+e.Name()) == evidence.ConfigFile) {
				files = append(files, path.Join(dir, e.Name()))
			}
		}
	}
	return files
}

func misplaced(file string) error {
	return fmt.Errorf("%q is not read: the config is %s at the repository's root, where its globs start too", file, evidence.ConfigFile)
}
