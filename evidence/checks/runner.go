package checks

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"gateloop/checkpoint"
	"gateloop/evidence/deps"
	"gateloop/evidence/lang/registry"
	"gateloop/evidence/lang/runner"
	"gateloop/internal/fspath"
	"gateloop/internal/secret"
)

// Defaults for [Options].
const (
	DefaultTimeout = 30 * time.Minute
	DefaultRetries = 2
)

// Options say how checks are run.
type Options struct {
	// Timeout limits each run of one check. Zero means DefaultTimeout.
	Timeout time.Duration
	// Retries is how often failed tests are run again.
	Retries int
	Deps    deps.Options
	Mask    *secret.Masker
}

// Runner runs checks on the trees of one repository, against one base.
type Runner struct {
	repo      *checkpoint.Repo
	base      checkpoint.ID
	options   Options
	installed *deps.Installed
	turns     turns
	agentsDir atomic.Pointer[string]
	lastAside atomic.Pointer[Aside]
	lastAhead atomic.Pointer[Ahead]
	follower  Follower
	telling   sync.Mutex

	baseTurn chan struct{} // held while the base's results are found
	mu       sync.Mutex
	baseRuns map[string]Run // by the check's identity
	// diagnoses has, by a check's identity, the diagnosis of its run on the base.
	diagnoses sync.Map
	// steps holds, by a check's identity, the earlier commands of the user's list that may prepare the tree for it.
	steps map[string][]Check
	names nameHistory
}

// NewRunner returns a runner for the changes to base. It does no work yet.
func NewRunner(repo *checkpoint.Repo, base checkpoint.ID, options Options) *Runner {
	options.Timeout = cmp.Or(options.Timeout, DefaultTimeout)
	return &Runner{
		repo: repo, base: base, options: options, installed: deps.NewInstalled(repo, base, options.Deps),
		turns: turnsOf(repo, options.Timeout), baseTurn: make(chan struct{}, 1), baseRuns: map[string]Run{}, steps: map[string][]Check{},
	}
}

// Provision prepares an agent's working directory, which holds tree, as [deps.Provision] does.
// It shares the runner's look at the user's checkout.
func (r *Runner) Provision(ctx context.Context, dir string, tree checkpoint.ID) (*deps.Env, error) {
	r.agentsDir.Store(&dir)
	return deps.Provision(ctx, r.request(deps.Request{Dir: dir, Tree: tree, Agent: true}))
}

// agentsTree returns the folder in which the agent works, which is the user's checkout if it has no other.
func (r *Runner) agentsTree() string {
	if dir := r.agentsDir.Load(); dir != nil {
		return fspath.Resolve(*dir)
	}
	return r.repo.Root
}

// request fills in what all of the runner's trees have in common.
func (r *Runner) request(req deps.Request) deps.Request {
	req.Repo, req.Base, req.Options, req.Installed = r.repo, r.base, r.options.Deps, r.installed
	return req
}

// Preflight returns why one of the checks could not even start, with the remedy. It runs none of them.
// With a setup command, which may install anything, it has no opinion.
func (r *Runner) Preflight(ctx context.Context, checks []Check) error {
	if r.options.Deps.Setup != "" {
		return nil
	}
	for _, c := range checks {
		err := r.installed.Available(ctx, r.resolved(c, r.repo.Root))
		isOnPath := func(program string) bool {
			return r.installed.Available(ctx, runner.Command{Dir: c.dir(), Argv: []string{program}}) == nil
		}
		for _, tools := range registry.Runners {
			if err == nil && tools.Preflight != nil {
				err = tools.Preflight(r.repo.FS(ctx, r.base), r.repo.Root, c.command(), isOnPath)
			}
		}
		if err != nil {
			return fmt.Errorf("the check `%s` cannot run: %w", c.Name, err)
		}
	}
	return nil
}

// Run runs the checks on tree, in order, in one clean checkout. Its results are never stored.
// An error means that Gateloop could not do its part, or that ctx ended.
func (r *Runner) Run(ctx context.Context, tree checkpoint.ID, checks []Check) ([]Run, error) {
	return r.judged(ctx, job{tree: tree, checks: checks})
}

// judgedOne is judged for a job of one check.
func (r *Runner) judgedOne(ctx context.Context, j job) (Run, error) {
	runs, err := r.judged(ctx, j)
	if err != nil {
		return Run{}, err
	}
	return runs[0], nil
}

// judged does a job on a tree other than the base's own.
func (r *Runner) judged(ctx context.Context, j job) ([]Run, error) {
	results, err := r.runUndisturbed(ctx, j)
	if err != nil {
		return nil, err
	}
	runs := make([]Run, len(results))
	for i, result := range results {
		if result.Status == Unavailable && j.tree != r.base {
			if err := r.blame(ctx, &result); err != nil {
				return nil, err
			}
		}
		runs[i] = result.Run
		if isOnTheChange := !j.once && ctx.Value(purposeKey{}) == nil; isOnTheChange || j.limit > 0 {
			r.noteFailures(result.Run)
		}
	}
	return runs, nil
}

// blame turns "could not run" into a failure where the base shows that the change is the cause.
func (r *Runner) blame(ctx context.Context, res *result) error {
	base, err := r.Base(ctx, []Check{res.Check.whole()})
	if err == nil && (base[0].Status == Pass || res.neverStarted && base[0].Status != Unavailable) {
		res.fail(Broken, res.Detail)
	}
	return err
}
