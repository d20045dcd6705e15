package executor

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"gateloop/trace"
)

func TestMain(m *testing.M) {
	if os.Getenv("PRESET_IN_BOX") != "" { // the environment is a test's own already
		os.Exit(m.Run())
	}
	home, err := os.MkdirTemp("", "executor-home-")
	if err != nil {
		panic(err)
	}
	for _, entry := range os.Environ() {
		name, _, _ := strings.Cut(entry, "=")
		for _, prefix := range []string{"XDG_", "OPENCODE_", "MIMOCODE_", "CODEX_", "CLAUDE_", "GEMINI_", "CURSOR_"} {
			if strings.HasPrefix(name, prefix) {
				os.Unsetenv(name)
			}
		}
	}
	os.Setenv("HOME", home)
	code := m.Run()
	os.RemoveAll(home)
	os.Exit(code)
}

func writeFile(t testing.TB, path, content string) string {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		t.Fatal(err)
	}
	// A parallel test's fork would hold the file open for writing, and it could not be run.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	if err := os.WriteFile(path, []byte(content), 0o777); err != nil {
		t.Fatal(err)
	}
	return path
}

func readFile(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func recording(t testing.TB, name string) string {
	path, err := filepath.Abs(filepath.Join("testdata/streams", name))
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// program writes a shell script with the given name.
func program(t testing.TB, name, body string) string {
	return writeFile(t, filepath.Join(t.TempDir(), name), "#!/bin/sh\n"+body+"\n")
}

func mustNew(t testing.TB, options Options) *Executor {
	t.Helper()
	e, err := New(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	return e
}

// scripted returns an executor whose command is a shell script.
func scripted(t testing.TB, body string) *Executor {
	return mustNew(t, Options{Command: program(t, "agent.sh", body)})
}

// run fills in what r leaves out, and returns the events too.
func run(t testing.TB, e *Executor, r Request) (Result, []trace.Event) {
	t.Helper()
	if r.Dir == "" {
		r.Dir = t.TempDir()
	}
	if r.RunDir == "" {
		r.RunDir = t.TempDir()
	}
	if r.Timeout == 0 {
		r.Timeout = 2 * time.Minute // only a broken test gets there
	}
	var events []trace.Event
	r.OnEvent = func(e trace.Event) { events = append(events, e) }
	result, err := e.Run(t.Context(), r)
	if err != nil {
		t.Fatal(err)
	}
	if result.Events != len(events) {
		t.Errorf("the result counts %d events, but there were %d", result.Events, len(events))
	}
	return result, events
}

func wantOutcome(t testing.TB, result Result, outcome Outcome, detail string) {
	t.Helper()
	if result.Outcome != outcome || !strings.Contains(result.Detail, detail) || (outcome == Success) != (result.Detail == "") {
		t.Errorf("outcome is %s (%s), want %s (%s)", result.Outcome, result.Detail, outcome, detail)
	}
}

// actions lists the tool events in short form.
func actions(events []trace.Event) string {
	var list []string
	for _, e := range events {
		if e.Type == trace.Message || e.Type == trace.Error {
			continue
		}
		action := fmt.Sprint(e.Type, " ", e.Tool, e.Command, e.Path[strings.LastIndex(e.Path, "/")+1:])
		if e.ExitCode != nil {
			action += fmt.Sprint(" =", *e.ExitCode)
		}
		list = append(list, action)
	}
	return strings.Join(list, "; ")
}
