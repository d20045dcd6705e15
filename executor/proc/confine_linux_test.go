package proc

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
)

func needLandlock(t testing.TB, version int) {
	t.Helper()
	if have, _ := ll.LandlockGetABIVersion(); have < version {
		t.Skipf("the kernel has Landlock version %d, not %d", have, version)
	}
}

func TestConfinedWrites(t *testing.T) {
	needLandlock(t, 3)
	root := tempDir(t)
	writeFile(t, root+"/main/file", "mine", 0o644)
	writeFile(t, root+"/single", "", 0o644)
	writeFile(t, root+"/tree/a/file", "", 0o644)
	writeFile(t, root+"/cache/file", "", 0o644)
	policy := &Policy{Write: []string{root + "/tree", root + "/cache", root + "/single", root + "/absent", root + "/tree/link"}}
	for _, c := range []struct {
		script  string
		allowed bool
	}{
		{"echo 1 > new && echo 2 > new && rm new", true},
		{"mkdir b && ln a/file b/hard && ln a/file ../cache/hard && mkfifo b/fifo && rm -r b", true},
		{"git init -q . && echo x > a/y && git add a && mkdir c && git mv a/y c/y", true},
		{"echo 1 > ../single", true},
		{"echo > /dev/null; echo > /dev/stdout; echo > /dev/stderr; exec 3<>/dev/ptmx", true},
		{"rm $(mktemp -p /dev/shm)", true},
		{"cat ../main/file", true},
		{"ln -s ../main link", true},
		{"echo > link/file", false}, // the policy lists the link, which the last process made
		{"echo >> ../main/file", false},
		{"truncate -s 0 ../main/file", false},
		{"touch ../main/new", false},
		{"mkdir ../absent", false},
		{"rm -f ../main/file", false},
		{"mv ../main moved", false},
		{"mv -f a/file ../main/file", false},
		{"ln ../main/file hard", false},
		{"mknod device c 1 3", false},
		{"setsid -w sh -c 'echo > ../main/file'", false},
	} {
		result, out := run(t, Spec{
			Argv: sh("set -e; " + c.script), Dir: root + "/tree", Confine: policy,
			Env: []string{"GIT_CONFIG_GLOBAL=/dev/null", "GIT_CONFIG_NOSYSTEM=1"},
		})
		if !result.Confined || (result.ExitCode == 0) != c.allowed {
			t.Errorf("%s: got %+v: %s", c.script, result, out)
		}
	}
	if data, _ := os.ReadFile(root + "/main/file"); string(data) != "mine" {
		t.Errorf("the file outside now holds %q", data)
	}
	writeFile(t, root+"/main/ours", "we are not confined ourselves", 0o644)
}

func TestConfinedChildCannotSignalOutside(t *testing.T) {
	needLandlock(t, 6)
	// The thread that started the child shares its domain for a moment, so the child waits for it to end.
	_, out := run(t, Spec{Confine: &Policy{}, Argv: sh(`sleep 600 & kill $! && echo inside
		while grep -qs 'NoNewPrivs:.1' /proc/$PPID/task/*/status && grep -q 'NoNewPrivs:.0' /proc/$PPID/status; do sleep 0.01; done
		for thread in /proc/$PPID/task/*; do kill -0 ${thread##*/} 2>/dev/null && echo outside; done; :`)})
	if out != "inside\n" {
		t.Errorf("got %q", out)
	}
}

func TestInheritedFileIsNotPassedOn(t *testing.T) {
	needLandlock(t, 2)
	file, err := os.Create(t.TempDir() + "/outside")
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	cmd := gateloop(t, "confining", t.TempDir(), sh("for fd in 3 4 5 6; do (echo >&$fd) 2>/dev/null && echo open; done; :")...)
	cmd.ExtraFiles = []*os.File{file, file, file, file}
	if out, err := cmd.Output(); err != nil || len(out) > 0 {
		t.Errorf("got %q, %v", out, err)
	}
}

func TestNestedGateloop(t *testing.T) {
	needLandlock(t, 2)
	outer := tempDir(t)
	writeFile(t, outer+"/inner/a/file", "", 0o644)
	result, out := run(t, Spec{
		Argv: append([]string{self(t)}, sh("ln a/file linked && ! touch ../outside")...),
		Dir:  outer + "/inner", Env: []string{roleVariable + "=confining"}, Confine: &Policy{Write: []string{outer}},
	})
	if result.ExitCode != 0 {
		t.Errorf("got %+v: %s", result, out)
	}
}

func TestPolicyThatCannotBeAppliedStartsNothing(t *testing.T) {
	needLandlock(t, 2)
	const mostLayers = 16
	dir := tempDir(t)
	argv := append(slices.Repeat([]string{self(t)}, mostLayers), "touch", "started")
	out, _ := gateloop(t, "confining", dir, argv...).Output()
	if _, err := os.Stat(dir + "/started"); err == nil || !strings.Contains(string(out), "so it was not started") {
		t.Errorf("got %q", out)
	}
}

func TestRealDenialsAreExplained(t *testing.T) {
	needLandlock(t, 2)
	outside := tempDir(t) + "/my files"
	writeFile(t, outside+"/file", "", 0o644)
	for _, script := range []string{`echo > "$1/new"`, `touch "$1/new"`, `mkdir "$1/new"`, `cp /bin/sh "$1"`, `rm -f "$1/file"`} {
		policy := &Policy{}
		_, out := run(t, Spec{Argv: sh(script, outside), Confine: policy, Env: []string{"LC_ALL=C"}})
		folders := ExplainDenial(out, policy)
		if result, _ := run(t, Spec{Argv: sh(script+`; rm -rf "$1/new"`, outside), Confine: policy.With(folders...)}); result.ExitCode != 0 ||
			!slices.Equal(folders, []string{outside}) {
			t.Errorf("%q gives %q, and then %+v", out, folders, result)
		}
	}
}

// Root passes every permission check but Landlock's, so under root the tests run again as another user.
func TestAsAnotherUser(t *testing.T) {
	if os.Getuid() != 0 {
		t.Skip("the other tests already run without root")
	}
	const nobody = 65534
	home, err := os.MkdirTemp("/tmp", "proc-test-")
	if err != nil {
		t.Fatal(err)
	}
	defer os.RemoveAll(home)
	binary, err := os.ReadFile(self(t))
	if err != nil {
		t.Fatal(err)
	}
	writeFile(t, filepath.Join(home, "test"), string(binary), 0o755)
	if err := os.Chown(home, nobody, nobody); err != nil {
		t.Skip("this system has no other user:", err)
	}
	cmd := exec.Command(home+"/test", "-test.run", "Confined|Nested|Descendant|Spool|Terminal|Denials")
	cmd.Dir, cmd.Env = home, []string{"HOME=" + home, "TMPDIR=" + home, "PATH=" + os.Getenv("PATH")}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%v:\n%s", err, out)
	}
}
