package recorder

import (
	"context"
	"errors"
	"strings"

	"gateloop/gates"
	"gateloop/harness"
	"gateloop/harness/record"
	"gateloop/harness/runstate"
	"gateloop/trace"
	"gateloop/workflows"
)

// Finish ends a process's work on the run, however it went: cause is nil if the run came to its end.
// It has closeWorkspace save the last edits, and seals the record. It may run again after a crash.
func (r *Recorder) Finish(ctx context.Context, cause error, closeWorkspace func(context.Context) error) error {
	sum := r.Summary
	r.journal.Close()
	r.Mend()
	err := closeWorkspace(ctx)
	if err == nil && len(r.secretFiles) > 0 {
		r.Repo.RemoveFromKeptTrees(r.secretFiles)
	}
	if err == nil && !r.State.InPlace() {
		exported := r.Files.Worktree("diff.patch")
		sum.Artifacts.Patch, err = record.Relative(r.Files, exported), trace.WriteDurable(exported, r.patch)
	}
	switch sum.Error = ""; {
	case errors.Is(cause, context.Canceled):
		sum.Status = record.Interrupted
	case cause != nil || err != nil:
		sum.Status, sum.Error = record.Failed, r.Mask.String(errors.Join(cause, err).Error())
	default:
		sum.Status = record.Finished
	}
	if sum.Workflow != nil {
		r.conclude()
	}
	r.Trace.FinalState = sum.Outcome()
	return errors.Join(err, r.Save(), trace.WriteJSON(r.Files.Trace(), r.Trace), sum.Seal(r.Files), r.Log.Close())
}

// Stopped adds to the journal that the run was stopped, and why.
func (r *Recorder) Stopped(why error) {
	r.journal.Add(r.State.Iteration(), string(harness.Warning), why.Error(), false)
}

// conclude writes a workflow's ending into the summary. Only work that the gate finalizes, or that no gate judges, is completed.
func (r *Recorder) conclude() {
	s, sum := r.State, r.Summary
	w := sum.Workflow
	w.State = s.Cursor.Root()
	reason := w.State.TerminationReason
	switch {
	case sum.Status == record.Failed:
		reason = "error"
	case sum.Status != record.Finished:
		reason = workflows.Stopped
	case s.Workflow.Ungated && reason == workflows.Completed:
		sum.Decision = new(gates.Decide(nil))
		sum.Decision.Reasons = []string{"The workflow completed. The gate is off, so nothing was checked."}
	case s.Workflow.Ungated || w.Detail != "":
		sum.Status = record.Aborted
	case reason == workflows.Completed && sum.Decision.Blocking:
		reason = runstate.GateReason(*sum.Decision)
	}
	w.TerminationReason, w.State.TerminationReason = reason, reason
	r.Log.Line(s.Iteration(), strings.TrimSpace(w.Line()+" "+w.Detail))
}
