package deps

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"gateloop/checkpoint"
	"gateloop/checkpoint/gittest"
	"gateloop/evidence/paths"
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
		if got := head(e.path(name), 100) == name; got != slices.Contains(carried, name) || got && !excluded {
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
		if got := head(e.path("node_modules/"+link+"/index.js"), 10); got != "new" {
			t.Errorf("the %s link leads to %q", link, got)
		}
	}
	untouched, err := os.Stat(e.path("node_modules/a/2.js"))
	must(t, err)
	// An edit that keeps size and time, a new file, and a link in a folder's place.
	edited, err := os.Stat(e.path("node_modules/a/1.js"))
	must(t, err)
	for Stamp(edited) == stampOf(t, e.path("node_modules/a/1.js")) { // until the file system's clock has moved
		gittest.Write(t, e.req.Dir, files{"node_modules/a/1.js": "1ne", "node_modules/planted.js": "x"})
		must(t, os.Chtimes(e.path("node_modules/a/1.js"), time.Time{}, edited.ModTime()))
	}
	must(t, os.RemoveAll(e.path("node_modules/b")))
	must(t, os.Symlink(outside, e.path("node_modules/b")))
	done()

	installed["node_modules/c/4.js"] = "upgraded"
	gittest.Write(t, root, files{"node_modules/c/4.js": "upgraded"})
	e, _ = provision(t, root, nil, Options{})
	for name, want := range installed {
		if got, users := head(e.path(name), 10), head(filepath.Join(root, name), 10); got != want || users != want {
			t.Errorf("%s is %q, and the user's %q; want %q", name, got, users, want)
		}
	}
	if exists(e.path("node_modules/planted.js")) || exists(outside+"/3.js") {
		t.Error("what the last tree left had an effect")
	}
	if stampOf(t, e.path("node_modules/a/2.js")) != Stamp(untouched) {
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
	if err != nil || !slices.Equal(removed, []string{unused}) || exists(unused) || !exists(live.slot.scratch()) {
		t.Errorf("Clean = %q, %v; want only %s gone", removed, err, unused)
	}
}

func stampOf(t *testing.T, file string) uint64 {
	info, err := os.Stat(file)
	must(t, err)
	return Stamp(info)
}

func TestLinksInTheTreeSteerNoCopy(t *testing.T) {
	t.Parallel()
	root, outside := gittest.New(t, files{".gitignore": "node_modules", "web/a.js": ""}), t.TempDir()
	gittest.Write(t, root, files{"web/node_modules/a.js": ""})
	gittest.Write(t, outside, files{"node_modules/sentinel": ""})
	_, done := provision(t, root, files{"web": "-> " + outside}, Options{})
	if done(); exists(outside+"/node_modules/a.js") || !exists(outside+"/node_modules/sentinel") {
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
		if got := head(e.path("node_modules/lib/index.js"), 10); (got == "new") != (changed == "lib/index.js") {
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
	if want := []string{"x", "--root=" + e.req.Dir, e.req.Dir + "/src/...", root + "-other"}; !slices.Equal(c.Argv, want) {
		t.Errorf("argv = %q, want %q", c.Argv, want)
	}
	for arg, want := range map[string]string{
		"cd " + root + " && ls '" + root + "/src' /x" + root: "cd " + e.req.Dir + " && ls '" + e.req.Dir + "/src' /x" + root,
		"../" + filepath.Base(root) + "/src":                 e.req.Dir + "/src",
		"../.":                                               filepath.Dir(root),
	} {
		if got := e.retargetArgument(arg, "."); got != want {
			t.Errorf("%q became %q, want %q", arg, got, want)
		}
	}
	if got := GetVar(c.Env, "RUBYLIB"); got != e.req.Dir+"/src:/usr/lib" {
		t.Errorf("RUBYLIB = %q", got)
	}
	if got := localPaths("go.mod", []byte(head(e.path("go.mod"), 1000))); !slices.Equal(got, []string{filepath.Dir(root) + "/b", "./c"}) {
		t.Errorf("go.mod replaces with %q", got)
	}
	temp := GetVar(c.Env, "TMPDIR")
	if len(temp) > 40 || !exists(temp) || GetVar(c.Env, "TMP") != temp {
		t.Errorf("TMPDIR = %q", temp)
	}
	if done(); exists(temp) {
		t.Error("the temp folder outlives the tree")
	}
}

func TestDeniedIn(t *testing.T) {
	for output, want := range map[string]bool{
		"a.go:1:2: mkdir /cache/download/x: permission denied\n":                                     true,
		"failed to create directory `/cache/git`\n\nCaused by:\n  Permission denied (os error 13)\n": true,
		"\t/cache/testify/assert.go:12\nopen /etc/shadow: permission denied\n":                       false,
		"panicked at /cache/src/lib.rs:1:1:\nPermission denied (os error 13)\n":                      false,
	} {
		if deniedIn(output, "/cache") != want {
			t.Errorf("deniedIn(%q) is not %v", output, want)
		}
	}
}

func FuzzManifests(f *testing.F) {
	f.Add("#!/bin/sh\n'''exec' '/a b/python' \"$0\" \"$@\"\n' '''\nreplace a => ../b\npath = '../c'")
	f.Fuzz(func(t *testing.T, content string) {
		for _, name := range []string{"go.mod", "go.work", "Cargo.toml"} {
			for _, written := range localPaths(name, []byte(content)) {
				respell(content, written, "/elsewhere")
			}
		}
		if python, _ := splitScript(content); python != "" && !filepath.IsAbs(python) {
			t.Errorf("a script is run by %q", python)
		}
	})
}

func TestAnswersAreKeptWhileTheirStateHolds(t *testing.T) {
	t.Parallel()
	in, asked := &Installed{repo: &checkpoint.Repo{CacheDir: t.TempDir()}}, 0
	for _, c := range []struct {
		state, want string
		works       bool
	}{{"a", "1", true}, {"a", "1", true}, {"b", "2", false}, {"b", "3", true}, {"b", "3", true}} {
		got, _ := in.answer("question", func(string) string { return c.state }, func() (string, bool) {
			asked++
			return strconv.Itoa(asked), c.works
		})
		if got != c.want {
			t.Errorf("in state %s: answer %s, want %s", c.state, got, c.want)
		}
	}
}

func TestImportState(t *testing.T) {
	t.Parallel()
	installed, site := t.TempDir(), t.TempDir()
	state := func(dir string, files ...checkpoint.File) string {
		must(t, os.WriteFile(site+"/own.pth", []byte(dir+"/src\n"), 0o644))
		e := &Env{req: Request{Dir: dir}, slot: &slot{temp: dir + "-temp"}, Vars: []string{"TMPDIR=" + dir}, layout: &layout{files: files}}
		return e.importState(&venv{site: site, source: &interpreter{path: []string{installed}}})
	}
	module, hook := checkpoint.File{Path: "src/calc.py", Blob: "1"}, checkpoint.File{Path: "src/sitecustomize.py", Blob: "1"}
	first := state("/one", module, hook)
	if state("/other", checkpoint.File{Path: module.Path, Blob: "2"}, hook) != first {
		t.Error("an edit, in another folder, has Python asked again")
	}
	if state("/one", hook) == first || state("/one", module, checkpoint.File{Path: hook.Path, Blob: "2"}) == first {
		t.Error("the answer outlives a module, or the code that Python starts with")
	}
	must(t, os.Mkdir(installed+"/calc", 0o755))
	must(t, os.Chtimes(installed, time.Unix(1, 0), time.Unix(1, 0))) // the clock may not have ticked
	if state("/one", module, hook) == first {
		t.Error("the answer outlives an install")
	}
}
