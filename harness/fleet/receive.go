package fleet

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"gateloop/checkpoint"
	"gateloop/harness"
	"gateloop/harness/audit"
	"gateloop/harness/config"
	"gateloop/harness/record"
	"gateloop/harness/runs"
	"gateloop/harness/runstate"
	"gateloop/trace"
)

// plainPath reports whether name stays below its folder, and is one that git and its hosts take.
func plainPath(name string) bool {
	return fs.ValidPath(name) && !strings.ContainsAny(name, "\\\x00") && !strings.Contains(strings.ToLower("/"+name), "/.git")
}

// owner returns the id of the run that a result's file belongs to: the job's own, or one of its attempts'.
func owner(job harness.Job, name string) (string, error) {
	parts, id := strings.Split(name, "/"), ""
	switch {
	case !plainPath(name):
	case len(parts) == 2 && parts[0] == "traces" && path.Ext(name) == ".json":
		id = strings.TrimSuffix(parts[1], ".json")
	case len(parts) > 2 && slices.Contains([]string{"runs", "orchestrator", "worktrees"}, parts[0]):
		id = parts[1]
	}
	attempts := max(job.Attempts, len(job.Executors))
	n, _ := strconv.Atoi(strings.TrimPrefix(id, job.ID+"."))
	inRange := attempts > 1 && n >= 1 && n <= attempts
	if id == job.ID || inRange && id == fmt.Sprintf("%s.%d", job.ID, n) {
		return id, nil
	}
	return "", fmt.Errorf("%q is no file of the run %s", name, job.ID)
}

// received reports whether the store has the record in files already.
func received(store trace.Store, id string, files map[string][]byte) bool {
	have, err := os.ReadFile(store.Record(id).Run("state.json"))
	return err == nil && bytes.Equal(have, files[path.Join("runs", id, "state.json")])
}

// receive makes a result's files the latest records of their runs. Whoever can push may have written them,
// so nothing is taken until all have proved to be records of this work that pass an audit.
func receive(ctx context.Context, repo *checkpoint.Repo, w Work, cfg config.Config, files map[string][]byte) error {
	if notice, ok := files[noticeFile]; ok {
		return errors.New(string(notice))
	}
	ids := map[string]bool{w.Job.ID: true}
	for name := range files {
		id, err := owner(w.Job, name)
		if err != nil {
			return err
		}
		ids[id] = true
	}
	store := trace.NewStore(repo.Root)
	staged := trace.Store{Dir: filepath.Join(store.Dir, "incoming", rand.Text())}
	if err := store.Prepare(); err != nil {
		return err
	}
	defer os.RemoveAll(staged.Dir)
	if err := writeAll(staged.Dir, files); err != nil {
		return err
	}
	for id := range ids {
		if err := vetRecord(ctx, staged.Record(id), w.Commit, cfg, repo.Root); err != nil {
			return fmt.Errorf("the record of %s is not taken: %w", id, err)
		}
	}
	// The job's own run comes last: once it is there, the task counts as finished.
	for _, id := range slices.Backward(slices.Sorted(maps.Keys(ids))) {
		if err := adopt(context.WithoutCancel(ctx), repo, staged.Record(id)); err != nil {
			return err
		}
	}
	return nil
}

func vetRecord(ctx context.Context, rec trace.Record, commit checkpoint.ID, cfg config.Config, root string) error {
	var state runstate.State
	var shown record.Summary
	if err := errors.Join(trace.ReadJSON(record.StateFile(rec), &state), trace.ReadJSON(rec.Orchestrator("orchestrator.json"), &shown)); err != nil {
		return err
	}
	if err := state.Reveal(root, false, cfg); err != nil {
		return err
	}
	if !sameTerms(state.Config, cfg, root) {
		return errors.New("it was made under other checks, rules or confinement than this task has")
	}
	// Later commands follow these paths.
	for _, sum := range []*record.Summary{&state.Summary, &shown} {
		paths := []string{state.Sub, sum.Artifacts.Patch, sum.Artifacts.Report, sum.Artifacts.Run, sum.Artifacts.Trace}
		for _, l := range sum.Sandbox.Leftovers {
			paths = append(paths, l.Directory, l.Bundle)
		}
		switch {
		case sum.TaskID != rec.ID || sum.BaseCommit != commit || !ended(sum):
			return errors.New("it is not that of this task, ended, on this commit")
		case state.InitScript() != "": // which `apply` would run here, unconfined
			return errors.New("it names an init_script, which no worker runs")
		case len(sum.Reviews) > 0:
			return errors.New("it claims a person's review, which no worker gives")
		case state.Flow != nil && state.Flow.Log != "", slices.ContainsFunc(paths, func(p string) bool { return p != "" && !filepath.IsLocal(p) }):
			return errors.New("it names a path outside the repository")
		}
	}
	report, err := audit.Folder(ctx, rec.Run())
	if err == nil && !report.Agrees {
		err = errors.New(report.Difference)
	}
	return err
}

// sameTerms reports whether a record's config judges as ours, of the repository at root, does, and runs nothing that ours does not.
// Stacking a branch runs a record's checks on this machine.
func sameTerms(theirs, ours config.Config, root string) bool {
	terms := func(c config.Config) []byte {
		c.AllowWrite, c.AllowRead = nil, nil
		c.Options = config.Options{FailOn: c.FailOn, Checks: c.Checks, Allow: c.Allow, Deny: c.Deny, AllowTestChanges: c.AllowTestChanges}
		data, _ := json.Marshal(c) // these types always encode
		return data
	}
	// The repository and the home folder lie elsewhere on a worker.
	home, _ := os.UserHomeDir()
	samePlace := func(there, here string) bool {
		return there == here || slices.ContainsFunc([]string{root, home}, func(dir string) bool {
			rest, under := strings.CutPrefix(here+"/", dir+"/")
			return under && there == filepath.Clean(there) && strings.HasSuffix(there+"/", "/"+rest)
		})
	}
	return bytes.Equal(terms(theirs), terms(ours)) && slices.EqualFunc(theirs.AllowWrite, ours.AllowWrite, samePlace) &&
		slices.EqualFunc(theirs.AllowRead, ours.AllowRead, samePlace) && theirs.WantsExam() == ours.WantsExam() &&
		(theirs.ExaminerCommand == "" || theirs.ExaminerCommand == ours.ExaminerCommand) &&
		(theirs.ExecutorCommand == "" || theirs.ExecutorCommand == ours.ExecutorCommand)
}

// adopt moves a staged record into the store, and the task's earlier run to the history.
func adopt(ctx context.Context, repo *checkpoint.Repo, from trace.Record) error {
	store := trace.NewStore(repo.Root)
	unlock, err := store.Lock(from.ID)
	if err != nil {
		return err
	}
	defer unlock()
	if err := runs.Retire(ctx, repo, from.ID); err != nil {
		return err
	}
	to := store.Record(from.ID)
	// Without its summary, which comes last, a record that a crash cut short is no finished run.
	parts := [][2]string{{from.Run(), to.Run()}, {from.Worktree(), to.Worktree()}, {from.Trace(), to.Trace()}, {from.Orchestrator(), to.Orchestrator()}}
	for _, part := range parts {
		if err := trace.Move(part[0], part[1]); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}
