package checkpoint

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// maxMetadata bounds what is read of a file in a git directory.
const maxMetadata = 256 << 20

var errNotRegular = errors.New("not a regular file")

// openRegular opens a file that an agent may have replaced. It follows no link
// at the end of the path, and does not wait on a pipe.
func openRegular(name string) (*os.File, fs.FileInfo, error) {
	f, err := os.OpenFile(name, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, nil, err
	}
	info, err := f.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = &fs.PathError{Op: "open", Path: name, Err: errNotRegular}
	}
	if err != nil {
		f.Close()
		return nil, nil, err
	}
	return f, info, nil
}

// openMetadata is openRegular for a file that is to be read whole.
func openMetadata(name string) (*os.File, fs.FileInfo, error) {
	f, info, err := openRegular(name)
	if err == nil && info.Size() > maxMetadata {
		f.Close()
		return nil, nil, &fs.PathError{Op: "read", Path: name, Err: syscall.EFBIG}
	}
	return f, info, err
}

func readRegular(name string) ([]byte, error) {
	f, info, err := openMetadata(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data := make([]byte, info.Size())
	_, err = io.ReadFull(f, data)
	return data, err
}

// readLine returns a one-line file's text, or "" if it cannot be read.
func readLine(name string) string {
	f, _, err := openRegular(name)
	if err != nil {
		return ""
	}
	defer f.Close()
	data, _ := io.ReadAll(io.LimitReader(f, 2*unix.PathMax))
	return strings.TrimRight(string(data), "\r\n")
}

// isFolder reports whether name is a folder itself, and not a link to one.
func isFolder(name string) bool {
	info, err := os.Lstat(name)
	return err == nil && info.IsDir()
}

func exists(name string) bool {
	_, err := os.Lstat(name)
	return err == nil
}

// makeFolder makes name a real folder, in place of whatever else it is.
func makeFolder(name string) error {
	if isFolder(name) {
		return nil
	}
	if err := RemoveAll(name); err != nil {
		return err
	}
	return os.MkdirAll(name, 0o777)
}

// touchUntilNewer makes a file newer than all that was written before it. It waits for the file system's clock to tick, for 20 ms at most.
func touchUntilNewer(name string) {
	written := modTime(name)
	for range 20 {
		if unix.Utimes(name, nil) != nil || modTime(name).After(written) {
			return
		}
		time.Sleep(time.Millisecond)
	}
}

// modTime returns the zero time if there is no such file.
func modTime(name string) time.Time {
	info, err := os.Lstat(name)
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}
