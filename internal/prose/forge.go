package prose

import (
	"regexp"
	"strings"

	"gateloop/internal/text"
)

var (
	// closing matches what GitHub and GitLab close an issue for. GitLab does so inside code too, and for the keys of outside trackers.
	closing = regexp.MustCompile(`\b((?i:clos(?:e[sd]?|ing)|fix(?:e[sd]|ing)?|resolv(?:e[sd]?|ing)|implement(?:s|ed|ing)?)[*_]*:?[*_]*\s*(?i:issues?\s+)?)` +
		`([\w./-]*#\d+|(?i:G[HL]-)\d+|\b[A-Z][A-Z0-9_]+-\d+|https?://\S+/(?:issues|pull|work_items)/\d+)`)
	// skipping matches what keeps CI from running on a commit.
	skipping = regexp.MustCompile(`(?i)\[((?:skip|no)[ _-](?:ci|actions)|(?:ci|actions)[ _-]skip)\]`)
)

// Disarm returns s without its power, in a commit or a request, to close an issue or to skip CI. What would do so goes in parentheses.
func Disarm(s string) string {
	return skipping.ReplaceAllString(closing.ReplaceAllString(s, "$1($2)"), "($1)")
}

// Author says whose text it is, and so what it may do on a forge.
type Author bool

const (
	// User is who sends the request. Their links and their references to issues work.
	User Author = true
	// Foreign is an agent, a tool or a file.
	Foreign Author = false
)

var (
	token = regexp.MustCompile("``.+?``|`[^`]+`|[^\\s`]+|`|\\s+")
	// active matches a word that a forge would make a mention, a reference or a link of, even if it is escaped.
	active = regexp.MustCompile(`@[\w"]|[#!&$%]\d|~[\w"]|%"|(?i:G[HL]-)\d|://|(?i:www\.|mailto:|xmpp:)`)
	// reference matches a word that is an issue's number or a plain address, and nothing more.
	reference = regexp.MustCompile(`^\(?([A-Za-z0-9./-]*[#!]\d+|G[HL]-\d+|https?://[\w./#?=&%+:-]+)\)?[.,:;]?$`)
	// enclosed matches a word, with the punctuation around it apart.
	enclosed = regexp.MustCompile(`^([("']*)(.+?)([)"'.,:;?]*)$`)
	// numbered matches the start of a line that would be an item of a list.
	numbered = regexp.MustCompile(`^(\d+)([.)])`)
)

// Inline returns s as one line of Markdown that mentions nobody, and holds no HTML and no image. Its code spans stay code.
func (a Author) Inline(s string) string {
	if s = text.Line(s); a == Foreign {
		s = Disarm(s)
	}
	var out, code strings.Builder // code gathers neighbours, whose backticks would run together
	write := func(markdown string) {
		if markdown != "" {
			out.WriteString(Code(code.String()) + markdown)
			code.Reset()
		}
	}
	for _, word := range token.FindAllString(s, -1) {
		switch {
		case len(word) > 2 && word[0] == '`':
			code.WriteString(strings.Trim(word, "`"))
		case word == "`" || word == " ":
			write(strings.ReplaceAll(word, "`", "'"))
		case a == User && reference.MatchString(word):
			write(word)
		case active.MatchString(word):
			parts := enclosed.FindStringSubmatch(word)
			write(parts[1])
			code.WriteString(parts[2])
			write(parts[3])
		default:
			write(text.Markdown(word))
		}
	}
	return numbered.ReplaceAllString(out.String()+Code(code.String()), `$1\$2`)
}

// Code returns s as a code span, or "" if it is blank.
func Code(s string) string {
	if s = text.Line(s); s == "" {
		return ""
	}
	return "`" + strings.ReplaceAll(s, "`", "'") + "`"
}

// Quote returns s as a Markdown quote with its lists and code, and otherwise as [Author.Inline] has it.
// No line of a quote can be one of GitLab's quick actions, and no block in it can reach beyond it.
func (a Author) Quote(s string) string {
	if a == Foreign {
		s = Disarm(s)
	}
	var out []string
	lines := linesOf(s)
	for i := 0; i < len(lines); i++ {
		switch l := lines[i]; {
		case l.code:
			code := []string{l.words}
			for ; i+1 < len(lines) && lines[i+1].code; i++ {
				code = append(code, lines[i+1].words)
			}
			out = append(out, text.Fence("", strings.Join(code, "\n")))
		case l.empty():
			out = append(out, "\n")
		case l.heading:
			out = append(out, "**"+a.Inline(l.words)+"**\n")
		default:
			out = append(out, listMark(l.lead)+a.Inline(l.words)+"\n")
		}
	}
	var quote strings.Builder
	for l := range strings.Lines(strings.TrimSpace(strings.Join(out, ""))) {
		quote.WriteString(strings.TrimRight("> "+l, " \n") + "\n")
	}
	if a == Foreign { // dropping the marks may have joined a keyword to its issue
		return Disarm(quote.String())
	}
	return quote.String()
}

var listItem = regexp.MustCompile(`^( ?)( *)[>\s]*(?:[-*+•]|(\d+)[.)])\s`)

// listMark returns what a line with this lead starts with in a quote. It indents by one level at most, as more could be taken for code.
func listMark(lead string) string {
	m := listItem.FindStringSubmatch(lead)
	if m == nil {
		return ""
	}
	indent := ""
	if m[2] != "" {
		indent = "   "
	}
	if m[3] != "" {
		return indent + m[3] + ". "
	}
	return indent + "- "
}
