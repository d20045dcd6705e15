package main

import (
	"cmp"
	"fmt"
	"os"
	"slices"

	"github.com/urfave/cli/v2"

	"gateloop/cmd/internal/front"
	"gateloop/evidence"
	"gateloop/evidence/checks"
	"gateloop/evidence/exam"
	"gateloop/executor/proc"
	"gateloop/harness"
	"gateloop/harness/ci"
	"gateloop/harness/record"
	"gateloop/harness/verify"
	"gateloop/internal/text"
)

func init() { register(verifyCommand, policyCommand, nextCommand) }

func verifyFlags(more ...cli.Flag) []cli.Flag {
	return slices.Concat(front.GateFlags(), more, front.ExamFlags(), []cli.Flag{
		front.BaseFlag(), front.TypeFlag(),
		front.StringFlag("trace", "take the task from the trace with this `ID`, and add the verdict to it"),
		front.ListFlag("approve", "pass the review findings of `RULE`, or of all"),
		front.StringFlag("reason", "the `TEXT` that goes on record with --approve"),
		front.StringFlag("record", "keep a record of the verdict under this `ID`, to audit"),
		front.StringFlag("sarif", "write the findings to `FILE` as SARIF 2.1"),
		front.StringFlag("junit", "write the tests and findings to `FILE` as JUnit XML"),
		front.StringFlag("summary", "append a Markdown report to `FILE`, such as $GITHUB_STEP_SUMMARY"),
		front.BoolFlag("annotations", "print the findings as GitHub annotations, on standard error"),
		front.JSONFlag(),
	})
}

func taskFlag() cli.Flag {
	return front.StringFlag("task", "the `TEXT` of what the change is for, which an exam needs; - reads standard input")
}

func verifyCommand() *cli.Command {
	return &cli.Command{
		Name: "verify", Category: groupJudge, Usage: "run the checks and the gate on the working tree", ArgsUsage: "[REPO]",
		Description: "Example: gateloop verify --base main",
		Flags:       verifyFlags(taskFlag(), front.BoolFlag("diff", "judge the change against the base, as is always done")),
		Action:      judgeTree(record.Verdict.Verify),
	}
}

func policyCommand() *cli.Command {
	return &cli.Command{
		Name: "policy", Category: groupJudge, Usage: "the same verdict, as a list of findings", ArgsUsage: "[REPO]",
		Description: `Example: gateloop policy --base main --approve boundary.protected --reason "the new CI job is meant"`,
		Flags:       verifyFlags(taskFlag()),
		Action:      judgeTree(record.Verdict.Policy),
	}
}

func nextCommand() *cli.Command {
	return &cli.Command{
		Name: "loop", Category: groupJudge, Usage: "the same verdict for a task, as what to do next", ArgsUsage: "TASK [REPO]",
		Description: `Example: gateloop loop "fix login timeout bug" --write`,
		Flags:       verifyFlags(front.BoolFlag("write", "keep the report under .agent-context/loops/")),
		Action:      judgeTree(record.Verdict.Loop),
	}
}

// judgeTree returns the action that judges the working tree, and reports one view of the verdict.
func judgeTree[View any](view func(record.Verdict) View) cli.ActionFunc {
	return front.Action(func(c *cli.Context, task, repo string) (err error) {
		stepwise := task != ""
		if !stepwise && c.String("task") != "" {
			if task, err = front.ReadTask(c.String("task")); err != nil {
				return err
			}
		}
		progress := newProgress(os.Stderr)
		v, err := verify.Run(c.Context, verify.Request{
			Stepwise: stepwise, Progress: progress.note,
			Repo: repo, Base: c.String("base"), Task: task, Type: evidence.TaskType(c.String("type")), Trace: c.String("trace"),
			Approve: c.StringSlice("approve"), Reason: c.String("reason"), Write: c.Bool("write"), Record: c.String("record"), Options: front.Options(c),
		})
		if progress.stop(); err != nil {
			return err
		}
		if c.Bool("annotations") {
			fmt.Fprint(os.Stderr, ci.Annotations(v))
		}
		if err := (ci.Files{SARIF: c.String("sarif"), JUnit: c.String("junit"), Summary: c.String("summary")}).Write(v, harness.Version()); err != nil {
			return err
		}
		err = front.Report(c, view(v), nil, func(out *front.Console) {
			e := v.Input.Evidence
			out.Line("%s changed against %s.", text.Count(len(e.Changes), "file"), v.Base)
			for _, check := range v.Checks() {
				out.Line("  %s %s: %s", front.Outcome(check.Status), check.Name, check.Tests)
			}
			printFindings(out, v.Findings)
			out.Line("")
			out.Line("%s  (confidence %.2f)", front.Outcome(v.Decision.Action), v.Decision.Confidence)
			printDecision(out, v.Decision, nil, e.Proving())
			if len(e.Checks) > 0 {
				out.Notes(e.Checks[0].Notes...)
			}
			if slices.ContainsFunc(e.Exams, func(f exam.Facts) bool { return f.Origin == exam.Examiner }) {
				out.Notes("The exam is in the record: gateloop show " + cmp.Or(c.String("record"), verify.ExamRecord(e.Task.Text)))
			}
			if slices.ContainsFunc(e.Checks, func(run checks.Run) bool { return !run.Confined && run.Duration > 0 }) {
				_, cannot := proc.Confinement()
				out.Notes(proc.Unconfined(cannot != nil))
			}
		})
		return cmp.Or(err, front.NoUnless(!v.Decision.Blocking))
	})
}
