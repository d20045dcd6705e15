// Package prose turns what people and agents write, often in Markdown, into the text of commits and pull requests.
package prose

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"gateloop/internal/text"
)

// line is one line of a text, with the marks of its block read.
type line struct {
	// lead is its indent with the mark of a list or a quote, and words the rest. A line of code has all in words.
	lead, words   string
	code, heading bool
}

var (
	fenceMark   = regexp.MustCompile("^\\s*(`{3,}|~{3,})([^`]*)$")
	ruleMark    = regexp.MustCompile(`^\s*([-=*_]\s*){3,}$`)
	tableRow    = regexp.MustCompile(`^\s*\|.*\|$`)
	headingMark = regexp.MustCompile(`^\s*#{1,6}\s+(.*?)(\s+#+)?$`)
	leadMark    = regexp.MustCompile(`^\s*(>\s*)*(([-*+•]|\d{1,3}[.)])\s+(\[[ xX]\]\s+)?)?`)
)

// linesOf reads s line by line, and not as Markdown does, which would run a pasted log together.
// It drops fences and rules, takes a table for code, and leaves no two empty lines in a row outside code.
func linesOf(s string) (lines []line) {
	fence := ""
	for raw := range strings.Lines(text.Printable(strings.TrimPrefix(s, "\ufeff"))) {
		raw = strings.TrimRightFunc(raw, unicode.IsSpace)
		mark := fenceMark.FindStringSubmatch(raw)
		var l line
		switch {
		case fence != "" && mark != nil && mark[2] == "" && strings.HasPrefix(mark[1], fence):
			fence = ""
		case fence != "":
			l = line{words: raw, code: true}
		case mark != nil:
			fence = mark[1]
		case tableRow.MatchString(raw):
			l = line{words: raw, code: true}
		case ruleMark.MatchString(raw):
		case headingMark.MatchString(raw):
			l = line{words: withoutEmphasis(headingMark.FindStringSubmatch(raw)[1]), heading: true}
		default:
			lead := leadMark.FindString(raw)
			l = line{lead: lead, words: withoutEmphasis(raw[len(lead):])}
		}
		if !l.empty() || len(lines) > 0 && !lines[len(lines)-1].empty() {
			lines = append(lines, l)
		}
	}
	return lines
}

func (l line) empty() bool { return l.words == "" && !l.code }

// continues reports whether l reads as the rest of a sentence that the line before has begun.
func (l line) continues(before line) bool {
	first, _ := utf8.DecodeRuneInString(l.words)
	plain := !l.code && !l.heading && !before.code && !before.heading && !before.empty()
	aligned := l.lead == "" || l.lead == strings.Repeat(" ", utf8.RuneCountInString(before.lead))
	return plain && aligned && unicode.IsLower(first) && !strings.ContainsAny(before.words[len(before.words)-1:], ".:!?;{}")
}

var (
	codeSpan = regexp.MustCompile("``.+?``|`[^`]+`")
	link     = regexp.MustCompile(`(^|[^\w\])])!?\[([^\[\]]+)\]\(([^()\s]+)\)`)
	// An emphasis stands between spaces or punctuation. One word in double underscores is a name, such as __init__.
	emphases = []*regexp.Regexp{
		emphasis(`\*\*\*`, `[^*]`), emphasis(`\*\*`, `[^*]`), emphasis(`\*`, `[^*]`), emphasis(`~~`, `[^~]`),
		regexp.MustCompile(`(^|[\s(])__([^_\s]+ [^_]*[^_\s])__($|[\s).,:;!?])`), emphasis(`_`, `[^_]`),
	}
)

func emphasis(mark, inner string) *regexp.Regexp {
	return regexp.MustCompile(`(^|[\s(])` + mark + `([\pL\pN"'\x00](?:` + inner + `*[^\s/*_~])?)` + mark + `($|[\s).,:;!?])`)
}

// withoutEmphasis drops the marks of emphasis, and spells links out. Code spans stay as they are.
func withoutEmphasis(s string) string {
	spans := codeSpan.FindAllString(s, -1)
	s = link.ReplaceAllString(codeSpan.ReplaceAllString(s, "\x00"), "$1$2 ($3)") // printable text has no NUL of its own
	for _, mark := range emphases {
		s = mark.ReplaceAllString(mark.ReplaceAllString(s, "$1$2$3"), "$1$2$3") // twice, as neighbours share a space
	}
	var b strings.Builder
	for i, between := range strings.Split(s, "\x00") {
		if i > 0 {
			b.WriteString(spans[i-1])
		}
		b.WriteString(between)
	}
	return b.String()
}

// Wrap returns s as plain text in lines of at most width characters. Code is indented, and neither it nor a word is broken.
func Wrap(s string, width int) string {
	var out []string
	lines := linesOf(s)
	for i := 0; i < len(lines); i++ {
		l := lines[i]
		switch {
		case l.code:
			out = append(out, strings.TrimRight("    "+l.words, " "))
		case utf8.RuneCountInString(l.lead+l.words) <= width:
			out = append(out, strings.TrimRight(l.lead+l.words, " "))
		default:
			words := strings.Fields(l.words)
			for ; i+1 < len(lines) && lines[i+1].continues(lines[i]); i++ {
				words = append(words, strings.Fields(lines[i+1].words)...)
			}
			out = append(out, fill(l.lead, words, width)...)
		}
	}
	return strings.Trim(strings.Join(out, "\n"), "\n")
}

// fill sets words in lines: the first behind lead, and the others indented as far.
func fill(lead string, words []string, width int) (lines []string) {
	current, indent := lead, strings.Repeat(" ", utf8.RuneCountInString(lead))
	for i, word := range words {
		switch {
		case i == 0:
			current += word
		case utf8.RuneCountInString(current)+1+utf8.RuneCountInString(word) > width:
			lines, current = append(lines, current), indent+word
		default:
			current += " " + word
		}
	}
	return append(lines, current)
}
