// Package gittest makes real git repositories for tests, out of reach of the
// user's own cache and git config.
package gittest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// isolatedEnv is set once the environment has been isolated.
const isolatedEnv = "GATELOOP_GITTEST"

// environment moves the cache, the state and git's config into dir. Go's build cache stays
// where it was, or every test that runs `go` would compile the standard library.
func environment(dir string) map[string]string {
	env := map[string]string{
		isolatedEnv:           "1",
		"XDG_CACHE_HOME":      filepath.Join(dir, "cache"),
		"XDG_STATE_HOME":      filepath.Join(dir, "state"),
		"XDG_CONFIG_HOME":     filepath.Join(dir, "config"),
		"GIT_CONFIG_GLOBAL":   os.DevNull,
		"GIT_CONFIG_NOSYSTEM": "1",
	}
	if cache, err := os.UserCacheDir(); err == nil && os.Getenv("GOCACHE") == "" {
		env["GOCACHE"] = filepath.Join(cache, "go-build")
	}
	if config, err := os.UserConfigDir(); err == nil && os.Getenv("GOENV") == "" {
		env["GOENV"] = filepath.Join(config, "go", "env")
	}
	return env
}

// Main isolates a package's tests, which may then run in parallel, and runs
// them. Call it from TestMain.
func Main(m *testing.M) {
	dir, err := os.MkdirTemp("", "gittest")
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	for key, value := range environment(dir) {
		_ = os.Setenv(key, value)
	}
	code := m.Run()
	_ = os.RemoveAll(dir)
	os.Exit(code)
}

// Isolate gives one test a cache of its own, and no git config. The test cannot be parallel.
func Isolate(t testing.TB) {
	t.Helper()
	for key, value := range environment(t.TempDir()) {
		t.Setenv(key, value)
	}
}

// New makes a repository with files in one commit on the branch main, and
// returns its folder. It calls Isolate, unless that or Main has been called.
func New(t testing.TB, files map[string]string) string {
	t.Helper()
	if os.Getenv(isolatedEnv) == "" {
		Isolate(t)
	}
	parent, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	Git(t, parent, "init", "-q", "--template=", "-b", "main", "repo")
	dir := filepath.Join(parent, "repo")
	Commit(t, dir, "Start", files)
	return dir
}

// Commit writes files, and commits all that has changed.
func Commit(t testing.TB, dir, message string, files map[string]string) {
	t.Helper()
	Write(t, dir, files)
	Git(t, dir, "add", "-A")
	Git(t, dir, "commit", "-q", "--allow-empty", "-m", message)
}

// Write writes files under dir, with their folders. One that begins with "#!" is executable.
func Write(t testing.TB, dir string, files map[string]string) {
	t.Helper()
	for name, content := range files {
		name, mode := filepath.Join(dir, name), os.FileMode(0o644)
		if strings.HasPrefix(content, "#!") {
			mode = 0o755
		}
		if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(content), mode); err != nil {
			t.Fatal(err)
		}
	}
}

// Git runs git in dir and returns its output, less the last newline. It fails the test if git fails.
func Git(t testing.TB, dir string, args ...string) string {
	t.Helper()
	cmd := exec.Command("git", append([]string{"-c", "maintenance.auto=false", "-c", "protocol.file.allow=always"}, args...)...)
	cmd.Dir = dir
	for _, variable := range os.Environ() {
		if !strings.HasPrefix(variable, "GIT_") {
			cmd.Env = append(cmd.Env, variable)
		}
	}
	cmd.Env = append(cmd.Env, "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1",
		"GIT_AUTHOR_NAME=Test", "GIT_AUTHOR_EMAIL=test@example.com", "GIT_COMMITTER_NAME=Test", "GIT_COMMITTER_EMAIL=test@example.com")
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("git %s: %v\n%s%s", strings.Join(args, " "), err, out, stderr.String())
	}
	return strings.TrimSuffix(string(out), "\n")
}
