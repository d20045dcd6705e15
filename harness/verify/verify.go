// Package verify judges a working tree, whoever wrote it: the use case behind `verify`, `policy` and `loop`.
package verify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"gateloop/checkpoint"
	"gateloop/evidence"
	"gateloop/gates"
	"gateloop/harness/config"
	"gateloop/harness/judge"
	"gateloop/harness/record"
	"gateloop/harness/setup"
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
	base, err := repo.MergeBase(ctx, req.Base)
	if err != nil {
		return none, err
	}
	cfg, err := config.LoadFrom(repo.FS(ctx, base.Tree), repo.Root)
	if err != nil {
		return none, fmt.Errorf("the config of the base, %s: %w", base.Ref, err)
	}
	cfg = cfg.With(req.In(repo.Sub))
	j, err := newJudge(repo, base, cfg, req)
	if err != nil {
		return none, err
	}
	tree, err := repo.Snapshot(ctx)
	if err != nil {
		return none, fmt.Errorf("read the working tree: %w", err)
	}
	e, err := j.Collect(ctx, tree, false)
	if err != nil {
		return none, err
	}
	e.FreshConfig = setup.Fresh(ctx, repo, e)
	result, err := j.Decide(gates.Input{Evidence: e})
	if err != nil {
		return none, err
	}
	verdict := record.Verdict{Result: result, Base: base.Ref}
	if err := keep(store, req, verdict); err != nil || req.Record == "" {
		return verdict, err
	}
	return verdict, seal(ctx, repo, req.Record, base, cfg, verdict)
}

func (r *Request) validate() error {
	r.Type = evidence.TaskType(strings.ToLower(string(r.Type)))
	errs := []error{r.Options.Validate()}
	if err := config.OneOf(r.Type, evidence.TaskTypes...); err != nil {
		errs = append(errs, fmt.Errorf("--type: %w", err))
	}
	if len(r.Approve) > 0 && strings.TrimSpace(r.Reason) == "" {
		errs = append(errs, errors.New("--approve needs a --reason, which goes on record"))
	}
	if r.Record != "" {
		errs = append(errs, trace.CheckID(r.Record))
	}
	return errors.Join(errs...)
}

func newJudge(repo *checkpoint.Repo, base checkpoint.Base, cfg config.Config, req Request) (*judge.Judge, error) {
	j, err := judge.New(repo, base.Tree, evidence.Task{Text: req.Task, Type: req.Type}, cfg)
	if err != nil {
		return nil, err
	}
	j.Policy.Setting, j.Policy.NeedsChange = gates.WorkingTree, req.Task != ""
	for _, rule := range req.Approve {
		if err := cfg.CheckRule(rule); err != nil {
			return nil, fmt.Errorf("--approve: %w", err)
		}
		j.Policy.Approvals = append(j.Policy.Approvals, gates.Approval{Rule: rule, Reason: j.Mask.String(req.Reason)})
	}
	return j, nil
}
