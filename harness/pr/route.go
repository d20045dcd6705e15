package pr

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"gateloop/checkpoint"
	"gateloop/harness/apply"
	"gateloop/harness/record"
)

// side is a remote, with what is known of it.
type side struct {
	checkpoint.Remote
	checkpoint.Heads
	address
}

// route is the way of a request: its branch is pushed to one remote, and merged into base on the same or, from a fork, on another.
type route struct {
	push, target side
	branch, base string
}

// chooseRemotes sets the route's two sides, all but their heads. It strips a remote's name off o.Base.
func (r *route) chooseRemotes(ctx context.Context, c *apply.Claimed, o *Options) error {
	remotes := c.Repo.Remotes(ctx)
	first := func(names ...string) (s side) {
		for _, name := range names {
			if i := slices.IndexFunc(remotes, func(m checkpoint.Remote) bool { return m.Name == name }); i >= 0 {
				return side{Remote: remotes[i], address: addressOf(ctx, remotes[i].URLs(ctx))}
			}
		}
		return s
	}
	var names []string
	var named, chosenInCLI string
	for _, m := range remotes {
		names = append(names, m.Name)
		if branch, ok := strings.CutPrefix(o.Base, m.Name+"/"); ok && named == "" {
			named, o.Base = m.Name, branch
		}
		if c.Repo.Setting(ctx, "remote."+m.Name+".gh-resolved") == "base" { // by `gh repo set-default`
			chosenInCLI = m.Name
		}
	}
	baseSetting := "branch." + cmp.Or(o.Base, c.BaseBranch)
	tracked := c.Repo.Setting(ctx, baseSetting+".remote")
	switch {
	case len(remotes) == 0:
		return errors.New("the repository has no remote: add one with `git remote add origin URL`")
	case o.Remote != "" && !slices.Contains(names, o.Remote):
		return fmt.Errorf("--remote: there is no remote %q, only %s", o.Remote, strings.Join(names, ", "))
	case len(remotes) == 1:
		tracked = names[0]
	}
	r.push = first(o.Remote, lastDelivery(c, pushed).Remote, c.Repo.Setting(ctx, baseSetting+".pushRemote"), c.Repo.Setting(ctx, "remote.pushDefault"))
	if r.target = first(named, chosenInCLI, tracked); r.push.Name == "" {
		if r.push = first("origin"); r.target.Name != "" && !r.fromFork() {
			r.push = r.target
		}
	}
	switch {
	case r.push.Name == "":
		return fmt.Errorf("choose a remote with --remote: %s", strings.Join(names, ", "))
	case !r.fromFork():
		r.target = r.push
	}
	return nil
}

// fromFork reports whether the two sides are different projects on one forge.
func (r *route) fromFork() bool {
	return r.push.host != "" && r.push.host == r.target.host && !strings.EqualFold(r.push.path, r.target.path)
}

// readHeads learns the branches of both sides, by asking them or else from the last fetch.
func (r *route) readHeads(ctx context.Context, ask bool) (err error) {
	read := checkpoint.Remote.KnownHeads
	if ask {
		read = checkpoint.Remote.Heads
	}
	r.push.Heads, err = read(r.push.Remote, ctx)
	if r.target.Heads = r.push.Heads; err == nil && r.fromFork() {
		r.target.Heads, err = read(r.target.Remote, ctx)
	}
	return err
}

// chooseBranch sets the branch: the one that is named, or the run's latest, or a new one.
func (r *route) chooseBranch(ctx context.Context, c *apply.Claimed, o Options) {
	mayCarry := func(d record.Delivery) bool {
		return d.Branch != "" && !slices.Contains([]string{o.Base, c.BaseBranch, r.target.Default}, d.Branch)
	}
	if r.branch = cmp.Or(o.Branch, lastDelivery(c, pushed).Branch, lastDelivery(c, mayCarry).Branch); r.branch != "" {
		return
	}
	r.branch = "gateloop/" + c.TaskID
	for n := 2; r.push.Tips[r.branch] != "" || c.Repo.BranchTip(ctx, r.branch) != ""; n++ { // that is another run's
		r.branch = fmt.Sprintf("gateloop/%s-%d", c.TaskID, n)
	}
}

// chooseBase sets the base: the one that is named, or the branch that the run began on if the remote has it, or the remote's default.
func (r *route) chooseBase(ctx context.Context, c *apply.Claimed, named string) error {
	began := c.BaseBranch
	if began != "" && r.target.Tips[began] == "" { // it may have another name there
		began = strings.TrimPrefix(c.Repo.Setting(ctx, "branch."+began+".merge"), "refs/heads/")
	}
	if began == r.branch || r.target.Tips[began] == "" {
		began = ""
	}
	switch r.base = cmp.Or(named, began, r.target.Default); {
	case r.base == "":
		return fmt.Errorf("it is not known which branch of %s to merge into: name it with --base", r.target.Name)
	case r.target.Tips[r.base] == "":
		return fmt.Errorf("%s has no branch %s to merge into: push that, or name another with --base", r.target.Name, r.base)
	}
	return nil
}

// checkBranch refuses a branch whose push would need no request.
func (r *route) checkBranch() error {
	if r.branch == r.push.Default || r.branch == r.base && !r.fromFork() {
		return fmt.Errorf("that would push straight to %s on %s: name another branch with --branch", r.branch, r.push.Name)
	}
	return nil
}

// onto returns the commit to add the work to, or "" for a new branch. That is the remote's, where others have pushed to the branch.
func (r *route) onto(ctx context.Context, repo *checkpoint.Repo) (checkpoint.ID, error) {
	local, remote := repo.BranchTip(ctx, r.branch), r.push.Tips[r.branch]
	switch {
	case remote == "" || repo.IsAncestor(ctx, remote, local):
		return local, nil
	case local == "" || repo.IsAncestor(ctx, local, remote):
		return remote, nil
	}
	return local, fmt.Errorf("%w: the branch %s and its copy on %s each have commits that the other lacks, and no push is forced: pull it, or push it yourself",
		apply.ErrRefused, r.branch, r.push.Name)
}

func pushed(d record.Delivery) bool { return d.Remote != "" }

// lastDelivery returns the latest of the run's deliveries that fits, or the zero value.
func lastDelivery(c *apply.Claimed, fits func(record.Delivery) bool) record.Delivery {
	for _, d := range slices.Backward(c.Deliveries) {
		if fits(d) {
			return d
		}
	}
	return record.Delivery{}
}
