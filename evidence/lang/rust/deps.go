package rust

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/pelletier/go-toml/v2"

	"gateloop/evidence/deps/toolchain"
	"gateloop/evidence/lang/runner"
)

var packageTools = toolchain.Tools{
	Sources: toolchain.Sources{Generated: []string{".rs"}, Native: []string{".rs"}},
	Builds:  toolchain.Builds{Embedding: []string{"Cargo.toml"}, Incremental: []string{"Cargo.toml"}},

	Variables:  []string{"SCCACHE_DIR=$caches/sccache", "SCCACHE_SERVER_UDS=$temp/sccache"}, // the user's server would write the user's cache
	LocalPaths: map[string]func([]byte) []string{"Cargo.toml": pathDependencies},
	Downloads: &toolchain.Downloads{
		UseOwn: useOwnCrates, Manifest: "Cargo.toml", Lockfile: "Cargo.lock", Fetch: []string{"cargo", "fetch"}, Steering: []string{".cargo/*", "rust-toolchain*"},
		Lacks: func(t *toolchain.Tree, output string) bool {
			return toolchain.DeniedIn(output, cmp.Or(t.Vars.Get("CARGO_HOME"), cargoHome(t.Checkout)))
		},
	},
	Caches: provideTarget,
	Reads: func(_ context.Context, v toolchain.View, _ runner.Command) []string {
		rustup := v.UsersFolder("RUSTUP_HOME", ".rustup") // its programs stay the same when its choice changes
		compilers, _ := filepath.Glob(rustup + "/toolchains/*/bin/rustc")
		return append(compilers, rustup+"/settings.toml", cargoHome(v.Checkout)+"/config.toml")
	},
}

func cargoHome(c *toolchain.Checkout) string { return c.UsersFolder("CARGO_HOME", ".cargo") }

func pathDependencies(manifest []byte) (folders []string) {
	for _, m := range regexp.MustCompile(`\bpath\s*=\s*["']([./][^"'\n]*)["']`).FindAllSubmatch(manifest, -1) {
		folders = append(folders, string(m[1]))
	}
	return folders
}

// provideTarget has each tree start from the base's build folder, so that dependencies are compiled once.
func provideTarget(t *toolchain.Tree) error {
	if !t.HasProject("Cargo.toml") || t.InPlace() {
		return nil
	}
	t.SetAll("CARGO_TARGET_DIR=$caches/cargo", "CARGO_BUILD_BUILD_DIR=$caches/cargo")
	// Cargo takes a source that is older than its last build for unchanged, and that build was of another tree.
	for _, f := range t.Files {
		if strings.HasSuffix(f.Path, ".rs") {
			toolchain.Touch(t.Path(f.Path))
		}
	}
	return nil
}

// useOwnCrates gives a Cargo home the user's settings, and their downloads of what the tree's lockfiles name.
func useOwnCrates(t *toolchain.Tree) (write []string, err error) {
	users, own := cargoHome(t.Checkout), t.Shared+"/cargo"
	if t.Agent && !t.HasProject("Cargo.toml") && !toolchain.Exists(users) {
		return nil, nil
	}
	t.Set("CARGO_HOME", own)
	return []string{own}, errors.Join(
		toolchain.LendFiles(users, own, ".", []string{"config.toml", "config", "credentials.toml"}, false),
		toolchain.LendFiles(users, own, ".", lockedDownloads(t, os.DirFS(users)), true))
}

// lockedDownloads returns the files of a Cargo home that the tree's lockfiles need.
func lockedDownloads(t *toolchain.Tree, home fs.FS) (names []string) {
	registries, _ := fs.ReadDir(home, "registry/index")
	for _, dir := range t.Projects("Cargo.toml") {
		var lock struct {
			Package []struct{ Name, Version, Source string }
		}
		_ = toml.Unmarshal([]byte(toolchain.Read(t.Root, dir, "Cargo.lock")), &lock)
		for _, p := range lock.Package {
			if url, git := strings.CutPrefix(p.Source, "git+"); git {
				url, _, _ = strings.Cut(strings.ReplaceAll(url, "#", "?"), "?")
				clone, _ := doublestar.Glob(home, "git/db/"+strings.TrimSuffix(filepath.Base(url), ".git")+"-*/**", doublestar.WithFilesOnly())
				names = append(names, clone...)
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
