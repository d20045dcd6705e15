package harness

import (
	"context"
	"fmt"
	"runtime"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"gateloop/checkpoint"
	"gateloop/executor"
	"gateloop/harness/config"
	"gateloop/trace"
)

// Pool is what runs that go side by side share: the repository and its caches, the processors, rate limits and a budget.
// A nil Pool is that of a run on its own.
type Pool struct {
	repo *checkpoint.Repo
	// checks bounds the runs that check at once, and starts those that make their worktree.
	checks, starts *semaphore.Weighted
	// environment is held alone by a workflow whose init_script changes this process's.
	environment sync.RWMutex
	budget      budget
	started     time.Time
	// base is what the user saw when it was first asked, for vetting jobs.
	base func() (checkpoint.ID, error)

	mu   sync.Mutex
	used trace.Usage
	// paused holds when each rate-limited executor may be called again.
	paused map[string]time.Time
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
	return &Pool{
		repo: repo, checks: semaphore.NewWeighted(int64(checkJobs)), starts: semaphore.NewWeighted(2 * int64(cpus)),
		budget: budgetOf(limits), started: time.Now(), paused: map[string]time.Time{},
		base: sync.OnceValues(func() (checkpoint.ID, error) { return repo.Snapshot(ctx) }),
	}, nil
}

// Repo returns the pool's repository.
func (p *Pool) Repo() *checkpoint.Repo { return p.repo }

// Close closes the repository.
func (p *Pool) Close() error { return p.repo.Close() }

// Spent names the pool's budget that has run out, or returns "".
func (p *Pool) Spent() string { return p.spend(trace.Usage{}) }

// spend adds to what the pool has used, and then is Spent.
func (p *Pool) spend(u trace.Usage) string {
	if p == nil {
		return ""
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.used = p.used.Add(u)
	if spent := p.budget.spent(p.used, time.Since(p.started)); spent != "" {
		return "the shared " + spent
	}
	return ""
}

// meter has one call count against the pool as it goes. The function that it returns counts the rest.
func (p *Pool) meter(req *executor.Request) (final func(trace.Usage)) {
	var counted trace.Usage
	count := func(soFar trace.Usage) string {
		more := soFar.Sub(counted)
		counted = soFar
		return p.spend(more)
	}
	if p != nil {
		req.Spend = count
		if p.budget.time > 0 {
			req.Timeout = within(req.Timeout, p.budget.time-time.Since(p.started))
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
