//go:build e2e

package main

import (
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/client"

	"gateloop/checkpoint/gittest"
	"gateloop/harness/audit"
	"gateloop/harness/batch"
	"gateloop/harness/fleet"
)

// TestMain lets the test binary stand in for the program.
func TestMain(m *testing.M) {
	if os.Getenv("GATELOOP_FLEET_MAIN") != "" {
		main()
	}
	gittest.Main(m)
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// process is a program that the test has started, with its output in files.
type process struct {
	*exec.Cmd
	stdout, stderr string
}

func start(t *testing.T, program string, args ...string) process {
	dir := t.TempDir()
	p := process{exec.Command(program, args...), filepath.Join(dir, "stdout"), filepath.Join(dir, "stderr")}
	p.Env, p.Stdout, p.Stderr = append(os.Environ(), "GATELOOP_FLEET_MAIN=1"), must(os.Create(p.stdout)), must(os.Create(p.stderr))
	if err := p.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if p.stop(syscall.SIGTERM); t.Failed() {
			t.Logf("%s:\n%s", args[0], p.log())
		}
	})
	return p
}

func (p process) log() string { return string(must(os.ReadFile(p.stderr))) }

func (p process) stop(signal syscall.Signal) {
	_ = p.Process.Signal(signal) // it may have ended
	_ = p.Wait()
}

func (p process) summary(t *testing.T) (sum batch.Summary) {
	_ = p.Wait() // its exit code says whether every task passed
	if err := json.Unmarshal(must(os.ReadFile(p.stdout)), &sum); err != nil {
		t.Fatal(err)
	}
	return sum
}

func await(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(10 * time.Minute); !done(); time.Sleep(200 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain for %s", what)
		}
	}
}

// startTemporal starts a development server on loopback, and points the programs at it.
func startTemporal(t *testing.T) process {
	free := must(net.Listen("tcp", "127.0.0.1:0"))
	address := free.Addr().String()
	free.Close()
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "TEMPORAL_") {
			t.Setenv(name, "")
			os.Unsetenv(name)
		}
	}
	t.Setenv("TEMPORAL_ADDRESS", address)
	t.Setenv("TEMPORAL_CONFIG_FILE", os.DevNull)
	server := start(t, "temporal", "server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", strings.TrimPrefix(address, "127.0.0.1:"))
	await(t, "Temporal", func() bool {
		c, err := client.Dial(client.Options{HostPort: address})
		if err == nil {
			defer c.Close()
			_, err = c.DescribeTaskQueue(t.Context(), "gateloop", enums.TASK_QUEUE_TYPE_WORKFLOW)
		}
		return err == nil
	})
	return server
}

// logSizes gives what a task leaves in Temporal, and what all leave on the remote.
func logSizes(t *testing.T, remote string) {
	c := must(client.Dial(client.Options{HostPort: os.Getenv("TEMPORAL_ADDRESS")}))
	defer c.Close()
	name := gittest.Git(t, remote, "for-each-ref", "--count=1", "--format=%(refname:lstrip=-1)", fleet.RefPrefix)
	info := must(c.DescribeWorkflow(t.Context(), "gateloop/"+name, "")).RawResponse.GetWorkflowExecutionInfo()
	t.Logf("one task's history: %d events, %d bytes", info.GetHistoryLength(), info.GetHistorySizeBytes())
	gittest.Git(t, remote, "repack", "-adq", "--window=0")
	t.Logf("the remote, packed with no deltas: %s", strings.Fields(gittest.Git(t, remote, "count-objects", "-v")))
}

// TestFleet has 3 workers do 30 tasks. Midway, one worker is killed while its agents work, and so is submit.
func TestFleet(t *testing.T) {
	const tasks, agent = 30, "sh agent {task}"
	server, self := startTemporal(t), must(os.Executable())
	// An agent waits while its worker's $HOLD exists, and says so. Every third does work that fails the check.
	repo := gittest.New(t, map[string]string{"n.sh": "1\n", "gateloop.json": `{"checks": ["grep -q good n.sh"]}`, "agent": `
while test -e "$HOLD"; do touch "$HOLD.seen"; sleep 1; done
if test $((${1#task} % 3)) = 0; then echo bad $1; else echo good $1; fi > n.sh
`})
	remote, signals := filepath.Join(t.TempDir(), "remote.git"), t.TempDir()
	gittest.Commit(t, repo, "Let agents signal",
		map[string]string{"gateloop.json": fmt.Sprintf(`{"checks": ["grep -q good n.sh"], "allow_write": [%q]}`, signals)})
	gittest.Git(t, repo, "clone", "-q", "--bare", ".", remote)
	gittest.Git(t, repo, "remote", "add", "origin", remote)
	results := func() int {
		return strings.Count(gittest.Git(t, remote, "for-each-ref", fleet.RefPrefix), fleet.RefPrefix)
	}
	hold := func(worker int) { gittest.Write(t, signals, map[string]string{fmt.Sprint(worker): ""}) }
	held := func() bool { return len(must(filepath.Glob(signals+"/*.seen"))) > 0 }

	var workers []process
	for i := range 3 {
		t.Setenv("HOLD", filepath.Join(signals, fmt.Sprint(i)))
		workers = append(workers, start(t, self, "worker", "--remote", remote, "--executor-command", agent,
			"--allow-write", signals, "--jobs", "2", "--dir", t.TempDir()))
	}
	var list strings.Builder
	for i := range tasks {
		fmt.Fprintf(&list, "- [ ] task%d\n", i)
	}
	submit := func(more ...string) process {
		gittest.Write(t, repo, map[string]string{"backlog.md": list.String()})
		return start(t, self, append([]string{"submit", repo + "/backlog.md", repo, "--executor-command", agent,
			"--max-loops", "1", "--heartbeat-timeout", "15", "--json"}, more...)...)
	}

	first := submit()
	await(t, "the first results", func() bool { return results() >= 4 })
	hold(0)
	await(t, "an agent of the first worker", held)
	workers[0].stop(syscall.SIGKILL)
	first.stop(syscall.SIGKILL)
	atKill := results()

	second := submit()
	sum := second.summary(t)
	if len(sum.Tasks) != tasks || results() != tasks || atKill == tasks {
		t.Fatalf("%d tasks have %d results, %d of them before the kill: %+v", len(sum.Tasks), results(), atKill, sum.Tasks)
	}
	for i, r := range sum.Tasks {
		want := "finalize"
		if i%3 == 0 {
			want = "require-human-review"
		}
		if r.Outcome != want {
			t.Fatalf("%s ended as %s, want %s: %s", r.ID, r.Outcome, want, r.Reason)
		}
		if report := must(audit.Run(t.Context(), audit.Request{Name: r.ID, Repo: repo})); !report.Agrees || len(report.Notes) > 0 {
			t.Errorf("%+v", report)
		}
		if patch := string(must(os.ReadFile(filepath.Join(repo, r.Patch)))); !strings.Contains(patch, " "+r.ID+"\n") {
			t.Errorf("%s has the patch %s", r.ID, patch)
		}
		if gittest.Git(t, remote, "for-each-ref", fleet.RefPrefix+r.ID+"-*-1") == "" {
			t.Errorf("%s has no result on the remote", r.ID)
		}
	}
	logs := workers[0].log() + workers[1].log() + workers[2].log()
	if strings.Count(logs, ": started\n") <= tasks {
		t.Error("no task was begun again, so the kill hit none")
	}
	t.Logf("%d results at the kill, %d attempts", atKill, strings.Count(logs, ": started\n"))
	logSizes(t, remote)

	// A cancellation reaches an agent that is working, and leaves no result.
	_ = os.Remove(signals + "/0.seen")
	hold(1)
	hold(2)
	list.WriteString("- [ ] task31\n")
	waiting := submit()
	await(t, "the new task's agent", held)
	waiting.stop(syscall.SIGINT)
	if sum := submit("--cancel").summary(t); sum.Tasks[tasks].Reason != "it was cancelled" || !sum.Tasks[0].Skipped ||
		results() != tasks || waiting.ProcessState.ExitCode() != 130 {
		t.Errorf("after --cancel: %+v, and submit's %v", sum.Tasks[tasks], waiting.ProcessState)
	}

	for name, p := range map[string]process{"worker 1": workers[1], "worker 2": workers[2], "second submit": second} {
		p.stop(syscall.SIGTERM)
		t.Logf("%s, with its children: %d tasks, %v of CPU, peak RSS %d", name, strings.Count(p.log(), "the result is"),
			p.ProcessState.UserTime()+p.ProcessState.SystemTime(), p.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)
	}
	server.stop(syscall.SIGTERM)
	t.Logf("Temporal: %v of CPU", server.ProcessState.UserTime()+server.ProcessState.SystemTime())
}
