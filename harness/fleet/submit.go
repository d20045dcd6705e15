package fleet

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/semaphore"

	"gateloop/checkpoint"
	"gateloop/checkpoint/remote"
	"gateloop/executor"
	"gateloop/harness"
	"gateloop/harness/batch"
	"gateloop/harness/config"
	"gateloop/harness/record"
	"gateloop/internal/fspath"
	"gateloop/internal/secret"
	"gateloop/internal/text"
)

// maxDownloads bounds the fetches of results that run at once.
const maxDownloads = 8

// Engine has some worker do an order, and waits for the receipt. An order of the same name that is under way is joined, not started again.
// When ctx ends it stops waiting, and the order goes on.
type Engine func(ctx context.Context, o Order) (Receipt, error)

type submission struct {
	*batch.Batch
	repo   *checkpoint.Repo
	remote remote.Remote
	// refs are the remote's, at the start.
	refs map[string]checkpoint.ID
	// configs has each task's as it was at the start: the user may edit on while the fleet works.
	configs   map[string]config.Config
	engine    Engine
	mask      *secret.Masker
	downloads *semaphore.Weighted
}

// Submit is [batch.Run] on a fleet that clones from the named remote. It calls connect once the whole file has been checked.
func Submit(ctx context.Context, req batch.Request, name string, connect func() (Engine, error), watch func(batch.Update)) (*batch.Summary, error) {
	b, err := batch.Open(ctx, req)
	if err != nil {
		return nil, err
	}
	defer b.Pool.Close()
	s := &submission{Batch: b, repo: b.Pool.Repo(), mask: secret.NewMasker(os.Environ()), downloads: semaphore.NewWeighted(maxDownloads)}
	s.configs = map[string]config.Config{}
	if err := b.Vet(func(job harness.Job) error {
		_, err := s.work(ctx, job)
		if err = cmp.Or(err, b.Pool.VetPortable(ctx, job)); err == nil {
			s.configs[job.ID], err = b.Pool.ConfigOf(ctx, job)
		}
		if s.configs[job.ID].Holdout != "" {
			err = errors.New("a holdout is a folder that workers do not have; use `gateloop batch`")
		}
		return err
	}); err != nil {
		return nil, err
	}
	if err := s.reach(ctx, name); err != nil {
		return nil, err
	}
	if s.engine, err = connect(); err != nil {
		return nil, err
	}
	jobs := len(b.Tasks)
	if d := req.Defaults; d.MaxTokens > 0 || d.MaxCost > 0 || d.MaxTime > 0 {
		jobs = batch.DefaultJobs // a budget can only hold back what has not been handed over
	}
	return b.Play(ctx, cmp.Or(req.Jobs, jobs), watch, func(job harness.Job, _ bool, progress harness.Progress) (*record.Summary, error) {
		return s.run(ctx, job, progress)
	})
}

// reach finds the remote, and refuses a checkout that workers would not see as the user does.
func (s *submission) reach(ctx context.Context, name string) (err error) {
	if s.remote, err = remote.Open(ctx, s.repo, name); err != nil {
		return err
	}
	changed, err := s.remote.Uncommitted(ctx)
	if err != nil {
		return err
	}
	tasks, _ := s.relative(s.File) // its tasks travel in the orders
	if changed = slices.DeleteFunc(changed, func(name string) bool { return name == tasks }); len(changed) > 0 {
		return fmt.Errorf("workers see only what is pushed, and you have not committed %s (%s); commit and push, or `git stash -u`",
			text.Count(len(changed), "file"), text.Clip(strings.Join(changed, ", "), 200))
	}
	files, err := s.repo.Files(ctx, s.repo.Head)
	if err != nil {
		return err
	}
	if at := slices.IndexFunc(files, func(f checkpoint.File) bool { return f.Mode == checkpoint.ModeSubmodule }); at >= 0 {
		return fmt.Errorf("workers clone no submodules, so they would judge the work without %s; use `gateloop batch`", files[at].Path)
	}
	if s.refs, err = s.remote.Refs(ctx); err != nil {
		return err
	}
	pushed, err := s.remote.Holds(ctx, s.refs, s.repo.Head)
	if err == nil && !pushed {
		err = fmt.Errorf("commit %s %w %s, so workers cannot clone it; push it first", s.repo.Head.Short(), remote.ErrNotPushed, Address(s.remote.URL))
	}
	return err
}

// relative returns the path of one of the user's files from the repository's root.
func (s *submission) relative(file string) (string, error) {
	abs, err := filepath.Abs(file)
	if err != nil || !within(s.repo.Root, abs) {
		return "", fmt.Errorf("%s is outside the repository, so workers do not have it; commit and push it", file)
	}
	return filepath.Rel(s.repo.Root, fspath.Resolve(abs))
}

// work returns a job as it is to be done on another machine.
func (s *submission) work(ctx context.Context, job harness.Job) (w Work, err error) {
	if job.Transcript != "" {
		return w, errors.New("opencode_transcript names a file that workers do not have")
	}
	for _, name := range append([]string{job.Executor, job.Examiner}, job.Executors...) {
		if name != "" && !slices.Contains(executor.Names(), strings.ToLower(name)) {
			return w, fmt.Errorf("there is no executor %q; choose one of %s", name, strings.Join(executor.Names(), ", "))
		}
	}
	for _, file := range []*string{&job.MockScript, &job.Workflow} {
		if *file == "" || file == &job.Workflow && !isFile(*file) { // a workflow's name
			continue
		}
		if *file, err = s.relative(*file); err != nil {
			return w, err
		}
		if _, err := s.repo.ReadFile(ctx, s.repo.Head, *file); err != nil {
			return w, fmt.Errorf("%s is not committed, so workers do not have it", *file)
		}
	}
	if job.Base != "" {
		base, err := s.repo.MergeBase(ctx, job.Base)
		if err != nil {
			return w, err
		}
		job.Base = string(base.Commit) // a branch's name means something else in another clone
	}
	job.Task = s.mask.String(job.Task)
	options, _ := json.Marshal(job.Options) // these types always encode
	whole, _ := json.Marshal(job)
	switch {
	case len(whole) > maxOrder:
		return w, fmt.Errorf("the task is longer than a fleet's limit of %d MiB; commit the long part, and refer to it", maxOrder>>20)
	case s.mask.String(string(options)) != string(options):
		return w, errors.New("the task's options hold a secret, which would be stored with the order; give it to the workers in their environment")
	}
	return Work{Address(s.remote.URL), s.repo.Head, s.repo.Sub, job}, nil
}

// run is the batch's runner.
func (s *submission) run(ctx context.Context, job harness.Job, progress harness.Progress) (*record.Summary, error) {
	w, err := s.work(ctx, job)
	if err != nil {
		return nil, err
	}
	files, err := s.result(ctx, w, progress)
	if err == nil {
		err = receive(ctx, s.repo, w, s.configs[job.ID], files)
	}
	if err != nil {
		if ctx.Err() != nil {
			err = errors.New("submit was interrupted, and the fleet goes on with what it was given; the same command picks the result up")
		}
		return nil, err
	}
	sum, err := record.Load(s.Store, s.Store.Record(job.ID))
	if err != nil {
		return nil, err
	}
	s.Pool.Spend(sum.Usage)
	return sum, nil
}

// result returns the files of the work's latest result if that is news, and else those of a new round.
func (s *submission) result(ctx context.Context, w Work, progress harness.Progress) (map[string][]byte, error) {
	o := Order{Work: w, Key: w.key(), Round: 1}
	last := o
	for ; s.refs[o.Ref()] != ""; o.Round++ {
		last = o
	}
	if commit := s.refs[last.Ref()]; commit != "" && !s.Again {
		// One that is here already did not count as finished, as when its agent could not log in.
		files, err := s.download(ctx, last, commit)
		if _, lost := record.Load(s.Store, s.Store.Record(w.Job.ID)); err != nil || lost != nil || !received(s.Store, w.Job.ID, files) {
			return files, err
		}
	}
	if spent := s.Pool.Spent(); spent != "" {
		return nil, fmt.Errorf("the batch has spent %s", spent)
	}
	o.Budget = s.Pool.Left()
	progress(harness.Note{Kind: harness.Stage, Text: "with the fleet"})
	receipt, err := s.engine(ctx, o)
	if err != nil {
		return nil, err
	}
	return s.download(ctx, o, receipt.Commit)
}

func (s *submission) download(ctx context.Context, o Order, commit checkpoint.ID) (files map[string][]byte, err error) {
	if err := s.downloads.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer s.downloads.Release(1)
	err = retry(ctx, time.Second, func() error {
		files, err = s.remote.Download(ctx, o.Ref(), commit, maxRecord)
		return err
	})
	return files, err
}
