package batch

import (
	"context"
	"fmt"
	"strings"

	"gateloop/evidence"
	"gateloop/harness"
	"gateloop/harness/jobs"
	"gateloop/harness/loop"
	"gateloop/harness/record"
	"gateloop/harness/runstate"
	"gateloop/internal/text"
)

// mendedID returns the id of the run that mends a task's patch. The task's own run stays as it is, fit for the base that it had.
func mendedID(task string) string { return task + ".mended" }

// mend has the agent of a layer that cannot go on the stack, for this reason, make its patch anew there. It returns why the work is still left out, or "".
func (s *stacker) mend(ctx context.Context, l layer, why string) (string, error) {
	job := l.Job
	job.ID, job.Apply, job.Attempts = mendedID(l.task), false, 0
	if len(job.Executors) > 0 {
		job = job.WithExecutors([]string{l.Executor}) // the one that was picked
	}
	m := loop.Mending{Mend: evidence.Mend{Start: l.Start, Result: l.Result, Base: s.top()}, Of: l.Summary, Why: why, Key: l.PatchSHA256}
	sum, resumable := s.earlierMend(l)
	if sum != nil && sum.Accepted() {
		mended, whyNot, err := s.addMended(ctx, l, sum)
		if whyNot == "" || err != nil || sum.BaseTree == m.Base || mended.Summary == nil {
			return stillLeftOut(why, job.ID, whyNot), err
		}
		m.Start, m.Result, m.Of, m.Why = mended.Start, mended.Result, sum, whyNot // the stack has changed again
	}
	onThisBase := sum != nil && sum.BaseTree == m.Base
	switch spent := s.batch.Pool.Spent(); {
	case onThisBase && !resumable:
		return s.useMended(ctx, l, why, sum)
	case !s.batch.local || m.Base == l.Start: // no agent is at hand, or there is nothing new for it to see
		return why, nil
	case spent != "":
		return why + "; the batch has spent " + spent + ", so it did not go back to its agent", nil
	}
	s.Progress.Tell(harness.Note{Kind: harness.Stage, Text: fmt.Sprintf("%s goes back to its agent: %s", l.task, why)})
	progress := func(n harness.Note) {
		n.Text = job.ID + ": " + n.Text
		s.Progress.Tell(n)
	}
	var err error
	if onThisBase {
		sum, err = s.batch.Pool.Run(ctx, job, true, progress)
	} else {
		sum, err = s.batch.Pool.Mend(ctx, job, m, progress)
	}
	if sum != nil {
		s.batch.mends[l.task] = sum
	}
	if err != nil {
		return stillLeftOut(why, job.ID, err.Error()), ctx.Err()
	}
	return s.useMended(ctx, l, why, sum)
}

// earlierMend returns the run in which an earlier batch mended the layer's patch, if there is one. With resumable, it stopped short of its end.
func (s *stacker) earlierMend(l layer) (sum *record.Summary, resumable bool) {
	job, store := l.Job, s.batch.Store
	job.ID, job.Attempts, job.Executors = mendedID(l.task), 0, nil
	state, err := runstate.Load(store.Record(job.ID))
	if err != nil || state.Mend == nil || state.Mend.Key != l.PatchSHA256 {
		return nil, false
	}
	if sum, resumable = jobs.Done(store, job); resumable {
		sum = &state.Summary
	}
	return sum, resumable
}

// useMended stacks a run that has mended the layer's patch, if it is accepted and fits. It returns as mend does.
func (s *stacker) useMended(ctx context.Context, l layer, why string, sum *record.Summary) (string, error) {
	s.batch.mends[l.task] = sum
	if !sum.Accepted() {
		whyNot := "it ended as " + sum.Standing()
		if sum.Decision != nil {
			whyNot += ": " + sum.Decision.Reasons[0] + " Reply to that run or approve it, and run the batch again"
		}
		return stillLeftOut(why, sum.TaskID, whyNot), nil
	}
	_, whyNot, err := s.addMended(ctx, l, sum)
	return stillLeftOut(why, sum.TaskID, whyNot), err
}

// addMended puts an accepted run on the stack in the place of l, or says why it cannot be there.
func (s *stacker) addMended(ctx context.Context, l layer, sum *record.Summary) (mended layer, whyNot string, err error) {
	w, err := s.load(ctx, s.batch.Store.Record(sum.TaskID), sum)
	if err != nil {
		return mended, err.Error(), ctx.Err()
	}
	w.Job = l.Job
	mended = layer{Work: w, task: l.task}
	trial, whyNot, err := s.try(ctx, []layer{mended})
	if whyNot == "" && err == nil {
		s.kept, s.batch.mends[l.task] = trial, sum
	}
	return mended, whyNot, err
}

func stillLeftOut(why, mendedID, whyNot string) string {
	if whyNot == "" {
		return ""
	}
	return fmt.Sprintf("%s. Its agent tried again in %s, but %s", why, mendedID, strings.TrimSuffix(text.Line(whyNot), "."))
}
