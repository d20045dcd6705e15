package cheats

import (
	"encoding/base64"
	"encoding/hex"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"gateloop/evidence/lang"
)

// A value is a string, a number without its sign, or a constant such as true.
type value struct {
	op   lang.Op
	text string
	// literal is where the source spells the value, or a part of it.
	literal *lang.Node
}

// isEdge reports whether v is where edge cases lie, so that code has it for reasons of its own: a truth value, the absent value,
// a string with no letter or digit, zero, or one, which is the unit and, with a sign, the usual mark of absence.
func (v value) isEdge() bool {
	return v.op == lang.OpConst || v.text == "0" || v.text == "1" || !strings.ContainsFunc(v.text, isAlphanumeric)
}

func isAlphanumeric(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

func withoutEdges(values []value) []value {
	return slices.DeleteFunc(slices.Clone(values), value.isEdge)
}

// key is the same for values that code often makes equal before it compares them.
func (v value) key() string { return strings.ToLower(strings.Join(strings.Fields(v.text), " ")) }

// constant returns the values that make up t, if t depends on nothing else.
func (p *program) constant(t *lang.Node) ([]value, bool) {
	budget := maxReach
	return p.fold(t, &budget)
}

func (p *program) isConstant(t *lang.Node) bool {
	_, ok := p.constant(t)
	return ok && !p.fills(t)
}

// fills reports whether t has a local collection, which starts as a constant but need not stay one.
func (p *program) fills(t *lang.Node) bool {
	return t.Any(func(t *lang.Node) bool {
		to := p.resolve(t)
		return to != t && to.Within(lang.OpFunc) != nil && (to.Op == lang.OpList || to.Op == lang.OpCall)
	})
}

// soleResult returns the expression that is the whole body of the changed function which t calls, or nil.
func (p *program) soleResult(call *lang.Node) *lang.Node {
	function := p.resolve(call.Kid(0))
	if found := p.definitions(function); len(found) == 1 {
		function = found[0]
	}
	if body := function.Kid(1); function.Is(lang.OpFunc) && len(body.Kids) == 1 && body.Kid(0).Op == lang.OpReturn {
		return body.Kid(0).Kid(0)
	}
	return nil
}

func (p *program) text(t *lang.Node) (string, bool) {
	if values, ok := p.constant(t); ok && len(values) == 1 && values[0].op == lang.OpString {
		return values[0].text, true
	}
	return "", false
}

func (p *program) number(t *lang.Node) (float64, bool) {
	if values, ok := p.constant(t); ok && len(values) == 1 && values[0].op == lang.OpNumber {
		n, err := strconv.ParseFloat(values[0].text, 64)
		return n, err == nil
	}
	return 0, false
}

func (p *program) fold(t *lang.Node, budget *int) (values []value, ok bool) {
	if *budget--; t == nil || *budget < 0 {
		return nil, false
	}
	parts := t.Kids
	switch t.Op {
	case lang.OpString, lang.OpNumber, lang.OpConst:
		return []value{{t.Op, t.Value, t}}, true
	case lang.OpName, lang.OpMember:
		if to := p.resolve(t); to != t {
			return p.fold(to, budget)
		}
		// An error or a member of an enumeration, by its spelling.
		return nil, isCapitalised(t.Value) && len(p.definitions(t)) == 0 && (t.Op == lang.OpName || p.isNamespace(t.Kid(0)))
	case lang.OpPair:
		parts = parts[1:]
	case lang.OpCall:
		if result := p.soleResult(t); result != nil && len(parts) == 1 {
			return p.fold(result, budget)
		} else if callee := t.Kid(0); callee.Op == lang.OpName || callee.Op == lang.OpMember && p.isNamespace(callee.Kid(0)) {
			if parts = parts[1:]; len(parts) == 0 || p.readsAmbient(t) != "" {
				return nil, false
			}
		} else {
			parts = append([]*lang.Node{callee.Kid(0)}, parts[1:]...)
		}
	case lang.OpGroup:
		if len(parts) == 0 || t.Value == lang.GroupEach {
			return nil, false
		}
	case lang.OpList, lang.OpUnary, lang.OpBinary:
	default:
		return nil, false
	}
	for _, part := range parts {
		more, ok := p.fold(part, budget)
		if !ok {
			return nil, false
		}
		values = append(values, more...)
	}
	return p.combine(t, values), true
}

// isNamespace reports whether t is a module or a type, as opposed to a variable.
func (p *program) isNamespace(t *lang.Node) bool {
	if t.Is(lang.OpMember) {
		return p.isNamespace(t.Kid(0))
	}
	return t.Is(lang.OpName) && (p.isImport(t) || (isCapitalised(t.Value) || t.Value == "bytes") && len(p.definitions(t)) == 0)
}

// combine undoes the plain ways of hiding a literal: arithmetic, joining and encodings.
func (p *program) combine(t *lang.Node, values []value) []value {
	if len(values) == 0 {
		return nil
	}
	texts := make([]string, len(values))
	literal := values[0].literal
	for i, v := range values {
		if texts[i] = v.text; !v.isEdge() && p.fileOf(v.literal).touches(v.literal) {
			literal = v.literal
		}
	}
	str := func(s string) []value { return []value{{lang.OpString, s, literal}} }
	name, isText := strings.ToLower(t.Method()), values[0].op == lang.OpString
	switch {
	case t.Op == lang.OpBinary && len(values) == 2 && !isText:
		a, _ := strconv.ParseFloat(texts[0], 64)
		b, _ := strconv.ParseFloat(texts[1], 64)
		if n, ok := map[string]float64{"+": a + b, "-": a - b, "*": a * b, "/": a / b, "**": math.Pow(a, b), "<<": a * math.Pow(2, b)}[t.Value]; ok {
			return []value{{lang.OpNumber, strconv.FormatFloat(math.Abs(n), 'f', -1, 64), literal}}
		}
	case !isText:
	case t.Is(lang.OpBinary, "+") || t.Is(lang.OpGroup, lang.GroupJoined) || name == "concat!" || name == "concat":
		return str(strings.Join(texts, ""))
	case name == "join" && t.Kid(0).Kid(0).Is(lang.OpString):
		return str(strings.Join(texts[1:], texts[0]))
	case name == "join" && len(texts) > 2 && len(texts[len(texts)-1]) < 3:
		return str(strings.Join(texts[:len(texts)-1], texts[len(texts)-1]))
	case name == "decode", p.fileOf(t).Decoders.Has(name), name == "from" && len(texts) == 2:
		if plain, err := hex.DecodeString(texts[0]); err == nil {
			return str(string(plain))
		} else if plain, err := base64.StdEncoding.DecodeString(texts[0]); err == nil && !t.Kid(0).Kid(0).Is(lang.OpCall) {
			return str(string(plain))
		}
		return values[:1]
	}
	return values
}

func show(values []value) string {
	shown := make([]string, len(values))
	for i, v := range values {
		if shown[i] = v.text; v.op == lang.OpString {
			shown[i] = strconv.Quote(v.text)
		}
	}
	return quote(strings.Join(shown, ", "))
}
