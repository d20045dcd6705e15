package toolchain

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/fnv"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"gateloop/trace"
)

// maxRead is how many bytes are read of a manifest, a lockfile or a script on disk.
const maxRead = 32 << 20

// Exists reports whether there is a file, a folder or a link on disk.
func Exists(elements ...string) bool {
	_, err := os.Lstat(filepath.Join(elements...))
	return err == nil
}

// Read returns the text of a regular file, or "".
func Read(elements ...string) string { return Head(filepath.Join(elements...), maxRead) }

// Head returns the start of a regular file, or "".
func Head(file string, size int64) string {
	if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() { // a pipe would never open
		return ""
	}
	f, err := os.Open(file)
	if err != nil {
		return ""
	}
	defer f.Close()
	data, _ := io.ReadAll(io.LimitReader(f, size))
	return string(data)
}

// Touch makes a file new to tools that go by the time.
func Touch(file string) {
	now := unix.NsecToTimeval(time.Now().UnixNano())
	_ = unix.Lutimes(file, []unix.Timeval{now, now})
}

// Stamp returns a value that changes when the file does. It covers the change time, which no program can set back.
func Stamp(info fs.FileInfo) uint64 {
	stat := info.Sys().(*syscall.Stat_t)
	return Hash("", stat.Ino, uint64(info.Size()), uint64(info.Mode()), uint64(info.ModTime().UnixNano()), uint64(changeTime(stat)))
}

// Stamps returns a text that changes when one of the files does.
func Stamps(files ...string) string {
	var stamps strings.Builder
	for _, file := range files {
		if info, err := os.Stat(file); err == nil {
			fmt.Fprintln(&stamps, file, Stamp(info))
		}
	}
	return stamps.String()
}

// Hash sums up a text and some numbers.
func Hash(s string, values ...uint64) uint64 {
	data := []byte(s)
	for _, v := range values {
		data = binary.LittleEndian.AppendUint64(data, v)
	}
	h := fnv.New64a()
	_, _ = h.Write(data)
	return h.Sum64()
}

// CopyFile creates to, which must not exist. File systems that can share blocks do. rewrite may be nil.
func CopyFile(from, to string, mode fs.FileMode, rewrite func(string) string) error {
	in, err := os.Open(from)
	if err != nil {
		return err
	}
	defer in.Close()
	var content io.Reader = in
	if rewrite != nil {
		data, err := io.ReadAll(in)
		if err != nil {
			return err
		}
		content = strings.NewReader(rewrite(string(data)))
	}
	out, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = io.Copy(out, content)
	return errors.Join(err, out.Close())
}

// LendFiles gives a folder in own those of the named files of the folder users that it lacks, as links or as copies.
// What cannot be lent is downloaded.
func LendFiles(users, own, folder string, names []string, asCopies bool) error {
	if err := os.MkdirAll(own, 0o700); err != nil {
		return err
	}
	// An agent may have left links in its cache, and a root keeps us from following them out.
	root, err := os.OpenRoot(own)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, name := range names {
		from, to := filepath.Join(users, name), filepath.Join(folder, name)
		if _, err := root.Lstat(to); !errors.Is(err, fs.ErrNotExist) || !Exists(from) || root.MkdirAll(filepath.Dir(to), 0o700) != nil {
			continue
		}
		if !asCopies {
			_ = root.Symlink(from, to)
		} else if data, err := os.ReadFile(from); err == nil {
			_ = trace.WriteFile(filepath.Join(own, to), data)
		}
	}
	return nil
}

// LendFolder gives the folder own each file of the folder users that it lacks, or has in an older version.
// Downloaded archives, which never change, are links. The rest are copies, since tools write them in place.
func LendFolder(users, own string, isArchive func(file string) bool) error {
	entries, _ := os.ReadDir(users)
	if len(entries) == 0 {
		return nil
	}
	if err := os.MkdirAll(own, 0o700); err != nil {
		return err
	}
	for _, entry := range entries {
		from, to := filepath.Join(users, entry.Name()), filepath.Join(own, entry.Name())
		var err error
		switch {
		case entry.IsDir():
			err = LendFolder(from, to, isArchive)
		case entry.Type().IsRegular() && !isArchive(from):
			err = copyIfNewer(from, to)
		default:
			err = os.Symlink(from, to)
		}
		if err != nil && !errors.Is(err, fs.ErrExist) && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) {
			return err
		}
	}
	return nil
}

func copyIfNewer(from, to string) error {
	source, err := os.Stat(from)
	if err != nil {
		return err
	}
	if old, err := os.Lstat(to); err == nil && old.Mode().IsRegular() && !source.ModTime().After(old.ModTime()) {
		return nil
	}
	return errors.Join(os.RemoveAll(to), CopyFile(from, to, source.Mode().Perm()|0o200, nil), os.Chtimes(to, source.ModTime(), source.ModTime()))
}
