// Package deps makes a fresh tree able to build and test, from what the user has installed.
//
// It keeps three promises. The user's installed dependencies are never modified.
// Programs load the tree's code and not the main checkout's, or else a gap says so.
// And nothing that an agent wrote outside its patch is handed to a check.
// What is particular to a language is in its [toolchain.Tools].
package deps

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"gateloop/checkpoint"
	"gateloop/evidence/deps/origin"
	"gateloop/evidence/deps/toolchain"
	"gateloop/evidence/lang/registry"
	"gateloop/executor/credentials"
	"gateloop/executor/proc"
	"gateloop/internal/environ"
)

const stepOutput = 4 << 10 // bytes kept of what a setup command, an install or a build prints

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
	// Hide has files and folders that are neither read nor carried. One that holds the tree itself does not count.
	Hide []string `json:"-"`
	// Env makes the user's environment of that of this process.
	Env environ.Changes `json:"-"`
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
	// Try has more to put in a tree of the base, to see whether its checks need that.
	Try []Candidate
	// FirstSlot leaves the slots before it to other trees.
	FirstSlot int
	// DefersBuilds leaves the stale builds that no test seems to use to [Env.BuildDeferred].
	DefersBuilds bool
	// BuildsLackTests means that no test runs from a build that could be deferred, so that an edited test does not make one stale.
	BuildsLackTests bool
	// Installed, if set, spares another look at the user's checkout. It has the same Options.
	Installed *Installed
}

// Env is how to run programs in a provisioned tree. It is for one goroutine at a time.
type Env struct {
	toolchain.Tree
	// Respelled has the tracked manifests whose paths were rewritten to lead where they do in the user's checkout.
	Respelled []string
	// Brought has what the tree got because the checks were seen to need it.
	Brought Needs
	// Distrusted has the configs of version managers that the user has not approved.
	Distrusted []Distrusted
	// HasWiderHome is set where checks may write more of the home folder than those of the base.
	HasWiderHome bool

	req         Request
	survey      *survey
	slot        *slot
	copies      []string // folders to park
	stale       []staleProduct
	staleBuilds map[*toolchain.Tools][]string
	deferred    []*toolchain.Tools // those whose stale builds are yet to be made
	standIns    []string           // the files in the place of those builds, each before its folder
	origins     *origin.Finder     // once needed
}

// Provision prepares req.Dir. The caller must close the result, before it removes or releases the folder.
// A failed setup command is a [*toolchain.SetupError].
func Provision(ctx context.Context, req Request) (_ *Env, err error) {
	if req.Installed == nil {
		req.Installed = NewInstalled(req.Repo, req.Base, req.Options)
	}
	e := &Env{req: req, staleBuilds: map[*toolchain.Tools][]string{}}
	e.Base, e.Agent, e.OnBase, e.Setup = req.Repo.FS(ctx, req.Base), req.Agent, !req.Agent && req.Tree == req.Base, req.Setup
	e.Vars, e.Run = slices.Clone(req.Env), e.run
	if e.Dir, err = filepath.EvalSymlinks(req.Dir); err != nil {
		return nil, err
	}
	if e.survey, err = req.Installed.survey(ctx); err != nil {
		return nil, err
	}
	if e.View, err = req.Installed.viewFrom(ctx, e.survey, req.Tree); err != nil {
		return nil, err
	}
	if !req.Agent {
		if e.Changed, err = changedPaths(ctx, req.Repo, req.Base, req.Tree); err != nil {
			return nil, err
		}
	}
	if req.Setup == "" {
		e.ToInstall = slices.DeleteFunc(slices.Clone(e.Changed), isForeign)
	}
	if e.slot, err = takeSlot(req.Repo, req.Agent, req.FirstSlot, cmp.Or(req.Env.Get("TMPDIR"), "/tmp")); err != nil {
		return nil, err
	}
	e.Temp, e.Caches, e.Scratch, e.Shared = e.slot.temp, e.slot.caches(), e.slot.scratch(), e.slot.shared
	steps := []func(context.Context) error{
		e.confine, e.provideCaches, e.withhold, e.carry, e.try, e.reachOutside, e.keepVersions, e.provide, e.supply, e.tryCommands,
		e.provideHome, e.setup, e.activate,
	}
	if e.InPlace() {
		steps = []func(context.Context) error{e.confine, e.provideCaches, e.withhold, e.provideHome, e.setup}
	}
	for _, step := range steps {
		if err := step(ctx); err != nil {
			e.Close()
			return nil, err
		}
	}
	return e, nil
}

// provide has each language install and build what the copies lack.
func (e *Env) provide(ctx context.Context) error {
	for _, tools := range registry.Toolchains {
		if tools.Provide != nil {
			if err := tools.Provide(ctx, &e.Tree); err != nil {
				return err
			}
		}
	}
	for _, tools := range registry.Toolchains {
		if e.regenerate(ctx, tools); tools.Builds.Rebuild != nil && e.Setup == "" {
			e.rebuild(ctx, tools)
		}
	}
	return nil
}

func (e *Env) activate(ctx context.Context) (err error) {
	for _, tools := range registry.Toolchains {
		if e.Agent && tools.Activate != nil {
			err = errors.Join(err, tools.Activate(ctx, &e.Tree))
		}
	}
	return err
}

// Close takes back the copies that the next tree can use, and removes the private temp folder.
// It may be called more than once.
func (e *Env) Close() {
	if e == nil || e.slot == nil {
		return
	}
	for _, folder := range e.copies {
		if e.HasPlainParent(folder) {
			e.slot.park(folder, e.Path(folder))
		}
	}
	e.slot.release()
	e.slot = nil
}

// Command returns how to run argv in dir, a folder of the tree.
// Paths into the user's checkout lead into the tree, and the tools are the project's own.
func (e *Env) Command(ctx context.Context, argv []string, dir string) (c toolchain.Command, err error) {
	c.Spec = proc.Spec{Argv: slices.Clone(argv), Dir: e.Path(dir), Env: slices.Clone(e.Vars), Confine: e.Policy}
	if e.InPlace() {
		return c, nil
	}
	for i, arg := range c.Argv {
		c.Argv[i] = e.RetargetArgument(arg, dir)
	}
	for _, tools := range registry.Toolchains {
		if tools.Prepare != nil {
			err = errors.Join(err, tools.Prepare(ctx, &e.Tree, &c, argv[0], dir))
		}
	}
	c.Confine = e.Policy // they may have widened it
	return c, err
}

// Precompile comes before a check, and builds what later trees can use too.
func (e *Env) Precompile(ctx context.Context, check proc.Spec) {
	for _, tools := range registry.Toolchains {
		if tools.Precompile != nil {
			tools.Precompile(ctx, &e.Tree, check)
		}
	}
}

func (e *Env) setup(ctx context.Context) error {
	if e.Setup == "" {
		return nil
	}
	argv, err := proc.Split(e.Setup)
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
	advice := cmp.Or(e.ExplainDenial(output), e.ExplainIgnored(ctx, Failure{strings.ReplaceAll(output, e.Dir+"/", ""), []string{"."}}))
	return &toolchain.SetupError{Command: e.Setup, Output: strings.TrimSpace(output + "\n" + advice)}
}

// run is [toolchain.Tree.Run].
func (e *Env) run(ctx context.Context, argv []string, dir string, write ...string) (output string, ok bool) {
	c, err := e.Command(ctx, argv, dir)
	if err != nil {
		return err.Error(), false
	}
	var given credentials.Set
	if isBuild := len(argv) > 1 && argv[1] == "run" && proc.Join(argv) != e.Setup; !isBuild {
		given = e.installNeeds()
		c.Env, c.Confine = given.Give(c.Env, c.Confine)
	}
	tail := proc.NewTail(stepOutput)
	c.Stdout, c.Stderr, c.Timeout, c.Confine = tail, tail, toolchain.StepTimeout, c.Confine.With(write...)
	result, err := proc.Run(ctx, c.Spec)
	switch {
	case err != nil:
		return err.Error(), false
	case result.Ending == proc.TimedOut:
		return fmt.Sprintf("%s\nIt was stopped after %s.", tail, toolchain.StepTimeout), false
	}
	if result.Ending == proc.Exited && result.ExitCode == 0 {
		return tail.String(), true
	}
	missed := e.Missed(tail.String()).Where(func(w credentials.Credential) bool { return !slices.Contains(given, w) })
	return strings.TrimSpace(tail.String() + "\n" + missed.Advice()), false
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
