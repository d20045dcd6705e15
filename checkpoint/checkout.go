package checkpoint

import (
	"context"
	"errors"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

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

// sync makes the folder hold files, and returns its index. Those that are already right are left
// alone, mtimes included; the others are written anew, with the time of
// writing. Unless keepStrays is set, everything else in the folder goes.
func (c checkout) sync(ctx context.Context, files []File, keepStrays bool) (*index, error) {
	r := c.repo
	old, err := c.open(ctx)
	if err != nil {
		return nil, err
	}
	s, err := scan(ctx, c.dir, old, true)
	if err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(c.dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	user, err := r.readUserIndex(ctx)
	if err != nil {
		return nil, err
	}
	next, kept, missing := c.plan(s, files, user, r.normalises(ctx, files))
	for _, stray := range s.strays {
		if !keepStrays {
			err = errors.Join(err, RemoveAll(filepath.Join(c.dir, stray.path)))
		}
	}
	for i, f := range old.files {
		if kept[i] {
			continue
		}
		if s.seen[i].mode != 0 { // otherwise a link may lie on the way
			err = errors.Join(err, RemoveAll(filepath.Join(c.dir, f.Path)))
		}
		pruneFolders(root, f.Path)
	}
	if err != nil {
		return nil, err
	}
	return next, c.write(ctx, next, missing)
}

// open prepares both folders and reads the index. It is empty if it is damaged,
// or if the files were written under other settings.
func (c checkout) open(ctx context.Context) (*index, error) {
	if err := errors.Join(os.MkdirAll(c.state, 0o700), makeFolder(c.dir)); err != nil {
		return nil, err
	}
	if settings := filepath.Join(c.state, "settings"); readLine(settings) != c.repo.config.digest {
		if err := RemoveAll(c.indexFile()); err != nil {
			return nil, err
		}
		return &index{}, c.repo.replaceFile(settings, []byte(c.repo.config.digest))
	}
	if x, err := c.repo.readIndex(ctx, c.indexFile()); err == nil {
		return x, nil
	}
	return &index{}, ctx.Err()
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

// plan returns the index of files, which entries of the scanned index stay as they are, and the files to be written.
func (c checkout) plan(s *scanner, files []File, user *index, normalised bool) (next *index, kept []bool, missing []File) {
	old, reconverted, anySparse := s.index, changedAttributes(s.index.files, files), slices.Contains(user.sparse, true)
	intact := func(i int, f File, sparse bool) bool {
		switch now := s.seen[i]; {
		case sparse:
			return now.mode == 0 && old.sparse[i]
		case f.Mode == ModeSubmodule:
			return now.mode == ModeSubmodule
		case old.files[i] != f || now.mode == 0 || old.stats[i] != now.stat:
			return false
		case text.HasAnyPrefix(f.Path, reconverted...), normalised && c.endingsDiffer(f, now.stat.size):
			return false
		case old.unchanged(i, now.stat):
			return true
		}
		raw, _ := c.repo.hashRaw(filepath.Join(c.dir, f.Path))
		return raw == f.Blob
	}
	next, kept = indexOf(files), make([]bool, len(old.files))
	for j, f := range files {
		next.sparse[j] = anySparse && c.repo.leavesOut(user, f)
		if i, ok := search(old.files, f.Path); ok && intact(i, f, next.sparse[j]) {
			kept[i], next.stats[j] = true, old.stats[i]
		} else if !next.sparse[j] {
			missing = append(missing, f)
		}
	}
	return next, kept, missing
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

// write checks out some of the files of x, records in x how they look, and saves it.
func (c checkout) write(ctx context.Context, x *index, files []File) (err error) {
	if err := c.repo.extract(ctx, c.dir, c.dir, files, x.files); err != nil {
		return err
	}
	for _, f := range files {
		now, err := look(unix.AT_FDCWD, filepath.Join(c.dir, f.Path))
		if err != nil {
			return err
		}
		i, _ := search(x.files, f.Path)
		x.stats[i] = now.stat
	}
	if err := c.repo.replaceFile(c.indexFile(), c.repo.encodeIndex(x)); err != nil {
		return err
	}
	if c.repo.converts(x.files) {
		// A file as new as the index is read again, and one whose conversion cannot be undone would then look edited.
		touchUntilNewer(c.indexFile())
	}
	x.file, err = os.Stat(c.indexFile())
	return err
}

// size estimates the disk space of an index's files.
func (x *index) size() (bytes int64) {
	for _, s := range x.stats {
		bytes += max(int64(s.size), 4096)
	}
	return bytes
}
