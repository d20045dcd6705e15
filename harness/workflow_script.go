package harness

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"gateloop/executor"
	"gateloop/executor/proc"
	"gateloop/internal/text"
	"gateloop/trace"
	"gateloop/workflows"
)

// scriptStep runs a command where the agents work and as confined as they are, with the state on its standard input.
func (r *run) scriptStep(ctx context.Context, step *workflows.Step, settings workflows.Settings, state workflows.State) (attempt, error) {
	s, a := r.state, attempt{dir: r.callDir(step.Name)}
	limits := executor.Request{Timeout: timeoutOf(settings)}
	r.limit(&limits)
	// A Tail keeps as much of the end as of the start, and the end has room for the largest update.
	stdout, stderr := proc.NewTail(4*workflows.MaxUpdateSize), proc.NewTail(64<<10)
	env := []string{"GATELOOP_STEP=" + step.Name, "GATELOOP_ITERATION=" + strconv.Itoa(state.Iteration)}

	r.note(Stage, "script %s is running", step.Name)
	before := s.Summary.Tree
	if err := r.beginEdits(ctx); err != nil {
		return a, err
	}
	result, startErr := proc.Run(ctx, proc.Spec{
		Argv: step.Script, Dir: r.space.workdir, Env: slices.Concat(r.space.env, r.cast.environments[settings.InitScript], env),
		Stdin: strings.NewReader(state.JSON() + "\n"), Stdout: stdout, Stderr: stderr, Timeout: limits.Timeout, Confine: r.space.policy,
	})
	saving := context.WithoutCancel(ctx)
	if err := r.endEdits(saving); err != nil {
		return a, err
	}
	changed, err := r.changedSince(saving, before)
	printed, complaints := r.judge.Mask.String(stdout.String()), r.judge.Mask.String(stderr.String())
	r.output(text.Clip(printed, 64<<10))
	r.output(complaints)
	r.trace.Add(trace.Step{
		Iteration: s.iteration(), Action: "script", Summary: step.Name,
		Command: r.judge.Mask.String(proc.Join(step.Script)), ExitCode: &result.ExitCode, Files: changed,
	})
	if err := errors.Join(err, ctx.Err(),
		trace.WriteFile(filepath.Join(a.dir, "stdout.log"), []byte(printed)),
		trace.WriteFile(filepath.Join(a.dir, "stderr.log"), []byte(complaints)),
		trace.WriteFile(filepath.Join(a.dir, "diff.patch"), r.patch),
	); err != nil {
		return a, err
	}

	ending := executor.Result{Outcome: executor.Failed}
	switch {
	case startErr != nil:
		ending.Detail = startErr.Error()
	case result.Ending == proc.TimedOut:
		ending.Outcome, ending.Detail = executor.TimedOut, fmt.Sprintf("it ran for more than %s", limits.Timeout)
	case result.ExitCode != 0:
		ending.Detail = strings.TrimSpace(fmt.Sprintf("exit code %d. %s", result.ExitCode, text.Clip(complaints, 400)))
		if advice := r.space.deps.Missed(printed + complaints).Advice(); advice != "" {
			r.remark("The script %s lacked a credential. %s", step.Name, advice)
		}
		r.noteDenied(proc.ExplainDenial(complaints, r.space.policy), proc.DeniedInRepository(complaints, r.space.policy))
	default:
		a.update, a.missing = workflows.ParseOutput(printed)
		return a, nil
	}
	a.reason, a.detail = r.failure(step.Name, ending, timeoutOf(settings))
	return a, nil
}
