package deps

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"gateloop/trace"
)

func cargoHome() string { return envOr("CARGO_HOME", home(".cargo")) }

// provideCargo lets checks read the user's registry, gives an agent one of its own that is filled from it,
// and has each tree start from the base's build folder, so that dependencies are compiled once.
func (e *Env) provideCargo(allow func(string) string) error {
	rust := len(e.layout.dirs("Cargo.toml")) > 0
	if e.req.Agent && (rust || exists(cargoHome())) || e.req.Installed.ownCrates.Load() {
		cache, err := e.useOwnCrates()
		if err != nil {
			return err
		}
		if e.req.Agent {
			allow(cache)
		}
	}
	if !rust || e.inPlace() {
		return nil
	}
	target := e.slot.cache("cargo")
	e.set("CARGO_TARGET_DIR", target)
	e.set("CARGO_BUILD_BUILD_DIR", target)
	// Cargo takes a source that is older than its last build for unchanged, and that build was of another tree.
	for _, f := range e.layout.files {
		if strings.HasSuffix(f.Path, ".rs") {
			touch(e.path(f.Path))
		}
	}
	return nil
}

// useOwnCrates switches to the Cargo home of this role, and returns it.
// It has the user's settings, and their downloads of what the tree's lockfiles name.
func (e *Env) useOwnCrates() (string, error) {
	users, own := cargoHome(), filepath.Join(e.slot.shared, "cargo")
	e.set("CARGO_HOME", own)
	if err := os.MkdirAll(own, 0o700); err != nil {
		return "", err
	}
	// An agent may have left links in its home, and a root keeps us from following them out.
	root, err := os.OpenRoot(own)
	if err != nil {
		return "", err
	}
	defer root.Close()
	for _, name := range []string{"config.toml", "config", "credentials.toml"} {
		if exists(filepath.Join(users, name)) {
			_ = root.Symlink(filepath.Join(users, name), name)
		}
	}
	for _, name := range e.lockedDownloads(os.DirFS(users)) {
		if _, err := root.Lstat(name); !errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if data, err := os.ReadFile(filepath.Join(users, name)); err == nil && root.MkdirAll(filepath.Dir(name), 0o700) == nil {
			_ = trace.WriteFile(filepath.Join(own, name), data) // what is missing is downloaded
		}
	}
	return own, nil
}

// lockedDownloads returns the files of a Cargo home that the tree's lockfiles need.
func (e *Env) lockedDownloads(home fs.FS) (names []string) {
	var registries []fs.DirEntry
	for _, dir := range e.layout.dirs("Cargo.toml") {
		data := []byte(head(filepath.Join(e.found.root, dir, "Cargo.lock"), maxManifest))
		if len(data) == 0 {
			continue
		}
		if registries == nil {
			registries, _ = fs.ReadDir(home, "registry/index")
		}
		var lock struct {
			Package []struct{ Name, Version, Source string }
		}
		_ = toml.Unmarshal(data, &lock)
		for _, p := range lock.Package {
			if url, git := strings.CutPrefix(p.Source, "git+"); git {
				url, _, _ = strings.Cut(strings.ReplaceAll(url, "#", "?"), "?")
				clones, _ := fs.Glob(home, "git/db/"+strings.TrimSuffix(filepath.Base(url), ".git")+"-*")
				for _, clone := range clones {
					_ = fs.WalkDir(home, clone, func(name string, d fs.DirEntry, err error) error {
						if err == nil && !d.IsDir() {
							names = append(names, name)
						}
						return err
					})
				}
				continue
			}
			for _, registry := range registries {
				index := "registry/index/" + registry.Name()
				names = append(names, index+"/config.json", index+"/.cache/"+indexPath(p.Name),
					"registry/cache/"+registry.Name()+"/"+p.Name+"-"+p.Version+".crate")
			}
		}
	}
	return names
}

// indexPath returns where a registry's index has a crate.
func indexPath(crate string) string {
	switch crate = strings.ToLower(crate); len(crate) {
	case 0, 1:
		return "1/" + crate
	case 2:
		return "2/" + crate
	case 3:
		return "3/" + crate[:1] + "/" + crate
	}
	return crate[:2] + "/" + crate[2:4] + "/" + crate
}

func (e *Env) lacksCrates(output string) bool {
	return deniedIn(output, cmp.Or(GetVar(e.Vars, "CARGO_HOME"), cargoHome()))
}
