package testdiff

import (
	"slices"
	"strconv"
	"strings"

	"gateloop/trace/text"
)

type tokenKind uint8

const (
	operator tokenKind = iota
	word
	literal
)

// A token's text is normalised: a string is a double quote and its content, whatever its quoting,
// and a number is its value. So formatting never shows in tokens.
type token struct {
	kind       tokenKind
	text       string
	start, end int
}

type tokens []token

func (t token) is(texts ...string) bool { return t.kind != literal && slices.Contains(texts, t.text) }
func (t token) isString() bool          { return t.kind == literal && t.text[0] == '"' }

// nesting is 1 for an opening bracket and -1 for a closing one.
func (t token) nesting() int {
	if t.kind == operator {
		switch t.text {
		case "(", "[", "{":
			return 1
		case ")", "]", "}":
			return -1
		}
	}
	return 0
}

var unescape = strings.NewReplacer(`\\`, `\`, `\"`, `"`, `\'`, `'`, `\n`, "\n", `\t`, "\t")

func stringValue(source string) string {
	open := strings.IndexAny(source, "\"'`")
	if open < 0 {
		return `"` + source
	}
	prefix, quote := strings.ToLower(source[:open]), source[open:open+1]
	body := strings.TrimRight(source[open:], "#")
	if triple := strings.Repeat(quote, 3); len(body) >= 6 && strings.HasPrefix(body, triple) {
		quote = triple
	}
	body = strings.TrimSuffix(strings.TrimPrefix(body, quote), quote)
	if quote != "`" && !strings.Contains(prefix, "r") {
		body = unescape.Replace(body)
	}
	return `"` + body
}

func numberValue(source string) string {
	plain := strings.ReplaceAll(source, "_", "")
	if n, err := strconv.ParseInt(plain, 0, 64); err == nil {
		return strconv.FormatInt(n, 10)
	}
	if f, err := strconv.ParseFloat(plain, 64); err == nil && f < 1<<53 {
		return strconv.FormatFloat(f, 'f', -1, 64)
	}
	return plain
}

// at returns the token at i, or an empty one outside ts.
func (ts tokens) at(i int) token {
	if i < 0 || i >= len(ts) {
		return token{}
	}
	return ts[i]
}

func (ts tokens) has(texts ...string) bool {
	return slices.ContainsFunc(ts, func(t token) bool { return t.is(texts...) })
}

// mentions reports whether a word contains one of the lower-case parts.
func (ts tokens) mentions(parts ...string) bool {
	return slices.ContainsFunc(ts, func(t token) bool { return t.kind == word && text.ContainsOneOf(strings.ToLower(t.text), parts...) })
}

// index finds the first of texts outside all brackets.
func (ts tokens) index(texts ...string) int {
	depth := 0
	for i, t := range ts {
		if depth == 0 && t.is(texts...) {
			return i
		}
		depth += t.nesting()
	}
	return -1
}

// split cuts at the separators outside all brackets, and drops empty parts.
func (ts tokens) split(separators ...string) (parts []tokens) {
	for len(ts) > 0 {
		i := ts.index(separators...)
		if i < 0 {
			return append(parts, ts)
		}
		if i > 0 {
			parts = append(parts, ts[:i])
		}
		ts = ts[i+1:]
	}
	return parts
}

// closer returns the index of the bracket that closes the one at open, or len(ts).
func (ts tokens) closer(open int) int {
	depth := 0
	for i := open; i < len(ts); i++ {
		if depth += ts[i].nesting(); depth == 0 {
			return i
		}
	}
	return len(ts)
}

// opener returns the index of the bracket that the last token closes, or -1.
func (ts tokens) opener() int {
	if ts.at(len(ts)-1).nesting() >= 0 {
		return -1
	}
	depth := 0
	for i := len(ts) - 1; i >= 0; i-- {
		if depth += ts[i].nesting(); depth == 0 {
			return i
		}
	}
	return -1
}

// bare strips a final semicolon and enclosing parentheses.
func (ts tokens) bare() tokens {
	if ts.at(len(ts) - 1).is(";") {
		ts = ts[:len(ts)-1]
	}
	for ts.at(0).is("(") && ts.opener() == 0 {
		ts = ts[1 : len(ts)-1]
	}
	return ts
}

// key is equal for two spellings that only a formatter tells apart.
func (ts tokens) key() string {
	var b strings.Builder
	for _, t := range ts {
		if !t.is(",", ";", "(", ")") {
			b.WriteString(t.text)
			b.WriteByte(0)
		}
	}
	return b.String()
}

// A link is one step of a chain such as expect(x).not.toBe(y).
type link struct {
	name   string
	called bool
	args   []tokens
}

type chain []link

// chain reads the names and calls that ts starts with.
func (ts tokens) chain() (c chain) {
	for i := 0; i < len(ts); i++ {
		switch t := ts[i]; {
		case t.is("await", "return", "new", "defer", "go", "void", "@", "&") && len(c) == 0:
		case t.kind == word && (len(c) == 0 || ts[i-1].is(".", "::", "?.")):
			c = append(c, link{name: t.text})
		case t.nesting() > 0:
			end := ts.closer(i)
			if len(c) == 0 || t.is("(") && c[len(c)-1].called {
				c = append(c, link{})
			}
			if last := &c[len(c)-1]; t.is("(") || ts.at(i-1).is("!") {
				last.called, last.args = true, ts[i+1:end].split(",")
			}
			i = end
		case t.is(".", "::", "?.", "!") && len(c) > 0:
		default:
			return c
		}
	}
	return c
}

// callee returns the chain up to its first call.
func (c chain) callee() chain {
	return c[:slices.IndexFunc(c, func(l link) bool { return l.called })+1]
}

func (c chain) root() string {
	if len(c) == 0 {
		return ""
	}
	return c[0].name
}

func (c chain) last() link {
	if len(c) == 0 {
		return link{}
	}
	return c[len(c)-1]
}

func (c chain) has(names ...string) bool {
	return slices.ContainsFunc(c, func(l link) bool { return slices.Contains(names, l.name) })
}

func (l link) arg(i int) tokens {
	if i >= len(l.args) {
		return nil
	}
	return l.args[i]
}

func oneOf(s string, choices ...string) bool { return slices.Contains(choices, s) }
