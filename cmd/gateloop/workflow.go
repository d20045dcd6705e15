package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"gateloop/cmd/internal/front"
	"gateloop/harness"
	"gateloop/harness/flow"
	"gateloop/harness/loop"
	"gateloop/harness/record"
	"gateloop/harness/runstate"
	"gateloop/internal/jsonc"
)

func init() { register(workflowCommand) }

func configFlag() cli.Flag {
	return front.StringFlag("config", "read this config `FILE`, not gateloop.json or openloop.json")
}

func workflowCommand() *cli.Command {
	limits := front.LimitFlags()
	maxLoops := slices.IndexFunc(limits, func(f cli.Flag) bool { return f.Names()[0] == "max-loops" })
	limits[maxLoops] = front.CountFlag("max-loops", "stop after `N` rounds of the loop", "the workflow's")
	run := &cli.Command{
		Name: "run", Usage: "run a workflow, by its file or its name", ArgsUsage: "FILE [REPO]", Action: runWorkflow,
		Description: "`gateloop --cli --workflow FILE` is this with --apply.\n\nExample: gateloop workflow run fix_and_review --task \"fix login timeout bug\"",
		Flags: slices.Concat([]cli.Flag{
			front.StringFlag("task", "the `TEXT` that every agent gets as its task; - reads standard input"),
			front.StringFlag("workflow", "the workflow's `FILE`, in place of the argument"),
			front.StringFlag("resume", "go on with the `RUN` that has this id or this log"),
			configFlag(),
			front.StringFlag("workdir", "work in this `DIR`"),
			front.StringFlag("init-script", "set the environment with this shell `TEXT`, or this script"),
			front.StringFlag("opencode-defaults", "lay this `JSON` over opencode_defaults"),
			front.StringFlag("on-missing-state", "`WHAT` to do if an agent gives no update: ask (default), continue or abort"),
			front.StringFlag("log-dir", "also write the log into `DIR`"),
			front.StringFlag("log-file", "also write the log to `FILE`"),
			front.BoolFlag("no-log-file", "write no log"),
			&cli.BoolFlag{Name: "verbose", Aliases: []string{"v"}, Usage: "show what agents and scripts print", DisableDefaultText: true},
		}, front.ExecutorFlags(), front.ExamFlags(), limits, front.GateFlags(), []cli.Flag{
			front.CheckpointFlag(), front.TypeFlag(),
			front.StringFlag("base", "judge all that has changed since the merge base of `REF`, not the agents' edits alone"),
			front.StringFlag("id", "the run's `ID` (default: the slug of the task, or of the workflow's name)"),
			front.BoolFlag("apply", "apply the patch if it is finalized"),
			front.JSONFlag(),
		}),
	}
	validate := &cli.Command{
		Name: "validate", Usage: "report every problem in these workflows, or in all workflows and agents", ArgsUsage: "[FILE...]", Action: validateWorkflows,
		Description: "Example: gateloop workflow validate workflows/release.json", Flags: []cli.Flag{configFlag(), front.JSONFlag()},
	}
	list := &cli.Command{
		Name: "list", Usage: "list the workflows and the agents", ArgsUsage: "[REPO]", Action: front.Action(listWorkflows),
		Description: "Example: gateloop workflow list", Flags: []cli.Flag{configFlag(), front.JSONFlag()},
	}
	const usage = "run, validate or list multi-agent workflows"
	return &cli.Command{Name: "workflow", Category: groupAgents, Usage: usage, Subcommands: []*cli.Command{run, validate, list}}
}

// fromOpenLoop turns OpenLoop's command line, which has flags and no command, into ours.
func fromOpenLoop(args []string) []string {
	if len(args) < 2 || !front.IsFlag(args[1]) {
		return args
	}
	rest := slices.DeleteFunc(slices.Clone(args[1:]), func(arg string) bool { return arg == "--cli" })
	switch {
	case len(rest) < len(args)-1:
		return slices.Concat(args[:1], []string{"workflow", "run", "--apply"}, rest)
	case slices.ContainsFunc(rest, func(arg string) bool {
		return strings.HasPrefix(arg, "--workflow") || strings.HasPrefix(arg, "--resume")
	}):
		return slices.Concat(args[:1], []string{"workflow", "run"}, rest)
	}
	return args
}

func runWorkflow(c *cli.Context) (err error) {
	req := loop.Request{
		Request: front.Request(c), Workflow: c.String("workflow"), Resume: c.String("resume"),
		Config: c.String("config"), Workdir: c.String("workdir"), InitScript: c.String("init-script"),
		OnMissingState: runstate.MissingState(c.String("on-missing-state")),
		LogDir:         c.String("log-dir"), LogFile: c.String("log-file"), NoLogFile: c.Bool("no-log-file"),
	}
	switch {
	case req.Workflow != "" && req.Resume != "":
		return errors.New("--resume goes on with the workflow that the run has stored; give --workflow or --resume, not both")
	case req.Workflow != "" || req.Resume != "":
		req.Repo, err = front.RepoArg(c, 0)
	case !c.Args().Present():
		return errors.New("name a workflow, or a run to --resume; `gateloop workflow list` shows the workflows")
	default:
		req.Workflow, req.Repo, err = front.NameArgs(c)
	}
	if err == nil && c.IsSet("task") {
		req.Task, err = front.ReadTask(c.String("task"))
	}
	if err == nil && c.IsSet("opencode-defaults") {
		err = jsonc.Unmarshal("--opencode-defaults", []byte(c.String("opencode-defaults")), &req.OpenCode)
	}
	if err != nil {
		return err
	}
	var dir string
	return drive(c, &dir, func(p harness.Progress) (sum *record.Summary, err error) {
		sum, dir, err = loop.RunWorkflow(c.Context, req, p)
		if here, _ := os.Getwd(); dir == here {
			dir = "."
		}
		return sum, err
	})
}

func validateWorkflows(c *cli.Context) error {
	dir, refs := ".", c.Args().Slice()
	if n := len(refs) - 1; n >= 0 {
		if info, err := os.Stat(refs[n]); err == nil && info.IsDir() { // a REPO, as other commands take
			dir, refs = refs[n], refs[:n]
		}
	}
	source, err := flow.Open(dir, c.String("config"))
	if err != nil {
		return err
	}
	catalog := source.Check(refs...)
	err = front.Report(c, catalog, nil, func(out *front.Console) {
		for _, p := range catalog.Problems {
			out.Line("%s", p)
		}
		for _, w := range catalog.Workflows {
			if w.Valid {
				out.Line("%s  %s", front.Outcome("ok"), w.File)
			}
		}
	})
	if err == nil && !catalog.Valid {
		err = errors.New("there are errors; a workflow that has one does not start")
	}
	return err
}

func listWorkflows(c *cli.Context, _, dir string) error {
	source, err := flow.Open(dir, c.String("config"))
	if err != nil {
		return err
	}
	catalog := source.Check()
	return front.Report(c, catalog, nil, func(out *front.Console) {
		width := 0
		for _, e := range slices.Concat(catalog.Workflows, catalog.Agents) {
			width = max(width, len(e.Name))
		}
		for i, entries := range [][]flow.Entry{catalog.Workflows, catalog.Agents} {
			out.Line("%s", front.Bold([]string{"Workflows", "Agents"}[i]))
			for _, e := range entries {
				if !e.Valid {
					e.Description = "Has errors: see `gateloop workflow validate`"
				}
				out.Line("  %-*s  %s", width, e.Name, strings.TrimSpace(fmt.Sprintf("%s [%s]", e.Description, e.File)))
			}
		}
	})
}
