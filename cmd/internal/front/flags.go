package front

import (
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"gateloop/evidence"
	"gateloop/executor"
	"gateloop/gates"
	"gateloop/harness"
	"gateloop/harness/config"
)

// BoolFlag is off unless it is given.
func BoolFlag(name, usage string) cli.Flag {
	return &cli.BoolFlag{Name: name, Usage: usage, DisableDefaultText: true}
}

// StringFlag takes one value.
func StringFlag(name, usage string) cli.Flag { return &cli.StringFlag{Name: name, Usage: usage} }

// filledFlag refuses an empty value, as from a variable that is not set, where that would turn a protection off.
func filledFlag(name, usage string) cli.Flag {
	return &cli.StringFlag{Name: name, Usage: usage, Action: func(_ *cli.Context, value string) error {
		if strings.TrimSpace(value) == "" {
			return fmt.Errorf("--%s is empty; give it a value, or leave it out", name)
		}
		return nil
	}}
}

// ListFlag may be repeated.
func ListFlag(name, usage string) cli.Flag {
	return &cli.StringSliceFlag{Name: name, Usage: usage, KeepSpace: true}
}

func numberFlag[N any](name, usage string, byDefault N) cli.Flag {
	return &cli.Float64Flag{Name: name, Usage: usage, DefaultText: fmt.Sprint(byDefault)}
}

// budgetFlag refuses 0, which allows nothing and would be taken for no limit.
func budgetFlag(name, usage string) cli.Flag {
	return &cli.Float64Flag{Name: name, Usage: usage, DefaultText: "none", Action: func(_ *cli.Context, n float64) error {
		if n <= 0 {
			return fmt.Errorf("--%s must be more than 0; give an amount, or leave it out", name)
		}
		return nil
	}}
}

// CountFlag takes a whole number. byDefault is only shown.
func CountFlag[N any](name, usage string, byDefault N, aliases ...string) *cli.IntFlag {
	return &cli.IntFlag{Name: name, Aliases: aliases, Usage: usage, DefaultText: fmt.Sprint(byDefault), Base: 10}
}

// PositiveFlag is a [CountFlag] that refuses less than 1, so that 0 can stand for its default.
func PositiveFlag[N any](name, usage string, byDefault N, aliases ...string) cli.Flag {
	flag := CountFlag(name, usage, byDefault, aliases...)
	flag.Action = func(_ *cli.Context, n int) error {
		if n < 1 {
			return fmt.Errorf("--%s must be at least 1, not %d", name, n)
		}
		return nil
	}
	return flag
}

// JSONFlag is --json, which [Report] heeds.
func JSONFlag() cli.Flag { return BoolFlag("json", "print the result as JSON") }

// TypeFlag is --type.
func TypeFlag() cli.Flag {
	return StringFlag("type", "the task's `TYPE`: bugfix, feature, refactor, or auto to go by its words")
}

// BaseFlag is --base, for a command that judges a working tree.
func BaseFlag() cli.Flag {
	return StringFlag("base", "compare with the merge base of `REF` (default: the default branch)")
}

// TokenBudgetFlag is --token-budget.
func TokenBudgetFlag() cli.Flag {
	return CountFlag("token-budget", "the size of the packed context, in `TOKENS`", *config.Defaults().TokenBudget, "b")
}

// ExecutorFlags choose the agent.
func ExecutorFlags() []cli.Flag {
	checkScript := func(c *cli.Context, _ string) error { return Job(c).CheckScript() }
	return []cli.Flag{
		ListFlag("executor", "the agent CLI's `NAME`: "+strings.Join(executor.Names(), ", ")),
		StringFlag("executor-command", "run this `COMMAND`, with no shell; it may hold {prompt}, {task}, {repo}, {runDir} and {agent}"),
		StringFlag("agent", "the CLI's own agent or `PROFILE`"),
		StringFlag("model", "the `MODEL` for the CLI to use"),
		&cli.StringFlag{Name: "mock-script", Usage: "the `FILE` that the mock plays", Action: checkScript},
	}
}

// ExaminerFlags choose the examiner.
func ExaminerFlags() []cli.Flag {
	return []cli.Flag{
		filledFlag("examiner", "the `NAME` of the agent CLI that writes the exam (default: the executor)"),
		StringFlag("examiner-model", "the examiner's `MODEL`"),
		filledFlag("examiner-command", "run this `COMMAND` as the examiner; it is like --executor-command"),
	}
}

// ExamFlags ask for tests that the author never sees.
func ExamFlags() []cli.Flag {
	return slices.Concat([]cli.Flag{BoolFlag("exam", "have a second agent write tests from the task alone; the next three flags imply it")}, ExaminerFlags(),
		[]cli.Flag{filledFlag("holdout", "lay the files in `DIR` over the tree for the checks alone, hidden from the agent")})
}

// LimitFlags bound a run.
func LimitFlags() []cli.Flag {
	d := config.Defaults()
	return []cli.Flag{
		CountFlag("max-loops", "stop after `N` iterations", *d.MaxLoops),
		numberFlag("timeout", "stop a call of the agent after `SECONDS`; 0 is never", *d.Timeout),
		numberFlag("idle-timeout", "stop an agent that prints nothing for `SECONDS`; 0 is never", *d.IdleTimeout),
		CountFlag("max-steps", "stop a call of the agent after `N` model steps; 0 is never", *d.MaxSteps),
		numberFlag("rate-limit-wait", "wait out rate limits for `SECONDS` in all", *d.RateLimitWait),
		PositiveFlag("max-tokens", "the run's budget in `TOKENS`", "none"),
		budgetFlag("max-cost", "the run's budget in `DOLLARS`"),
		budgetFlag("max-time", "the run's budget in `SECONDS`"),
	}
}

// GateFlags say how a change is judged.
func GateFlags() []cli.Flag {
	return []cli.Flag{
		StringFlag("fail-on", "the lowest `LEVEL` that blocks: forbidden, required (default) or risk"),
		ListFlag("check", "run `COMMAND` in place of the checks that would be found"),
		numberFlag("check-timeout", "stop a check after `SECONDS`; 0 is never", *config.Defaults().CheckTimeout),
		ListFlag("allow", "lift the protection of `GLOB`; a glob that is not protected bounds the edits instead"),
		ListFlag("deny", "forbid edits of `GLOB`"),
		ListFlag("allow-test-changes", "let expectations in `GLOB` change without review"),
	}
}

// CheckpointFlag is --checkpoint.
func CheckpointFlag() cli.Flag {
	return StringFlag("checkpoint", "the `MODE` of isolation: git-worktree (default), or none to edit in place")
}

// Options reads the flags above, whichever of them the command has.
func Options(c *cli.Context) config.Options {
	count := func(name string) *int {
		if !c.IsSet(name) {
			return nil
		}
		return new(c.Int(name))
	}
	seconds := func(name string) *config.Seconds {
		if !c.IsSet(name) {
			return nil
		}
		return new(config.Seconds(c.Float64(name)))
	}
	o := config.Options{
		Executor: strings.Join(c.StringSlice("executor"), " and "), ExecutorCommand: c.String("executor-command"),
		Agent: c.String("agent"), Model: c.String("model"), MockScript: c.String("mock-script"),
		MaxLoops: count("max-loops"), TokenBudget: count("token-budget"), MaxSteps: count("max-steps"),
		Checkpoint: gates.Setting(c.String("checkpoint")), FailOn: gates.Level(c.String("fail-on")),
		Allow: c.StringSlice("allow"), Deny: c.StringSlice("deny"), AllowTestChanges: c.StringSlice("allow-test-changes"),
		Timeout: seconds("timeout"), IdleTimeout: seconds("idle-timeout"), CheckTimeout: seconds("check-timeout"), RateLimitWait: seconds("rate-limit-wait"),
		MaxTokens: int64(c.Int("max-tokens")), MaxCost: c.Float64("max-cost"), MaxTime: config.Seconds(c.Float64("max-time")),
	}
	o.Examiner, o.ExaminerModel, o.ExaminerCommand = c.String("examiner"), c.String("examiner-model"), c.String("examiner-command")
	if o.Holdout = c.String("holdout"); c.IsSet("exam") {
		o.Exam = new(c.Bool("exam"))
	}
	for _, command := range c.StringSlice("check") {
		o.Checks = append(o.Checks, config.Check{Command: command})
	}
	return o
}

// OrchestrateFlags are those of every command that runs the gated loop.
func OrchestrateFlags() []cli.Flag {
	return slices.Concat(ExecutorFlags(), ExamFlags(), LimitFlags(), GateFlags(), []cli.Flag{
		CheckpointFlag(), TypeFlag(), TokenBudgetFlag(),
		StringFlag("base", "judge all that has changed since the merge base of `REF`, not the agent's edits alone"),
		StringFlag("opencode-transcript", "merge the events of this session `FILE` into the record"),
		StringFlag("id", "the run's `ID` (default: the task's slug)"),
		PositiveFlag("attempts", "run `N` attempts side by side, and keep the best; several --executor flags take turns", 1),
		BoolFlag("apply", "apply the patch if it is finalized"),
		JSONFlag(),
	})
}

// Request reads the flags of [OrchestrateFlags].
func Request(c *cli.Context) harness.Request {
	return harness.Request{
		ID: c.String("id"), Type: evidence.TaskType(c.String("type")), Base: c.String("base"),
		Transcript: c.String("opencode-transcript"), Apply: c.Bool("apply"), Options: Options(c),
	}
}

// Job adds the attempts to request.
func Job(c *cli.Context) harness.Job {
	return harness.Job{Request: Request(c), Attempts: c.Int("attempts")}.WithExecutors(c.StringSlice("executor"))
}
