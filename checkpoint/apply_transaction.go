package checkpoint

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"gateloop/trace"
)

// transaction changes the user's files one at a time, and can undo what it has done.
//
// The user may save a file at any moment, so no look at a file still holds when it is replaced.
// Therefore nothing is overwritten: what has a file's name is moved aside in the step that gives
// the name to another, and is looked at there, where no program finds it any more.
// It is deleted only if it is what was expected, and no program can still write to it.
type transaction struct {
	repo *Repo
	root *os.Root
	// aside is this transaction's own folder. What a kill leaves in it stays.
	aside string
	done  []swap
}

func newTransaction(r *Repo, root *os.Root) *transaction {
	name := time.Now().Format("2006-01-02T15.04.05-") + rand.Text()[:4]
	return &transaction{repo: r, root: root, aside: path.Join(trace.ContextDir, "replaced", name)}
}

// content tells one state of a file on disk from another. The zero value is that of no file.
type content struct {
	// raw names the bytes as a blob, with no conversion.
	raw  ID
	mode fs.FileMode
}

func (c content) exists() bool { return c != content{} }

func (t *transaction) contentOf(name string) (content, error) {
	info, err := t.root.Lstat(name)
	switch {
	case errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR):
		return content{}, nil
	case err != nil:
		return content{}, err
	case !info.Mode().IsRegular() && info.Mode()&fs.ModeSymlink == 0:
		return content{mode: info.Mode()}, nil
	}
	raw, err := t.repo.hashRaw(filepath.Join(t.repo.Root, name))
	if errors.Is(err, io.EOF) || errors.Is(err, fs.ErrNotExist) {
		err = &ConflictError{[]string{name}, savedSince}
	}
	return content{raw, info.Mode()}, err
}

func (t *transaction) holds(name string, want content) bool {
	got, err := t.contentOf(name)
	return err == nil && got == want
}

// swap is a file's name, and a slot in the folder aside. They trade old for fresh, of which one may be no file.
type swap struct {
	name, slot string
	old, fresh content
}

// newSwap ends the slot's name so that no test runner or compiler takes it for source.
func (t *transaction) newSwap(name string, old content) (swap, error) {
	slot := path.Join(t.aside, fmt.Sprintf("%d-%.200s.orig", len(t.done), path.Base(name)))
	return swap{name: name, slot: slot, old: old}, t.root.MkdirAll(t.aside, 0o700)
}

// put moves the file staged to name, in place of old.
func (t *transaction) put(staged, name string, old content) error {
	s, err := t.newSwap(name, old)
	if err == nil {
		s.fresh, err = t.contentOf(staged)
	}
	if err == nil {
		err = t.root.Rename(staged, s.slot)
	}
	if err != nil {
		return err
	}
	return t.do(s)
}

// remove takes away name, which holds old.
func (t *transaction) remove(name string, old content) error {
	if !old.exists() { // outside a sparse checkout
		return nil
	}
	s, err := t.newSwap(name, old)
	if err != nil {
		return err
	}
	return t.do(s)
}

func (t *transaction) do(s swap) error {
	err := t.expect(s.name, s.old, s.name) // a first look, so that a file in use is seldom moved at all
	if err == nil {
		err = t.trade(s.name, s.slot, s.old, s.fresh)
	}
	if err == nil {
		t.done = append(t.done, s)
		return nil
	}
	t.discard(s.slot, s.fresh)
	if errors.Is(err, fs.ErrExist) || errors.Is(err, fs.ErrNotExist) {
		return &ConflictError{[]string{s.name}, savedSince}
	}
	return err
}

// trade moves out from name to slot, and in from slot to name. It fails if name is taken, or gone, where it should not be.
func (t *transaction) trade(name, slot string, out, in content) error {
	defer pruneFolders(t.root, name)
	switch {
	case !in.exists():
		return t.root.Rename(name, slot)
	case out.exists():
		return exchange(t.root, slot, name)
	}
	if err := t.root.MkdirAll(path.Dir(name), 0o777); err != nil {
		return err
	}
	return renameNew(t.root, slot, name)
}

// verify makes sure that what was moved aside is what was expected, and will stay so.
func (t *transaction) verify() error {
	for _, s := range t.done {
		if err := t.expect(s.slot, s.old, s.name); err != nil {
			return err
		}
	}
	return nil
}

// expect returns a conflict in the user's file name, unless the file at holds want, and no program is writing it.
func (t *transaction) expect(at string, want content, name string) error {
	if open, _ := openForWriting(filepath.Join(t.repo.Root, at)); open {
		return &ConflictError{[]string{name}, heldOpen}
	}
	if !t.holds(at, want) {
		return &ConflictError{[]string{name}, savedSince}
	}
	return nil
}

// discard deletes a slot's file, unless it may have, or may yet get, anything but known.
func (t *transaction) discard(slot string, known content) {
	if open, sure := openForWriting(filepath.Join(t.repo.Root, slot)); sure && !open && t.holds(slot, known) {
		_ = t.root.Remove(slot) // a copy that stays does no harm
	}
}

// commit lets go of the old files.
func (t *transaction) commit() {
	for _, s := range t.done {
		t.discard(s.slot, s.old)
	}
	t.removeEmptyFolder()
}

func (t *transaction) removeEmptyFolder() {
	if t.root.Remove(t.aside) == nil {
		_ = t.root.Remove(path.Dir(t.aside))
	}
}

// rollBack brings the old files back, with whatever has been written to them.
// A file that the user has saved since it was replaced stays as they saved it.
func (t *transaction) rollBack() error {
	defer t.removeEmptyFolder()
	var left []string
	for _, s := range slices.Backward(t.done) {
		if !t.undo(s) {
			left = append(left, s.name)
		}
	}
	if len(left) > 0 {
		return fmt.Errorf("all was undone but for %s, where a save of yours or an error came between; the other versions are in %s", ListPaths(left), t.aside)
	}
	return nil
}

func (t *transaction) undo(s swap) bool {
	if t.expect(s.name, s.fresh, s.name) != nil || t.trade(s.name, s.slot, s.fresh, s.old) != nil {
		return false
	}
	defer t.discard(s.slot, s.fresh)
	return t.expect(s.slot, s.fresh, s.name) == nil
}
