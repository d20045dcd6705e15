package deps

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
)

// provideCaches points the tree's tools at their caches, and returns the paths that they must be able to write.
//
// Build caches are the user's own. Download caches whose files are loaded as they lie, or linked
// into the user's installs, are not: each role has its own, so that an agent cannot alter a check's.
func (e *Env) provideCaches() (write []string, err error) {
	shared := e.slot.shared
	allow := func(dir string) string {
		write, err = append(write, dir), errors.Join(err, os.MkdirAll(dir, 0o700))
		return dir
	}
	downloads := allow(filepath.Join(shared, "downloads"))
	e.set("PIP_CACHE_DIR", downloads+"/pip")
	e.set("UV_CACHE_DIR", downloads+"/uv")
	if !e.inPlace() && e.mayUsePnpm() {
		e.set("npm_config_store_dir", downloads+"/pnpm")
		e.set("pnpm_config_store_dir", downloads+"/pnpm")
		e.set("pnpm_config_verify_deps_before_run", "false") // it would install again, because the paths are new
	}
	if cache := envOr("npm_config_cache", home(".npm")); exists(cache) {
		write = append(write, cache) // npm checks each entry against its hash
	} else {
		e.set("npm_config_cache", downloads+"/npm")
	}

	if cache := goEnv("GOCACHE"); cache != "off" && (exists(cache) || lookPath("go") != "") {
		allow(cache)
	}
	e.provideGo(allow)
	err = errors.Join(e.provideCargo(allow), err)

	if len(e.layout.dirs("pom.xml")) > 0 {
		allow(home(".m2/repository"))
		allow(home(".m2/wrapper"))
	}
	if len(e.layout.dirs("build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts")) > 0 {
		// Not the whole folder: the user's own builds run what lies in its init.d.
		for _, name := range []string{"caches", "wrapper", "daemon", "native", "workers", "notifications", "jdks", "kotlin-profile", ".tmp"} {
			allow(filepath.Join(envOr("GRADLE_USER_HOME", home(".gradle")), name))
		}
		// A daemon of the user's would do the work unconfined.
		e.set("GRADLE_OPTS", strings.TrimSpace(os.Getenv("GRADLE_OPTS")+" -Dorg.gradle.daemon=false"))
	}
	if cache, err := os.UserCacheDir(); err == nil {
		for _, name := range []string{"pnpm", "ccache", "sccache", "golangci-lint", "staticcheck", "node-gyp"} {
			write = append(write, filepath.Join(cache, name))
		}
	}
	return write, err
}
