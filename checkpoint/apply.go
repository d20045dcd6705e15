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

	"github.com/gofrs/flock"

	"gateloop/trace"
)

// ApplyRequest is a run's change, as its record holds it.
type ApplyRequest struct {
	// BaseCommit with BasePatch applied is the tree that the run began with:
	// BasePatch holds the user's uncommitted edits. Patch leads on from there.
	BaseCommit       ID
	BasePatch, Patch []byte
	// Branch, if set, is made instead of changing any file. Message is its
	// commit's, and Bundle the path of the agent's own commits, if it made any.
	Branch, Message, Bundle string
}

// ApplyResult says what [Repo.Apply] did.
type ApplyResult struct {
	// Files were written or deleted. There are none if the change was there already.
	Files []string `json:"files"`
	// Merged are those among them that the user had also edited.
	Merged []string `json:"merged,omitempty"`
	// Branch was made at Commit, with that many Commits on top of the base commit.
	Branch  string `json:"branch,omitempty"`
	Commit  ID     `json:"commit,omitempty"`
	Commits int    `json:"commits,omitempty"`
	// Notes say what the user should know, or has left to do.
	Notes []string `json:"notes,omitempty"`
}

// ConflictError says that nothing was applied, because of the user's own changes to Paths.
type ConflictError struct{ Paths []string }

func (e *ConflictError) Error() string {
	return "nothing was applied: the change conflicts with your own changes to " + strings.Join(e.Paths, ", ") +
		"; set them aside, or use --branch and merge that"
}

// Apply brings a change into the user's working tree, merged with what they
// have done since, or makes a branch of it. It does all of it or nothing, and
// never touches the index. If it is killed, applying again does the rest.
func (r *Repo) Apply(ctx context.Context, req ApplyRequest) (ApplyResult, error) {
	if req.Branch != "" {
		return r.branch(ctx, req)
	}
	lock := flock.New(filepath.Join(r.CacheDir, "apply.lock"))
	if err := lock.Lock(); err != nil {
		return ApplyResult{}, err
	}
	defer lock.Close()
	current, err := r.Snapshot(ctx)
	if err != nil {
		return ApplyResult{}, err
	}
	if _, err := r.TreeOf(ctx, req.BaseCommit); errors.Is(err, errMissingObject) {
		// History was rewritten and pruned. The patch may still fit the files as they are.
		req.BaseCommit, req.BasePatch = current, nil
	}
	base, result, err := r.rebuild(ctx, req)
	if err != nil {
		return ApplyResult{}, err
	}
	m, err := r.merge(ctx, base, current, result)
	if err != nil {
		return ApplyResult{}, err
	} else if len(m.conflicts) > 0 {
		return ApplyResult{}, &ConflictError{m.conflicts}
	}
	files, err := r.Files(ctx, current)
	if err != nil {
		return ApplyResult{}, err
	}
	out := ApplyResult{Merged: m.combined, Files: []string{}}
	var edits []File
	for _, e := range m.edits {
		switch {
		case within(e.Path, trace.ContextDir):
			return ApplyResult{}, fmt.Errorf("nothing was applied: the change writes %s, among Gateloop's records", e.Path)
		case e.Mode == ModeSubmodule:
			out.Notes = append(out.Notes, fmt.Sprintf("the change moves the submodule %s: run `git checkout %s` in it", e.Path, e.Blob))
		case e.Blob == "" && lookup(files, e.Path).Mode == ModeSubmodule:
			out.Notes = append(out.Notes, fmt.Sprintf("the change removes the submodule %s: finish with `git rm`", e.Path))
		default:
			edits, out.Files = append(edits, e), append(out.Files, e.Path)
		}
	}
	slices.Sort(out.Files)
	if err := r.install(ctx, files, edits); err != nil {
		return ApplyResult{}, err
	}
	return out, nil
}

// rebuild returns the trees before and after a change.
func (r *Repo) rebuild(ctx context.Context, req ApplyRequest) (base, result ID, err error) {
	if base, err = r.PatchTree(ctx, req.BaseCommit, req.BasePatch); err == nil {
		result, err = r.PatchTree(ctx, base, req.Patch)
	}
	if err != nil {
		return "", "", fmt.Errorf("nothing was applied: the patch does not fit the commit that the run began at, or that commit is gone: %w", err)
	}
	return base, result, nil
}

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
	if err := errors.Join(removeAll(stage), os.MkdirAll(filepath.Join(stage, "new"), 0o777)); err != nil {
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
	err = r.extract(ctx, filepath.Join(stage, "new"), writes, overlay(files, edits))
	for i := 0; err == nil && i < len(steps); i++ {
		err = t.step(steps[i])
	}
	if err != nil {
		if undoErr := t.rollBack(); undoErr != nil {
			return fmt.Errorf("%w; undoing the rest failed too, and your old files are in %s: %w", err, stage, undoErr)
		}
		if conflict := new(ConflictError); !errors.As(err, &conflict) {
			err = fmt.Errorf("nothing was applied: %w", err)
		}
	}
	return errors.Join(err, removeAll(stage))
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
