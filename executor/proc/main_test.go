package proc

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

const roleVariable = "PROC_TEST_ROLE"

// TestMain lets the test binary play Gateloop, running its arguments.
func TestMain(m *testing.M) {
	switch os.Getenv(roleVariable) {
	case "":
		stopGrace = 100 * time.Millisecond
		os.Exit(m.Run())
	case "confining":
		playGateloop(&Policy{Write: []string{"."}})
	default:
		playGateloop(nil)
	}
}

func playGateloop(policy *Policy) {
	stopGrace = 100 * time.Millisecond
	ctx, _ := signal.NotifyContext(context.Background(), syscall.SIGINT)
	result, err := Run(ctx, Spec{Argv: os.Args[1:], Stdout: os.Stdout, Stderr: os.Stdout, Confine: policy})
	if err != nil {
		fmt.Println(err)
		os.Exit(2)
	}
	os.Exit(result.ExitCode)
}

func self(t testing.TB) string {
	t.Helper()
	path, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

func sh(script string, args ...string) []string {
	return append([]string{"sh", "-c", script, "sh"}, args...)
}

// run runs spec, and returns all that it printed.
func run(t *testing.T, spec Spec) (Result, string) {
	t.Helper()
	var out bytes.Buffer
	spec.Stdout, spec.Stderr = &out, &out
	result, err := Run(t.Context(), spec)
	if err != nil {
		t.Fatal(err)
	}
	return result, out.String()
}

type writerFunc func([]byte)

func (f writerFunc) Write(p []byte) (int, error) {
	f(p)
	return len(p), nil
}

// onReady calls do when a child first prints "ready".
func onReady(do func()) io.Writer {
	do = sync.OnceFunc(do)
	return writerFunc(func(p []byte) {
		if strings.Contains(string(p), "ready") {
			do()
		}
	})
}

func tempDir(t testing.TB) string { return realPath(t.TempDir()) }

func writeFile(t testing.TB, path, content string, mode os.FileMode) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), mode); err != nil {
		t.Fatal(err)
	}
}

// eventually polls, with a limit that only a hang reaches.
func eventually(condition func() bool) bool {
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(2 * time.Millisecond) {
		if condition() {
			return true
		}
	}
	return false
}
