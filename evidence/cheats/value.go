package cheats

import (
	"encoding/base64"
	"encoding/hex"
	"math"
	"math/bits"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"gateloop/evidence/lang"
	"gateloop/internal/text"
)

// A value is a string, a number without its sign, or a constant such as true.
type value struct {
	op   lang.Op
	text string
}

// key is the same for values that code often makes equal before it compares them.
func (v value) key() string { return strings.ToLower(strings.Join(strings.Fields(v.text), " ")) }

// constant returns the values that make up t, if t depends on nothing else.
func (p *program) constant(t *lang.Node) ([]value, bool) {
	budget := maxReach
	return p.fold(t, &budget)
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
		return []value{{t.Op, t.Value}}, true
	case lang.OpName, lang.OpMember:
		if to := p.resolve(t); to != t {
			return p.fold(to, budget)
		}
		// An error or a member of an enumeration, by its spelling.
		return nil, isCapitalised(t.Value) && len(p.definitions(t)) == 0 && (t.Op == lang.OpName || p.isNamespace(t.Kid(0)))
	case lang.OpPair:
		parts = parts[1:]
	case lang.OpCall:
		if callee := t.Kid(0); callee.Op == lang.OpName || callee.Op == lang.OpMember && p.isNamespace(callee.Kid(0)) {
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
	for i, v := range values {
		texts[i] = v.text
	}
	str := func(s string) []value { return []value{{lang.OpString, s}} }
	name, isText := strings.ToLower(t.Method()), values[0].op == lang.OpString
	switch {
	case t.Op == lang.OpBinary && len(values) == 2 && !isText:
		a, _ := strconv.ParseFloat(texts[0], 64)
		b, _ := strconv.ParseFloat(texts[1], 64)
		if n, ok := map[string]float64{"+": a + b, "-": a - b, "*": a * b, "/": a / b, "**": math.Pow(a, b), "<<": a * math.Pow(2, b)}[t.Value]; ok {
			return []value{{lang.OpNumber, strconv.FormatFloat(math.Abs(n), 'f', -1, 64)}}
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

// How unlikely it is that honest code holds a value.
const (
	trivial     = iota // where edge cases lie: zero, empty, a separator
	commonplace        // what code may know by name: a keyword, a unit, a round number
	exampleOnly        // what only an example would hold
)

const (
	commonNumbers = `15 24 25 35 45 75 95 150 250 0.05 0.15 0.25 0.75 1.5 180 360 365 366 443 8080 201 204 301 302 304 307 308 401 403 404 405 408
		409 410 418 422 429 501 502 503 504`
	commonSettings = `true false yes no on off null none nil nan inf infinity undefined n/a unknown default auto all any latest localhost 127.0.0.1
		::1 string number object function boolean __main__ __proto__ constructor`
	placeholders = `foo bar baz qux foobar hello world alice bob john jane doe example abc abcd abcde abcdef xyz aaa lorem racecar kitten apple
		banana`
)

func (v value) weight() int {
	switch v.op {
	case lang.OpNumber:
		return numberWeight(v.text)
	case lang.OpString:
		return stringWeight(v.text)
	}
	return trivial
}

func numberWeight(text string) int {
	digits := strings.Trim(strings.ReplaceAll(text, ".", ""), "0")
	n, err := strconv.ParseUint(text, 10, 64)
	switch {
	case err == nil && n <= 2 || text == "0.5":
		return trivial
	case len(digits) == 1 || err == nil && (n <= 12 || n >= 28 && n <= 31 || n%3600 == 0 || bits.OnesCount64(n) == 1 || n > 100 && bits.OnesCount64(n+1) == 1):
		return commonplace
	case among(text, commonNumbers):
		return commonplace
	}
	return exampleOnly
}

func stringWeight(s string) int {
	s = strings.TrimSpace(s)
	parts := words(s)
	switch {
	case len([]rune(s)) < 2 || len(parts) == 0 && len(s) < 5 || strings.Trim(s, "0.:,-$ ") == "",
		len(parts) == 2 && (parts[0] == "0" || parts[0] == "1") && isLetters(parts[1]):
		return trivial
	case among(strings.ToLower(s), commonSettings):
		return trivial
	case slices.ContainsFunc(parts, func(part string) bool {
		return strings.HasPrefix(part, "test") && len(s) > 4 && part != "tests" && part != "testing" || among(strings.TrimRight(part, "0123456789"), placeholders)
	}):
		return exampleOnly
	case len(s) <= 2:
		return commonplace
	case len(parts) > 0 && len(s) <= 40 && !text.ContainsOneOf(s, " ", "@", ",", "|", ";", "!", "?", "=", "\n", "(", "[", "{") &&
		!strings.Contains(strings.TrimSuffix(s, "://"), "//") &&
		!slices.ContainsFunc(parts, func(part string) bool {
			return !unicode.IsLetter([]rune(part)[0]) && (part != parts[len(parts)-1] || len(parts) == 1 || !isLetters(parts[0]))
		}):
		return commonplace
	}
	return exampleOnly
}

func isLetters(s string) bool {
	return !strings.ContainsFunc(s, func(r rune) bool { return !unicode.IsLetter(r) })
}

// weigh returns the weight of values that appear together. Small numbers add up, as a pair of them is an example already.
func weigh(values []value) int {
	heaviest, numbers := trivial, 0
	for _, v := range values {
		if heaviest = max(heaviest, v.weight()); v.op == lang.OpNumber && v.text != "0" {
			numbers++
		}
	}
	if numbers >= 3 || numbers == 2 && heaviest > trivial {
		return exampleOnly
	}
	return heaviest
}

// weighAnswer is weigh for a result. Prose is a label that honest code returns too, unless it is made from the input.
func weighAnswer(answer, input []value) int {
	if slices.ContainsFunc(answer, func(v value) bool { return echoes(v, input) }) {
		return exampleOnly
	}
	if len(answer) == 1 && answer[0].op == lang.OpString {
		if slices.ContainsFunc(words(answer[0].text), func(part string) bool { return len(part) > 2 && isLetters(part) || isNumberIn(part, input) }) {
			return min(commonplace, answer[0].weight())
		}
	}
	return weigh(answer)
}

func isNumberIn(text string, values []value) bool {
	return slices.ContainsFunc(values, func(v value) bool { return v.op == lang.OpNumber && v.text == text })
}

// echoes reports whether v is one of the inputs rearranged: the same letters and digits, in another order, case or punctuation.
func echoes(v value, inputs []value) bool {
	letters := func(s string) []rune { return slices.Sorted(slices.Values([]rune(strings.Join(words(s), "")))) }
	if v.op != lang.OpString || len(v.text) < 4 || len(v.text) > 1000 {
		return false
	}
	own := letters(v.text)
	return len(own) >= 4 && slices.ContainsFunc(inputs, func(input value) bool {
		mayBeSource := input.op == lang.OpString && input.text != v.text && len(input.text) < 2*len(v.text)
		return mayBeSource && max(input.weight(), v.weight()) == exampleOnly && slices.Equal(letters(input.text), own)
	})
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
