package deps

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"gateloop/executor/proc"
)

// confine decides where programs in the tree may write, and points their tools there.
//
// Build caches are the user's own. Download caches whose files are loaded as they lie, or linked
// into the user's installs, are not: each role has its own, so that an agent cannot alter a check's.
func (e *Env) confine(context.Context) error {
	shared := e.slot.shared
	write := []string{e.req.Dir, e.slot.temp}
	var err error
	allow := func(dir string) string {
		write, err = append(write, dir), errors.Join(err, os.MkdirAll(dir, 0o700))
		return dir
	}
	for _, name := range []string{"TMPDIR", "TMP", "TEMP"} { // Turbo hands its tasks only the last two
		e.set(name, e.slot.temp)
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

	for _, p := range e.req.AllowWrite {
		if rest, ok := strings.CutPrefix(p+"/", "~/"); ok {
			p = home(rest)
		} else if !filepath.IsAbs(p) {
			p = filepath.Join(e.found.root, p)
		}
		if write = append(write, p); !exists(p) {
			allow(p)
		}
	}
	if !e.req.Unconfined {
		e.Policy = proc.NewPolicy(e.found.root, write...)
	}
	return err
}

// ExplainDenial returns the config line that would allow the writes that output says were denied, or "".
func (e *Env) ExplainDenial(output string) string {
	if _, err := proc.Confinement(); err != nil {
		return ""
	}
	denied := proc.ExplainDenial(output, e.Policy)
	if len(denied) == 0 {
		return ""
	}
	list, _ := json.Marshal(denied)
	return fmt.Sprintf("A write outside the tree was denied. If it is needed, add to gateloop.json: \"allow_write\": %s", list)
}

func home(p string) string {
	dir, _ := os.UserHomeDir()
	return filepath.Join(dir, p)
}

func envOr(name, fallback string) string {
	if value := os.Getenv(name); value != "" {
		return value
	}
	return fallback
}
