package lang

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"gateloop/internal/text"
)

// A TokenKind tells names and keywords, literals and punctuation apart.
type TokenKind uint8

// The kinds of token.
const (
	OperatorToken TokenKind = iota
	WordToken
	LiteralToken
)

// A Token is a word, a literal or a sign. Its Text is normalised, so that formatting never shows:
// a string is a double quote and its content, whatever its quoting, and a number is its value.
type Token struct {
	Kind TokenKind
	// These say which of the language's [Keywords] it is.
	Prefix, Declaration, Self, Null bool
	// TypeArgument means that it is part of a list such as <T>, brackets included.
	TypeArgument bool
	Text         string
	Start, End   int // byte offsets
}

// Tokens are in the order of the source.
type Tokens []Token

func tokenOf(n *Node) Token {
	t := Token{Text: n.Text, Start: n.Start, End: n.End()}
	switch first, _ := utf8.DecodeRuneInString(n.Text); {
	case n.Op == OpString:
		t.Kind, t.Text = LiteralToken, `"`+StringValue(n.Text)
	case n.Op == OpNumber:
		t.Kind, t.Text = LiteralToken, NumberValue(n.Text)
	case IsWordRune(first):
		t.Kind = WordToken
	}
	return t
}

func (k Keywords) classify(all Tokens) {
	for i := range all {
		if t := &all[i]; t.Kind == WordToken {
			t.Prefix, t.Declaration, t.Self, t.Null = k.Prefixes.Has(t.Text), k.Declarations.Has(t.Text), k.Self.Has(t.Text), k.Null.Has(t.Text)
		}
	}
}

// IsWordRune reports whether r may be part of a name.
func IsWordRune(r rune) bool {
	return r == '_' || r == '$' || unicode.IsLetter(r) || unicode.IsDigit(r)
}

// SplitWords returns the names and numbers in s.
func SplitWords(s string) []string {
	return strings.FieldsFunc(s, func(r rune) bool { return !IsWordRune(r) })
}

// In reports whether t is one of the words.
func (t Token) In(words WordSet) bool { return t.Kind != LiteralToken && words.Has(t.Text) }

// Is reports whether t is one of the words or signs.
func (t Token) Is(texts ...string) bool {
	return t.Kind != LiteralToken && slices.Contains(texts, t.Text)
}

// IsString reports whether t is a string.
func (t Token) IsString() bool { return t.Kind == LiteralToken && t.Text[0] == '"' }

// Nesting is 1 for an opening bracket and -1 for a closing one.
func (t Token) Nesting() int {
	if t.Kind == OperatorToken {
		switch t.Text {
		case "(", "[", "{":
			return 1
		case ")", "]", "}":
			return -1
		}
	}
	return 0
}

// At returns the token at i, or an empty one outside ts.
func (ts Tokens) At(i int) Token {
	if i < 0 || i >= len(ts) {
		return Token{}
	}
	return ts[i]
}

// HasAny reports whether a token is in words.
func (ts Tokens) HasAny(words WordSet) bool { return ts.IndexAny(words) >= 0 }

// IndexAny finds the first token that is in words, at any depth.
func (ts Tokens) IndexAny(words WordSet) int {
	return slices.IndexFunc(ts, func(t Token) bool { return t.In(words) })
}

// Has reports whether a token is one of the words or signs.
func (ts Tokens) Has(texts ...string) bool {
	return slices.ContainsFunc(ts, func(t Token) bool { return t.Is(texts...) })
}

// Mentions reports whether a word contains one of the lower-case parts.
func (ts Tokens) Mentions(parts ...string) bool {
	return slices.ContainsFunc(ts, func(t Token) bool {
		return t.Kind == WordToken && text.ContainsOneOf(strings.ToLower(t.Text), parts...)
	})
}

// Index finds the first of texts outside all brackets.
func (ts Tokens) Index(texts ...string) int {
	depth := 0
	for i, t := range ts {
		if depth == 0 && t.Is(texts...) {
			return i
		}
		depth += t.Nesting()
	}
	return -1
}

// Split cuts at the separators outside all brackets, and drops empty parts.
func (ts Tokens) Split(separators ...string) (parts []Tokens) {
	for len(ts) > 0 {
		i := ts.Index(separators...)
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

// Closer returns the index of the bracket that closes the one at open, or len(ts).
func (ts Tokens) Closer(open int) int {
	depth := 0
	for i := open; i < len(ts); i++ {
		if depth += ts[i].Nesting(); depth == 0 {
			return i
		}
	}
	return len(ts)
}

// Opener returns the index of the bracket that the last token closes, or -1.
func (ts Tokens) Opener() int {
	if ts.At(len(ts)-1).Nesting() >= 0 {
		return -1
	}
	depth := 0
	for i := len(ts) - 1; i >= 0; i-- {
		if depth += ts[i].Nesting(); depth == 0 {
			return i
		}
	}
	return -1
}

// Bare strips a final semicolon and enclosing parentheses.
func (ts Tokens) Bare() Tokens {
	if ts.At(len(ts) - 1).Is(";") {
		ts = ts[:len(ts)-1]
	}
	for ts.At(0).Is("(") && ts.Opener() == 0 {
		ts = ts[1 : len(ts)-1]
	}
	return ts
}

// Key is equal for two spellings that only a formatter tells apart.
func (ts Tokens) Key() string {
	var b strings.Builder
	for _, t := range ts {
		if !t.Is(",", ";", "(", ")") {
			b.WriteString(t.Text)
			b.WriteByte(0)
		}
	}
	return b.String()
}

// A Link is one step of a chain such as expect(x).not.toBe(y).
type Link struct {
	Name   string
	called bool
	Args   []Tokens
}

// A Chain is names and calls that follow one another.
type Chain []Link

// Chain reads the names and calls that ts starts with.
func (ts Tokens) Chain() (c Chain) {
	for i := 0; i < len(ts); i++ {
		switch t := ts[i]; {
		case (t.Prefix || t.Is("return", "@", "&")) && len(c) == 0:
		case t.Kind == WordToken && (len(c) == 0 || ts[i-1].Is(".", "::", "?.")):
			c = append(c, Link{Name: t.Text})
		case t.Nesting() > 0:
			end := ts.Closer(i)
			if len(c) == 0 || t.Is("(") && c[len(c)-1].called {
				c = append(c, Link{})
			}
			if last := &c[len(c)-1]; t.Is("(") || ts.At(i-1).Is("!") {
				last.called, last.Args = true, ts[i+1:end].Split(",")
			}
			i = end
		case t.Is(".", "::", "?.", "!") && len(c) > 0:
		default:
			return c
		}
	}
	return c
}

// Callee returns the chain up to its first call.
func (c Chain) Callee() Chain {
	return c[:slices.IndexFunc(c, func(l Link) bool { return l.called })+1]
}

// Ends returns the first and the last name, with a dot between them. A lone name follows the dot.
func (c Chain) Ends() string { return c[:max(0, len(c)-1)].Root() + "." + c.Last().Name }

// Root returns the first name, or "".
func (c Chain) Root() string {
	if len(c) == 0 {
		return ""
	}
	return c[0].Name
}

// Last returns the last link, or an empty one.
func (c Chain) Last() Link {
	if len(c) == 0 {
		return Link{}
	}
	return c[len(c)-1]
}

// Has reports whether a link has one of the names.
func (c Chain) Has(names WordSet) bool {
	return slices.ContainsFunc(c, func(l Link) bool { return names.Has(l.Name) })
}

// Arg returns the argument at i, or nil.
func (l Link) Arg(i int) Tokens {
	if i >= len(l.Args) {
		return nil
	}
	return l.Args[i]
}
