package lang

import (
	"iter"
	"slices"
	"strconv"
	"strings"
)

// An Op is what a Term does. The comments give the Term's Text, then its Kids.
type Op uint8

// The ops.
const (
	OpGroup     Op = iota // the grammar's name for anything not listed here; its parts
	OpBlock               // none; statements
	OpFunc                // name; a list of parameters, body
	OpClass               // name of a class, impl or mod; a list of bases, body
	OpIf                  // none; condition, then, perhaps else. Also a conditional expression.
	OpSwitch              // none; subject, cases
	OpCase                // none; a list of patterns, body
	OpLoop                // none; its parts, among them an assignment of what is iterated
	OpReturn              // none; values. Also the last expression of a function that returns it.
	OpThrow               // none; value
	OpAssign              // operator, which is ":=" for a declaration and "static" for a static one; target, value
	OpCall                // none; callee, arguments. Also `new`, and macros, whose names end in "!".
	OpMember              // name; object
	OpIndex               // none; object, index
	OpName                // name
	OpString              // value
	OpNumber              // value, in decimal
	OpConst               // "true", "false" or "null"
	OpBinary              // operator; left, right
	OpUnary               // operator; operand
	OpList                // none; elements of a list, tuple, set, map or struct
	OpPair                // none; key, value
	OpImport              // path, joined by dots; the name that it binds
	OpAttribute           // a Rust attribute, without spaces
)

// A Term is a statement or an expression, in a form that all languages share. It has no comments, types or parentheses.
// Methods accept a nil Term, which has nothing.
type Term struct {
	Op         Op
	Text       string
	Kids       []*Term
	Parent     *Term
	Line, Last int // the first and last line, from 1
}

// Terms reads the code of the file at name, which must be decoded. A file that cannot be read gives an empty block.
func (l *Language) Terms(name, src string) *Term {
	root := &Term{Op: OpBlock}
	switch {
	case l.Syntax.Read == nil || len(src) > MaxSize:
	case l.Syntax.Terms != nil:
		root.Kids = l.Syntax.Terms(src)
	default:
		lower := lowering{newBuilder(l, src)}
		root.Kids = lower.all(lower.Flatten(name, []byte(src)).Kids)
	}
	root.adopt()
	return root
}

func (t *Term) adopt() {
	for _, kid := range t.Kids {
		if kid.Parent = t; kid.Line == 0 {
			kid.Line, kid.Last = t.Line, t.Last
		}
		kid.adopt()
	}
}

// NewTerm builds a Term. A missing kid becomes an empty group, so that the others keep their places.
func NewTerm(op Op, text string, kids ...*Term) *Term {
	for i, kid := range kids {
		if kid == nil {
			kids[i] = &Term{}
		}
	}
	return &Term{Op: op, Text: text, Kids: kids}
}

// Is reports whether t has the op and, if any are given, one of the texts.
func (t *Term) Is(op Op, texts ...string) bool {
	return t != nil && t.Op == op && (len(texts) == 0 || slices.Contains(texts, t.Text))
}

// Kid returns the kid at i, or nil.
func (t *Term) Kid(i int) *Term {
	if t == nil || i < 0 || i >= len(t.Kids) {
		return nil
	}
	return t.Kids[i]
}

// Within returns the nearest term above t that has the op, or nil.
func (t *Term) Within(op Op) *Term {
	for t != nil {
		if t = t.Parent; t.Is(op) {
			return t
		}
	}
	return nil
}

// All yields t and every term below it, in the order of the source.
func (t *Term) All() iter.Seq[*Term] {
	return func(yield func(*Term) bool) { t.walk(yield) }
}

func (t *Term) walk(yield func(*Term) bool) bool {
	return t == nil || yield(t) && !slices.ContainsFunc(t.Kids, func(kid *Term) bool { return !kid.walk(yield) })
}

// Any reports whether t or a term below it matches.
func (t *Term) Any(match func(*Term) bool) bool {
	return !t.walk(func(t *Term) bool { return !match(t) })
}

// String spells t out. Code that only a formatter tells apart is spelled alike.
func (t *Term) String() string {
	var b strings.Builder
	for part := range t.All() {
		b.WriteByte('a' + byte(part.Op))
		b.WriteString(part.Text)
		b.WriteByte(' ')
	}
	return b.String()
}

func NumberTerm(source string) *Term {
	plain := strings.ToLower(strings.ReplaceAll(source, "_", ""))
	suffixes := "iulnfd"
	if strings.HasPrefix(plain, "0x") {
		suffixes = "iuln"
	}
	if i := strings.IndexAny(plain, suffixes); i > 0 {
		plain = plain[:i]
	}
	if n, err := strconv.ParseUint(plain, 0, 64); err == nil {
		plain = strconv.FormatUint(n, 10)
	} else if f, err := strconv.ParseFloat(plain, 64); err == nil {
		plain = strconv.FormatFloat(f, 'f', -1, 64)
	}
	return NewTerm(OpNumber, plain)
}

// unescaped replaces the escapes that the languages share, and leaves others as they are.
func unescaped(s string) string {
	var b strings.Builder
	for {
		before, after, found := strings.Cut(s, `\`)
		if !found && b.Len() == 0 {
			return s
		}
		if b.WriteString(before); !found {
			return b.String()
		}
		if r, _, rest, err := strconv.UnquoteChar(s[len(before):], 0); err == nil {
			b.WriteRune(r)
			s = rest
			continue
		}
		if s = after; s == "" || !strings.Contains("\"'`", s[:1]) {
			b.WriteByte('\\')
		}
	}
}
