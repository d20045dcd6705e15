package langtest

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gateloop/checkpoint"
	"gateloop/checkpoint/gittest"
	"gateloop/evidence/deps"
	"gateloop/evidence/deps/toolchain"
	"gateloop/evidence/lang/registry"
	"gateloop/evidence/lang/runner"
	"gateloop/evidence/paths"
)

func TestMain(m *testing.M) { gittest.Main(m) }

// provisioned returns a check tree of a repository that has a manifest of every language, and these ignored files.
// Its user has an empty home, and these variables.
func provisioned(t *testing.T, ignored []string, vars func(root string) []string) *deps.Env {
	t.Helper()
	tracked := map[string]string{".gitignore": "/project/*\n!/project/keep\n", "project/keep": ""}
	for _, l := range registry.All {
		for _, manifest := range l.Files.Manifests {
			tracked[manifest] = ""
		}
	}
	root := gittest.New(t, tracked)
	for _, name := range ignored {
		gittest.Write(t, root, map[string]string{"project/" + name: ""})
	}
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	repo, err := checkpoint.Open(t.Context(), root)
	must(err)
	t.Cleanup(func() { repo.Close() })
	base, err := repo.Snapshot(t.Context())
	must(err)
	checkout, err := repo.CheckTree(t.Context(), base)
	must(err)
	t.Cleanup(checkout.Release)
	options := deps.Options{Env: append(vars(root), "HOME="+t.TempDir())}
	env, err := deps.Provision(t.Context(), deps.Request{Repo: repo, Dir: checkout.Dir, Tree: base, Base: base, Options: options})
	must(err)
	t.Cleanup(env.Close)
	return env
}

func TestATreeGetsWhatEachLanguageHasInstalledAndNoCache(t *testing.T) {
	var carried, left []string
	for _, tools := range registry.Toolchains {
		for _, glob := range slices.Concat(tools.Ignored.Installed, tools.Ignored.Metadata) {
			if name := strings.ReplaceAll(glob, "*", "x"); !strings.HasPrefix(glob, ".yarn/") { // git lists only the outermost ignored folder
				isFile := path.Ext(name) != "" && !strings.HasSuffix(name, "/") || path.Base(name) == "config"
				if !isFile {
					name = path.Join(name, "file")
				}
				carried = append(carried, name)
			}
		}
		for _, ext := range tools.Sources.Generated {
			carried = append(carried, "made"+ext)
		}
		for _, cache := range tools.Ignored.Caches {
			left = append(left, path.Join("generated", cache, "old"))
		}
		for _, mark := range tools.Ignored.Environments {
			left = append(left, path.Join("environment", mark))
		}
	}
	carried = append(carried, "generated/code")
	env := provisioned(t, slices.Concat(carried, left), func(string) []string { return nil })
	for _, name := range slices.Concat(carried, left) {
		if got := toolchain.Exists(env.Dir, "project", name); got != slices.Contains(carried, name) {
			t.Errorf("%s: carried %v", name, got)
		}
	}
}

func TestNoToolIsLeftWithTheUsersCachesOrCode(t *testing.T) {
	searchPaths := registry.OfToolchains(func(t *toolchain.Tools) []string { return t.SearchPaths })
	entries := registry.OfToolchains(func(t *toolchain.Tools) []string { return t.Variables })
	env := provisioned(t, nil, func(root string) (vars []string) {
		for _, name := range searchPaths {
			vars = append(vars, name+"="+root+"/project")
		}
		for _, entry := range entries {
			name, _, _ := strings.Cut(entry, "=")
			vars = append(vars, name+"=/the/users")
		}
		return vars
	})
	for _, name := range searchPaths {
		if got := env.Vars.Get(name); got != env.Path("project") {
			t.Errorf("%s leads to %s", name, got)
		}
	}
	for _, entry := range entries {
		name, _, _ := strings.Cut(entry, "=")
		if got := env.Vars.Get(name); got != "" && !runner.IsWithin(got, env.Caches) && !runner.IsWithin(got, env.Temp) {
			t.Errorf("%s is %s", name, got)
		}
	}
	if written, _ := os.ReadDir(env.Home("")); slices.ContainsFunc(written, func(e os.DirEntry) bool { return e.Name() != ".cache" && e.Name() != "Library" }) {
		t.Errorf("the user's home has gained %v", written)
	}
}

// A name that package paths does not know would never be found among a tree's manifests.
func TestDependenciesNameOnlyKnownManifests(t *testing.T) {
	for _, l := range registry.All {
		tools := l.Dependencies
		names := slices.Concat(tools.Builds.Embedding, tools.Builds.Incremental)
		for name := range tools.LocalPaths {
			names = append(names, name)
		}
		if d := tools.Downloads; d != nil {
			if names = append(names, d.Manifest); d.UseOwn == nil || d.Lacks == nil || len(d.Fetch) == 0 {
				t.Errorf("%s: its downloads are not described whole", l.Name)
			}
		}
		for _, name := range names {
			if !paths.IsManifest(name) {
				t.Errorf("%s: %s is no manifest", l.Name, name)
			}
		}
		if b := tools.Builds; b.IsLoaded != nil && (b.Stale == nil || b.HasUsers == nil || b.Rebuild == nil) {
			t.Errorf("%s: a build is carried that nothing makes anew", l.Name)
		}
	}
}

func FuzzLocalPaths(f *testing.F) {
	f.Add("replace a => ../b\nuse ./d\npath = '../c'")
	f.Fuzz(func(t *testing.T, content string) {
		for _, tools := range registry.Toolchains {
			for _, localPaths := range tools.LocalPaths {
				for _, written := range localPaths([]byte(content)) {
					toolchain.Respell(content, written, filepath.Join("/elsewhere", written))
				}
			}
		}
	})
}
