package proc

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"gateloop/internal/environ"
	"gateloop/internal/fspath"
	"gateloop/trace"
)

const sharedMemory = "/dev/shm"

// Policy says where a confined process may write, and what it may not read. It may use the network.
type Policy struct {
	// Write lists folders, with all that is under them, and single files.
	// One that does not exist when the process starts allows nothing, so create it first.
	// The usual devices and /dev/shm need not be listed.
	Write []string `json:"write"`
	// Hide lists what cannot be read, and Read the exceptions: see [Policy.Hiding].
	Hide []string `json:"hide,omitempty"`
	Read []string `json:"read,omitempty"`

	guarded    []string // the repository and the cache, without links
	repository string
	sharedTemp []string // among Write
	closed     bool
}

// NewPolicy allows the given paths and the system's temp folders,
// but no temp folder that would expose the repository or Gateloop's cache. env may set TMPDIR.
func NewPolicy(repoRoot string, env environ.Changes, write ...string) *Policy {
	p := &Policy{Write: slices.Clone(write)}
	if repoRoot != "" {
		p.repository = realPath(repoRoot)
		p.guarded = append(p.guarded, p.repository)
	}
	for _, own := range []func() (string, error){trace.CacheDir, trace.StateDir} {
		if dir, err := own(); err == nil {
			p.guarded = append(p.guarded, realPath(dir))
		}
	}
	for _, temp := range append([]string{filepath.Clean(env.Get("TMPDIR"))}, systemTemp()...) {
		if filepath.IsAbs(temp) && !p.exposes(temp) && !slices.Contains(p.Write, temp) {
			p.Write, p.sharedTemp = append(p.Write, temp), append(p.sharedTemp, temp)
		}
	}
	return p
}

// WithoutSharedTemp returns a copy of p that lacks the system's temp folders. A nil policy stays nil.
func (p *Policy) WithoutSharedTemp() *Policy {
	if p = p.plus(Policy{}); p != nil {
		for _, temp := range p.sharedTemp {
			at := slices.Index(p.Write, temp) // the first: "allow_write" may name it too
			p.Write = slices.Delete(p.Write, at, at+1)
		}
		p.sharedTemp = nil
	}
	return p
}

// Closed returns a copy of p under which a process may use only the servers that it starts itself, on ports that the system chooses.
// All else is refused, which [Result.ReachedOut] tells. Ask [CanClose] first. A nil policy stays nil.
func (p *Policy) Closed() *Policy {
	if p = p.plus(Policy{}); p != nil {
		p.closed = true
	}
	return p
}

// Unconfined tells the user why no policy is in force, or returns "" if one is. wanted is the config's "confine".
func Unconfined(wanted bool) string {
	const effect = "so agents and checks can read your credential files, and write your checkout and refs."
	if !wanted {
		return "The config turns confinement off, " + effect
	}
	if _, err := Confinement(); err != nil {
		return fmt.Sprintf("This system cannot confine processes (%v), %s", err, effect)
	}
	return ""
}

// exposes reports whether allowing path would let a process write in the repository or the cache.
func (p *Policy) exposes(path string) bool {
	path = realPath(path)
	return slices.ContainsFunc(p.guarded, func(g string) bool { return within(g, path) || within(path, g) })
}

// With returns a copy of p that also allows the given paths. A nil policy stays nil.
func (p *Policy) With(write ...string) *Policy { return p.plus(Policy{Write: write}) }

func (p *Policy) plus(more Policy) *Policy {
	if p == nil {
		return nil
	}
	sum := *p
	sum.Write, sum.Hide, sum.Read = slices.Concat(p.Write, more.Write), slices.Concat(p.Hide, more.Hide), slices.Concat(p.Read, more.Read)
	return &sum
}

// paths returns all that p allows, as existing paths without links.
func (p *Policy) paths() []string {
	listed := slices.Clone(devices)
	if !p.exposes(sharedMemory) {
		listed = append(listed, sharedMemory)
	}
	for _, path := range p.Write {
		if abs, err := filepath.Abs(path); err == nil && path != "" {
			listed = append(listed, abs)
		}
	}
	slices.Sort(listed) // a folder comes before what is in it
	var names, allowed []string
	for _, path := range listed {
		// A path inside an allowed folder needs no rule and gets none:
		// an earlier process could have put a link there, to widen the policy.
		if withinAny(path, names) || withinAny(path, allowed) {
			continue
		}
		if resolved, err := filepath.EvalSymlinks(path); err == nil {
			names, allowed = append(names, path), append(allowed, spelledOnDisk(resolved))
		}
	}
	return allowed
}

// realPath makes path absolute, and resolves the links in as much of it as exists.
func realPath(path string) string {
	if abs, err := filepath.Abs(path); err == nil {
		path = abs
	}
	return spelledOnDisk(fspath.Resolve(path))
}

// within reports whether path is dir or lies under it.
func within(path, dir string) bool {
	return path == dir || strings.HasPrefix(path, strings.TrimSuffix(dir, "/")+"/")
}

func withinAny(path string, dirs []string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return within(path, dir) })
}
