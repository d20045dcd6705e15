package lang

import (
	"iter"
	"slices"
	"sort"
	"strings"
)

// An Op is what a Node does. The comments give a simplified node's Value, then its Kids, and in brackets what differs in a [Meaning]'s Parts.
type Op uint8

// The ops of both forms of the tree.
const (
	OpGroup     Op = iota // a label, the grammar's name for anything not listed here, or none for a missing part; its parts
	OpBlock               // none; statements
	OpFunc                // name; a list of parameters, body
	OpClass               // name of a class or module; a list of bases, body [name, bases]
	OpIf                  // none; condition, then, perhaps else. Also a conditional expression.
	OpSwitch              // none; subject, cases [subject]
	OpCase                // none; a list of patterns, body [the fields or kinds of all patterns]
	OpLoop                // none; its parts, among them an assignment of what is iterated [variables, what is iterated]
	OpReturn              // none; values. Also the last expression of a function that returns it.
	OpThrow               // none; value
	OpAssign              // operator, which is ":=" for a declaration and "static" for a static one; target, value
	OpCall                // none; callee, arguments [callee, list of arguments]. Also `new`, and macros, whose names end in "!".
	OpMember              // name; object [name, object]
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
	OpAttribute           // a decorator, annotation or attribute; once simplified, only one that directs the compiler, without spaces
)

// The ops that only the tree as written has.
const (
	OpTry       Op = OpAttribute + 1 + iota // its body, and handlers
	OpCatch                                 // a handler
	OpWith                                  // a body that runs inside a context
	OpDecorated                             // decorators, then a definition
	OpJump                                  // break or continue
	OpStep                                  // ++ or --
	OpText                                  // a piece of a string with no escapes
	OpHole                                  // an expression in a string
	OpOmitted                               // a type, a modifier or a quote, which simplifying drops
)

// The labels of groups.
const (
	GroupEach     = "each"     // one element at a time of its only part
	GroupCatch    = "catch"    // a handler, whose last part is its body
	GroupOuter    = "outer"    // names that a function shares with the scope around it
	GroupJoined   = "joined"   // strings that stand side by side
	GroupTypeTest = "typetest" // a value, and a type that it may have
)

// A Node is part of a file's syntax tree. [Syntax.Parse] gives the tree as written, and [Syntax.Simplified] in a form that all languages share.
// Methods accept a nil node, which has nothing.
type Node struct {
	// Kind is the grammar's name for the node, and Field for its place in its parent. A keyword's or operator's Kind starts with an apostrophe.
	// A simplified node has neither.
	Kind, Field string
	Op          Op
	// Text is the node's source, which begins at the byte offset Start. A node that simplifying made up has those of its parent.
	Text  string
	Start int
	// Value, Line and Last are set by simplifying: what Op's comment says, and the first and last line, from 1.
	Value      string
	Line, Last int
	// Tokens are those of Text, in a tree from [Syntax.Parse].
	Tokens Tokens
	Parent *Node
	Kids   []*Node
}

// End returns the byte offset after n.
func (n *Node) End() int { return n.Start + len(n.Text) }

// IsKind reports whether n is of one of the grammar's kinds.
func (n *Node) IsKind(kinds ...string) bool { return n != nil && slices.Contains(kinds, n.Kind) }

// IsKeyword reports whether n is a keyword or an operator.
func (n *Node) IsKeyword() bool { return n != nil && strings.HasPrefix(n.Kind, "'") }

// Is reports whether n has the op and, if any are given, one of the values.
func (n *Node) Is(op Op, values ...string) bool {
	return n != nil && n.Op == op && (len(values) == 0 || slices.Contains(values, n.Value))
}

// String returns n's source.
func (n *Node) String() string {
	if n == nil {
		return ""
	}
	return n.Text
}

// Spelling is the same for simplified code that only a formatter tells apart.
func (n *Node) Spelling() string {
	var b strings.Builder
	for part := range n.All() {
		b.WriteByte('a' + byte(part.Op))
		b.WriteString(part.Value)
		b.WriteByte(' ')
	}
	return b.String()
}

// Children returns n's kids.
func (n *Node) Children() []*Node {
	if n == nil {
		return nil
	}
	return n.Kids
}

// Kid returns the kid at i, or nil.
func (n *Node) Kid(i int) *Node {
	if kids := n.Children(); i >= 0 && i < len(kids) {
		return kids[i]
	}
	return nil
}

// Get returns the first kid in the field.
func (n *Node) Get(field string) *Node {
	for _, kid := range n.Children() {
		if kid.Field == field {
			return kid
		}
	}
	return nil
}

// GetAll returns the kids in the field.
func (n *Node) GetAll(field string) []*Node {
	return slices.DeleteFunc(slices.Clone(n.Children()), func(kid *Node) bool { return kid.Field != field })
}

// First returns the first kid of one of the kinds.
func (n *Node) First(kinds ...string) *Node {
	for _, kid := range n.Children() {
		if kid.IsKind(kinds...) {
			return kid
		}
	}
	return nil
}

// Find returns the outermost nodes below n that have the op, outside strings.
func (n *Node) Find(op Op) (found []*Node) {
	for _, kid := range n.Children() {
		if kid.Op == op {
			found = append(found, kid)
		} else if kid.Op != OpString {
			found = append(found, kid.Find(op)...)
		}
	}
	return found
}

// Within returns the nearest node above n that has the op, or nil.
func (n *Node) Within(op Op) *Node {
	for n != nil {
		if n = n.Parent; n.Is(op) {
			return n
		}
	}
	return nil
}

// Each calls visit for n and, wherever visit returns true, for the kids.
func (n *Node) Each(visit func(*Node) bool) {
	if n != nil && visit(n) {
		for _, kid := range n.Kids {
			kid.Each(visit)
		}
	}
}

// All yields n and every node below it, in the order of the source.
func (n *Node) All() iter.Seq[*Node] {
	return func(yield func(*Node) bool) { n.Any(func(part *Node) bool { return !yield(part) }) }
}

// Any reports whether n or a node below it matches.
func (n *Node) Any(match func(*Node) bool) bool {
	return n != nil && (match(n) || slices.ContainsFunc(n.Kids, func(kid *Node) bool { return kid.Any(match) }))
}

// Method returns the last name of what the simplified call n calls, or "".
func (n *Node) Method() string {
	if !n.Is(OpCall) {
		return ""
	}
	return n.Kid(0).Value
}

// TokensOf returns the tokens of the first kid in the field.
func (n *Node) TokensOf(field string) Tokens {
	if kid := n.Get(field); kid != nil {
		return kid.Tokens
	}
	return nil
}

// Before returns n's tokens that precede a node below it, or all of them for nil.
func (n *Node) Before(part *Node) Tokens {
	if part == nil {
		return n.Tokens
	}
	return n.Tokens[:n.Tokens.from(part.Start)]
}

// from returns the index of the first token at or after an offset.
func (ts Tokens) from(offset int) int {
	return sort.Search(len(ts), func(i int) bool { return ts[i].Start >= offset })
}

// Lines holds the offset at which each line of a text starts.
type Lines []int

// LinesOf finds the lines of src.
func LinesOf(src string) Lines {
	starts := Lines{0}
	for i := range len(src) {
		if src[i] == '\n' {
			starts = append(starts, i+1)
		}
	}
	return starts
}

// At returns the line, from 1, that holds an offset.
func (l Lines) At(offset int) int { return sort.SearchInts(l, offset+1) }

// A Span is a range of a file, and the text to put in its place.
type Span struct {
	Start, End int
	Text       string
}

// Replace applies the spans to src. Of those that overlap, the first counts.
func Replace(src string, spans []Span) string {
	slices.SortStableFunc(spans, func(a, b Span) int { return a.Start - b.Start })
	var b strings.Builder
	done := 0
	for _, s := range spans {
		if done <= s.Start && s.Start <= s.End && s.End <= len(src) { // a broken file's nodes may end anywhere
			b.WriteString(src[done:s.Start] + s.Text)
			done = s.End
		}
	}
	return b.String() + src[done:]
}
