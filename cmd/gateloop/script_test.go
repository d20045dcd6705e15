package main

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"gateloop/trace"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"gateloop": main}) }

// TestScripts runs testdata/script. Beside testscript's own commands, a script has those of scriptCommands.
func TestScripts(t *testing.T) { runScripts(t, "script") }

func runScripts(t *testing.T, folder string) {
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP) // or under nohup the scripts' commands would ignore it too
	goEnv := []string{"GOCACHE", "GOMODCACHE"}
	out, err := exec.Command("go", append([]string{"env"}, goEnv...)...).Output()
	if err != nil {
		t.Fatal(err)
	}
	// A newer git's maintenance goes on in the background, and would change a repository that a script takes to be at rest.
	gitConfig := filepath.Join(t.TempDir(), "gitconfig")
	if err := os.WriteFile(gitConfig, []byte("[maintenance]\nauto = false\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Dir: filepath.Join("..", "..", "testdata", folder), Cmds: scriptCommands, RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			for i, value := range strings.Split(strings.TrimSpace(string(out)), "\n") {
				env.Setenv(goEnv[i], value) // a warm build cache
			}
			home := filepath.Join(env.WorkDir, "home")
			for name, value := range map[string]string{
				"HOME": home, "GOTOOLCHAIN": "local", "GOPROXY": "off", "GOFLAGS": "-vet=off", "GIT_CONFIG_SYSTEM": gitConfig,
				"GIT_AUTHOR_NAME": "test", "GIT_AUTHOR_EMAIL": "test@example.com", "GIT_COMMITTER_NAME": "test", "GIT_COMMITTER_EMAIL": "test@example.com",
				// The processes are small and brief, and many run at once: collecting garbage and starting threads only costs time.
				"GOGC": "off", "GOMEMLIMIT": "256MiB", "GOMAXPROCS": "1",
				"RUSTUP_HOME":             cmp.Or(os.Getenv("RUSTUP_HOME"), os.Getenv("HOME")+"/.rustup"),
				"GIT_CEILING_DIRECTORIES": filepath.Dir(env.WorkDir),
			} {
				env.Setenv(name, value)
			}
			return os.MkdirAll(home, 0o755)
		},
	})
}

var scriptCommands = map[string]func(ts *testscript.TestScript, neg bool, args []string){
	// repo DIR commits all that is in DIR on the branch main, and goes there.
	"repo": func(ts *testscript.TestScript, _ bool, args []string) {
		ts.Check(ts.Chdir(args[0]))
		for _, git := range []string{"init -q -b main", "add -A", "commit -q --allow-empty -m base"} {
			ts.Check(ts.Exec("git", strings.Fields(git)...))
		}
	},
	// executable FILE... makes programs of files. Each is a new copy by another process, since a parallel script's fork may hold ours open for writing.
	"executable": func(ts *testscript.TestScript, _ bool, args []string) {
		ts.Check(ts.Exec("sh", append([]string{"-ec", `for f; do cp "$f" "$f.new"; chmod 755 "$f.new"; mv "$f.new" "$f"; done`, "sh"}, args...)...))
	},
	// exits CODE PROGRAM ARGS... is exec, for a given exit code.
	"exits": func(ts *testscript.TestScript, _ bool, args []string) {
		code, err := 0, ts.Exec(args[1], args[2:]...)
		if exit, ok := errors.AsType[*exec.ExitError](err); ok {
			code, err = exit.ExitCode(), nil
		}
		ts.Check(err)
		if strconv.Itoa(code) != args[0] {
			ts.Fatalf("exit code %d, want %s", code, args[0])
		}
	},
	// json FILE PATH REGEXP matches the whole of the value at a dotted path. FILE may be stdout; a value that is no string is matched as JSON.
	"json": func(ts *testscript.TestScript, neg bool, args []string) {
		got := jsonAt(ts, ts.ReadFile(args[0]), args[1])
		if regexp.MustCompile(`^(?s:`+args[2]+`)$`).MatchString(got) == neg {
			ts.Fatalf("%s is %s", args[1], got)
		}
	},
	// decided ID ACTION... checks the decision of each of a run's iterations.
	"decided": func(ts *testscript.TestScript, _ bool, args []string) {
		files, err := filepath.Glob(ts.MkAbs(filepath.Join(trace.ContextDir, "runs", args[0], "iterations", "*", "decision.json")))
		ts.Check(err)
		var got []string
		for _, file := range files {
			got = append(got, jsonAt(ts, ts.ReadFile(file), "decision.action"))
		}
		if strings.Join(got, " ") != strings.Join(args[1:], " ") {
			ts.Fatalf("the decisions are %v", got)
		}
	},
	// freeze notes every byte of the current folder, .git included and .agent-context left out. unharmed compares with that.
	"freeze": func(ts *testscript.TestScript, _ bool, _ []string) { ts.Setenv("FROZEN", digestOf(ts.MkAbs("."))) },
	"unharmed": func(ts *testscript.TestScript, neg bool, _ []string) {
		if (digestOf(ts.MkAbs(".")) == ts.Getenv("FROZEN")) == neg {
			ts.Fatalf("the repository has changed: %v", !neg)
		}
	},
	// await FILE waits for a background command to create it.
	"await": func(ts *testscript.TestScript, _ bool, args []string) {
		for deadline := time.Now().Add(2 * time.Minute); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
			if _, err := os.Lstat(ts.MkAbs(args[0])); err == nil {
				return
			}
		}
		ts.Fatalf("%s never appeared", args[0])
	},
}

func jsonAt(ts *testscript.TestScript, document, path string) string {
	value := json.RawMessage(document)
	for key := range strings.SplitSeq(path, ".") {
		var object map[string]json.RawMessage
		var array []json.RawMessage
		if i, err := strconv.Atoi(key); err == nil && json.Unmarshal(value, &array) == nil && i < len(array) {
			value = array[i]
		} else if json.Unmarshal(value, &object) == nil && object[key] != nil {
			value = object[key]
		} else {
			ts.Fatalf("no %s in %s", key, value)
		}
	}
	var s string
	if json.Unmarshal(value, &s) == nil && string(value) != "null" {
		return s
	}
	compact, err := json.Marshal(value)
	ts.Check(err)
	return string(compact)
}

// digestOf sums up the names, modes and contents of all under dir but Gateloop's own folder.
func digestOf(dir string) string {
	sum := sha256.New()
	_ = filepath.WalkDir(dir, func(path string, d fs.DirEntry, err error) error {
		if err != nil || d.Name() == trace.ContextDir {
			return fs.SkipDir
		}
		info, _ := d.Info()
		data, _ := os.ReadFile(path)
		target, _ := os.Readlink(path)
		fmt.Fprintln(sum, path, info.Mode(), target, sha256.Sum256(data))
		return nil
	})
	return fmt.Sprintf("%x", sum.Sum(nil))
}
