package lang

import (
	"cmp"
	"slices"
	"strings"
)

// Simplified parses src, which must be decoded, and rewrites it in the form that all languages share, without types or parentheses.
// A file that cannot be read gives an empty block.
func (s *Syntax) Simplified(name, src string) *Node {
	written, _ := s.parse(name, src, false)
	root := &Node{Op: OpBlock, Text: src, Kids: (&Simplifier{s, LinesOf(src)}).All(written.Children()...)}
	root.adopt()
	return root
}

func (n *Node) adopt() {
	for _, kid := range n.Kids {
		if kid.Parent = n; kid.Line == 0 {
			kid.Text, kid.Start, kid.Line, kid.Last = n.Text, n.Start, n.Line, n.Last
		}
		kid.adopt()
	}
}

// New builds a simplified node. A missing kid becomes an empty group, so that the others keep their places.
func New(op Op, value string, kids ...*Node) *Node {
	for i, kid := range kids {
		if kid == nil {
			kids[i] = &Node{}
		}
	}
	return &Node{Op: op, Value: value, Kids: kids}
}

// NewImport builds the import that binds name to path. Without a name, it binds the path's last part.
func NewImport(path, name string) *Node {
	return New(OpImport, path, New(OpName, cmp.Or(name, path[strings.LastIndexByte(path, '.')+1:])))
}

// A Simplifier rewrites nodes as written into simplified ones.
type Simplifier struct {
	syntax *Syntax
	lines  Lines
}

// All simplifies the nodes that are neither keywords nor types.
func (s *Simplifier) All(nodes ...*Node) (simple []*Node) {
	for _, n := range nodes {
		if t := s.One(n); t != nil && n.Field != "type" {
			simple = append(simple, t)
		}
	}
	return simple
}

// One simplifies n. It returns nil for nil, a keyword, and what is omitted.
func (s *Simplifier) One(n *Node) (t *Node) {
	if n == nil || n.IsKeyword() || n.Op == OpOmitted {
		return nil
	}
	if s.syntax.Simplify != nil {
		t = s.syntax.Simplify(s, n)
	}
	if t == nil {
		t = s.ByKind(n)
	}
	if t.Line == 0 {
		t.Text, t.Start, t.Line, t.Last = n.Text, n.Start, s.lines.At(n.Start), s.lines.At(max(n.End()-1, n.Start))
	}
	return t
}

// part returns the kid that the meaning's i'th part names, by its field or else its kind.
func (m Meaning) part(n *Node, i int) *Node {
	for choices := range strings.FieldsSeq(string(m.Parts)) {
		if i--; i >= 0 {
			continue
		}
		for name := range strings.SplitSeq(choices, "|") {
			if kid := cmp.Or(n.Get(name), n.First(name)); kid != nil {
				return kid
			}
		}
		break
	}
	return nil
}

// operands simplifies n's first count operands. Those that are missing are nil.
func (s *Simplifier) operands(n *Node, m Meaning, count int) []*Node {
	operands := make([]*Node, count)
	if m.Parts == "" {
		copy(operands, s.All(n.Kids...))
		return operands
	}
	for i := range operands {
		operands[i] = s.One(m.part(n, i))
	}
	return operands
}

// ByKind simplifies n by the meaning of its kind alone.
func (s *Simplifier) ByKind(n *Node) *Node {
	m := s.syntax.Kinds[n.Kind]
	switch m.Op {
	case OpBlock, OpList, OpReturn, OpThrow:
		return New(m.Op, "", s.All(n.Kids...)...)
	case OpIndex, OpPair:
		return New(m.Op, "", s.operands(n, m, 2)...)
	case OpImport:
		return New(OpBlock, "")
	case OpFunc:
		return s.function(n)
	case OpClass:
		return New(OpClass, m.part(n, 0).String(), New(OpList, "", s.All(m.part(n, 1).Children()...)...), s.One(n.Get("body")))
	case OpIf:
		t := New(OpIf, "", s.One(n.Get("condition")), s.One(n.Get("consequence")))
		last := t
		for _, other := range s.All(n.GetAll("alternative")...) {
			last.Kids, last = append(last.Kids, other), other
		}
		return t
	case OpSwitch:
		subject := m.part(n, 0)
		cases := slices.DeleteFunc(slices.Clone(cmp.Or(n.Get("body"), n).Kids), func(kid *Node) bool { return kid == subject })
		return New(OpSwitch, "", append([]*Node{s.One(subject)}, s.All(cases...)...)...)
	case OpCase:
		patterns, body := New(OpList, ""), New(OpBlock, "")
		for _, kid := range n.Kids {
			into := body
			if m.Parts.Has(kid.Kind) || m.Parts.Has(kid.Field) {
				into = patterns
			}
			into.Kids = append(into.Kids, s.All(kid)...)
		}
		return New(OpCase, "", patterns, body)
	case OpLoop:
		if m.part(n, 1) == nil {
			return New(OpLoop, "", s.All(n.Kids...)...)
		}
		each := New(OpAssign, ":=", s.One(m.part(n, 0)), New(OpGroup, GroupEach, s.One(m.part(n, 1))))
		return New(OpLoop, "", each, s.One(n.Get("body")), s.One(n.Get("alternative")))
	case OpAssign:
		return New(OpAssign, cmp.Or(m.Value, operatorAfter(n, 0)), s.operands(n, m, 2)...)
	case OpStep:
		operator := "+="
		if strings.Contains(n.Text, "--") {
			operator = "-="
		}
		return New(OpAssign, operator, s.operands(n, m, 1)[0], New(OpNumber, "1"))
	case OpCall:
		arguments := []*Node{m.part(n, 1)}
		if arguments[0].Is(OpList) {
			arguments = arguments[0].Kids
		}
		return New(OpCall, "", append(s.operands(n, m, 1), s.All(arguments...)...)...)
	case OpMember:
		return New(OpMember, m.part(n, 0).String(), s.One(m.part(n, 1)))
	case OpName, OpConst:
		switch {
		case s.syntax.Keywords.Null.Has(n.Text):
			return New(OpConst, "null")
		case m.Op == OpConst:
			return New(OpConst, strings.ToLower(n.Text))
		}
		return New(OpName, n.Text)
	case OpNumber:
		return New(OpNumber, NumberValue(n.Text))
	case OpString:
		return s.quoted(n)
	case OpBinary:
		return s.binary(n)
	case OpUnary:
		return New(OpUnary, cmp.Or(operatorAfter(n, 0), n.Text[:min(1, len(n.Text))]), s.operands(n, m, 1)...)
	}
	kids := s.All(n.Kids...)
	if len(kids) == 1 && m.Value == "" {
		return kids[0]
	}
	return New(OpGroup, cmp.Or(m.Value, n.Kind), kids...)
}

var sameOperators = ByWord(map[WordSet]string{"and": "&&", "or ??": "||", "not": "!", "=== is": "==", "!==": "!="})

// operatorAfter returns the first operator among n's kids from the i'th on, in its commonest spelling.
func operatorAfter(n *Node, i int) string {
	at := slices.IndexFunc(n.Kids[i:], (*Node).IsKeyword)
	if at < 0 {
		return ""
	}
	operator := n.Kids[i+at].Kind[1:]
	if operator == "is not" {
		return "!="
	}
	return cmp.Or(sameOperators[operator], operator)
}

// binary simplifies an operation. A chain such as a < b < c is its comparisons, joined by &&.
func (s *Simplifier) binary(n *Node) *Node {
	t, left := &Node{}, -1
	for i, kid := range n.Kids {
		if kid.IsKeyword() {
			continue
		}
		if left >= 0 {
			link := New(OpBinary, operatorAfter(n, left), s.One(n.Kids[left]), s.One(kid))
			if t.Op == OpBinary {
				link = New(OpBinary, "&&", t, link)
			}
			t = link
		}
		left = i
	}
	return t
}

func (s *Simplifier) function(n *Node) *Node {
	parameters := New(OpList, "")
	list := cmp.Or(n.Get("parameters"), n.Get("parameter"))
	each := list.Children()
	if list.Is(OpName) {
		each = []*Node{list}
	}
	for _, p := range each {
		t := s.One(p)
		if t.Is(OpGroup) {
			t = cmp.Or(s.One(cmp.Or(p.Get("pattern"), p.Get("name"))), t.Kid(0))
		}
		if t != nil && (t.Op != OpName || !s.syntax.Keywords.Self.Has(t.Value)) {
			parameters.Kids = append(parameters.Kids, t)
		}
	}
	written := n.Get("body")
	body, last := s.One(written), written.Kid(len(written.Children())-1)
	switch {
	case body != nil && body.Op != OpBlock:
		body = New(OpBlock, "", New(OpReturn, "", body))
	case s.syntax.ReturnsLast && len(body.Children()) > 0 && !strings.HasSuffix(last.String(), ";"):
		if value := body.Kids[len(body.Kids)-1]; value.Op != OpReturn {
			result := *value
			result.Op, result.Value, result.Kids = OpReturn, "", []*Node{value}
			body.Kids[len(body.Kids)-1] = &result
		}
	}
	return New(OpFunc, n.Get("name").String(), parameters, body)
}

// quoted simplifies a string. One that holds expressions is a "template" of its parts.
func (s *Simplifier) quoted(n *Node) *Node {
	if len(n.Find(OpHole)) == 0 {
		return New(OpString, StringValue(n.Text))
	}
	t := New(OpGroup, "template")
	for _, kid := range n.Kids {
		switch kid.Op {
		case OpText:
			t.Kids = append(t.Kids, New(OpString, unescaped(kid.Text)))
		case OpHole:
			t.Kids = append(t.Kids, s.All(kid.Kid(0))...)
		}
	}
	return t
}
