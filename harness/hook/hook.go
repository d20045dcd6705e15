// Package hook is the agents' stop hook: it sends an agent back to work while the gate asks for repairs.
//
// It is called twice a turn. At the user's prompt it notes the tree and the rules; at the agent's stop it judges what changed.
// Work that it refuses is judged again with each later turn, until it is mended, reverted or accepted by the user.
package hook

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"gateloop/checkpoint"
	"gateloop/evidence"
	"gateloop/gates"
	"gateloop/harness/config"
	"gateloop/harness/prompt"
	"gateloop/harness/record"
	"gateloop/harness/session"
	"gateloop/harness/setup/initfiles"
	"gateloop/harness/verify"
	"gateloop/internal/secret"
	"gateloop/internal/text"
	"gateloop/trace"
)

const (
	// maxReturns bounds max_loops here. Claude Code overrides a hook after this many, without telling the user why.
	maxReturns = 8
	// maxPrompt bounds what is kept of a prompt, and maxReason what the agent is told: Claude Code and Codex cut at 10,000 characters.
	maxPrompt = 16 << 10
	maxReason = 9000
	// sentBack starts what the agent is told. Some agents pass that on as a prompt, which is then not the user's.
	sentBack = "Gateloop ran the checks on your changes, and does not accept them yet."
)

// Run answers the event on in. It has no error: whatever goes wrong, the agent may go on, and the user is told.
func Run(ctx context.Context, in io.Reader) (answer Answer) {
	var e event
	defer func() {
		if r := recover(); r != nil {
			answer = e.answer(failed(fmt.Errorf("internal error: %v", r)))
		}
	}()
	const limit = initfiles.HookTimeout - time.Minute
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("the checks took more than %v", limit))
	defer cancel()
	var o outcome
	err := e.read(in)
	if err == nil && os.Getenv("GATELOOP_ITERATION") == "" { // else Gateloop started this agent, and judges it when it exits
		o, err = e.handle(ctx)
	}
	if err != nil {
		o = failed(cmp.Or(context.Cause(ctx), err))
	}
	return e.answer(o)
}

// outcome is what to say to the agent, which sends it back, and to the user.
type outcome struct{ agent, user string }

func failed(err error) outcome {
	reason := secret.NewMasker(os.Environ()).String(err.Error())
	return outcome{user: "Gateloop could not do its work, so nothing was verified: " + text.Clip(text.Line(reason), 1000)}
}

func (e *event) handle(ctx context.Context) (outcome, error) {
	aborted := e.stops() && e.Status != "" && e.Status != "completed"
	if aborted || e.prompts() && strings.Contains(e.Prompt, sentBack) {
		return outcome{}, nil
	}
	repo, turn, err := e.open(ctx)
	if errors.Is(err, checkpoint.ErrNoRepository) {
		return outcome{}, nil // a hook in the user's own settings runs in every folder
	} else if err != nil {
		return outcome{}, err
	}
	defer repo.Close()
	tree, err := repo.Snapshot(ctx)
	if err != nil {
		return outcome{}, err
	}
	if e.prompts() {
		return e.begin(ctx, repo, turn, tree)
	}
	return e.stop(ctx, repo, turn, tree)
}

// open returns the session's repository and its latest turn, which may be nil. The agent may have left the folder that it started in.
func (e *event) open(ctx context.Context) (*checkpoint.Repo, *session.Turn, error) {
	repo, err := checkpoint.Open(ctx, e.dir())
	var turn *session.Turn
	if err == nil {
		turn = session.Of(repo).Turn(e.session())
	}
	home := os.Getenv("CLAUDE_PROJECT_DIR")
	if turn != nil {
		home = turn.Dir
	}
	isFirstPrompt := turn == nil && e.prompts()
	if home == "" || err == nil && (home == folderOf(repo) || isFirstPrompt) {
		return repo, turn, err
	}
	first, firstErr := checkpoint.Open(ctx, home)
	if firstErr != nil {
		return repo, turn, err
	}
	known := session.Of(first).Turn(e.session())
	if known == nil && err == nil {
		return repo, turn, first.Close()
	}
	if err == nil {
		_ = repo.Close()
	}
	return first, known, nil
}

func folderOf(repo *checkpoint.Repo) string { return filepath.Join(repo.Root, repo.Sub) }

// begin notes where the agent's work starts. If the last turn never came to a stop, its start stays.
func (e *event) begin(ctx context.Context, repo *checkpoint.Repo, last *session.Turn, tree checkpoint.ID) (o outcome, err error) {
	memory := session.Of(repo)
	memory.Sweep()
	turn := turnAt(repo, tree)
	turn.Prompt = text.Clip(secret.NewMasker(os.Environ()).String(e.Prompt), maxPrompt)
	cutShort := last != nil && !last.Over && last.Problem == "" && last.Start.Base.Tree != tree
	if cutShort && len(openIn(memory, last)) < len(last.Open) { // another session has taken its refused work over
		cutShort = false
	}
	switch {
	case accepts(e.Prompt):
		o, err = accept(ctx, repo, *turn)
	case cutShort:
		turn.Start, turn.Prompt, turn.Problem, turn.Open, turn.Earlier = last.Start, last.Prompt, "", last.Open, last.Earlier
	default:
		o, err = reopen(ctx, repo, turn)
	}
	if err := errors.Join(err, memory.SaveTurn(e.session(), turn)); err != nil || turn.Problem != "" {
		return o, err
	}
	return o, memory.SavePrompted(turn.Start)
}

func turnAt(repo *checkpoint.Repo, tree checkpoint.ID) *session.Turn {
	cfg, err := config.Load(repo.Root)
	turn := &session.Turn{Dir: folderOf(repo), Start: session.Here(repo, tree, cfg, "turn"), Found: tree}
	if err = cmp.Or(err, config.CheckNames(repo.Root, "")); err != nil {
		turn.Problem = err.Error()
	}
	return turn
}

// stop decides whether the agent may stop.
func (e *event) stop(ctx context.Context, repo *checkpoint.Repo, turn *session.Turn, tree checkpoint.ID) (outcome, error) {
	var reopened outcome
	if turn == nil { // the prompt was not seen
		start, err := session.AtRef(ctx, repo, "")
		if err != nil {
			return outcome{}, err
		}
		turn = &session.Turn{Dir: folderOf(repo), Start: start, Found: start.Base.Tree}
		if reopened, err = reopen(ctx, repo, turn); err != nil {
			return outcome{}, err
		}
	}
	if idle(turn, tree) && len(turn.Open) == 0 {
		const unjudged = "Gateloop has not judged the edits of the turn that was cut short. It will with the next edit; `gateloop verify` does it now."
		return outcome{user: unjudged}, nil
	}
	o, err := e.judge(ctx, repo, turn, tree)
	o.user = strings.TrimSpace(reopened.user + "\n" + o.user)
	// Work that could not be judged stays with the turn, as if that had been cut short.
	if unjudged := err != nil && turn.Problem == ""; o.agent == "" && !unjudged {
		// Should the next prompt go unseen, the work after it starts here. The rules stay, as only a prompt shows that they are the user's.
		if len(turn.Open) == 0 {
			turn.Start, turn.Earlier = session.Here(repo, tree, turn.Start.Config, "turn"), evidence.Task{}
		}
		turn.Found, turn.Over, turn.History = tree, true, nil
	}
	// An agent is sent back only once that has been counted.
	return o, errors.Join(err, session.Of(repo).SaveTurn(e.session(), turn))
}

// idle reports whether there is work to judge, and all of it is from earlier turns.
func idle(turn *session.Turn, tree checkpoint.ID) bool {
	return tree == turn.Found && tree != turn.Start.Base.Tree && len(turn.History) == 0
}

// judge runs the gate on what the turn changed, and adds a verdict that sends the agent back to its history.
func (e *event) judge(ctx context.Context, repo *checkpoint.Repo, turn *session.Turn, tree checkpoint.ID) (outcome, error) {
	base, memory := turn.Start.Base, session.Of(repo)
	changes, err := repo.Diff(ctx, base.Tree, tree)
	if err != nil {
		return outcome{}, err
	}
	incomplete := slices.ContainsFunc(repo.LeftOut(tree), func(l checkpoint.LeftOut) bool { return l.Tracked })
	if !incomplete && len(initfiles.Initialized(ctx, repo, base.Tree, tree, changes)) == len(changes) {
		return outcome{}, reverted(memory, turn)
	}
	// A turn that only answers a question is not sent back for earlier work, and costs no checks if that is as it was.
	task, answering := joined(evidence.Task{Text: turn.Prompt}, turn.Earlier), idle(turn, tree)
	if answering {
		task = evidence.Task{}
		for _, r := range openIn(memory, turn) {
			if r.Tree == tree {
				return outcome{user: r.Verdict + "\n" + staysOpen}, nil
			}
			task = joined(task, r.Task)
		}
	}
	if turn.Problem != "" {
		return outcome{}, errors.New(turn.Problem)
	}
	c := verify.Case{Base: base, Config: turn.Start.Config, Task: task, History: turn.History}
	returns, limit := len(turn.History), min(*c.Config.MaxLoops, maxReturns)
	if returns >= limit {
		c.Spent = "all " + text.Count(limit, "loop")
	} else if e.Continued && returns == 0 && memory.Turn(e.session()) == nil {
		c.Spent = "a number of loops that is no longer on record"
	}
	c.Quick = c.Spent == "" && !answering
	v, err := c.Judge(ctx, repo, tree)
	if err == nil {
		err = settle(memory, turn, v)
	}
	if err != nil {
		return outcome{}, err
	}
	log := verify.Log{Store: trace.NewStore(repo.Root), ID: trace.TaskID("hook " + e.session()), Task: v.Input.Evidence.Task}
	report := " The report is in " + record.Relative(log.Store.Record(log.ID), log.Store.Record(log.ID).Loop("loop.md")) + "."
	if err := errors.Join(log.Report(v), log.Verdict(v)); err != nil {
		report = " The report could not be written: " + text.Line(err.Error())
	}
	switch {
	case !v.Decision.Blocking:
		return outcome{user: "Gateloop: " + passed(v)}, nil
	case v.Decision.Final || c.Spent != "" || answering:
		return outcome{user: refused(v) + "\n" + staysOpen + report}, nil
	}
	turn.Over, turn.History = false, append(turn.History, v.Input.Remember(v.Verdict))
	return outcome{agent: repairs(v, returns+1, limit)}, nil
}

func passed(v record.Verdict) string {
	parts := []string{"nothing blocks the change to " + text.Count(len(v.Input.Evidence.Changes), "file") + "."}
	for _, c := range v.Checks() {
		parts = append(parts, text.Line(c.Name+": "+c.Result())+".")
	}
	return strings.TrimSpace(strings.Join(append(parts, text.Line(v.Decision.OldFailures)), " "))
}

// refused tells the user why the agent was let stop with work that the gate does not accept.
func refused(v record.Verdict) string {
	const shown = 5
	lines := []string{fmt.Sprintf("Gateloop does not accept the change (%s):", v.Decision.Action)}
	for _, reason := range v.Decision.Reasons[:min(len(v.Decision.Reasons), shown)] {
		lines = append(lines, "- "+text.Clip(text.Line(reason), 400))
	}
	if v.Decision.Question != "" {
		lines = append(lines, "For you to decide: "+text.Line(v.Decision.Question))
	}
	return strings.Join(lines, "\n")
}

// repairs tells the agent what to mend. Whole findings are left out to make it fit, so that no quotation is cut open.
func repairs(v record.Verdict, n, limit int) string {
	all := slices.DeleteFunc(v.Blocking(), func(f gates.Finding) bool { return f.Action == gates.Review })
	shown := min(len(all), 20)
	for shown > 1 && len(prompt.Findings(all[:shown])) > maxReason {
		shown--
	}
	message := fmt.Sprintf("%s Repair this (round %d of %d):\n%s", sentBack, n, limit, prompt.Findings(all[:shown]))
	if shown < len(all) {
		message += fmt.Sprintf("\nAnd %d more.\n", len(all)-shown)
	}
	if v.Base == refusedStart {
		message += "\nThe changes include work of an earlier turn that was refused, and is still open.\n"
	}
	return message + "\nDo not skip, delete or weaken a test. If this cannot be repaired honestly, change nothing more, and say why: the user will be asked."
}
