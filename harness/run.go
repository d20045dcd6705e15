package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"

	"gateloop/checkpoint"
	"gateloop/evidence"
	"gateloop/evidence/checks"
	"gateloop/executor"
	"gateloop/harness/config"
	"gateloop/harness/flow"
	"gateloop/harness/judge"
	"gateloop/harness/prompt"
	"gateloop/harness/record"
	"gateloop/internal/secret"
	"gateloop/trace"
	"gateloop/trace/chain"
)

// run is one sitting of a run: from its start, or from a resume, to its next ending.
type run struct {
	repo     *checkpoint.Repo
	store    trace.Store
	record   trace.Record
	state    *State
	trace    *trace.Trace
	progress Progress
	journal  *record.Journal
	// clock is when Elapsed was last brought up to date.
	clock time.Time

	// executor and session are orchestrate's, and cast and log a workflow's.
	cast     *cast
	log      *flow.Log
	executor *executor.Executor
	session  session
	// ownFiles are the globs of what the executors write for themselves.
	ownFiles []string
	judge    *judge.Judge
	mask     *secret.Masker
	// checks are those that every change gets.
	checks []checks.Check
	space  *workspace

	packed  string
	context *evidence.Context
	// patch leads from the base tree to Summary.Tree.
	patch []byte
	// secretFiles are the uncommitted files that the record leaves out for their secrets.
	secretFiles []string
}

func newRun(repo *checkpoint.Repo, s *State, progress Progress) *run {
	cfg := s.Config.From(repo.Root)
	repo.PassToFilters(cfg.PassEnv, cfg.AllowRead) // saving a crashed run's edits needs no judge
	store := trace.NewStore(repo.Root)
	return &run{
		repo: repo, store: store, record: store.Record(s.Summary.TaskID), state: s, progress: progress,
		clock: time.Now(), mask: s.masker(repo.Root),
	}
}

// start begins a run. All that can be refused is refused before the task's earlier run is moved away.
func start(ctx context.Context, repo *checkpoint.Repo, s *State, progress Progress) (*record.Summary, error) {
	if err := CheckChosenID(s.Summary.TaskID, s.Summary.Task); err != nil {
		return nil, err
	}
	r := newRun(repo, s, progress)
	if err := r.chooseExecutor(ctx); err != nil {
		return nil, err
	}
	unlock, err := r.store.Lock(r.record.ID)
	if err != nil {
		return nil, err
	}
	defer unlock()
	forgetStop(r.record)
	r.store.BackupNew()
	if err := r.fixBase(ctx); err != nil {
		return nil, err
	}
	if err := r.prepare(ctx); err != nil {
		return nil, err
	}
	if err := Retire(ctx, repo, r.record.ID); err != nil {
		return nil, err
	}
	if err := r.openRecord(ctx); err != nil {
		return nil, err
	}
	return r.sit(ctx)
}

// fixBase takes what the user sees as the tree to start from.
func (r *run) fixBase(ctx context.Context) error {
	s, sum := r.state, &r.state.Summary
	tree, err := r.repo.Snapshot(ctx)
	if err != nil {
		return fmt.Errorf("read the working tree: %w", err)
	}
	sum.Base, sum.BaseCommit = cmp.Or(s.BaseRef, string(r.repo.Head)), r.repo.Head
	sum.BaseTree, sum.Tree, s.Judged, s.Accepted, s.PassStart = tree, tree, tree, tree, tree
	if s.BaseRef != "" {
		base, err := r.repo.MergeBase(ctx, s.BaseRef)
		if err != nil {
			return err
		}
		s.Judged, s.JudgedCommit = base.Tree, base.Commit
	}
	return nil
}

// prepare makes the judge, and refuses checks whose program is missing.
func (r *run) prepare(ctx context.Context) (err error) {
	s := r.state
	task := evidence.Task{Text: s.Summary.Task, Type: s.Summary.Type}
	if r.judge, err = judge.New(r.repo, s.Judged, task, s.Config); err != nil {
		return err
	}
	r.judge.Policy.NeedsChange = true
	if s.Flow != nil {
		r.setPolicy()
		r.judge.Mask = r.cast.masker(s.environ())
	}
	r.mask = r.judge.Mask
	if s.Workflow.Ungated {
		return nil
	}
	r.checks = r.judge.Checks(ctx, nil)
	return r.judge.Runner.Preflight(ctx, r.checks)
}

func (r *run) chooseExecutor(ctx context.Context) (err error) {
	if pool := r.state.pool; pool != nil && pool.Admission != nil {
		if err := pool.Admission.AdmitRun(r.state); err != nil {
			return err
		}
	}
	if r.state.Flow != nil {
		return r.castWorkflow(ctx)
	}
	if r.executor, err = r.newExecutor(ctx, r.state.Config); err == nil {
		r.state.Summary.Executor, r.ownFiles = r.executor.Name, r.executor.OwnFiles()
	}
	return err
}

func (r *run) newExecutor(ctx context.Context, cfg config.Config) (*executor.Executor, error) {
	s, o := r.state, cfg.ExecutorOptions()
	o.Transcript, o.Repo, o.StartDir = s.Transcript, r.repo.Root, s.StartDir
	if s.pool != nil && s.pool.Admission != nil {
		if err := s.pool.Admission.AdmitExecutor(o); err != nil {
			return nil, err
		}
	}
	e, err := executor.New(ctx, o)
	if err != nil {
		return nil, err
	}
	s.Summary.Unscripted = o.Name == "mock" && o.Command == "" && o.MockScript == ""
	return e, errors.Join(r.checkBudgets(e), e.CheckTask(s.Summary.Task))
}

// openRecord writes what a crash from here on must find.
func (r *run) openRecord(ctx context.Context) error {
	sum := &r.state.Summary
	sum.StartedAt = time.Now().UTC()
	sum.Sandbox.Mode = r.state.Config.Checkpoint
	sum.Artifacts = record.ArtifactsOf(r.record)
	r.trace = trace.NewTrace(r.record.ID, sum.Task, sum.Executor)

	if err := r.writeUncommitted(ctx); err != nil {
		return err
	}
	if err := r.export(ctx, sum.BaseTree); err != nil {
		return err
	}
	if err := r.save(); err != nil {
		return err
	}
	return r.report()
}

// sit plays the workflow to an ending. Whatever the ending, it leaves the patch and the record, and no worktree.
func (r *run) sit(ctx context.Context) (*record.Summary, error) {
	ctx, done := r.heedStop(ctx)
	defer done()
	r.journal, _ = record.OpenJournal(r.record) // a run can do without

	r.space = &workspace{dir: r.repo.Root}
	err := r.state.pool.starting(ctx, func() error {
		var setup errgroup.Group
		setup.Go(func() error { return r.openWorkspace(ctx) })
		setup.Go(func() error { return r.pack(ctx) })
		if base := r.state.Summary.BaseTree; r.repo.Head != "" {
			setup.Go(func() error { _ = r.repo.PinHead(ctx, base); return nil }) // it matters only if the user prunes
		}
		return setup.Wait()
	})
	if err == nil {
		err = r.openStory()
	}
	started := err == nil
	if started {
		stopWatching := r.watchRecord(ctx)
		err = r.play(ctx)
		stopWatching()
	}

	if ctx.Err() != nil && !r.state.Cursor.Ended() {
		err = ctx.Err()
	}
	if errors.Is(err, context.Canceled) && StopAsked(r.record) != "" {
		err = ErrStopped
		r.journal.Add(r.state.iteration(), string(Warning), err.Error(), false)
	}
	r.journal.Close()
	err = errors.Join(err, r.finish(context.WithoutCancel(ctx), err), r.log.Close())
	if !started && r.state.iteration() == 0 && ctx.Err() == nil {
		return nil, err
	}
	return &r.state.Summary, errors.Join(err, r.applyIfAsked(ctx))
}

// export makes tree the run's result so far, and writes the patch to it.
func (r *run) export(ctx context.Context, tree checkpoint.ID) (err error) {
	sum := &r.state.Summary
	if r.patch, err = r.repo.Patch(ctx, sum.BaseTree, tree); err != nil {
		return fmt.Errorf("export the patch: %w", err)
	}
	changes, err := r.repo.Diff(ctx, sum.BaseTree, tree)
	if err != nil {
		return fmt.Errorf("export the patch: %w", err)
	}
	r.maskFileNames()
	if err := errors.Join(trace.WriteFile(record.PatchFile(r.record), r.patch), record.WriteMaskedPatch(r.record, r.patch, r.mask)); err != nil {
		return err
	}
	sum.Tree, sum.ChangedFiles, sum.PatchSHA256 = tree, r.masked(evidence.PathsOf(changes)), chain.Digest(r.patch)
	return nil
}

func (r *run) save() error {
	r.tick()
	r.mendRecord()
	if err := r.state.Save(r.record); err != nil {
		return err
	}
	_ = r.store.Backup(r.record.ID, max(r.state.iteration()-1, 1)) // the record itself is whole
	return nil
}

// tick brings Elapsed up to date.
func (r *run) tick() {
	now := time.Now()
	r.state.Elapsed += now.Sub(r.clock)
	r.clock = now
}

// report writes the files that show the run as a whole.
func (r *run) report() error {
	return errors.Join(trace.WriteJSON(r.record.Trace(), r.trace), r.state.Summary.Write(r.record))
}

// relative keeps the checkout's path out of what an agent reads.
func (r *run) relative(s string) string {
	if r.inPlace() {
		return s
	}
	return prompt.Relative(s, r.space.dir, filepath.Clean(r.repo.Root))
}
