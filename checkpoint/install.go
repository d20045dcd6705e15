package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"gateloop/trace"
)

// install makes edits to the user's working tree, which holds files. The new
// content is written aside first, and then moved into place.
func (r *Repo) install(ctx context.Context, files, edits []File) error {
	if len(edits) == 0 {
		return nil
	}
	store := trace.NewStore(r.Root)
	if err := store.Prepare(); err != nil {
		return err
	}
	stage := filepath.Join(store.Dir, "applying")
	if err := errors.Join(RemoveAll(stage), os.MkdirAll(filepath.Join(stage, "new"), 0o777)); err != nil {
		return err
	}
	var writes, deletes []File
	needed := map[string]bool{} // in lower case, which some file systems do not tell apart
	for _, e := range edits {
		if e.Blob == "" {
			deletes = append(deletes, e)
			continue
		}
		writes = append(writes, e)
		for name := strings.ToLower(e.Path); name != "."; name = path.Dir(name) {
			needed[name] = needed[name] || name == strings.ToLower(e.Path)
		}
	}
	// Deletions come last, so that a kill never leaves a renamed file under neither name; unless they are in the way.
	inTheWay := func(f File) bool {
		name := strings.ToLower(f.Path)
		_, taken := needed[name]
		for ; name != "." && !taken; name = path.Dir(name) {
			taken = needed[name]
		}
		return taken
	}
	steps := slices.Concat(
		slices.DeleteFunc(slices.Clone(deletes), func(f File) bool { return !inTheWay(f) }), writes, slices.DeleteFunc(deletes, inTheWay))

	root, err := os.OpenRoot(r.Root)
	if err != nil {
		return err
	}
	defer root.Close()
	t := transaction{repo: r, root: root, stage: path.Join(trace.ContextDir, "applying"), files: files}
	err = r.extract(ctx, r.Root, filepath.Join(stage, "new"), writes, overlay(files, edits))
	for i := 0; err == nil && i < len(steps); i++ {
		err = t.step(steps[i])
	}
	if err != nil {
		if undoErr := t.rollBack(); undoErr != nil {
			return fmt.Errorf("%w; undoing the rest failed too, and your old files are in %s: %w", err, stage, undoErr)
		}
		if !errors.Is(err, ErrConflict) {
			err = fmt.Errorf("nothing was applied: %w", err)
		}
	}
	return errors.Join(err, RemoveAll(stage))
}

// transaction changes the user's files one at a time, and can undo what it has done.
type transaction struct {
	repo  *Repo
	root  *os.Root
	stage string
	files []File
	undo  []func() error
}

func (t *transaction) rollBack() (err error) {
	for _, undo := range slices.Backward(t.undo) {
		err = errors.Join(err, undo())
	}
	return err
}

func (t *transaction) step(f File) error {
	backup, fresh := path.Join(t.stage, strconv.Itoa(len(t.undo))), path.Join(t.stage, "new", f.Path)
	restore := func() error {
		return errors.Join(t.root.MkdirAll(path.Dir(f.Path), 0o777), t.root.Rename(backup, f.Path))
	}
	if f.Blob == "" {
		if err := t.root.Rename(f.Path, backup); errors.Is(err, fs.ErrNotExist) {
			return nil // outside a sparse checkout
		} else if err != nil {
			return err
		}
		t.undo = append(t.undo, restore)
		pruneFolders(t.root, f.Path)
		return nil
	}
	// What the snapshot does not list is ignored, and as much the user's as any other file.
	for dir := path.Dir(f.Path); dir != "."; dir = path.Dir(dir) {
		if info, err := t.root.Lstat(dir); err == nil && !info.IsDir() {
			return &ConflictError{[]string{dir}}
		}
	}
	old, err := t.root.Lstat(f.Path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		t.undo = append(t.undo, func() error {
			defer pruneFolders(t.root, f.Path)
			return t.root.RemoveAll(f.Path)
		})
		if err := t.root.MkdirAll(path.Dir(f.Path), 0o777); err != nil {
			return err
		}
		return t.root.Rename(fresh, f.Path)
	case err != nil:
		return err
	case old.IsDir() && hollow(filepath.Join(t.repo.Root, f.Path)):
		if err := t.root.Rename(f.Path, backup); err != nil {
			return err
		}
		t.undo = append(t.undo, restore)
		return t.step(f)
	case old.IsDir() || lookup(t.files, f.Path).Blob == "" && !(checkout{repo: t.repo, dir: t.repo.Root}).holds(f):
		return &ConflictError{[]string{f.Path}}
	}
	if old.Mode().IsRegular() && f.Mode.IsRegular() {
		if err := t.root.Chmod(fresh, keptPermissions(old.Mode().Perm(), f.Mode)); err != nil {
			return err
		}
	}
	// A second link keeps the old file in place until the new one takes over.
	if t.root.Link(f.Path, backup) != nil {
		if err := t.root.Rename(f.Path, backup); err != nil {
			return err
		}
	}
	t.undo = append(t.undo, restore)
	return t.root.Rename(fresh, f.Path)
}

// hollow reports whether a folder holds nothing but folders.
func hollow(dir string) bool {
	return filepath.WalkDir(dir, func(_ string, d fs.DirEntry, err error) error {
		if err == nil && !d.IsDir() {
			return fs.ErrExist
		}
		return err
	}) == nil
}

// keptPermissions returns a file's old permissions, made executable or not as mode says.
func keptPermissions(old fs.FileMode, mode Mode) fs.FileMode {
	switch {
	case regularMode(uint32(old)) == mode:
		return old
	case mode == ModeExecutable:
		return old | old&0o444>>2
	}
	return old &^ 0o111
}
