package main

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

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
		printSaid(c, "  ", s.Said(), saidLines)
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
	if s.Rounds() > 0 || s.Status != record.Finished || len(s.ChangedFiles) > 0 {
		c.Line("Patch:  %s", located(repo, name, s.Artifacts.Patch))
	}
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
		c.Line("  - Proven by %s, which failed without the change.", text.Clip(text.Few(proof), 600))
	}
	for _, measure := range d.Measures() {
		c.Line("  - %s", text.Clip(measure, 600))
	}
	if passed := len(findings) - len(gates.Verdict{Findings: findings}.Blocking()); passed > 0 {
		c.Line("  - The report has %s that did not block.", text.Count(passed, "finding"))
	}
	for _, question := range d.Questions() {
		c.Line("  %s %s", front.Bold("To answer:"), question)
	}
}

// saidLines bounds the agent's last message beside a verdict. `show` has it whole.
const saidLines = 30

// printSaid prints an agent's last message. Of one with more than limit lines it prints both ends, as a caveat or a question tends to come last.
func printSaid(c *front.Console, indent, said string, limit int) {
	if said == "" {
		return
	}
	c.Line(indent+"%s", front.Bold("The agent says, as its claim:"))
	if lines := strings.Split(said, "\n"); len(lines) > limit {
		gap := "… " + text.Count(len(lines)-limit, "more line") + ", which `show` prints"
		said = strings.Join(slices.Concat(lines[:limit/2], []string{gap}, lines[len(lines)-limit/2:]), "\n")
	}
	c.QuoteWhole(indent, said)
}

// printConversation prints each iteration with what the agent said, and the replies between them.
func printConversation(c *front.Console, s *record.Summary) {
	for _, turn := range s.Conversation() {
		if r := turn.Reply; r != nil {
			c.Line("%s by %s, %s:", front.Bold("Reply"), r.By, r.At.Local().Format(time.DateTime))
			c.QuoteWhole("  ", r.Text)
			continue
		}
		it := turn.Iteration
		c.Line("[%d] %s: %s %s", it.Iteration, front.Outcome(it.Decision.Action), it.Decision.Reasons[0], front.Dim("("+it.Tests.String()+")"))
		if isLast := it == &s.Iterations[len(s.Iterations)-1]; !isLast || s.Status != record.Finished || strings.Count(it.Said, "\n") >= saidLines {
			printSaid(c, "    ", it.Said, math.MaxInt) // else it stands with the verdict
		}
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
		if len(f.Evidence) > 0 && f.Blocking { // what a person may approve is never cut
			c.QuoteWhole("    ", strings.Join(f.Evidence, "\n"))
		} else if len(f.Evidence) > 0 {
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
		if verb == "reply" {
			argv = append(argv, "TEXT")
		}
		if repo != "." {
			argv = append(argv, repo)
		}
		return strings.ReplaceAll(proc.Join(append(argv, flags...)), "\n", " ")
	}
	orReply := "\n  or    " + command("reply")
	if !s.HasAgent() || strings.Contains(name, "@") { // no agent could take one
		orReply = ""
	}
	switch {
	case s.Status == record.Running:
		return "It is still running."
	case s.Status != record.Finished && s.Applied == "" && slices.Contains(s.Notes, runs.CannotResume):
		return "Next:   " + command("show", "--patch") + "\n  then  " + command("apply", "--force")
	case s.Rounds() == 0 && slices.ContainsFunc(s.Findings, gates.Finding.Lacking):
		return "No agent has worked yet. Once that is mended:\nNext:   " + command("resume")
	case s.HasWaitingReply():
		return "The agent has not had your last reply.\nNext:   " + command("resume")
	case s.Review() == nil && s.OutOfRounds():
		return "Next:   " + command("show") + "\n  or    " + command("resume", "--max-loops", fmt.Sprint(2*s.MaxLoops))
	case s.Status != record.Finished, slices.ContainsFunc(s.Findings, gates.Finding.ExecutorFailed):
		return "Next:   " + command("resume")
	case s.Applied != "":
		return "The patch has been applied to " + s.Applied + "."
	case s.Standing() == string(record.Rejected):
		return "It was rejected. Its patch stays on record." + strings.Replace(orReply, "  or  ", "Next: ", 1)
	case !s.Accepted() && s.Unscripted:
		return "Not finalized: with no script, the mock only writes a note and claims success. Run `gateloop demo` to see a run that finalizes."
	case s.Sandbox.Mode == gates.InPlace:
		return "The edits are in your checkout; nothing was reverted. Next: " + command("show")
	case s.Accepted():
		return "Next:   " + command("apply") + "\n  or    " + command("pr") + orReply
	case slices.ContainsFunc(s.Findings, gates.Finding.Dispute):
		return "Next:   " + command("resume", "--drop-test", "NAME") + "\n  or    " + command("reject", "--reason", "TEXT")
	case orReply != "" && len(s.ChangedFiles) == 0 && slices.ContainsFunc(s.Findings, func(f gates.Finding) bool { return f.Asks() || f.Declines() }):
		return "Next:   " + command("reply") + "\n  or    " + command("show")
	case s.Decision.Action == gates.Review && len(s.ChangedFiles) > 0:
		return "Next:   " + command("show") + "\n  then  " + command("approve", "--reason", "TEXT") + orReply + "\n  or    " + command("reject", "--reason", "TEXT")
	}
	return "Next:   " + command("show") + orReply
}
