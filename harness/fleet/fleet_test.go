package fleet

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"gateloop/checkpoint"
	"gateloop/checkpoint/gittest"
	"gateloop/checkpoint/remote"
	"gateloop/harness"
	"gateloop/harness/apply"
	"gateloop/harness/audit"
	"gateloop/harness/batch"
	"gateloop/harness/clean"
	"gateloop/harness/config"
	"gateloop/harness/runs"
)

func TestMain(m *testing.M) { gittest.Main(m) }

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// agent runs the repository's script that is named as the task is.
const agent = "sh agents/{task}"

// site is a user's checkout, its remote, and a worker that serves it.
type site struct {
	testing.TB
	repo, remote string
	worker       *Worker
	orders       atomic.Int32
}

func newSite(t testing.TB, files map[string]string) *site {
	all := map[string]string{"n.sh": "1\n", "gateloop.json": `{"checks": ["grep -q good n.sh"]}`, "agents/good": "echo good > n.sh\n"}
	maps.Copy(all, files)
	s := &site{TB: t, repo: gittest.New(t, all), remote: filepath.Join(t.TempDir(), "remote.git")}
	gittest.Git(t, s.repo, "clone", "-q", "--bare", "--template=", ".", s.remote)
	gittest.Git(t, s.repo, "remote", "add", "origin", s.remote)
	s.worker = must(NewWorker(t.TempDir(), Served{Remotes: []string{s.remote}, Commands: []string{agent}, Executors: []string{"mock"}, Unconfined: true}))
	return s
}

func (s *site) submit(req batch.Request, tasks ...string) (*batch.Summary, error) {
	gittest.Write(s, s.repo, map[string]string{"tasks.txt": strings.Join(tasks, "\n")})
	req.File, req.Defaults.Repo, req.Defaults.ExecutorCommand = filepath.Join(s.repo, "tasks.txt"), s.repo, agent
	req.Defaults.MaxLoops = new(2)
	engine := func(ctx context.Context, o Order) (Receipt, error) {
		s.orders.Add(1)
		var sent Order
		if err := json.Unmarshal(must(json.Marshal(o)), &sent); err != nil {
			return Receipt{}, err
		}
		return s.worker.Do(ctx, sent, nil)
	}
	return Submit(s.Context(), req, "origin", func() (Engine, error) { return engine, nil }, func(batch.Update) {})
}

func (s *site) order(job harness.Job) Order {
	w := Work{Remote: Address(s.remote), Commit: checkpoint.ID(gittest.Git(s, s.repo, "rev-parse", "HEAD")), Job: job}
	return Order{Work: w, Key: w.key(), Round: 1}
}

func (s *site) audit(id string) audit.Report {
	s.Helper()
	report := must(audit.Run(s.Context(), audit.Request{Name: id, Repo: s.repo}))
	if !report.Agrees {
		s.Errorf("%s: %s", id, report.Difference)
	}
	return report
}

func jobOf(task string, o config.Options) harness.Job {
	return harness.Job{Request: harness.Request{ID: task, Task: task, Options: o}}
}

func TestSubmit(t *testing.T) {
	t.Parallel()
	s := newSite(t, map[string]string{"agents/good": "echo good > n.sh; git commit -qam done\n", "agents/bad": "echo bad > n.sh\n"})
	objects := gittest.Git(t, s.repo, "count-objects", "-v")
	sum := must(s.submit(batch.Request{}, "good", "bad"))
	if sum.Tasks[0].Outcome != "finalize" || sum.Tasks[1].Accepted || sum.Tasks[1].Outcome == batch.NotRun || sum.Tasks[0].Withheld != "" {
		t.Fatalf("%+v", sum.Tasks)
	}
	s.audit("good")
	s.audit("bad")
	if gittest.Git(t, s.repo, "count-objects", "-v") != objects || strings.Contains(gittest.Git(t, s.repo, "for-each-ref"), "gateloop") {
		t.Error("the user's repository has changed")
	}

	// A record that is lost comes back from the remote, and the agent's own commit with it.
	must(clean.Run(t.Context(), s.repo, true))
	sum = must(s.submit(batch.Request{Branch: "nightly"}, "good", "bad"))
	if s.orders.Load() != 2 || gittest.Git(t, s.repo, "show", "nightly:n.sh") != "good" {
		t.Errorf("%d orders, %+v", s.orders.Load(), sum)
	}
	if _, err := os.Stat(filepath.Join(s.repo, ".agent-context/runs/good/leftovers/001/agent.bundle")); err != nil {
		t.Error(err)
	}
	must(s.submit(batch.Request{Again: true}, "good"))
	if refs := gittest.Git(t, s.remote, "for-each-ref", RefPrefix+"good-*"); strings.Count(refs, RefPrefix) != 2 {
		t.Errorf("--again left %s", refs)
	}

	gittest.Write(t, s.repo, map[string]string{"n.sh": "2\n"})
	if _, err := s.submit(batch.Request{}, "new"); err == nil || !strings.Contains(err.Error(), "not committed 1 file (n.sh)") {
		t.Errorf("uncommitted: %v", err)
	}
	gittest.Git(t, s.repo, "commit", "-qam", "More")
	if _, err := s.submit(batch.Request{}, "new"); !errors.Is(err, remote.ErrNotPushed) {
		t.Errorf("unpushed: %v", err)
	}
	gittest.Git(t, s.repo, "push", "-q", "origin", "HEAD:refs/pull/1/head")
	if _, err := s.worker.Do(t.Context(), s.order(jobOf("good", config.Options{ExecutorCommand: agent})), nil); !errors.Is(err, ErrRefused) {
		t.Errorf("a commit on no branch: %v", err)
	}
}

// Paths in a task, a workflow and attempts all mean on the worker what they mean here.
func TestSubmitEveryKindOfTask(t *testing.T) {
	t.Parallel()
	s := newSite(t, map[string]string{
		"gateloop.json":      `{"checks": ["grep -q good n.sh"], "allow_write": ["~/.cache/some-tool"]}`,
		"play.json":          `{"iterations": [{"write": {"n.sh": "good\n"}, "usage": {"cost": 1}}]}`,
		"workflows/fix.json": `{"loop_agents": [{"script": "sh agents/good"}], "end_state_condition": "True"}`,
	})
	mock := fmt.Sprintf(`"mock_script": %q`, filepath.Join(s.repo, "play.json"))
	req := batch.Request{Jobs: 1}
	req.Defaults.MaxCost = 2.5
	tasks := []string{`{"task": "good", "attempts": 2, "base": "main", ` + mock + `}`, `{"task": "played", ` + mock + `}`, `{"task": "late", ` + mock + `}`}
	sum := must(s.submit(req, tasks...))
	if !sum.Tasks[0].Accepted || sum.Tasks[1].Outcome == batch.NotRun || !strings.Contains(sum.Tasks[2].Reason, "budget") || s.orders.Load() != 2 {
		t.Errorf("%+v", sum.Tasks)
	}
	if sum = must(s.submit(batch.Request{}, `{"workflow": "fix"}`)); !sum.Passed {
		t.Errorf("%+v", sum.Tasks)
	}
	for _, id := range []string{"good", "good.1", "good.2", "fix"} {
		s.audit(id)
	}
}

func TestTheExamComesBackWithTheRecord(t *testing.T) {
	t.Parallel()
	const test = `package m; import "testing"; func TestExamOne(t *testing.T) { if One() != 1 { t.Fail() } }`
	s := newSite(t, map[string]string{
		"gateloop.json": `{"examiner_command": "sh agents/examiner"}`, "agents/examiner": "echo '" + test + "' > exam_test.go\n",
		"go.mod": "module m\n", "m.go": "package m\n\nfunc One() int { return 0 }\n",
		"m_test.go":   "package m\n\nimport \"testing\"\n\nfunc TestOne(*testing.T) { One() }\n",
		"agents/good": "sed -i.old s/0/1/ m.go; rm m.go.old\n", "agents/bad": "sed -i.old s/0/2/ m.go; rm m.go.old\n",
	})
	s.worker.served.Commands = append(s.worker.served.Commands, "sh agents/examiner")
	sum := must(s.submit(batch.Request{}, "good", "bad"))
	if !sum.Tasks[0].Accepted || sum.Tasks[1].Accepted || sum.Tasks[1].Outcome == batch.NotRun {
		t.Fatalf("%+v", sum.Tasks)
	}
	s.audit("bad")
	if patch := must(os.ReadFile(filepath.Join(s.repo, ".agent-context/runs/good/exam/tests.patch"))); !strings.Contains(string(patch), test) {
		t.Errorf("the exam is %s", patch)
	}
}

// A worker that was taken for dead ends its attempt after the one that replaced it.
func TestRivalAttemptsAgreeOnOneResult(t *testing.T) {
	t.Parallel()
	s := newSite(t, nil)
	o := s.order(jobOf("good", config.Options{ExecutorCommand: agent}))
	var first Receipt
	var once sync.Once
	late := must(s.worker.Do(t.Context(), o, func(n harness.Note) {
		if strings.HasSuffix(n.Text, "is working") { // before that, it holds the lock on the base's results
			once.Do(func() { first = must(s.worker.Do(t.Context(), o, nil)) })
		}
	}))
	retried := must(s.worker.Do(t.Context(), o, func(harness.Note) { t.Error("a task with a result ran again") }))
	if first.Commit == "" || late != first || retried != first || gittest.Git(t, s.remote, "rev-parse", o.Ref()) != string(first.Commit) {
		t.Errorf("results %v, %v and %v", first, late, retried)
	}
}

func TestNoSecretIsPushed(t *testing.T) {
	t.Parallel()
	const half = "q7Zk2Lm9Xw4Rt8Vb1N"
	token, leak := "ghp_"+half+half, "h="+half+"; echo key=ghp_$h$h > key.sh; "
	s := newSite(t, map[string]string{
		"agents/leaks":    leak + "echo good > n.sh\n",
		"agents/repents":  "if test -e $(git rev-parse --git-dir)/seen; then echo good > n.sh; else " + leak + "touch $(git rev-parse --git-dir)/seen; fi\n",
		"agents/commits":  leak + "git add key.sh; git commit -qm key; git rm -q key.sh; echo good > n.sh; git commit -qam done\n",
		"agents/suspects": "h=" + half + "; echo good > n.sh; echo \"api_key = '$h$h'\" > a_test.py\n",
	})
	sum := must(s.submit(batch.Request{}, "leaks", "repents", "commits", "suspects"))
	for i, want := range []string{"iterations/001/diff.patch (holds a secret)", "iterations/001/diff.patch",
		"agent.bundle (holds a secret)", "runs/suspects/diff.patch"} {
		r := sum.Tasks[i]
		if !strings.Contains(r.Withheld, want) || r.Accepted != (r.ID == "repents" || r.ID == "commits") {
			t.Fatalf("%+v", r)
		}
		if notes := strings.Join(s.audit(r.ID).Notes, " "); !strings.Contains(notes, want) {
			t.Errorf("the audit of %s says %q", r.ID, notes)
		}
	}
	if strings.Contains(gittest.Git(t, s.remote, "cat-file", "--batch-all-objects", "--batch"), half+half) {
		t.Error("the remote has the secret")
	}
	if _, err := apply.Run(t.Context(), s.repo, "suspects", apply.Options{Force: true}); err == nil || !strings.Contains(err.Error(), "withheld") {
		t.Errorf("apply: %v", err)
	}
	kept := must(filepath.Glob(filepath.Join(s.worker.dir, "kept/leaks-*/.agent-context/runs/leaks")))
	if len(kept) != 1 || !must(audit.Folder(t.Context(), kept[0])).Agrees ||
		!strings.Contains(string(must(os.ReadFile(kept[0]+"/iterations/001/diff.patch"))), token) {
		t.Errorf("the worker has no whole record: %v", kept)
	}
}

func TestWorkerServesOnlyWhatIsListed(t *testing.T) {
	t.Parallel()
	flow := func(extra string) string { return `{"loop_agents": [{"script": "true"}]` + extra + `}` }
	s := newSite(t, map[string]string{"workflows/init.json": flow(`, "init_script": "true"`), "workflows/logs.json": flow(`, "log_dir": "../logs"`)})
	s.worker.served.Unconfined = false
	outside := filepath.Join(t.TempDir(), "script.json")
	if err := errors.Join(os.WriteFile(outside, []byte("{}"), 0o600), os.Symlink(outside, filepath.Join(s.repo, "link.json"))); err != nil {
		t.Fatal(err)
	}
	mock := config.Options{Executor: "mock"}
	with := func(change func(*harness.Job)) harness.Job {
		job := jobOf("good", mock)
		change(&job)
		return job
	}
	type refusal struct {
		job  harness.Job
		want string
	}
	for _, c := range []struct {
		config string
		cases  []refusal
	}{
		{`{"checks": ["true"]}`, []refusal{
			{jobOf("a", config.Options{Executor: "codex"}), "executor codex"},
			{jobOf("a", config.Options{}), "no executor is named"},
			{jobOf("a", config.Options{Executor: "mock", ExecutorCommand: "true"}), `command "true"`},
			{jobOf("a", config.Options{Executor: "mock", Checks: []config.Check{{Command: "true"}}}), `check "true"`},
			{jobOf("a", config.Options{Executor: "mock", ExamOptions: config.ExamOptions{Examiner: "codex"}}), "executor codex"},
			{jobOf("a", config.Options{Executor: "mock", ExamOptions: config.ExamOptions{ExaminerCommand: "true"}}), `command "true"`},
			{jobOf("a", config.Options{MockScript: outside}), "outside"},
			{jobOf("a", config.Options{MockScript: "link.json"}), "outside"},
			{with(func(j *harness.Job) { j.Executors = []string{"codex", "cursor"} }), "executor codex"},
			{with(func(j *harness.Job) { j.Transcript = "n.sh" }), "transcript"},
			{with(func(j *harness.Job) { j.Workflow = "../w.json" }), "outside"},
			{with(func(j *harness.Job) { j.Workflow = "link.json" }), "outside"},
			{with(func(j *harness.Job) { j.Workflow = "init" }), "init_script"},
			{with(func(j *harness.Job) { j.Workflow = "logs" }), "log_dir"},
			{with(func(j *harness.Job) { j.ID = "../a" }), "cannot read"},
		}},
		{`{"executor_command": "true"}`, []refusal{{jobOf("a", config.Options{}), `command "true"`}}},
		{`{"confine": false}`, []refusal{{jobOf("a", mock), "--unconfined"}}},
		{`{"allow_write": [".."]}`, []refusal{{jobOf("a", mock), "--allow-write"}}},
		{`{"allow_read": ["~/.ssh"]}`, []refusal{{jobOf("a", mock), "--allow-read"}}},
		{`{"pass_env": ["*"]}`, []refusal{{jobOf("a", mock), "--pass-env"}}},
		{`{"opencode_binary": "true"}`, []refusal{{jobOf("a", mock), "opencode_binary"}}},
	} {
		gittest.Commit(t, s.repo, "Configure", map[string]string{"gateloop.json": c.config})
		gittest.Git(t, s.repo, "push", "-q", "origin", "main")
		for _, r := range c.cases {
			if _, err := s.worker.Do(t.Context(), s.order(r.job), nil); !errors.Is(err, ErrRefused) || !strings.Contains(err.Error(), r.want) {
				t.Errorf("%s, %+v: got %v, want %q", c.config, r.job, err, r.want)
			}
		}
	}
	o := s.order(jobOf("a", mock))
	o.Remote += "-other"
	if _, err := s.worker.Do(t.Context(), o, nil); !errors.Is(err, ErrRefused) || !strings.Contains(err.Error(), "--remote") {
		t.Errorf("another remote: %v", err)
	}
}

func TestReceiveTakesOnlyASoundRecord(t *testing.T) {
	t.Parallel()
	s := newSite(t, nil)
	o := s.order(jobOf("good", config.Options{ExecutorCommand: agent}))
	repo := must(checkpoint.Open(t.Context(), s.repo))
	defer repo.Close()
	remote, commit := must(remote.Open(t.Context(), repo, "origin")), must(s.worker.Do(t.Context(), o, nil)).Commit
	if _, err := remote.Download(t.Context(), o.Ref(), commit, 100); err == nil {
		t.Error("the limit is not kept")
	}
	cfg := must(config.Load(s.repo)).With(o.Job.Options)
	sound := must(remote.Download(t.Context(), o.Ref(), commit, maxRecord))
	for _, name := range []string{"../n.sh", "/n.sh", "runs/good/../../../n.sh",
		"runs/other/a", "runs/good.1/a", "applied/good", "runs/good/added", "runs/good/diff.patch"} {
		files := maps.Clone(sound)
		files[name] = []byte("x")
		if err := receive(t.Context(), repo, o.Work, cfg, files); err == nil {
			t.Errorf("%s was taken", name)
		}
	}
	for i, change := range []func(*config.Config){
		func(c *config.Config) { c.Confine = new(false) },
		func(c *config.Config) { c.Checks = nil },
		func(c *config.Config) { c.AllowWrite = []string{s.remote} },
		func(c *config.Config) { c.ExecutorCommand = "true" },
	} {
		ours := cfg
		if change(&ours); receive(t.Context(), repo, o.Work, ours, sound) == nil {
			t.Errorf("a record of another config was taken (%d)", i)
		}
	}
	other := o.Work
	other.Commit = commit
	if err := receive(t.Context(), repo, other, cfg, sound); err == nil {
		t.Error("a record of another commit was taken")
	}
	if runs := must(runs.List(t.Context(), s.repo, true)); len(runs) > 0 || gittest.Git(t, s.repo, "status", "--porcelain") != "" {
		t.Errorf("something was written: %v", runs)
	}
	if err := receive(t.Context(), repo, o.Work, cfg, sound); err != nil {
		t.Error(err)
	}
}

func TestAddress(t *testing.T) {
	for _, url := range []string{"git@Example.com:team/app.git", "https://user:word@example.com/team/app/", "ssh://git@example.com:22/team/app.git"} {
		if got := Address(url); got != "example.com/team/app" {
			t.Errorf("%s is %s", url, got)
		}
	}
	if Address("file:///srv/app.git") != Address("/srv/app.git") || Address("/example.com/team/app") == "example.com/team/app" {
		t.Error("folders are told apart wrongly")
	}
}

func FuzzOwner(f *testing.F) {
	f.Add("runs/a.2/x/../y")
	f.Add("traces/a.json")
	f.Fuzz(func(t *testing.T, name string) {
		job := jobOf("a", config.Options{})
		job.Attempts = 2
		if id, err := owner(job, name); err == nil && (!filepath.IsLocal(name) || !strings.HasPrefix(strings.Split(filepath.Clean(name), "/")[1], id)) {
			t.Errorf("%q is taken as a file of %s", name, id)
		}
	})
}

// BenchmarkRemote gives what one task costs in git, on both ends together, by the results that the remote already has.
func BenchmarkRemote(b *testing.B) {
	s := newSite(b, nil)
	o := s.order(jobOf("good", config.Options{ExecutorCommand: agent}))
	repo := must(checkpoint.Open(b.Context(), s.repo))
	defer repo.Close()
	remote, commit := must(remote.Open(b.Context(), repo, "origin")), must(s.worker.Do(b.Context(), o, nil)).Commit
	files, n := must(remote.Download(b.Context(), o.Ref(), commit, maxRecord)), 0
	for _, results := range []int{0, 10_000, 100_000} {
		packed := "# pack-refs with: peeled fully-peeled sorted \n"
		var refs strings.Builder
		for i := range results {
			fmt.Fprintf(&refs, "%s %sfix-the-login-timeout-bug-%016x-1\n", commit, RefPrefix, i)
		}
		gittest.Write(b, s.remote, map[string]string{"packed-refs": packed + refs.String() + string(o.Commit) + " refs/heads/main\n"})
		b.Run(fmt.Sprint(results), func(b *testing.B) {
			before := childrenCPU()
			for b.Loop() {
				n++
				o.Round = n + 1
				must(remote.Refs(b.Context(), o.Ref()))
				must(remote.Download(b.Context(), o.Ref(), must(remote.Publish(b.Context(), o.Ref(), o.Name(), files)), maxRecord))
			}
			b.ReportMetric(float64((childrenCPU()-before).Milliseconds())/float64(b.N), "git-cpu-ms/task")
			b.ReportMetric(float64(refs.Len())/1e3, "kB/listing")
		})
	}
}

func childrenCPU() time.Duration {
	var u syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_CHILDREN, &u) // it cannot fail
	return time.Duration(u.Utime.Nano() + u.Stime.Nano())
}
