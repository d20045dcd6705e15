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
	"strings"

	"gateloop/trace"
)

// stageDir is where new content is written before it is moved into place. It never holds a file of the user's.
const stageDir = trace.ContextDir + "/applying"

// installation makes edits to the user's working tree.
type installation struct {
	repo *Repo
	// tree is the snapshot that the edits were made for, and files are its files.
	tree         ID
	files, edits []File
	renamed      map[string]string
	// wholeTree says that the edits are stale once any file has changed, not only one of theirs.
	wholeTree bool

	// found is how the snapshot's files that are edited looked on disk.
	found map[string]content
}

func (in *installation) run(ctx context.Context) error {
	if err := trace.NewStore(in.repo.Root).Prepare(); err != nil {
		return err
	}
	root, err := os.OpenRoot(in.repo.Root)
	if err != nil {
		return err
	}
	defer root.Close()
	t := newTransaction(in.repo, root)
	stage := filepath.Join(in.repo.Root, stageDir)
	defer func() { _ = RemoveAll(stage) }() // the next apply starts by removing it
	if err = errors.Join(RemoveAll(stage), os.MkdirAll(filepath.Join(stage, "new"), 0o777)); err == nil {
		err = in.stage(ctx, t)
	}
	if err == nil {
		err = in.move(t)
	}
	if err == nil {
		t.commit()
		return nil
	}
	if undoErr := t.rollBack(); undoErr != nil {
		return fmt.Errorf("%s; %w", err.Error(), undoErr) // no conflict any more, as something was applied
	}
	if !errors.Is(err, ErrConflict) {
		err = fmt.Errorf("nothing was applied: %w", err)
	}
	return err
}

// stage notes what is on disk, and writes the new content aside.
// The snapshot that it ends with shows that what it noted is what the edits were made for.
func (in *installation) stage(ctx context.Context, t *transaction) (err error) {
	r := in.repo
	in.found = map[string]content{}
	for _, e := range in.edits {
		if lookup(in.files, e.Path).Blob == "" {
			continue
		}
		if in.found[e.Path], err = t.contentOf(e.Path); err != nil {
			return err
		}
	}
	writes := slices.DeleteFunc(slices.Clone(in.edits), func(f File) bool { return f.Blob == "" })
	if err := r.extract(ctx, r.Root, filepath.Join(r.Root, stageDir, "new"), writes, overlay(in.files, in.edits)); err != nil {
		return err
	}
	filterErr := in.keepFiltered(ctx) // which may come of a save
	if err := in.stillCurrent(ctx); err != nil {
		return err
	}
	return filterErr
}

func (in *installation) stillCurrent(ctx context.Context) error {
	now, err := in.repo.Snapshot(ctx)
	if err != nil {
		return err
	}
	for _, left := range in.repo.LeftOut(now) { // for which the snapshot has what was committed
		if _, edited := in.found[left.Path]; edited {
			return &ConflictError{[]string{left.Path}, notTaken}
		}
	}
	changes, err := in.repo.Diff(ctx, in.tree, now)
	var saved []string
	for _, c := range changes {
		_, edited := in.found[c.Path]
		_, editedOld := in.found[c.OldPath]
		if in.wholeTree || edited || editedOld {
			saved = append(saved, c.Path)
		}
	}
	if len(saved) > 0 {
		return &ConflictError{saved, savedSince}
	}
	return err
}

// move brings the staged files into place.
func (in *installation) move(t *transaction) error {
	for _, f := range inOrder(in.edits) {
		var err error
		if f.Blob == "" {
			err = t.remove(f.Path, in.found[f.Path])
		} else {
			err = in.write(t, f)
		}
		if err != nil {
			return err
		}
	}
	return t.verify()
}

// inOrder puts deletions last, so that a kill never leaves a renamed file under neither name; unless they are in the way.
func inOrder(edits []File) []File {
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
	inTheWay := func(f File) bool {
		name := strings.ToLower(f.Path)
		_, taken := needed[name]
		for ; name != "." && !taken; name = path.Dir(name) {
			taken = needed[name]
		}
		return taken
	}
	first := slices.DeleteFunc(slices.Clone(deletes), func(f File) bool { return !inTheWay(f) })
	return slices.Concat(first, writes, slices.DeleteFunc(deletes, inTheWay))
}

func (in *installation) write(t *transaction, f File) error {
	fresh, old := path.Join(stageDir, "new", f.Path), in.found[f.Path]
	if old.exists() {
		if old.mode.IsRegular() && f.Mode.IsRegular() {
			if err := t.root.Chmod(fresh, keptPermissions(old.mode.Perm(), f.Mode)); err != nil {
				return err
			}
		}
		return t.put(fresh, f.Path, old)
	}
	// What the snapshot does not list is ignored, and as much the user's as any other file.
	for dir := path.Dir(f.Path); dir != "."; dir = path.Dir(dir) {
		if info, err := t.root.Lstat(dir); err == nil && !info.IsDir() {
			return &ConflictError{[]string{dir}, overlapping}
		}
	}
	there, err := t.contentOf(f.Path)
	switch {
	case err != nil:
		return err
	case there.mode.IsDir() && removeEmptyFolders(t.root, f.Path):
		there = content{}
	case there.exists() && there.raw != f.Blob:
		return &ConflictError{[]string{f.Path}, overlapping}
	}
	return t.put(fresh, f.Path, there)
}

// removeEmptyFolders removes a folder that holds nothing but folders.
func removeEmptyFolders(root *os.Root, name string) bool {
	var folders []string
	err := fs.WalkDir(root.FS(), name, func(name string, d fs.DirEntry, err error) error {
		if folders = append(folders, name); err == nil && !d.IsDir() {
			return fs.ErrExist
		}
		return err
	})
	slices.Reverse(folders)
	return err == nil && !slices.ContainsFunc(folders, func(name string) bool { return root.Remove(name) != nil })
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
