package harness

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"gateloop/checkpoint"
	"gateloop/executor"
	"gateloop/harness/config"
	"gateloop/internal/environ"
	"gateloop/trace"
	"gateloop/workflows/initscript"
)

// Pool is what runs that go side by side share: the repository and its caches, the processors, rate limits and a budget.
// A nil Pool is that of a run on its own.
type Pool struct {
	*machine
	// parent is the pool that this one is a part of, whose budget holds too.
	parent  *Pool
	budget  budget
	started time.Time
	used    trace.Usage // under mu
}

// machine is what a pool shares with its parts.
type machine struct {
	// Admission, if it is set before the first run, may refuse any.
	Admission Admission

	repo *checkpoint.Repo
	// checks bounds the runs that check at once, and starts those that make their worktree.
	checks, starts *semaphore.Weighted
	// environment is held alone while an init_script has changed this process's.
	environment sync.RWMutex
	// vetted holds the answer for each set of options, which most of a batch's jobs have in common.
	vetted sync.Map

	mu sync.Mutex
	// paused holds when each rate-limited executor may be called again.
	paused map[string]time.Time
}

// Admission has a say before a run starts any program.
type Admission interface {
	// AdmitRun sees the run's config and workflow as they will be used.
	AdmitRun(*State) error
	// AdmitExecutor sees each executor that the run, or a step of it, would use.
	AdmitExecutor(executor.Options) error
}

// OpenPool opens the repository in dir for runs of which checkJobs may check at once; 0 means one for each processor.
// The budgets in limits cover them all.
func OpenPool(ctx context.Context, dir string, checkJobs int, limits config.Options) (*Pool, error) {
	repo, err := checkpoint.Open(ctx, dir)
	if err != nil {
		return nil, err
	}
	cpus := runtime.GOMAXPROCS(0)
	if checkJobs == 0 {
		checkJobs = cpus
	}
	m := &machine{repo: repo, checks: semaphore.NewWeighted(int64(checkJobs)), starts: semaphore.NewWeighted(2 * int64(cpus)), paused: map[string]time.Time{}}
	return &Pool{machine: m, budget: budgetOf(limits), started: time.Now()}, nil
}

// part returns a pool within p, for some runs that have budgets of their own in common.
func (p *Pool) part(limits config.Options) *Pool {
	return &Pool{machine: p.machine, parent: p, budget: budgetOf(limits), started: time.Now()}
}

// whole returns the pool that is no other's part.
func (p *Pool) whole() *Pool {
	if p.parent == nil {
		return p
	}
	return p.parent.whole()
}

// Repo returns the pool's repository.
func (p *Pool) Repo() *checkpoint.Repo { return p.repo }

// Close closes the repository.
func (p *Pool) Close() error { return p.repo.Close() }

// Spent names the pool's budget that has run out, or returns "".
func (p *Pool) Spent() string { return p.Spend(trace.Usage{}) }

// Left returns what remains of the pool's budgets, for work that is done elsewhere.
func (p *Pool) Left() (left config.Options) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.budget.tokens > 0 {
		left.MaxTokens = max(p.budget.tokens-p.used.Tokens(), 1)
	}
	if p.budget.cost > 0 {
		left.MaxCost = max(p.budget.cost-p.used.CostUSD, 1e-9)
	}
	if p.budget.time > 0 {
		left.MaxTime = config.Seconds(within(0, p.budget.time-time.Since(p.started)).Seconds())
	}
	return left
}

// Spend adds to what the pool has used, and then is Spent.
func (p *Pool) Spend(u trace.Usage) (spent string) {
	if p == nil {
		return ""
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for ; p != nil; p = p.parent {
		p.used = p.used.Add(u)
		if own := p.budget.spent(p.used, time.Since(p.started)); own != "" {
			spent = "the shared " + own
		}
	}
	return spent
}

// meter has one call count against the pool as it goes. The function that it returns counts the rest.
func (p *Pool) meter(req *executor.Request) (final func(trace.Usage)) {
	var counted trace.Usage
	count := func(soFar trace.Usage) string {
		more := soFar.Sub(counted)
		counted = soFar
		return p.Spend(more)
	}
	for pool := p; pool != nil; pool = pool.parent {
		req.Spend = count
		if pool.budget.time > 0 {
			req.Timeout = within(req.Timeout, pool.budget.time-time.Since(pool.started))
		}
	}
	return func(total trace.Usage) { count(total) }
}

// pause holds back every call of an executor for a time.
func (p *Pool) pause(executor string, wait time.Duration) {
	if p == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if until := time.Now().Add(wait); until.After(p.paused[executor]) {
		p.paused[executor] = until
	}
}

// pausedFor returns how long the executor is still held back.
func (p *Pool) pausedFor(executor string) time.Duration {
	if p == nil {
		return 0
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return time.Until(p.paused[executor])
}

// checking calls do once fewer than the pool's limit of runs are checking.
func (p *Pool) checking(ctx context.Context, do func() error) error {
	if p == nil {
		return do()
	}
	return holding(ctx, p.checks, do)
}

// starting is checking for the making of a worktree and a pack.
func (p *Pool) starting(ctx context.Context, do func() error) error {
	if p == nil {
		return do()
	}
	return holding(ctx, p.starts, do)
}

func holding(ctx context.Context, slots *semaphore.Weighted, do func() error) error {
	if err := slots.Acquire(ctx, 1); err != nil {
		return fmt.Errorf("wait for a free processor: %w", err)
	}
	defer slots.Release(1)
	return do()
}

// claimEnvironment has a run that changes this process's environment go alone. release undoes the changes.
func (p *Pool) claimEnvironment(changes bool) (release func()) {
	if !changes {
		p.environment.RLock()
		return p.environment.RUnlock
	}
	p.environment.Lock()
	before := os.Environ()
	return func() {
		defer p.environment.Unlock()
		_ = setEnvironment(before) // it was valid before
		for _, entry := range os.Environ() {
			if name, _, _ := strings.Cut(entry, "="); !slices.Contains(before, entry) {
				_ = os.Unsetenv(name)
			}
		}
	}
}

// Environment returns what the init_scripts of these jobs set, as their checks had it.
// The scripts are read from the workflows' files: a record may come from another machine.
func (p *Pool) Environment(ctx context.Context, jobs []Job) (all environ.Changes, err error) {
	defer p.claimEnvironment(true)()
	seen := map[string]bool{"": true}
	for _, job := range jobs {
		if seen[job.Workflow] {
			continue
		}
		seen[job.Workflow] = true
		_, s, release, err := p.open(ctx, job, nil)
		if err != nil {
			return nil, err
		}
		if release(); s.InitScript() == "" {
			continue
		}
		env, err := initscript.Run(ctx, s.InitScript(), filepath.Join(p.repo.Root, s.Sub), s.StartDir)
		if err := errors.Join(err, setEnvironment(env)); err != nil {
			return nil, err
		}
		all = append(all, env...)
	}
	return all, nil
}
