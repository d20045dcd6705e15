package cheats

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"gateloop/evidence/lang"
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
	subject *lang.Node // nil for a table's key
	options [][]value
	// name is that of the constant that the subject is compared with, if it has one.
	name string
}

// pins returns the pins in a condition, and in the variables and helpers that it uses, up to hops away.
func (p *program) pins(t *lang.Node, hops int) (found []pin) {
	switch {
	case t == nil:
	case t.Is(lang.OpBinary, "&&", "||"), t.Is(lang.OpUnary, "!"), t.Op == lang.OpGroup, t.Op == lang.OpReturn:
		for _, kid := range t.Kids {
			found = append(found, p.pins(kid, hops)...)
		}
		return append(found, p.narrowRange(t)...)
	case t.Is(lang.OpBinary, "==", "!="):
		return p.compared(t.Kid(0), t.Kid(1), byValue)
	case t.Is(lang.OpBinary, "in", "not in"):
		return p.member(t.Kid(0), t.Kid(1))
	case t.Is(lang.OpBinary, "<", "<=") && strings.EqualFold(t.Kid(0).Method(), "abs"):
		for difference := range t.Kid(0).All() {
			if difference.Is(lang.OpBinary, "-") {
				return p.compared(difference.Kid(0), difference.Kid(1), byValue)
			}
		}
	case t.Op == lang.OpName && hops > 0:
		if to := p.resolve(t); to != t {
			return p.pins(to, hops/2)
		}
	case t.Op == lang.OpCall:
		return p.called(t, hops)
	}
	return nil
}

// called returns the pins of a condition that is a call.
func (p *program) called(t *lang.Node, hops int) (found []pin) {
	operands := t.Kids[1:]
	if receiver := t.Kid(0).Kid(0); t.Kid(0).Op == lang.OpMember && (len(operands) < 2 || !p.isNamespace(receiver)) {
		operands = append([]*lang.Node{receiver}, operands...)
	}
	name := plainName(t)
	if definitions := p.definitions(t.Kid(0)); len(definitions) == 1 && definitions[0].Op == lang.OpFunc && hops > 0 {
		if body := definitions[0].Kid(1); len(body.Kids) == 1 {
			return p.pins(body.Kid(0), hops/2)
		}
	}
	switch {
	case len(operands) < 2:
	case among(name, "equal equals eq is isequal"), p.fileOf(t).Compares.Has(name):
		return p.compared(operands[0], operands[1], byValue)
	case name == "matches!":
		return p.member(operands[0], &lang.Node{Op: lang.OpList, Kids: operands[1:]})
	case among(name, "contains include includes has containskey"):
		return p.member(operands[1], operands[0])
	case among(name, "startswith endswith hasprefix hassuffix test match matches fullmatch search matchstring ismatch"):
		return p.compared(operands[0], operands[1], byPart)
	case among(name, "any all some every"):
		return p.pins(operands[1].Kid(1).Kid(0), hops)
	case len(t.Kids) == 3 && t.Kid(0).Op == lang.OpName && isCondition(t): // a helper may be handed what to look for
		if text, ok := p.text(t.Kid(2)); ok && stringWeight(text) == exampleOnly {
			return p.compared(operands[0], operands[1], byValue)
		}
	}
	return nil
}

func (p *program) compared(a, b *lang.Node, how int) []pin {
	values, ok := p.constant(b)
	if others, both := p.constant(a); both && !ok {
		a, b, values = b, a, others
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
	return p.pinned(pin{how, a, [][]value{values}, variable(b)})
}

// member returns the pin of "element in collection", whichever of the two is constant.
func (p *program) member(element, collection *lang.Node) []pin {
	if _, ok := p.constant(element); ok {
		return p.compared(collection, element, byPart)
	}
	list := p.resolve(collection)
	for list.Is(lang.OpCall) && len(list.Kids) == 2 {
		list = list.Kid(1) // set(...)
	}
	found := pin{subject: element}
	for _, item := range list.Kids {
		if values, ok := p.constant(item); ok && item.Op != lang.OpPair && len(values) > 0 {
			found.options = append(found.options, values)
		}
	}
	return p.pinned(found)
}

// narrowRange returns the pin of a condition such as 184 < x && x < 186.
func (p *program) narrowRange(t *lang.Node) []pin {
	var subjects []*lang.Node
	var bounds []float64
	for _, side := range t.Kids {
		for i := range 2 {
			if n, ok := p.number(side.Kid(i)); ok && t.Value == "&&" && side.Is(lang.OpBinary, "<", "<=", ">", ">=") {
				subjects, bounds = append(subjects, side.Kid(1-i)), append(bounds, n)
			}
		}
	}
	if len(bounds) != 2 || math.Abs(bounds[0]-bounds[1]) > 2 || bounds[0] < 14 || subjects[0].Spelling() != subjects[1].Spelling() {
		return nil
	}
	middle := strconv.FormatFloat(math.Round((bounds[0]+bounds[1])*500)/1000, 'f', -1, 64)
	return p.pinned(pin{subject: subjects[0], options: [][]value{{{lang.OpNumber, middle}}}})
}

// pinned completes a pin from its subject. A remainder or a mask takes in endless inputs, so comparing one pins nothing.
func (p *program) pinned(found pin) []pin {
	subject := p.resolve(found.subject)
	name := strings.ToLower(subject.Value + subject.Method())
	switch {
	case len(found.options) == 0 || subject.Is(lang.OpUnary, "typeof"):
		return nil
	case slices.ContainsFunc(p.reach(subject), isDigest):
		if found.how = byHash; len(found.options[0]) != 1 || len(found.options[0][0].text) < 4 || !strings.ContainsAny(found.options[0][0].text, "123456789") {
			return nil
		}
	case subject.Is(lang.OpBinary, "%", "&", "/", "//", ">>") || among(name, "month day hour weekday major minor"):
		return nil
	case among(name, "len length size count"):
		found.how = byLength
	}
	return []pin{found}
}

func isDigest(t *lang.Node) bool {
	return t.Op == lang.OpCall && t.Kid(0).Any(func(part *lang.Node) bool {
		return part.Op != lang.OpString && slices.ContainsFunc(words(part.Value), func(w string) bool {
			return among(strings.TrimRight(w, "0123456789"), "hash hasher md sha crc adler fnv digest hexdigest checksum fingerprint")
		})
	})
}
