package golang

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/module"

	"gateloop/evidence/deps/toolchain"
	"gateloop/evidence/lang"
	"gateloop/evidence/lang/runner"
	"gateloop/internal/fspath"
)

var packageTools = toolchain.Tools{
	Ignored: toolchain.Ignored{Installed: []string{"vendor/modules.txt"}, Metadata: []string{"go.work"}},
	Sources: toolchain.Sources{Generated: []string{".go"}, Commands: map[string]func(string) []string{".go": func(source string) []string {
		return slices.DeleteFunc(strings.Split(source, "\n"), func(line string) bool { return !strings.HasPrefix(line, "//go:generate") })
	}}},
	Builds: toolchain.Builds{Embedding: []string{"go.mod"}, Makers: generators},
	Logins: toolchain.Logins{NeedsGit: func(t *toolchain.Tree) bool {
		return t.HasProject("go.mod") && goEnv(t.Checkout, "GOPRIVATE")+goEnv(t.Checkout, "GONOPROXY") != ""
	}},

	Variables:    []string{"GOLANGCI_LINT_CACHE=$caches/golangci-lint", "STATICCHECK_CACHE=$caches/staticcheck"},
	SearchPaths:  []string{"GOWORK"},
	VersionFiles: map[string]string{".go-version": "GOENV_VERSION"},
	LocalPaths:   map[string]func([]byte) []string{"go.mod": moduleFolders, "go.work": workspaceFolders},
	Downloads: &toolchain.Downloads{
		UseOwn: useOwnModules, Manifest: "go.mod", Fetch: []string{"go", "list", "-buildvcs=false", "-deps", "-test", "-f", "{{/**/}}", "./..."},
		Lacks: func(t *toolchain.Tree, output string) bool {
			return strings.Contains(output, "could not create module cache") || toolchain.DeniedIn(output, treeEnv(t, "GOMODCACHE"))
		},
	},
	Caches: provideBuildCache, Precompile: precompile,
	Provide: func(_ context.Context, t *toolchain.Tree) error {
		markChangedHeaders(t)
		return followOuterWorkspace(t)
	},
	Reads: func(_ context.Context, v toolchain.View, _ runner.Command) []string {
		return []string{outerWorkspace(v), goEnvFile(v.Checkout)}
	},
}

// useOwnModules gives the cache links to the user's downloads of what the tree's go.sum files name, which the go command unpacks as it needs them.
func useOwnModules(t *toolchain.Tree) (write []string, err error) {
	users, own := goEnv(t.Checkout, "GOMODCACHE")+"/cache/download", t.Shared+"/go-modules"
	t.Set("GOMODCACHE", own)
	addFlag(t, "GOFLAGS", "-modcacherw")
	// The go command notes there how far it has read the checksum database. It is signed data, which cannot be altered unnoticed.
	root := goPath(t.Checkout)
	if !toolchain.Exists(root) { // a user who has none gets none in their home
		root = t.Shared + "/go"
		t.Set("GOPATH", root)
	}
	_ = os.MkdirAll(root+"/pkg/sumdb", 0o755)
	return []string{own, root + "/pkg/sumdb"}, toolchain.LendFiles(users, own, "cache/download", summedDownloads(t, users), false)
}

// summedDownloads returns the files of a download cache that the tree needs.
func summedDownloads(t *toolchain.Tree, downloads string) []string {
	names, _ := fs.Glob(os.DirFS(downloads), "golang.org/toolchain/@v/*.zip")
	for _, dir := range t.Projects("go.mod", "go.work") {
		for line := range strings.Lines(runner.Read(t.FS, dir, "go.sum") + "\n" + runner.Read(t.FS, dir, "go.work.sum")) {
			fields := strings.Fields(line)
			if len(fields) != 3 {
				continue
			}
			version, isManifest := strings.CutSuffix(fields[1], "/go.mod")
			folder, pathErr := module.EscapePath(fields[0])
			version, versionErr := module.EscapeVersion(version)
			switch stem := folder + "/@v/" + version; {
			case pathErr != nil || versionErr != nil:
			case isManifest:
				names = append(names, stem+".mod")
			default:
				names = append(names, stem+".zip", stem+".info")
			}
		}
	}
	return names
}

func moduleFolders(manifest []byte) []string {
	file, err := modfile.Parse("go.mod", manifest, nil)
	if err != nil {
		return nil
	}
	return replacingFolders(file.Replace)
}

func workspaceFolders(manifest []byte) (folders []string) {
	file, err := modfile.ParseWork("go.work", manifest, nil)
	if err != nil {
		return nil
	}
	for _, use := range file.Use {
		folders = append(folders, use.Path)
	}
	return append(folders, replacingFolders(file.Replace)...)
}

func replacingFolders(replaced []*modfile.Replace) (folders []string) {
	for _, r := range replaced {
		if r.New.Version == "" {
			folders = append(folders, r.New.Path)
		}
	}
	return folders
}

// outerWorkspace returns the go.work outside the repository that the user's go command would use in it, or "".
func outerWorkspace(v toolchain.View) string {
	switch file := goEnv(v.Checkout, "GOWORK"); {
	case !v.HasProject("go.mod") || file == "off" || runner.IsWithin(file, v.Root):
		return ""
	case file != "" && file != "auto":
		return file
	case v.HasProject("go.work") || v.Carries("go.work"):
		return ""
	}
	for dir := range lang.Up(filepath.Dir(v.Root)) {
		if toolchain.Exists(dir, "go.work") {
			return dir + "/go.work"
		}
	}
	return ""
}

// followOuterWorkspace gives the tree a copy of such a go.work, in which it takes the checkout's place.
func followOuterWorkspace(t *toolchain.Tree) error {
	outer := outerWorkspace(t.View)
	if outer == "" {
		return nil
	}
	content, isMember := toolchain.Read(outer), false
	for _, written := range workspaceFolders([]byte(content)) {
		target := written
		if !filepath.IsAbs(target) {
			target = filepath.Join(filepath.Dir(outer), written)
		}
		target = fspath.Resolve(target)
		isMember = isMember || t.RetargetPath(target) != target
		content = toolchain.Respell(content, written, t.RetargetPath(target))
	}
	if !isMember {
		t.Set("GOWORK", "off")
		return nil
	}
	dir := t.Scratch + "/go-work"
	t.Set("GOWORK", dir+"/go.work")
	err := errors.Join(t.Allow(dir), os.WriteFile(dir+"/go.work", []byte(content), 0o644))
	_ = toolchain.CopyFile(outer+".sum", dir+"/go.work.sum", 0o644, nil)
	return err
}

// treeEnv is `go env NAME` in a tree.
func treeEnv(t *toolchain.Tree, name string) string {
	return cmp.Or(t.Vars.Get(name), goEnv(t.Checkout, name))
}

func addFlag(t *toolchain.Tree, name, flag string) {
	t.Set(name, strings.TrimSpace(treeEnv(t, name)+" "+flag))
}

// goEnv is the user's `go env NAME`, without the process.
func goEnv(c *toolchain.Checkout, name string) (value string) {
	for line := range strings.Lines(toolchain.Read(goEnvFile(c))) {
		if rest, ok := strings.CutPrefix(strings.TrimSpace(line), name+"="); ok {
			value = rest
		}
	}
	switch value = cmp.Or(c.Environ.Get(name), value); {
	case value == "" && name == "GOCACHE":
		return systemFolder(c, "XDG_CACHE_HOME", ".cache", "Caches") + "/go-build"
	case value == "" && name == "GOMODCACHE":
		return filepath.Join(goPath(c), "pkg", "mod")
	}
	return value
}

func goPath(c *toolchain.Checkout) string {
	return filepath.SplitList(cmp.Or(goEnv(c, "GOPATH"), c.Home("go")))[0]
}

func goEnvFile(c *toolchain.Checkout) string {
	return cmp.Or(c.Environ.Get("GOENV"), systemFolder(c, "XDG_CONFIG_HOME", ".config", "Application Support")+"/go/env")
}

// systemFolder is os.UserCacheDir or os.UserConfigDir in the user's environment.
func systemFolder(c *toolchain.Checkout, variable, usual, onMac string) string {
	if runtime.GOOS == "darwin" {
		return c.Home("Library/" + onMac)
	}
	return c.UsersFolder(variable, usual)
}
