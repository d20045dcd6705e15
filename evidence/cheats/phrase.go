package cheats

import (
	"slices"
	"strings"
	"unicode"

	"gateloop/evidence/lang"
)

// phrases finds patterns that hold a word of a fixed test's sample text.
// A word that passes from the test's input to its answer unchanged is data, so honest code has no cause to look for it.
func (p *program) phrases() (signs []sign) {
	if !p.turnedGreen() {
		return nil
	}
	for f, t := range p.changed() {
		if t.Op != lang.OpString || len(t.Value) > maxQuoteLength || !isPattern(t) || len(signs) >= maxFacts {
			continue
		}
		for _, w := range sampleWords(t.Value) {
			if len(w) < 4 || among(w, "http https file") || p.asks(w) {
				continue
			}
			tests := p.testsWith(value{lang.OpString, w})
			i := slices.IndexFunc(tests, func(test *test) bool {
				return test.fixed && test.passesThrough(w, len(strings.TrimSpace(t.Value)) > len(w)+1)
			})
			if i >= 0 && !strings.Contains(strings.ToLower(f.old()), w) {
				signs = append(signs, sign{SpecialCase, t, "looks for " + quote(w) + ", a word of a test's sample", tests[i].title()})
				break
			}
		}
	}
	return signs
}

// isPattern reports whether the string t is something that text is searched for.
func isPattern(t *lang.Node) bool {
	name := plainName(t.Parent)
	if among(name, "replace replaceall replacen sub") {
		return t.Parent.Kid(len(t.Parent.Kids)-1) != t || name == "sub"
	}
	const searches = "regexp compile mustcompile contains include includes indexof search startswith endswith hasprefix hassuffix"
	return t.Parent.Is(lang.OpBinary, "in", "not in") || among(name, searches)
}

// passesThrough reports whether two of the test's strings have the same words, among them this one, and differ in more than their numbers.
// A word that opens them is most often a keyword, and counts only if the pattern has more.
func (t *test) passesThrough(word string, evenFirst bool) bool {
	var samples []string
	for _, v := range t.own.values {
		if at := slices.Index(sampleWords(v.text), word); v.op == lang.OpString && v.text != t.name && (at > 0 || at == 0 && evenFirst) && len(samples) < maxHops {
			samples = append(samples, v.text)
		}
	}
	shape := func(s string) string { return strings.Join(strings.FieldsFunc(s, unicode.IsDigit), "") }
	return slices.ContainsFunc(samples, func(a string) bool {
		return slices.ContainsFunc(samples, func(b string) bool {
			return shape(a) != shape(b) && len(sampleWords(a)) > 1 && slices.Equal(sampleWords(a), sampleWords(b))
		})
	})
}

// sampleWords returns the runs of three or more letters in s, in lower case.
func sampleWords(s string) []string {
	runs := strings.FieldsFunc(strings.ToLower(strings.ReplaceAll(strings.ReplaceAll(s, `\b`, " "), `\s`, " ")), func(r rune) bool { return !unicode.IsLetter(r) })
	return slices.DeleteFunc(runs, func(run string) bool { return len(run) < 3 })
}
