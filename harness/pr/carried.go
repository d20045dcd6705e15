package pr

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"gateloop/checkpoint"
	"gateloop/harness/apply"
	"gateloop/harness/record"
	"gateloop/internal/text"
)

// build calls merge to put the work on onto, and returns the commit that it went on.
// A new branch that needs changes which were uncommitted at the run's start goes on HEAD, if the user has committed since.
func (s *sender) build(ctx context.Context, onto checkpoint.ID, merge func(apply.Options) error) (checkpoint.ID, error) {
	run, repo := s.run, s.run.Repo
	err := advised(merge(s.applyOptions(onto)))
	if onto != "" || !errors.Is(err, apply.ErrRefused) {
		return onto, err
	}
	committed, _ := repo.TreeOf(ctx, run.BaseCommit) // one that is gone is no ancestor
	wentOn := repo.Head != run.BaseCommit && repo.IsAncestor(ctx, run.BaseCommit, repo.Head)
	if !wentOn || committed == run.Start {
		return onto, err
	}
	return repo.Head, advised(merge(s.applyOptions(repo.Head)))
}

// advised adds what to do to the error of a change that rests on uncommitted ones.
func advised(err error) error {
	if rests, ok := errors.AsType[*checkpoint.UncommittedError](err); ok {
		return fmt.Errorf("%w: %w; commit them first, or add --with-uncommitted to push them", apply.ErrRefused, rests)
	}
	return err
}

// checkUncommitted refuses a patch that is itself uncommitted work of the user's,
// and a branch, at tip, on which an earlier `apply` has committed some that is not yet pushed.
func (s *sender) checkUncommitted(ctx context.Context, tip checkpoint.ID) error {
	committed, _ := s.run.Repo.TreeOf(ctx, s.run.Repo.Head) // without it, nothing counts as committed
	switch {
	case s.WithUncommitted:
		return nil
	case s.run.OnlyVerified() && s.run.Tree != committed:
		return fmt.Errorf("%w: %s is a verdict on files of yours that HEAD lacks; add --with-uncommitted to push them", apply.ErrRefused, s.run.TaskID)
	case len(s.run.UsersEdits) > 0:
		return fmt.Errorf("%w: %s ran in place, so its patch has your own edits of %s; add --with-uncommitted to push them",
			apply.ErrRefused, s.run.TaskID, text.Few(s.run.UsersEdits))
	case tip == "":
		return nil
	}
	commits, err := s.unpushed(ctx, tip)
	if i := slices.IndexFunc(commits, func(c checkpoint.Subject) bool { return c.Text == checkpoint.UncommittedSubject }); i >= 0 {
		return fmt.Errorf("%w: the commit %s on %s holds changes that you had not committed; add --with-uncommitted to push them",
			apply.ErrRefused, commits[i].Commit.Short(), s.route.branch)
	}
	return err
}

// unpushed lists the commits up to tip that neither the remote's base nor its copy of the branch has, nor any of others.
func (s *sender) unpushed(ctx context.Context, tip checkpoint.ID, others ...checkpoint.ID) ([]checkpoint.Subject, error) {
	r := s.route
	return s.run.Repo.CommitsBeyond(ctx, tip, append(others, r.target.Tips[r.base], r.push.Tips[r.branch])...)
}

// lastCommit returns where the run's latest delivery to the branch left it, or "".
func (s *sender) lastCommit() checkpoint.ID {
	return lastDelivery(s.run, func(d record.Delivery) bool { return d.Branch == s.route.branch }).Commit
}

// noteCarried names the commits that go along with the run's own. The work goes on onto, and own is the last commit that it had made there.
func (s *sender) noteCarried(ctx context.Context, onto, own checkpoint.ID) {
	tip := cmp.Or(onto, s.run.BaseCommit)
	commits, _ := s.unpushed(ctx, tip, own) // a commit that is gone carries nothing
	if s.run.Repo.IsAncestor(ctx, own, tip) && s.run.Repo.IsAncestor(ctx, s.run.BaseCommit, own) {
		below, _ := s.unpushed(ctx, s.run.BaseCommit)
		commits = append(commits, below...)
	}
	var names []string
	for _, c := range commits {
		names = append(names, fmt.Sprintf("%s (%s)", c.Commit.Short(), text.Clip(c.Text, 100)))
	}
	if len(names) > 0 {
		s.note("the request also carries %s of yours, unpushed to %s on %s: %s",
			text.Count(len(names), "commit"), s.route.base, s.route.target.Name, text.Few(names))
	}
}
