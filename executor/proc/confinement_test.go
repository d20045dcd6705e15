package proc

import (
	"errors"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
)

// ownCache gives the test a cache folder of its own.
func ownCache(t *testing.T) {
	t.Setenv("HOME", tempDir(t))
	t.Setenv("XDG_CACHE_HOME", "")
}

func needSandbox(t *testing.T) {
	if err := system.offered(); err != nil {
		t.Skip(err)
	}
}

// standIn returns the sandbox of macOS, with a shell script for sandbox-exec. The script finds the command in "$@".
func standIn(t *testing.T, script string) sandbox {
	path := tempDir(t) + "/sandbox-exec"
	syscall.ForkLock.RLock() // a fork would hold the file open for writing, and it could not be run
	defer syscall.ForkLock.RUnlock()
	writeFile(t, path, "#!/bin/sh\nwhile [ \"$1\" != -- ]; do shift; done; shift\n"+script+"\n", 0o755)
	return seatbelt(path)
}

func TestTrialFindsEachFault(t *testing.T) {
	ownCache(t)
	for script, want := range map[string]string{
		`echo "sandbox-exec: sandbox_apply: Operation not permitted" >&2; exit 71`: "another sandbox: ",
		`[ "$3" = : ] || { echo "unbound variable" >&2; exit 65; }`:                "exited with code 65: unbound variable",
		`exec "$@"`: "could write outside its folder",
		`[ "$3" = : ] || echo more >>outside/plain`:                             "could write outside its folder",
		`[ "$3" = : ] || { touch own/new; echo read plain; echo read secret; }`: "could read a hidden file",
		`exit 0`:                        "could not write its own folder",
		`[ "$3" = : ] || touch own/new`: "could not read an ordinary file",
	} {
		box := standIn(t, script)
		for range 2 { // a failure is not remembered as a success
			if err := box.fault(); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%s: got %v, want %q", script, err, want)
			}
		}
	}
	if err := seatbelt("/no/sandbox-exec").fault(); err == nil {
		t.Error("a missing sandbox-exec confines")
	}
}

func TestTrialThatCannotBeMadeLeavesConfinementOn(t *testing.T) {
	ownCache(t)
	box := standIn(t, `[ "$3" = : ] || kill -9 $$`)
	if err := box.try(); !errors.Is(err, ErrNotTried) || box.fault() != nil {
		t.Errorf("the trial gives %v, and the sandbox %v", err, box.fault())
	}
}

func TestSuccessIsRememberedForOneSetting(t *testing.T) {
	needSandbox(t)
	ownCache(t)
	trials, holds, box := 0, true, system
	box.confine = func(j job, a access) job {
		if trials++; !holds {
			return j
		}
		return system.confine(j, a)
	}
	if err := errors.Join(box.fault(), box.fault()); err != nil || trials != 1 {
		t.Fatalf("%d trials, want 1: %v", trials, err)
	}
	note, setting := box.trialNote()
	writeFile(t, note, "older "+setting, 0o600)
	if err := box.fault(); err != nil || trials != 2 {
		t.Fatalf("%d trials after an upgrade, want 2: %v", trials, err)
	}
	holds = false
	if box.try() == nil || box.fault() == nil {
		t.Error("a trial that fails must undo an earlier success")
	}
	if left, _ := os.ReadDir(strings.TrimSuffix(note, "confinement")); len(left) > 0 {
		t.Errorf("the trials left %v", left)
	}
}

// These hold under every system's sandbox.
func TestEverySandbox(t *testing.T) {
	needSandbox(t)
	if _, err := TryConfinement(); err != nil {
		t.Fatal(err)
	}
	root := t.TempDir() // on macOS, a link leads there
	for _, name := range []string{"main/file", "other/file", "tree/file", "tree/state/sessions/old", "home/secret", "home/shown/file"} {
		writeFile(t, root+"/"+name, "text\n", 0o644)
	}
	policy := NewPolicy(root+"/main", nil, root+"/tree", root+"/other")
	policy = policy.Hiding(root+"/home", root+"/tree/state/sessions").Showing(root + "/home/shown")
	for _, c := range []struct {
		script  string
		allowed bool
	}{
		{"mkdir a && ln file a/hard && mv a b && rm -r b", true},
		{"echo >/dev/null; echo >/dev/stdout; echo >/dev/stderr", true},
		{"! command -v ps || ps -p $$", true},
		{"git init -q . && git add file", true},
		{"ls ../home && cat ../home/shown/file", true},
		{"echo >>../main/file", false},
		{"ln ../main/file hard", false},
		{"cat ../home/secret", false},
		{"ln ../home/secret hard", false},
		{"cat state/sessions/old", false},
		{"mv state/sessions moved && cat moved/old", false},
		{"mv state moved2 && cat moved2/sessions/old", false},
		{"mv ../tree ../other/moved", false},
	} {
		if strings.Contains(c.script, "sessions") && !GuardsModes() {
			continue // this system cannot hide what lies in a writable folder
		}
		result, out := run(t, Spec{Argv: sh("set -e; " + c.script), Dir: root + "/tree", Confine: policy, Env: []string{"GIT_CONFIG_GLOBAL=/dev/null"}})
		if !result.Confined || (result.ExitCode == 0) != c.allowed {
			t.Errorf("%s: got %+v: %s", c.script, result, out)
		}
	}
}

// rulesOf returns the rules that a command of sandbox-exec adds to the base profile, with the paths filled in, and what it runs.
func rulesOf(argv []string) (rules, command []string) {
	end := slices.Index(argv, "--")
	var paths []string
	for pair := range slices.Chunk(argv[1:end-2], 2) {
		name, path, _ := strings.Cut(pair[1], "=")
		paths = append(paths, `(param "`+name+`")`, path)
	}
	added := strings.TrimSpace(strings.TrimPrefix(argv[end-1], baseProfile))
	return strings.Split(strings.NewReplacer(paths...).Replace(added), "\n"), argv[end+1:]
}

func TestSeatbeltProfile(t *testing.T) {
	const odd = `/a") (allow default`
	p := sandboxed("sandbox-exec", program{Path: "/bin/x", Argv: []string{"x", "-p"}, Env: []string{"A=b", "DYLD_LIBRARY_PATH=/lib"}},
		access{Write: []string{odd, "/w"}, Hide: []string{"/w/state/sessions", "/h"}, Read: []string{"/h/shown", "/plain"}})
	rules, command := rulesOf(p.Argv)
	if want := []string{"/usr/bin/env", "DYLD_LIBRARY_PATH=/lib", "/bin/x", "-p"}; !slices.Equal(command, want) {
		t.Errorf("it runs %q", command)
	}
	if profile := p.Argv[slices.Index(p.Argv, "--")-1]; strings.Contains(profile, odd) || strings.Count(profile, "(") != strings.Count(profile, ")") {
		t.Errorf("the profile is\n%s", profile)
	}
	// The last rule that matches decides, so their order counts.
	for _, want := range []string{
		"(allow file-write* file-link (subpath /w))",
		"(deny file-read-data file-clone file-link (subpath /h))",
		"(allow file-read-data file-clone (subpath /h/shown))",
		"(deny file-read-data file-clone file-link (subpath /w/state/sessions))",
		"(deny file-write-unlink (subpath /w/state/sessions))",
		"(deny file-write-unlink (literal /w))",
		"(deny file-write-unlink (literal /w/state))",
	} {
		at := slices.IndexFunc(rules, func(rule string) bool { return strings.HasPrefix(rule, want) })
		if at < 0 {
			t.Fatalf("%s is not among the rules that follow:\n%s", want, strings.Join(rules, "\n"))
		}
		rules = rules[at+1:]
	}
}
