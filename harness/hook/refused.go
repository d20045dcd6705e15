package hook

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"gateloop/checkpoint"
	"gateloop/evidence"
	"gateloop/gates"
	"gateloop/harness/config"
	"gateloop/harness/record"
	"gateloop/harness/session"
	"gateloop/internal/text"
)

// acceptance is the line with which the user accepts refused work. It counts in a prompt, which the agent does not write.
const acceptance = "accept the refused work"

// staysOpen ends what the user is told of refused work.
const staysOpen = `This refused work stays open until it is mended or reverted. To keep it as it is, send "` + acceptance + `" on a line of its own.`

// refusedStart names the base of a turn that is judged with refused work.
const refusedStart = "the start of the refused work"

func accepts(prompt string) bool {
	return slices.ContainsFunc(strings.Split(prompt, "\n"), func(line string) bool {
		line = strings.Trim(strings.ToLower(text.Line(line)), "\"'`“”.!")
		return strings.TrimPrefix(line, "i ") == acceptance
	})
}

// accept closes the refused work that the turn starts with.
func accept(ctx context.Context, repo *checkpoint.Repo, turn session.Turn) (outcome, error) {
	if _, err := reopen(ctx, repo, &turn); err != nil || len(turn.Open) == 0 {
		return outcome{user: "Gateloop has no refused work to accept."}, err
	}
	memory := session.Of(repo)
	for _, r := range openIn(memory, &turn) {
		if err := memory.Forget(r); err != nil {
			return outcome{}, err
		}
	}
	return outcome{user: "Gateloop: you have accepted the refused work. From here on it counts as yours."}, nil
}

// reopen takes what the turn's base has of refused work out of it, so that the turn is judged with that work.
// The user's own edits and commits since stay in the base.
func reopen(ctx context.Context, repo *checkpoint.Repo, turn *session.Turn) (o outcome, err error) {
	memory := session.Of(repo)
	for _, r := range memory.Refusals() {
		base := turn.Start.Base.Tree
		without, err := withoutWork(ctx, repo, base, r)
		if ctx.Err() != nil {
			return o, ctx.Err()
		}
		if err != nil && !r.Gone {
			o.user = "Gateloop can no longer tell whether the work that it refused earlier is still there; `gateloop verify` judges all that is.\n" + r.Verdict
		}
		if gone := err != nil || without == base; gone != r.Gone {
			r.Gone = gone
			if err := memory.SaveRefusal(r); err != nil {
				return o, err
			}
		}
		if r.Gone {
			continue
		}
		changes, err := repo.Diff(ctx, without, base)
		if err != nil {
			return o, err
		}
		if slices.ContainsFunc(evidence.PathsOf(changes), func(name string) bool { return slices.Contains(config.Files, name) }) {
			turn.Start.Config, turn.Problem = r.Start.Config, "" // refused work does not set the rules
		}
		turn.Start.Base.Tree, turn.Start.Base.Ref = without, refusedStart
		turn.Open, turn.Earlier = append(turn.Open, r.Tree), joined(turn.Earlier, r.Task)
	}
	return o, nil
}

// withoutWork returns tree with r's work reverted.
// Work that was gone, or was done on another branch, is not taken to be there for a few like lines, or for a file that is missing.
func withoutWork(ctx context.Context, repo *checkpoint.Repo, tree checkpoint.ID, r *session.Refusal) (checkpoint.ID, error) {
	if r.Gone || !repo.Descends(ctx, r.Start.Base.Commit) {
		if there, err := repo.Holds(ctx, tree, r.Start.Base.Tree, r.Tree); !there {
			return tree, err
		}
	}
	return repo.Revert(ctx, tree, r.Start.Base.Tree, r.Tree)
}

// joined returns one task for two. Its title is the newer one's, and its type too, unless the older one still owes a proof.
func joined(newer, older evidence.Task) evidence.Task {
	if older.Type != "" {
		newer.Type = older.Type
	}
	newer.Text = text.Clip(strings.TrimSpace(newer.Text+"\n\n"+older.Text), maxPrompt)
	return newer
}

// openIn returns the refusals that the turn answers for.
func openIn(memory session.Memory, turn *session.Turn) []*session.Refusal {
	return slices.DeleteFunc(memory.Refusals(), func(r *session.Refusal) bool { return !slices.Contains(turn.Open, r.Tree) })
}

// settle puts v, a verdict on all of the turn's work, in the place of the earlier ones.
func settle(memory session.Memory, turn *session.Turn, v record.Verdict) (err error) {
	earlier, e := openIn(memory, turn), v.Input.Evidence
	if turn.Open = nil; v.Decision.Blocking {
		r := &session.Refusal{Start: turn.Start, Tree: e.Tree, Task: evidence.Task{Text: e.Task.Text}, Verdict: refused(v), At: time.Now()}
		if slices.ContainsFunc(v.Blocking(), func(f gates.Finding) bool { return strings.HasPrefix(f.Rule, "proof.") }) {
			r.Task.Type = e.Task.Type
		}
		if err := memory.SaveRefusal(r); err != nil {
			return err
		}
		turn.Open = []checkpoint.ID{r.Tree}
	}
	for _, r := range earlier {
		if !slices.Contains(turn.Open, r.Tree) {
			err = errors.Join(err, memory.Forget(r))
		}
	}
	return err
}

// reverted notes that the checkout has none of the turn's refused work.
func reverted(memory session.Memory, turn *session.Turn) (err error) {
	for _, r := range openIn(memory, turn) {
		r.Gone = true
		err = errors.Join(err, memory.SaveRefusal(r))
	}
	turn.Open = nil
	return err
}
