// Package pr takes an accepted run to a pull request: a branch, a push, and a request with the evidence in its body.
package pr

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"gateloop/checkpoint"
	"gateloop/harness"
	"gateloop/harness/apply"
	"gateloop/harness/record"
)

// Options say where a request goes. The zero value is what most runs need.
type Options struct {
	// Branch holds the work, Base is the branch to merge it into, and Remote where it is pushed.
	Branch, Base, Remote string
	// Forge is "github" or "gitlab", for a host whose name does not tell.
	Forge string
	Draft bool
	// WithExam also brings the examiner's tests that the change passed.
	WithExam bool
	// WithUncommitted lets the branch have those of the user's uncommitted changes that the change cannot be separated from.
	WithUncommitted bool
	// DryRun changes nothing, and needs neither a remote nor a forge.
	DryRun   bool
	Progress harness.Progress
}

// Result is a pull request, or under DryRun the one that would be opened.
type Result struct {
	Title  string `json:"title"`
	Body   string `json:"body"`
	Branch string `json:"branch"`
	// Base and Remote are empty in a dry run that cannot tell them.
	Base   string `json:"base"`
	Remote string `json:"remote"`
	// Commit was pushed. It and URL are empty in a dry run.
	Commit checkpoint.ID `json:"commit,omitempty"`
	URL    string        `json:"url,omitempty"`
	// Updated is true where the request was open already.
	Updated bool `json:"updated,omitempty"`
	// Notes say what the user should know, or has left to do.
	Notes []string `json:"notes,omitempty"`
}

// Open makes or extends the branch of the run id in the repository at dir, pushes it, and opens or updates its request.
// Where the run is not fit to send, the error is an [apply.ErrRefused].
func Open(ctx context.Context, dir, id string, o Options) (Result, error) {
	if o.Forge != "" && !slices.ContainsFunc(forges, func(f forge) bool { return f.name == o.Forge }) {
		return Result{}, fmt.Errorf("--forge: %q is neither github nor gitlab", o.Forge)
	}
	run, release, err := apply.Claim(ctx, dir, id)
	if err != nil {
		return Result{}, err
	}
	defer release()
	s := &sender{run: run, Options: o}
	switch err := run.Load(ctx, s.applyOptions("")); {
	case err != nil:
		return Result{}, err
	case run.Repo.Head == "":
		return Result{}, errors.New("a pull request needs a git repository with a commit")
	case run.Result == run.Start && len(run.Deliveries) == 0:
		return Result{}, fmt.Errorf("%w: %s changed nothing, so there is nothing to send", apply.ErrRefused, id)
	}
	if s.account, err = accountOf(run.Work); err != nil {
		return Result{}, err
	}
	if o.DryRun {
		err = s.preview(ctx)
	} else {
		err = s.send(ctx)
	}
	s.out.Title, s.out.Branch, s.out.Base, s.out.Remote = s.account.title(), s.route.branch, s.route.base, s.route.push.Name
	if err != nil {
		return s.out, masked{err}
	}
	return s.out, nil
}

// masked is an error without the secrets that git, a hook or a forge's CLI may have printed.
type masked struct{ error }

func (e masked) Error() string { return harness.Masked(e.error.Error()) }

func (e masked) Unwrap() error { return e.error }

// sender takes one run to its request.
type sender struct {
	Options
	run     *apply.Claimed
	route   route
	account account
	out     Result
}

func (s *sender) applyOptions(onto checkpoint.ID) apply.Options {
	return apply.Options{
		Branch: s.route.branch, Onto: onto, WithExam: s.WithExam, ToPush: true, WithoutUncommitted: !s.WithUncommitted, Progress: s.Progress,
	}
}

// preview fills in the result from what is known here. What would stop the request becomes a note.
func (s *sender) preview(ctx context.Context) error {
	r, repo := &s.route, s.run.Repo
	obstacle := r.chooseRemotes(ctx, s.run, &s.Options)
	if obstacle == nil {
		obstacle = r.readHeads(ctx, false)
	}
	r.chooseBranch(ctx, s.run, s.Options)
	knowsBase := obstacle == nil && r.chooseBase(ctx, s.run, s.Base) == nil // the remote may have more than was last fetched
	if r.base = cmp.Or(r.base, s.Base); r.base == "" && r.branch != s.run.BaseBranch {
		r.base = s.run.BaseBranch
	}
	if repo.BranchTip(ctx, r.branch) == "" {
		if err := repo.CheckBranch(ctx, r.branch); err != nil {
			return err
		}
	}
	onto, diverged := r.onto(ctx, repo)
	var tree checkpoint.ID
	onto, unmerged := s.build(ctx, onto, func(o apply.Options) (err error) {
		tree, err = s.run.BranchTree(ctx, o)
		return err
	})
	if knowsBase {
		s.noteCarried(ctx, onto, s.lastCommit())
	}
	for _, err := range []error{obstacle, r.checkBranch(), diverged, unmerged, s.checkUncommitted(ctx, onto)} {
		if err != nil {
			s.note("without --dry-run this would stop, since %s", strings.TrimPrefix(err.Error(), apply.ErrRefused.Error()+": "))
		}
	}
	s.account.otherTree = tree != s.run.Tree || s.WithExam
	s.out.Body = s.account.body("")
	return ctx.Err()
}

// send does all that can fail without a trace first: only then is the branch made, and only then pushed.
func (s *sender) send(ctx context.Context) error {
	r, repo := &s.route, s.run.Repo
	if err := r.chooseRemotes(ctx, s.run, &s.Options); err != nil {
		return err
	}
	f, err := chooseForge(ctx, repo.Root, s.Forge, r.target.host)
	if err != nil {
		return err
	}
	s.yield("asking " + r.target.Name + " for its branches and requests")
	if err := r.readHeads(ctx, true); err != nil {
		return err
	}
	r.chooseBranch(ctx, s.run, s.Options)
	known, err := f.find(ctx, repo.Root, *r)
	switch {
	case err != nil:
		return fmt.Errorf("nothing was pushed: %w", err)
	case known.merged && known.url == lastDelivery(s.run, func(d record.Delivery) bool { return d.URL != "" }).URL:
		return fmt.Errorf("%w: %s has been merged. To send what is new since, make a branch at the merged work, and name it with --branch",
			apply.ErrRefused, known.url)
	case known.open:
		s.Base = cmp.Or(s.Base, known.base)
	}
	if err := cmp.Or(r.chooseBase(ctx, s.run, s.Base), r.checkBranch()); err != nil {
		return err
	}
	sent, err := s.commit(ctx)
	if err != nil {
		return err
	}
	s.yield("pushing " + r.branch + " to " + r.push.Name)
	if err := r.push.Push(ctx, r.branch); err != nil {
		return fmt.Errorf("the branch %s is made, but not pushed: %w", r.branch, err)
	}
	sent.Remote = r.push.Name
	err = s.request(ctx, f, known)
	sent.URL = s.out.URL
	return errors.Join(err, s.run.Delivered(s.run.Record, sent))
}

// commit brings the branch up to date with its remote copy and with the run.
func (s *sender) commit(ctx context.Context) (sent record.Delivery, err error) {
	r, repo := &s.route, s.run.Repo
	if err := cmp.Or(r.push.Fetch(ctx, r.branch, r.push.Tips[r.branch]), r.target.Fetch(ctx, r.base, r.target.Tips[r.base])); err != nil {
		return sent, err
	}
	onto, err := r.onto(ctx, repo)
	if err = cmp.Or(err, s.checkUncommitted(ctx, onto)); err != nil {
		return sent, err
	}
	var made checkpoint.ApplyResult
	last := s.lastCommit()
	onto, err = s.build(ctx, onto, func(o apply.Options) (err error) {
		made, err = s.run.Apply(ctx, o)
		return err
	})
	if err != nil {
		return sent, err
	}
	s.noteCarried(ctx, onto, last)
	tree, err := repo.TreeOf(ctx, made.Commit)
	s.out.Commit, s.out.Notes, s.account.otherTree = made.Commit, append(s.out.Notes, made.Notes...), tree != s.run.Tree
	return record.Delivery{Branch: r.branch, Commit: made.Commit}, err
}

// request updates the request if it is open, and else opens one.
func (s *sender) request(ctx context.Context, f forge, known request) error {
	if !known.open {
		s.out.Body = s.account.body("")
		out, err := f.run(ctx, s.run.Repo.Root, f.create(s.route, s.account.title(), s.out.Body, s.Draft))
		if err != nil {
			return fmt.Errorf("the branch %s is pushed, but no request was opened; mend this and run the command again: %w", s.route.branch, err)
		}
		s.out.URL = lastAddress(out)
		return nil
	}
	s.out.Body, s.out.URL, s.out.Updated = s.account.body(known.body), known.url, true
	if _, err := f.run(ctx, s.run.Repo.Root, f.update(s.route, known, s.out.Body)); err != nil {
		return fmt.Errorf("the branch %s is pushed, but the text of %s is still the old one: %w", s.route.branch, known.url, err)
	}
	return nil
}

func (s *sender) note(format string, args ...any) {
	s.out.Notes = append(s.out.Notes, harness.Masked(fmt.Sprintf(format, args...)))
}

// yield tells of a step in which git or the forge's CLI may ask on the terminal.
func (s *sender) yield(step string) {
	s.Progress.Tell(harness.Note{Kind: harness.Yielding, Iteration: s.run.Rounds(), Text: step})
}
