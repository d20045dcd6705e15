package deps

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"gateloop/evidence/lang/javascript/npm"
)

// provideNodeCaches moves the caches of npm, pnpm and Yarn 1.
func (e *Env) provideNodeCaches() {
	if !e.inPlace() && e.mayUsePnpm() {
		for _, prefix := range []string{"npm_config_", "pnpm_config_"} {
			e.set(prefix+"store_dir", e.downloads("pnpm"))
			e.set(prefix+"cache_dir", e.downloads("pnpm-metadata"))
		}
		e.set("pnpm_config_verify_deps_before_run", "false") // it would install again, because the paths are new
	}
	e.set("npm_config_cache", e.downloads("npm"))
	e.Vars = append(e.Vars, "NPM_CONFIG_CACHE") // removes the other spelling
	// Later Yarns would take this variable for the project's own cache, which may be committed.
	if slices.ContainsFunc(e.layout.dirs("package.json"), func(dir string) bool {
		return e.tracked(path.Join(dir, "yarn.lock")) && !(&npm.Package{Dir: dir}).UsesModernYarn(e.tree)
	}) {
		e.set("YARN_CACHE_FOLDER", e.downloads("yarn-classic"))
	}
	if e.req.Agent || e.req.Setup != "" {
		for _, dir := range e.layout.dirs("package.json") {
			e.lendTarballs(dir)
		}
	}
}

// lendTarballs links the user's downloads of what the package-lock.json in dir names into npm's cache. npm checks each against its hash.
func (e *Env) lendTarballs(dir string) {
	data, _ := fs.ReadFile(e.tree, path.Join(dir, "package-lock.json"))
	var lock struct {
		Packages map[string]struct{ Integrity string }
	}
	if json.Unmarshal(data, &lock) != nil {
		return
	}
	// An agent may have left links in its cache, and a root keeps us from following them out.
	root, err := os.OpenRoot(e.downloads(""))
	if err != nil {
		return
	}
	defer root.Close()
	users := envOr("npm_config_cache", envOr("NPM_CONFIG_CACHE", home(".npm")))
	for _, p := range lock.Packages {
		sum, _ := base64.StdEncoding.DecodeString(strings.TrimPrefix(p.Integrity, "sha512-"))
		if len(sum) < 3 {
			continue
		}
		name := fmt.Sprintf("_cacache/content-v2/sha512/%x/%x/%x", sum[:1], sum[1:2], sum[2:])
		if source := filepath.Join(users, name); exists(source) && root.MkdirAll("npm/"+path.Dir(name), 0o700) == nil {
			_ = root.Symlink(source, "npm/"+name) // what is missing is downloaded
		}
	}
}
