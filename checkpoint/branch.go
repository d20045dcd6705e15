package checkpoint

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"gateloop/checkpoint/internal/gitcmd"
)

// CheckBranch refuses a name that a new branch cannot have.
func (r *Repo) CheckBranch(ctx context.Context, name string) error {
	ref := "refs/heads/" + name
	if _, err := gitcmd.Run(ctx, r.Root, "check-ref-format", ref); err != nil || name == "HEAD" || name[0] == '-' {
		return fmt.Errorf("%q cannot name a git branch: choose another", name)
	}
	// Git keeps a branch as a file, so none can be the folder of another.
	first, _, _ := strings.Cut(name, "/")
	out, err := gitcmd.Run(ctx, r.Root, "for-each-ref", "--format=%(refname:strip=2)", "refs/heads/"+first)
	for line := range strings.Lines(string(out)) {
		if other := strings.TrimSuffix(line, "\n"); strings.HasPrefix(other+"/", name+"/") || strings.HasPrefix(name, other+"/") {
			return fmt.Errorf("the branch %s exists: choose another name", other)
		}
	}
	return err
}

// BranchRests reports whether the branch is at that commit, and checked out nowhere.
func (r *Repo) BranchRests(ctx context.Context, name string, at ID) bool {
	return at != "" && r.BranchTip(ctx, name) == at && r.checkAtRest(ctx, name) == nil
}

// branch commits a change on a branch of the user's: a new one on its base commit, or one that exists.
func (r *Repo) branch(ctx context.Context, req ApplyRequest) (ApplyResult, error) {
	var old ID // where the branch is, if it may be there
	if req.Extend {
		old = r.BranchTip(ctx, req.Branch)
		req.Onto = cmp.Or(req.Onto, old)
	} else if r.BranchRests(ctx, req.Branch, req.Replaces) {
		old = req.Replaces
	}
	switch {
	case old == "":
		if err := r.CheckBranch(ctx, req.Branch); err != nil {
			return ApplyResult{}, err
		}
	case req.Extend && !r.IsAncestor(ctx, old, req.Onto):
		return ApplyResult{}, fmt.Errorf("the branch %s has moved meanwhile: try again", req.Branch)
	}
	b := r.newBranchBuilder(ctx, req)
	start := b.tip
	mayMove := func() error { return r.checkAtRest(ctx, req.Branch) }
	if err := b.build(ctx, mayMove); err != nil {
		return ApplyResult{}, err
	}
	if err := b.sign(ctx, start); err != nil {
		return ApplyResult{}, fmt.Errorf("no commit was made, since signing failed: %w", err)
	}
	if b.tip != old {
		err := mayMove() // the checks, or a passphrase, may have taken long
		if err == nil {
			err = r.moveBranch(ctx, req.Branch, old, start, b.tip)
		}
		if err != nil {
			return ApplyResult{}, err
		}
	}
	b.out.Branch, b.out.Commit, b.out.Commits, b.out.Extended = req.Branch, b.tip, len(b.made), req.Onto != ""
	if hooks := r.commitHooks(ctx); len(hooks) > 0 && len(b.made) > 0 {
		b.out.Notes = append(b.out.Notes, "the commits were made without your git hooks: "+strings.Join(hooks, ", "))
	}
	return b.out, nil
}

// moveBranch gives the user's repository the commits after start up to tip, and moves the branch there if it is still at old.
func (r *Repo) moveBranch(ctx context.Context, name string, old, start, tip ID) error {
	pack, err := r.git(ctx, call{stdin: gitcmd.Terminated([]ID{tip, "^" + start}, '\n')}, "pack-objects", "--revs", "--stdout", "-q")
	if err != nil {
		return err
	}
	if _, err = gitcmd.RunWith(ctx, r.Root, nil, pack, "unpack-objects", "-q"); err == nil {
		_, err = gitcmd.Run(ctx, r.Root, "update-ref", "-m", "gateloop apply", "refs/heads/"+name, string(tip), string(old))
	}
	switch {
	case err != nil && ctx.Err() == nil && r.BranchTip(ctx, name) != old:
		return fmt.Errorf("the branch %s has moved meanwhile, and was left as it is: try again", name)
	case err != nil:
		return fmt.Errorf("make the branch %s: %w", name, err)
	}
	return nil
}

// userHas reports whether the user's repository holds a commit.
func (r *Repo) userHas(ctx context.Context, commit ID) bool {
	_, err := gitcmd.Run(ctx, r.Root, "cat-file", "-e", string(commit)+"^{tree}")
	return err == nil
}

// BranchTree returns the tree that a branch of the change would hold, and makes none.
func (r *Repo) BranchTree(ctx context.Context, req ApplyRequest) (ID, error) {
	b := r.newBranchBuilder(ctx, req)
	edits, err := b.separate(ctx)
	if err != nil {
		return "", err
	}
	return r.Overlay(ctx, b.start, edits)
}

// identity returns the user's name and address, with the time, as a commit holds them.
func (r *Repo) identity(ctx context.Context, variable string) string {
	out, err := gitcmd.Run(ctx, r.Root, "var", variable)
	if err != nil {
		return fmt.Sprintf("%s %d +0000", gitcmd.OwnIdentity, time.Now().Unix())
	}
	return strings.TrimSpace(string(out))
}
