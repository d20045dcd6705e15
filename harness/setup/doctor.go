package setup

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"gateloop/checkpoint"
	"gateloop/evidence"
	"gateloop/evidence/checks"
	"gateloop/evidence/deps"
	"gateloop/executor"
	"gateloop/executor/proc"
	"gateloop/gates"
	"gateloop/harness"
	"gateloop/harness/config"
	"gateloop/harness/judge"
)

// Health is one of ok, warning and problem.
type Health string

// The healths. Only a problem keeps a run from finalizing.
const (
	OK      Health = "ok"
	Warning Health = "warning"
	Problem Health = "problem"
)

// Item is one line of a diagnosis.
type Item struct {
	Subject string `json:"subject"`
	Health  Health `json:"health"`
	Detail  string `json:"detail"`
}

// Diagnosis says what works here and what does not.
type Diagnosis struct {
	Healthy bool   `json:"healthy"`
	Items   []Item `json:"items"`
}

func (d *Diagnosis) add(subject string, health Health, format string, args ...any) {
	d.Items = append(d.Items, Item{subject, health, fmt.Sprintf(format, args...)})
	d.Healthy = d.Healthy && health != Problem
}

// Doctor looks at the agents, confinement and the repository in dir, and runs its checks in a fresh tree.
func Doctor(ctx context.Context, dir string, progress harness.Progress) (Diagnosis, error) {
	d := Diagnosis{Healthy: true}
	agents := executor.Installed(ctx)
	for _, a := range agents {
		d.add("agent", OK, "%s %s (%s)", a.Name, a.Version, a.Path)
	}
	if len(agents) == 0 {
		d.add("agent", Warning, "no agent CLI is on PATH; install one of %s, or use --executor-command",
			strings.Join(slices.DeleteFunc(executor.Names(), func(name string) bool { return name == "mock" }), ", "))
	}
	switch mechanism, err := proc.TryConfinement(); {
	case errors.Is(err, proc.ErrNotTried):
		d.add("confinement", Warning, "the system offers %s, but %v", mechanism, err)
	case err != nil:
		d.add("confinement", Warning, "none (%v); credential files can be read, and your checkout and refs are compared before and after instead", err)
	default:
		d.add("confinement", OK, "%s limits writes and hides credential files, as a trial has just shown; the network is not confined", mechanism)
	}
	if err := d.repository(ctx, dir, progress); err != nil && ctx.Err() == nil {
		d.add("repository", Problem, "%v", err)
	}
	return d, ctx.Err()
}

func (d *Diagnosis) repository(ctx context.Context, dir string, progress harness.Progress) error {
	repo, err := checkpoint.Open(ctx, dir)
	if err != nil {
		return err
	}
	defer repo.Close()
	tree, err := repo.Snapshot(ctx)
	if err != nil {
		return err
	}
	d.add("repository", OK, "%s at %s", repo.Root, repo.Head.Short())
	cfg, err := config.Load(repo.Root)
	if err != nil {
		d.add("config", Problem, "%v", err)
		return nil
	}
	if !*cfg.Confine {
		d.add("config", Warning, "it turns confinement off")
	}
	if cfg.Executor != "" || cfg.ExecutorCommand != "" {
		options := cfg.ExecutorOptions()
		options.Repo = repo.Root
		if _, err := executor.New(ctx, options); err != nil {
			d.add("config", Problem, "%v", err)
		}
	}
	j, err := judge.New(repo, tree, evidence.Task{}, cfg)
	if err != nil {
		return err
	}
	files, err := repo.Files(ctx, tree)
	if err != nil {
		return err
	}
	if err := d.withheld(ctx, repo, files, cfg); err != nil {
		return err
	}
	for _, l := range j.Linters(ctx, checkpoint.Paths(files)) {
		if l.Obstacle == "" {
			d.add("linter", OK, "%s, from %s", l.Description(), l.Source)
		} else {
			d.add("linter", Warning, "%s, from %s, is not run: %s", l.Name(), l.Source, l.Obstacle)
		}
	}
	list := j.Checks(ctx, checkpoint.Paths(files))
	if len(list) == 0 {
		d.add("checks", Problem, `none found, so no change of code can be finalized; name one under "checks" in gateloop.json`)
		return nil
	}
	j.Runner.Follow(progress.OfChecks(0))
	runs, err := j.Runner.BaseNow(ctx, list) // the question is whether they pass now
	if err != nil {
		return err
	}
	for _, run := range runs {
		d.check(j.Policy, run)
	}
	for _, note := range j.Runner.Notes() {
		d.add("ignored", OK, "%s", note)
	}
	return nil
}

// withheld names the credentials that checks do not get.
func (d *Diagnosis) withheld(ctx context.Context, repo *checkpoint.Repo, files []checkpoint.File, cfg config.Config) (err error) {
	copies := ""
	if proc.Unconfined(*cfg.Confine) == "" {
		if copies, err = os.MkdirTemp("", "gateloop-doctor-"); err != nil {
			return err
		}
		defer os.RemoveAll(copies)
	}
	options := deps.Options{PassEnv: cfg.PassEnv, AllowRead: cfg.AllowRead}
	withheld, err := deps.Withheld(ctx, repo, files, options, copies)
	if err != nil {
		return err
	}
	variables, stores := withheld.Names()
	if len(variables) > 0 {
		d.add("withheld", OK, `%s; "pass_env" lets a variable through`, strings.Join(variables, ", "))
	}
	if len(stores) > 0 {
		d.add("withheld", OK, `%s; "allow_read" lets a path through`, strings.Join(stores, ", "))
	}
	elsewhere, err := deps.Withheld(ctx, repo, nil, options, copies) // in a project that uses none of the tools
	_, all := elsewhere.Names()
	if open := slices.DeleteFunc(all, func(name string) bool { return slices.Contains(stores, name) }); len(open) > 0 {
		d.add("readable", OK, "%s, logins included: this project's tools do not run without that", strings.Join(open, ", "))
	}
	return err
}

// check says what the gate would make of this run, if a change left it as it is.
func (d *Diagnosis) check(policy gates.Policy, run checks.Run) {
	runs, heading := []checks.Run{run}, fmt.Sprintf("%s: %s in a fresh tree", run.Check.Name, evidence.TallyOf(run))
	blocking := func(known []string) []gates.Finding {
		policy.Rules, policy.KnownFailures = nil, known
		return gates.Judge(gates.Input{Policy: policy, Evidence: &evidence.Evidence{Checks: runs, BaseChecks: runs}}).Blocking()
	}
	red := slices.DeleteFunc(run.Red(), policy.Knows)
	problems := slices.DeleteFunc(blocking(policy.KnownFailures), func(f gates.Finding) bool { return !f.Lacking() })
	if len(problems) == 0 {
		problems = blocking([]string{"*"}) // all but the old failures
	}
	lines := []string{heading}
	switch {
	case len(problems) > 0:
		for _, f := range problems {
			lines = append(lines, f.Message)
		}
		d.add("check", Problem, "%s", strings.Join(append(lines, problems[0].Evidence...), "\n"))
	case len(red) > 0:
		lines = append(lines, `These fail already. A run finalizes beside them only if they do not run the code that it changes, or are listed under "known_failures":`)
		const most = 10
		for _, t := range red[:min(len(red), most)] {
			lines = append(lines, "- "+t.Name)
		}
		if len(red) > most {
			lines = append(lines, fmt.Sprintf("- and %d more", len(red)-most))
		}
		lines = slices.DeleteFunc(append(lines, run.Detail, red[0].Message), func(s string) bool { return s == "" })
		d.add("check", Warning, "%s", strings.Join(lines, "\n"))
	default:
		d.add("check", OK, "%s, %.1f s", heading, run.Duration.Seconds())
	}
}
