package deps

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"gateloop/checkpoint"
	"gateloop/checkpoint/gittest"
	"gateloop/evidence/deps/toolchain"
	"gateloop/evidence/lang/golang"
	"gateloop/evidence/paths"
	"gateloop/internal/environ"
)

func TestMain(m *testing.M) { gittest.Main(m) }

type files = map[string]string

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// provision returns a check tree of the checkout with edit over it. It lasts until the test's end or its Close.
func provision(t *testing.T, root string, edit files, options Options) (e *Env, done func()) {
	t.Helper()
	ctx := t.Context()
	repo, err := checkpoint.Open(ctx, root)
	must(t, err)
	base, err := repo.Snapshot(ctx)
	must(t, err)
	var over []checkpoint.File
	for name, content := range edit {
		f := checkpoint.File{Path: name}
		if target, link := strings.CutPrefix(content, "-> "); link {
			content, f.Mode = target, checkpoint.ModeSymlink
		}
		f.Blob, err = repo.WriteBlob(ctx, []byte(content))
		must(t, err)
		over = append(over, f)
	}
	tree, err := repo.Overlay(ctx, base, over)
	must(t, err)
	checkout, err := repo.CheckTree(ctx, tree)
	must(t, err)
	e, err = Provision(ctx, Request{Repo: repo, Dir: checkout.Dir, Tree: tree, Base: base, Options: options})
	must(t, err)
	done = func() { e.Close(); checkout.Release(); repo.Close() }
	t.Cleanup(done)
	return e, done
}

func TestWhatIsCarried(t *testing.T) {
	t.Parallel()
	root := gittest.New(t, files{
		".gitignore":       "*.env\n*.so\n*.log\n*.bin\n*_gen*.go\ngenerated/\nbuild/\nlocal/\n__pycache__/\nnode_modules/\n",
		".worktreeinclude": "\ufeff# settings\r\n*.env\r\n!prod.env\r\n",
		"go.mod":           "module a", "pkg/a.go": "package a",
	})
	carried := []string{"dev.env", "local/deep/test.env", "pkg/ext.so", "pkg/a_gen.go", "pkg/generated/b.go", "big.bin", "node_modules/d/index.js"}
	left := []string{"prod.env", "local/notes.txt", "debug.log", "build/out", "pkg/__pycache__/a.pyc", "pkg/my_gen_test.go", "node_modules/.cache/old"}
	for _, name := range slices.Concat(carried, left) {
		gittest.Write(t, root, files{name: name})
	}
	e, _ := provision(t, root, nil, Options{Carry: []string{"*.bin"}})
	for _, name := range slices.Concat(carried, left) {
		excluded := slices.ContainsFunc(e.Exclude, func(p string) bool { _, in := paths.Under(name, p); return in })
		if got := toolchain.Head(e.Path(name), 100) == name; got != slices.Contains(carried, name) || got && !excluded {
			t.Errorf("%s: carried %v, excluded %v", name, got, excluded)
		}
	}
}

func TestCopiesAreTheUsersOwnAgain(t *testing.T) {
	t.Parallel()
	root := gittest.New(t, files{".gitignore": "node_modules", "lib/index.js": "old"})
	installed := files{"node_modules/a/1.js": "one", "node_modules/a/2.js": "two", "node_modules/b/3.js": "three", "node_modules/c/4.js": "four"}
	gittest.Write(t, root, installed)
	outside := t.TempDir()
	must(t, os.Symlink("../lib", root+"/node_modules/relative"))
	must(t, os.Symlink(root+"/lib", root+"/node_modules/absolute"))

	e, done := provision(t, root, files{"lib/index.js": "new"}, Options{})
	for _, link := range []string{"relative", "absolute"} {
		if got := toolchain.Head(e.Path("node_modules/"+link+"/index.js"), 10); got != "new" {
			t.Errorf("the %s link leads to %q", link, got)
		}
	}
	untouched, err := os.Stat(e.Path("node_modules/a/2.js"))
	must(t, err)
	// An edit that keeps size and time, a new file, and a link in a folder's place.
	edited, err := os.Stat(e.Path("node_modules/a/1.js"))
	must(t, err)
	for toolchain.Stamp(edited) == stampOf(t, e.Path("node_modules/a/1.js")) { // until the file system's clock has moved
		gittest.Write(t, e.Dir, files{"node_modules/a/1.js": "1ne", "node_modules/planted.js": "x"})
		must(t, os.Chtimes(e.Path("node_modules/a/1.js"), time.Time{}, edited.ModTime()))
	}
	must(t, os.RemoveAll(e.Path("node_modules/b")))
	must(t, os.Symlink(outside, e.Path("node_modules/b")))
	done()

	installed["node_modules/c/4.js"] = "upgraded"
	gittest.Write(t, root, files{"node_modules/c/4.js": "upgraded"})
	e, _ = provision(t, root, nil, Options{})
	for name, want := range installed {
		if got, users := toolchain.Head(e.Path(name), 10), toolchain.Head(filepath.Join(root, name), 10); got != want || users != want {
			t.Errorf("%s is %q, and the user's %q; want %q", name, got, users, want)
		}
	}
	if toolchain.Exists(e.Path("node_modules/planted.js")) || toolchain.Exists(outside+"/3.js") {
		t.Error("what the last tree left had an effect")
	}
	if stampOf(t, e.Path("node_modules/a/2.js")) != toolchain.Stamp(untouched) {
		t.Error("an untouched file was copied again")
	}
}

func TestClean(t *testing.T) {
	t.Parallel()
	root := gittest.New(t, files{".gitignore": "node_modules"})
	gittest.Write(t, root, files{"node_modules/a.js": ""})
	live, _ := provision(t, root, nil, Options{})
	ended, done := provision(t, root, nil, Options{})
	unused := ended.slot.dir
	done()
	removed, err := Clean(live.req.Repo)
	if err != nil || !slices.Equal(removed, []string{unused}) || toolchain.Exists(unused) || !toolchain.Exists(live.slot.scratch()) {
		t.Errorf("Clean = %q, %v; want only %s gone", removed, err, unused)
	}
}

func stampOf(t *testing.T, file string) uint64 {
	info, err := os.Stat(file)
	must(t, err)
	return toolchain.Stamp(info)
}

func TestLinksInTheTreeSteerNoCopy(t *testing.T) {
	t.Parallel()
	root, outside := gittest.New(t, files{".gitignore": "node_modules", "web/a.js": ""}), t.TempDir()
	gittest.Write(t, root, files{"web/node_modules/a.js": ""})
	gittest.Write(t, outside, files{"node_modules/sentinel": ""})
	_, done := provision(t, root, files{"web": "-> " + outside}, Options{})
	if done(); toolchain.Exists(outside+"/node_modules/a.js") || !toolchain.Exists(outside+"/node_modules/sentinel") {
		t.Error("a folder outside the tree has changed")
	}
}

func TestStaleProducts(t *testing.T) {
	t.Parallel()
	root := gittest.New(t, files{
		".gitignore": "*.so\nnode_modules\n", "src/ext.c": "", "lib/package.json": `{"name": "lib"}`,
		"package.json": `{"dependencies": {"lib": "file:lib"}}`,
	})
	gittest.Write(t, root, files{"src/ext.so": "", "node_modules/lib/index.js": "a copy"})
	for changed, want := range map[string]string{"src/ext.c": "src/ext.so was built before", "lib/index.js": "", "src/a.py": ""} {
		e, done := provision(t, root, files{changed: "new"}, Options{})
		if got := strings.Join(e.Gaps, "\n"); !strings.Contains(got, want) || (got == "") != (want == "") {
			t.Errorf("%s: gaps %q, want %q", changed, got, want)
		}
		if got := toolchain.Head(e.Path("node_modules/lib/index.js"), 10); (got == "new") != (changed == "lib/index.js") {
			t.Errorf("%s: the installed copy of lib holds %q", changed, got)
		}
		done()
	}
	if e, _ := provision(t, root, files{"src/ext.c": "new"}, Options{Setup: "true"}); len(e.Gaps) > 0 {
		t.Errorf("gaps despite a setup command: %q", e.Gaps)
	}
}

func TestPathsLeadIntoTheTree(t *testing.T) {
	root := gittest.New(t, files{"src/a.rb": "", "go.mod": "module a\n\nreplace (\n\tb => ../b // near\n\tc => ./c\n)\n"})
	t.Setenv("RUBYLIB", root+"/src:/usr/lib")
	t.Setenv("TMPDIR", t.TempDir())
	e, done := provision(t, root, nil, Options{})
	c, err := e.Command(t.Context(), []string{"x", "--root=" + root, root + "/src/...", root + "-other"}, ".")
	must(t, err)
	if want := []string{"x", "--root=" + e.Dir, e.Dir + "/src/...", root + "-other"}; !slices.Equal(c.Argv, want) {
		t.Errorf("argv = %q, want %q", c.Argv, want)
	}
	for arg, want := range map[string]string{
		"cd " + root + " && ls '" + root + "/src' /x" + root: "cd " + e.Dir + " && ls '" + e.Dir + "/src' /x" + root,
		"../" + filepath.Base(root) + "/src":                 e.Dir + "/src",
		"../.":                                               filepath.Dir(root),
	} {
		if got := e.RetargetArgument(arg, "."); got != want {
			t.Errorf("%q became %q, want %q", arg, got, want)
		}
	}
	if got := environ.Changes(c.Env).Get("RUBYLIB"); got != e.Dir+"/src:/usr/lib" {
		t.Errorf("RUBYLIB = %q", got)
	}
	localPaths := golang.Language.Dependencies.LocalPaths["go.mod"]
	if got := localPaths([]byte(toolchain.Read(e.Dir, "go.mod"))); !slices.Equal(got, []string{filepath.Dir(root) + "/b", "./c"}) {
		t.Errorf("go.mod replaces with %q", got)
	}
	temp := environ.Changes(c.Env).Get("TMPDIR")
	if len(temp) > 40 || !toolchain.Exists(temp) || environ.Changes(c.Env).Get("TMP") != temp {
		t.Errorf("TMPDIR = %q", temp)
	}
	if done(); toolchain.Exists(temp) {
		t.Error("the temp folder outlives the tree")
	}
}
