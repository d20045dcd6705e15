package trace

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// StateInCache names the folder of [CacheDir] that stands in for a state folder.
const StateInCache = "state"

// StateDir returns Gateloop's folder in the user's state folder. It creates nothing.
// It holds what must outlive both `git clean` and the cache: live worktrees, and copies of the records.
// Where the user has no state folder that can be written, it lies in the cache.
func StateDir() (string, error) {
	state := os.Getenv("XDG_STATE_HOME")
	if !filepath.IsAbs(state) {
		state = filepath.Join(os.Getenv("HOME"), ".local", "state")
	}
	if dir := filepath.Join(state, "gateloop"); filepath.IsAbs(dir) && creatable(dir) {
		return dir, nil
	}
	cache, err := CacheDir()
	return filepath.Join(cache, StateInCache), err
}

// creatable reports whether dir can be written, or made.
func creatable(dir string) bool {
	const writeAndEnter = 0o3
	err := syscall.Access(dir, writeAndEnter)
	if errors.Is(err, fs.ErrNotExist) {
		return creatable(filepath.Dir(dir))
	}
	return err == nil
}

// homeOf returns the folder under [StateDir] of the checkout at root, or "" if that is no checkout.
// It is named after the inode and the birth of git's own folder, and not after root:
// a repository that moves keeps its folder, and a copy, or a new clone at the same path, gets another.
func homeOf(root string) string {
	dir, writtenOnce := filepath.Join(root, ".git"), "description"
	if link, err := os.ReadFile(dir); err == nil { // a linked worktree, or a submodule
		if dir = strings.TrimSpace(strings.TrimPrefix(string(link), "gitdir:")); !filepath.IsAbs(dir) {
			dir = filepath.Join(root, dir)
		}
		if exists(filepath.Join(dir, "commondir")) {
			writtenOnce = "commondir"
		}
	}
	info, err := os.Stat(dir)
	state, stateErr := StateDir()
	if err != nil || stateErr != nil {
		return ""
	}
	made, known := birthTime(dir)
	if !known { // the inode alone will not do, since the next repository may get it
		if file, err := os.Stat(filepath.Join(dir, writtenOnce)); err == nil {
			made = file.ModTime()
		}
	}
	key := sha256.Sum256(fmt.Append(nil, info.Sys().(*syscall.Stat_t).Ino, " ", made.UnixNano()))
	return filepath.Join(state, fmt.Sprintf("%x", key[:8]))
}

// MakeHome creates the store's Home, and notes where its repository is now.
func (s Store) MakeHome() error {
	if s.Home == "" {
		return errors.New("there is no state folder for this repository: set XDG_STATE_HOME or HOME")
	}
	return WriteFile(filepath.Join(s.Home, "root"), []byte(filepath.Dir(s.Dir)))
}

// AbandonedHomes lists the folders under [StateDir] that have long been unused, and whose repositories are gone.
func AbandonedHomes(unused time.Duration) (homes []string) {
	state, _ := StateDir()
	entries, _ := os.ReadDir(state)
	for _, e := range entries {
		home := filepath.Join(state, e.Name())
		root, _ := os.ReadFile(filepath.Join(home, "root"))
		if info, err := os.Stat(filepath.Join(home, "root")); err == nil && time.Since(info.ModTime()) > unused && homeOf(string(root)) != home {
			homes = append(homes, home)
		}
	}
	return homes
}

// CacheDir returns Gateloop's folder in the user's cache folder. It creates nothing.
// All that is cached belongs below it, since confinement keeps agents and checks out of it.
func CacheDir() (string, error) {
	if cache := os.Getenv("XDG_CACHE_HOME"); filepath.IsAbs(cache) { // on macOS too, as for [StateDir]
		return filepath.Join(cache, "gateloop"), nil
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	return filepath.Join(cache, "gateloop"), nil
}
