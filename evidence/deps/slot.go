package deps

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/gofrs/flock"

	"gateloop/checkpoint"
	"gateloop/evidence/deps/toolchain"
	"gateloop/evidence/paths"
)

const (
	keptSlots = 3  // of each role; further ones serve a busy moment and are emptied
	shortTemp = 24 // bytes of a temp folder's path that leave room for a socket's name, which has 104 in all
)

// slot is a folder in the repository's cache that one tree has to itself while it lives.
// It keeps what is slow to make again: copies of installed dependencies, and of the base's caches.
// The lock ends with its process, and the next holder clears up after a crash.
type slot struct {
	dir    string
	shared string // what all slots of this role share: downloads
	base   string // the base's caches
	temp   string
	kept   bool
	lock   *flock.Flock
	// onBase is set while checks on the base hold the slot. Theirs are the only caches that later trees start from.
	onBase bool
}

func takeSlot(repo *checkpoint.Repo, agent bool, first int, tempDir string) (*slot, error) {
	role := filepath.Join(repo.CacheDir, "deps", "checks")
	if agent {
		role = AgentsFolder(repo)
	}
	if err := os.MkdirAll(role, 0o700); err != nil {
		return nil, err
	}
	role, err := filepath.EvalSymlinks(role)
	if err != nil {
		return nil, err
	}
	for n := first; ; n++ {
		s := &slot{dir: filepath.Join(role, strconv.Itoa(n)), shared: filepath.Join(role, "shared"), kept: n < keptSlots}
		s.base, s.lock = baseCachesDir(repo), flock.New(s.dir+".lock")
		if free, err := s.lock.TryLock(); err != nil {
			return nil, err
		} else if !free {
			continue
		}
		if err := s.open(repo, tempDir); err != nil {
			s.release()
			return nil, err
		}
		return s, nil
	}
}

// Clean removes the copies, build folders and downloads that no live tree uses, and returns their folders.
func Clean(repo *checkpoint.Repo) (removed []string, err error) {
	err = forgetNeeds(repo)
	roles, _ := filepath.Glob(filepath.Join(repo.CacheDir, "deps", "*"))
	for _, role := range roles {
		locks, _ := filepath.Glob(filepath.Join(role, "*.lock"))
		var unused []string
		for _, file := range locks {
			s := &slot{dir: strings.TrimSuffix(file, ".lock"), lock: flock.New(file)}
			if free, _ := s.lock.TryLock(); free {
				defer s.lock.Close()
				s.clear()
				unused = append(unused, s.dir)
			}
		}
		if len(unused) == len(locks) {
			unused = append(unused, filepath.Join(role, "shared"))
		}
		for _, dir := range slices.DeleteFunc(unused, func(dir string) bool { return !toolchain.Exists(dir) }) {
			removed, err = append(removed, dir), errors.Join(err, checkpoint.RemoveAll(dir))
		}
	}
	return removed, err
}

func (s *slot) open(repo *checkpoint.Repo, parent string) (err error) {
	s.clear()
	if err := os.MkdirAll(s.scratch(), 0o700); err != nil {
		return err
	}
	if _, inside := paths.Under(parent, repo.Root); (inside || len(parent) > shortTemp) && toolchain.Exists("/tmp") {
		parent = "/tmp"
	}
	if s.temp, err = os.MkdirTemp(parent, "gl"); err != nil {
		return fmt.Errorf("create a temp folder: %w; set TMPDIR to a writable one", err)
	}
	if err := os.Symlink(s.temp, filepath.Join(s.dir, "temp")); err != nil || !isPrivate(repo) {
		return err
	}
	// The short path stays, as a link to a folder that is hidden with the rest of the private side.
	hidden := filepath.Join(s.scratch(), "temp")
	return errors.Join(os.Mkdir(hidden, 0o700), os.Remove(s.temp), os.Symlink(hidden, s.temp))
}

func isPrivate(repo *checkpoint.Repo) bool { return repo.Outer() != repo }

// Temps returns the temp folders of the repository's live trees.
func Temps(repo *checkpoint.Repo) []string {
	links, _ := filepath.Glob(filepath.Join(repo.CacheDir, "deps", "*", "*", "temp"))
	return links
}

// AgentsFolder returns the part of the repository's cache that an agent's tools must read.
func AgentsFolder(repo *checkpoint.Repo) string { return filepath.Join(repo.CacheDir, "deps", "agent") }

func (s *slot) scratch() string { return filepath.Join(s.dir, "scratch") }

// clear removes what belongs to one holder.
func (s *slot) clear() {
	link := filepath.Join(s.dir, "temp")
	if temp, err := os.Readlink(link); err == nil {
		_ = checkpoint.RemoveAll(temp)
		_ = os.Remove(link)
	}
	_ = checkpoint.RemoveAll(s.scratch())
}

func (s *slot) release() {
	if s.onBase {
		_ = s.saveCaches() // or later trees start cold
	}
	if s.clear(); !s.kept {
		_ = checkpoint.RemoveAll(s.dir)
	}
	_ = s.lock.Close()
}

func (s *slot) parked(p string) string {
	return filepath.Join(s.dir, "parked", strconv.FormatUint(toolchain.Hash(p), 16))
}

// park moves a tree's copy of the folder p into the slot. Across file systems it stays, and is copied anew next time.
func (s *slot) park(p, from string) {
	if s.kept && os.MkdirAll(filepath.Dir(s.parked(p)), 0o700) == nil && checkpoint.RemoveAll(s.parked(p)) == nil {
		_ = os.Rename(from, s.parked(p))
	}
}

// unpark moves the parked copy of p into a tree, if there is one. Nothing in it is to be trusted without its seal.
func (s *slot) unpark(p, to string) { _ = os.Rename(s.parked(p), to) }
