package trace

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// `git clean -x` deletes the whole store. So each task that an agent has worked on has a backup in the store's Home,
// made of hard links where both are on one file system.
//
// The task's lock file tells the two kinds of deletion apart. Where that is gone too, the store was wiped, and the
// backup is brought back. While it is there, a file that is missing was meant to go, and leaves the backup as well.

// Backups returns the folder that holds them all, or "" for a store that has no Home.
func (s Store) Backups() string {
	if s.Home == "" {
		return ""
	}
	return filepath.Join(s.Home, "records")
}

func (s Store) backup(id string) string { return filepath.Join(s.Backups(), id) }

func (s Store) hasBackup(id string) bool { return s.Home != "" && exists(s.backup(id)) }

// Wiped reports whether a task's records were deleted with the whole store, and wait in their backup.
func (s Store) Wiped(id string) bool {
	return (!exists(s.lockPath(id)) || !exists(filepath.Join(s.Dir, "runs"))) && s.hasBackup(id)
}

// Restore brings a wiped task's records back. It replaces no file, so it needs no lock.
func (s Store) Restore(id string) error {
	if !s.Wiped(id) {
		return nil
	}
	if err := s.Prepare(); err != nil {
		return err
	}
	for name := range regularFiles(s.backup(id), nil, s.backup(id)) {
		err := duplicate(filepath.Join(s.backup(id), name), filepath.Join(s.Dir, name))
		if err != nil && !errors.Is(err, fs.ErrExist) && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("bring back the record of %s from %s: %w", id, s.backup(id), err)
		}
	}
	return s.makeLockFile(id)
}

func (s Store) restoreAll() error {
	if s.Home == "" {
		return nil
	}
	var errs []error
	for _, id := range folders(s.Backups()) {
		errs = append(errs, s.Restore(id))
	}
	return errors.Join(errs...)
}

// BackupNew backs up the agents' runs that have no backup yet: those of an earlier release, or of a repository that was copied.
func (s Store) BackupNew() {
	for _, id := range folders(filepath.Join(s.Dir, "runs")) {
		if !s.hasBackup(id) && exists(s.Record(id).Journal()) && !s.Live(id) && s.MakeHome() == nil {
			_ = s.Backup(id, 0) // the record itself is whole
		}
	}
}

// Backup brings a task's backup up to date. The caller holds the task's lock.
// With an iteration from above 0, it passes over the history and the earlier iterations, which a live run is done with.
func (s Store) Backup(id string, from int) error {
	if s.Home == "" {
		return nil
	}
	if err := s.Restore(id); err != nil {
		return err
	}
	settled := func(name string) bool {
		number, isIteration := strings.CutPrefix(name, filepath.Join("runs", id, "iterations")+string(filepath.Separator))
		n, _ := strconv.Atoi(number)
		isEarlier := isIteration && n > 0 && n < from
		return isEarlier || from > 0 && name == filepath.Join("history", id)
	}
	kept := regularFiles(s.backup(id), settled, s.backup(id))
	have := regularFiles(s.Dir, settled, append(s.Record(id).parts(), filepath.Join(s.Dir, "history", id))...)
	if s.Wiped(id) {
		return s.Restore(id) // it has happened just now
	}
	var errs []error
	for name, old := range kept {
		if now, ok := have[name]; ok && unchanged(old, now) {
			delete(have, name)
		} else {
			errs = append(errs, os.Remove(filepath.Join(s.backup(id), name)))
		}
	}
	for name := range have {
		errs = append(errs, duplicate(filepath.Join(s.Dir, name), filepath.Join(s.backup(id), name)))
	}
	return errors.Join(errs...)
}

// unchanged reports whether a file of a backup is a hard link to the store's, or a copy of it that is up to date.
func unchanged(kept, now fs.FileInfo) bool {
	if kept.Sys().(*syscall.Stat_t).Dev == now.Sys().(*syscall.Stat_t).Dev {
		return os.SameFile(kept, now)
	}
	return kept.Size() == now.Size() && kept.ModTime().Equal(now.ModTime())
}

// Destroy deletes the store with its Home.
func (s Store) Destroy() error { return errors.Join(os.RemoveAll(s.Home), os.RemoveAll(s.Dir)) }

// regularFiles lists the files at or below the given paths, by their names under root. It follows no link.
func regularFiles(root string, skip func(folder string) bool, paths ...string) map[string]fs.FileInfo {
	files := map[string]fs.FileInfo{}
	for _, path := range paths {
		_ = filepath.WalkDir(path, func(at string, d fs.DirEntry, err error) error {
			if err != nil {
				return nil
			}
			name := strings.TrimPrefix(at, root+string(filepath.Separator))
			if d.IsDir() && (skip != nil && skip(name) || exists(filepath.Join(at, ".git"))) { // a checkout is no record
				return fs.SkipDir
			}
			if info, err := d.Info(); err == nil && info.Mode().IsRegular() {
				files[name] = info
			}
			return nil
		})
	}
	return files
}

// duplicate makes a new file to: a hard link to from, or else a copy with the same time.
func duplicate(from, to string) error {
	if exists(to) {
		return fs.ErrExist
	}
	if err := MakeDir(filepath.Dir(to)); err != nil {
		return err
	}
	if err := os.Link(from, to); err == nil || errors.Is(err, fs.ErrExist) {
		return err
	}
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	info, err := source.Stat()
	if err != nil {
		return err
	}
	f, err := Create(to)
	if err != nil {
		return err
	}
	if _, err = io.Copy(f, source); err == nil {
		err = os.Chtimes(f.Name(), info.ModTime(), info.ModTime())
	}
	if err != nil || exists(to) {
		f.Discard()
		return err
	}
	return f.Commit()
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// folders returns the names of the folders in dir. What a link leads to is not ours.
func folders(dir string) (names []string) {
	if info, err := os.Lstat(dir); err != nil || !info.IsDir() {
		return nil
	}
	entries, _ := os.ReadDir(dir)
	for _, e := range slices.DeleteFunc(entries, func(e fs.DirEntry) bool { return !e.IsDir() }) {
		names = append(names, e.Name())
	}
	return names
}
