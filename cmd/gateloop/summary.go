package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gateloop/cmd/internal/front"
	"gateloop/executor/proc"
	"gateloop/gates"
	"gateloop/harness/record"
	"gateloop/harness/runs"
	"gateloop/internal/fspath"
	"gateloop/internal/text"
	"gateloop/trace"
)

// printSummary prints how a run ended, and what to do next. name is the run's, and repo the folder that the user gave.
func printSummary(c *front.Console, s *record.Summary, name, repo string) {
	c.Line("")
	facts := []string{text.Count(s.Rounds(), "iteration"), text.Count(len(s.ChangedFiles), "file") + " changed"}
	if s.Decision != nil && s.Status == record.Finished {
		facts = append(facts, fmt.Sprintf("confidence %.2f", s.Decision.Confidence))
	}
	if cost := s.Usage.String(); cost != "" {
		facts = append(facts, cost)
	}
	c.Line("%s  %s (%s)", front.Outcome(s.Standing()), front.Bold(name), strings.Join(facts, ", "))
	if s.Workflow != nil {
		c.Line("  %s", strings.TrimSpace(s.Workflow.Line()+" "+s.Workflow.Detail))
	}
	if s.Status == record.Finished && s.Decision != nil {
		d := *s.Decision
		if s.Review() != nil {
			d.Question = "" // it has its answer
		}
		printDecision(c, d, s.Findings, s.Proof)
		for _, f := range s.Findings {
			if f.Dispute() && s.Review() == nil {
				printSideBySide(c, f)
			}
		}
	}
	for _, review := range s.Reviews {
		c.Line("  %s %s", front.Bold("Review:"), text.Clip(review.String(), 600))
	}
	for i, a := range s.Attempts {
		label := []string{"picked:", "beside:"}[min(i, 1)]
		c.Line("  %s %s by %s: %s, confidence %.2f, %s", front.Dim(label), a.ID, a.Executor, a.Outcome, a.Confidence, text.Count(a.Lines, "line"))
	}
	c.Notes(s.Remarks()...)
	c.Line("")
	c.Line("Patch:  %s", located(repo, name, s.Artifacts.Patch))
	c.Line("Report: %s", located(repo, name, s.Artifacts.Report))
	for line := range strings.SplitSeq(next(s, name, repo), "\n") {
		c.Line("%s", line)
	}
}

func printDecision(c *front.Console, d gates.Decision, findings []gates.Finding, proof []string) {
	for _, reason := range d.Reasons {
		c.Line("  - %s", text.Clip(reason, 600))
	}
	if len(proof) > 0 && !d.Blocking {
		c.Line("  - Proven by %s, which failed without the change.", text.Clip(strings.Join(proof, ", "), 200))
	}
	for _, measure := range d.Measures() {
		c.Line("  - %s", text.Clip(measure, 600))
	}
	if passed := len(findings) - len(gates.Verdict{Findings: findings}.Blocking()); passed > 0 {
		c.Line("  - The report has %s that did not block.", text.Count(passed, "finding"))
	}
	if d.Question != "" {
		c.Line("  %s %s", front.Bold("To answer:"), d.Question)
	}
}

// printFindings prints each finding with its place, evidence and remedy.
func printFindings(c *front.Console, findings []gates.Finding) {
	const evidenceLines = 12
	for _, f := range findings {
		effect := front.Dim(string(f.Level))
		if f.Blocking {
			effect = front.Outcome(f.Action)
		}
		c.Line("")
		c.Line("  %s %s %s", effect, front.Dim(f.Rule), f.Place())
		c.Line("    - %s", f.Message)
		if f.Old != "" || f.New != "" {
			printSideBySide(c, f)
		}
		if len(f.Evidence) > 0 {
			c.Quote("    ", strings.Join(f.Evidence, "\n"), evidenceLines)
		}
		if f.Waived != "" {
			c.Line("    - %s", f.Waived)
		} else if f.Blocking && f.Fix != f.Message {
			c.Line("    - %s", f.Fix)
		}
	}
}

func printSideBySide(c *front.Console, f gates.Finding) {
	const widest = 60
	left, right := f.Sides()
	rows, width := slices.Concat([][2]string{{strings.ToLower(left), strings.ToLower(right)}}, record.SideBySide(f)), 0
	for i := range rows {
		rows[i][0], rows[i][1] = strings.ReplaceAll(rows[i][0], "\t", "  "), strings.ReplaceAll(rows[i][1], "\t", "  ")
		width = min(max(width, len(rows[i][0])), widest)
	}
	for _, row := range rows {
		c.Line("    %s %-*s %s %s", front.Dim("│"), width, row[0], front.Dim("│"), row[1])
	}
}

// located returns where one of a run's files is, as seen from here.
func located(repo, name, path string) string {
	dir, err := filepath.Abs(repo)
	for ; err == nil; dir = filepath.Dir(dir) {
		if rec, err := trace.NewStore(dir).Find(name); err == nil {
			path = filepath.Join(rec.Dir, strings.TrimPrefix(path, trace.ContextDir))
			break
		}
		if dir == filepath.Dir(dir) {
			break
		}
	}
	cwd, _ := os.Getwd()
	if rel, ok := fspath.Inside(path, cwd); ok {
		return rel
	}
	return path
}

// next returns the summary's last lines.
func next(s *record.Summary, name, repo string) string {
	command := func(verb string, flags ...string) string {
		argv := []string{"gateloop", verb, name}
		if repo != "." {
			argv = append(argv, repo)
		}
		return strings.ReplaceAll(proc.Join(append(argv, flags...)), "\n", " ")
	}
	switch {
	case s.Status == record.Running:
		return "It is still running."
	case s.Status != record.Finished && s.Applied == "" && slices.Contains(s.Notes, runs.CannotResume):
		return "Next:   " + command("show", "--patch") + "\n  then  " + command("apply", "--force")
	case s.Review() == nil && s.OutOfRounds():
		return "Next:   " + command("show") + "\n  or    " + command("resume", "--max-loops", fmt.Sprint(2*s.MaxLoops))
	case s.Status != record.Finished, slices.ContainsFunc(s.Findings, gates.Finding.ExecutorFailed):
		return "Next:   " + command("resume")
	case s.Applied != "":
		return "The patch has been applied to " + s.Applied + "."
	case s.Standing() == string(record.Rejected):
		return "It was rejected. Its patch stays on record."
	case !s.Accepted() && s.Unscripted:
		return "Not finalized: with no script, the mock only writes a note and claims success. Run `gateloop demo` to see a run that finalizes."
	case s.Sandbox.Mode == gates.InPlace:
		return "The edits are in your checkout; nothing was reverted. Next: " + command("show")
	case s.Accepted():
		return "Next:   " + command("apply")
	case slices.ContainsFunc(s.Findings, gates.Finding.Dispute):
		return "Next:   " + command("resume", "--drop-test", "NAME") + "\n  or    " + command("reject", "--reason", "TEXT")
	case s.Decision.Action == gates.Review && len(s.ChangedFiles) > 0:
		return "Next:   " + command("show") + "\n  then  " + command("approve", "--reason", "TEXT") + "\n  or    " + command("reject", "--reason", "TEXT")
	}
	return "Next:   " + command("show")
}
