package executor

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestMiMoCodeIsKeptFromWritingInTheUsersRepository(t *testing.T) {
	const mark, exclude, excluded = ".git/" + mimoMark, ".git/info/exclude", "." + mimoMark
	for name, c := range map[string]struct {
		files    map[string]string
		disabled bool
	}{
		"a checkout":                {map[string]string{".git/HEAD": ""}, true},
		"one that it has marked":    {map[string]string{mark: "id", exclude: excluded}, false},
		"one that is half marked":   {map[string]string{mark: "id"}, true},
		"a linked worktree of that": {map[string]string{mark: "id", exclude: excluded, "sub/.git": "gitdir: ../.git/worktrees/a\n"}, false},
		"Gateloop's worktree":       {map[string]string{".git": "gitdir: own\n"}, false},
		"a submodule in that":       {map[string]string{".git": "gitdir: own\n", "sub/.git": "gitdir: ../elsewhere/a/b\n"}, true},
	} {
		root := t.TempDir()
		writeFile(t, root+"/own/HEAD", "")
		for path, content := range c.files {
			writeFile(t, filepath.Join(root, path), content)
		}
		env := mimoEnv(&call{Request: Request{Dir: root + "/sub", GitDir: root + "/own"}})
		if slices.Contains(env, "MIMOCODE_DISABLE_GIT=1") != c.disabled {
			t.Errorf("%s: the variables are %q", name, env)
		}
	}
}

func TestPosingAsLinkedWorktreeFollowsNoLinkOfTheAgents(t *testing.T) {
	root := t.TempDir()
	writeFile(t, root+"/tree/.git", "gitdir: "+root+"/git\n")
	writeFile(t, root+"/git/HEAD", "head")
	writeFile(t, root+"/outside/up", "mine")
	if err := os.Symlink(root+"/outside", root+"/git/gateloop-link"); err != nil {
		t.Fatal(err)
	}
	for range 2 { // a retry comes before any snapshot
		if err := poseAsLinkedWorktree(&call{Request: Request{Dir: root + "/tree", GitDir: root + "/git"}}); err != nil {
			t.Fatal(err)
		}
		named := gitDirNamedBy(root + "/tree/.git")
		if readFile(t, named+"/HEAD") != "head" || filepath.Join(named, "../..") != root+"/git" || readFile(t, root+"/outside/up") != "mine" {
			t.Errorf(".git names %s", named)
		}
	}
}
