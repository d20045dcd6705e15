package javascript

import (
	"context"
	"embed"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"gateloop/evidence/deps/toolchain"
	"gateloop/evidence/lang/javascript/npm"
	"gateloop/evidence/lang/runner"
	"gateloop/internal/fspath"
)

var packageTools = toolchain.Tools{
	Ignored: toolchain.Ignored{
		// Git lists Yarn's folder as a whole if none of it is tracked, and else its parts.
		Installed: []string{"node_modules", ".yarn/cache", ".yarn/unplugged", "cache/*-npm-*.zip", "unplugged/*/node_modules"},
		Packages:  &toolchain.Packages{Folder: "node_modules", Manifest: "package.json", Commands: ".bin", Groups: []string{"@*", ".pnpm", ".pnpm/*"}},
		Metadata:  []string{".yarn/*/", ".pnp.cjs", ".pnp.js", ".pnp.loader.mjs", ".pnp.data.json"},
		Caches:    []string{"node_modules/.cache", "node_modules/.vite", "node_modules/.vite-temp", "node_modules/.vitest", "node_modules/.tmp"},
		Rewrite:   retargetFile,
	},
	Sources: toolchain.Sources{
		Generated: []string{".js", ".cjs", ".mjs", ".ts"}, Scripts: []string{".js", ".cjs", ".mjs", ".ts"}, Libraries: []string{".node"},
		Transpiled: []string{".ts", ".tsx", ".mts", ".cts", ".js", ".jsx", ".mjs", ".vue", ".svelte"}, Outputs: []string{".js", ".mjs", ".cjs"},
		Commands: map[string]func(string) []string{"package.json": func(manifest string) []string {
			return slices.Collect(maps.Values(npm.Parse(embed.FS{}, ".", []byte(manifest)).Scripts))
		}},
	},
	Builds: toolchain.Builds{IsLoaded: isLoadedBuild, Stale: staleBuilds, HasUsers: hasUsers, Generators: generators, Makers: makers, Rebuild: rebuild},
	Logins: toolchain.Logins{Settings: []string{".npmrc", ".yarnrc.yml", "bunfig.toml"}, Ignorable: []string{".npmrc"}, LendSettings: lendSettings},

	Variables:    []string{"npm_config_cache=$downloads/npm", "NPM_CONFIG_CACHE", "BUN_INSTALL_CACHE_DIR=$downloads/bun", "YARN_GLOBAL_FOLDER=$downloads/yarn"},
	SearchPaths:  []string{"NODE_PATH"},
	VersionFiles: map[string]string{".node-version": "NODENV_VERSION", ".nvmrc": ""},
	Caches:       provideCaches, Provide: installChanged, Uninstalled: uninstalled,
	Reads: func(_ context.Context, v toolchain.View, _ runner.Command) []string {
		return []string{v.Home(".volta/tools/user/platform.json")} // Volta's programs stay the same when its choice changes
	},
}

// provideCaches moves the caches of pnpm and Yarn 1, and fills npm's for the installs that are not ours.
func provideCaches(t *toolchain.Tree) error {
	dirs := t.Projects("package.json")
	// Another package manager would warn of pnpm's variables in every command.
	mayUsePnpm := len(dirs) == 0 || slices.ContainsFunc(dirs, func(dir string) bool {
		return t.Tracks(dir, "pnpm-lock.yaml") || t.Tracks(dir, "pnpm-workspace.yaml") || toolchain.Exists(t.Root, dir, "node_modules/.modules.yaml")
	})
	if mayUsePnpm && !t.InPlace() {
		for _, prefix := range []string{"npm_config_", "pnpm_config_"} {
			t.SetAll(prefix+"store_dir=$downloads/pnpm", prefix+"cache_dir=$downloads/pnpm-metadata")
		}
		t.SetAll("pnpm_config_verify_deps_before_run=false") // it would install again, because the paths are new
	}
	for _, dir := range dirs {
		// Later Yarns would take this variable for the project's own cache, which may be committed.
		if t.Tracks(dir, "yarn.lock") && !(&npm.Package{Dir: dir}).UsesModernYarn(t.FS) {
			t.Set("YARN_CACHE_FOLDER", t.Downloads()+"/yarn-classic")
		}
		if t.Agent || t.Setup != "" {
			lendTarballs(t, dir)
		}
	}
	if len(dirs) == 0 {
		return nil
	}
	if err := keepCompiled(t); err != nil || !mayUsePnpm || t.Policy == nil {
		return err
	}
	return moveRuntimeFolder(t)
}

// keepCompiled puts among the caches what Node and tsx compile into the temp folder. Both go by the content of each file.
func keepCompiled(t *toolchain.Tree) (err error) {
	for _, name := range []string{"node-compile-cache", "tsx-" + strconv.Itoa(os.Geteuid())} {
		kept := filepath.Join(t.Caches, name)
		err = errors.Join(err, os.MkdirAll(kept, 0o700), os.Symlink(kept, filepath.Join(t.Temp, name)))
	}
	return err
}

// moveRuntimeFolder gives the tree an XDG_RUNTIME_DIR of its own, as pnpm 12 locks its store there or else in /tmp, whatever TMPDIR says.
// Links lead from it to all else in the user's, such as the socket of a container engine.
func moveRuntimeFolder(t *toolchain.Tree) error {
	own, err := os.MkdirTemp(t.Temp, "run")
	if err != nil {
		return err
	}
	users := t.Environ.Get("XDG_RUNTIME_DIR")
	entries, _ := os.ReadDir(users)
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), "pnpm-") {
			err = errors.Join(err, os.Symlink(filepath.Join(users, entry.Name()), filepath.Join(own, entry.Name())))
		}
	}
	t.Set("XDG_RUNTIME_DIR", own)
	return err
}

// retargetFile mends Yarn's map, and the two kinds of file into which pnpm writes absolute paths.
func retargetFile(t *toolchain.Tree, file string) func(string) string {
	switch {
	case slices.Contains(pnpFiles, path.Base(file)):
		return func(s string) string { return retargetPnp(t, file, s) }
	case strings.HasSuffix(path.Dir(file), "node_modules/.bin"):
		return func(s string) string {
			if !strings.HasPrefix(s, "#!") {
				return s
			}
			return retargetShim(t, file, t.RetargetText(s))
		}
	case strings.HasSuffix(file, "node_modules/.modules.yaml"):
		store := strings.ReplaceAll(t.Vars.Get("npm_config_store_dir"), "$", "$$")
		return func(s string) string {
			return regexp.MustCompile(`("?storeDir"?: "?).*(/v\d+)`).ReplaceAllString(s, "${1}"+store+"${2}")
		}
	}
	return nil
}

var shimTarget = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(\$basedir\w*(?:"/')?/?)((?:\.\./)+)`) })

// retargetShim mends the relative path by which a package's command leaves the repository, as for pnpm's global virtual store.
func retargetShim(t *toolchain.Tree, file, content string) string {
	return shimTarget().ReplaceAllStringFunc(content, func(start string) string {
		m := shimTarget().FindStringSubmatch(start)
		above := filepath.Join(t.Root, path.Dir(file), m[2])
		moved, err := filepath.Rel(t.Path(path.Dir(file)), above)
		if err != nil || runner.IsWithin(above, t.Root) {
			return start
		}
		if strings.Contains(m[1], "'") {
			return m[1] + strings.ReplaceAll(moved, "'", `'\''`) + "/"
		}
		return m[1] + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "$", `\$`, "`", "\\`").Replace(moved) + "/"
	})
}

//go:embed deps_settings.cjs
var settingsHook []byte

// lendSettings has Yarn and pnpm read the copies of the withheld settings.
func lendSettings(t *toolchain.Tree, dir string) error {
	copies := map[string]string{}
	for _, c := range t.Withheld {
		name := filepath.Base(c.Path)
		if isTheirs := strings.HasPrefix(name, ".yarnrc") || name == ".npmrc" || filepath.Base(filepath.Dir(c.Path)) == "pnpm"; isTheirs && c.Copy != "" {
			// Yarn also comes upon the file on its way up from the tree, whose path has no links.
			copies[c.Path], copies[fspath.ResolveFolder(c.Path)] = c.Copy, c.Copy
		}
	}
	if len(copies) == 0 || !t.HasProject("package.json") {
		return nil
	}
	dir += "/node_modules" // of which no runner measures the coverage
	hook := dir + "/settings.cjs"
	t.AddOption("NODE_OPTIONS", "--require "+strconv.Quote(hook))
	list, _ := json.Marshal(copies) // text always encodes
	return errors.Join(os.Mkdir(dir, 0o700), os.WriteFile(hook, settingsHook, 0o600), os.WriteFile(dir+"/copies.json", list, 0o600))
}
