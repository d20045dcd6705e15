package fleet

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"gateloop/agents"
	"gateloop/executor"
	"gateloop/executor/proc"
	"gateloop/gates"
	"gateloop/harness/runstate"
	"gateloop/internal/fspath"
	"gateloop/trace"
	"gateloop/workflows"
)

// Served is what a worker's operator lets tasks use. Neither a task nor a repository's config can add to it.
type Served struct {
	// Remotes are URLs, as the worker reaches them.
	Remotes []string
	// Executors are names. Commands and Checks are whole command lines, which a task must give word for word.
	Executors, Commands, Checks []string
	// AllowWrite has the folders that a config's allow_write may name, or name a part of.
	AllowWrite []string
	// AllowRead is the same for allow_read, and PassEnv has the entries that its pass_env may have.
	AllowRead, PassEnv []string
	// Unconfined serves tasks that would run outside the sandbox.
	Unconfined bool
}

func refuse(format string, args ...any) error {
	return fmt.Errorf("%w: %w", ErrRefused, fmt.Errorf(format, args...))
}

// normalise reports what is wrong with s, and makes its paths absolute.
func (s *Served) normalise() (err error) {
	switch _, unconfined := proc.Confinement(); {
	case len(s.Remotes) == 0:
		return errors.New("a worker serves only the remotes that you list; give --remote URL")
	case len(s.Executors)+len(s.Commands) == 0:
		return errors.New("a worker serves only the agents that you list; give --executor NAME or --executor-command COMMAND")
	case unconfined != nil && !s.Unconfined:
		return fmt.Errorf("this machine cannot confine agents (%w); give --unconfined if it is itself the sandbox", unconfined)
	}
	for i, name := range s.Executors {
		if s.Executors[i] = strings.ToLower(name); !slices.Contains(executor.Names(), s.Executors[i]) {
			return fmt.Errorf("there is no executor %q; choose among %s", name, strings.Join(executor.Names(), ", "))
		}
	}
	for i, url := range s.Remotes {
		if !strings.Contains(url, ":") && err == nil {
			s.Remotes[i], err = filepath.Abs(url)
		}
	}
	for _, paths := range [][]string{s.AllowWrite, s.AllowRead} {
		for i, path := range paths {
			if err == nil {
				paths[i], err = filepath.Abs(path)
			}
		}
	}
	return err
}

// admit vets what can be told from the order alone, and returns the worker's own URL for its remote.
func (s Served) admit(o Order) (url string, err error) {
	job := o.Job
	at := slices.IndexFunc(s.Remotes, func(url string) bool { return Address(url) == o.Remote })
	switch {
	case at < 0:
		return "", refuse("it does not serve the remote %s; its operator lists those with --remote", o.Remote)
	case trace.CheckID(job.ID) != nil || o.Round < 1 || o.Key != o.key():
		return "", refuse("it cannot read the whole order; submit and the workers must be of one release")
	case job.Apply:
		return "", refuse("a worker applies no patch")
	}
	for _, c := range job.Checks {
		if !slices.Contains(s.Checks, c.Command) {
			return "", refuse("it does not serve the check %q; commit it in gateloop.json, or have the operator list it with --check", c.Command)
		}
	}
	for _, name := range []string{o.Sub, job.MockScript, job.Workflow} {
		if name != "" && !filepath.IsLocal(name) {
			return "", refuse("%s is outside the repository", name)
		}
	}
	return s.Remotes[at], nil
}

// admission vets a run in the checkout at root, once its task, its workflow and the repository's config have been laid together.
type admission struct {
	Served
	root string
}

// AdmitRun implements [loop.Admission].
func (a admission) AdmitRun(s *runstate.State) error {
	c := s.Config
	switch {
	case c.Checkpoint == gates.InPlace:
		return refuse("the checkpoint cannot be none")
	case s.Transcript != "":
		return refuse("opencode_transcript would read the worker's files")
	case c.Holdout != "":
		return refuse("a holdout would read the worker's files")
	case c.OpenCodeBinary != "":
		return refuse("opencode_binary would choose the worker's program")
	case s.Flow != nil && c.Workdir+s.Flow.Log != "":
		return refuse("workdir and log_dir would choose the worker's folders")
	case c.Confine != nil && !*c.Confine && !a.Unconfined:
		return refuse(`the config has "confine": false, which only a worker with --unconfined serves`)
	case s.InitScript() != "":
		return errInitScript
	}
	for _, dir := range c.AllowWrite {
		if !a.Unconfined && !slices.ContainsFunc(a.AllowWrite, func(allowed string) bool { return within(allowed, dir) }) {
			return refuse("the config's allow_write has %s, which the operator has not listed with --allow-write", dir)
		}
	}
	for _, path := range c.AllowRead {
		if !a.Unconfined && !slices.ContainsFunc(a.AllowRead, func(allowed string) bool { return within(allowed, path) }) {
			return refuse("the config's allow_read has %s, which the operator has not listed with --allow-read", path)
		}
	}
	for _, name := range c.PassEnv {
		if !slices.Contains(a.PassEnv, name) {
			return refuse("the config's pass_env has %s, which the operator has not listed with --pass-env", name)
		}
	}
	for _, check := range slices.Concat(c.Checks, c.PathChecks, c.Linters) {
		if err := a.inside(filepath.Join(a.root, check.Dir)); err != nil {
			return err
		}
	}
	return a.admitWorkflow(s.Workflow)
}

var errInitScript = refuse("an init_script would run outside the sandbox; use the config's setup")

func (a admission) admitWorkflow(w *workflows.Workflow) error {
	switch {
	case w.Workdir != "":
		return refuse("a workflow's workdir would choose the worker's folders")
	case w.Settings.InitScript != "":
		return errInitScript
	}
	err := a.inside(w.File)
	for _, step := range slices.Concat(w.Preparation, w.Loop, w.Finalization) {
		switch {
		case step.Settings.InitScript != "":
			return errInitScript
		case step.Workflow != nil:
			err = cmp.Or(err, a.admitWorkflow(step.Workflow))
		case step.Agent != nil:
			err = cmp.Or(err, a.inside(step.Agent.File))
		}
	}
	return err
}

// AdmitExecutor implements [loop.Admission].
func (a admission) AdmitExecutor(o executor.Options) error {
	name := strings.ToLower(strings.TrimSpace(o.Name))
	if name == "" && o.MockScript != "" {
		name = "mock"
	}
	isOption := func(s string) bool { return strings.HasPrefix(s, "-") }
	switch {
	case o.Command != "" && !slices.Contains(a.Commands, o.Command):
		return refuse("it does not serve the command %q; its operator lists those with --executor-command", o.Command)
	case o.Command == "" && name == "":
		return refuse("no executor is named; give --executor, or put one in gateloop.json")
	case name != "" && !slices.Contains(a.Executors, name):
		return refuse("it does not serve the executor %s; its operator lists those with --executor", name)
	case len(o.OpenCode.ExtraArgs) > 0:
		return refuse("extra_args would change the executor's command line")
	case slices.ContainsFunc([]string{o.Agent, o.Model, o.OpenCode.Agent, o.OpenCode.Model, o.OpenCode.Variant}, isOption):
		return refuse("the name of a model or an agent cannot start with a dash")
	}
	return a.inside(o.MockScript)
}

// inside refuses a file that is neither shipped nor the repository's, wherever its links lead.
func (a admission) inside(file string) error {
	if shipped := filepath.IsLocal(file) && strings.HasPrefix(file, agents.BuiltIn); file == "" || shipped || within(a.root, file) {
		return nil
	}
	return refuse("%s is outside the repository", file)
}

func within(dir, file string) bool {
	_, ok := fspath.Inside(fspath.Resolve(file), fspath.Resolve(dir))
	return ok
}
