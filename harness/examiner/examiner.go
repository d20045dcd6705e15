// Package examiner has an agent write an exam from a task and its base, out of the author's sight, and reads such an exam from a record.
//
// The examiner's turn is a small run of its own on the repository's private side. Its files move into the real run's record once it has ended.
package examiner

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"gateloop/agents"
	"gateloop/checkpoint"
	"gateloop/evidence"
	"gateloop/evidence/deps"
	"gateloop/evidence/exam"
	"gateloop/executor"
	"gateloop/executor/proc"
	"gateloop/gates"
	"gateloop/harness"
	"gateloop/harness/budget"
	"gateloop/harness/calls"
	"gateloop/harness/config"
	"gateloop/harness/judge"
	"gateloop/harness/prompt"
	"gateloop/harness/record"
	"gateloop/harness/recorder"
	"gateloop/harness/runstate"
	"gateloop/harness/workspace"
	"gateloop/internal/jsonc"
	"gateloop/internal/text"
	"gateloop/trace"
	"gateloop/workflows"
)

// Name is that of the agent whose definition is the examiner's prompt.
const Name = "examiner"

// NewID returns a name for an exam that is yet to be written.
func NewID() string { return "exam-" + strings.ToLower(rand.Text()[:12]) }

// Examiner is an agent that is ready to write an exam.
type Examiner struct {
	Agent *agents.Agent
	// Config has the examiner as its executor.
	Config   config.Config
	Executor *executor.Executor
}

// Choose finds the examiner's definition in library, and its config in that of the author. The caller sets the Executor that this names.
func Choose(library *agents.Library, author config.Config) (*Examiner, error) {
	agent, problems := library.Get(Name)
	if len(problems) > 0 {
		return nil, jsonc.Join(problems)
	}
	return &Examiner{Agent: agent, Config: author.ForExaminer(agent.Executor, agent.Model)}, nil
}

// Options returns those of the examiner's executor.
func (x *Examiner) Options() executor.Options {
	o := x.Config.ExecutorOptions()
	o.Role = Name
	return o
}

// Request is one exam to write.
type Request struct {
	Repo *checkpoint.Repo
	// ID names the exam. Of the runs that give the same, one has it written and the others wait for that.
	ID string
	// Run has the task, the tree to start from as its BaseTree, the environment, and what the run has spent.
	Run  runstate.State
	Pool *budget.Pool
	// Hide has more that the examiner may not read.
	Hide []string
}

// Write has the exam written, unless it has been, and returns what that cost. An examiner that fails is no error: the exam says so.
func (x *Examiner) Write(ctx context.Context, req Request) (cost trace.Usage, err error) {
	private, err := req.Repo.Private()
	if err != nil {
		return cost, err
	}
	unlock, err := lock(ctx, private.Records(), req.ID)
	if err != nil {
		return cost, err
	}
	defer unlock()
	files := private.Records().Record(req.ID)
	if _, err := os.Stat(files.Run(Folder)); err == nil {
		return cost, nil
	}
	rec := recorder.New(private, x.stateFor(req), nil)
	rec.Trace = trace.NewTrace(req.ID, rec.Summary.Task, x.Executor.Name)
	outcome, err := x.call(ctx, rec, req)
	cost = rec.Summary.Usage.Sub(req.Run.Summary.Usage)
	if ctx.Err() != nil {
		return cost, ctx.Err()
	} else if err != nil {
		outcome.Unknown = rec.Mask.String("the examiner could not work: " + err.Error())
	}
	outcome.Usage = cost
	return cost, keep(ctx, rec, outcome)
}

func lock(ctx context.Context, store trace.Store, id string) (unlock func(), err error) {
	for {
		if unlock, err = store.Lock(id); !errors.Is(err, trace.ErrLive) || ctx.Err() != nil { // which has waited a while
			return unlock, err
		}
	}
}

// stateFor returns the state of the examiner's own run, in its first iteration. It starts with what the author's has spent.
func (x *Examiner) stateFor(req Request) *runstate.State {
	run := req.Run
	s := &runstate.State{
		SchemaVersion: trace.SchemaVersion, Summary: record.NewSummary(req.ID, wholeTask(run.Summary), harness.Version()), Config: x.Config,
		Sub: run.Sub, StartDir: run.StartDir, Env: run.Env, Elapsed: run.Elapsed, Workflow: workflows.Single(1),
	}
	sum, base := &s.Summary, run.Summary.BaseTree
	s.Config.Checkpoint, s.Cursor, s.PassStart = gates.Worktree, workflows.Start(s.Workflow, workflows.Meta{}), base
	sum.Type, sum.Usage, sum.BaseTree, sum.Tree = run.Summary.Type, run.Summary.Usage, base, base
	_, _ = s.Cursor.Next(s.Workflow, nil) // with no condition to read, it cannot fail
	return s
}

// wholeTask returns the task with its replies. Of the author's words it has only the questions, without which an answer means nothing.
func wholeTask(sum record.Summary) string {
	var replies []prompt.Reply
	for _, r := range sum.Heard() {
		replies = append(replies, prompt.Reply{Text: r.Text, Question: r.Question})
	}
	if len(replies) == 0 {
		return sum.Task
	}
	return sum.Task + "\n" + prompt.Replies(replies)
}

// call gives the examiner its turn, in a worktree of the base.
func (x *Examiner) call(ctx context.Context, rec *recorder.Recorder, req Request) (outcome Outcome, err error) {
	s, sum := rec.State, rec.Summary
	outcome = Outcome{
		SchemaVersion: trace.SchemaVersion, About: exam.About{Origin: exam.Examiner}, Base: sum.BaseTree,
		Executor: x.Executor.Name, Model: s.Config.Model, Files: []string{},
	}
	j, err := judge.New(rec.Repo, sum.BaseTree, evidence.Task{Text: sum.Task, Type: sum.Type}, s.Config, s.Env...)
	if err != nil {
		return outcome, err
	}
	space := workspace.Main(rec)
	space.OwnFiles, space.Rules = x.Executor.OwnFiles(), x.Executor.Rules()
	defer func() { err = errors.Join(err, space.Close(context.WithoutCancel(ctx))) }()
	if err := req.Pool.Starts.Do(ctx, func() error { return space.Open(ctx, j.Runner) }); err != nil {
		return outcome, err
	}
	if outcome.Exposed = hideAuthor(space, req); !x.Executor.CanForget() {
		outcome.Sessions = x.Executor.CLIs()
	}
	told := prompt.Examiner(x.Agent.Prompt, s.Sub, space.Relative(sum.Task), j.Checks(ctx, nil))
	call := calls.Call{
		Executor: x.Executor, Name: Name, Dir: rec.Files.Iteration(1), Prompt: func(bool) string { return told }, Session: new(calls.Session),
		Timeout: s.Config.Timeout.Duration(),
	}
	if x.Agent.Timeout != nil {
		call.Timeout = time.Duration(*x.Agent.Timeout) * time.Second
	}
	caller := calls.Caller{
		Record: rec, Space: space, Budget: budget.Run{State: s, Pool: req.Pool}, Runner: j.Runner, LiveDir: rec.Files.Run("live"), Apart: true, Forget: true,
	}
	result, err := caller.Do(ctx, call)
	outcome.Unknown, outcome.KeepsBehaviour = failureOf(result, s.Agent.Asks()), prompt.SaysBehaviourStays(result.FinalText)
	if !req.Run.InPlace() { // there the author changes the checkout meanwhile
		outcome.Escapes = s.Escapes
	}
	return outcome, err
}

// hideAuthor keeps from the examiner all places that an author's work comes to be in. It says why that does not hold, or returns "".
func hideAuthor(space *workspace.Workspace, req Request) (exposed string) {
	private := space.Record.Repo
	hidden := slices.Concat([]string{req.Repo.CacheDir, req.Repo.Records().Home}, deps.Temps(req.Repo), req.Hide)
	space.Policy = space.Policy.Hiding(hidden...).Showing(deps.AgentsFolder(private), private.Sites())
	if !space.Policy.Keeps(hidden...) {
		return WhyNotHidden(space.Policy)
	}
	return ""
}

// WhyNotHidden says why a policy does not keep programs from what it hides.
func WhyNotHidden(policy *proc.Policy) string {
	if _, err := proc.Confinement(); policy == nil || err != nil {
		return "programs are not confined here"
	}
	return "what is to be hidden lies in a folder that agents may write"
}

func failureOf(result executor.Result, question string) string {
	switch {
	case question != "":
		return "the examiner asks: " + question
	case result.Outcome != executor.Success:
		return fmt.Sprintf("the examiner did not finish (%s): %s", result.Outcome, strings.TrimSpace(result.Detail+" "+result.Withheld))
	}
	return ""
}

// keep takes the new test files from the examiner's work. Moving the turn's folder is what makes the exam written.
func keep(ctx context.Context, rec *recorder.Recorder, outcome Outcome) error {
	changes, err := rec.Repo.Diff(ctx, outcome.Base, rec.Tree())
	if err != nil {
		return err
	}
	var files []checkpoint.File
	for _, c := range changes {
		if exam.Takes(c) {
			files, outcome.Files = append(files, checkpoint.File{Path: c.Path, Blob: c.New, Mode: c.NewMode}), append(outcome.Files, rec.Mask.String(c.Path))
		} else {
			outcome.LeftOut = append(outcome.LeftOut, rec.Mask.String(c.Path))
		}
	}
	if len(files) == 0 {
		empty := "the examiner wrote no new test file"
		if len(outcome.LeftOut) > 0 {
			empty += ", only " + text.Few(outcome.LeftOut)
		}
		outcome.Unknown = cmp.Or(outcome.Unknown, empty)
	}
	tree, err := rec.Repo.Overlay(ctx, outcome.Base, files)
	if err != nil {
		return err
	}
	patch, err := rec.Repo.Patch(ctx, outcome.Base, tree)
	dir := rec.Files.Iteration(1)
	if err := errors.Join(err, trace.WriteFile(filepath.Join(dir, patchName), patch), trace.WriteJSON(filepath.Join(dir, outcomeName), outcome)); err != nil {
		return err
	}
	return trace.Move(dir, rec.Files.Run(Folder))
}
