package executor

import (
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gateloop/executor/proc"
	"gateloop/trace"
)

const finalText = "Fixed the greeting; pass.sh passes.\n\n" +
	`<state_update>{"status":"done","summary":"Fixed the greeting","files":["greet.txt"]}</state_update>`

// subject is a CLI under test. Every preset needs one.
type subject struct {
	preset, version string
	recordings      string // the prefix of its files in testdata/streams
	success         string // the actions in its "success" recording
	cost            float64
	argv            string // for a continued session
}

const (
	readAndEdit = "file_read greet.txt; file_edit greet.txt; "
	bothScripts = "command_run sh fail.sh =1; command_run sh pass.sh =0"
)

var subjects = []subject{
	{"opencode", "1.19.5", "opencode", readAndEdit + bothScripts, 0.01605,
		"run --format json --title run1 --session s1 --agent a1 --print-logs --dir DIR --model m1 --log-level ERROR"},
	{"opencode", "opencode v2.2.5", "opencode2", readAndEdit + bothScripts, 0.01605,
		"run --format json --title run1 --session s1 --agent a1 --standalone --model m1"},
	{"mimocode", "", "mimocode", readAndEdit + bothScripts, 0.01605, "run --format json --title run1 --dir DIR --model m1 --agent a1 --session s1"},
	{"codex", "", "codex", "command_run cat greet.txt =0; file_edit greet.txt; " + bothScripts, 0,
		"exec --json --skip-git-repo-check --sandbox workspace-write --cd DIR --model m1 --profile a1 resume s1 -"},
	{"claude-code", "", "claude", readAndEdit + bothScripts, 0.0106,
		"-p --output-format stream-json --verbose --permission-mode dontAsk --tools Read,Edit,Write,Glob,Grep,Bash,Skill --allowedTools Edit(./**),Bash,Skill " +
			"--add-dir RUN --model m1 --agent a1 --resume s1"},
	{"gemini", "", "gemini", readAndEdit + "command_run sh fail.sh; command_run sh pass.sh", 0,
		"--output-format stream-json --skip-trust --approval-mode auto_edit --policy RUN/gemini-policy.toml --policy HOME/.gemini/policies " +
			"--include-directories RUN --model m1 --resume s1"},
	{"cursor", "", "cursor", readAndEdit + bothScripts, 0, "-p --output-format stream-json --force --trust --workspace DIR --model m1 --resume s1"},
}

// outcomes gives the true outcome of each recorded case.
var outcomes = map[string]Outcome{
	"success": Success, "continue": Success, "mcp": Success, "stop-hook": Success, "retry-then-success": Success, "tool-denied": Success,
	"auth-error": AuthError, "rate-limit": RateLimited,
	"http-500": Failed, "stream-reset": Failed, "stream-eof": Failed, "token-limit": Failed, "permission-rejected": Failed, "interrupted": Failed,
	"gemini-token-limit": Success, // nothing in its output tells
}

// fake returns the subject's preset, with a shell script for its program.
func (s subject) fake(t *testing.T, body string) *Executor {
	binary := program(t, "cli", `if [ "$1" = --version ]; then echo "`+s.version+`"; exit; fi`+"\n"+body)
	return mustNew(t, Options{Name: s.preset, Binary: binary, Agent: "a1", Model: "m1"})
}

func TestEveryPresetIsASubject(t *testing.T) {
	for _, p := range presets {
		if !slices.ContainsFunc(subjects, func(s subject) bool { return s.preset == p.name }) {
			t.Errorf("%s has no subject", p.name)
		}
	}
}

func TestRecordings(t *testing.T) {
	for line := range strings.Lines(readFile(t, recording(t, "index.tsv"))) {
		fields := strings.Split(line, "\t")
		name, ok := strings.CutSuffix(fields[0], ".jsonl")
		if !ok {
			continue
		}
		cli, scenario, _ := strings.Cut(name, "-")
		want, ok := outcomes[name]
		if !ok {
			want = outcomes[scenario]
		}
		played := false
		for _, s := range subjects {
			if s.recordings == cli {
				played = true
				t.Run(s.preset+"/"+name, func(t *testing.T) {
					e := s.fake(t, "cat "+recording(t, fields[0])+"; exit "+strings.Replace(fields[1], "SIGTERM", "143", 1))
					s.check(t, e, scenario, want)
				})
			}
		}
		if !played {
			t.Errorf("no subject plays %s", name)
		}
	}
}

func (s subject) check(t *testing.T, e *Executor, scenario string, want Outcome) {
	first := trace.Usage{InputTokens: 4000, CachedTokens: 1000, OutputTokens: 250, CostUSD: s.cost}
	var r Request
	if scenario == "continue" {
		r.Session, r.SessionUsage = "s1", first
	}
	result, events := run(t, e, r)
	wantOutcome(t, result, want, "")
	if result.Session == "" {
		t.Error("no session id")
	}
	wantUsage := func(want trace.Usage) {
		got := result.Usage
		if !e.ReportsTokens {
			want = trace.Usage{}
		}
		if got.CostUSD = math.Round(got.CostUSD*1e6) / 1e6; got != want || e.ReportsCost != (got.CostUSD > 0) {
			t.Errorf("usage is %+v, want %+v", got, want)
		}
	}
	switch scenario {
	case "success":
		wantUsage(first)
		if got := actions(events); got != s.success {
			t.Errorf("actions are %q, want %q", got, s.success)
		}
	case "continue":
		wantUsage(trace.Usage{InputTokens: 1600, CachedTokens: 400, OutputTokens: 100, CostUSD: math.Round(s.cost*0.4e6) / 1e6})
	case "auth-error":
		wantOutcome(t, result, AuthError, e.preset.login)
	case "mcp":
		if got := actions(events); !strings.Contains(got, "tool_call ") || !strings.HasSuffix(got, "gate_status") {
			t.Errorf("actions are %q, want a call of gate_status", got)
		}
	case "tool-denied", "permission-rejected":
		if got := actions(events); strings.Contains(got, "file_edit") || !strings.Contains(got, "tool_call") {
			t.Errorf("a refused edit must be no file_edit: %s", got)
		}
	}
	if slices.Contains([]string{"success", "continue", "stop-hook", "retry-then-success"}, scenario) && result.FinalText != finalText {
		t.Errorf("final text is %q", result.FinalText)
	}
}

// The adapter rules: the right folder, the whole prompt on standard input and then its end, and a file for output.
func TestLaunch(t *testing.T) {
	t.Setenv("PWD", "/")
	prompt := strings.Repeat("A line of a prompt that no argument could hold.\n", 22_000)
	for _, s := range subjects {
		t.Run(s.preset+s.version, func(t *testing.T) {
			e := s.fake(t, `printf %s "$*" >argv; cat >stdin; printenv PWD >pwd; test -f /dev/stdout && touch spooled`)
			r := Request{Prompt: prompt, Dir: t.TempDir(), RunDir: t.TempDir(), RunID: "run1", Session: "s1"}
			result, _ := run(t, e, r)
			wantOutcome(t, result, Failed, "before its turn was finished")
			want := strings.NewReplacer("DIR", r.Dir, "RUN", r.RunDir, "HOME", os.Getenv("HOME")).Replace(s.argv)
			if got := readFile(t, r.Dir+"/argv"); got != want {
				t.Errorf("argv is\n%s, want\n%s", got, want)
			}
			if readFile(t, r.Dir+"/stdin") != prompt || readFile(t, r.Dir+"/pwd") != r.Dir+"\n" {
				t.Error("the prompt or PWD is wrong")
			}
			readFile(t, r.Dir+"/spooled")
		})
	}
}

func needConfinement(t *testing.T) {
	if _, err := proc.Confinement(); err != nil {
		t.Skip(err)
	}
}

func TestConfinedCLIWritesOnlyItsOwnState(t *testing.T) {
	needConfinement(t)
	state := map[string]string{
		"opencode": ".local/share/opencode", "mimocode": ".config/mimocode",
		"codex": ".codex", "claude-code": ".claude", "gemini": ".gemini", "cursor": ".cursor",
	}
	for _, s := range subjects {
		t.Run(s.preset+s.version, func(t *testing.T) {
			home, dir := t.TempDir(), t.TempDir()
			other := filepath.Dir(writeFile(t, home+"/other/file", ""))
			e := s.fake(t, `echo "$*" >argv; touch "$HOME/`+state[s.preset]+`/x" "$HOME/other/x"`)
			result, _ := run(t, e, Request{Dir: dir, Env: []string{"HOME=" + home, "LC_ALL=C"}, Confine: &proc.Policy{Write: []string{dir}}})
			readFile(t, filepath.Join(home, state[s.preset], "x"))
			if other, _ = filepath.EvalSymlinks(other); !result.Confined || !slices.Equal(result.Denied, []string{other}) {
				t.Errorf("confined: %v, denied: %q; want %s denied", result.Confined, result.Denied, other)
			}
			if s.preset == "codex" && !strings.Contains(readFile(t, dir+"/argv"), "--sandbox danger-full-access") {
				t.Error("Codex's sandbox does not start inside ours")
			}
		})
	}
}

func TestPromptIsNeverASlashCommand(t *testing.T) {
	dir := t.TempDir()
	run(t, subjects[4].fake(t, "cat >stdin"), Request{Dir: dir, Prompt: "/clear the cache"})
	if got := readFile(t, dir+"/stdin"); strings.HasPrefix(got, "/") || !strings.HasSuffix(got, "/clear the cache") {
		t.Errorf("the CLI was told %q", got)
	}
}
