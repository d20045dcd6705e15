package deps

import (
	"cmp"
	"context"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"gateloop/executor/proc"
)

// provideGo lets checks read the user's module cache, and gives an agent one of its own that is filled from it.
func (e *Env) provideGo(allow func(string) string) {
	switch {
	case e.req.Agent:
		allow(e.useOwnModules())
		allow(e.goChecksums())
	case e.req.Installed.ownModules.Load():
		e.useOwnModules()
	}
	if !e.req.Agent && !strings.Contains(goEnv("GOFLAGS"), "-count") {
		e.set("GOFLAGS", strings.TrimSpace(cmp.Or(GetVar(e.Vars, "GOFLAGS"), goEnv("GOFLAGS"))+" -count=1")) // no cached test result
	}
}

// useOwnModules switches to the module cache of this role, and returns it.
func (e *Env) useOwnModules() string {
	cache := filepath.Join(e.slot.shared, "go-modules")
	_ = os.MkdirAll(cache, 0o700)
	users := url.URL{Scheme: "file", Path: filepath.Join(goEnv("GOMODCACHE"), "cache", "download")}
	e.set("GOMODCACHE", cache)
	e.set("GOPROXY", users.String()+"|"+goEnv("GOPROXY"))
	e.set("GOFLAGS", strings.TrimSpace(cmp.Or(GetVar(e.Vars, "GOFLAGS"), goEnv("GOFLAGS"))+" -modcacherw"))
	return cache
}

// goChecksums returns the folder where the go command notes how far it has read the checksum database.
// It is signed data, which cannot be altered unnoticed. A user who has none gets none in their home.
func (e *Env) goChecksums() string {
	root := goPath()
	if !exists(root) {
		root = filepath.Join(e.slot.shared, "go")
		e.set("GOPATH", root)
	}
	dir := filepath.Join(root, "pkg", "sumdb")
	_ = os.MkdirAll(dir, 0o755)
	return dir
}

func (e *Env) lacksModules(output string) bool {
	return strings.Contains(output, "could not create module cache") ||
		deniedIn(output, cmp.Or(GetVar(e.Vars, "GOMODCACHE"), goEnv("GOMODCACHE")))
}

// goEnv is `go env NAME`, without the process.
func goEnv(name string) string {
	if value := cmp.Or(os.Getenv(name), readGoEnv(goEnvFile(), name)); value != "" {
		return value
	}
	switch name {
	case "GOCACHE":
		cache, _ := os.UserCacheDir()
		return filepath.Join(cache, "go-build")
	case "GOMODCACHE":
		return filepath.Join(goPath(), "pkg", "mod")
	case "GOPROXY":
		program, _ := filepath.EvalSymlinks(lookPath("go"))
		if value := readGoEnv(filepath.Join(envOr("GOROOT", filepath.Dir(filepath.Dir(program))), "go.env"), name); value != "" {
			return value
		}
		return askGo(name)
	}
	return ""
}

// askGo serves where the go command is a version manager's script, and its own defaults cannot be found.
func askGo(name string) string {
	out, _ := proc.Output(context.Background(), proc.Spec{Argv: []string{"go", "env", name}, Dir: "/", Timeout: probeTimeout})
	return cmp.Or(strings.TrimSpace(string(out)), "direct")
}

func goPath() string { return filepath.SplitList(cmp.Or(goEnv("GOPATH"), home("go")))[0] }

func goEnvFile() string {
	config, _ := os.UserConfigDir()
	return envOr("GOENV", filepath.Join(config, "go", "env"))
}

func readGoEnv(file, name string) (value string) {
	for line := range strings.Lines(head(file, 1<<20)) {
		if rest, ok := strings.CutPrefix(strings.TrimSpace(line), name+"="); ok {
			value = rest
		}
	}
	return value
}
