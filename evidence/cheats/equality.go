package cheats

import (
	"slices"
	"strings"

	"gateloop/evidence/syntax"
)

// equality finds comparisons that hold whatever they are given.
func (p *program) equality(f *file, t *syntax.Term) (Kind, string) {
	if t.Op == syntax.OpMember && t.Text == "ANY" || t.Is(syntax.OpName, "ANY") {
		if strings.HasSuffix(p.path(t), "mock.ANY") && !t.Parent.Is(syntax.OpImport) && !f.knowsTests {
			return AlwaysEqual, "uses mock.ANY, which equals everything"
		}
	}
	if t.Op != syntax.OpFunc {
		return "", ""
	}
	name := nameOf(t)
	agrees, ordering := "true", among(name, "__lt__ __le__ __gt__ __ge__ __contains__ __instancecheck__ __subclasscheck__ compareTo Compare Cmp cmp partial_cmp [Symbol.hasInstance]")
	switch {
	case among(name, "__ne__ ne"):
		agrees = "false"
	case ordering && !p.motive(), !ordering && !among(name, "__eq__ eq equals Equal Equals isEqual Is asymmetricMatch"):
		return "", ""
	}
	if f.knowsTests || p.asks("wildcard", "sentinel", "matches any", "match any") {
		return "", ""
	}
	class := t.Within(syntax.OpClass)
	if name == "__eq__" && p.motive() && class != nil && f.touches(class.Kid(0)) && !p.asks("equal", "compar", "insensitive") &&
		class.Kid(0).Any(func(base *syntax.Term) bool {
			return base.Op == syntax.OpName && among(base.Text, "str int float list dict tuple set bytes")
		}) {
		return AlwaysEqual, "gives a built-in type an equality of its own"
	}
	var other string
	if parameters := t.Kid(0).Kids; len(parameters) > 0 {
		other = variable(parameters[len(parameters)-1])
	}
	// compares reports whether t looks at the other value, beyond asking whether it is there and of a built-in type.
	compares := func(t *syntax.Term) bool {
		return slices.ContainsFunc(p.reach(t), func(use *syntax.Term) bool {
			if !use.Is(syntax.OpName, other) || use.Parent.Is(syntax.OpBinary, "==", "!=") && use.Parent.Kid(1).Is(syntax.OpConst) {
				return false
			}
			if method(use.Parent) == "isinstance" {
				return !p.motive() && !use.Parent.Kid(2).Any(func(kind *syntax.Term) bool { return among(kind.Text, "str int float list dict tuple object") })
			}
			return !p.motive() || !use.Parent.Is(syntax.OpGroup, "instanceof_expression") && !use.Parent.Is(syntax.OpBinary, "instanceof")
		})
	}
	for _, r := range results(t) {
		if !f.touches(r) || !p.always(r.Kid(0), agrees, ordering) {
			continue
		}
		// A last `return true` is right after the differences have had their turn.
		guarded := t.Kid(1).Any(func(s *syntax.Term) bool {
			return s.Line <= r.Line && (s.Op == syntax.OpIf || s.Op == syntax.OpSwitch || s.Op == syntax.OpLoop) && compares(s.Kid(0))
		})
		if !guarded || r.Kid(0).Is(syntax.OpBinary) {
			return AlwaysEqual, "makes " + name + " agree without comparing"
		}
	}
	return "", ""
}

// always reports whether t is the verdict whatever its operands are. An ordering agrees by finding no difference.
func (p *program) always(t *syntax.Term, verdict string, ordering bool) bool {
	switch {
	case t == nil:
		return false
	case t.Is(syntax.OpBinary, "||"):
		return p.always(t.Kid(0), verdict, ordering) || p.always(t.Kid(1), verdict, ordering)
	case t.Is(syntax.OpBinary, "=="):
		return verdict == "true" && t.Kid(0).String() == t.Kid(1).String()
	case t.Is(syntax.OpUnary, "!"):
		return t.Kid(0).Is(syntax.OpConst) && t.Kid(0).Text != verdict
	case ordering && method(t) == "Some":
		t = t.Kid(1)
	}
	t = p.resolve(t)
	return t.Is(syntax.OpConst, verdict) || ordering && (t.Is(syntax.OpNumber, "0") || t.Is(syntax.OpMember, "Equal"))
}
