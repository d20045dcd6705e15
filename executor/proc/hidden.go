package proc

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// Hiding returns a copy of p under which these files and sockets, and all in these folders, cannot be read.
// Names can still be listed. Of a hidden folder, what Write or Read names in it stays readable. A nil policy stays nil.
func (p *Policy) Hiding(paths ...string) *Policy { return p.plus(Policy{Hide: paths}) }

// Showing undoes [Policy.Hiding] for these paths.
func (p *Policy) Showing(paths ...string) *Policy { return p.plus(Policy{Read: paths}) }

// Keeps reports whether p keeps programs from these paths, which it hides. In a writable folder that takes [GuardsModes].
func (p *Policy) Keeps(paths ...string) bool {
	if _, err := Confinement(); p == nil || err != nil {
		return false
	}
	a := p.access()
	return !slices.ContainsFunc(existing(paths), func(path string) bool { return !a.hides(path) || withinAny(path, a.Write) && !GuardsModes() })
}

// access is a policy as the system gets it, with existing paths that have no links.
type access struct {
	Write, Hide, Read []string
	// Sockets says that there is one among Hide.
	Sockets bool
	Closed  bool
}

func (p *Policy) access() access {
	a := access{Write: p.paths(), Read: existing(p.Read), Closed: p.closed}
	for _, path := range existing(p.Hide) {
		if info, err := os.Stat(path); err == nil && !slices.Contains(a.Read, path) && !slices.Contains(a.Write, path) {
			a.Hide, a.Sockets = append(a.Hide, path), a.Sockets || info.Mode().Type() == fs.ModeSocket
		}
	}
	return a
}

func existing(paths []string) (resolved []string) {
	for _, path := range paths {
		if path, err := filepath.EvalSymlinks(path); err == nil && filepath.IsAbs(path) {
			resolved = append(resolved, spelledOnDisk(path))
		}
	}
	return resolved
}

// hides reports whether path cannot be read. Of the rules that cover it, the nearest decides.
func (a access) hides(path string) bool {
	return slices.ContainsFunc(a.Hide, func(hidden string) bool {
		excepts := func(shown string) bool { return within(shown, hidden) && within(path, shown) }
		return within(path, hidden) && !slices.ContainsFunc(a.Read, excepts) && !slices.ContainsFunc(a.Write, excepts)
	})
}

// holdsHidden reports whether path is hidden, or a folder on the way to what is.
func (a access) holdsHidden(path string) bool {
	return slices.ContainsFunc(a.Hide, func(hidden string) bool { return within(hidden, path) })
}

// DeniedReads returns the hidden paths that p kept a program from, by the complaints in its output.
func DeniedReads(output string, p *Policy) (hidden []string) {
	named, a := p.denied(output)
	for _, path := range named {
		at := slices.IndexFunc(p.Hide, func(h string) bool { return within(path, realPath(h)) })
		if at >= 0 && a.hides(path) && !slices.Contains(hidden, p.Hide[at]) {
			hidden = append(hidden, p.Hide[at])
		}
	}
	return hidden
}
