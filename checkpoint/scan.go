package checkpoint

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"
)

// sighting is what lies at a path. The zero value is nothing.
type sighting struct {
	mode Mode
	stat stat
	size int64
}

// stray is something on disk that the index does not list. For a folder, it lists nothing inside either.
type stray struct {
	path string
	sighting
}

// scanner walks the folders that an index names, and no others. It opens each
// from its parent and follows no link, so it never leaves the tree.
type scanner struct {
	root  string
	index *index
	// own says that the tree is Gateloop's, so that locked folders may be unlocked.
	own     bool
	folders *folderCache

	ctx   context.Context
	group errgroup.Group
	// seen holds what lies at the path of each file in the index.
	seen []sighting

	mu     sync.Mutex
	strays []stray
}

// scan compares the tree at root with an index. The tree's own .git is no stray.
// The file of a [folderCache] may be named.
func (r *Repo) scan(ctx context.Context, root string, x *index, own bool, folders string) (*scanner, error) {
	s := &scanner{ctx: ctx, root: root, index: x, own: own, seen: make([]sighting, len(x.files))}
	s.group.SetLimit(4 * runtime.GOMAXPROCS(0)) // some wait in line, or a core idles until the next large folder is met
	fd, st, err := s.openFolder(unix.AT_FDCWD, root)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: root, Err: err}
	}
	s.folders = openFolderCache(folders, fd)
	err = s.walk(fd, &st, "", 0, len(x.files))
	if err = errors.Join(err, s.group.Wait()); err != nil {
		return nil, err
	}
	s.folders.save(r)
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

func (s *scanner) openFolder(parent int, name string) (fd int, st unix.Stat_t, err error) {
	open := func() error {
		fd, err = unix.Openat(parent, name, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
		return err
	}
	// A link fails with another error, so this follows none.
	if errors.Is(again(open), unix.EACCES) && s.own && unix.Fchmodat(parent, name, 0o755, 0) == nil {
		err = again(open)
	}
	if err != nil {
		return -1, st, err
	}
	if err = unix.Fstat(fd, &st); err == nil && s.own && st.Mode&0o700 != 0o700 {
		err = unix.Fchmod(fd, 0o755)
	}
	if err != nil {
		unix.Close(fd)
	}
	return fd, st, err
}

// gone reports whether an error says that a path, or a folder on the way, is not there.
func gone(err error) bool {
	return errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.ELOOP)
}

// look returns what lies at name in the folder fd.
func look(fd int, name string) (sighting, error) {
	var st unix.Stat_t
	if err := again(func() error { return unix.Fstatat(fd, name, &st, unix.AT_SYMLINK_NOFOLLOW) }); gone(err) {
		return sighting{}, nil
	} else if err != nil {
		return sighting{}, err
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
	return sighting{mode, statOf(&st), st.Size}, nil
}

var direntBuffers = sync.Pool{New: func() any { return new([16 << 10]byte) }}

func listFolder(fd, expected int) ([]string, error) {
	buf := direntBuffers.Get().(*[16 << 10]byte)
	defer direntBuffers.Put(buf)
	names := make([]string, 0, expected)
	for {
		var n int
		err := again(func() (err error) { n, err = unix.ReadDirent(fd, buf[:]); return err })
		if err != nil || n <= 0 {
			return names, err
		}
		_, _, names = unix.ParseDirent(buf[:n], -1, names)
	}
}

// walk scans the open folder fd, and closes it. The index's files from start
// to end lie below it, and their paths begin with prefix.
func (s *scanner) walk(fd int, st *unix.Stat_t, prefix string, start, end int) error {
	defer unix.Close(fd)
	if err := s.ctx.Err(); err != nil {
		return err
	}
	files, found := s.index.files, make([]string, 0, min(end-start, 64))
	for i, next := start, 0; i < end; i = next {
		name, _, isDir := strings.Cut(files[i].Path[len(prefix):], "/")
		var present bool
		var err error
		if next = i + 1; isDir {
			dir := files[i].Path[:len(prefix)+len(name)+1]
			for next < end && strings.HasPrefix(files[next].Path, dir) {
				next++
			}
			present, err = s.descend(fd, name, dir, i, next)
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
	if !s.folders.holds(prefix, st, len(found)) {
		names, err := listFolder(fd, len(found)+1)
		if err != nil {
			return s.failure(prefix, err)
		}
		if len(names) != len(found) {
			return s.addStrays(fd, prefix, names, found)
		}
	}
	s.folders.note(prefix, st, len(found))
	return nil
}

func (s *scanner) failure(name string, err error) error {
	if _, named := errors.AsType[*fs.PathError](err); named {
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

func (s *scanner) descend(parent int, name, prefix string, start, end int) (present bool, err error) {
	if name == ".." || name == "." {
		return false, errIndexFormat
	}
	fd, st, err := s.openFolder(parent, name)
	if gone(err) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	// A goroutine is worth starting only for a fair share of the tree.
	walk := func() error { return s.walk(fd, &st, prefix, start, end) }
	if end-start >= 64 && s.group.TryGo(walk) {
		return true, nil
	}
	return true, walk()
}

// addStrays records the names in a folder that are not among those found.
func (s *scanner) addStrays(fd int, prefix string, names, found []string) error {
	unlisted := make(map[string]bool, len(found))
	for _, name := range found {
		unlisted[name] = true
	}
	names = slices.DeleteFunc(names, func(name string) bool {
		tracked := unlisted[name]
		delete(unlisted, name)
		return tracked || prefix == "" && name == ".git"
	})
	// A file system that folds case or accents finds a file under a name that it does not list.
	aliases := map[sighting]bool{}
	for name := range unlisted {
		now, _ := look(fd, name)
		aliases[now] = true
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, name := range names {
		now, err := look(fd, name)
		if errors.Is(err, fs.ErrPermission) && !s.own {
			now.mode = modeLocked
		} else if err != nil {
			return s.failure(prefix+name, err)
		}
		if now.mode != 0 && !aliases[now] {
			s.strays = append(s.strays, stray{prefix + name, now})
		}
	}
	return nil
}
