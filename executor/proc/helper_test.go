package proc

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"
)

func TestOutputExitError(t *testing.T) {
	out, err := Output(t.Context(), Spec{Argv: sh("echo partial; yes filler | head -c 200000 >&2; echo cause >&2; exit 3")})
	exit, ok := errors.AsType[*ExitError](err)
	keepsTheEnd := ok && strings.HasSuffix(exit.Stderr, "cause") && len(exit.Stderr) <= stderrLimit+100
	if !keepsTheEnd || exit.Code != 3 || string(out) != "partial\n" {
		t.Errorf("got %q, %.200v", out, err)
	}
}

func TestOutputStops(t *testing.T) {
	if _, err := Output(t.Context(), Spec{Argv: sh("trap '' TERM; sleep 600; :"), Timeout: 20 * time.Millisecond}); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("at the time limit: %v", err)
	}
	r, full := io.Pipe()
	r.Close()
	if _, err := Output(t.Context(), Spec{Argv: []string{"yes"}, Stdout: full}); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("with a failing writer: %v", err)
	}
	if _, err := Output(t.Context(), Spec{Argv: sh(""), Confine: &Policy{}}); err == nil {
		t.Error("a policy was ignored")
	}
}

func TestOutputDoesNotWaitForADaemon(t *testing.T) {
	// The daemon holds both output pipes, and lives until Output closes its input.
	input, w := io.Pipe()
	defer w.Close()
	if out, err := Output(t.Context(), Spec{Argv: sh("exec 3<&0; cat <&3 & echo done"), Stdin: input}); err != nil || string(out) != "done\n" {
		t.Errorf("got %q, %v", out, err)
	}
}

func TestPipe(t *testing.T) {
	start := func(script string) *Pipe {
		pipe, err := Start(t.Context(), Spec{Argv: sh(script)})
		if err != nil {
			t.Fatal(err)
		}
		return pipe
	}
	if err := start("trap '' TERM; sleep 600").Close(); !errors.Is(err, context.Canceled) {
		t.Errorf("a helper that lingers: %v", err)
	}

	defer func(old time.Duration) { stopGrace = old }(stopGrace)
	stopGrace = time.Minute
	pipe := start("cat")
	answers := bufio.NewReader(pipe.Out)
	for _, question := range []string{"one\n", "two\n"} {
		fmt.Fprint(pipe.In, question)
		if answer, err := answers.ReadString('\n'); answer != question {
			t.Errorf("got %q, %v", answer, err)
		}
	}
	if err := errors.Join(pipe.Close(), pipe.Close(), start("exec yes").Close()); err != nil {
		t.Error(err)
	}
	if exit, ok := errors.AsType[*ExitError](start("echo why >&2; exit 4").Close()); !ok || exit.Code != 4 || exit.Stderr != "why" {
		t.Errorf("a helper that fails: %v", exit)
	}
}
