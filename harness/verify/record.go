package verify

import (
	"cmp"
	"context"
	"errors"
	"time"

	"gateloop/checkpoint"
	"gateloop/evidence"
	"gateloop/executor/proc"
	"gateloop/gates"
	"gateloop/harness"
	"gateloop/harness/examiner"
	"gateloop/harness/record"
	"gateloop/harness/runs"
	"gateloop/harness/runstate"
	"gateloop/internal/secret"
	"gateloop/trace"
	"gateloop/trace/chain"
)

// keep writes the reports and the trace that the request asks for.
func keep(store trace.Store, req Request, v record.Verdict) (err error) {
	task := v.Input.Evidence.Task
	log := Log{store, cmp.Or(req.Trace, trace.TaskID(task.Text)), task}
	if req.Write {
		err = log.Report(v)
	}
	if err == nil && req.Trace != "" {
		err = log.Verdict(v)
	}
	return err
}

// Log is what is kept of a task that someone else leads: its trace, which is opened on first use, and its loop report.
type Log struct {
	Store trace.Store
	ID    string
	Task  evidence.Task
}

// Write calls write with the task's lock held.
func (l Log) Write(write func(trace.Record) error) error {
	unlock, err := l.Store.Lock(l.ID)
	if err != nil {
		return err
	}
	defer unlock()
	return write(l.Store.Record(l.ID))
}

// Report writes loop.md and loop.json.
func (l Log) Report(v record.Verdict) error {
	return l.Write(func(rec trace.Record) error {
		loop := v.Loop()
		return errors.Join(trace.WriteJSON(rec.Loop("loop.json"), loop), trace.WriteFile(rec.Loop("loop.md"), []byte(loop.Markdown())))
	})
}

// Verdict adds v to the trace.
func (l Log) Verdict(v record.Verdict) error {
	return l.amend(func(t *trace.Trace) { addVerdict(t, v, 0) })
}

// Add adds a step to the trace.
func (l Log) Add(step trace.Step) error { return l.amend(func(t *trace.Trace) { t.Add(step) }) }

func (l Log) amend(change func(*trace.Trace)) error {
	return l.Write(func(rec trace.Record) error {
		return record.Amend(rec, func(*record.Summary) error {
			t, err := l.Store.OpenTrace(l.ID)
			if errors.Is(err, trace.ErrNoTrace) {
				t = trace.NewTrace(l.ID, l.Task.Text, "external")
				t.Type = string(l.Task.Type)
			} else if err != nil {
				return err
			}
			change(t)
			return trace.WriteJSON(rec.Trace(), t)
		})
	})
}

func addVerdict(t *trace.Trace, v record.Verdict, iteration int) {
	for _, a := range v.Input.Policy.Approvals {
		t.Add(trace.Step{Iteration: iteration, Action: "approval", Summary: a.Rule + ": " + a.Reason})
	}
	t.Add(v.Steps(iteration)...)
	t.FinalState = string(v.Decision.Action)
}

// seal keeps the verdict as a run of one iteration and no agent, which `audit` can check.
func (c Case) seal(ctx context.Context, repo *checkpoint.Repo, id string, v record.Verdict) error {
	store, e, base, cfg := trace.NewStore(repo.Root), v.Input.Evidence, c.Base, c.Config
	if err := harness.CheckChosenID(id, e.Task.Text); err != nil {
		return err
	}
	unlock, err := store.Lock(id)
	if err != nil {
		return err
	}
	defer unlock()
	patch, err := repo.Patch(ctx, e.Base, e.Tree)
	if err != nil {
		return err
	}
	if err := runs.Retire(ctx, repo, id); err != nil {
		return err
	}
	rec, t := store.Record(id), trace.NewTrace(id, e.Task.Text, "none")
	addVerdict(t, v, 1)
	it := v.Iteration(rec, 1)
	sum := record.NewSummary(id, e.Task.Text, harness.Version())
	sum.Status, sum.Type, sum.Executor, sum.MaxLoops, sum.StartedAt = record.Finished, e.Task.Type, t.Agent, 1, time.Now().UTC()
	sum.Base, sum.BaseCommit, sum.BaseTree, sum.Tree, sum.PatchSHA256 = base.Ref, base.Commit, e.Base, e.Tree, chain.Digest(patch)
	sum.ChangedFiles, sum.Artifacts = it.ChangedFiles, record.ArtifactsOf(rec)
	sum.Sandbox = record.Sandbox{Mode: gates.WorkingTree, Confinement: "none"}
	if mechanism, err := proc.Confinement(); err == nil && *cfg.Confine {
		sum.Sandbox.Confinement = mechanism
	}
	if sum.Judged(it, v); c.exam != nil {
		sum.Usage = c.exam.Usage
		if _, err := examiner.Adopt(repo, c.examID, rec); err != nil {
			return err
		}
	}
	if err := errors.Join(
		trace.WriteFile(record.BasePatchFile(rec), nil),
		trace.WriteFile(record.PatchFile(rec), patch),
		record.WriteMaskedPatch(rec, patch, secret.NewMasker(cfg.Environ())),
		record.WriteIteration(rec, it, v, *t, patch),
		trace.WriteJSON(rec.Trace(), t),
		runstate.SaveVerdict(rec, sum, cfg, repo.Sub),
	); err != nil {
		return err
	}
	return sum.Seal(rec)
}
