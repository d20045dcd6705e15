package record

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"gateloop/evidence/checks"
	"gateloop/evidence/exam"
	"gateloop/gates"
	"gateloop/internal/text"
)

// Page builds a Markdown report. Every argument that it is given stays text.
type Page struct{ strings.Builder }

// Printf adds to the page. Its format takes %v alone.
func (p *Page) Printf(format string, args ...any) {
	for i, arg := range args {
		args[i] = text.Markdown(fmt.Sprint(arg))
	}
	fmt.Fprintf(p, format, args...)
}

func (p *Page) list(title string, items []string) {
	if len(items) == 0 {
		return
	}
	p.Printf("\n## %v\n\n", title)
	for _, item := range items {
		p.Printf("- %v\n", item)
	}
}

func (p *Page) decision(d gates.Decision) {
	p.Printf("\n**%v** (confidence %v)\n\n", d.Action, d.Confidence)
	for _, reason := range slices.Concat(d.Reasons, d.Measures()) {
		p.Printf("- %v\n", reason)
	}
	for _, question := range d.Questions() {
		p.Printf("\nTo answer: %v\n", question)
	}
}

func (p *Page) said(said string) {
	if said != "" {
		p.WriteString("\nThe agent says, as its claim:\n\n" + text.Fence("text", said))
	}
}

func (p *Page) conversation(s *Summary) {
	if len(s.Replies) == 0 && len(s.Iterations) < 2 { // the decision has it all
		return
	}
	p.Printf("\n## Conversation\n")
	for _, turn := range s.Conversation() {
		if r := turn.Reply; r != nil {
			p.Printf("\nReply by %v, %v:\n\n", r.By, r.At.Format(time.DateOnly))
			p.WriteString(text.Fence("text", r.Text))
		} else if it := turn.Iteration; it.Said != "" {
			p.Printf("\nThe agent, in iteration %v:\n\n", it.Iteration)
			p.WriteString(text.Fence("text", it.Said))
		}
	}
}

func (p *Page) findings(findings []gates.Finding) {
	if len(findings) > 0 {
		p.Printf("\n## Findings\n")
	}
	for _, f := range findings {
		effect := "does not block"
		if f.Blocking {
			effect = string(f.Action)
		} else if f.Waived != "" {
			effect = f.Waived
		}
		p.Printf("\n### %v\n\n%v, %v: %v.", f.Message, f.Rule, f.Level, effect)
		if f.Place() != "" {
			p.Printf(" At %v.", f.Place())
		}
		p.Printf("\n")
		if f.Old != "" || f.New != "" {
			left, right := f.Sides()
			p.Printf("\n| %v | %v |\n|---|---|\n", left, right)
			for _, row := range SideBySide(f) {
				p.Printf("| %v | %v |\n", row[0], row[1])
			}
		}
		if len(f.Evidence) > 0 {
			p.WriteString("\n" + text.Fence("", strings.Join(f.Evidence, "\n")))
		}
		if f.Waived == "" {
			p.Printf("\n%v\n", f.Fix)
		}
	}
}

// SideBySide pairs the lines of a finding's Old and New.
func SideBySide(f gates.Finding) [][2]string {
	var rows [][2]string
	for side, body := range []string{f.Old, f.New} {
		for i, line := range strings.Split(strings.TrimRight(body, "\n"), "\n") {
			if i == len(rows) {
				rows = append(rows, [2]string{})
			}
			rows[i][side] = line
		}
	}
	return rows
}

func (p *Page) checks(all []Check) {
	p.Printf("\n## Checks\n\n")
	if len(all) == 0 {
		p.Printf("None ran.\n")
		return
	}
	p.Printf("| Check | On the base | Now | Seconds |\n|---|---|---|---|\n")
	for _, c := range all {
		base := string(c.BaseStatus)
		if c.Origin == checks.Added {
			base = "not there: the change adds this check"
		} else if c.Reported && c.BaseTests != nil {
			base += ": " + c.BaseTests.String()
		}
		now := string(c.Status)
		if c.Reported {
			now += ": " + c.Result()
		}
		p.Printf("| %v | %v | %v | %v |\n", c.Name, base, now, fmt.Sprintf("%.1f", c.Seconds))
	}
}

func (p *Page) exams(all exam.All) {
	const mostRows = 200
	for _, facts := range all {
		if len(facts.Tests) == 0 {
			continue
		}
		p.Printf("\n## Independent tests: the %v's\n\n", facts.Origin)
		if cost := facts.Usage.String(); cost != "" {
			p.Printf("They cost %v.\n\n", cost)
		}
		p.Printf("| Test | Kind | Result | Reason | What went wrong |\n|---|---|---|---|---|\n")
		more := 0
		for i, t := range facts.Tests {
			if i < mostRows || t.Result != exam.Passed {
				p.Printf("| %v | %v | %v | %v | %v |\n", t.Name, t.Kind, t.Result, t.Reason, text.Clip(t.Message, maxTitle))
			} else {
				more++
			}
		}
		if more > 0 {
			p.Printf("\nAnd %v more that pass, which the JSON report lists.\n", more)
		}
	}
}

// Markdown returns policy.md.
func (v Policy) Markdown() string {
	var p Page
	p.Printf("# Policy\n\n%v changed against %v; findings block from the level %v.\n", text.Count(len(v.ChangedFiles), "file"), v.Base, v.FailOn)
	p.decision(v.Decision)
	p.findings(v.Findings)
	return p.String()
}

// Markdown returns verify.md.
func (v Verify) Markdown() string {
	var p Page
	p.Printf("# Verification\n\nGateloop ran these checks itself, in a clean checkout of tree %v.\n", v.Tree)
	p.decision(v.Decision)
	p.checks(v.Checks)
	p.exams(v.Exams)
	p.list("Tests that fail without the change and pass with it", v.Proof)
	var weak []string
	for _, w := range v.Strength.Weak() {
		weak = append(weak, fmt.Sprintf("%s:%d: %s", w.File, w.Line, w.Message))
	}
	p.list("Changed branches that no test holds", weak)
	var claims []string
	for _, c := range v.Claims {
		claims = append(claims, c.Quote)
	}
	p.list("What the agent said, which is no evidence", claims)
	p.findings(v.Findings)
	return p.String()
}

// Markdown returns loop.md.
func (v Loop) Markdown() string {
	var p Page
	p.Printf("# Loop\n\nTask: %v\n\nNext: **%v**. Risk: %v.\n\n", text.Clip(v.Task, maxTitle), v.Status, v.Risk)
	for _, next := range v.Decisions {
		p.Printf("- %v: %v %v\n", next.Action, next.Reason, next.Do)
	}
	p.checks(v.Checks)
	p.list("Changed files", v.ChangedFiles)
	return p.String()
}

const maxTitle = 300

// Markdown returns orchestrator.md.
func (s *Summary) Markdown() string {
	var p Page
	p.Printf("# Run %v\n\nTask (%v): %v\n", s.TaskID, s.Type, text.Clip(s.Task, maxTitle))
	if s.Status != Finished {
		p.Printf("\nWhen this was written the run was **%v**. %v\n", s.Status, s.Error)
	}
	if s.Workflow != nil {
		p.Printf("\n%v %v\n", s.Workflow.Line(), s.Workflow.Detail)
	}
	if s.Decision != nil {
		p.decision(*s.Decision)
		p.said(s.Said())
	}
	for _, r := range s.Reviews {
		p.Printf("\nReview, %v: %v\n", r.At.Format(time.DateOnly), r)
	}
	p.Printf("\n| | |\n|---|---|\n| Patch | %v |\n| Base | %v |\n| Executor | %v |\n| Isolation | %v, confinement: %v |\n",
		s.Artifacts.Patch, s.Base, s.Executor, s.Sandbox.Mode, s.Sandbox.Confinement)
	if cost := s.Usage.String(); cost != "" {
		p.Printf("| Cost | %v |\n", cost)
	}
	p.attempts(s.Attempts)
	if len(s.Iterations) > 0 {
		p.Printf("\n## Iterations\n\n| # | Decision | Tests | Why |\n|---|---|---|---|\n")
	}
	for _, it := range s.Iterations {
		p.Printf("| %v | %v | %v | %v |\n", it.Iteration, it.Decision.Action, it.Tests, it.Decision.Reasons[0])
	}
	p.conversation(s)
	p.exams(s.Exams)
	p.list("Tests that fail without the change and pass with it", s.Proof)
	p.list("Changed files", s.ChangedFiles)
	p.list("Notes", s.Remarks())
	p.findings(s.Findings)
	return p.String()
}
