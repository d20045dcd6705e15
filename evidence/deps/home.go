package deps

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"gateloop/evidence/deps/toolchain"
	"gateloop/executor/proc"
	"gateloop/internal/fspath"
	"gateloop/trace"
)

// This file is about checks that write in the user's home folder, as for a cache, which confinement refuses.
// They get a home folder of their own. What they write in starts empty, as on a new machine, and all else is a link to the user's.

// homeVariables name the folders for which a check can be given a stand-in.
var homeVariables = []string{"HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME"}

// homeWrites has the paths there that the checks of changes were seen to need. They are not stored, and no tree of the base gets them.
type homeWrites struct {
	mu    sync.Mutex
	paths []string
}

func (e *Env) provideHome(context.Context) error { return e.standInForHome(e.knownHomeWrites()) }

// DeniedAtHome returns the paths in those folders that output says could not be written.
// It leaves out the user's own files where a change wants them: outside Gateloop, it would overwrite those.
func (e *Env) DeniedAtHome(output string) []string {
	return slices.DeleteFunc(proc.ExplainDenial(output, e.Policy), func(path string) bool {
		liesIn := func(folder string) bool { return len(below(folder, []string{path})) > 0 }
		isCache := liesIn(e.UsersFolder("XDG_CACHE_HOME", ".cache")) || liesIn(e.Home("Library/Caches"))
		isHarmless := e.OnBase || isCache || !toolchain.Exists(path)
		return !isHarmless || !slices.ContainsFunc(homeVariables, func(name string) bool { return liesIn(e.Environ.Get(name)) })
	})
}

// TryOwnHome lets the tree's checks write the paths, beside those that they already may, until undo is called.
func (e *Env) TryOwnHome(paths []string) (undo func(), err error) {
	before, wasWider := len(e.Vars), e.HasWiderHome
	e.HasWiderHome = !e.OnBase
	return func() { e.Vars, e.HasWiderHome = e.Vars[:before], wasWider }, e.standInForHome(append(e.knownHomeWrites(), paths...))
}

// KeepOwnHome gives later trees the paths from the start.
func (e *Env) KeepOwnHome(paths []string) {
	if e.OnBase {
		_ = trace.WriteJSON(e.homeWritesFile(), append(e.knownHomeWrites(), paths...)) // or they are found again
		return
	}
	seen := toolchain.StateOf[homeWrites](&e.Known)
	seen.mu.Lock()
	defer seen.mu.Unlock()
	seen.paths = append(seen.paths, paths...)
}

// homeWritesFile has the paths that the base's checks need. With other paths allowed, they may need none.
func (e *Env) homeWritesFile() string {
	return filepath.Join(e.Repo.CacheDir, "deps", fmt.Sprintf("home-writes-%x.json", toolchain.Hash(fmt.Sprint(e.req.AllowWrite))))
}

func (e *Env) knownHomeWrites() (paths []string) {
	if e.Agent || e.Policy == nil {
		return nil
	}
	_ = json.Unmarshal([]byte(toolchain.Read(e.homeWritesFile())), &paths) // there is none as a rule
	if e.OnBase {
		return paths
	}
	seen := toolchain.StateOf[homeWrites](&e.Known)
	seen.mu.Lock()
	defer seen.mu.Unlock()
	e.HasWiderHome = e.HasWiderHome || len(seen.paths) > 0
	return append(paths, seen.paths...)
}

// standInForHome points each variable whose folder holds one of the paths at a folder in the tree's private temp folder.
func (e *Env) standInForHome(paths []string) error {
	if len(paths) == 0 {
		return nil
	}
	for _, name := range homeVariables {
		users := e.Environ.Get(name)
		if len(below(users, paths)) == 0 {
			continue
		}
		own, err := os.MkdirTemp(e.Temp, "home")
		if err == nil {
			err = linkAround(fspath.Resolve(users), own, paths)
		}
		if err != nil {
			return fmt.Errorf("make a stand-in for %s: %w", users, err)
		}
		e.Set(name, own)
	}
	return nil
}

// below returns those of the paths that are a folder or lie in it.
func below(folder string, paths []string) []string {
	if !filepath.IsAbs(folder) {
		return nil
	}
	folder = fspath.Resolve(folder)
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		_, inside := fspath.Inside(path, folder)
		return !inside
	})
}

// linkAround fills the folder own with links to what users holds, but for the paths and the folders on the way to them.
// Nothing is copied, so a file that is hidden from checks stays hidden.
func linkAround(users, own string, paths []string) (err error) {
	entries, _ := os.ReadDir(users) // it may not exist yet
	for _, entry := range entries {
		from, to := fspath.Resolve(filepath.Join(users, entry.Name())), filepath.Join(own, entry.Name())
		info, missing := os.Stat(from)
		isFolder, inner := missing == nil && info.IsDir(), below(from, paths)
		switch {
		case slices.Contains(paths, from) && isFolder:
			err = errors.Join(err, os.Mkdir(to, 0o700))
		case slices.Contains(paths, from):
		case len(inner) > 0 && len(below(from, []string{users})) == 0: // a link may lead back up
			err = errors.Join(err, os.Mkdir(to, 0o700), linkAround(from, to, inner))
		default:
			err = errors.Join(err, os.Symlink(from, to))
		}
	}
	return err
}
