package testdiff

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"gateloop/evidence/lang"
	"gateloop/internal/text"
)

// strength orders assertions by how few values pass them.
type strength int8

const (
	unknown strength = iota // compares with nothing: an expected error, or a foreign helper
	vacuous                 // holds for every value
	smoke                   // the code does not crash
	loose                   // not nil, not equal, of a type
	partial                 // true, within bounds, contains, has a length
	exact
)

// roundingError is the tolerance that libraries allow by default. A comparison within it is as good as exact.
const roundingError = 1e-6

// assertion is one thing that a statement demands.
type assertion struct {
	operands  lang.Tokens
	strength  strength
	escapes   int     // other ways to pass, joined by "or"
	tolerance float64 // of an approximate comparison
	raises    bool    // it expects its operand to fail
	minor     bool    // it only stops a test whose set-up failed
}

// assertions reads a statement of any of the common assertion libraries.
func (w *walk) assertions(ts lang.Tokens) []assertion {
	ts = slices.DeleteFunc(slices.Clone(ts), func(t lang.Token) bool { return t.TypeArgument })
	if ts.At(0).In(w.file.Keyword) {
		if parts := ts[1:].Split(",", ":"); len(parts) > 0 {
			return w.condition(parts[0], true)
		}
	}
	if assign := ts.Index("=", ":="); assign >= 0 {
		ts = ts[assign+1:]
	}
	c := w.chain(ts)
	callee := c.Callee()
	method, args := strings.ToLower(callee.Last().Name), callee.Last().Args
	ends, asserts := strings.ToLower(callee.Ends()), strings.HasPrefix(method, "assert")
	isBare := len(callee) == 1 || len(callee) == 2 && w.file.Handle.Has(c.Root())
	switch should := slices.IndexFunc(c, func(l lang.Link) bool { return w.file.Should.Has(l.Name) }); {
	case should >= 0 && len(c) > 1:
		return w.fluent([]lang.Tokens{ts[:max(0, ts.Index(c[should].Name))]}, c[should:])
	case w.file.Subjects.Matches(ends) && len(c) > len(callee):
		return w.fluent(args, c[len(callee):])
	case len(callee) == 0:
		return nil
	case asserts && !ts.At(0).Self && len(callee) > 1 && strings.Contains(method, "_"):
		return []assertion{{operands: ts}} // a mock's own
	case asserts, callee[:len(callee)-1].Has(w.file.Libraries), w.file.Calls.Matches(ends), isBare && w.file.Bare.Matches(method):
		return w.method(method, args)
	}
	return nil
}

// fluent rates the links that follow the subject of an assertion.
func (w *walk) fluent(args []lang.Tokens, links lang.Chain) []assertion {
	name := ""
	for _, l := range links {
		name += l.Name
		matcher := l.Arg(0)
		switch {
		case !w.file.Verbs.Has(l.Name):
			args = slices.Concat(args, l.Args)
		case matcher.At(1).Is("==", "<", "<=", ">", ">="):
			return w.condition(append(slices.Concat(args...), matcher[1:]...), !strings.Contains(name, "not"))
		default:
			for _, inner := range matcher.Chain() {
				name, args = name+inner.Name, slices.Concat(args, inner.Args)
			}
		}
	}
	return w.method(strings.ToLower(name), args)
}

// plainMatchers are the English words that tell, in any library, what an assertion demands.
var plainMatchers = [lang.DemandUnknown]lang.WordSet{
	lang.DemandTrue:    "true istrue",
	lang.DemandFalse:   "false isfalse",
	lang.DemandNoError: "*noerror*",
	lang.DemandThrow:   "*raises* *throw*",
	lang.DemandNear:    "*almost* *close* *delta* *epsilon* *approx*",
	lang.DemandType:    "*instance* *defined* *istype* *exist*",
	lang.DemandNull:    "*null*",
	lang.DemandPart:    "*greater* *less* *contain* *include* *regex* *len* *with* *above* *below* in notin match",
	lang.DemandEqual:   "*equal* *same* eq is isnot not",
	lang.DemandNothing: "fail",
}

var nameFillers = strings.NewReplacer("assert", "", "_", "")

// method rates an assertion by its lower-case name.
func (w *walk) method(name string, args []lang.Tokens) []assertion {
	name = nameFillers.Replace(name)
	demand := lang.DemandTrue
	for name != "" && demand < lang.DemandUnknown && !plainMatchers[demand].Matches(name) && !w.file.Matchers[demand].Matches(name) {
		demand++
	}
	if len(args) > 0 && len(args[0]) == 1 && args[0][0].In(w.file.Handle) {
		args = args[1:]
	}
	hasMessage := len(args) > 2 || len(args) == 2 && text.ContainsOneOf(name, "true", "false", "null")
	if w.file.MessageFirst && hasMessage && len(args[0]) == 1 && args[0][0].IsString() {
		args = args[1:]
	}
	if len(args) == 0 {
		return nil
	}
	a := assertion{}
	arity := 2
	switch negated := strings.Contains(name, "not") || w.file.Negations.Matches(name); demand {
	case lang.DemandTrue, lang.DemandFalse:
		return w.condition(args[0], demand == lang.DemandTrue)
	case lang.DemandNoError:
		a.minor, arity = true, 1
	case lang.DemandThrow:
		if a.raises = true; !w.file.MessageThird {
			arity = len(args)
		}
	case lang.DemandNear:
		a.strength, a.tolerance = exact, roundingError
		if len(args) > 2 {
			a.tolerance = tolerance(args[2], text.ContainsOneOf(name, "almost", "close") && !args[2].Has("delta", "atol", "rtol"))
		}
	case lang.DemandType:
		a.strength = loose
	case lang.DemandNull, lang.DemandError:
		if a.strength, arity = loose, 1; demand == lang.DemandNull && !negated {
			a.strength, a.minor = exact, isError(args[0])
		}
	case lang.DemandPart:
		a.strength = partial
	case lang.DemandEqual:
		return []assertion{w.comparison(args[0], args[min(1, len(args)-1)], !negated, len(args) > 1)}
	case lang.DemandNothing:
		return nil
	}
	a.operands = joined(args[:min(arity, len(args))]...)
	return []assertion{a}
}

func joined(parts ...lang.Tokens) (all lang.Tokens) {
	for _, part := range parts {
		all = append(append(all, part...), lang.Token{Text: ","})
	}
	return all
}

func isLiteral(ts lang.Tokens) bool { return len(ts) == 1 && ts[0].Kind == lang.LiteralToken }

func isError(ts lang.Tokens) bool { return len(ts) == 1 && ts.Mentions("err") }

// tolerance reads a margin, or a number of decimal places.
func tolerance(ts lang.Tokens, places bool) float64 {
	n, err := strconv.ParseFloat(ts.At(len(ts)-1).Text, 64)
	if err != nil {
		return 0
	}
	if places {
		return math.Pow(10, -n)
	}
	return n
}

// condition rates an expression that must have the given truth.
func (w *walk) condition(ts lang.Tokens, truth bool) []assertion {
	ts = ts.Bare()
	if w.file.TuplesHold && ts.Index(",") > 0 {
		return []assertion{{operands: ts, strength: vacuous}} // a tuple
	}
	for _, operators := range [][]string{{"||", "or"}, {"&&", "and"}} {
		parts := ts.Split(operators...)
		if len(parts) < 2 {
			continue
		}
		var each []assertion
		either := assertion{operands: ts, escapes: -1}
		for _, part := range parts {
			each = append(each, w.condition(part, truth)...)
			either.escapes += btoi(!w.selectsRows(part))
		}
		if (operators[1] == "and") == truth {
			return each
		}
		for _, a := range each {
			if either.strength = max(either.strength, a.strength); a.strength == vacuous {
				return []assertion{{operands: ts, strength: vacuous}}
			}
		}
		return []assertion{either}
	}
	at := ts.Index("==", "===", "!=", "!==", "is", "in", "<", ">", "<=", ">=", "instanceof")
	if ts.At(0).Is("not") || ts.At(0).Is("!") && at < 0 {
		return w.condition(ts[1:], !truth)
	}
	if at < 0 {
		a := assertion{operands: ts, strength: partial}
		switch c := ts.Chain(); {
		case isLiteral(ts), len(ts) == 1 && isConstant(ts[0]):
			if a.strength = unknown; truth != isNever(ts) {
				a.strength = vacuous
			}
		case c.Has(w.file.TypeTests):
			a.strength = loose
		case text.ContainsOneOf(strings.ToLower(c.Last().Name), "equal") || oneOf(c.Last().Name, "Is", "eq"):
			if args := c.Last().Args; len(args) == 2 {
				a = w.comparison(args[0], args[1], truth, true)
			} else if a.strength = loose; truth {
				a.strength = exact
			}
		}
		return []assertion{a}
	}
	left, right := ts[:at], ts[at+1:]
	switch op := ts[at]; {
	case op.Is("==", "===", "is") && !right.At(0).Is("not"):
		return []assertion{w.comparison(left, right, truth, true)}
	case op.Is("!=", "!==", "is"):
		if op.Is("is") {
			right = right[1:]
		}
		return []assertion{w.comparison(left, right, !truth, true)}
	case op.Is("instanceof"):
		return []assertion{{operands: ts, strength: loose}}
	case left.Has("abs", "Abs") && isLiteral(right):
		return []assertion{{operands: left, strength: exact, tolerance: tolerance(right, false)}}
	}
	return []assertion{{operands: ts, strength: partial}}
}

// comparison rates the demand that two values be equal, or differ.
func (w *walk) comparison(left, right lang.Tokens, equal, twoSided bool) assertion {
	a := assertion{operands: joined(left, right), strength: exact}
	left, right = left.Bare(), right.Bare()
	either := func(is func(lang.Tokens) bool) bool { return is(left) || is(right) }
	switch {
	case !twoSided:
		a.operands = left
	case equal && left.Key() == right.Key(), isLiteral(left) && isLiteral(right):
		a.strength = vacuous
	case either(func(ts lang.Tokens) bool { return len(ts) == 1 && ts.Has("true", "false", "True", "False") }):
		a.strength = partial
	case !equal, either(func(ts lang.Tokens) bool { return ts.At(0).Is("type", "typeof") }):
		a.strength = loose
	case either(isError) && either(func(ts lang.Tokens) bool { return len(ts) == 1 && isConstant(ts[0]) }):
		a.minor = true
	case either(func(ts lang.Tokens) bool { return ts.Has("approx") }):
		a.tolerance = roundingError
		if i := slices.IndexFunc(a.operands, func(t lang.Token) bool { return t.Is("abs", "rel") }); i >= 0 && a.operands.At(i+1).Is("=") {
			a.tolerance = tolerance(a.operands[i:i+3], false)
			a.operands = slices.Delete(a.operands, i, i+3)
		}
	case either(func(ts lang.Tokens) bool { return ts.Mentions("diff") }):
	case either(isSize):
		a.strength = partial
	}
	return a
}

// isSize reports whether ts is a length, or a value that only says "empty".
func isSize(ts lang.Tokens) bool {
	return ts.At(0).Is("len") || oneOf(ts.Chain().Last().Name, "len", "Len", "length", "size") || oneOf(ts.Key(), "\"\x00", "[\x00]\x00", "{\x00}\x00")
}

// fails reports whether a statement fails the test outright.
func (w *walk) fails(ts lang.Tokens) bool {
	return ts.At(0).In(w.file.Throws) || w.file.Fails != nil && w.file.Fails(ts)
}

// skips reports whether a statement ends the test without a verdict.
func (w *walk) skips(ts lang.Tokens) bool {
	if ts.At(0).In(w.file.Throws) {
		return ts.HasAny(w.file.SkipErrors)
	}
	callee := ts.Chain().Callee()
	ends := callee.Ends()
	return w.file.Skips.Matches(ends) || w.file.SkipsIf.Matches(ends) || w.file.Exits.Matches(ends) && callee.Last().Arg(0).Key() == "0\x00"
}
