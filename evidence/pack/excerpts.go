package pack

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"gateloop/evidence/rank"
	"gateloop/internal/text"
)

// anchor is a line that an excerpt should hold.
type anchor struct {
	file, line int
	worth      float64
}

// evidence returns the anchors for the places that are in the tree.
func (p *packer) evidence(places []Place) (anchors []anchor) {
	const limit = 24
	for _, place := range places {
		if file, ok := p.Index.Find(place.File); ok && len(anchors) < limit {
			anchors = append(anchors, anchor{file: file, line: place.Line})
		}
	}
	return anchors
}

// addSmallProject adds the source files and tests that are not shown yet, if the project is so small that all of them fit.
func (p *packer) addSmallProject() {
	const maxFiles, bytesPerToken = 12, 3
	var sources, tests []anchor
	size := 0
	for file := range p.Index.Files() {
		switch {
		case p.IsSource(file):
			sources = append(sources, anchor{file: file})
		case p.IsTest(file):
			tests = append(tests, anchor{file: file})
		default:
			continue
		}
		if size += p.Index.Size(file); len(sources)+len(tests) > maxFiles || size > bytesPerToken*(p.limit-p.used) {
			return
		}
	}
	p.addExcerpts(codeSection, sources)
	p.addExcerpts(testSection, tests)
}

// byWorth returns the anchors of the hits. A good file's second region comes before a poor file's best.
func byWorth(hits []rank.Hit) (anchors []anchor) {
	const odds = 12 // against a region that is no longer worth an agent's attention
	for _, h := range hits {
		lines := h.Lines
		if len(lines) == 0 && (h.File == hits[0].File || h.Signals[rank.QuotedPath]+h.Signals[rank.FileName]+h.Signals[rank.TestSubject] > 0) {
			lines = []int{1}
		}
		for i, line := range lines {
			if worth := math.Sqrt(h.Score) / float64(i+1); worth*odds >= math.Sqrt(hits[0].Score) {
				anchors = append(anchors, anchor{h.File, line, worth})
			}
		}
	}
	slices.SortStableFunc(anchors, func(a, b anchor) int { return cmp.Compare(b.worth, a.worth) })
	return anchors
}

// addExcerpts adds the code around each anchor that is not shown yet, while there is room.
func (p *packer) addExcerpts(section int, anchors []anchor) {
	const leastRoom = 30
	for _, a := range anchors {
		if p.room(section, p.path(a.file)) < leastRoom {
			continue
		}
		s := p.source(a.file)
		if line := min(max(a.line, 1), len(s.lines)); line > 0 && !s.isShown(line) {
			p.addExcerpt(section, s, s.around(line), line)
		}
	}
}

// addExcerpt adds some lines of a file, or as many of them around one line as fit.
func (p *packer) addExcerpt(section int, s *source, want span, line int) {
	const leastLines = 8 // fewer are no use, unless there is nothing else
	for room := p.room(section, s.path); room > 0; room = room * 3 / 4 {
		got := s.fit(want, line, room)
		if got.last < got.first || got != want && got.last-got.first < leastLines && p.hasCode() {
			return
		}
		if p.add(section, s.path, got.first, s.excerpt(got)) {
			s.shown = append(s.shown, got)
			return
		}
	}
}

func (p *page) hasCode() bool { return slices.Contains(p.headings, heading{section: codeSection}) }

// fit returns the part of want around line that takes about room tokens, with more after the line than before it.
func (s *source) fit(want span, line, room int) span {
	const frame = 20 // the label and the fences
	room -= frame
	got := span{line, line - 1}
	for got != want {
		next, grown := got.last+1, span{got.first, got.last + 1}
		if got.first > want.first && (got.last == want.last || 2*(line-got.first) < got.last-line) {
			next, grown = got.first-1, span{got.first - 1, got.last}
		}
		if room -= Tokens(s.line(next) + "\n"); room < 0 {
			break
		}
		got = grown
	}
	return got
}

func (s *source) excerpt(part span) string {
	for part.first < part.last && strings.TrimSpace(s.lines[part.first-1]) == "" {
		part.first++
	}
	for part.first < part.last && strings.TrimSpace(s.lines[part.last-1]) == "" {
		part.last--
	}
	var code strings.Builder
	for n := part.first; n <= part.last; n++ {
		code.WriteString(s.line(n) + "\n")
	}
	label := fmt.Sprintf("Lines %d-%d of %d", part.first, part.last, len(s.lines))
	if names := s.enclosing(part.first); names != "" {
		label += ", in " + Code(names)
	}
	return "\n" + label + ":\n\n" + text.Fence(s.language(), code.String())
}
