package toolchain

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"gateloop/executor/credentials"
	"gateloop/executor/proc"
	"gateloop/internal/environ"
)

// A Tree is a checkout that is being made ready to build and test. It is for one goroutine at a time.
type Tree struct {
	View
	// Dir is its folder, without links.
	Dir  string
	Base fs.FS
	// Agent is set for an agent's worktree, and OnBase for a check tree of the base, whose caches later trees start from.
	Agent, OnBase bool
	// IsVariant is set for a tree that is made for one question, so that no later tree has its changed code.
	IsVariant bool
	// Setup is the user's command, which takes the place of our installs and builds.
	Setup string
	// Changed has the paths in which a check tree differs from the base. ToInstall has those of them that may call for an install.
	Changed, ToInstall []string
	// Temp and Caches are folders that its programs may write. Caches starts as the base's checks have left it.
	// They may not write in Scratch, which goes with the tree, nor in Shared, which is kept for the trees of the same role.
	Temp, Caches, Scratch, Shared string
	// Run runs a step of provisioning in dir, confined but for write, and returns what it printed.
	// Unless it is a package's script, it gets the logins that a private registry may ask for.
	Run func(ctx context.Context, argv []string, dir string, write ...string) (output string, ok bool)
	// State has what languages keep while the tree lives, for [StateOf].
	State sync.Map

	Vars   environ.Changes
	Policy *proc.Policy // nil if unconfined
	// Withheld has the user's credentials, which Vars and Policy keep from programs.
	Withheld credentials.Set
	// Gaps say why a result from this tree may not be about its code, and what to do.
	Gaps []string
	// Exclude has the paths that were put in the tree, to keep out of snapshots.
	Exclude []string
	// Notes is what failed installs and builds printed.
	Notes string
}

// Command is a program, ready to run in a tree.
type Command struct {
	proc.Spec
	// SitePackages are the writable folders from which its interpreter loads packages.
	SitePackages []string
}

// Set adds or replaces a variable.
func (t *Tree) Set(name, value string) { t.Vars = append(t.Vars, name+"="+value) }

// AddOption adds a word at the end of a variable.
func (t *Tree) AddOption(name, option string) {
	t.Set(name, strings.TrimSpace(t.Vars.Get(name)+" "+option))
}

// SetAll sets each NAME=VALUE, in which $temp, $caches and $downloads stand for the tree's folders. A name alone is removed.
func (t *Tree) SetAll(entries ...string) {
	folders := strings.NewReplacer("$temp", t.Temp, "$caches", t.Caches, "$downloads", t.Downloads())
	for _, entry := range entries {
		t.Vars = append(t.Vars, folders.Replace(entry))
	}
}

// Downloads returns the folder for the caches of package managers. Agents keep theirs from run to run, since no check reads it.
func (t *Tree) Downloads() string {
	if t.Agent {
		return t.Shared + "/downloads"
	}
	return t.Caches + "/downloads"
}

// Allow creates folders, and lets the tree's programs write them.
func (t *Tree) Allow(dirs ...string) error {
	for _, dir := range dirs {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return err
		}
	}
	t.Policy = t.Policy.With(dirs...)
	return nil
}

// NewScratch returns a new folder in Scratch.
func (t *Tree) NewScratch() (string, error) { return os.MkdirTemp(t.Scratch, "") }

// InPlace reports whether the tree is the user's checkout, in which nothing is put.
func (t *Tree) InPlace() bool { return t.Dir == t.Root }

// Path returns where a path of the repository lies in the tree.
func (t *Tree) Path(p string) string { return filepath.Join(t.Dir, p) }

// HasPlainParent reports whether p's folder exists in the tree and is reached through no link.
// We write unconfined, so a link in the judged tree must not steer us.
func (t *Tree) HasPlainParent(p string) bool {
	parent := filepath.Dir(t.Path(p))
	resolved, err := filepath.EvalSymlinks(parent)
	return err == nil && resolved == parent
}

// Gap adds to Gaps.
func (t *Tree) Gap(format string, args ...any) {
	if gap := fmt.Sprintf(format, args...); !slices.Contains(t.Gaps, gap) {
		t.Gaps = append(t.Gaps, gap)
	}
}
