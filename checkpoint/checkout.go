package checkpoint

import (
	"context"
	"errors"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"gateloop/internal/text"
)

// checkout is a folder of files that Gateloop owns, with a folder of state
// about it that no agent or check can write.
//
// Its index records what was last written. Any later change to a file, by an
// agent or by a sync that was killed halfway, moves the file's ctime, which no
// program can set back. So no state of the folder can pass for another.
type checkout struct {
	repo       *Repo
	dir, state string
}

func (c checkout) indexFile() string { return filepath.Join(c.state, "index") }

func (c checkout) foldersFile() string { return filepath.Join(c.state, "folders") }

// synced describes a checkout after sync.
type synced struct {
	index *index
	// encoded is the index's file.
	encoded []byte
}

// sync makes the folder hold files. Those that are already right are left
// alone, mtimes included; the others are written anew, with the time of
// writing. Unless keepStrays is set, everything else in the folder goes.
func (c checkout) sync(ctx context.Context, files []File, keepStrays bool) (synced, error) {
	r := c.repo
	old, encoded, err := c.open()
	if err != nil {
		return synced{}, err
	}
	s, err := r.scan(ctx, c.dir, old, true, c.foldersFile())
	if err != nil {
		return synced{}, err
	}
	root, err := os.OpenRoot(c.dir)
	if err != nil {
		return synced{}, err
	}
	defer root.Close()
	if !keepStrays {
		if err := c.removeStrays(s.strays); err != nil {
			return synced{}, err
		}
	}
	user, err := r.readUserIndex(ctx)
	if err != nil {
		return synced{}, err
	}
	p := c.plan(s, files, user, r.normalises(ctx, files))
	for _, i := range p.remove {
		name := old.files[i].Path
		if s.seen[i].mode != 0 {
			if err := RemoveAll(filepath.Join(c.dir, name)); err != nil {
				return synced{}, err
			}
		}
		pruneFolders(root, name)
	}
	if err := c.write(ctx, p.next, p.write); err != nil {
		return synced{}, err
	}
	if encoded == nil || p.verified || len(p.remove)+len(p.write) > 0 || !slices.Equal(old.files, files) {
		encoded = r.encodeIndex(p.next)
		if err := r.replaceFile(c.indexFile(), encoded); err != nil {
			return synced{}, err
		}
	}
	p.next.file, err = os.Stat(c.indexFile())
	return synced{p.next, encoded}, err
}

// settle waits, for a few milliseconds at most, until the index is younger than
// every file. Until then it vouches for none of the newest, and a file whose
// conversion cannot be undone would look edited.
func (c checkout) settle(x *index) {
	if !c.repo.converts(x.files) {
		return
	}
	for range 20 {
		if !slices.ContainsFunc(x.stats, func(s stat) bool { return s.ctimeNano != 0 && !s.settledBy(x.file.ModTime()) }) {
			return
		}
		time.Sleep(time.Millisecond)
		_ = unix.Utimes(c.indexFile(), nil) // by the file system's own clock
		if info, err := os.Stat(c.indexFile()); err == nil {
			x.file = info
		}
	}
}

// open prepares both folders and reads the index. It is empty if it is damaged,
// or if the files were written under other settings.
func (c checkout) open() (x *index, encoded []byte, err error) {
	if err := errors.Join(os.MkdirAll(c.state, 0o700), makeFolder(c.dir)); err != nil {
		return nil, nil, err
	}
	settings := filepath.Join(c.state, "settings")
	if readLine(settings) != c.repo.config.digest {
		if err := RemoveAll(c.indexFile()); err != nil {
			return nil, nil, err
		}
		return &index{}, nil, c.repo.replaceFile(settings, []byte(c.repo.config.digest))
	}
	encoded, info, _ := readRegularInfo(c.indexFile())
	if x, err = parseIndex(encoded, c.repo.newHash().Size()); err != nil {
		return &index{}, nil, nil
	}
	x.file = info
	return x, encoded, nil
}

func (c checkout) removeStrays(strays []stray) error {
	for _, s := range strays {
		if err := RemoveAll(filepath.Join(c.dir, s.path)); err != nil {
			return err
		}
	}
	return nil
}

// pruneFolders removes the folders above name that are empty.
func pruneFolders(root *os.Root, name string) {
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		info, err := root.Lstat(dir)
		if err == nil && (!info.IsDir() || root.Remove(dir) != nil) {
			return
		}
	}
}

// syncPlan is the way from one index to the next.
type syncPlan struct {
	next *index
	// remove has positions in the old index, and write in the next.
	remove, write []int
	// verified says that a file had to be read, which writing the index spares the next sync.
	verified bool
}

func (c checkout) plan(s *scanner, files []File, user *index, normalised bool) syncPlan {
	old, p := s.index, syncPlan{next: indexOf(files)}
	reconverted := changedAttributes(old.files, files)
	isSparse := slices.Contains(user.sparse, true)
	i := 0
	for j, f := range files {
		for ; i < len(old.files) && old.files[i].Path < f.Path; i++ {
			p.remove = append(p.remove, i)
		}
		p.next.sparse[j] = isSparse && c.repo.leavesOut(user, f)
		if i < len(old.files) && old.files[i].Path == f.Path {
			was, now := old.files[i], s.seen[i]
			intact := false
			switch {
			case p.next.sparse[j]:
				intact = now.mode == 0 && old.sparse[i]
			case f.Mode == ModeSubmodule:
				intact = now.mode == ModeSubmodule
			case was != f || now.mode == 0 || old.stats[i] != now.stat:
			case text.HasAnyPrefix(f.Path, reconverted...):
			case normalised && c.endingsDiffer(f, now.stat.size):
			case old.vouches(i, now.stat):
				intact = true
			default:
				intact, p.verified = c.holds(f), true
			}
			if i++; intact {
				p.next.stats[j] = old.stats[i-1]
				continue
			}
			p.remove = append(p.remove, i-1)
		}
		if !p.next.sparse[j] {
			p.write = append(p.write, j)
		}
	}
	for ; i < len(old.files); i++ {
		p.remove = append(p.remove, i)
	}
	return p
}

// leavesOut reports whether the user's sparse checkout omits f.
func (r *Repo) leavesOut(user *index, f File) bool {
	i, ok := search(user.files, f.Path)
	return ok && user.sparse[i] && user.files[i] == f && !exists(filepath.Join(r.Root, f.Path))
}

// changedAttributes returns the prefixes of the paths that a changed .gitattributes governs.
func changedAttributes(before, after []File) (prefixes []string) {
	for _, pair := range [][2][]File{{before, after}, {after, before}} {
		for _, f := range pair[0] {
			if isAttributes(f.Path) && lookup(pair[1], f.Path) != f {
				prefixes = append(prefixes, strings.TrimSuffix(f.Path, ".gitattributes"))
			}
		}
	}
	return prefixes
}

// holds reports whether the file on disk is byte for byte f's blob.
func (c checkout) holds(f File) bool {
	name := filepath.Join(c.dir, f.Path)
	if target, err := os.Readlink(name); err == nil {
		return c.repo.hashObject("blob", []byte(target)) == f.Blob
	}
	file, info, err := openRegular(name)
	if err != nil {
		return false
	}
	defer file.Close()
	id, _, _ := c.repo.hashContent(file, info.Size())
	return id == f.Blob
}

// write checks out the files at these positions of x, and records how they look.
func (c checkout) write(ctx context.Context, x *index, positions []int) error {
	files := make([]File, len(positions))
	for n, i := range positions {
		files[n] = x.files[i]
	}
	if err := c.repo.extract(ctx, c.dir, c.dir, files, x.files); err != nil {
		return err
	}
	for _, i := range positions {
		now, err := look(unix.AT_FDCWD, filepath.Join(c.dir, x.files[i].Path))
		if err != nil {
			return err
		}
		x.stats[i] = now.stat
	}
	return nil
}

// size estimates the disk space of an index's files.
func (x *index) size() (bytes int64) {
	for _, s := range x.stats {
		bytes += max(int64(s.size), 4096)
	}
	return bytes
}
