// Package deps makes a fresh tree able to build and test, from what the user has installed.
//
// It keeps three promises. The user's installed dependencies are never modified.
// Programs load the tree's code and not the main checkout's, or else a gap says so.
// And nothing that an agent wrote outside its patch is handed to a check.
package deps

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"gateloop/checkpoint"
	"gateloop/executor/credentials"
	"gateloop/executor/proc"
)

const (
	stepTimeout = 30 * time.Minute // for a setup command, an install or a build
	stepOutput  = 4 << 10          // bytes kept of what one prints
)

// Options are the user's settings.
type Options struct {
	// Setup is a command to run in each new tree.
	Setup string `json:"setup,omitempty"`
	// Carry has globs of ignored files to copy into each new tree.
	Carry []string `json:"carry,omitempty"`
	// AllowWrite has more paths that confined programs may write. "~" is the home folder.
	AllowWrite []string `json:"allowWrite,omitempty"`
	// AllowRead and PassEnv let credentials through, as in [credentials.Options].
	AllowRead  []string `json:"allowRead,omitempty"`
	PassEnv    []string `json:"passEnv,omitempty"`
	Unconfined bool     `json:"unconfined,omitempty"`
}

// Request names a tree to provision.
type Request struct {
	Repo *checkpoint.Repo
	// Dir is a checkout of Tree. If it is the user's own, nothing is put in it.
	Dir        string
	Tree, Base checkpoint.ID
	// Agent is set for an agent's worktree, which shares no downloads or build folders with check trees.
	Agent bool
	Options
	// Installed, if set, spares another look at the user's checkout.
	Installed *Installed
}

// Env is how to run programs in a provisioned tree. It is for one goroutine at a time.
type Env struct {
	Vars   []string
	Policy *proc.Policy // nil if unconfined
	// Withheld has the user's credentials, which Vars and Policy keep from programs.
	Withheld credentials.Set
	// Gaps say why a result from this tree may not be about its code, and what to do.
	Gaps []string
	// Exclude has the paths that were put in the tree, to keep out of snapshots.
	Exclude []string
	// Respelled has the tracked manifests whose paths were rewritten to lead where they do in the user's checkout.
	Respelled []string
	// Notes is what failed installs and builds printed.
	Notes string

	req     Request
	tree    fs.FS
	layout  *layout
	found   *survey
	slot    *slot
	copies  []string         // folders to park
	venvs   map[string]*venv // by the user's interpreter
	changed []string         // from Base to Tree, once needed
}

// SetupError is a setup command that failed.
type SetupError struct {
	Command, Output string
	// Cause is set if the command is an install of ours that a fault in the tree has stopped. It says which, and what to do.
	Cause string
}

func (e *SetupError) Error() string {
	if e.Cause != "" {
		return fmt.Sprintf("%s. `%s` says:\n%s", e.Cause, e.Command, e.Output)
	}
	return strings.TrimSuffix(fmt.Sprintf("the setup command `%s` failed; mend it, or \"setup\" in the config:\n%s", e.Command, e.Output), ":\n")
}

// Provision prepares req.Dir. The caller must close the result, before it removes or releases the folder.
// A failed setup command is a [*SetupError].
func Provision(ctx context.Context, req Request) (_ *Env, err error) {
	if req.Installed == nil {
		req.Installed = NewInstalled(req.Repo, req.Base, req.Options)
	}
	if req.Dir, err = filepath.EvalSymlinks(req.Dir); err != nil {
		return nil, err
	}
	e := &Env{req: req, tree: req.Repo.FS(ctx, req.Tree), venvs: map[string]*venv{}}
	if e.found, err = req.Installed.survey(ctx); err != nil {
		return nil, err
	}
	if e.layout, err = readLayout(ctx, req.Repo, req.Tree); err != nil {
		return nil, err
	}
	if e.slot, err = takeSlot(req.Repo, req.Agent); err != nil {
		return nil, err
	}
	steps := []func(context.Context) error{e.confine, e.withhold}
	if !e.inPlace() {
		steps = append(steps, e.carry, e.retargetVars, e.reachOutside, e.providePython, e.installChanged, e.rebuild)
	}
	for _, step := range append(steps, e.setup, e.activatePython) {
		if err := step(ctx); err != nil {
			e.Close()
			return nil, err
		}
	}
	return e, nil
}

// Close takes back the copies that the next tree can use, and removes the private temp folder.
// It may be called more than once.
func (e *Env) Close() {
	if e == nil || e.slot == nil {
		return
	}
	for _, folder := range e.copies {
		if e.plainParent(folder) {
			e.slot.park(folder, e.path(folder))
		}
	}
	e.slot.release()
	e.slot = nil
}

// Scratch returns a new folder, gone after Close, that no program may write unless its policy is widened.
func (e *Env) Scratch() (string, error) { return os.MkdirTemp(e.slot.scratch(), "") }

// Manifests returns the folders of the tree that hold a manifest of one of these names.
func (e *Env) Manifests(names ...string) []string { return e.layout.dirs(names...) }

// Command is a program, ready to run in the tree.
type Command struct {
	proc.Spec
	// SitePackages are the writable site folders of the Python environments that it would use.
	SitePackages []string
}

// Command returns how to run argv in dir, a folder of the tree.
// Paths into the user's checkout lead into the tree, and Python is the project's own.
func (e *Env) Command(ctx context.Context, argv []string, dir string) (Command, error) {
	c := Command{Spec: proc.Spec{Argv: slices.Clone(argv), Dir: e.path(dir), Env: slices.Clone(e.Vars), Confine: e.Policy}}
	if e.inPlace() {
		return c, nil
	}
	for i, arg := range c.Argv {
		c.Argv[i] = e.retargetArgument(arg, dir)
	}
	err := e.choosePython(ctx, &c, argv[0], dir)
	c.Confine = e.Policy // a new environment has widened it
	return c, err
}

func (e *Env) setup(ctx context.Context) error {
	if e.req.Setup == "" {
		return nil
	}
	argv, err := proc.Split(e.req.Setup)
	if err != nil {
		return fmt.Errorf("\"setup\" in the config: %w", err)
	}
	output, ok := e.run(ctx, argv, ".")
	if !ok && e.Fetch(ctx, ".", output) {
		output, ok = e.run(ctx, argv, ".")
	}
	if ok || ctx.Err() != nil {
		return ctx.Err()
	}
	return &SetupError{Command: e.req.Setup, Output: strings.TrimSpace(output + "\n" + e.ExplainDenial(output))}
}

// run runs a step of provisioning, confined, and returns what it printed.
// Unless it is a package's script, it gets the logins that a private registry may ask for.
func (e *Env) run(ctx context.Context, argv []string, dir string, write ...string) (output string, ok bool) {
	c, err := e.Command(ctx, argv, dir)
	if err != nil {
		return err.Error(), false
	}
	var given credentials.Set
	if isBuild := len(argv) > 1 && argv[1] == "run" && proc.Join(argv) != e.req.Setup; !isBuild {
		given = e.installNeeds(ctx)
		c.Env, c.Confine = given.Give(c.Env, c.Confine)
	}
	tail := proc.NewTail(stepOutput)
	c.Stdout, c.Stderr, c.Timeout, c.Confine = tail, tail, stepTimeout, c.Confine.With(write...)
	result, err := proc.Run(ctx, c.Spec)
	switch {
	case err != nil:
		return err.Error(), false
	case result.Ending == proc.TimedOut:
		return fmt.Sprintf("%s\nIt was stopped after %s.", tail, stepTimeout), false
	}
	if result.Ending == proc.Exited && result.ExitCode == 0 {
		return tail.String(), true
	}
	missed := e.Missed(tail.String()).Where(func(w credentials.Credential) bool { return !slices.Contains(given, w) })
	return strings.TrimSpace(tail.String() + "\n" + missed.Advice()), false
}

// attempt is run for a step whose failure the checks may survive. It notes the failure.
func (e *Env) attempt(ctx context.Context, argv []string, dir string, write ...string) bool {
	output, ok := e.run(ctx, argv, dir, write...)
	if !ok {
		e.Notes += fmt.Sprintf("`%s` failed in %s:\n%s\n", proc.Join(argv), dir, strings.TrimSpace(output))
	}
	return ok
}

func (e *Env) gap(format string, args ...any) {
	if gap := fmt.Sprintf(format, args...); !slices.Contains(e.Gaps, gap) {
		e.Gaps = append(e.Gaps, gap)
	}
}

// changes returns the paths that differ between the base and the tree.
func (e *Env) changes(ctx context.Context) (_ []string, err error) {
	if e.changed == nil {
		e.changed, err = changedPaths(ctx, e.req.Repo, e.req.Base, e.req.Tree)
	}
	return e.changed, err
}

func changedPaths(ctx context.Context, repo *checkpoint.Repo, from, to checkpoint.ID) ([]string, error) {
	changed := []string{}
	if from == to || from == "" {
		return changed, nil
	}
	changes, err := repo.Diff(ctx, from, to)
	for _, c := range changes {
		if changed = append(changed, c.Path); c.OldPath != "" && c.OldPath != c.Path {
			changed = append(changed, c.OldPath)
		}
	}
	return changed, err
}

func (e *Env) inPlace() bool { return e.req.Dir == e.found.root }

// path returns where a path of the repository lies in the tree.
func (e *Env) path(p string) string { return filepath.Join(e.req.Dir, p) }

// plainParent reports whether p's folder exists in the tree and is reached through no link.
// We write unconfined, so a link in the judged tree must not steer us.
func (e *Env) plainParent(p string) bool {
	parent := filepath.Dir(e.path(p))
	resolved, err := filepath.EvalSymlinks(parent)
	return err == nil && resolved == parent
}

// set adds or replaces a variable.
func (e *Env) set(name, value string) { e.Vars = SetVar(e.Vars, name, value) }

// SetVar returns vars with name set to value.
func SetVar(vars []string, name, value string) []string {
	vars = slices.DeleteFunc(vars, func(v string) bool { return v == name || strings.HasPrefix(v, name+"=") })
	return append(vars, name+"="+value)
}

// GetVar returns the value that a child started with vars would see.
func GetVar(vars []string, name string) string {
	for _, v := range slices.Backward(vars) {
		if key, value, _ := strings.Cut(v, "="); key == name {
			return value
		}
	}
	return os.Getenv(name)
}

func exists(p string) bool {
	_, err := os.Lstat(p)
	return err == nil
}
