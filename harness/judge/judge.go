// Package judge joins a config to the evidence and the gate. The loop, `verify`, MCP and CI all judge through it.
package judge

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"time"

	"gateloop/checkpoint"
	"gateloop/evidence"
	"gateloop/evidence/checks"
	"gateloop/evidence/deps"
	"gateloop/evidence/lint"
	"gateloop/gates"
	"gateloop/harness/config"
	"gateloop/internal/secret"
)

// Judge gives verdicts on changes to one base.
type Judge struct {
	*evidence.Collector
	// Policy is the config's. A caller sets its Setting, NeedsChange and Approvals.
	Policy gates.Policy
	Mask   *secret.Masker
}

// New returns a judge of changes to the tree base. A task of type auto gets the type that its words suggest.
// env has the form of [environ.Changes], and lies over the environment of every check.
func New(repo *checkpoint.Repo, base checkpoint.ID, task evidence.Task, cfg config.Config, env ...string) (*Judge, error) {
	cfg = cfg.From(repo.Root)
	repo.PassToFilters(env, cfg.PassEnv, cfg.AllowRead)
	plan, err := CheckPlan(cfg)
	if err != nil {
		return nil, err
	}
	linters, err := lintOptions(cfg)
	if err != nil {
		return nil, err
	}
	hidden, err := Hidden(repo, cfg)
	if err != nil {
		return nil, err
	}
	j := &Judge{
		Policy: PolicyOf(cfg),
		Mask:   secret.NewMasker(slices.Concat(cfg.Environ(), env, secret.Dotenv(repo.Root))),
	}
	const never = 365 * 24 * time.Hour
	runner := checks.NewRunner(repo, base, checks.Options{
		Timeout: cmp.Or(cfg.CheckTimeout.Duration(), never), Retries: *cfg.FlakyRetries, Mask: j.Mask,
		Deps: deps.Options{
			Setup: cfg.Setup, Carry: cfg.Carry, Hide: hidden, Env: env,
			AllowWrite: cfg.AllowWrite, AllowRead: cfg.AllowRead, PassEnv: cfg.PassEnv, Unconfined: !*cfg.Confine,
		},
	})
	plan.MayFail = func(t checks.Test) bool { return j.Policy.Knows(t) } // callers may still change the policy
	j.Collector = &evidence.Collector{
		Repo: repo, Base: base, Task: task.Typed(), Plan: plan, Runner: runner, Contracts: cfg.Contracts, Setup: cfg.Setup, Env: env, Lint: linters,
		StrengthBudget: cmp.Or(cfg.StrengthBudget, config.Defaults().StrengthBudget).Duration(), // a stored config may lack it
	}
	return j, nil
}

// PolicyOf returns the config's side of a verdict.
func PolicyOf(cfg config.Config) gates.Policy {
	return gates.Policy{
		Setting: cfg.Checkpoint, FailOn: cfg.FailOn,
		Protected: cfg.Protected, Allow: cfg.Allow, Deny: cfg.Deny, AllowTestChanges: cfg.AllowTestChanges,
		KnownFailures: cfg.KnownFailures, Waivers: cfg.Waivers, Rules: cfg.Rules,
	}
}

// CheckPlan returns the checks that cfg names.
func CheckPlan(cfg config.Config) (plan evidence.CheckPlan, err error) {
	if plan.Given, err = planned(cfg.Checks); err != nil {
		return plan, err
	}
	plan.Extra, err = planned(cfg.PathChecks)
	return plan, err
}

func lintOptions(cfg config.Config) (lint.Options, error) {
	options := lint.Options{Off: cfg.Lint != nil && !*cfg.Lint, Skip: cfg.SkipLinters}
	given, err := planned(cfg.Linters)
	for _, l := range given {
		options.Given = append(options.Given, lint.Given{Dir: l.Dir, Argv: l.Argv, Paths: l.Paths})
	}
	return options, err
}

func planned(list []config.Check) ([]evidence.PlannedCheck, error) {
	var plan []evidence.PlannedCheck
	for _, c := range list {
		dir := path.Clean(c.Dir)
		if dir == "." {
			dir = ""
		}
		check, err := checks.FromCommand(c.Command, dir, checks.Config)
		if err != nil {
			return nil, fmt.Errorf("check %q: %w", c.Command, err)
		}
		plan = append(plan, evidence.PlannedCheck{Check: check, Paths: c.Paths})
	}
	return plan, nil
}

// Result is a verdict with all that it depends on.
type Result struct {
	Input gates.Input
	gates.Verdict
}

// Decide runs the gate on in, under the judge's policy.
// Secrets are masked first, so that the verdict follows from exactly what a record may hold.
func (j *Judge) Decide(in gates.Input) (*Result, error) {
	in.Policy = j.Policy
	plain, err := json.Marshal(in.Evidence)
	if err != nil {
		return nil, fmt.Errorf("encode the evidence: %w", err)
	}
	if masked := j.Mask.Bytes(plain); !bytes.Equal(masked, plain) {
		in.Evidence = new(evidence.Evidence)
		if err := json.Unmarshal(masked, in.Evidence); err != nil {
			return nil, fmt.Errorf("mask the evidence: %w", err)
		}
	}
	return &Result{in, gates.Judge(in)}, nil
}

// Collect is [evidence.Collector.Collect], but runs all tests after all where the config lets those pass that failed early.
func (j *Judge) Collect(ctx context.Context, tree checkpoint.ID, quick bool) (*evidence.Evidence, error) {
	e, err := j.Collector.Collect(ctx, tree, quick)
	if err != nil || !e.Partial() || slices.ContainsFunc(gates.Judge(gates.Input{Evidence: e, Policy: j.Policy}).Findings, gates.Finding.FailsATest) {
		return e, err
	}
	return j.Collector.Collect(ctx, tree, false)
}

// Tree judges tree as an agent's first iteration in a worktree, with loops left.
func (j *Judge) Tree(ctx context.Context, tree checkpoint.ID) (*Result, error) {
	e, err := j.Collect(ctx, tree, false)
	if err != nil {
		return nil, err
	}
	return j.Decide(gates.Input{Evidence: e})
}
