package checkpoint

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"syscall"
)

// exchange has two files trade names: in one step, where the file system can.
func exchange(root *os.Root, slot, name string) error {
	err := renameIn(root, slot, name, renameExchange)
	if !unsupported(err) {
		return err
	}
	old := slot + ".old"
	if err := root.Rename(name, old); err != nil {
		return err
	}
	if err := renameNew(root, slot, name); err != nil {
		return errors.Join(err, renameNew(root, old, name))
	}
	return root.Rename(old, slot)
}

// renameNew moves a file to a name that must be free.
func renameNew(root *os.Root, from, to string) error {
	err := renameIn(root, from, to, renameNoReplace)
	if !unsupported(err) {
		return err
	}
	switch err := root.Link(from, to); {
	case err == nil:
		return root.Remove(from)
	case errors.Is(err, fs.ErrExist):
		return err
	}
	return root.Rename(from, to) // the file system has no hard links either, but has just found the name free
}

func unsupported(err error) bool {
	return errors.Is(err, syscall.EINVAL) || errors.Is(err, errors.ErrUnsupported)
}

// renameIn is root.Rename with flags.
func renameIn(root *os.Root, from, to string, flags uint) error {
	fromDir, err := root.Open(path.Dir(from))
	if err != nil {
		return err
	}
	defer fromDir.Close()
	toDir, err := root.Open(path.Dir(to))
	if err != nil {
		return err
	}
	defer toDir.Close()
	if err := renameAt(int(fromDir.Fd()), path.Base(from), int(toDir.Fd()), path.Base(to), flags); err != nil {
		return &fs.PathError{Op: "write", Path: to, Err: err}
	}
	return nil
}
