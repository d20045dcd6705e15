package prose

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// MaxSubject is the most characters that git's tools and the forges show of a subject.
const MaxSubject = 72

// Subject returns a line that stands for s, with no Markdown marks, and "" if s has no words.
// It is the first line if that fits, and else ends where a sentence does, or a clause, or a word.
func Subject(s string) string {
	lines := slices.DeleteFunc(linesOf(s), func(l line) bool { return l.code })
	first := slices.IndexFunc(lines, func(l line) bool {
		label := l.heading || strings.HasSuffix(l.words, ":")
		return !l.empty() && (!label || strings.Contains(l.words, " ")) // "# Task" and "Goal:" say nothing
	})
	if first < 0 {
		if first = slices.IndexFunc(lines, func(l line) bool { return !l.empty() }); first < 0 {
			return ""
		}
	}
	words := strings.Fields(lines[first].words)
	for i := first + 1; i < len(lines) && lines[i].continues(lines[i-1]); i++ {
		words = append(words, strings.Fields(lines[i].words)...)
	}
	whole := strings.Join(strings.Fields(strings.ReplaceAll(strings.Join(words, " "), "`", "")), " ")
	if subject := trimEnd(whole); utf8.RuneCountInString(subject) <= MaxSubject {
		return subject
	}
	return shorten(whole)
}

func trimEnd(s string) string { return strings.TrimRight(s, " .,:;—–。，、：；") }

// cut is a kind of place at which a subject may end.
type cut struct {
	// before matches the end of what is kept, and after the start of the rest.
	before, after *regexp.Regexp
	// shortest is the fewest characters that are worth keeping.
	shortest int
}

var (
	anywhere = regexp.MustCompile(``)
	space    = regexp.MustCompile(`^ `)
	// cuts are in order of merit.
	cuts = []cut{
		{regexp.MustCompile(`[.!?]["')]?$`), space, 12},
		{regexp.MustCompile(`[。！？]$`), anywhere, 6},
		{anywhere, regexp.MustCompile(`^([,;:] | [-—–] | \(|[，、；：—])`), 30},
		{anywhere, regexp.MustCompile(`^ (and|but|so|because|since|when|while|which|if|unless|instead|rather|without|by) `), 30},
		{anywhere, space, 12},
	}
	// unfinished matches an end that needs what follows: an abbreviation, or a word that only joins others.
	unfinished = regexp.MustCompile(`(?i)[ (](\pL\.\pL\.|vs\.|cf\.|a|an|the|of|to|in|on|at|by|for|from|with|as|and|or|but|that|so|is|are|be|not|its|if|when)$`)
)

// shorten cuts a line that is too long for a subject at the latest place of the best kind.
func shorten(s string) string {
	runes := []rune(s)
	for _, mayBeOpen := range []bool{false, true} {
		for _, c := range cuts {
			for n := MaxSubject; n >= c.shortest; n-- {
				kept, rest := string(runes[:n]), string(runes[n:min(len(runes), n+MaxSubject)])
				if c.before.MatchString(kept) && c.after.MatchString(rest) && !unfinished.MatchString(kept) && (mayBeOpen || closed(kept)) {
					return trimEnd(kept)
				}
			}
		}
	}
	return strings.TrimRightFunc(string(runes[:MaxSubject-1]), unicode.IsSpace) + "…"
}

// closed reports whether s closes every bracket and double quote that it opens.
func closed(s string) bool {
	for _, pair := range [][2]string{{"(", ")"}, {"[", "]"}, {"{", "}"}, {"“", "”"}} {
		if strings.Count(s, pair[0]) > strings.Count(s, pair[1]) {
			return false
		}
	}
	return strings.Count(s, `"`)%2 == 0
}
