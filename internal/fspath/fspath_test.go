package fspath

import (
	"errors"
	"os"
	"testing"
)

func TestInside(t *testing.T) {
	for path, want := range map[string]string{"/a/b": ".", "/a/b/c": "c", "/a/b/..c": "..c", "/a/bc": "", "/a": "", "/a/b/../c": "", "c": ""} {
		if got, ok := Inside(path, "/a/b"); ok != (want != "") || ok && got != want {
			t.Errorf("Inside(%q) = %q, %v; want %q", path, got, ok, want)
		}
	}
}

func TestResolve(t *testing.T) {
	dir := Resolve(t.TempDir())
	if err := errors.Join(os.Mkdir(dir+"/real", 0o755), os.Symlink("real", dir+"/link")); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ path, whole, folder string }{
		{"/link", "/real", "/link"},
		{"/link/new", "/real/new", "/real/new"},
		{"/link/new/file", "/real/new/file", "/link/new/file"},
	} {
		if got := Resolve(dir + c.path); got != dir+c.whole {
			t.Errorf("Resolve(%s) = %s", c.path, got)
		}
		if got := ResolveFolder(dir + c.path); got != dir+c.folder {
			t.Errorf("ResolveFolder(%s) = %s", c.path, got)
		}
	}
}
