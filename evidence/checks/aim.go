package checks

import (
	"context"
	"io/fs"
	"slices"

	"gateloop/checkpoint"
	"gateloop/evidence/lang/runner"
	"gateloop/executor/proc"
)

// Private returns a runner like r for the trees of the repository's private side. It retries nothing.
func (r *Runner) Private() (*Runner, error) {
	repo, err := r.repo.Private()
	if err != nil {
		return nil, err
	}
	options := r.options
	options.Retries = 0
	private := NewRunner(repo, r.base, options)
	private.Follow(r.follower)
	return private, nil
}

// Repo returns the repository whose trees r runs checks on.
func (r *Runner) Repo() *checkpoint.Repo { return r.repo }

// Retries returns how often r runs a failed test again.
func (r *Runner) Retries() int { return r.options.Retries }

// Aim returns checks that may run these test files of tree, even if those in runs name other files. The likeliest come first:
// the test checks of runs, and then the detected ones. Each runs after the commands of runs that may prepare the tree for it.
func (r *Runner) Aim(ctx context.Context, tree checkpoint.ID, runs []Run, files []string) (aimed []Check) {
	fsys := r.repo.FS(ctx, tree)
	var steps []Check
	add := func(c Check) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.steps[c.identity()] = steps
		for _, a := range c.aimedAt(fsys, files) {
			if !slices.ContainsFunc(aimed, func(have Check) bool { return have.identity() == a.identity() }) {
				aimed, r.steps[a.whole().identity()] = append(aimed, a), steps
			}
		}
	}
	for _, run := range runs {
		if add(run.Check); run.mayPrepare() {
			steps = append(slices.Clip(steps), run.Check)
		}
	}
	for _, c := range Detect(fsys, r.repo.Sub, files) {
		add(c)
	}
	return aimed
}

// aimedAt returns c's commands for those of the test files that it may run.
func (c Check) aimedAt(tree fs.FS, files []string) (aimed []Check) {
	if c.Kind != KindTest {
		return nil
	}
	if c.runner().Narrowed == nil { // a script runs as it is, and the hooks of the runners that it starts choose the files
		c.Only = slices.DeleteFunc(slices.Clone(files), func(file string) bool { return !runner.IsWithin(file, c.dir()) })
		return slices.Repeat([]Check{c}, min(len(c.Only), 1))
	}
	c, ok := Narrow(c, files)
	if !ok {
		return nil
	}
	for _, argv := range c.runner().Narrowed(c.jobIn(tree, c.Only)) {
		c.Name, c.Argv = proc.Join(argv), argv
		aimed = append(aimed, c)
	}
	return aimed
}
