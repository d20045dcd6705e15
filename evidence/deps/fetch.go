package deps

import (
	"context"
	"path"
	"slices"
	"strings"

	"gateloop/evidence/paths"
)

// Fetch mends a command that failed because it had to download Go modules or crates, which checks may not do:
// the sources that they load must stay as they were published.
// It downloads them by a command that runs none of the tree's code, and reports whether to try again.
func (e *Env) Fetch(ctx context.Context, dir, output string) bool {
	switch {
	case e.req.Agent:
		return false
	case e.lacksModules(output):
		e.req.Installed.ownModules.Store(true)
		cache, checksums := e.useOwnModules(), e.goChecksums()
		for _, module := range e.layout.around(dir, "go.mod") {
			e.attempt(ctx, []string{"go", "list", "-buildvcs=false", "-deps", "-test", "-f", "{{/**/}}", "./..."}, module, cache, checksums)
		}
		return true
	case e.lacksCrates(output):
		// These files can make any cargo command run a program of the tree's.
		changed, err := e.changes(ctx)
		if err != nil || slices.ContainsFunc(changed, func(p string) bool {
			return path.Base(path.Dir(p)) == ".cargo" || strings.HasPrefix(path.Base(p), "rust-toolchain")
		}) {
			return false
		}
		e.req.Installed.ownCrates.Store(true)
		cache, err := e.useOwnCrates()
		if err != nil {
			return false
		}
		for _, crate := range e.layout.around(dir, "Cargo.toml") {
			if _, above := paths.Under(dir, crate); above || exists(e.path(crate+"/Cargo.lock")) {
				e.attempt(ctx, []string{"cargo", "fetch"}, crate, cache)
			}
		}
		return true
	}
	return false
}

// Unfetched reports whether output says that a download is still missing, though the change did not ask for it.
func (e *Env) Unfetched(ctx context.Context, output string) bool {
	unreachable := strings.Contains(output, "Could not transfer artifact") || strings.Contains(output, "in offline mode and the artifact") || // Maven
		strings.Contains(output, "> Could not GET '") || strings.Contains(output, "> Could not HEAD '") // Gradle
	if !unreachable && !e.lacksModules(output) && !e.lacksCrates(output) {
		return false
	}
	changed, _ := e.changes(ctx)
	return !slices.ContainsFunc(changed, func(p string) bool { return paths.IsManifest(p) || paths.IsLockfile(p) })
}

// deniedIn reports whether output tells of a write under dir that was refused.
// A stack trace names files there too, so the refusal must be on the same line, or follow as Cargo's cause.
func deniedIn(output, dir string) bool {
	named := false
	for line := range strings.Lines(output) {
		if line = strings.TrimSpace(line); line == "" || line == "Caused by:" {
			continue
		}
		lower, here := strings.ToLower(line), strings.Contains(line, dir)
		denied := strings.Contains(lower, "permission denied") || strings.Contains(lower, "operation not permitted")
		if denied && (here || named && strings.HasSuffix(line, ")") && strings.Contains(line, "(os error")) {
			return true
		}
		named = here && !strings.Contains(line, "panicked at")
	}
	return false
}
