package checkpoint

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"path"
	"strings"
	"syscall"
	"time"
)

// maxLinks bounds the chain of links that one look-up follows.
const maxLinks = 40

// ReadFile returns the content of a path in a tree, or in a commit's. It does
// not follow links: a link's content is its target. The error is
// fs.ErrNotExist if there is no such file.
func (s *Store) ReadFile(ctx context.Context, tree ID, name string) ([]byte, error) {
	f, err := treeFS{ctx, s, tree}.find(name, false, false)
	if err == nil && f.IsDir() {
		err = &fs.PathError{Op: "read", Path: name, Err: fs.ErrNotExist}
	}
	if err != nil {
		return nil, err
	}
	return f.content()
}

// FS returns a view of a tree that reads objects as they are asked for. It
// follows the links that stay inside the tree. A submodule is an empty folder.
func (s *Store) FS(ctx context.Context, tree ID) fs.FS { return treeFS{ctx, s, tree} }

type treeFS struct {
	ctx   context.Context
	store *Store
	tree  ID
}

// find looks name up, following links to folders on the way and at the end as asked.
func (t treeFS) find(name string, onTheWay, atTheEnd bool) (treeEntry, error) {
	fail := func(err error) (treeEntry, error) {
		return treeEntry{}, &fs.PathError{Op: "open", Path: name, Err: err}
	}
	if !validPath(name) && name != "." {
		if fs.ValidPath(name) {
			return fail(fs.ErrNotExist)
		}
		return fail(errors.Join(fs.ErrInvalid, fs.ErrNotExist))
	}
	stack, parts := []File{{Blob: t.tree, Mode: modeDir}}, strings.Split(name, "/")
	for links := 0; len(parts) > 0; {
		part, top := parts[0], stack[len(stack)-1]
		parts = parts[1:]
		switch {
		case top.Mode != modeDir || part == ".." && len(stack) == 1:
			return fail(fs.ErrNotExist)
		case part == "..":
			stack = stack[:len(stack)-1]
			continue
		case part == "." || part == "":
			continue
		}
		entries, err := t.store.folder(t.ctx, top.Blob)
		if err != nil {
			return fail(err)
		}
		f := lookup(entries, part)
		if f.Blob == "" {
			return fail(fs.ErrNotExist)
		}
		if follow := onTheWay && (len(parts) > 0 || atTheEnd); f.Mode != ModeSymlink || !follow {
			stack = append(stack, f)
			continue
		}
		target, err := t.store.ReadBlob(t.ctx, f.Blob)
		if err != nil {
			return fail(err)
		}
		if links++; links > maxLinks || path.IsAbs(string(target)) {
			return fail(fs.ErrNotExist)
		}
		parts = append(strings.Split(string(target), "/"), parts...)
	}
	f := stack[len(stack)-1]
	return treeEntry{t, File{path.Base(name), f.Blob, f.Mode}}, nil
}

func (t treeFS) Open(name string) (fs.File, error) {
	e, err := t.find(name, true, true)
	if err != nil {
		return nil, err
	}
	var data []byte
	var children []File
	if !e.IsDir() {
		data, err = e.content()
	} else if e.file.Mode == modeDir {
		children, err = t.store.folder(t.ctx, e.file.Blob)
	}
	if err != nil {
		return nil, err
	}
	return &treeFile{bytes.NewReader(data), e, children}, nil
}

func (t treeFS) Stat(name string) (fs.FileInfo, error)  { return asInfo(t.find(name, true, true)) }
func (t treeFS) Lstat(name string) (fs.FileInfo, error) { return asInfo(t.find(name, true, false)) }

func asInfo(e treeEntry, err error) (fs.FileInfo, error) {
	if err != nil {
		return nil, err
	}
	return e, nil
}

func (t treeFS) ReadLink(name string) (string, error) {
	e, err := t.find(name, true, false)
	if err != nil {
		return "", err
	}
	if e.file.Mode != ModeSymlink {
		return "", &fs.PathError{Op: "readlink", Path: name, Err: fs.ErrInvalid}
	}
	target, err := e.content()
	return string(target), err
}

// treeEntry is a file or folder of a tree, as an fs.FileInfo. Only its Size reads an object.
type treeEntry struct {
	fs   treeFS
	file File // with its name for a path
}

func (e treeEntry) content() ([]byte, error) { return e.fs.store.ReadBlob(e.fs.ctx, e.file.Blob) }
func (e treeEntry) IsDir() bool              { return e.file.Mode == modeDir || e.file.Mode == ModeSubmodule }
func (e treeEntry) Name() string             { return e.file.Path }
func (treeEntry) ModTime() time.Time         { return time.Time{} }
func (treeEntry) Sys() any                   { return nil }

func (e treeEntry) Size() int64 {
	if e.IsDir() {
		return 0
	}
	data, _ := e.content()
	return int64(len(data))
}

func (e treeEntry) Mode() fs.FileMode {
	switch {
	case e.IsDir():
		return fs.ModeDir | 0o755
	case e.file.Mode == ModeSymlink:
		return fs.ModeSymlink | 0o777
	}
	return fs.FileMode(e.file.Mode).Perm()
}

// treeFile is an open treeEntry.
type treeFile struct {
	*bytes.Reader
	entry treeEntry
	// unlisted is what ReadDir has yet to return.
	unlisted []File
}

func (f *treeFile) Stat() (fs.FileInfo, error) { return f.entry, nil }
func (*treeFile) Close() error                 { return nil }

func (f *treeFile) Read(p []byte) (int, error) {
	if f.entry.IsDir() {
		return 0, &fs.PathError{Op: "read", Path: f.entry.Name(), Err: syscall.EISDIR}
	}
	return f.Reader.Read(p)
}

func (f *treeFile) ReadDir(n int) (entries []fs.DirEntry, err error) {
	switch {
	case !f.entry.IsDir():
		return nil, &fs.PathError{Op: "readdir", Path: f.entry.Name(), Err: syscall.ENOTDIR}
	case n > 0 && len(f.unlisted) == 0:
		return nil, io.EOF
	}
	for ; len(f.unlisted) > 0 && (n <= 0 || len(entries) < n); f.unlisted = f.unlisted[1:] {
		entries = append(entries, fs.FileInfoToDirEntry(treeEntry{f.entry.fs, f.unlisted[0]}))
	}
	return entries, nil
}
