// Package agenttest runs real agent CLIs in tests, against a scripted model: in a network namespace that has
// only loopback, with an empty environment and a throw-away home, as a user who is not root.
//
// It needs Linux, node, unshare, setpriv and ip, and the CLIs from .ci/install-agents.
package agenttest

import (
	"bytes"
	"cmp"
	_ "embed"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

//go:embed model-server.mjs
var modelServer string

// Step is one reply of the scripted model, which reports 1,000 input tokens (200 of them cached) and 50 output tokens.
// Each request that offers tools gets the next step, whichever CLI makes it; the last step repeats.
type Step struct {
	// Text is an answer that ends the agent's turn.
	Text string `json:"text,omitempty"`

	// Read, Edit and Write call the CLI's own tool on a path. Some CLIs edit only a file that they have read.
	Read string `json:"read,omitempty"`
	Edit string `json:"edit,omitempty"`
	// From and To are whole lines.
	From    string `json:"from,omitempty"`
	To      string `json:"to,omitempty"`
	Write   string `json:"write,omitempty"`
	Content string `json:"content,omitempty"`
	// Shell runs a command.
	Shell string `json:"sh,omitempty"`
	// MCP calls, with no arguments, the tool whose name ends so.
	MCP string `json:"mcp,omitempty"`
	// Call calls any tool by its exact name.
	Call *ToolCall `json:"call,omitempty"`

	// HTTP answers with an error status.
	HTTP       int `json:"http,omitempty"`
	RetryAfter int `json:"retryAfter,omitempty"`
}

// ToolCall is a tool's name and its arguments.
type ToolCall struct {
	Name string `json:"name"`
	Args any    `json:"args"`
}

// Box is a throw-away user account with some agents installed.
type Box struct {
	// Home is the user's home, and Repo an empty folder in which commands start.
	Home, Repo string
	// Env is the whole environment of a command.
	Env []string

	t    testing.TB
	root string
}

// Result is what a command in a Box did.
type Result struct {
	Stdout, Stderr string
	ExitCode       int
	// Requests holds the JSON body of each request that used up a step.
	Requests []string
}

// New returns a Box whose PATH has these agents.
func New(t testing.TB, agents ...Agent) *Box {
	t.Helper()
	root, err := os.MkdirTemp("", "agenttest-") // t.TempDir's parent is closed to other users
	must(t, err)
	t.Cleanup(func() { must(t, os.RemoveAll(root)) })
	b := &Box{t: t, root: root, Home: root + "/home", Repo: root + "/repo"}
	for _, dir := range []string{b.Home, b.Repo, root + "/bin", root + "/tmp", root + "/agents", root + "/gocache", goCache} {
		must(t, os.MkdirAll(dir, 0o755))
	}
	b.Write(root, map[string]string{"model-server.mjs": modelServer})
	b.Write(b.Home, map[string]string{".gitconfig": "[user]\nname = Test\nemail = test@example.com\n[init]\ndefaultBranch = main\n"})

	path := []string{root + "/bin"}
	for _, agent := range agents {
		if _, err := os.Stat(filepath.Join(toolsDir, "agents", agent.Name, "installed")); err != nil {
			t.Fatalf("%s is not installed; run .ci/install-agents: %v", agent.Name, err)
		}
		path = append(path, filepath.Join(root, "agents", agent.Name, "bin"))
		b.Env = append(b.Env, agent.env...)
		b.Write(b.Home, agent.files)
	}
	// Links to single programs keep the agents that this machine may have off the PATH.
	for _, name := range []string{"go", "git", "node", "ip", "setpriv"} {
		program, err := exec.LookPath(name)
		if err != nil {
			program, err = exec.LookPath("/usr/sbin/" + name)
		}
		must(t, err)
		must(t, os.Symlink(program, root+"/bin/"+name))
	}
	setPath := "PATH=" + strings.Join(append(path, "/usr/bin", "/bin"), ":")
	b.Write(b.Home, map[string]string{".profile": setPath + "\n"}) // Codex runs commands in a login shell
	b.Env = append(b.Env, setPath, "HOME="+b.Home, "TMPDIR="+root+"/tmp",
		"SHELL=/bin/sh", "LANG=C.UTF-8", "GOCACHE="+root+"/gocache", "GOTOOLCHAIN=local", "GOPROXY=off")
	return b
}

// toolsDir is as in .ci/install-agents. It is read before any TestMain moves the home folder.
var toolsDir = cmp.Or(os.Getenv("GATELOOP_TOOLS"), cmp.Or(os.Getenv("XDG_CACHE_HOME"), os.Getenv("HOME")+"/.cache")+"/gateloop-ci")

// goCache is shared by all boxes, so that the standard library is compiled once.
var goCache = filepath.Join(toolsDir, "agents-gocache")

// Write writes files, by their paths under dir.
func (b *Box) Write(dir string, files map[string]string) {
	b.t.Helper()
	for name, content := range files {
		path := filepath.Join(dir, name)
		must(b.t, os.MkdirAll(filepath.Dir(path), 0o755))
		must(b.t, os.WriteFile(path, []byte(content), 0o644))
	}
}

// Commit writes files into Repo and commits them, making it a repository if it is none.
func (b *Box) Commit(files map[string]string) {
	b.t.Helper()
	b.Write(b.Repo, files)
	b.MustRun(nil, "sh", "-c", "git init -q && git add -A && git commit -qm 'Add files'")
}

// InstallSelf puts the running test binary on the Box's PATH. Under the name of a testscript command, it is that command.
func (b *Box) InstallSelf(name string) {
	b.t.Helper()
	self, err := os.Executable()
	must(b.t, err)
	// A copy written by this process could still be open in a parallel test's fork, and then would not run.
	must(b.t, exec.Command("cp", self, b.root+"/bin/"+name).Run())
}

// enter runs as root of new namespaces. The install is mounted into the box, since it may lie in root's own home.
const enter = `set -e
root=$1 agents=$2 gocache=$3 uid=$4 gid=$5; shift 5
ip link set lo up
if [ "$uid" = 0 ]; then
	chown -hR 65534:65534 "$root"
	chown 65534:65534 "$gocache"
	set -- setpriv --reuid=65534 --regid=65534 --clear-groups "$@"
else
	set -- unshare --map-user="$uid" --map-group="$gid" "$@"
fi
mount --bind "$agents" "$root/agents"
mount --bind "$gocache" "$root/gocache"
exec "$@"`

// Run runs a command in Repo, while the model plays script.
func (b *Box) Run(script []Step, argv ...string) Result {
	b.t.Helper()
	if len(script) > 0 {
		data, err := json.Marshal(script)
		must(b.t, err)
		b.Write(b.root, map[string]string{"script.json": string(data), "requests.json": "[]"})
		argv = append([]string{"node", b.root + "/model-server.mjs", port, b.root + "/script.json", b.root + "/requests.json"}, argv...)
	}
	// The pid namespace ends whatever is left when the command does.
	args := []string{"--net", "--mount", "--pid", "--mount-proc", "--kill-child"}
	if os.Getuid() != 0 {
		args = append(args, "--map-root-user")
	}
	args = append(args, "sh", "-c", enter, "sh", b.root, toolsDir+"/agents", goCache, strconv.Itoa(os.Getuid()), strconv.Itoa(os.Getgid()))
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(b.t.Context(), "unshare", append(args, argv...)...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = b.Repo, b.Env, &stdout, &stderr
	if err := cmd.Run(); !errors.As(err, new(*exec.ExitError)) {
		must(b.t, err)
	}
	result := Result{Stdout: stdout.String(), Stderr: stderr.String(), ExitCode: cmd.ProcessState.ExitCode()}
	if len(script) > 0 {
		data, err := os.ReadFile(b.root + "/requests.json")
		must(b.t, err)
		must(b.t, json.Unmarshal(data, &result.Requests))
	}
	return result
}

// MustRun is Run for a command that has to exit with 0.
func (b *Box) MustRun(script []Step, argv ...string) Result {
	b.t.Helper()
	result := b.Run(script, argv...)
	if result.ExitCode != 0 {
		b.t.Fatalf("%q exited with %d\n%s%s", argv, result.ExitCode, result.Stdout, result.Stderr)
	}
	return result
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
