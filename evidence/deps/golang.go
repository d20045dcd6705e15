package deps

import (
	"cmp"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"golang.org/x/mod/module"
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
// It has links to the user's downloads of what the tree's go.sum files name, which the go command unpacks as it needs them.
func (e *Env) useOwnModules() string {
	users, own := filepath.Join(goEnv("GOMODCACHE"), "cache", "download"), filepath.Join(e.slot.shared, "go-modules")
	e.set("GOMODCACHE", own)
	e.set("GOFLAGS", strings.TrimSpace(cmp.Or(GetVar(e.Vars, "GOFLAGS"), goEnv("GOFLAGS"))+" -modcacherw"))
	_ = os.MkdirAll(own, 0o700)
	// An agent may have left links in its cache, and a root keeps us from following them out.
	root, err := os.OpenRoot(own)
	if err != nil {
		return own
	}
	defer root.Close()
	for _, name := range e.summedDownloads(users) {
		link := filepath.Join("cache", "download", name)
		if !exists(filepath.Join(own, link)) && exists(filepath.Join(users, name)) && root.MkdirAll(filepath.Dir(link), 0o700) == nil {
			_ = root.Symlink(filepath.Join(users, name), link) // what is missing is downloaded
		}
	}
	return own
}

// summedDownloads returns the files of a download cache that the tree needs.
func (e *Env) summedDownloads(downloads string) (names []string) {
	for _, dir := range e.layout.dirs("go.mod", "go.work") {
		for _, file := range []string{"go.sum", "go.work.sum"} {
			sums, _ := fs.ReadFile(e.tree, path.Join(dir, file))
			for line := range strings.Lines(string(sums)) {
				fields := strings.Fields(line)
				if len(fields) != 3 {
					continue
				}
				version, manifest := strings.CutSuffix(fields[1], "/go.mod")
				folder, pathErr := module.EscapePath(fields[0])
				version, versionErr := module.EscapeVersion(version)
				switch stem := folder + "/@v/" + version; {
				case pathErr != nil || versionErr != nil:
				case manifest:
					names = append(names, stem+".mod")
				default:
					names = append(names, stem+".zip", stem+".info")
				}
			}
		}
	}
	toolchains, _ := fs.Glob(os.DirFS(downloads), "golang.org/toolchain/@v/*.zip")
	return append(names, toolchains...)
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
	}
	return ""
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
