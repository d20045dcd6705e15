package proc

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// doors are the ways to run a program to its end, which must agree on what it sees.
var doors = map[string]func(context.Context, Spec) (string, error){
	"Output": func(ctx context.Context, spec Spec) (string, error) {
		out, err := Output(ctx, spec)
		return string(out), err
	},
	"Run": runForOutput,
	"Run, spooled and confined": func(ctx context.Context, spec Spec) (string, error) {
		spec.Spool, spec.Confine = true, &Policy{}
		return runForOutput(ctx, spec)
	},
}

func runForOutput(ctx context.Context, spec Spec) (string, error) {
	var out bytes.Buffer
	spec.Stdout = &out
	_, err := Run(ctx, spec)
	return out.String(), err
}

func TestEnvironment(t *testing.T) {
	local, err := exec.Command("git", "rev-parse", "--local-env-vars").Output()
	if err != nil {
		t.Fatal(err)
	}
	for name := range strings.FieldsSeq(string(local)) {
		t.Setenv(name, "inherited")
	}
	t.Setenv("PWD", "/the/main/checkout")
	t.Setenv("OLDPWD", "/the/main/checkout")
	t.Setenv("REMOVED", "inherited")
	t.Setenv("REPLACED", "inherited")
	t.Setenv("KEPT", "\xff")
	dir := tempDir(t)
	for door, run := range doors {
		out, err := run(t.Context(), Spec{Argv: []string{"env"}, Dir: dir, Env: []string{"GIT_INDEX_FILE=ours", "REMOVED", "REPLACED=1", "REPLACED=2"}})
		if err != nil || strings.Contains(out, "=inherited") || strings.Contains(out, "/the/main") {
			t.Errorf("%s: a stale variable was passed on (%v)", door, err)
		}
		for _, want := range []string{"PWD=" + dir, "GIT_INDEX_FILE=ours", "REPLACED=2", "KEPT=\xff"} {
			if !slices.Contains(strings.Split(out, "\n"), want) {
				t.Errorf("%s: the child lacks %q", door, want)
			}
		}
	}
}

func TestStandardInput(t *testing.T) {
	open, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer w.Close()
	defer func(old *os.File) { os.Stdin = old }(os.Stdin)
	os.Stdin = open
	prompt := strings.Repeat("a long prompt ", 80_000)
	for door, run := range doors {
		for name, c := range map[string]struct {
			script string
			stdin  io.Reader
			want   string
		}{
			"none":        {"cat; echo end", nil, "end\n"},
			"a megabyte":  {"cat", strings.NewReader(prompt), prompt},
			"never read":  {"echo end", strings.NewReader(prompt), "end\n"},
			"never ended": {"echo end", open, "end\n"},
		} {
			if out, err := run(t.Context(), Spec{Argv: sh(c.script), Stdin: c.stdin}); err != nil || out != c.want {
				t.Errorf("%s, %s: got %d bytes, %v", door, name, len(out), err)
			}
		}
	}
}

func TestStartingAProgram(t *testing.T) {
	dir := tempDir(t)
	writeFile(t, dir+"/bin/tool", "#!/bin/sh\necho \"$1\"", 0o755)
	writeFile(t, dir+"/unmarked", "#!/bin/sh\n", 0o644)
	writeFile(t, dir+"/headless", "echo\n", 0o755)
	writeFile(t, dir+"/crlf", "#!/bin/sh\r\n", 0o755)
	for door, run := range doors {
		for _, spec := range []Spec{
			{Argv: []string{"bin/tool", "é \xff"}, Dir: dir},
			{Argv: []string{"tool", "é \xff"}, Env: []string{"PATH=" + dir + "/bin"}},
		} {
			if out, err := run(t.Context(), spec); err != nil || out != "é \xff\n" {
				t.Errorf("%s, %v: got %q, %v", door, spec.Argv, out, err)
			}
		}
		for _, c := range []struct {
			spec     Spec
			want     string
			notFound bool
		}{
			{Spec{}, "empty", false},
			{Spec{Argv: []string{"no-such-program"}}, "install it", true},
			{Spec{Argv: []string{"./absent"}, Dir: dir}, "does not exist", true},
			{Spec{Argv: []string{"tool"}, Dir: dir, Env: []string{"PATH=bin"}}, "not found", true},
			{Spec{Argv: []string{"CI=1", "make"}}, "env NAME=value", true},
			{Spec{Argv: []string{"TZ=Asia/Tokyo", "make"}, Dir: dir}, "env NAME=value", true},
			{Spec{Argv: []string{"./unmarked"}, Dir: dir}, "chmod +x", false},
			{Spec{Argv: []string{"./headless"}, Dir: dir}, "#!/bin/sh", false},
			{Spec{Argv: []string{"./crlf"}, Dir: dir}, "CRLF", true},
			{Spec{Argv: sh(""), Dir: dir + "/absent"}, "in the folder", false},
			{Spec{Argv: sh(""), Dir: dir + "/crlf"}, "not a directory", false},
			{Spec{Argv: sh("", "a\x00b")}, "NUL", false},
			{Spec{Argv: sh("", strings.Repeat("x", 3<<20))}, "standard input", false},
		} {
			_, err := run(t.Context(), c.spec)
			if err == nil || !strings.Contains(err.Error(), c.want) || errors.Is(err, exec.ErrNotFound) != c.notFound {
				t.Errorf("%s: got %v, want %q", door, err, c.want)
			}
		}
	}
	if path, err := LookPath(Spec{Argv: []string{"./bin/tool"}, Dir: dir}); err != nil || filepath.Clean(path) != dir+"/bin/tool" {
		t.Errorf("LookPath: %q, %v", path, err)
	}
}

func TestExitCodesAndOrder(t *testing.T) {
	for script, want := range map[string]int{"exit 0": 0, "exit 7": 7, "kill -9 $$": 137, "kill 0": 143} {
		result, out := run(t, Spec{Argv: sh("echo 1; echo 2 >&2; echo 3; " + script)})
		if result.ExitCode != want || result.Ending != Exited || result.Confined || out != "1\n2\n3\n" {
			t.Errorf("%s: got %+v, %q", script, result, out)
		}
	}
}

func TestLimits(t *testing.T) {
	const short, long = 20 * time.Millisecond, time.Hour
	for _, c := range []struct {
		spec Spec
		want Ending
	}{
		{Spec{Argv: sh("while :; do echo busy; sleep 0.01; done"), Timeout: short, Idle: long}, TimedOut},
		{Spec{Argv: sh("echo once; sleep 600"), Timeout: long, Idle: short}, Idled},
		{Spec{Argv: sh("echo once; sleep 600"), Idle: short, Spool: true}, Idled},
		{Spec{Argv: sh("kill -STOP $$"), Timeout: short}, TimedOut},
	} {
		if result, _ := run(t, c.spec); result.Ending != c.want || result.ExitCode == 0 {
			t.Errorf("%q: got %+v, want %s", c.spec.Argv, result, c.want)
		}
	}
}

func TestOutputIsNotSilence(t *testing.T) {
	s := streams{opened: time.Now().Add(-time.Hour)}
	if s.silence() < time.Hour {
		t.Error("silence does not count from the start")
	}
	s.deliver(writerFunc(func([]byte) {
		if s.silence() != 0 {
			t.Error("waiting for a writer counts as silence")
		}
	}), nil)
	if s.silence() >= time.Hour {
		t.Error("output does not end the silence")
	}
}

func TestTermComesBeforeKill(t *testing.T) {
	defer func(old time.Duration) { stopGrace = old }(stopGrace)
	stopGrace = time.Minute
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var said bytes.Buffer
	result, err := Run(ctx, Spec{
		Argv:   sh("trap 'echo last words; exit 5' TERM; echo ready >&2; while :; do sleep 0.05; done"),
		Stdout: &said, Stderr: onReady(cancel),
	})
	if err != nil || result.Ending != Cancelled || result.ExitCode != 5 || said.String() != "last words\n" {
		t.Errorf("got %+v, %q, %v", result, &said, err)
	}
	if result, err := Run(ctx, Spec{Argv: sh("echo again"), Stdout: &said}); err != nil || result.Ending != Cancelled ||
		strings.Contains(said.String(), "again") {
		t.Errorf("after cancelling: got %+v, %q, %v", result, &said, err)
	}
}
