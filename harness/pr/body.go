package pr

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"gateloop/gates"
	"gateloop/harness/apply"
	"gateloop/harness/record"
	"gateloop/internal/prose"
	"gateloop/internal/text"
	"gateloop/trace"
)

// maxBody is GitHub's limit in characters, taken as bytes. GitLab's is higher, but glab takes the body as one argument.
const maxBody = 65536

// account is what a request says of a run.
type account struct {
	apply.Work
	// public makes a text fit to leave this machine.
	public func(string) string
	checks []record.Check
	// otherTree is true where the branch's tree is not the run's.
	otherTree bool
}

func accountOf(w apply.Work) (account, error) {
	a := account{Work: w, public: w.Publisher()}
	if len(w.Iterations) == 0 {
		return a, nil
	}
	var file record.DecisionFile
	err := trace.ReadJSON(w.Record.Iteration(w.Iterations[len(w.Iterations)-1].Iteration, "decision.json"), &file)
	a.checks = file.Inputs.Checks
	return a, err
}

var mention = regexp.MustCompile(`(^|\W)(@\w[\w/-]*)`)

// title returns the subject of the work's commit. A forge reads mentions in a title too, but not in its code.
func (a account) title() string { return mention.ReplaceAllString(a.Subject(), "$1`$2`") }

// marks returns the lines around the run's part of a body. Markdown shows neither.
func (a account) marks() (begin, end string) {
	return "[//]: # (gateloop " + a.TaskID + ")\n", "[//]: # (end of gateloop " + a.TaskID + ")"
}

// body returns old, the body that the request has so far, with the run's part written anew. What people have written around it stays.
func (a account) body(old string) string {
	begin, end := a.marks()
	old = strings.ReplaceAll(old, "\r\n", "\n")
	before, after := strings.TrimSpace(old), ""
	if i, j := strings.Index(old, begin), strings.LastIndex(old, end); i >= 0 && j > i {
		before, after = strings.TrimSpace(old[:i]), strings.TrimSpace(old[j+len(end):])
	}
	for room := maxBody / 2; ; room /= 2 {
		p := page{account: a, room: room}
		p.write()
		body := strings.TrimSpace(before+"\n\n"+begin+p.String()+"\n"+end+"\n\n"+after) + "\n"
		if len(body) <= maxBody || room == 0 {
			return body
		}
	}
}

// page writes the run's part of a body, with about room bytes for each text and each list.
type page struct {
	strings.Builder
	account
	room int
}

func (p *page) write() {
	if strings.TrimSpace(p.Task) != "" {
		p.paragraph("## Task")
		p.quote(prose.User, p.Task)
	}
	replies := p.Heard()
	p.list("", len(replies), func(i int) string {
		asked := ""
		if question := replies[i].Question; question != "" {
			asked = "\nThe agent said:\n\n" + prose.Foreign.Quote(p.clip(question, p.room/4))
		}
		return fmt.Sprintf("%s\nReply %d:\n\n%s", asked, i+1, prose.User.Quote(p.clip(replies[i].Text, p.room/2)))
	})
	p.summaries()
	p.evidence()
	p.approvals()
}

// summaries quotes the agent's last message, and then the one before each reply, since each tells only of its own part of the work.
func (p *page) summaries() {
	var earlier []string
	said, replies := "", 0
	for _, turn := range p.Conversation() {
		if turn.Iteration != nil {
			said = strings.TrimSpace(turn.Iteration.Said)
			continue
		}
		if replies++; said != "" && turn.Reply.Question == "" && !turn.Reply.Waits() {
			earlier = append(earlier, fmt.Sprintf("\nBefore reply %d it said:\n\n%s", replies, prose.Foreign.Quote(p.clip(said, p.room/2))))
		}
		said = ""
	}
	if strings.TrimSpace(p.Said()) == "" && len(earlier) == 0 {
		return
	}
	p.paragraph("## The agent's summary")
	p.paragraph("This is the agent's own claim, and no evidence.")
	p.quote(prose.Foreign, p.Said())
	p.list("", len(earlier), func(i int) string { return earlier[i] })
}

func (p *page) evidence() {
	p.paragraph("## Evidence")
	if len(p.Iterations) == 0 {
		p.paragraph("There is none: the workflow ran with Gateloop's gate turned off.")
		return
	}
	p.paragraph(fmt.Sprintf("Gateloop decided **%s** in the run %s, from what it ran itself on a clean copy of the change.", p.Outcome(), prose.Code(p.TaskID)))
	if p.otherTree {
		p.paragraph("These results are for the run's own tree, which is not exactly the branch's.")
	}
	if len(p.checks) == 0 {
		p.paragraph("No check ran.")
	}
	p.list("Checks:", len(p.checks), func(i int) string { return "- " + p.check(p.checks[i]) })
	p.list("Tests that fail without the change and pass with it:", len(p.Proof), func(i int) string { return "- " + p.code(p.Proof[i]) })
	for _, measure := range p.Decision.Measures() {
		p.paragraph(p.inline(measure))
	}
	passed := slices.DeleteFunc(slices.Clone(p.Findings), func(f gates.Finding) bool { return f.Blocking })
	p.list("Findings that did not block:", len(passed), func(i int) string {
		if f := passed[i]; f.Waived != "" {
			return "- " + p.finding(f) + " (" + p.inline(f.Waived) + ")"
		}
		return "- " + p.finding(passed[i])
	})
}

func (p *page) check(c record.Check) string {
	line := p.code(c.Name) + ": " + c.Result()
	switch {
	case c.Reported && c.BaseTests != nil:
		line += "; on the base, " + c.BaseTests.String()
	case c.BaseStatus != "":
		line += "; on the base, " + string(c.BaseStatus)
	}
	return line
}

func (p *page) approvals() {
	if p.Review() == nil {
		return
	}
	p.paragraph("## Approval")
	p.paragraph("Gateloop left this to a person: " + p.inline(cmp.Or(p.Decision.Question, strings.Join(p.Decision.Reasons, " "))))
	p.list("", len(p.Reviews), func(i int) string {
		r := p.Reviews[len(p.Reviews)-1-i] // the answer that counts comes first
		reason := prose.User.Quote(p.clip(r.Reason, p.room/2))
		return fmt.Sprintf("\nIt was %s by %s on %s:\n\n%s", p.inline(string(r.Answer)), p.code(r.By), r.At.Format(time.DateOnly), reason)
	})
	open := slices.DeleteFunc(slices.Clone(p.Findings), func(f gates.Finding) bool { return !f.Blocking })
	p.list("What was approved:", len(open), func(i int) string {
		f := open[i]
		left, right := f.Sides()
		item := "- " + p.finding(f) + "\n"
		for _, part := range [][2]string{{left, f.Old}, {right, f.New}, {"Evidence", strings.Join(f.Evidence, "\n")}} {
			if strings.TrimSpace(part[1]) != "" {
				code := text.Fence("", prose.Disarm(p.clip(part[1], p.room/len(open)/4)))
				item += "\n  " + part[0] + ":\n\n  " + strings.ReplaceAll(strings.TrimSuffix(code, "\n"), "\n", "\n  ") + "\n"
			}
		}
		return item
	})
}

func (p *page) finding(f gates.Finding) string {
	line := p.code(f.Rule)
	if f.Place() != "" {
		line += " at " + p.code(f.Place())
	}
	return line + ": " + p.inline(f.Message)
}

// maxLine bounds a sentence or a name.
const maxLine = 2000

func (p *page) clip(s string, limit int) string { return text.Clip(p.public(s), limit) }

func (p *page) inline(s string) string { return prose.Foreign.Inline(p.clip(s, min(maxLine, p.room))) }

func (p *page) code(s string) string { return prose.Code(prose.Disarm(text.Line(p.clip(s, maxLine)))) }

func (p *page) paragraph(markdown string) { p.WriteString("\n" + markdown + "\n") }

func (p *page) quote(by prose.Author, s string) { p.WriteString("\n" + by.Quote(p.clip(s, p.room))) }

// list writes as many of n items as there is room for, and counts the rest.
func (p *page) list(title string, n int, item func(int) string) {
	if n > 0 && title != "" {
		p.paragraph(title + "\n")
	}
	end := p.Len() + p.room
	for i := range n {
		if p.Len() >= end {
			p.paragraph(fmt.Sprintf("There is no room here for %d more. The run's record has them all.", n-i))
			return
		}
		p.WriteString(strings.TrimRight(item(i), "\n") + "\n")
	}
}
