package front

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/urfave/cli/v2"

	"gateloop/executor/proc"
	"gateloop/harness"
	"gateloop/harness/batch"
	"gateloop/internal/text"
)

// BatchFlags returns own, and then the flags of every command that takes a file of tasks.
func BatchFlags(own ...cli.Flag) []cli.Flag {
	return slices.Concat(own, []cli.Flag{
		StringFlag("branch", "stack the patches that pass together on a new branch of this `NAME`"),
		StringFlag("workflow", "take each task through the workflow of this `NAME`"),
		BoolFlag("again", "run tasks that have finished before, too"),
	}, OrchestrateFlags())
}

// RunBatch reads `FILE [REPO]` and the flags of [BatchFlags], has run play them under a live table, and reports the summary.
func RunBatch(c *cli.Context, run func(context.Context, batch.Request, func(batch.Update)) (*batch.Summary, error)) (err error) {
	req := batch.Request{Defaults: Job(c), Jobs: c.Int("jobs"), CheckJobs: c.Int("check-jobs"), Branch: c.String("branch"), Again: c.Bool("again")}
	if req.File, req.Defaults.Repo, err = NameArgs(c); err != nil {
		return err
	}
	req.Defaults.Workflow = c.String("workflow")
	table := newTable(os.Stderr)
	sum, err := run(c.Context, req, table.update)
	table.erase()
	if sum == nil {
		return err
	}
	printErr := Report(c, sum, nil, func(out *Console) {
		width := 0
		for _, r := range sum.Tasks {
			width = max(width, len(r.Outcome))
		}
		out.Line("")
		for _, r := range sum.Tasks {
			note := ""
			if r.Skipped {
				note = " (finished before)"
			}
			out.Line("%s  %s%s: %s", Outcome(r.Outcome).Pad(width), Bold(r.ID), note, text.Clip(r.Reason, 500))
			out.Notes(r.Notes()...)
		}
		out.Line("")
		out.Line("%s.", sum.Tally())
		if b := sum.Branch; b != nil {
			out.Line("%s", b.Line())
			for _, left := range b.LeftOut {
				out.Line("  left out %s: %s", Bold(left.ID), left.Reason)
			}
			out.Notes(b.Notes...)
		}
		out.Notes(proc.Unconfined(true))
		out.Line("Report: %s", sum.Report)
	})
	if err != nil {
		return Unfinished(err)
	}
	return cmp.Or(printErr, NoUnless(sum.Passed))
}

// table shows a batch as it goes. A task that has ended is a plain line; on a terminal, those that run are redrawn under them.
type table struct {
	*Console
	file    *os.File
	running []harness.Note // Action holds the task's id
	ended   int
	drawn   int
	last    time.Time
}

func newTable(f *os.File) *table { return &table{Console: NewConsole(f), file: f} }

func (t *table) update(u batch.Update) {
	at := slices.IndexFunc(t.running, func(n harness.Note) bool { return n.Action == u.ID })
	switch n := u.Note; {
	case u.ID == "":
		t.Line("%s %s", Outcome("warning:"), n.Text)
	case u.Result != nil:
		t.running = slices.DeleteFunc(t.running, func(n harness.Note) bool { return n.Action == u.ID })
		t.ended++
		t.erase()
		t.Line("%s %s %s", Dim(fmt.Sprintf("[%d/%d]", t.ended, u.Total)), Outcome(u.Result.Outcome), u.ID)
	case n.Kind != harness.Stage && (n.Kind != harness.Activity || !t.Terminal):
		return
	case !t.Terminal:
		t.Line("  %s [%d] %s", u.ID, n.Iteration, n.Text)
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
	if !t.Terminal {
		return
	}
	t.erase()
	columns, rows := ScreenSize(t.file)
	shown := t.running[:min(len(t.running), max(rows-3, 1))]
	for _, n := range shown {
		t.Line("%s", Dim(Fit(fmt.Sprintf("  %-32.32s [%d] %s", n.Action, n.Iteration, text.Line(n.Text)), columns)))
	}
	t.Line("%s", Fit(fmt.Sprintf("%d ended, %d running, %d waiting", t.ended, len(t.running), max(total-t.ended-len(t.running), 0)), columns))
	t.drawn, t.last = len(shown)+1, time.Now()
}

func (t *table) erase() {
	if t.drawn > 0 {
		fmt.Fprintf(t.Out, "\x1b[%dA\x1b[J", t.drawn)
		t.drawn = 0
	}
}
