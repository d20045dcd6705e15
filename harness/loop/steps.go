package loop

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"gateloop/executor"
	"gateloop/executor/proc"
	"gateloop/harness"
	"gateloop/harness/config"
	"gateloop/harness/runs"
	"gateloop/workflows"
	"gateloop/workflows/initscript"
)

// step is one slot of a workflow, with its program found: a [taskStep], an [agentStep] or a [scriptStep].
type step interface {
	// run does the step's work, and then moves the cursor past it or stops the cursor.
	// After an error, a stop or a crash it runs again, on the edits that it had made.
	run(ctx context.Context, r *Run, move workflows.Move) error
}

// programs finds what the steps of one run start.
type programs struct {
	*Run
	// defaults holds the config's settings.
	defaults workflows.Settings
	// executors holds each executor by its options, and names their names in the order of the steps.
	executors map[string]*executor.Executor
	names     []string
	// first is the config of the first of them.
	first *config.Config
	// environments holds what each init_script sets, beyond the one for the whole run.
	environments map[string][]string
}

// prepareSteps runs the init_scripts and finds every step's program, so that none is found missing after work has been paid for.
func (r *Run) prepareSteps(ctx context.Context) (err error) {
	s, cfg := r.State, r.State.Config
	if door := r.shared.Admission; door != nil {
		if err := door.AdmitRun(s); err != nil {
			return err
		}
	}
	if s.InitScript() != "" {
		if err := r.initialise(ctx, func(ctx context.Context, output io.Writer) error {
			return s.RunInitScriptTo(ctx, r.Repo.Root, output)
		}); err != nil {
			return err
		}
	}
	passed := cfg.From(r.Repo.Root)
	r.Repo.PassToFilters(s.Env, passed.PassEnv, passed.AllowRead) // the base is taken before there is a judge
	p := programs{Run: r, executors: map[string]*executor.Executor{}, environments: map[string][]string{"": nil, s.InitScript(): nil}}
	cfg.MockScript = "" // a script in the config does not choose the mock
	p.defaults = settingsOf(cfg.Options)
	p.defaults.InitScript, p.defaults.OpenCode = cfg.InitScript, cfg.OpenCodeDefaults
	// OpenLoop's users have OpenCode, whatever else is installed.
	if _, err := proc.LookPath(proc.Spec{Argv: []string{"opencode"}, Env: s.Env}); err == nil || cfg.OpenCodeBinary != "" {
		p.defaults.Executor = cmp.Or(p.defaults.Executor, "opencode")
	}
	r.steps = map[*workflows.Step]step{}
	for slot, layers := range s.Workflow.Leaves() {
		if r.steps[slot], err = p.step(ctx, slot, layers); err != nil && slot.Name != "" {
			return fmt.Errorf("step %s: %w", slot.Name, err)
		} else if err != nil {
			return err
		}
	}
	r.Summary.Executor = cmp.Or(strings.Join(p.names, ", "), "none")
	r.Mask = s.Masker(r.Repo.Root, slices.Concat(slices.Collect(maps.Values(p.environments))...)...)
	r.programs = &p
	return p.prepareExaminer(ctx)
}

// initialise runs an init_script, which may take long, where it can be watched and stopped.
func (r *Run) initialise(ctx context.Context, script runs.Script) error {
	r.Note(harness.Stage, "running init_script")
	starting := runs.Starting{ID: r.Files.ID, Task: r.Summary.Task}
	return runs.WhileStarting(ctx, r.Store, starting, r.State.Masker(r.Repo.Root), script)
}

// step returns the step for a slot. layers holds the settings of its workflows, outermost first, and then its own.
func (p *programs) step(ctx context.Context, slot *workflows.Step, layers []workflows.Settings) (_ step, err error) {
	s := p.State
	if slot.Agent == nil && slot.Script == nil {
		p.gate.forTask = true
		e, err := p.executor(ctx, s.Config)
		return taskStep{e}, err
	}
	// The flags go over the workflows' settings, and under the step's own.
	settings := p.defaults
	for _, layer := range slices.Insert(layers, len(layers)-1, s.Flow.Flags) {
		settings = settings.With(layer)
	}
	script, timeout := settings.InitScript, time.Duration(*settings.Timeout)*time.Second
	env, known := p.environments[script]
	if !known {
		if err := p.initialise(ctx, func(ctx context.Context, output io.Writer) (err error) {
			env, err = initscript.Run(ctx, script, filepath.Join(p.Repo.Root, s.Sub), s.StartDir, s.Env, output)
			return err
		}); err != nil {
			return nil, err
		}
		p.environments[script] = env
	}
	if slot.Agent == nil {
		return scriptStep{timeout, env}, p.findScript(slot, slices.Concat(s.Env, env))
	}
	e, err := p.executor(ctx, p.configWith(settings))
	return agentStep{e, timeout, env}, err
}

// configWith returns the run's config with the executor that these settings choose.
func (p *programs) configWith(s workflows.Settings) config.Config {
	cfg := p.State.Config
	if s.Executor != settingsOf(config.Options{Executor: cfg.Executor, ExecutorCommand: cfg.ExecutorCommand}).Executor {
		if cfg.Executor != "" || s.Executor != p.defaults.Executor {
			cfg.Agent = "" // the profile was meant for another CLI
		}
		cfg.Executor, cfg.ExecutorCommand = s.Executor, ""
	}
	cfg.Model, cfg.OpenCodeDefaults = s.Model, s.OpenCode
	return cfg
}

// executor returns the executor that cfg names. Steps with the same options share one.
func (p *programs) executor(ctx context.Context, cfg config.Config) (*executor.Executor, error) {
	s, o := p.State, cfg.ExecutorOptions()
	key, _ := json.Marshal(o) // these types always encode
	if e := p.executors[string(key)]; e != nil {
		return e, nil
	}
	o.Transcript, p.first = s.Transcript, cmp.Or(p.first, &cfg)
	e, err := p.start(ctx, o)
	if err != nil {
		return nil, err
	}
	if p.executors[string(key)] = e; !slices.Contains(p.names, e.Name) {
		p.names, p.space.OwnFiles = append(p.names, e.Name), slices.Concat(p.space.OwnFiles, e.OwnFiles())
	}
	p.space.Rules = slices.Concat(p.space.Rules, e.Rules())
	s.Summary.Unscripted = o.Name == "mock" && o.Command == "" && o.MockScript == ""
	return e, nil
}

// start returns a new executor, if it is admitted and can keep the run's budgets.
func (p *programs) start(ctx context.Context, o executor.Options) (*executor.Executor, error) {
	s := p.State
	o.Repo, o.StartDir, o.Env = p.Repo.Root, s.StartDir, s.Env
	if door := p.shared.Admission; door != nil {
		if err := door.AdmitExecutor(o); err != nil {
			return nil, err
		}
	}
	e, err := executor.New(ctx, o)
	if err != nil {
		return nil, err
	}
	return e, errors.Join(p.budget.Check(e), e.CheckTask(s.Summary.Asked()))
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
