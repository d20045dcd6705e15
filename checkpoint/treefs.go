package checkpoint

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"path"
	"strings"
	"time"
)

// maxLinks bounds the chain of links that one look-up follows.
const maxLinks = 40

// ReadFile returns the content of a path in a tree, or in a commit's. It does
// not follow links: a link's content is its target. The error is
// fs.ErrNotExist if there is no such file.
func (r *Repo) ReadFile(ctx context.Context, tree ID, name string) ([]byte, error) {
	f, err := treeFS{ctx, r, tree}.find(name, false, false)
	if err == nil && (f.Mode == modeDir || f.Mode == ModeSubmodule) {
		err = &fs.PathError{Op: "read", Path: name, Err: fs.ErrNotExist}
	}
	if err != nil {
		return nil, err
	}
	return r.ReadBlob(ctx, f.Blob)
}

// FS returns a view of a tree that reads objects as they are asked for. It
// follows the links that stay inside the tree. A submodule is an empty folder.
func (r *Repo) FS(ctx context.Context, tree ID) fs.FS { return treeFS{ctx, r, tree} }

type treeFS struct {
	ctx  context.Context
	repo *Repo
	tree ID
}

// find looks name up, following links to folders on the way and at the end as asked.
func (t treeFS) find(name string, onTheWay, atTheEnd bool) (treeInfo, error) {
	fail := func(err error) (treeInfo, error) { return treeInfo{}, &fs.PathError{Op: "open", Path: name, Err: err} }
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
		entries, err := t.repo.folder(t.ctx, top.Blob)
		if err != nil {
			return fail(err)
		}
		f := lookup(entries, part)
		if f.Blob == "" {
			return fail(fs.ErrNotExist)
		}
		if f.Mode != ModeSymlink || !onTheWay || len(parts) == 0 && !atTheEnd {
			stack = append(stack, f)
			continue
		}
		target, err := t.repo.ReadBlob(t.ctx, f.Blob)
		if err != nil {
			return fail(err)
		}
		if links++; links > maxLinks || path.IsAbs(string(target)) {
			return fail(fs.ErrNotExist)
		}
		parts = append(strings.Split(string(target), "/"), parts...)
	}
	f := stack[len(stack)-1]
	return treeInfo{t, path.Base(name), f.Blob, f.Mode}, nil
}

func (t treeFS) Open(name string) (fs.File, error) {
	f, err := t.find(name, true, true)
	if err != nil {
		return nil, err
	}
	if !f.IsDir() {
		data, err := t.repo.ReadBlob(t.ctx, f.Blob)
		if err != nil {
			return nil, err
		}
		return &treeFile{info: f, Reader: bytes.NewReader(data)}, nil
	}
	dir := &treeDir{info: f}
	if f.Mode == modeDir {
		entries, err := t.repo.folder(t.ctx, f.Blob)
		if err != nil {
			return nil, err
		}
		for _, e := range entries {
			dir.rest = append(dir.rest, fs.FileInfoToDirEntry(fileInfo{treeInfo{t, e.Path, e.Blob, e.Mode}}))
		}
	}
	return dir, nil
}

func (t treeFS) Stat(name string) (fs.FileInfo, error)  { return asInfo(t.find(name, true, true)) }
func (t treeFS) Lstat(name string) (fs.FileInfo, error) { return asInfo(t.find(name, true, false)) }

func (t treeFS) ReadLink(name string) (string, error) {
	f, err := t.find(name, true, false)
	if err != nil {
		return "", err
	}
	if f.Mode != ModeSymlink {
		return "", &fs.PathError{Op: "readlink", Path: name, Err: fs.ErrInvalid}
	}
	target, err := t.repo.ReadBlob(t.ctx, f.Blob)
	return string(target), err
}

// treeInfo is what a look-up finds.
type treeInfo struct {
	fs   treeFS
	name string
	Blob ID
	Mode Mode
}

func (f treeInfo) IsDir() bool { return f.Mode == modeDir || f.Mode == ModeSubmodule }

// fileInfo is a treeInfo as an fs.FileInfo. Only its Size reads an object.
type fileInfo struct{ treeInfo }

func asInfo(f treeInfo, err error) (fs.FileInfo, error) {
	if err != nil {
		return nil, err
	}
	return fileInfo{f}, nil
}

func (f fileInfo) Name() string     { return f.name }
func (fileInfo) ModTime() time.Time { return time.Time{} }
func (fileInfo) Sys() any           { return nil }

func (f fileInfo) Size() int64 {
	if f.IsDir() {
		return 0
	}
	data, _ := f.fs.repo.ReadBlob(f.fs.ctx, f.Blob)
	return int64(len(data))
}

func (f fileInfo) Mode() fs.FileMode {
	switch {
	case f.IsDir():
		return fs.ModeDir | 0o755
	case f.treeInfo.Mode == ModeSymlink:
		return fs.ModeSymlink | 0o777
	}
	return fs.FileMode(f.treeInfo.Mode).Perm()
}

type treeFile struct {
	info treeInfo
	*bytes.Reader
}

func (f *treeFile) Stat() (fs.FileInfo, error) { return fileInfo{f.info}, nil }
func (*treeFile) Close() error                 { return nil }

type treeDir struct {
	info treeInfo
	rest []fs.DirEntry
}

func (d *treeDir) Stat() (fs.FileInfo, error) { return fileInfo{d.info}, nil }
func (*treeDir) Close() error                 { return nil }

func (d *treeDir) Read([]byte) (int, error) {
	return 0, &fs.PathError{Op: "read", Path: d.info.name, Err: errors.New("is a directory")}
}

func (d *treeDir) ReadDir(n int) ([]fs.DirEntry, error) {
	if n > 0 && len(d.rest) == 0 {
		return nil, io.EOF
	}
	if n <= 0 || n > len(d.rest) {
		n = len(d.rest)
	}
	entries := d.rest[:n:n]
	d.rest = d.rest[n:]
	return entries, nil
}
