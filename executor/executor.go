// Package executor runs agent CLIs: it builds their argv, decodes their events, enforces limits,
// and says how a run truly ended.
package executor

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"gateloop/executor/proc"
	"gateloop/internal/environ"
	"gateloop/internal/fspath"
)

// Options choose and configure an agent.
type Options struct {
	// Name is a preset's. With no Name and no Command, the only agent CLI installed is used.
	Name string
	// Command is a command line with placeholders. It replaces the preset's argv.
	Command string
	// Agent and Model are passed to the CLI; empty leaves the choice to its own config.
	Agent, Model string
	// Binary is the program to run in place of the preset's usual one.
	Binary string
	// MockScript is the path of the mock's script. With no Name and no Command, it chooses the mock.
	MockScript string
	// Transcript is the path of a saved session whose events are merged in after each run.
	// A relative one is looked for in the agent's folder, then in Repo, then in StartDir.
	Transcript string
	// Repo is the user's own checkout.
	Repo string
	// StartDir is where the user started the run, and where relative paths in these options start. Empty means here.
	StartDir string
	OpenCode OpenCodeDefaults
	// Role is the flag and the config key that chose the agent, for messages. Empty means "executor".
	Role string `json:"-"`
	// Env lies over the environment of this process, where programs are looked up and asked for their version.
	Env environ.Changes `json:"-"`
}

func (o Options) role() string { return cmp.Or(o.Role, "executor") }

// Executor runs one agent CLI. Keep one for a whole run: it remembers what it has reported.
// It is safe for concurrent use.
type Executor struct {
	// Name is the preset's name, or "command" for a command of the user's that names none.
	Name string
	// ReportsTokens and ReportsCost say which budgets can be enforced, and Sessions whether Request.Session is honoured.
	ReportsTokens, ReportsCost, Sessions bool

	options    Options
	clis       []*preset   // the agent CLIs that a run may start
	transcript *transcript // nil without Options.Transcript
	grace      time.Duration

	// One of these says what to run.
	command command
	mock    *mockAgent
	preset  *preset

	program string // the preset's
	major   int    // its version, where that matters
}

// New finds the agent and checks its options, so that no mistake shows only once work has been paid for.
func New(ctx context.Context, options Options) (*Executor, error) {
	e := &Executor{Name: strings.ToLower(strings.TrimSpace(options.Name)), options: options, grace: defaultGrace}
	if options.Transcript != "" {
		e.transcript = &transcript{reported: map[eventKey]int{}}
	}
	if e.Name == "" && options.Command == "" && options.MockScript != "" {
		e.Name = mockName
	}
	named := presetNamed(e.Name)
	if named == nil && e.Name != "" && e.Name != mockName {
		return nil, fmt.Errorf("there is no executor %q; choose one of %s, or give --%s-command", options.Name, strings.Join(Names(), ", "), options.role())
	}

	var err error
	switch {
	case options.Command != "":
		err = e.useCommand(named)
	case e.Name == mockName:
		e.mock, err = newMockAgent(fspath.From(options.StartDir, options.MockScript))
		e.ReportsTokens, e.ReportsCost, e.Sessions = true, true, true
	default:
		err = e.usePreset(ctx, named)
	}
	if err != nil {
		return nil, err
	}
	return e, nil
}

func (e *Executor) useCommand(named *preset) (err error) {
	if e.command, err = parseCommand(e.options); err != nil {
		return fmt.Errorf("--%s-command: %w", e.options.role(), err)
	}
	e.clis = e.command.clis(e.options)
	if named != nil {
		e.Name = named.name
		if !slices.Contains(e.clis, named) {
			e.clis = append(e.clis, named)
		}
	}
	e.Name = cmp.Or(e.Name, "command")
	return nil
}

func (e *Executor) usePreset(ctx context.Context, p *preset) (err error) {
	if p == nil {
		if p, err = onlyInstalled(e.options); err != nil {
			return err
		}
	}
	if e.options.Binary != "" {
		if e.program, err = e.options.findProgram(e.options.Binary); err != nil {
			return fmt.Errorf("the program set for %s cannot be run: %w", p.name, err)
		}
	} else if e.program = p.find(e.options.Env); e.program == "" {
		return fmt.Errorf("%s is not installed: %q is not on PATH; %s", p.name, p.programs[0], p.install)
	}
	e.preset, e.clis, e.Name = p, []*preset{p}, p.name
	e.ReportsTokens, e.ReportsCost, e.Sessions = p.tokens, p.cost, true
	if p.versioned {
		_, _ = fmt.Sscanf(cachedVersion(ctx, e.program, e.options.Env), "%d.", &e.major) // it stays 0 for a version that is not known
	}
	return nil
}

// onlyInstalled picks the preset for a user who named none.
func onlyInstalled(o Options) (*preset, error) {
	if p := presetRunning(filepath.Base(o.Binary)); p != nil {
		return p, nil
	}
	names := OnPath(o.Env)
	switch len(names) {
	case 0:
		return nil, fmt.Errorf("no agent CLI is installed; install one and choose it with --%[1]s (%[2]s), or give --%[1]s-command",
			o.role(), strings.Join(Names(), ", "))
	case 1:
		return presetNamed(names[0]), nil
	}
	return nil, fmt.Errorf(`several agent CLIs are installed (%s); choose one with --%[2]s, or with %[2]q in gateloop.json`, strings.Join(names, ", "), o.role())
}

// findProgram returns the absolute path of a program on PATH, or of one relative to StartDir.
func (o Options) findProgram(name string) (string, error) {
	if strings.Contains(name, "/") && o.StartDir != "" {
		name = fspath.From(o.StartDir, name)
	}
	path, err := proc.LookPath(proc.Spec{Argv: []string{name}, Env: o.Env})
	if err != nil {
		return "", err
	}
	return filepath.Abs(path)
}

// CheckTask refuses a task that the user's command could not be given.
func (e *Executor) CheckTask(task string) error {
	if e.command == nil {
		return nil
	}
	_, err := e.command.fill(&call{Request: Request{Task: task}})
	return err
}

// OwnFiles returns globs for the files that the CLI writes for itself, which belong in no patch.
func (e *Executor) OwnFiles() []string {
	var globs []string
	for _, p := range e.clis {
		globs = append(globs, p.ownFiles...)
	}
	if path := e.options.Transcript; filepath.IsLocal(path) {
		globs = append(globs, filepath.ToSlash(filepath.Clean(path)))
	}
	return globs
}
