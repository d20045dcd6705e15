package proc

import (
	"net"
	"os"
	"slices"
	"strings"
	"testing"
)

type attempt struct {
	script  string
	allowed bool
}

func try(t *testing.T, dir string, policy *Policy, attempts []attempt) {
	t.Helper()
	for _, a := range attempts {
		if result, out := run(t, Spec{Argv: sh("set -e; " + a.script), Dir: dir, Confine: policy}); (result.ExitCode == 0) != a.allowed {
			t.Errorf("%s: got %+v: %s", a.script, result, out)
		}
	}
}

func TestConfinedReads(t *testing.T) {
	needLandlock(t, 2)
	home := tempDir(t)
	for _, name := range []string{"dotfiles/ssh/key", "dotfiles/ssh/known", "dotfiles/vimrc", ".netrc", "notes", "trees/mine/file", "trees/other/file"} {
		writeFile(t, home+"/"+name, "text", 0o600)
	}
	for link, target := range map[string]string{".ssh": "dotfiles/ssh", "shortcut": ".netrc"} {
		if err := os.Symlink(target, home+"/"+link); err != nil {
			t.Fatal(err)
		}
	}
	policy := (&Policy{}).With(home+"/trees/mine").Hiding(home+"/.ssh", home+"/.netrc", home+"/trees", home+"/absent").Showing(home + "/.ssh/known")
	try(t, home, policy, []attempt{
		{"cat notes dotfiles/vimrc .ssh/known trees/mine/file; ls . .ssh", true},
		{"mkdir trees/mine/d; echo 1 >trees/mine/d/new; cat trees/mine/d/new", true},
		{"cat .ssh/key", false},
		{"cat dotfiles/ssh/key", false},
		{"cat shortcut", false},
		{"cat trees/other/file", false},
		{"ln .netrc trees/mine/hard", false},
		{"mv .netrc trees/mine/moved", false},
	})
	_, out := run(t, Spec{Argv: []string{"cat", home + "/.ssh/key"}, Confine: policy, Env: []string{"LC_ALL=C"}})
	if reads, writes := DeniedReads(out, policy), ExplainDenial(out, policy); !slices.Equal(reads, []string{home + "/.ssh"}) || len(writes) > 0 {
		t.Errorf("%q gives the reads %q and the writes %q", out, reads, writes)
	}
}

func TestConfinedCalls(t *testing.T) {
	if !GuardsModes() {
		t.Skip("system calls cannot be vetted here")
	}
	root := tempDir(t)
	for _, name := range []string{"main/file", "tree/file", "tree/tool/token"} {
		writeFile(t, root+"/"+name, "text", 0o644)
	}
	try(t, root+"/tree", (&Policy{}).With(root+"/tree").Hiding(root+"/tree/tool/token"), []attempt{
		{"chmod +x file; test -x file; cp -p file copy; sed -i s/t/T/ copy; ln -s ../main link; chown -h $(id -u) link", true},
		{"chmod 644 ../main/file", true}, // as it is
		{"chmod +x ../main/file", false},
		{"chmod -R g+w " + root + "/main", false},
		{"chmod 600 link/file", false},
		{"exec 3<../main/file; chmod 600 /proc/self/fd/3", false},
		{"mkdir tool/d; echo 1 >tool/d/new; mv tool/d/new tool/new; cat tool/new; ls tool", true},
		{"cat tool/token", false},
		{"mv tool other", false},
		{"ln tool/token hard", false},
	})
	if info, err := os.Stat(root + "/main/file"); err != nil || info.Mode() != 0o644 {
		t.Errorf("the file outside is now %v, %v", info, err)
	}
}

func TestConfinedChildCannotReachHiddenSocket(t *testing.T) {
	if address := os.Getenv("PROC_TEST_SOCKET"); address != "" {
		if _, err := net.Dial("unix", address); err != nil {
			t.Fatal(err)
		}
		return
	}
	if !GuardsModes() {
		t.Skip("system calls cannot be vetted here")
	}
	dir, program := tempDir(t), self(t)
	t.Chdir(dir)
	for _, name := range []string{"agent", "database"} {
		listener, err := net.Listen("unix", name)
		if err != nil {
			t.Fatal(err)
		}
		defer listener.Close()
	}
	dial := " " + program + " -test.run=" + t.Name()
	try(t, dir, (&Policy{}).Hiding(dir+"/agent"), []attempt{{"PROC_TEST_SOCKET=database" + dial, true}, {"PROC_TEST_SOCKET=agent" + dial, false}})
}

func TestConfinedChildCannotReadOurEnvironment(t *testing.T) {
	needLandlock(t, 2)
	cmd := gateloop(t, "confining", tempDir(t), "env", "-u", "PROC_TEST_TOKEN", "sh", "-c",
		`cat /proc/$(cut -d' ' -f4 /proc/$PPID/stat)/environ; echo looked`)
	cmd.Env = append(cmd.Env, "PROC_TEST_TOKEN=made-up")
	if out, _ := cmd.Output(); strings.Contains(string(out), "made-up") || !strings.Contains(string(out), "looked") {
		t.Error("the child could read Gateloop's environment, or did not run")
	}
}
