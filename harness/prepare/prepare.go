// Package prepare gives an agent its context before it edits: retrieve, plan, pack and run. None starts an agent.
package prepare

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"gateloop/checkpoint"
	"gateloop/evidence"
	"gateloop/evidence/rank"
	"gateloop/harness/config"
	"gateloop/harness/judge"
	"gateloop/harness/record"
	"gateloop/internal/fspath"
	"gateloop/internal/secret"
	"gateloop/trace"
)

// DefaultTopK is how many hits a search gives unless told.
const DefaultTopK = 8

var errNoTask = errors.New("the task is empty; say what to look for")

// Search is a request to Retrieve.
type Search struct {
	Task, Repo string
	TopK       int
	// Changed are files already edited for the task: absolute, or from Repo or the repository's root.
	Changed      []string
	IncludeTests bool
}

func (s Search) validate() error {
	if s.TopK < 1 {
		return fmt.Errorf("the number of hits must be at least 1, not %d", s.TopK)
	}
	if strings.TrimSpace(s.Task) == "" {
		return errNoTask
	}
	return nil
}

// Hits is the answer of Retrieve.
type Hits struct {
	Hits []rank.Hit `json:"hits"`
}

// Retrieve returns the files of the working tree that a task is most likely about. It writes nothing in the repository.
func Retrieve(ctx context.Context, s Search) (*Hits, error) {
	if err := s.validate(); err != nil {
		return nil, err
	}
	repo, err := open(ctx, s.Repo)
	if err != nil {
		return nil, err
	}
	defer repo.Close()
	tree, err := repo.Snapshot(ctx)
	if err != nil {
		return nil, fmt.Errorf("read the working tree: %w", err)
	}
	r, err := rank.Open(ctx, repo, tree, repo.Head)
	if err != nil {
		return nil, err
	}
	return s.In(ctx, repo, r)
}

// In is Retrieve in a repository and a ranker that are open already.
func (s Search) In(ctx context.Context, repo *checkpoint.Repo, r *rank.Ranker) (*Hits, error) {
	if err := s.validate(); err != nil {
		return nil, err
	}
	o := rank.Options{Limit: s.TopK, Tests: s.IncludeTests}
	for _, name := range s.Changed {
		o.Changed = append(o.Changed, inTree(repo, r, name))
	}
	mask := secret.NewMasker(os.Environ())
	found, err := r.Search(ctx, mask.String(s.Task), o)
	if err != nil {
		return nil, err
	}
	for i, h := range found.Hits {
		found.Hits[i].Reason = mask.String(h.Reason)
	}
	return &Hits{found.Hits}, nil
}

// inTree returns the path from the repository's root of a file as a user names it.
func inTree(repo *checkpoint.Repo, r *rank.Ranker, name string) string {
	if filepath.IsAbs(name) {
		name, _ = filepath.Rel(repo.Root, fspath.ResolveFolder(name))
	} else if _, ok := r.Index.Find(filepath.Join(repo.Sub, name)); ok {
		name = filepath.Join(repo.Sub, name)
	}
	return name
}

// open opens a repository, or a folder that is in none: context needs no commit.
func open(ctx context.Context, dir string) (*checkpoint.Repo, error) {
	repo, err := checkpoint.Open(ctx, dir)
	if errors.Is(err, checkpoint.ErrNoRepository) || errors.Is(err, checkpoint.ErrNoCommit) {
		return checkpoint.OpenPlain(ctx, dir)
	}
	return repo, err
}

// Request is a task to prepare, with the options that beat the config.
type Request struct {
	Task, Repo string
	// ID replaces the task's slug.
	ID   string
	Type evidence.TaskType
	config.Options
}

// Plan returns the context for a task in the working tree. It writes nothing in the repository.
func Plan(ctx context.Context, req Request) (*Context, error) {
	return prepare(ctx, req, nil)
}

// Pack is Plan, and writes the context to tasks/ID.
func Pack(ctx context.Context, req Request) (*Context, error) {
	return prepare(ctx, req, func(_ *checkpoint.Repo, rec trace.Record, c *Context) error { return c.WriteTask(rec) })
}

// Run is Pack, and also writes runs/ID and opens the task's trace.
// With the task's lock held, it first calls retire to move an earlier run of that id to the history.
func Run(ctx context.Context, req Request, retire func(context.Context, *checkpoint.Repo, string) error) (*Context, error) {
	return prepare(ctx, req, func(repo *checkpoint.Repo, rec trace.Record, c *Context) error {
		if err := retire(ctx, repo, rec.ID); err != nil {
			return err
		}
		t := trace.NewTrace(rec.ID, c.Task, "external")
		t.Type = string(c.Type)
		t.Add(c.Step())
		c.TraceID, c.Artifacts = rec.ID, append(c.Artifacts, record.Relative(rec, rec.Trace()))
		return errors.Join(trace.WriteJSON(rec.Trace(), t), c.WriteTask(rec), c.WriteRun(rec))
	})
}

// prepare builds the context, and then calls write, if there is one, with the task's lock held.
func prepare(ctx context.Context, req Request, write func(*checkpoint.Repo, trace.Record, *Context) error) (*Context, error) {
	if err := req.validate(); err != nil {
		return nil, err
	}
	repo, err := open(ctx, req.Repo)
	if err != nil {
		return nil, err
	}
	defer repo.Close()
	if err := errors.Join(config.CheckNames(repo.Root, repo.Sub), req.CheckGlobsIn(repo.Root, repo.Sub)); err != nil {
		return nil, err
	}
	cfg, err := config.Load(repo.Root)
	if err != nil {
		return nil, err
	}
	cfg = cfg.With(req.In(repo.Sub))

	tree, err := repo.Snapshot(ctx)
	if err != nil {
		return nil, fmt.Errorf("read the working tree: %w", err)
	}
	task := secret.NewMasker(os.Environ()).String(req.Task)
	j, err := judge.New(repo, tree, evidence.Task{Text: task, Type: req.Type}, cfg)
	if err != nil {
		return nil, err
	}
	c, err := Build(ctx, j, Job{ID: cmp.Or(req.ID, trace.TaskID(task)), Tree: tree, Budget: *cfg.TokenBudget})
	if err != nil || write == nil {
		return c, err
	}
	store := trace.NewStore(repo.Root)
	unlock, err := store.Lock(c.ID)
	if err != nil {
		return nil, err
	}
	defer unlock()
	return c, write(repo, store.Record(c.ID), c)
}

func (r *Request) validate() error {
	errs := []error{r.Validate()}
	if strings.TrimSpace(r.Task) == "" {
		errs = append(errs, errNoTask)
	}
	errs = append(errs, config.CheckType(&r.Type))
	if r.ID != "" {
		errs = append(errs, trace.CheckID(r.ID))
	}
	return errors.Join(errs...)
}
