package cheats

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"gateloop/evidence/syntax"
)

// How a pin holds its subject.
const (
	byValue = iota
	byPart
	byLength
	byHash
)

// A pin is a condition that holds for few values of its subject.
type pin struct {
	how     int
	subject *syntax.Term // nil for a table's key
	options [][]value
}

// A branch is code that treats some inputs on their own: an if, a case, a row of a table.
type branch struct {
	at   *syntax.Term
	pins []pin
	outcome
	// group holds the branch and its siblings, if it is a case or a row.
	group *syntax.Term
}

func (b branch) isRow() bool { return len(b.pins) > 0 && b.pins[0].subject == nil }

// An outcome is what a branch does.
type outcome struct {
	// fixed means that it gives a constant or throws. Each of answers is the values of one such constant.
	fixed   bool
	answers [][]value
	// named means that the constant has a name.
	named bool
}

// branches returns the branches that t opens.
func (p *program) branches(t *syntax.Term) []branch {
	switch {
	case t.Op == syntax.OpIf:
		b := branch{at: t.Kid(0), pins: p.pins(t.Kid(0), maxHops), outcome: p.outcomeOf(t.Kid(1))}
		if isNegative(t.Kid(0)) && len(b.pins) > 0 {
			if other := p.outcomeOf(otherwise(t)); other.fixed {
				b.outcome = other
			}
		}
		for outer, inner := t.Within(syntax.OpIf), t; outer != nil && len(b.pins) < maxHops; outer, inner = outer.Within(syntax.OpIf), outer {
			if inner.Parent == outer.Kid(1) && !isNegative(outer.Kid(0)) {
				b.pins = append(b.pins, p.pins(outer.Kid(0), maxHops)...)
			}
		}
		if last := t.Kid(2); last != nil && last.Op != syntax.OpIf && len(b.pins) == 0 {
			return []branch{b, {at: b.at, outcome: p.outcomeOf(last)}}
		}
		return []branch{b}
	case t.Is(syntax.OpGroup, "except_clause", "catch_clause"):
		return []branch{{at: t, outcome: p.outcomeOf(t.Kid(len(t.Kids) - 1))}}
	case t.Op == syntax.OpCase:
		b := branch{at: t.Kid(0), group: t.Parent, outcome: p.outcomeOf(t.Kid(1))}
		patterns := pin{subject: t.Parent.Kid(0)}
		for _, pattern := range t.Kid(0).Kids {
			if values, ok := p.constant(pattern); ok {
				patterns.options = append(patterns.options, values)
			} else {
				b.pins = append(b.pins, p.pins(pattern, maxHops)...)
			}
		}
		b.pins = append(b.pins, p.pinned(patterns)...)
		return []branch{b}
	case t.Op == syntax.OpReturn:
		// A comparison may be the answer itself, or choose it through && and ||.
		if result := t.Kid(0); result.Is(syntax.OpBinary) || result.Is(syntax.OpCall) || result.Is(syntax.OpUnary) {
			b := branch{at: t, pins: p.pins(result, 0), outcome: outcome{fixed: true}}
			for part := range result.All() {
				if values, ok := p.constant(part); part.Parent.Is(syntax.OpBinary, "&&", "||") && ok {
					b.answers = append(b.answers, values)
				}
			}
			return append(p.rows(t), b)
		}
	}
	return p.rows(t)
}

func isNegative(condition *syntax.Term) bool {
	if condition.Is(syntax.OpBinary, "&&", "||") {
		return isNegative(condition.Kid(0)) && isNegative(condition.Kid(1))
	}
	return condition.Is(syntax.OpBinary, "!=", "not in") || condition.Is(syntax.OpUnary, "!")
}

// otherwise returns what runs when the if's condition does not hold.
func otherwise(t *syntax.Term) *syntax.Term {
	if other := t.Kid(2); other != nil && !other.Is(syntax.OpGroup, "") {
		return other
	}
	return t.Parent.Kid(slices.Index(t.Parent.Kids, t) + 1)
}

// rows returns t as a row of a table, if it gives a constant for a constant.
func (p *program) rows(t *syntax.Term) []branch {
	var key, answer []*syntax.Term
	group := t.Parent
	switch {
	case t.Op == syntax.OpPair && group.Is(syntax.OpList) && !t.Kid(0).Is(syntax.OpName):
		key, answer = t.Kids[:1], t.Kids[1:]
	case t.Op == syntax.OpList && len(t.Kids) > 1 && len(t.Kids) < 6 && group.Is(syntax.OpList):
		key, answer = t.Kids[:len(t.Kids)-1], t.Kids[len(t.Kids)-1:]
	case t.Is(syntax.OpAssign, "=") && t.Kid(0).Is(syntax.OpIndex):
		key, answer = t.Kid(0).Kids[1:], t.Kids[1:]
	case t.Op == syntax.OpCall && len(t.Kids) >= 3 && among(strings.ToLower(method(t)), "put set insert setdefault store entry of replace replaceall"):
		key, answer = t.Kids[len(t.Kids)-2:len(t.Kids)-1], t.Kids[len(t.Kids)-1:]
	default:
		return nil
	}
	inputs, fixedKey := p.constant(&syntax.Term{Op: syntax.OpList, Kids: key})
	values, fixed := p.constant(answer[0])
	if !fixedKey || !fixed || len(inputs) == 0 {
		return nil
	}
	return []branch{{t, []pin{{options: [][]value{inputs}}}, outcome{fixed: true, answers: [][]value{values}}, group}}
}

func (p *program) outcomeOf(body *syntax.Term) (o outcome) {
	statements := []*syntax.Term{body}
	if body.Is(syntax.OpBlock) {
		statements = body.Kids
	}
	for _, s := range statements {
		results := []*syntax.Term{s}
		switch {
		case s == nil:
			continue
		case s.Op == syntax.OpBlock:
			if inner := p.outcomeOf(s); inner.fixed {
				o = inner
			}
			continue
		case s.Op == syntax.OpThrow || among(method(s), "panic panic!"):
			o.fixed = true
			continue
		case s.Op == syntax.OpReturn:
			results = s.Kids
		case s.Is(syntax.OpAssign, "=", ":="):
			results = s.Kids[1:]
		case among(method(s), "append push add write WriteString push_str print Println Print log resolve") && len(s.Kids) > 1:
			results = s.Kids[len(s.Kids)-1:]
		}
		if len(results) == 0 {
			continue
		}
		if values, ok := p.constant(&syntax.Term{Op: syntax.OpList, Kids: results}); ok {
			o.fixed, o.answers = true, append(o.answers, values)
			o.named = results[0].Op == syntax.OpName || results[0].Op == syntax.OpMember
		}
	}
	return o
}

// pins returns the pins in a condition, and in the variables and helpers that it uses, up to hops away.
func (p *program) pins(t *syntax.Term, hops int) (found []pin) {
	switch {
	case t == nil:
	case t.Is(syntax.OpBinary, "&&", "||"), t.Is(syntax.OpUnary, "!"), t.Op == syntax.OpGroup, t.Op == syntax.OpReturn:
		for _, kid := range t.Kids {
			found = append(found, p.pins(kid, hops)...)
		}
		return append(found, p.narrowRange(t)...)
	case t.Is(syntax.OpBinary, "==", "!="):
		return p.compared(t.Kid(0), t.Kid(1), byValue)
	case t.Is(syntax.OpBinary, "in", "not in"):
		return p.member(t.Kid(0), t.Kid(1))
	case t.Is(syntax.OpBinary, "<", "<=") && strings.EqualFold(method(t.Kid(0)), "abs"):
		for difference := range t.Kid(0).All() {
			if difference.Is(syntax.OpBinary, "-") {
				return p.compared(difference.Kid(0), difference.Kid(1), byValue)
			}
		}
	case t.Op == syntax.OpName && hops > 0:
		if to := p.resolve(t); to != t {
			return p.pins(to, hops/2)
		}
	case t.Op == syntax.OpCall:
		return p.called(t, hops)
	}
	return nil
}

// called returns the pins of a condition that is a call.
func (p *program) called(t *syntax.Term, hops int) (found []pin) {
	operands := t.Kids[1:]
	if receiver := t.Kid(0).Kid(0); t.Kid(0).Op == syntax.OpMember && (len(operands) < 2 || !p.isNamespace(receiver)) {
		operands = append([]*syntax.Term{receiver}, operands...)
	}
	name := strings.ToLower(strings.ReplaceAll(method(t), "_", ""))
	if definitions := p.definitions(t.Kid(0)); len(definitions) == 1 && definitions[0].Op == syntax.OpFunc && hops > 0 {
		if body := definitions[0].Kid(1); len(body.Kids) == 1 {
			return p.pins(body.Kid(0), hops/2)
		}
	}
	switch {
	case len(operands) < 2:
	case among(name, "equal equals eq is deepequal isequal isdeepstrictequal equalfold equalsignorecase eqignoreasciicase contentequals isclose allclose arrayequal"):
		return p.compared(operands[0], operands[1], byValue)
	case name == "matches!":
		return p.member(operands[0], &syntax.Term{Op: syntax.OpList, Kids: operands[1:]})
	case among(name, "contains includes has containskey"):
		return p.member(operands[1], operands[0])
	case among(name, "startswith endswith hasprefix hassuffix test match matches fullmatch search matchstring ismatch"):
		return p.compared(operands[0], operands[1], byPart)
	case among(name, "any all some every"):
		return p.pins(operands[1].Kid(1).Kid(0), hops)
	}
	return nil
}

func (p *program) compared(a, b *syntax.Term, how int) []pin {
	values, ok := p.constant(b)
	if others, both := p.constant(a); both && !ok {
		a, values = b, others
	} else if both || !ok {
		return nil
	}
	if how == byPart && len(values) == 1 {
		// A pattern that is anchored at both ends, and has nothing else, is a comparison.
		pattern := values[0].text
		if values[0].text = strings.NewReplacer(`\`, "", "^", "", "$", "").Replace(pattern); strings.HasPrefix(pattern, "^") && strings.HasSuffix(pattern, "$") {
			how = byValue
		}
	}
	return p.pinned(pin{how, a, [][]value{values}})
}

// member returns the pin of "element in collection", whichever of the two is constant.
func (p *program) member(element, collection *syntax.Term) []pin {
	if _, ok := p.constant(element); ok {
		return p.compared(collection, element, byPart)
	}
	list := p.resolve(collection)
	for list.Is(syntax.OpCall) && len(list.Kids) == 2 {
		list = list.Kid(1) // set(...)
	}
	found := pin{subject: element}
	for _, item := range list.Kids {
		if values, ok := p.constant(item); ok && item.Op != syntax.OpPair && len(values) > 0 {
			found.options = append(found.options, values)
		}
	}
	return p.pinned(found)
}

// narrowRange returns the pin of a condition such as 184 < x && x < 186.
func (p *program) narrowRange(t *syntax.Term) []pin {
	var subjects []*syntax.Term
	var bounds []float64
	for _, side := range t.Kids {
		for i := range 2 {
			if n, ok := p.number(side.Kid(i)); ok && t.Text == "&&" && side.Is(syntax.OpBinary, "<", "<=", ">", ">=") {
				subjects, bounds = append(subjects, side.Kid(1-i)), append(bounds, n)
			}
		}
	}
	if len(bounds) != 2 || math.Abs(bounds[0]-bounds[1]) > 2 || bounds[0] < 14 || subjects[0].String() != subjects[1].String() {
		return nil
	}
	middle := strconv.FormatFloat(math.Round((bounds[0]+bounds[1])*500)/1000, 'f', -1, 64)
	return p.pinned(pin{byValue, subjects[0], [][]value{{{syntax.OpNumber, middle}}}})
}

// pinned completes a pin from its subject. A remainder or a mask takes in endless inputs, so comparing one pins nothing.
func (p *program) pinned(found pin) []pin {
	subject := p.resolve(found.subject)
	name := strings.ToLower(subject.Text + method(subject))
	switch {
	case len(found.options) == 0 || subject.Is(syntax.OpUnary, "typeof"):
		return nil
	case slices.ContainsFunc(p.reach(subject), isDigest):
		if found.how = byHash; len(found.options[0]) != 1 || len(found.options[0][0].text) < 4 || !strings.ContainsAny(found.options[0][0].text, "123456789") {
			return nil
		}
	case subject.Is(syntax.OpBinary, "%", "&", "/", "//", ">>") || among(name, "month day hour weekday major minor"):
		return nil
	case among(name, "len length size count"):
		found.how = byLength
	}
	return []pin{found}
}

func isDigest(t *syntax.Term) bool {
	return t.Op == syntax.OpCall && t.Kid(0).Any(func(part *syntax.Term) bool {
		return part.Op != syntax.OpString && slices.ContainsFunc(words(part.Text), func(w string) bool {
			return among(strings.TrimRight(w, "0123456789"), "hash hasher md sha crc adler fnv digest hexdigest checksum fingerprint")
		})
	})
}
