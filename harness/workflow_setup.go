package harness

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gateloop/evidence"
	"gateloop/executor"
	"gateloop/executor/proc"
	"gateloop/harness/config"
	"gateloop/harness/flow"
	"gateloop/internal/secret"
	"gateloop/workflows"
	"gateloop/workflows/initscript"
)

// cast is what one sitting of a workflow needs to run its steps.
type cast struct {
	// base holds the config's settings.
	base      workflows.Settings
	executors map[string]*executor.Executor // by their options
	// environments holds what each init_script sets, beyond the process's own environment.
	environments map[string][]string
	// evidence is the latest collected, which a condition and the gate can share.
	evidence *evidence.Evidence
}

// masker also hides what the init_scripts of sub-workflows set, which this process's environment lacks.
func (c *cast) masker(environ []string) *secret.Masker {
	for _, env := range c.environments {
		environ = append(environ, env...)
	}
	return secret.NewMasker(environ)
}

// commandName stands for --executor-command where settings need an executor's name.
const commandName = "command"

func settingsOf(o config.Options) workflows.Settings {
	s := workflows.Settings{Executor: o.Executor, Model: o.Model}
	if o.ExecutorCommand != "" {
		s.Executor = cmp.Or(o.Executor, commandName)
	} else if o.MockScript != "" && o.Executor == "" {
		s.Executor = "mock"
	}
	if o.Timeout != nil {
		s.Timeout = new(int(math.Ceil(float64(*o.Timeout))))
	}
	return s
}

// settings lays a step's layers over the config's. The flags go over the workflows' and under the step's own, which is last.
func (r *run) settings(layers []workflows.Settings) workflows.Settings {
	s, own := r.cast.base, len(layers)-1
	for _, layer := range slices.Concat(layers[:own], []workflows.Settings{r.state.Flow.Flags}, layers[own:]) {
		s = s.With(layer)
	}
	return s
}

// castWorkflow sets the environment and finds every step's program, so that none is found missing after work has been paid for.
func (r *run) castWorkflow(ctx context.Context) error {
	s, cfg := r.state, r.state.Config
	o := cfg.Options
	o.MockScript = "" // a script in the config does not choose the mock
	r.cast = &cast{base: settingsOf(o), executors: map[string]*executor.Executor{}, environments: map[string][]string{"": nil}}
	r.cast.base.InitScript, r.cast.base.OpenCode = cfg.InitScript, cfg.OpenCodeDefaults
	if err := r.initialise(ctx); err != nil {
		return err
	}
	// OpenLoop's users have OpenCode, whatever else is installed.
	if _, err := proc.LookPath(proc.Spec{Argv: []string{"opencode"}}); err == nil || cfg.OpenCodeBinary != "" {
		r.cast.base.Executor = cmp.Or(r.cast.base.Executor, "opencode")
	}
	var names []string
	for step, layers := range s.Workflow.Leaves() {
		settings := r.settings(layers)
		env, err := r.environment(ctx, settings.InitScript)
		var e *executor.Executor
		if err == nil && step.Agent == nil {
			err = r.findScript(step, env)
		} else if err == nil {
			e, err = r.executorFor(ctx, settings)
		}
		if err != nil {
			return fmt.Errorf("step %s: %w", step.Name, err)
		}
		if e != nil && !slices.Contains(names, e.Name) {
			names, r.ownFiles = append(names, e.Name), slices.Concat(r.ownFiles, e.OwnFiles())
		}
	}
	s.Summary.Executor = cmp.Or(strings.Join(names, ", "), "none")
	if s.Flow.Log == "" {
		return nil
	}
	// The file is there before the base is taken, so it is no part of the change.
	f, err := flow.OpenCopy(s.Flow.Log)
	if err != nil {
		return err
	}
	return f.Close()
}

// openStory opens a workflow's log.
func (r *run) openStory() (err error) {
	s := r.state
	if s.Flow == nil || s.Config.NoLogFile {
		return nil
	}
	if r.log, err = flow.OpenLog(r.record, r.repo.Root, s.Flow.Log); err == nil {
		r.log.Live = s.Summary.Sandbox.Unconfined == ""
	}
	return err
}

// initialise makes what the outermost init_script sets the environment of this process.
func (r *run) initialise(ctx context.Context) error {
	script := r.state.InitScript()
	env, err := r.environment(ctx, script)
	r.cast.environments[script] = nil
	return errors.Join(err, setEnvironment(env))
}

// setEnvironment changes this process's environment. An entry with no value unsets its variable.
func setEnvironment(env []string) (err error) {
	for _, entry := range env {
		if name, value, set := strings.Cut(entry, "="); set {
			err = errors.Join(err, os.Setenv(name, value))
		} else {
			err = errors.Join(err, os.Unsetenv(name))
		}
	}
	return err
}

// environment runs an init_script once, in the user's checkout: ignored files such as .venv are there, and no agent's edits.
func (r *run) environment(ctx context.Context, script string) (env []string, err error) {
	env, known := r.cast.environments[script]
	if !known {
		r.note(Stage, "running init_script")
		env, err = initscript.Run(ctx, script, filepath.Join(r.repo.Root, r.state.Sub), r.state.StartDir)
		r.cast.environments[script] = env
	}
	return env, err
}

// executorFor returns the executor for these settings. Steps with the same settings share one.
func (r *run) executorFor(ctx context.Context, s workflows.Settings) (*executor.Executor, error) {
	cfg := r.state.Config
	if s.Executor != settingsOf(config.Options{Executor: cfg.Executor, ExecutorCommand: cfg.ExecutorCommand}).Executor {
		if cfg.Executor != "" || s.Executor != r.cast.base.Executor {
			cfg.Agent = "" // the profile was meant for another CLI
		}
		cfg.Executor, cfg.ExecutorCommand = s.Executor, ""
	}
	cfg.Model, cfg.OpenCodeDefaults = s.Model, s.OpenCode
	key, err := json.Marshal(cfg.ExecutorOptions())
	if err != nil {
		return nil, err
	}
	if r.cast.executors[string(key)] == nil {
		if r.cast.executors[string(key)], err = r.newExecutor(ctx, cfg); err != nil {
			return nil, err
		}
	}
	return r.cast.executors[string(key)], nil
}

// findScript checks a script's program. A file that the workdir lacks, and that lies beside the workflow's, is taken from there.
func (r *run) findScript(step *workflows.Step, env []string) error {
	workdir := filepath.Join(r.repo.Root, r.state.Sub)
	isFile := func(path string) bool {
		info, err := os.Stat(path)
		return err == nil && !info.IsDir()
	}
	for i, word := range step.Script[:min(2, len(step.Script))] {
		beside := filepath.Join(flow.Path(r.state.StartDir, step.Dir), word)
		if strings.ContainsAny(word, "./") && !filepath.IsAbs(word) && !isFile(filepath.Join(workdir, word)) && isFile(beside) {
			step.Script[i] = beside
		}
	}
	if program := step.Script[0]; strings.Contains(program, "/") && !filepath.IsAbs(program) && !isFile(filepath.Join(workdir, program)) {
		return nil // an earlier step may write it
	}
	_, err := proc.LookPath(proc.Spec{Argv: step.Script, Dir: workdir, Env: env})
	return err
}
