package pack

import (
	"cmp"
	"slices"
	"strings"

	"gateloop/internal/text"
)

// The sections of a pack, in the order shown.
const (
	listSection = iota
	checkSection
	instructionSection
	codeSection
	signatureSection
	testSection
)

var sectionTitles = []string{"Relevant files", "Checks", "The repository's instructions", "Code", "Signatures nearby", "Related tests"}

const opening = "# Context\n\nA search of the repository found this. Paths start at its root. It may miss the right place, so read on where it stops.\n"

// page is a Markdown document that takes pieces in any order, for as long as they fit.
type page struct {
	budget, limit, used int
	redact              func(string) string
	pieces              []piece
	// headings are those that have been paid for, in order.
	headings []heading
}

// heading is a file's within a section or, with no file, the section's own.
type heading struct {
	section int
	file    string
}

func (h heading) String() string {
	if h.file == "" {
		return "\n## " + sectionTitles[h.section] + "\n"
	}
	return "\n### " + Code(h.file) + "\n"
}

type piece struct {
	heading
	order int
	text  string
}

func newPage(budget int, redact func(string) string) *page {
	if redact == nil {
		redact = func(s string) string { return s }
	}
	return &page{budget: budget, used: Tokens(opening), redact: redact}
}

// allow lets the next pieces take a share of the budget, in percent. A small budget goes to the first that come.
func (p *page) allow(share int) {
	const least = 100
	p.limit = p.used + min(p.budget-p.used, max(p.budget/100*share, least))
}

// unpaid returns the headings that a piece would bring with it, and their cost.
func (p *page) unpaid(section int, file string) (headings []heading, cost int) {
	for _, h := range slices.Compact([]heading{{section, ""}, {section, file}}) {
		if !slices.Contains(p.headings, h) {
			headings, cost = append(headings, h), cost+Tokens(h.String()+"\n")
		}
	}
	return headings, cost
}

// room returns the tokens left for a piece under a heading.
func (p *page) room(section int, file string) int {
	_, cost := p.unpaid(section, file)
	return p.limit - p.used - cost
}

// add puts content under a heading if it fits, and reports whether it did.
func (p *page) add(section int, file string, order int, content string) bool {
	content = p.redact(content)
	headings, cost := p.unpaid(section, file)
	if cost += Tokens(content); p.used+cost > p.limit {
		return false
	}
	p.used, p.headings = p.used+cost, append(p.headings, headings...)
	p.pieces = append(p.pieces, piece{heading{section, file}, order, content})
	return true
}

func (p *page) String() string {
	if len(p.pieces) == 0 {
		return ""
	}
	var b strings.Builder
	b.WriteString(opening)
	slices.SortStableFunc(p.pieces, func(a, b piece) int { return cmp.Compare(a.order, b.order) })
	slices.SortStableFunc(p.headings, func(a, b heading) int { return a.section - b.section })
	for _, h := range p.headings {
		b.WriteString(h.String())
		first := true
		for _, piece := range p.pieces {
			if piece.heading != h {
				continue
			}
			if first && piece.text[0] != '\n' {
				b.WriteByte('\n')
			}
			first = false
			b.WriteString(piece.text)
		}
	}
	return b.String()
}

// Code returns s as a Markdown code span on one line, which nothing in s can close.
func Code(s string) string {
	s = strings.ReplaceAll(text.Printable(s), "\n", `\n`)
	ticks := "`"
	for strings.Contains(s, ticks) {
		ticks += "`"
	}
	if ticks != "`" {
		s = " " + s + " "
	}
	return ticks + s + ticks
}
