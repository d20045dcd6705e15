package loop

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"gateloop/executor"
	"gateloop/executor/proc"
	"gateloop/harness"
	"gateloop/internal/fspath"
	"gateloop/internal/text"
	"gateloop/trace"
	"gateloop/workflows"
)

// scriptStep runs a command where the agents work and as confined as they are, with the state on its standard input.
type scriptStep struct {
	timeout time.Duration
	// env is what its sub-workflow's init_script sets.
	env []string
}

func (s scriptStep) run(ctx context.Context, r *Run, move workflows.Move) error {
	return r.updateState(ctx, move, s.start)
}

func (s scriptStep) start(ctx context.Context, r *Run, step *workflows.Step, state workflows.State) (stepEnd, error) {
	end, space := stepEnd{dir: r.callDir(step.Name)}, r.space
	limits := executor.Request{Timeout: s.timeout}
	r.budget.Limit(&limits)
	// A Tail keeps as much of the end as of the start, and the end has room for the largest update.
	stdout, stderr := proc.NewTail(4*workflows.MaxUpdateSize), proc.NewTail(64<<10)
	env := slices.Concat(space.Env, s.env, []string{"GATELOOP_STEP=" + step.Name, "GATELOOP_ITERATION=" + strconv.Itoa(state.Iteration)})

	r.Note(harness.Stage, "script %s is running", step.Name)
	var result proc.Result
	var startErr error
	changed, err := space.Edit(ctx, func() {
		result, startErr = proc.Run(ctx, proc.Spec{
			Argv: step.Script, Dir: space.Workdir, Env: env, Confine: space.Policy, Timeout: limits.Timeout,
			Stdin: strings.NewReader(state.JSON() + "\n"), Stdout: stdout, Stderr: stderr,
		})
	})
	if err != nil {
		return end, err
	}
	printed, complaints := r.Mask.String(stdout.String()), r.Mask.String(text.Plain(stderr.String()))
	r.Output(text.Clip(printed, 64<<10))
	r.Output(complaints)
	r.Trace.Add(trace.Step{
		Iteration: r.State.Iteration(), Action: "script", Summary: step.Name,
		Command: r.Mask.String(proc.Join(step.Script)), ExitCode: &result.ExitCode, Files: changed,
	})
	if err := errors.Join(ctx.Err(),
		trace.WriteFile(filepath.Join(end.dir, "stdout.log"), []byte(printed)),
		trace.WriteFile(filepath.Join(end.dir, "stderr.log"), []byte(complaints)),
		trace.WriteFile(filepath.Join(end.dir, "diff.patch"), r.Patch()),
	); err != nil {
		return end, err
	}

	failed := executor.Result{Outcome: executor.Failed}
	switch {
	case startErr != nil:
		failed.Detail = startErr.Error()
	case result.Ending == proc.TimedOut:
		failed.Outcome, failed.Detail = executor.TimedOut, fmt.Sprintf("it ran for more than %s", limits.Timeout)
	case result.ExitCode != 0:
		failed.Detail = strings.TrimSpace(fmt.Sprintf("exit code %d. %s", result.ExitCode, text.Clip(complaints, 400)))
		if advice := space.Deps.Missed(printed + complaints).Advice(); advice != "" {
			r.Remark("The script %s lacked a credential. %s", step.Name, advice)
		}
		r.RemarkDenied(proc.ExplainDenial(complaints, space.Policy), proc.DeniedInRepository(complaints, space.Policy))
	default:
		end.update, end.missing = workflows.ParseOutput(printed)
		return end, nil
	}
	end.reason, end.detail = r.failure(step.Name, failed, s.timeout)
	return end, nil
}

// findScript checks a script's program. A file that the workdir lacks, and that lies beside the workflow's, is taken from there.
func (r *Run) findScript(step *workflows.Step, env []string) error {
	workdir := filepath.Join(r.Repo.Root, r.State.Sub)
	isFile := func(path string) bool {
		info, err := os.Stat(path)
		return err == nil && !info.IsDir()
	}
	for i, word := range step.Script[:min(2, len(step.Script))] {
		beside := filepath.Join(fspath.Typed(r.State.StartDir, step.Dir), word)
		if strings.ContainsAny(word, "./") && !filepath.IsAbs(word) && !isFile(filepath.Join(workdir, word)) && isFile(beside) {
			step.Script[i] = beside
		}
	}
	if program := step.Script[0]; strings.Contains(program, "/") && !filepath.IsAbs(program) && !isFile(filepath.Join(workdir, program)) {
		return nil // an earlier step may write it
	}
	_, err := proc.LookPath(proc.Spec{Argv: step.Script, Dir: workdir, Env: env})
	return err
}
