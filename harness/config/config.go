// Package config reads gateloop.json, and layers flags over it.
package config

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"time"

	"gateloop/evidence/checks"
	"gateloop/evidence/contracts"
	"gateloop/executor"
	"gateloop/gates"
	"gateloop/workflows"
)

// Config is gateloop.json. Every key is optional.
type Config struct {
	Options

	// PathChecks run in addition to the other checks, when the change touches their paths.
	PathChecks []Check `json:"path_checks,omitempty"`
	// FlakyRetries is how often a failed test is tried again.
	FlakyRetries  *int     `json:"flaky_retries,omitempty"`
	KnownFailures []string `json:"known_failures,omitempty"`

	// Lint false keeps the project's linters from running. Linters replace those that are found, and SkipLinters names some to leave out.
	Lint        *bool    `json:"lint,omitempty"`
	Linters     []Check  `json:"linters,omitempty"`
	SkipLinters []string `json:"skip_linters,omitempty"`

	// Setup runs in each fresh tree. Carry names ignored files to bring along.
	Setup string   `json:"setup,omitempty"`
	Carry []string `json:"carry,omitempty"`
	// AllowWrite adds to the folders that agents and checks may write. Confine false lifts the limit.
	AllowWrite []string `json:"allow_write,omitempty"`
	Confine    *bool    `json:"confine,omitempty"`
	// PassEnv names credential-like variables that agents and checks get after all. A * stands for any text.
	PassEnv []string `json:"pass_env,omitempty"`
	// AllowRead has files and folders that they may read, although credentials are kept there.
	AllowRead []string `json:"allow_read,omitempty"`

	// Notify is a command of the user's that runs when a run ends or asks.
	Notify string `json:"notify,omitempty"`

	Protected []string         `json:"protected,omitempty"`
	Waivers   []gates.Waiver   `json:"waivers,omitempty"`
	Rules     []gates.UserRule `json:"rules,omitempty"`
	// Contracts say which parts of the code may import which.
	Contracts []contracts.Contract `json:"contracts,omitempty"`

	// The keys of openloop.json.

	AgentsDir        string                    `json:"agents_dir,omitempty"`
	WorkflowsDir     string                    `json:"workflows_dir,omitempty"`
	OpenCodeBinary   string                    `json:"opencode_binary,omitempty"`
	DefaultMaxLoops  workflows.Count           `json:"default_max_loops,omitempty"`
	DefaultTimeout   *Seconds                  `json:"default_timeout,omitempty"`
	Workdir          string                    `json:"workdir,omitempty"`
	InitScript       string                    `json:"init_script,omitempty"`
	LogDir           string                    `json:"log_dir,omitempty"`
	NoLogFile        bool                      `json:"no_log_file,omitempty"`
	ResumeReasons    []string                  `json:"resume_reasons,omitempty"`
	OpenCodeDefaults executor.OpenCodeDefaults `json:"opencode_defaults,omitzero"`
}

// Options are the keys that have a flag too. Zero, or nil where zero has a meaning, is "not given".
type Options struct {
	Executor        string `json:"executor,omitempty"`
	ExecutorCommand string `json:"executor_command,omitempty"`
	Agent           string `json:"agent,omitempty"`
	Model           string `json:"model,omitempty"`
	MockScript      string `json:"mock_script,omitempty"`
	ExamOptions

	MaxLoops    *int          `json:"max_loops,omitempty"`
	Checkpoint  gates.Setting `json:"checkpoint,omitempty"`
	FailOn      gates.Level   `json:"fail_on,omitempty"`
	TokenBudget *int          `json:"token_budget,omitempty"`

	// Checks replace detection.
	Checks           []Check  `json:"checks,omitempty"`
	Allow            []string `json:"allow,omitempty"`
	Deny             []string `json:"deny,omitempty"`
	AllowTestChanges []string `json:"allow_test_changes,omitempty"`

	// Limits on one call of the agent, and on one check. 0 is none.
	Timeout      *Seconds `json:"timeout,omitempty"`
	IdleTimeout  *Seconds `json:"idle_timeout,omitempty"`
	MaxSteps     *int     `json:"max_steps,omitempty"`
	CheckTimeout *Seconds `json:"check_timeout,omitempty"`
	// StrengthBudget caps the time for breaking the changed code. 0 turns that evidence off.
	StrengthBudget *Seconds `json:"strength_budget,omitempty"`
	// RateLimitWait caps the time that a run waits out rate limits.
	RateLimitWait *Seconds `json:"rate_limit_wait,omitempty"`

	// Budgets for the whole run.
	MaxTokens int64   `json:"max_tokens,omitempty"`
	MaxCost   float64 `json:"max_cost,omitempty"`
	MaxTime   Seconds `json:"max_time,omitempty"`
}

// Seconds is a length of time as users write it.
type Seconds float64

// Duration converts s.
func (s Seconds) Duration() time.Duration { return time.Duration(float64(s) * float64(time.Second)) }

// Check is a command that must pass. A plain string stands for its Command.
type Check struct {
	Command string `json:"command"`
	// Dir is where it runs, from the repository's root.
	Dir string `json:"dir,omitempty"`
	// Paths limits it to changes that touch these globs.
	Paths []string `json:"paths,omitempty"`
}

// UnmarshalJSON takes both forms.
func (c *Check) UnmarshalJSON(data []byte) error {
	if !bytes.HasPrefix(data, []byte("{")) {
		return json.Unmarshal(data, &c.Command)
	}
	type long Check
	return json.Unmarshal(data, (*long)(c))
}

// Defaults returns the settings of a repository with no config.
func Defaults() Config {
	return Config{
		Options: Options{
			MaxLoops:       new(3),
			Checkpoint:     gates.Worktree,
			FailOn:         gates.Required,
			TokenBudget:    new(12000),
			Timeout:        new(Seconds(1800)),
			IdleTimeout:    new(Seconds(900)),
			MaxSteps:       new(500),
			CheckTimeout:   new(Seconds(1800)),
			StrengthBudget: new(Seconds(120)),
			RateLimitWait:  new(Seconds(3600)),
		},
		FlakyRetries: new(checks.DefaultRetries),
		Confine:      new(true),
	}
}

// With returns c with what flags gives laid over it. Globs add up; all else is replaced.
func (c Config) With(flags Options) Config {
	o := &c.Options
	if flags.Executor != "" || flags.ExecutorCommand != "" {
		// The config's command, model and profile belong to the config's executor.
		if flags.Executor != "" && flags.Executor != o.Executor {
			o.ExecutorCommand = ""
			if o.Executor != "" {
				o.Model, o.Agent = "", ""
			}
		}
		o.Executor, o.ExecutorCommand = flags.Executor, cmp.Or(flags.ExecutorCommand, o.ExecutorCommand)
	}
	o.Agent = cmp.Or(flags.Agent, o.Agent)
	o.Model = cmp.Or(flags.Model, o.Model)
	o.MockScript = cmp.Or(flags.MockScript, o.MockScript)
	o.ExamOptions = o.with(flags.ExamOptions)
	o.MaxLoops = cmp.Or(flags.MaxLoops, o.MaxLoops)
	o.Checkpoint = cmp.Or(flags.Checkpoint, o.Checkpoint)
	o.FailOn = cmp.Or(flags.FailOn, o.FailOn)
	o.TokenBudget = cmp.Or(flags.TokenBudget, o.TokenBudget)
	o.Timeout = cmp.Or(flags.Timeout, o.Timeout)
	o.IdleTimeout = cmp.Or(flags.IdleTimeout, o.IdleTimeout)
	o.MaxSteps = cmp.Or(flags.MaxSteps, o.MaxSteps)
	o.CheckTimeout = cmp.Or(flags.CheckTimeout, o.CheckTimeout)
	o.StrengthBudget = cmp.Or(flags.StrengthBudget, o.StrengthBudget)
	o.RateLimitWait = cmp.Or(flags.RateLimitWait, o.RateLimitWait)
	o.MaxTokens = cmp.Or(flags.MaxTokens, o.MaxTokens)
	o.MaxCost = cmp.Or(flags.MaxCost, o.MaxCost)
	o.MaxTime = cmp.Or(flags.MaxTime, o.MaxTime)
	if len(flags.Checks) > 0 {
		o.Checks = flags.Checks
	}
	o.Allow = slices.Concat(o.Allow, flags.Allow)
	o.Deny = slices.Concat(o.Deny, flags.Deny)
	o.AllowTestChanges = slices.Concat(o.AllowTestChanges, flags.AllowTestChanges)
	return c
}

// WithAccessOf returns c with what local lets programs reach on this machine. That is not for a record to say.
func (c Config) WithAccessOf(local Config) Config {
	c.Confine, c.AllowWrite, c.AllowRead, c.PassEnv = local.Confine, local.AllowWrite, local.AllowRead, local.PassEnv
	c.Holdout = local.Holdout
	return c
}

// In returns o with its checks running in sub, the folder that the user named as REPO.
func (o Options) In(sub string) Options {
	o.Checks = slices.Clone(o.Checks)
	for i := range o.Checks {
		o.Checks[i].Dir = cmp.Or(o.Checks[i].Dir, sub)
	}
	return o
}

// ExecutorOptions returns the choice of agent that c makes.
func (c Config) ExecutorOptions() executor.Options {
	o := executor.Options{Name: c.Executor, Command: c.ExecutorCommand, Agent: c.Agent, Model: c.Model, OpenCode: c.OpenCodeDefaults}
	switch {
	case o.Name == "mock":
		o.MockScript = c.MockScript
	case o.Command == "" && c.OpenCodeBinary != "" && (o.Name == "" || o.Name == "opencode"):
		o.Name, o.Binary = "opencode", c.OpenCodeBinary
	case o.Name == "" && o.Command == "":
		o.MockScript = c.MockScript // which chooses the mock
	}
	return o
}
