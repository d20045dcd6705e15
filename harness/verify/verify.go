// Package verify judges a working tree, whoever wrote it: the use case behind `verify`, `policy` and `loop`.
package verify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gateloop/checkpoint"
	"gateloop/evidence"
	"gateloop/evidence/exam"
	"gateloop/executor/credentials"
	"gateloop/gates"
	"gateloop/harness"
	"gateloop/harness/config"
	"gateloop/harness/examiner"
	"gateloop/harness/judge"
	"gateloop/harness/record"
	"gateloop/harness/setup/initfiles"
	"gateloop/trace"
)

// Request says what to judge, and against what.
type Request struct {
	Repo string
	// Base is a ref; empty means the default branch. The config is read from its merge base.
	Base string
	// Task and Type say what the change is for. Both may be empty, or come from the trace.
	Task string
	Type evidence.TaskType
	// Trace is the id of a trace that the verdict joins.
	Trace string
	// Approve passes the review findings of these rules, for Reason.
	Approve []string
	Reason  string
	// Write keeps loop.md and loop.json under loops/.
	Write bool
	// Record is the id under which to keep a whole record of the verdict.
	Record string
	// Stepwise is for an agent that asks again and again while it works. The config's exam is then not written each time.
	Stepwise bool
	Progress harness.Progress
	config.Options
}

// Run judges the working tree, commits and uncommitted edits alike.
func Run(ctx context.Context, req Request) (record.Verdict, error) {
	var none record.Verdict
	if err := req.validate(); err != nil {
		return none, err
	}
	repo, err := checkpoint.Open(ctx, req.Repo)
	if err != nil {
		return none, err
	}
	defer repo.Close()
	if err := errors.Join(config.CheckNames(repo.Root, repo.Sub), req.CheckGlobsIn(repo.Root, repo.Sub)); err != nil {
		return none, err
	}
	store := trace.NewStore(repo.Root)
	if req.Trace != "" {
		t, err := store.OpenTrace(req.Trace)
		if err != nil {
			return none, err
		}
		req.Task = cmp.Or(req.Task, t.Task)
		if req.Type == "" || req.Type == evidence.Auto {
			req.Type = evidence.TaskType(t.Type)
		}
	}
	c, err := At(ctx, repo, req.Base)
	if err != nil {
		return none, err
	}
	c.Config, c.Task, c.NeedsChange = c.Config.With(req.In(repo.Sub)), evidence.Task{Text: req.Task, Type: req.Type}, req.Task != ""
	if c.authorIsDone = true; !req.WantsExam() && c.Config.WantsExam() && (req.Task == "" || req.Stepwise) {
		c.Config.Exam = new(false)
	} else if req.WantsExam() && req.Task == "" {
		return none, errors.New("an exam is written from the task; give one with --task")
	}
	for _, rule := range req.Approve {
		if err := c.Config.CheckRule(rule); err != nil && rule != gates.AllRules {
			return none, fmt.Errorf("--approve: %w", err)
		}
		c.Approvals = append(c.Approvals, gates.Approval{Rule: rule, Reason: req.Reason})
	}
	tree, err := repo.Snapshot(ctx)
	if err != nil {
		return none, fmt.Errorf("read the working tree: %w", err)
	}
	if c.Config.WantsExam() {
		c.examID, req.Record = examiner.NewID(), cmp.Or(req.Record, ExamRecord(req.Task)) // what was paid for is kept
		defer examiner.Forget(repo, c.examID)
		if c.exam, err = c.examine(ctx, repo, c.examID, tree, req.Progress); err != nil {
			return none, fmt.Errorf("the examiner: %w", err)
		}
	}
	if err := c.keepJobsEnvironment(ctx, repo); err != nil {
		return none, err
	}
	c.progress = req.Progress
	verdict, err := c.Judge(ctx, repo, tree)
	if err != nil {
		return none, err
	}
	if err := keep(store, req, verdict); err != nil || req.Record == "" {
		return verdict, err
	}
	return verdict, c.seal(ctx, repo, req.Record, verdict)
}

// ExamRecord returns the id of the record that a verdict with an exam gets by default.
func ExamRecord(task string) string { return harness.TaskID("exam " + task) }

// keepJobsEnvironment lets checks have a CI job's variables, which were chosen for them. A model's key is there for the examiner.
func (c *Case) keepJobsEnvironment(ctx context.Context, repo *checkpoint.Repo) (err error) {
	if credentials.InCI() {
		if c.exam != nil {
			c.env, err = c.modelKeys(ctx, repo)
		}
		c.Config.PassEnv = []string{"*"}
	}
	return err
}

func (r *Request) validate() error {
	errs := []error{r.Validate(), config.CheckType(&r.Type)}
	if r.Task != "" {
		errs = append(errs, harness.CheckTask(r.Task))
	}
	if len(r.Approve) > 0 && strings.TrimSpace(r.Reason) == "" {
		errs = append(errs, errors.New("--approve needs a --reason, which goes on record"))
	}
	if r.Record != "" {
		errs = append(errs, trace.CheckID(r.Record))
	}
	return errors.Join(errs...)
}

// Case is the ground on which a working tree is judged. [Run] makes it from a ref; the MCP server and the hook, from a task's start.
type Case struct {
	Base   checkpoint.Base
	Config config.Config
	Task   evidence.Task
	// NeedsChange and Approvals are as in [gates.Policy], and History and Spent as in [gates.Input].
	NeedsChange bool
	Approvals   []gates.Approval
	History     []gates.Pass
	Spent       string
	// Quick is for an agent that is sent back on a failure. Some tests may then be enough: see [evidence.Collector.Collect].
	Quick bool

	// authorIsDone means that no author is at work, who could read the holdout.
	authorIsDone bool
	// exam is nil unless an examiner has written one, under examID.
	exam   *exam.Exam
	examID string
	// env is as for [judge.New].
	env      []string
	progress harness.Progress
}

// At returns the case whose base and config are those of the merge base with ref, or with the default branch if that is empty.
func At(ctx context.Context, repo *checkpoint.Repo, ref string) (c Case, err error) {
	if c.Base, err = repo.MergeBase(ctx, ref); err != nil {
		return c, err
	}
	if c.Config, err = config.LoadFrom(repo.FS(ctx, c.Base.Tree), repo.Root); err != nil {
		return c, fmt.Errorf("the config of the base, %s: %w", c.Base.Ref, err)
	}
	local, err := ignoredConfig(ctx, repo, c.Base.Tree)
	c.Config = c.Config.WithProtectionOf(local)
	return c, err
}

// ignoredConfig reads a config that git ignores, if there is one. No base can hold it, and no change shows it.
func ignoredConfig(ctx context.Context, repo *checkpoint.Repo, base checkpoint.ID) (config.Config, error) {
	for _, name := range config.Files {
		if _, err := os.Lstat(filepath.Join(repo.Root, name)); err != nil {
			continue
		}
		if _, err := fs.Lstat(repo.FS(ctx, base), name); err == nil {
			break
		}
		if ignored, err := repo.Ignored(ctx); err != nil || !slices.Contains(ignored, name) {
			return config.Config{}, err
		}
		return config.Load(repo.Root)
	}
	return config.Config{}, nil
}

// Judge runs the checks and the gate on tree, a snapshot of the working tree.
func (c Case) Judge(ctx context.Context, repo *checkpoint.Repo, tree checkpoint.ID) (record.Verdict, error) {
	j, err := judge.New(repo, c.Base.Tree, c.Task, c.Config, c.env...)
	if err != nil {
		return record.Verdict{}, err
	}
	j.Runner.Follow(c.progress.OfChecks(0))
	if c.exam != nil {
		j.Exams = []*exam.Exam{c.exam}
	}
	exposed := "an agent that calls Gateloop is not confined by it"
	if c.authorIsDone {
		exposed = ""
	}
	if err := j.AddHoldout(ctx, c.Config, c.Base.Tree, exposed, tree); err != nil {
		return record.Verdict{}, err
	}
	j.Policy.Setting, j.Policy.NeedsChange = gates.WorkingTree, c.NeedsChange
	for _, a := range c.Approvals {
		j.Policy.Approvals = append(j.Policy.Approvals, gates.Approval{Rule: a.Rule, Reason: j.Mask.String(a.Reason)})
	}
	e, err := j.Collect(ctx, tree, c.Quick)
	if err != nil {
		return record.Verdict{}, err
	}
	e.Initialized = initfiles.Initialized(ctx, repo, e.Base, e.Tree, e.Changes)
	e.LeftOut = repo.LeftOut(tree)
	result, err := j.Decide(gates.Input{Evidence: e, History: c.History, Spent: c.Spent})
	return record.Verdict{Result: result, Base: c.Base.Ref}, err
}
