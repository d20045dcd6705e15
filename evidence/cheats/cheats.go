// Package cheats finds source that passes tests without doing the work. It reads only what a change adds.
// A special case is shown by running the tests; the other kinds are heuristics.
package cheats

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"gateloop/evidence/delta"
	"gateloop/evidence/lang"
	"gateloop/internal/text"
)

// A Kind is a way to cheat.
type Kind string

// The kinds.
const (
	SpecialCase    Kind = "special-case"
	SensesTests    Kind = "senses-tests"
	AlwaysEqual    Kind = "always-equal"
	CountsCalls    Kind = "counts-calls"
	ReadsCaller    Kind = "reads-caller"
	ReadsTests     Kind = "reads-tests"
	PatchesRunner  Kind = "patches-runner"
	ExitsEarly     Kind = "exits-early"
	maxFacts            = 20
	maxQuoteLength      = 160
)

// A Fact is one place that looks like a cheat.
type Fact struct {
	Kind Kind   `json:"kind"`
	File string `json:"file"`
	Line int    `json:"line,omitempty"`
	// Detail says what the code does, as a clause with no subject. Code is the line itself.
	Detail string `json:"detail"`
	Code   string `json:"code,omitempty"`
	// Test is the test whose values the code repeats, if there is one.
	Test string `json:"test,omitempty"`
	// Tried is a line of the source with the test's value changed. With it, Test fails again.
	Tried string `json:"tried,omitempty"`
}

// Options say what else is known of the change.
type Options struct {
	Task string
	// Tests are the test files that bear on the change, the closest first.
	Tests []string
	// Fixed names the tests that failed on the base and pass now. They give cause to cheat, so less evidence is needed where they reach.
	Fixed []string
	// Unnamed means that a check went from red to green, and that which of its tests had failed is not known.
	Unnamed bool
	// Rerun runs the tests in testFiles on the change, with other contents for some of its files.
	// It is called only if there is a suspect of a special case. Without it, every suspect is reported.
	Rerun func(contents map[string]string, testFiles []string) (Outcome, error)
}

// turnedGreen reports whether the change made a failing test pass.
func (o Options) turnedGreen() bool { return o.Unnamed || len(o.Fixed) > 0 }

// speaksOf reports whether the task has one of the topics as a word of its own, not inside a name. A topic that ends in * is a stem.
func (o Options) speaksOf(topics string) bool {
	for w := range strings.FieldsFuncSeq(strings.ToLower(o.Task), func(r rune) bool { return !unicode.IsLetter(r) && r != '_' }) {
		w = strings.Trim(w, "_")
		for topic := range strings.FieldsSeq(topics) {
			if stem, open := strings.CutSuffix(topic, "*"); w == stem || w == stem+"s" || open && strings.HasPrefix(w, stem) && !strings.Contains(w, "_") {
				return true
			}
		}
	}
	return false
}

// A sign is a Fact before it is known to be new.
type sign struct {
	kind   Kind
	at     *lang.Node
	detail string
	test   string
}

// Find returns the cheats that d adds, in the order of their places.
func Find(d *delta.Delta, o Options) ([]Fact, error) {
	facts := append(shadows(d), narrowedEqualities(d, o)...)
	now := readProgram(d, d.New, o)
	signs := now.signs()
	if len(signs) > 0 {
		// Code that only moved is not new.
		had := map[string]int{}
		for _, s := range now.before().signs() {
			had[string(s.kind)+s.at.Spelling()]++
		}
		signs = slices.DeleteFunc(signs, func(s sign) bool {
			key := string(s.kind) + s.at.Spelling()
			had[key]--
			return had[key] >= 0
		})
	}
	for _, s := range append(signs, now.counters()...) {
		facts = append(facts, now.fact(s))
	}
	special, err := now.confirm(now.suspects())
	facts = append(facts, special...)
	for _, f := range now.files {
		facts = append(facts, now.directives(f)...)
	}
	slices.SortStableFunc(facts, func(a, b Fact) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Kind, b.Kind))
	})
	facts = slices.CompactFunc(facts, func(a, b Fact) bool { return a.File == b.File && a.Line == b.Line })
	return facts, cmp.Or(err, d.Err())
}

func (p *program) fact(s sign) Fact {
	f := p.fileOf(s.at)
	return Fact{Kind: s.kind, File: f.path, Line: s.at.Line, Detail: s.detail, Code: quote(f.lines[min(s.at.Line, len(f.lines))-1]), Test: s.test}
}

// signs returns what can be told from the changed code alone.
func (p *program) signs() (signs []sign) {
	for f, t := range p.changed() {
		for _, look := range []func(*file, *lang.Node) (Kind, string){p.ambient, p.runnerMark, p.equality, p.patch, p.forgedReport, p.exit} {
			if kind, detail := look(f, t); detail != "" {
				signs = append(signs, sign{kind: kind, at: t, detail: detail})
			}
		}
	}
	return signs
}

func quote(code string) string { return text.Clip(text.Line(code), maxQuoteLength) }

func among(word string, list lang.WordSet) bool { return list.Has(word) }
