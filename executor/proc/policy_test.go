package proc

import (
	"os"
	"slices"
	"testing"
)

func TestTempFolderIsAllowedUnlessItExposesSomething(t *testing.T) {
	root := tempDir(t)
	temp := root + "/temp"
	writeFile(t, temp+"/repo/file", "", 0o644)
	if err := os.Symlink(temp, root+"/link"); err != nil {
		t.Fatal(err)
	}
	t.Setenv("TMPDIR", temp)
	t.Setenv("XDG_CACHE_HOME", "")
	for _, c := range []struct {
		repo, home string
		want       bool
	}{
		{root + "/temp2", root, true},
		{temp + "/repo", root, false},
		{root + "/link/repo", root, false},
		{root, "/nowhere", false},
		{root + "/repo", root + "/link/new/home", false},
	} {
		t.Setenv("HOME", c.home)
		if got := withinAny(temp, NewPolicy(c.repo, nil).paths()); got != c.want {
			t.Errorf("repository %s, home %s: allowed is %v", c.repo, c.home, got)
		}
	}
	if slices.Contains(NewPolicy("/dev/shm/repo", nil).With(root).paths(), sharedMemory) {
		t.Error("a repository in shared memory is writable")
	}
}

func TestExplainDenial(t *testing.T) {
	t.Setenv("HOME", "/people/u")
	t.Setenv("XDG_CACHE_HOME", "")
	tree := tempDir(t)
	cache, _ := os.UserCacheDir()
	policy := NewPolicy("/code/repo", nil, tree)
	for output, want := range map[string][]string{
		"open /data/out/a.txt: permission denied":                                          {"/data/out"},
		"/bin/sh: 1: cannot create /data/my out/a: Permission denied":                      {"/data/my out"},
		"/bin/bash: line 1: /data/a: Permission denied\r\n":                                {"/data"},
		"PermissionError: [Errno 13] Permission denied: '/data/x/a.pyc'":                   {"/data/x"},
		"Error: EACCES: permission denied, mkdir '/people/u/.cache/tool'":                  {"/people/u/.cache/tool"},
		`{"error":"EACCES: permission denied, open \"/data/a\""}`:                          {"/data"},
		"mkdir: cannot create directory ‘/people/u/.tool’: Permission denied":              {"/people/u/.tool"},
		"java.nio.file.AccessDeniedException: /people/u/.m2/a.lock":                        {"/people/u/.m2"},
		"java.io.FileNotFoundException: /data/a.log (Permission denied)":                   {"/data"},
		"error: failed to open `/data/a`\n\nCaused by:\n  Permission denied (os error 13)": {"/data"},
		"cannot open `/data/a`\nCaused by:\n  Operation not permitted (os error 1)":        {"/data"},
		"open /b/c/d: permission denied\nopen /b/e: permission denied\nopen /a/f: EPERM":   {"/a", "/b"},
		"open " + tree + "/locked: permission denied":                                      nil,
		"/bin/sh: 1: cannot create out.txt: Permission denied":                             nil,
		"/bin/bash: out.txt: Permission denied":                                            nil,
		"GET https://example.com/a/b: permission denied":                                   nil,
		"open /code/repo/src/a.go: permission denied":                                      nil,
		"open " + cache + "/gateloop/a/b: permission denied":                               nil,
		"open /code/notes.txt: permission denied":                                          {"/code/notes.txt"},
		"open /data/a: no such file or directory":                                          nil,
	} {
		if got := ExplainDenial(output, policy); !slices.Equal(got, want) {
			t.Errorf("%q: got %q, want %q", output, got, want)
		}
	}
	if got := ExplainDenial("open /data/a: permission denied", nil); got != nil {
		t.Errorf("without a policy: got %q", got)
	}
}

func FuzzExplainDenial(f *testing.F) {
	f.Add("open '/a/b': permission denied\n/a: b: EACCES")
	f.Fuzz(func(t *testing.T, output string) {
		for _, folder := range ExplainDenial(output, &Policy{}) {
			if folder == "/" || folder[0] != '/' {
				t.Errorf("%q gives %q", output, folder)
			}
		}
	})
}
