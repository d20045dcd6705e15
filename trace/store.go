package trace

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// ContextDir is the one folder of a repository that Gateloop writes.
const ContextDir = ".agent-context"

// SchemaVersion is the format version of the JSON files that this release writes.
const SchemaVersion = 1

// Store is a repository's .agent-context folder.
type Store struct {
	Dir string
	// Home is the repository's folder under [StateDir]. It is empty outside git, and for a copy of a store.
	Home string
}

// NewStore returns the store of the repository at root. It creates nothing.
func NewStore(root string) Store { return Store{filepath.Join(root, ContextDir), homeOf(root)} }

// Prepare creates the store, which ignores itself. Call it before any write.
func (s Store) Prepare() error {
	if info, err := os.Lstat(s.Dir); err == nil && !info.IsDir() {
		return fmt.Errorf("%s is a link or a file, and Gateloop keeps its records there; move it away", s.Dir)
	}
	const ignoreAll = "*\n"
	ignore := filepath.Join(s.Dir, ".gitignore")
	if have, err := os.ReadFile(ignore); err == nil && string(have) == ignoreAll {
		return nil
	}
	if err := WriteFile(ignore, []byte(ignoreAll)); err != nil {
		return s.unwritable(err)
	}
	return nil
}

func (s Store) unwritable(err error) error {
	return fmt.Errorf("cannot write %s, where Gateloop keeps its records; make it writable: %w", s.Dir, err)
}

// Record returns the paths of a task's latest run.
func (s Store) Record(id string) Record { return Record{Dir: s.Dir, ID: id} }

// Find returns the record that name stands for: an id, or ID@N for the task's Nth run in the history.
func (s Store) Find(name string) (Record, error) {
	id, suffix, earlier := strings.Cut(name, "@")
	if err := CheckID(id); err != nil {
		return Record{}, err
	}
	if err := s.Restore(id); err != nil {
		return Record{}, err
	}
	r := s.Record(id)
	if earlier {
		n, _ := strconv.Atoi(suffix)
		r = s.earlier(id, n)
	}
	if _, err := os.Stat(r.Run()); err != nil {
		return Record{}, fmt.Errorf("there is no run %q here; `gateloop runs` lists them", name)
	}
	return r, nil
}

// Records lists each task's latest run and, if asked, the earlier ones.
func (s Store) Records(history bool) ([]Record, error) {
	if err := s.restoreAll(); err != nil {
		return nil, err
	}
	if info, err := os.Lstat(filepath.Join(s.Dir, "runs")); err == nil && !info.IsDir() {
		return nil, nil // what a link leads to is not ours
	}
	entries, err := os.ReadDir(filepath.Join(s.Dir, "runs"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var records []Record
	for _, e := range entries {
		if !e.IsDir() {
			continue
		}
		records = append(records, s.Record(e.Name()))
		if history {
			for _, n := range s.history(e.Name()) {
				records = append(records, s.earlier(e.Name(), n))
			}
		}
	}
	return records, nil
}

func (s Store) earlier(id string, n int) Record {
	return Record{Dir: filepath.Join(s.Dir, "history", id, Number(n)), ID: id, Earlier: n}
}

// history returns the numbers of a task's earlier runs, in order.
func (s Store) history(id string) []int {
	entries, _ := os.ReadDir(filepath.Join(s.Dir, "history", id))
	var numbers []int
	for _, e := range entries {
		if n, err := strconv.Atoi(e.Name()); err == nil {
			numbers = append(numbers, n)
		}
	}
	slices.Sort(numbers)
	return numbers
}

// Archive moves a task's latest run, whole, into the history. The caller holds the task's lock.
// A move that a crash cut short is finished by the next call.
func (s Store) Archive(id string) error {
	from := s.Record(id)
	if _, err := os.Lstat(from.Run()); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	to := s.earlier(id, 1)
	if numbers := s.history(id); len(numbers) > 0 {
		to = s.earlier(id, numbers[len(numbers)-1])
		if _, err := os.Lstat(to.Run()); err == nil {
			to = s.earlier(id, to.Earlier+1)
		}
	}
	targets := to.parts()
	for i, part := range from.parts() {
		if _, err := os.Lstat(part); errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if info, err := os.Lstat(filepath.Dir(part)); err != nil || !info.IsDir() {
			continue // what a link leads to is not ours
		}
		if err := Move(part, targets[i]); err != nil {
			return fmt.Errorf("move the earlier run of %s to the history: %w", id, err)
		}
	}
	return nil
}

// Remove deletes a record. The caller holds the task's lock.
func (s Store) Remove(r Record) error {
	root, err := os.OpenRoot(s.Dir) // no link leads out of it
	if err != nil {
		return err
	}
	defer root.Close()
	parts := r.parts()
	if r.Earlier > 0 {
		parts = []string{r.Dir}
	}
	var errs []error
	for _, part := range parts {
		errs = append(errs, root.RemoveAll(strings.TrimPrefix(part, s.Dir+string(filepath.Separator))))
	}
	return errors.Join(errs...)
}

// RemoveAll deletes the records and reports of every task, whole or not. The caller has seen that none is live.
func (s Store) RemoveAll() error {
	var errs []error
	if s.Home != "" {
		errs = append(errs, os.RemoveAll(s.Backups()))
	}
	if info, err := os.Lstat(s.Dir); err == nil && info.IsDir() {
		for _, kind := range []string{"runs", "history", "orchestrator", "traces", "tasks", "loops", "applied"} {
			errs = append(errs, os.RemoveAll(filepath.Join(s.Dir, kind)))
		}
	}
	return errors.Join(errs...)
}
