package python

import (
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"gateloop/checkpoint"
	"gateloop/evidence/deps/toolchain"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestAnswersAreKeptWhileTheirStateHolds(t *testing.T) {
	t.Parallel()
	in, asked := &toolchain.Checkout{Repo: &checkpoint.Repo{CacheDir: t.TempDir()}}, 0
	for _, c := range []struct {
		state, want string
		works       bool
	}{{"a", "1", true}, {"a", "1", true}, {"b", "2", false}, {"b", "3", true}, {"b", "3", true}} {
		got, _ := keptAnswer(in, "question", func(string) string { return c.state }, func() (string, bool) {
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
		tree := &toolchain.Tree{Dir: dir, Temp: dir + "-temp", Vars: []string{"TMPDIR=" + dir}, View: toolchain.View{Checkout: &toolchain.Checkout{}, Files: files}}
		return importState(tree, &venv{site: site, source: &interpreter{path: []string{installed}}})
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

func FuzzScriptHeader(f *testing.F) {
	f.Add("#!/bin/sh\n'''exec' '/a b/python' \"$0\" \"$@\"\n' '''\n")
	f.Fuzz(func(t *testing.T, content string) {
		if python, _ := splitScript(content); python != "" && !filepath.IsAbs(python) {
			t.Errorf("a script is run by %q", python)
		}
	})
}
