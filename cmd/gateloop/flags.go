package main

import (
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"

	"gateloop/executor"
	"gateloop/gates"
	"gateloop/harness/config"
)

func boolFlag(name, usage string) cli.Flag {
	return &cli.BoolFlag{Name: name, Usage: usage, DisableDefaultText: true}
}

func stringFlag(name, usage string) cli.Flag { return &cli.StringFlag{Name: name, Usage: usage} }

// listFlag may be repeated.
func listFlag(name, usage string) cli.Flag {
	return &cli.StringSliceFlag{Name: name, Usage: usage, KeepSpace: true}
}

func numberFlag[N any](name, usage string, byDefault N) cli.Flag {
	return &cli.Float64Flag{Name: name, Usage: usage, DefaultText: fmt.Sprint(byDefault)}
}

func countFlag[N any](name, usage string, byDefault N, aliases ...string) cli.Flag {
	return &cli.IntFlag{Name: name, Aliases: aliases, Usage: usage, DefaultText: fmt.Sprint(byDefault), Base: 10}
}

func jsonFlag() cli.Flag { return boolFlag("json", "print the result as JSON") }

func typeFlag() cli.Flag {
	return stringFlag("type", "the task's `TYPE`: bugfix, feature, refactor, or auto to go by its words")
}

func baseFlag() cli.Flag {
	return stringFlag("base", "compare with the merge base of `REF` (default: the default branch)")
}

func tokenBudgetFlag() cli.Flag {
	return countFlag("token-budget", "the size of the packed context, in `TOKENS`", *config.Defaults().TokenBudget, "b")
}

// executorFlags choose the agent.
func executorFlags() []cli.Flag {
	return []cli.Flag{
		listFlag("executor", "the agent CLI's `NAME`: "+strings.Join(executor.Names(), ", ")),
		stringFlag("executor-command", "run this `COMMAND`, with no shell; it may hold {prompt}, {task}, {repo}, {runDir} and {agent}"),
		stringFlag("agent", "the CLI's own agent or `PROFILE`"),
		stringFlag("model", "the `MODEL` for the CLI to use"),
		stringFlag("mock-script", "the `FILE` that the mock plays"),
	}
}

// limitFlags bound a run.
func limitFlags() []cli.Flag {
	d := config.Defaults()
	return []cli.Flag{
		countFlag("max-loops", "stop after `N` iterations", *d.MaxLoops),
		numberFlag("timeout", "stop a call of the agent after `SECONDS`; 0 is never", *d.Timeout),
		numberFlag("idle-timeout", "stop an agent that prints nothing for `SECONDS`; 0 is never", *d.IdleTimeout),
		countFlag("max-steps", "stop a call of the agent after `N` model steps; 0 is never", *d.MaxSteps),
		numberFlag("rate-limit-wait", "wait out rate limits for `SECONDS` in all", *d.RateLimitWait),
		countFlag("max-tokens", "the run's budget in `TOKENS`", "none"),
		numberFlag("max-cost", "the run's budget in `DOLLARS`", "none"),
		numberFlag("max-time", "the run's budget in `SECONDS`", "none"),
	}
}

// gateFlags say how a change is judged.
func gateFlags() []cli.Flag {
	return []cli.Flag{
		stringFlag("fail-on", "the lowest `LEVEL` that blocks: forbidden, required (default) or risk"),
		listFlag("check", "run `COMMAND` in place of the checks that would be found"),
		numberFlag("check-timeout", "stop a check after `SECONDS`; 0 is never", *config.Defaults().CheckTimeout),
		listFlag("allow", "lift the protection of `GLOB`; a glob that is not protected bounds the edits instead"),
		listFlag("deny", "forbid edits of `GLOB`"),
		listFlag("allow-test-changes", "let expectations in `GLOB` change without review"),
	}
}

func checkpointFlag() cli.Flag {
	return stringFlag("checkpoint", "the `MODE` of isolation: git-worktree (default), or none to edit in place")
}

// options reads the flags above, whichever of them the command has.
func options(c *cli.Context) config.Options {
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
	for _, command := range c.StringSlice("check") {
		o.Checks = append(o.Checks, config.Check{Command: command})
	}
	return o
}
