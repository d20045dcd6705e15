package deps

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"gateloop/checkpoint"
	"gateloop/evidence/deps/toolchain"
	"gateloop/internal/text"
)

const copiers = 8 // goroutines that walk or copy one folder

// entry is a file, link or folder, as it was when listed.
type entry struct {
	name     string
	mode     fs.FileMode
	modified time.Time
	stamp    uint64 // covers a folder's children
	size     int64  // likewise
	link     string
	children []*entry // by name
}

// list describes root/p, without the children that skip names. It returns nil if they exceed a limit that is not negative.
func list(root, p string, info fs.FileInfo, limit int64, skip func(p string) bool) *entry {
	source := filepath.Join(root, p)
	e := &entry{name: info.Name(), mode: info.Mode(), modified: info.ModTime()}
	switch {
	case info.IsDir():
		names, _ := os.ReadDir(source)
		for _, name := range names {
			child := p + "/" + name.Name()
			if text.HasAnySuffix(child, toolCaches...) || skip != nil && skip(child) {
				continue
			}
			info, err := name.Info()
			if err != nil || info.Mode().Type()&^(fs.ModeDir|fs.ModeSymlink) != 0 {
				continue
			}
			c := list(root, child, info, limit, skip)
			if c == nil {
				return nil
			}
			e.children, e.stamp = append(e.children, c), toolchain.Hash(c.name, e.stamp, c.stamp)
			if e.size += c.size + 4096; limit >= 0 && e.size > limit {
				return nil
			}
		}
	case info.Mode().IsRegular():
		if e.stamp, e.size = toolchain.Stamp(info), info.Size(); limit >= 0 && e.size > limit {
			return nil
		}
	default:
		e.link, _ = os.Readlink(source)
		e.stamp = toolchain.Hash(e.link)
	}
	return e
}

// mirror makes the copies in one folder equal to the files in another, as listed.
// An earlier copy is kept only if neither it nor its source has been touched since it was made.
type mirror struct {
	from, to string
	// relink returns what the copy of a link must hold.
	relink func(p, link string) string
	// rewriter, if set, returns what the copy of a file needs done to it, or nil.
	rewriter func(p string) func(string) string

	seals marks // of the copies that are right
	group errgroup.Group
}

// seal stands for a file and its copy as they are. It is the same whichever of the two is the source.
func seal(p string, a, b uint64) uint64 { return toolchain.Hash(p, min(a, b), max(a, b)) }

// start reads the seals of the earlier copies from a file. Without one, every copy is made anew.
func (m *mirror) start(sealFile string) {
	m.group.SetLimit(copiers)
	m.seals.load(sealFile)
}

// finish waits for the copies, and saves their seals.
func (m *mirror) finish() error {
	if err := m.group.Wait(); err != nil || m.seals.file == "" {
		return err
	}
	return m.seals.save()
}

func (m *mirror) sync(p string, e *entry) error {
	target := filepath.Join(m.to, p)
	switch {
	case e.mode.IsDir():
		return m.syncFolder(p, e)
	case e.link != "":
		link := m.relink(p, e.link)
		if old, err := os.Readlink(target); err == nil && old == link {
			return nil
		}
		return errors.Join(checkpoint.RemoveAll(target), os.Symlink(link, target))
	}
	info, err := os.Lstat(target)
	var rewrite func(string) string
	if m.rewriter != nil {
		rewrite = m.rewriter(p)
	}
	if err != nil || rewrite != nil || !m.seals.has(seal(p, e.stamp, toolchain.Stamp(info))) {
		if err == nil {
			if err := checkpoint.RemoveAll(target); err != nil {
				return err
			}
		}
		err := toolchain.CopyFile(filepath.Join(m.from, p), target, e.mode.Perm()|0o200, rewrite)
		if errors.Is(err, fs.ErrNotExist) {
			return nil // the user has removed it meanwhile
		}
		if err := errors.Join(err, os.Chtimes(target, time.Time{}, e.modified)); err != nil {
			return err
		}
		if info, err = os.Lstat(target); err != nil {
			return err
		}
	}
	m.seals.add(seal(p, e.stamp, toolchain.Stamp(info)))
	return nil
}

func (m *mirror) syncFolder(p string, e *entry) error {
	target := filepath.Join(m.to, p)
	if info, err := os.Lstat(target); err != nil || !info.IsDir() || info.Mode().Perm()&0o700 != 0o700 {
		if err := errors.Join(checkpoint.RemoveAll(target), os.Mkdir(target, 0o755)); err != nil {
			return err
		}
	} else {
		old, err := os.ReadDir(target)
		if err != nil {
			return err
		}
		for _, o := range old {
			_, kept := slices.BinarySearchFunc(e.children, o.Name(), func(c *entry, name string) int { return strings.Compare(c.name, name) })
			if !kept {
				if err := checkpoint.RemoveAll(filepath.Join(target, o.Name())); err != nil {
					return err
				}
			}
		}
	}
	for _, child := range e.children {
		job := func() error { return m.sync(p+"/"+child.name, child) }
		if !child.mode.IsDir() || !m.group.TryGo(job) {
			if err := job(); err != nil {
				return err
			}
		}
	}
	return nil
}
