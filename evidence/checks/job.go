package checks

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"gateloop/checkpoint"
	"gateloop/evidence/deps"
	"gateloop/evidence/deps/toolchain"
	"gateloop/executor/proc"
	"gateloop/internal/fspath"
)

// job is checks to run one after another in one new checkout.
type job struct {
	tree   checkpoint.ID
	checks []Check
	isBase bool
	// alone keeps all other checks from running meanwhile, and once leaves out the retries.
	alone, once bool
	// skipsLinters keeps a script's linters and formatters from running, where only its tests count.
	skipsLinters bool
	// usesKeptCache lets a few tests use [runner.Job.Compiled].
	usesKeptCache bool
	// part, if set, is all that is needed of the last check.
	part selection
	// limit, if set, shortens the time limit of the checks that are narrowed.
	limit time.Duration
	// trial is set for a run of the base that is to show what its tree lacks.
	trial *trial
	// atEnd, if set, is given the last result while the checkout is still there.
	atEnd func(*testBed, Run)
}

// testBed is a provisioned checkout, for one check after another.
type testBed struct {
	*Runner
	job
	env   *deps.Env
	files fs.FS
	dir   string
	// needed is the part of the present check that is to run.
	needed selection
	// started is the identity of the check that was started last, and precompiled that of the one that was built last.
	started, precompiled string
	// rewrites has what earlier checks did to the tracked files.
	rewrites map[checkpoint.File]bool
	// folder, if set, is one more that belongs to this checkout alone.
	folder string
	// isRepeating is set while [Trials] runs tests again that have passed here.
	isRepeating bool
	// adjust, if set, has the last word on each command.
	adjust func(*toolchain.Command)
}

// newTestBed checks out the job's tree. The caller releases that.
func (r *Runner) newTestBed(ctx context.Context, j job) (*testBed, *checkpoint.CheckTree, error) {
	checkout, err := r.repo.CheckTreeFrom(ctx, j.tree, firstPlace(ctx))
	if err != nil {
		return nil, nil, err
	}
	if a := asideOf(ctx); a != nil {
		a.hasTree()
	}
	dir, err := filepath.EvalSymlinks(checkout.Dir)
	if err != nil {
		checkout.Release()
		return nil, nil, err
	}
	return &testBed{Runner: r, job: j, files: r.repo.FS(ctx, j.tree), dir: dir, rewrites: map[checkpoint.File]bool{}}, checkout, nil
}

// prepare gives the checkout its dependencies and its environment, which the caller closes.
func (b *testBed) prepare(ctx context.Context, checkout *checkpoint.CheckTree) (err error) {
	if b.options.Deps.Setup != "" {
		b.tell(false, "running \"setup\" in a clean tree")
	}
	req := b.request(deps.Request{Dir: checkout.Dir, Tree: b.tree, FirstSlot: firstPlace(ctx), DefersBuilds: !b.isBase && b.mayDeferBuilds(b.files)})
	req.BuildsLackTests = req.DefersBuilds && b.once // or the change's own run would have needed them
	if b.trial != nil {
		req.Try = b.trial.candidates
	}
	if b.env, err = deps.Provision(ctx, req); err == nil {
		// As in CI, runners then neither watch for changes nor use a server that is already up.
		b.env.Set("CI", "true")
		b.env.IsVariant = b.once && !b.isBase
	}
	return err
}

// runInTree does a job. With errDisturbed, the last result is the one that was.
func (r *Runner) runInTree(ctx context.Context, j job) (results []result, err error) {
	if len(j.checks) == 0 {
		return nil, nil
	}
	b, checkout, err := r.newTestBed(ctx, j)
	if err != nil {
		return nil, err
	}
	defer checkout.Release()
	watch, err := r.watch(ctx, j, b.dir) // a build or a setup command counts for the first check
	if err != nil {
		return nil, err
	}
	defer watch.end()
	err = b.prepare(ctx, checkout)
	setup, failed := errors.AsType[*toolchain.SetupError](err)
	if err != nil && !failed {
		return nil, err
	}
	defer b.env.Close()
	endTrial, err := b.watchTrial(ctx, checkout)
	if err != nil {
		return nil, err
	}
	defer endTrial()
	steps := r.stepsBefore(j.checks)
	for i, c := range slices.Concat(steps, j.checks) {
		if i == len(steps)+len(j.checks)-1 {
			b.needed = j.part
		}
		res := b.newResult(c)
		if failed {
			res.notStarted(setup)
		} else if res, err = b.runWatched(ctx, c, &watch, checkout); err != nil {
			return append(results, res), err
		} else if err = b.noteWithheld(ctx, &res); err != nil {
			return append(results, res), err
		} else {
			b.noteLacks(ctx, &res)
		}
		if res.Status != Pass {
			res.Gaps = append(res.Gaps, checkout.Gaps...)
		}
		b.finish(&res)
		results = append(results, res)
	}
	var runs []Run
	for _, res := range results {
		runs = append(runs, res.Run)
	}
	if r.noteSteps(runs); j.atEnd != nil {
		j.atEnd(b, runs[len(runs)-1])
	}
	return results[len(steps):], nil
}

// noteSteps remembers which commands went before each check, and may have built what it needs.
func (r *Runner) noteSteps(results []Run) {
	r.mu.Lock()
	defer r.mu.Unlock()
	var steps []Check
	for _, res := range results {
		c := res.Check
		if len(steps) > 0 {
			r.steps[c.whole().identity()] = steps
		}
		if res.mayPrepare() {
			steps = append(steps, c)
		}
	}
}

// mayPrepare reports whether later checks may need what this one leaves in the tree.
// Detected checks need nothing from each other, and one that lints or reports on tests builds nothing for others.
func (r Run) mayPrepare() bool {
	return !r.Reported && !r.Partial && r.Check.Kind != KindLint && r.Check.isUsers()
}

// stepsBefore returns the commands that the checks had before them in a whole list, and now lack.
func (r *Runner) stepsBefore(checks []Check) []Check {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(r.steps[checks[0].whole().identity()]), func(step Check) bool {
		return slices.ContainsFunc(checks, func(c Check) bool { return c.identity() == step.identity() })
	})
}

// finish makes a result fit to keep: without secrets, and without the checkout's own path.
func (b *testBed) finish(res *result) {
	clean := func(s string) string {
		if s == "" {
			return ""
		}
		return b.options.Mask.String(strings.ToValidUTF8(b.relative(s), "?"))
	}
	if b.env != nil {
		res.Gaps, res.Notes = slices.Concat(b.env.Gaps, res.Gaps), b.Notes()
		if b.env.Notes != "" && (res.Status != Pass || len(res.Gaps) > 0) {
			res.Detail = strings.TrimSpace(res.Detail + "\n" + b.env.Notes)
		}
	}
	res.Output, res.Detail, res.Denial = clean(res.Output), clean(res.Detail), clean(res.Denial)
	for i := range res.Lacks {
		res.Lacks[i].Text = clean(res.Lacks[i].Text)
	}
	for i := range res.Tests {
		res.Tests[i].Message = clean(res.Tests[i].Message)
	}
}

// ownFolders returns a copy of a command's policy that lets it write only what belongs to this checkout.
func (b *testBed) ownFolders(policy *proc.Policy) *proc.Policy {
	if policy = policy.WithoutSharedTemp(); policy != nil {
		policy.Write = slices.DeleteFunc(policy.Write, func(path string) bool {
			return !slices.ContainsFunc([]string{b.env.Dir, b.env.Temp, b.env.Caches, b.env.Scratch, cmp.Or(b.folder, b.env.Dir)}, func(own string) bool {
				_, isInside := fspath.Inside(path, own)
				return isInside
			})
		})
	}
	return policy
}

// relative returns s with the checkout's paths made relative to its root.
func (b *testBed) relative(s string) string {
	if !strings.Contains(s, b.dir) {
		return s
	}
	s = strings.ReplaceAll(strings.ReplaceAll(s, "file://"+b.dir+"/", ""), b.dir+"/", "")
	return strings.ReplaceAll(s, b.dir, ".")
}
