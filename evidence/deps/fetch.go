package deps

import (
	"context"
	"slices"

	"gateloop/evidence/deps/toolchain"
	"gateloop/evidence/lang/registry"
	"gateloop/evidence/lang/runner"
	"gateloop/evidence/paths"
	"gateloop/internal/text"
)

// useOwnDownloads leaves the user's cache if the tree is an agent's, or that cache is known to lack something.
func (e *Env) useOwnDownloads(d *toolchain.Downloads) error {
	if _, lacking := e.req.Installed.lacking.Load(d); d == nil || !lacking && !e.Agent {
		return nil
	}
	write, err := d.UseOwn(&e.Tree)
	if e.Agent {
		e.Policy = e.Policy.With(write...)
	}
	return err
}

// lacked returns the cache that a command could not add to, or nil.
func (e *Env) lacked(output string) *toolchain.Downloads {
	for _, tools := range registry.Toolchains {
		if d := tools.Downloads; d != nil && d.Lacks(&e.Tree, output) {
			return d
		}
	}
	return nil
}

// Fetch mends a command that failed because it had to download sources, which checks may not do.
// It downloads them by a command that runs none of the tree's code, and reports whether to try again.
func (e *Env) Fetch(ctx context.Context, dir, output string) bool {
	d := e.lacked(output)
	if e.Agent || d == nil || slices.ContainsFunc(e.Changed, func(p string) bool { return endsWith(p, d.Steering) }) {
		return false
	}
	e.req.Installed.lacking.Store(d, true)
	write, err := d.UseOwn(&e.Tree)
	if err != nil {
		return false
	}
	// A command in dir may build the nearest project at or above it, and all below.
	nearest := runner.Nearest(e.FS, dir, d.Manifest)
	for _, project := range e.Projects(d.Manifest) {
		if project == nearest || runner.IsWithin(project, dir) && toolchain.Exists(e.Dir, project, d.Lockfile) {
			e.Attempt(ctx, d.Fetch, project, write...)
		}
	}
	return true
}

// Unfetched reports whether output says that a download is still missing, though the change did not ask for it.
func (e *Env) Unfetched(output string) bool {
	isMissing := text.ContainsOneOf(output, unreachable...) || e.lacked(output) != nil
	return isMissing && !slices.ContainsFunc(e.Changed, func(p string) bool { return paths.IsManifest(p) || paths.IsLockfile(p) })
}
