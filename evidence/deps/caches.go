package deps

import (
	"errors"
	"os"
	"path/filepath"
)

// provideCaches points the tree's tools at their caches, and returns the paths that they must be able to write.
// Nothing that an agent or a check on a change writes there reaches a later check, or the user's own builds.
func (e *Env) provideCaches() (write []string, err error) {
	if err := e.slot.restoreCaches(); err != nil {
		return nil, err
	}
	e.slot.onBase = !e.req.Agent && e.req.Tree == e.req.Base
	allow := func(dir string) string {
		write, err = append(write, dir), errors.Join(err, os.MkdirAll(dir, 0o700))
		return dir
	}
	allow(e.slot.cache(""))
	allow(e.downloads(""))
	for _, c := range [][2]string{
		{"PIP_CACHE_DIR", e.downloads("pip")},
		{"UV_CACHE_DIR", e.downloads("uv")},
		{"PDM_CACHE_DIR", e.downloads("pdm")},
		{"PDM_LOG_DIR", e.slot.temp},
		{"PIPENV_CACHE_DIR", e.downloads("pipenv")},
		{"BUN_INSTALL_CACHE_DIR", e.downloads("bun")},
		{"YARN_GLOBAL_FOLDER", e.downloads("yarn")},
		{"GOLANGCI_LINT_CACHE", e.slot.cache("golangci-lint")},
		{"STATICCHECK_CACHE", e.slot.cache("staticcheck")},
		{"SCCACHE_DIR", e.slot.cache("sccache")},
		{"SCCACHE_SERVER_UDS", filepath.Join(e.slot.temp, "sccache")}, // the user's server would write the user's cache
	} {
		e.set(c[0], c[1])
	}
	if !e.inPlace() { // there Poetry must find the environments that it keeps in its cache
		e.set("POETRY_CACHE_DIR", e.downloads("poetry"))
	}
	e.provideCcache()
	e.provideNodeCaches()
	e.provideGo(allow)
	failed := errors.Join(e.provideGoBuilds(allow), e.provideCargo(allow), e.provideMaven(), e.provideGradle())
	return write, errors.Join(failed, err)
}

// downloads returns the folder for a package manager's cache. Agents keep theirs from run to run, since no check reads it.
func (e *Env) downloads(name string) string {
	if e.req.Agent {
		return filepath.Join(e.slot.shared, "downloads", name)
	}
	return filepath.Join(e.slot.cache("downloads"), name)
}

// provideCcache moves ccache's folder, and keeps the user's settings, which it would look for there.
func (e *Env) provideCcache() {
	if os.Getenv("CCACHE_CONFIGPATH") == "" {
		for _, dir := range []string{envOr("CCACHE_DIR", home(".ccache")), filepath.Join(envOr("XDG_CONFIG_HOME", home(".config")), "ccache")} {
			if settings := filepath.Join(dir, "ccache.conf"); exists(settings) {
				e.set("CCACHE_CONFIGPATH", settings)
				break
			}
		}
	}
	e.set("CCACHE_DIR", e.slot.cache("ccache"))
	e.set("CCACHE_TEMPDIR", e.slot.temp)
	e.set("CCACHE_REMOTE_STORAGE", "")
}
