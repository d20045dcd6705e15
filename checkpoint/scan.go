package checkpoint

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"
)

// fileState is what lies at a path. The zero value is nothing.
type fileState struct {
	mode Mode
	stat stat
	size int64
}

// stray is something on disk that the index does not list. For a folder, it lists nothing inside either.
type stray struct {
	path string
	fileState
}

// scanner walks the folders that an index names, and no others. It opens each
// from its parent and follows no link, so it never leaves the tree.
//
// Git cannot do this job: it waits for ever on a pipe called .gitignore, names no pipe, and passes over a folder that it cannot read.
type scanner struct {
	root  string
	index *index
	// own says that the tree is Gateloop's, so that locked folders may be unlocked.
	own bool

	ctx   context.Context
	group errgroup.Group
	// seen holds what lies at the path of each file in the index.
	seen []fileState

	mu     sync.Mutex
	strays []stray
}

// scan compares the tree at root with an index. The tree's own .git is no stray.
func scan(ctx context.Context, root string, x *index, own bool) (*scanner, error) {
	s := &scanner{ctx: ctx, root: root, index: x, own: own, seen: make([]fileState, len(x.files))}
	s.group.SetLimit(4 * runtime.GOMAXPROCS(0)) // some wait in line, or a core idles until the next large folder is met
	dir, err := openFolder(unix.AT_FDCWD, root, own)
	if err != nil {
		return nil, s.failure("", err)
	}
	if err := errors.Join(s.walk(dir, "", 0, len(x.files)), s.group.Wait()); err != nil {
		return nil, err
	}
	slices.SortFunc(s.strays, func(a, b stray) int { return strings.Compare(a.path, b.path) })
	return s, nil
}

// strayAt returns the stray at a path, or the zero value.
func (s *scanner) strayAt(name string) stray {
	if i, ok := slices.BinarySearchFunc(s.strays, name, func(s stray, name string) int { return strings.Compare(s.path, name) }); ok {
		return s.strays[i]
	}
	return stray{}
}

// again repeats a system call that a signal interrupted.
func again(call func() error) error {
	for {
		if err := call(); !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}

// openFolder opens the folder name in parent, and follows no link. With unlock, it first gives itself the permissions that it lacks.
func openFolder(parent int, name string, unlock bool) (*os.File, error) {
	var st unix.Stat_t
	mayUnlock := unlock && unix.Fstatat(parent, name, &st, unix.AT_SYMLINK_NOFOLLOW) == nil && st.Mode&unix.S_IFMT == unix.S_IFDIR
	if mayUnlock && st.Mode&0o700 != 0o700 {
		_ = unix.Fchmodat(parent, name, 0o755, 0) // a failure shows below
	}
	var fd int
	if err := again(func() (err error) {
		fd, err = unix.Openat(parent, name, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
		return err
	}); err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), name), nil
}

// gone reports whether an error says that a path, or a folder on the way, is not there.
func gone(err error) bool {
	return errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.ELOOP)
}

// look returns what lies at name in the folder fd.
func look(fd int, name string) (fileState, error) {
	var st unix.Stat_t
	if err := again(func() error { return unix.Fstatat(fd, name, &st, unix.AT_SYMLINK_NOFOLLOW) }); gone(err) {
		return fileState{}, nil
	} else if err != nil {
		return fileState{}, err
	}
	mode := modeSpecial
	switch st.Mode & unix.S_IFMT {
	case unix.S_IFREG:
		mode = regularMode(uint32(st.Mode)) //nolint:unconvert // narrower on macOS
	case unix.S_IFLNK:
		mode = ModeSymlink
	case unix.S_IFDIR:
		mode = modeDir
	}
	return fileState{mode, statOf(&st), st.Size}, nil
}

// walk scans an open folder, and closes it. The index's files from start
// to end lie below it, and their paths begin with prefix.
func (s *scanner) walk(folder *os.File, prefix string, start, end int) error {
	defer folder.Close()
	if err := s.ctx.Err(); err != nil {
		return err
	}
	fd, files, found := int(folder.Fd()), s.index.files, make([]string, 0, min(end-start, 64))
	for i, next := start, 0; i < end; i = next {
		name, _, isDir := strings.Cut(files[i].Path[len(prefix):], "/")
		var present bool
		var err error
		if next = i + 1; isDir {
			_, next = below(files, prefix+name)
			present, err = s.descend(fd, prefix, name, i, next)
		} else {
			present, err = s.visit(fd, name, i)
		}
		if errors.Is(err, fs.ErrPermission) && !s.own {
			for locked := i; locked < next; locked++ {
				s.seen[locked].mode = modeLocked
			}
			present = true
		} else if err != nil {
			return s.failure(prefix+name, err)
		}
		if present {
			found = append(found, name)
		}
	}
	strays, err := straysIn(folder, prefix, found, s.own)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.strays = append(s.strays, strays...)
	return s.failure(prefix, err)
}

func (s *scanner) failure(name string, err error) error {
	if _, named := errors.AsType[*fs.PathError](err); named || err == nil {
		return err
	}
	return &fs.PathError{Op: "read", Path: filepath.Join(s.root, name), Err: err}
}

func (s *scanner) visit(fd int, name string, i int) (present bool, err error) {
	now, err := look(fd, name)
	if s.index.files[i].Mode == ModeSubmodule && now.mode == modeDir {
		now.mode = ModeSubmodule
	}
	if present = now.mode != 0 && now.mode != modeDir && now.mode != modeSpecial; present {
		s.seen[i] = now
	}
	return present, err
}

func (s *scanner) descend(parent int, prefix, name string, start, end int) (present bool, err error) {
	if name == ".." || name == "." {
		return false, fs.ErrInvalid
	}
	folder, err := openFolder(parent, name, s.own)
	if gone(err) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	// A goroutine is worth starting only for a fair share of the tree.
	walk := func() error { return s.walk(folder, prefix+name+"/", start, end) }
	if end-start >= 64 && s.group.TryGo(walk) {
		return true, nil
	}
	return true, walk()
}

// straysIn returns what a folder holds beside the names found. Each path begins with prefix.
func straysIn(folder *os.File, prefix string, found []string, own bool) (strays []stray, err error) {
	names, err := folder.Readdirnames(-1)
	if err != nil || len(names) == len(found) {
		return nil, err
	}
	fd, unlisted := int(folder.Fd()), make(map[string]bool, len(found))
	for _, name := range found {
		unlisted[name] = true
	}
	names = slices.DeleteFunc(names, func(name string) bool {
		tracked := unlisted[name]
		delete(unlisted, name)
		return tracked || prefix == "" && name == ".git"
	})
	// A file system that folds case or accents finds a file under a name that it does not list.
	aliases := map[fileState]bool{}
	for name := range unlisted {
		now, _ := look(fd, name)
		aliases[now] = true
	}
	for _, name := range names {
		now, err := look(fd, name)
		if errors.Is(err, fs.ErrPermission) && !own {
			now.mode = modeLocked
		} else if err != nil {
			return nil, err
		}
		if now.mode != 0 && !aliases[now] {
			strays = append(strays, stray{prefix + name, now})
		}
	}
	return strays, nil
}
