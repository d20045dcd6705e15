package deps

import (
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"gateloop/checkpoint"
	"gateloop/evidence/deps/toolchain"
	"gateloop/evidence/paths"
)

// Tools write their caches in a folder of the slot. Each tree starts with that folder equal to the base's caches,
// which are what the last checks on a base left in theirs. Nothing that another tree writes there outlives it.

const cachesFolder = "caches"

// baseCachesDir is shared by the slots of both roles, and with the private side. No confined program may write it.
func baseCachesDir(repo *checkpoint.Repo) string {
	return filepath.Join(repo.Outer().CacheDir, "deps", "checks", "shared", "base")
}

// baseCachesID returns a value that changes when the base's caches are removed.
// A stored result of the base depends on it, or else nothing would fill them again.
func baseCachesID(repo *checkpoint.Repo) string {
	link := filepath.Join(baseCachesDir(repo), "id")
	_ = os.MkdirAll(filepath.Dir(link), 0o700)
	_ = os.Symlink(rand.Text(), link) // the first one stays
	id, _ := os.Readlink(link)
	return id
}

func (s *slot) caches() string { return filepath.Join(s.dir, cachesFolder) }

// restoreCaches makes the slot's caches equal to the base's, or empty if there are none.
func (s *slot) restoreCaches() error {
	base := s.base
	lock := flock.New(filepath.Join(base, "lock"))
	defer lock.Close()
	if lock.RLock() == nil && toolchain.Exists(filepath.Join(base, "whole")) && s.copyCaches(base, s.dir) == nil {
		return nil
	}
	return errors.Join(checkpoint.RemoveAll(s.caches()), os.Mkdir(s.caches(), 0o700))
}

// saveCaches makes the slot's caches the base's.
func (s *slot) saveCaches() error {
	base := s.base
	lock, whole := flock.New(filepath.Join(base, "lock")), filepath.Join(base, "whole")
	defer lock.Close()
	if err := errors.Join(os.MkdirAll(base, 0o700), lock.Lock()); err != nil {
		return err
	}
	if err := errors.Join(os.RemoveAll(whole), s.copyCaches(s.dir, base)); err != nil {
		return err
	}
	return os.WriteFile(whole, nil, 0o600)
}

func (s *slot) copyCaches(from, to string) error {
	info, err := os.Lstat(filepath.Join(from, cachesFolder))
	if err != nil {
		return err
	}
	m := &mirror{from: from, to: to, relink: func(_, link string) string {
		if inside, ok := paths.Under(link, from); ok {
			return filepath.Join(to, inside)
		}
		return link
	}}
	m.start(filepath.Join(s.dir, "cache-seals"))
	return errors.Join(m.sync(cachesFolder, list(from, cachesFolder, info, -1, nil)), m.finish())
}
