package config

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"gateloop/evidence"
	"gateloop/evidence/paths"
	"gateloop/executor/proc"
	"gateloop/gates"
	"gateloop/internal/text"
)

// mistake is a wrong value, at a JSON pointer less its first slash.
type mistake struct {
	pointer string
	err     error
}

func (m mistake) key() string {
	key, _, _ := strings.Cut(m.pointer, "/")
	return key
}

type mistakes []mistake

func (ms *mistakes) add(err error, pointer string, args ...any) {
	if err != nil {
		*ms = append(*ms, mistake{fmt.Sprintf(pointer, args...), err})
	}
}

// Validate normalises o and reports its mistakes under their flags' names.
func (o *Options) Validate() error {
	o.normalise()
	errs := []error{o.settleFlags()}
	for _, m := range o.mistakes("") {
		flag := strings.Replace(strings.ReplaceAll(m.key(), "_", "-"), "checks", "check", 1)
		errs = append(errs, fmt.Errorf("--%s: %w", flag, m.err))
	}
	return errors.Join(errs...)
}

func (o *Options) normalise() {
	o.Executor, o.Examiner, o.Checkpoint, o.FailOn = fold(o.Executor), fold(o.Examiner), fold(o.Checkpoint), fold(o.FailOn)
}

func (c *Config) normalise() {
	c.Options.normalise()
	for i := range c.Rules {
		c.Rules[i].Level, c.Rules[i].Action = fold(c.Rules[i].Level), fold(c.Rules[i].Action)
	}
}

func fold[S ~string](s S) S { return S(strings.ToLower(strings.TrimSpace(string(s)))) }

// maxSeconds is a year, well inside what a time.Duration holds.
const maxSeconds = 365 * 24 * 3600

func (o *Options) mistakes(root string) mistakes {
	var ms mistakes
	ms.add(OneOf(o.Checkpoint, gates.Worktree, gates.InPlace), "checkpoint")
	ms.add(OneOf(o.FailOn, gates.Levels...), "fail_on")
	ms.add(between(o.MaxLoops, 1, 100_000), "max_loops")
	ms.add(between(o.TokenBudget, 1, 10_000_000), "token_budget")
	ms.add(between(o.Timeout, 0, maxSeconds), "timeout")
	ms.add(between(o.IdleTimeout, 0, maxSeconds), "idle_timeout")
	ms.add(between(o.CheckTimeout, 0, maxSeconds), "check_timeout")
	ms.add(between(o.StrengthBudget, 0, maxSeconds), "strength_budget")
	ms.add(between(o.RateLimitWait, 0, maxSeconds), "rate_limit_wait")
	ms.add(between(&o.MaxTime, 0, maxSeconds), "max_time")
	ms.add(between(o.MaxSteps, 0, 1_000_000), "max_steps")
	ms.add(between(&o.MaxTokens, 0, 1e15), "max_tokens")
	ms.add(between(&o.MaxCost, 0, 1e6), "max_cost")
	ms.command("executor_command", o.ExecutorCommand)
	ms.command("examiner_command", o.ExaminerCommand)
	ms.checks(root, "checks", o.Checks)
	ms.globs(root, "allow", o.Allow)
	ms.globs(root, "deny", o.Deny)
	ms.globs(root, "allow_test_changes", o.AllowTestChanges)
	return ms
}

func (c *Config) mistakes(root string) mistakes {
	ms := c.Options.mistakes(root)
	ms.add(between(c.FlakyRetries, 0, 10), "flaky_retries")
	ms.add(between(&c.DefaultMaxLoops, 0, 100_000), "default_max_loops")
	ms.add(between(c.DefaultTimeout, 0, maxSeconds), "default_timeout")
	ms.command("setup", c.Setup)
	ms.command("notify", c.Notify)
	ms.checks(root, "path_checks", c.PathChecks)
	ms.checks(root, "linters", c.Linters)
	ms.globs(root, "carry", c.Carry)
	ms.globs(root, "protected", c.Protected)
	for i, check := range c.PathChecks {
		if len(check.Paths) == 0 {
			ms.add(errors.New(`each needs "paths", the globs that make it run`), "path_checks/%d", i)
		}
	}
	for i, name := range c.KnownFailures {
		if strings.Trim(name, "* ") == "" {
			ms.add(errors.New("each entry must name a test"), "known_failures/%d", i)
		}
	}
	for i, name := range c.SkipLinters {
		if strings.TrimSpace(name) == "" {
			ms.add(errors.New("each entry must name a tool, as `gateloop doctor` lists it"), "skip_linters/%d", i)
		}
	}
	for i, name := range c.PassEnv {
		if name == "" || strings.ContainsAny(name, "=$, \t") {
			ms.add(fmt.Errorf("%q is no variable's name; give one name in each entry, with no $ and no value", name), "pass_env/%d", i)
		}
	}
	for i, path := range c.AllowRead {
		if path == "" || strings.ContainsAny(path, "*$") || path != strings.TrimSpace(path) {
			ms.add(fmt.Errorf("%q is no path; name a file or a folder, with ~ for the home folder", path), "allow_read/%d", i)
		}
	}
	for i, r := range c.Rules {
		level, action := OneOf(r.Level, gates.Levels...), OneOf(r.Action, gates.Rollback, gates.Block, gates.Repair, gates.Review)
		ms.add(errors.Join(r.Validate(), level, action), "rules/%d", i)
	}
	for i, contract := range c.Contracts {
		ms.add(contract.Validate(root), "contracts/%d", i)
	}
	for i, w := range c.Waivers {
		if w.Rule == "" || w.Path == "" || strings.TrimSpace(w.Reason) == "" {
			ms.add(errors.New(`each needs a "rule", a "path" and a "reason"`), "waivers/%d", i)
			continue
		}
		ms.add(errors.Join(c.CheckRule(w.Rule), paths.CheckGlob(root, w.Path)), "waivers/%d", i)
	}
	return ms
}

// CheckRule refuses an id that is neither a built-in rule's nor one of the config's own.
func (c *Config) CheckRule(id string) error {
	ids := gates.RuleIDs()
	for _, r := range c.Rules {
		ids = append(ids, r.ID)
	}
	if slices.Contains(ids, id) {
		return nil
	}
	if near := text.Nearest(id, ids); near != "" {
		return fmt.Errorf("there is no rule %q; did you mean %q?", id, near)
	}
	return fmt.Errorf("there is no rule %q; each finding shows its rule's id", id)
}

func (ms *mistakes) command(pointer, command string) {
	if command != "" {
		_, err := proc.Split(command)
		ms.add(err, "%s", pointer)
	}
}

func (ms *mistakes) checks(root, key string, checks []Check) {
	for i, c := range checks {
		pointer := fmt.Sprintf("%s/%d", key, i)
		if c.Command == "" {
			ms.add(errors.New("a check needs a command"), "%s", pointer)
		}
		if c.Dir != "" && !filepath.IsLocal(c.Dir) {
			ms.add(fmt.Errorf("%q is not a folder inside the repository", c.Dir), "%s", pointer)
		}
		ms.command(pointer, c.Command)
		ms.globs(root, pointer+"/paths", c.Paths)
	}
}

func (ms *mistakes) globs(root, pointer string, globs []string) {
	for i, glob := range globs {
		ms.add(paths.CheckGlob(root, glob), "%s/%d", pointer, i)
	}
}

// CheckType puts the value of --type in lower case, and refuses one that is no task type.
func CheckType(t *evidence.TaskType) error {
	*t = evidence.TaskType(strings.ToLower(string(*t)))
	if err := OneOf(*t, evidence.TaskTypes...); err != nil {
		return fmt.Errorf("--type: %w", err)
	}
	return nil
}

// OneOf refuses a value that is given and is none of the choices.
func OneOf[S ~string](value S, choices ...S) error {
	if value == "" || slices.Contains(choices, value) {
		return nil
	}
	names := make([]string, len(choices))
	for i, c := range choices {
		names[i] = string(c)
	}
	return fmt.Errorf("%q is not one of %s", value, strings.Join(names, ", "))
}

func between[N ~int | ~int64 | ~float64](n *N, low, high N) error {
	if n == nil || *n >= low && *n <= high {
		return nil
	}
	return fmt.Errorf("%v is not between %d and %d", *n, int64(low), int64(high))
}
