package main

import (
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/urfave/cli/v2"

	"gateloop/harness"
	"gateloop/harness/batch"
	"gateloop/trace/text"
)

func init() { register(batchCommand) }

func batchCommand() *cli.Command {
	return &cli.Command{
		Name: "batch", Category: groupAgents, Usage: "run many tasks side by side", ArgsUsage: "FILE [REPO]",
		Description: "FILE holds JSON Lines, a Markdown checklist, or one task to a line. The other flags are each task's defaults, " +
			"but --id names the batch and the budgets cover it as a whole.\n\nExample: gateloop batch backlog.md --jobs 8 --branch nightly",
		Flags: slices.Concat([]cli.Flag{
			countFlag("jobs", "run `N` tasks at once", batch.DefaultJobs, "j"),
			countFlag("check-jobs", "let `N` of them run their checks at once", "one for each processor"),
			stringFlag("branch", "stack the patches that pass together on a new branch of this `NAME`"),
			stringFlag("workflow", "take each task through the workflow of this `NAME`"),
			boolFlag("again", "run tasks that have finished before, too"),
		}, orchestrateFlags()),
		Action: func(c *cli.Context) (err error) {
			req := batch.Request{Defaults: job(c), Jobs: c.Int("jobs"), CheckJobs: c.Int("check-jobs"), Branch: c.String("branch"), Again: c.Bool("again")}
			if req.File, req.Defaults.Repo, err = nameArgs(c); err != nil {
				return err
			}
			if c.IsSet("jobs") && req.Jobs == 0 {
				req.Jobs = -1
			}
			req.Defaults.Workflow = c.String("workflow")
			table := newTable(os.Stderr)
			sum, err := batch.Run(c.Context, req, table.update)
			table.erase()
			return reportBatch(c, sum, err)
		},
	}
}

func reportBatch(c *cli.Context, sum *batch.Summary, err error) error {
	if sum == nil {
		return err
	}
	printErr := report(c, sum, func(out *console) {
		width := 0
		for _, r := range sum.Tasks {
			width = max(width, len(r.Outcome))
		}
		out.line("")
		for _, r := range sum.Tasks {
			note := ""
			if r.Skipped {
				note = " (finished before)"
			}
			out.line("%s  %s%s: %s", outcome(r.Outcome).pad(width), bold(r.ID), note, text.Clip(r.Reason, 200))
		}
		out.line("")
		out.line("%s.", sum.Tally())
		if b := sum.Branch; b != nil {
			out.line("%s", b.Line())
			for _, left := range b.LeftOut {
				out.line("  left out %s: %s", bold(left.ID), left.Reason)
			}
			for _, note := range b.Notes {
				out.line("  %s %s", dim("note:"), note)
			}
		}
		out.line("Report: %s", sum.Report)
	})
	switch {
	case err != nil:
		return unfinished{err}
	case printErr == nil && !sum.Passed:
		return errNo
	}
	return printErr
}

// table shows a batch as it goes. A task that has ended is a plain line; on a terminal, those that run are redrawn under them.
type table struct {
	*console
	file    *os.File
	running []harness.Note // Action holds the task's id
	ended   int
	drawn   int
	last    time.Time
}

func newTable(f *os.File) *table { return &table{console: newConsole(f), file: f} }

func (t *table) update(u batch.Update) {
	at := slices.IndexFunc(t.running, func(n harness.Note) bool { return n.Action == u.ID })
	switch n := u.Note; {
	case u.Result != nil:
		t.running = slices.DeleteFunc(t.running, func(n harness.Note) bool { return n.Action == u.ID })
		t.ended++
		t.erase()
		t.line("%s %s %s", dim(fmt.Sprintf("[%d/%d]", t.ended, u.Total)), outcome(u.Result.Outcome), u.ID)
	case n.Kind != harness.Stage && (n.Kind != harness.Activity || !t.terminal):
		return
	case !t.terminal:
		t.line("  %s [%d] %s", u.ID, n.Iteration, n.Text)
	case at < 0:
		n.Action = u.ID
		t.running = append(t.running, n)
	default:
		n.Action = u.ID
		if t.running[at] = n; n.Kind == harness.Activity && time.Since(t.last) < 100*time.Millisecond {
			return
		}
	}
	t.draw(u.Total)
}

func (t *table) draw(total int) {
	if !t.terminal {
		return
	}
	t.erase()
	columns, rows := screenSize(t.file)
	shown := t.running[:min(len(t.running), max(rows-3, 1))]
	for _, n := range shown {
		t.line("%s", dim(fit(fmt.Sprintf("  %-32.32s [%d] %s", n.Action, n.Iteration, text.Line(n.Text)), columns)))
	}
	t.line("%s", fit(fmt.Sprintf("%d ended, %d running, %d waiting", t.ended, len(t.running), max(total-t.ended-len(t.running), 0)), columns))
	t.drawn, t.last = len(shown)+1, time.Now()
}

func (t *table) erase() {
	if t.drawn > 0 {
		fmt.Fprintf(t.w, "\x1b[%dA\x1b[J", t.drawn)
		t.drawn = 0
	}
}
