package checks

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"gateloop/trace"
)

const (
	storeVersion = 4 // raise it when the same run would give another Run
	// storeAge limits the harm of what no key covers, such as a database that the tests use.
	storeAge = 7 * 24 * time.Hour
	lockPoll = 50 * time.Millisecond
)

// Base returns the checks' results on the base. They come from the store if the tree, the command,
// the toolchain and the installed dependencies are the same. Of several runs that need one result, one computes it.
func (r *Runner) Base(ctx context.Context, checks []Check) ([]Run, error) {
	select {
	case r.baseTurn <- struct{}{}:
		defer func() { <-r.baseTurn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	return r.explainBase(ctx, checks, r.findBase)
}

// findBase loads or computes the base's results.
func (r *Runner) findBase(ctx context.Context, checks []Check) ([]Run, error) {
	missing := map[string]Check{} // by file in the store
	for _, c := range checks {
		if _, known := r.baseRun(c); known {
			continue
		}
		file, err := r.storeFile(ctx, c)
		if err != nil {
			return nil, err
		}
		if !r.load(file, c) {
			missing[file] = c
		}
	}
	if err := r.compute(ctx, checks, missing); err != nil {
		return nil, err
	}
	var runs []Run
	for _, c := range checks {
		run, _ := r.baseRun(c)
		runs = append(runs, run)
	}
	r.noteSteps(runs)
	return runs, nil
}

// compute finds the missing results, in the order of checks.
func (r *Runner) compute(ctx context.Context, checks []Check, missing map[string]Check) error {
	if len(missing) == 0 {
		return nil
	}
	if err := os.MkdirAll(r.storeDir(), 0o700); err != nil {
		return err
	}
	files := map[string]string{} // by identity
	// Every process locks in the same order.
	for _, file := range slices.Sorted(maps.Keys(missing)) {
		lock := flock.New(file + ".lock")
		if _, err := lock.TryLockContext(ctx, lockPoll); err != nil {
			return err
		}
		defer lock.Close()
		if c := missing[file]; !r.load(file, c) {
			files[c.identity()] = file
		}
	}
	if len(files) == 0 {
		return nil
	}
	// A check may need what an earlier one builds, so those run too.
	wanted := slices.Clone(checks)
	for files[wanted[len(wanted)-1].identity()] == "" {
		wanted = wanted[:len(wanted)-1]
	}
	wanted = slices.DeleteFunc(wanted, func(c Check) bool {
		stored, _ := r.baseRun(c)
		return files[c.identity()] == "" && !stored.mayPrepare()
	})
	results, err := r.runUndisturbed(ctx, job{tree: r.base, checks: wanted, isBase: true})
	if err != nil {
		return err
	}
	for _, res := range results {
		if file := files[res.Check.identity()]; file != "" {
			r.keep(file, res)
		}
	}
	r.prune()
	return nil
}

// keep makes res the base's result for this runner and, if it is fit to be, in the store.
func (r *Runner) keep(file string, res result) {
	r.remember(res.Run)
	if res.Status.ranToItsEnd() && len(res.Gaps) == 0 && !res.transient && res.ExitCode <= 128 {
		_ = trace.WriteJSON(file, res.of(Check{})) // a result that is not stored is only computed again
	} else {
		_ = os.Remove(file)
	}
}

func (r *Runner) baseRun(c Check) (Run, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	run, known := r.baseRuns[c.identity()]
	run.Check, run.Tests, run.Gaps = c, slices.Clone(run.Tests), slices.Clone(run.Gaps)
	return run, known
}

func (r *Runner) remember(run Run) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.baseRuns[run.Check.identity()] = run
}

// storeDir is in the user's cache folder, which no confined program may write.
func (r *Runner) storeDir() string { return filepath.Join(r.repo.CacheDir, "results") }

func (r *Runner) load(file string, c Check) bool {
	info, err := os.Stat(file)
	if err != nil || time.Since(info.ModTime()) > storeAge {
		return false
	}
	var run Run
	data, _ := os.ReadFile(file)
	if json.Unmarshal(data, &run) != nil || run.Tree != r.base {
		return false
	}
	run.Cached = true
	r.remember(run.of(c))
	return true
}

// of returns r as a result of c. The store holds results of no check, since a command may have a secret in it.
func (r Run) of(c Check) Run {
	r.Check, r.Tests = c, slices.Clone(r.Tests)
	for i, t := range r.Tests {
		if IsCommand(t) {
			r.Tests[i].ID, r.Tests[i].Name = commandPrefix+c.Name, c.Name
		}
	}
	slices.SortStableFunc(r.Tests, byID)
	return r
}

func (r *Runner) prune() {
	entries, _ := os.ReadDir(r.storeDir())
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > storeAge {
			_ = os.Remove(filepath.Join(r.storeDir(), entry.Name()))
		}
	}
}

// storeFile returns where c's result belongs.
func (r *Runner) storeFile(ctx context.Context, c Check) (string, error) {
	installed, err := r.installed.Fingerprint(ctx, c.command())
	if err != nil {
		return "", err
	}
	key := sha256.New()
	fmt.Fprintln(key, storeVersion, r.base, r.repo.Head, c.identity(), r.options.Retries, installed)
	for _, v := range slices.Sorted(slices.Values(r.options.Deps.Env.List())) {
		if !isSessionVariable(v) {
			fmt.Fprintf(key, "%q\n", v)
		}
	}
	return filepath.Join(r.storeDir(), hex.EncodeToString(key.Sum(nil))+".json"), nil
}

// isSessionVariable reports whether a variable differs between terminals and says nothing to a test.
func isSessionVariable(v string) bool {
	return slices.ContainsFunc([]string{
		"_=", "PWD=", "OLDPWD=", "SHLVL=", "COLUMNS=", "LINES=", "WINDOWID=", "GPG_TTY=", "STY=", "SECURITYSESSIONID=",
		"TERM", "TMUX", "ITERM_", "KITTY_", "WEZTERM_", "VSCODE_", "GNOME_TERMINAL_", "SSH_", "XDG_SESSION_", "DIRENV_", "STARSHIP_",
	}, func(prefix string) bool { return strings.HasPrefix(v, prefix) })
}
