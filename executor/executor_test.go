package executor

import (
	"cmp"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"gateloop/executor/proc"
)

// install makes PATH a folder with just these programs, which log each call to the file "calls" beside them.
func install(t *testing.T, names ...string) string {
	dir := t.TempDir()
	for _, name := range names {
		writeFile(t, filepath.Join(dir, name), "#!/bin/sh\necho \"$*\" >>"+dir+"/calls; echo 1.2.3\n")
	}
	t.Setenv("PATH", dir)
	return dir
}

func TestChoice(t *testing.T) {
	for _, c := range []struct {
		installed []string
		options   Options
		name, err string
	}{
		{installed: []string{"claude"}, name: "claude-code"},
		{installed: []string{"codex", "gemini"}, err: "(codex, gemini); choose one"},
		{err: "opencode, codex, claude-code, gemini, cursor, mimocode, mock"},
		{installed: []string{"codex", "claude"}, options: Options{Name: "Claude"}, name: "claude-code"},
		{installed: []string{"codex"}, options: Options{Name: "gemini"}, err: "npm install -g @google/gemini-cli"},
		{options: Options{Name: "aider"}, err: `no executor "aider"; choose one of opencode`},
		{installed: []string{"aider"}, options: Options{Command: "aider --yes"}, name: "command"},
		{installed: []string{"aider"}, options: Options{Name: "codex", Command: "aider"}, name: "codex"},
		{installed: []string{"mimo"}, options: Options{Name: "mimocode", Command: "mimocode run {prompt}"}, name: "mimocode"},
		{options: Options{Command: "aider"}, err: "aider"},
		{installed: []string{"aider"}, options: Options{Command: "aider && aider"}, err: "script"},
		{options: Options{Name: "opencode", Binary: "./nothing"}, err: "nothing"},
		{options: Options{MockScript: "nothing.json"}, err: "nothing.json"},
	} {
		install(t, c.installed...)
		e, err := New(t.Context(), c.options)
		switch {
		case c.err != "" && (err == nil || !strings.Contains(err.Error(), c.err)):
			t.Errorf("%+v: error is %v, want %q", c.options, err, c.err)
		case c.err == "" && (err != nil || e.Name != c.name):
			t.Errorf("%+v: got %+v, %v; want %s", c.options, e, err, c.name)
		case err == nil && c.options.Command != "" && cmp.Or(e.ReportsTokens, e.ReportsCost, e.Sessions):
			t.Errorf("%+v kept the preset's assumptions", c.options)
		}
	}
}

func TestVersionIsAskedOncePerBinary(t *testing.T) {
	dir := install(t, "opencode")
	mustNew(t, Options{})
	if e := mustNew(t, Options{}); e.major != 1 || readFile(t, dir+"/calls") != "--version\n" {
		t.Errorf("version %d after the calls %q", e.major, readFile(t, dir+"/calls"))
	}
	writeFile(t, dir+"/opencode", "#!/bin/sh\necho opencode v2.0.1\n")
	if e := mustNew(t, Options{}); e.major != 2 {
		t.Errorf("version %d after an upgrade", e.major)
	}
	if got, want := Installed(t.Context()), []Info{{"opencode", dir + "/opencode", "2.0.1"}}; !slices.Equal(got, want) {
		t.Errorf("installed: %v, want %v", got, want)
	}
}

func TestCommand(t *testing.T) {
	start := filepath.Dir(program(t, "my agént.sh", `printf '%s\n' "$@" >argv; cat >stdin`))
	const task = `fix {repo} "now"; $(touch x) | {prompt}`
	r := Request{Task: task, Prompt: "the prompt", PromptFile: "/p.md", Dir: t.TempDir(), RunDir: t.TempDir()}
	for args, want := range map[string][2]string{
		"{task} '&&'":                    {task + "\n&&\n", ""},
		"--file={prompt}":                {"--file=/p.md\n", ""},
		"{repo} {runDir} {agent} {what}": {r.Dir + "\n" + r.RunDir + "\nplan\n{what}\n", "the prompt"},
	} {
		result, _ := run(t, mustNew(t, Options{Command: `"./my agént.sh" ` + args, Agent: "plan", StartDir: start}), r)
		wantOutcome(t, result, Success, "")
		if got := [2]string{readFile(t, r.Dir+"/argv"), readFile(t, r.Dir+"/stdin")}; got != want {
			t.Errorf("%s: argv and input are %q, want %q", args, got, want)
		}
	}
	r.Task = strings.Repeat("x", 200_000)
	if mustNew(t, Options{Command: "echo {task}"}).CheckTask(r.Task) == nil || mustNew(t, Options{Command: "echo {prompt}"}).CheckTask(r.Task) != nil {
		t.Error("a task must be refused up front just where it would be an argument")
	}
	if _, err := mustNew(t, Options{Command: "echo {task}"}).Run(t.Context(), r); err == nil || !strings.Contains(err.Error(), "use {prompt}") {
		t.Errorf("a task too long for an argument gives %v", err)
	}
}

func TestScriptIsFoundWhereTheUserStarted(t *testing.T) {
	start := filepath.Dir(program(t, "agent.sh", "echo outside"))
	mustNew(t, Options{Command: "./agent.sh", StartDir: t.TempDir(), Repo: start})
	e := mustNew(t, Options{Command: "sh agent.sh", StartDir: start})
	for dir, want := range map[string]string{t.TempDir(): "outside", filepath.Dir(program(t, "agent.sh", "echo inside")): "inside"} {
		if result, _ := run(t, e, Request{Dir: dir}); result.FinalText != want {
			t.Errorf("got %+v, want %q", result, want)
		}
	}
}

func TestCommandGetsTheStateFoldersOfItsCLI(t *testing.T) {
	needConfinement(t)
	cli := program(t, "codex", `touch "$HOME/.codex/x"`)
	wrapper := program(t, "wrapper", "# not gemini\nexec "+cli)
	for _, command := range []string{cli + " exec", "env A=1 " + cli, wrapper, "sh " + wrapper} {
		home := t.TempDir()
		result, _ := run(t, mustNew(t, Options{Command: command}), Request{Env: []string{"HOME=" + home}, Confine: &proc.Policy{}})
		wantOutcome(t, result, Success, "")
		if entries, _ := os.ReadDir(home); len(entries) != 1 {
			t.Errorf("%s: home holds %v", command, entries)
		}
	}
}

func TestCodexSandboxInsideOursIsRefused(t *testing.T) {
	needConfinement(t)
	e := mustNew(t, Options{Command: program(t, "codex", "") + " exec --sandbox workspace-write"})
	run(t, e, Request{})
	if _, err := e.Run(t.Context(), Request{Dir: t.TempDir(), Confine: &proc.Policy{}}); err == nil || !strings.Contains(err.Error(), "danger-full-access") {
		t.Errorf("error is %v", err)
	}
}

func TestOpenCodeDefaults(t *testing.T) {
	yes, no := true, false
	config := OpenCodeDefaults{Model: "p/a", Agent: "plan", Pure: &yes, ExtraArgs: []string{"--one"}}
	defaults := config.Merge(OpenCodeDefaults{Variant: "high", LogLevel: "Warn", ExtraArgs: []string{"--two"}})
	for major, want := range map[int]string{
		1: "run --format json --agent plan --pure --model p/b --variant high --log-level WARN --one --two",
		2: "run --format json --agent plan --standalone --model p/b#high --log-level warn --one --two",
	} {
		if got := strings.Join(openCodeArgs(&call{major: major, Options: Options{Model: "p/b", OpenCode: defaults}}), " "); got != want {
			t.Errorf("version %d: %s, want %s", major, got, want)
		}
	}
	if *config.Merge(OpenCodeDefaults{Pure: &no}).Pure || !reflect.DeepEqual(config.Merge(OpenCodeDefaults{}), config) {
		t.Error("a layer must override exactly what it sets")
	}
}

func TestFolderRulesKeepTheUsersConfig(t *testing.T) {
	const rules = `"external_directory":{"*":"deny","/run/*":"allow"}`
	for config, want := range map[string][]string{
		``: {`V={"permission":{` + rules + `}}`},
		`{"model": "m", /* order matters */ "permission": {"read": "allow", "*": "deny"}}`: {
			`V={"model":"m","permission":{"read":"allow","*":"deny",` + rules + `}}`,
		},
		`{"permission": {"external_directory": "allow"}}`: nil,
		`{"permission": "allow"}`:                         nil,
		`{`:                                               nil,
	} {
		if got := folderRules(&call{Request: Request{RunDir: "/run", Env: []string{"V=" + config}}}, "V"); !slices.Equal(got, want) {
			t.Errorf("%s gives %q, want %q", config, got, want)
		}
	}
}

func TestSchemaLineStaysOutOfTheWork(t *testing.T) {
	dir := t.TempDir()
	writeFile(t, dir+"/opencode.json", "\n{\"model\": \"a\"}\n")
	e := subjects[0].fake(t, `printf '{\n  "$schema": "https://opencode.ai/config.json","model": "edited"}\n' >opencode.json`)
	run(t, e, Request{Dir: dir})
	if got := readFile(t, dir+"/opencode.json"); got != "\n{\"model\": \"edited\"}\n" {
		t.Errorf("the config is %q", got)
	}
}

func TestProgramIsFoundOnAChangedPath(t *testing.T) {
	cli := program(t, "codex", "")
	for _, options := range []Options{{}, {Name: "codex"}, {Command: "codex exec"}} {
		options.Env = []string{"PATH=" + filepath.Dir(cli)}
		if e := mustNew(t, options); len(e.clis) != 1 || e.clis[0] != &codex {
			t.Errorf("%+v chose %s", options, e.Name)
		}
	}
}
