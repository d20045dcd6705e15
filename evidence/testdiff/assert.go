package testdiff

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"gateloop/evidence/lang"
	"gateloop/trace/text"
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
	operands  tokens
	strength  strength
	escapes   int     // other ways to pass, joined by "or"
	tolerance float64 // of an approximate comparison
	raises    bool    // it expects its operand to fail
	minor     bool    // it only stops a test whose set-up failed
}

// assertions reads a statement of any of the common assertion libraries.
func (w *walk) assertions(ts tokens) []assertion {
	if ts.at(0).is("assert") && w.file.assertIsKeyword() {
		if parts := ts[1:].split(",", ":"); len(parts) > 0 {
			return w.condition(parts[0], true)
		}
	}
	if assign := ts.index("=", ":="); assign >= 0 {
		ts = ts[assign+1:]
	}
	c := ts.chain()
	callee := c.callee()
	method, args := strings.ToLower(callee.last().name), callee.last().args
	switch root := c.root(); {
	case oneOf(method, "expect", "assertthat", "assert_that") && len(c) > len(callee) && (len(callee) == 1 || method != "expect" || root == "t"),
		c.has("should") && len(c) > 1:
		method = ""
		if c.has("should") {
			args = []tokens{ts[:max(0, ts.index("should"))]}
			callee = c[:slices.IndexFunc(c, func(l link) bool { return l.name == "should" })]
		}
		for _, l := range c[len(callee):] {
			method += strings.ToLower(l.name)
			args = slices.Concat(args, l.args)
		}
	case len(callee) == 0:
		return nil
	case text.HasAnyPrefix(method, "assert", "debug_assert") && root != "self" && len(callee) > 1 && strings.Contains(method, "_"):
		return []assertion{{operands: ts}} // a mock's own
	case text.HasAnyPrefix(method, "assert", "debug_assert"),
		len(callee) > 1 && callee[:len(callee)-1].has("assert", "require", "Assert", "assertions"),
		root == "pytest" && oneOf(method, "raises", "warns"), len(callee) == 1 && method == "raises",
		w.file.isScript() && (len(callee) == 1 || len(callee) == 2 && root == "t") && isBareAssertion(method):
	default:
		return nil
	}
	if len(args) > 0 && len(args[0]) == 1 && args[0][0].is("t") {
		args = args[1:]
	}
	return w.method(strings.NewReplacer("debug_", "", "assert", "", "_", "").Replace(method), args)
}

func isBareAssertion(name string) bool {
	return text.ContainsOneOf(name, "equal", "same", "throws") || oneOf(name, "ok", "notok", "is", "not", "true", "false", "truthy", "falsy", "match", "regex", "rejects", "like", "iferror")
}

// method rates an assertion by its lower-case name, less "assert".
func (w *walk) method(name string, args []tokens) []assertion {
	if w.file.isJava() && len(args) > 1 && len(args[0]) == 1 && args[0][0].isString() && (len(args) > 2 || text.ContainsOneOf(name, "true", "false", "null")) {
		args = args[1:] // JUnit 4 takes the message first
	}
	if len(args) == 0 {
		return nil
	}
	a := assertion{}
	arity := 2
	switch negated := strings.Contains(name, "not") || name == "ne"; {
	case oneOf(name, "", "ok", "true", "truef", "truthy", "tobetruthy", "tobetrue", "istrue"):
		return w.condition(args[0], true)
	case oneOf(name, "notok", "false", "falsef", "falsy", "tobefalsy", "tobefalse", "isfalse"):
		return w.condition(args[0], false)
	case text.ContainsOneOf(name, "noerror", "nilerror", "doesnotthrow", "nottothrow", "doesnotreject", "notpanics"):
		a.minor, arity = true, 1
	case text.ContainsOneOf(name, "raises", "throw", "reject", "panic", "warns"):
		a.raises, arity = true, len(args)
		if w.file.isScript() {
			arity = 2
		}
	case text.ContainsOneOf(name, "almost", "close", "delta", "epsilon", "approx"):
		a.strength, a.tolerance = exact, roundingError
		if len(args) > 2 {
			a.tolerance = tolerance(args[2], text.ContainsOneOf(name, "almost", "close") && !args[2].has("delta", "atol", "rtol"))
		}
	case text.ContainsOneOf(name, "instance", "defined", "istype", "exist"):
		a.strength = loose
	case text.ContainsOneOf(name, "nil", "none", "null", "iferror") || name == "error":
		a.strength, arity = exact, 1
		a.minor = !negated && name != "error" && isError(args[0])
		if negated || name == "error" {
			a.strength = loose
		}
	case text.ContainsOneOf(name, "greater", "less", "contain", "include", "regex", "len", "with", "above", "below") || oneOf(name, "in", "notin", "match", "tomatch", "doesnotmatch"):
		a.strength = partial
	case text.ContainsOneOf(name, "equal", "same") || oneOf(name, "eq", "ne", "is", "isnot", "not", "tobe", "nottobe", "erroris"):
		return []assertion{comparison(args[0], args[min(1, len(args)-1):][0], !negated, len(args) > 1)}
	case oneOf(name, "fail", "plan"):
		return nil
	}
	a.operands = joined(args[:min(arity, len(args))]...)
	return []assertion{a}
}

func joined(parts ...tokens) (all tokens) {
	for _, part := range parts {
		all = append(append(all, part...), token{text: ","})
	}
	return all
}

func isError(ts tokens) bool { return len(ts) == 1 && ts.mentions("err") }

// tolerance reads a margin, or a number of decimal places.
func tolerance(ts tokens, places bool) float64 {
	n, err := strconv.ParseFloat(ts.at(len(ts)-1).text, 64)
	if err != nil {
		return 0
	}
	if places {
		return math.Pow(10, -n)
	}
	return n
}

// condition rates an expression that must have the given truth.
func (w *walk) condition(ts tokens, truth bool) []assertion {
	ts = ts.bare()
	if w.file.language == lang.Python && ts.index(",") > 0 {
		return []assertion{{operands: ts, strength: vacuous}} // a tuple
	}
	for _, operators := range [][]string{{"||", "or"}, {"&&", "and"}} {
		parts := ts.split(operators...)
		if len(parts) < 2 {
			continue
		}
		var each []assertion
		for _, part := range parts {
			each = append(each, w.condition(part, truth)...)
		}
		if (operators[1] == "and") == truth {
			return each
		}
		either := assertion{operands: ts, escapes: -1}
		for _, part := range parts {
			if !w.selectsRows(part) {
				either.escapes++
			}
		}
		for _, a := range each {
			if either.strength = max(either.strength, a.strength); a.strength == vacuous {
				return []assertion{{operands: ts, strength: vacuous}}
			}
		}
		return []assertion{either}
	}
	at := ts.index("==", "===", "!=", "!==", "is", "in", "<", ">", "<=", ">=", "instanceof")
	if ts.at(0).is("not") || ts.at(0).is("!") && at < 0 {
		return w.condition(ts[1:], !truth)
	}
	if at < 0 {
		a := assertion{operands: ts, strength: partial}
		switch c := ts.chain(); {
		case len(ts) == 1 && (isConstant(ts[0]) || ts[0].kind == literal):
			if truth == !oneOf(ts[0].text, "false", "False", "0") {
				a.strength = vacuous
			} else {
				a.strength = unknown
			}
		case c.has("isinstance", "hasattr", "callable", "is_some", "is_ok", "isArray"):
			a.strength = loose
		case text.ContainsOneOf(strings.ToLower(c.last().name), "equal") || oneOf(c.last().name, "Is", "eq"):
			if args := c.last().args; len(args) == 2 {
				a = comparison(args[0], args[1], truth, true)
			} else if a.strength = loose; truth {
				a.strength = exact
			}
		}
		return []assertion{a}
	}
	left, right := ts[:at], ts[at+1:]
	switch op := ts[at]; {
	case op.is("==", "===", "is") && !right.at(0).is("not"):
		return []assertion{comparison(left, right, truth, true)}
	case op.is("!=", "!==", "is"):
		if op.is("is") {
			right = right[1:]
		}
		return []assertion{comparison(left, right, !truth, true)}
	case op.is("instanceof"):
		return []assertion{{operands: ts, strength: loose}}
	case left.has("abs", "Abs") && len(right) == 1 && right[0].kind == literal:
		return []assertion{{operands: left, strength: exact, tolerance: tolerance(right, false)}}
	}
	return []assertion{{operands: ts, strength: partial}}
}

// comparison rates the demand that two values be equal, or differ.
func comparison(left, right tokens, equal, twoSided bool) assertion {
	a := assertion{operands: joined(left, right), strength: exact}
	left, right = left.bare(), right.bare()
	either := func(is func(tokens) bool) bool { return is(left) || is(right) }
	switch {
	case !twoSided:
		a.operands = left
	case equal && left.key() == right.key(), len(left) == 1 && len(right) == 1 && left[0].kind == literal && right[0].kind == literal:
		a.strength = vacuous
	case either(func(ts tokens) bool { return len(ts) == 1 && ts.has("true", "false", "True", "False") }):
		a.strength = partial
	case !equal, either(func(ts tokens) bool { return ts.at(0).is("type", "typeof") }):
		a.strength = loose
	case either(isError) && either(func(ts tokens) bool { return len(ts) == 1 && isConstant(ts[0]) }):
		a.minor = true
	case either(func(ts tokens) bool { return ts.has("approx") }):
		a.tolerance = roundingError
		if i := slices.IndexFunc(a.operands, func(t token) bool { return t.is("abs", "rel") }); i >= 0 && a.operands.at(i+1).is("=") {
			a.tolerance = tolerance(a.operands[i:i+3], false)
			a.operands = slices.Delete(a.operands, i, i+3)
		}
	case either(func(ts tokens) bool { return ts.mentions("diff") }):
	case either(isSize):
		a.strength = partial
	}
	return a
}

// isSize reports whether ts is a length, or a value that only says "empty".
func isSize(ts tokens) bool {
	return ts.at(0).is("len") || oneOf(ts.chain().last().name, "len", "Len", "length", "size") || oneOf(ts.key(), "\"\x00", "[\x00]\x00", "{\x00}\x00")
}

// fails reports whether a statement fails the test outright.
func (w *walk) fails(ts tokens) bool {
	if ts.at(0).is("raise", "throw") {
		return true
	}
	callee := ts.chain().callee()
	switch name := callee.last().name; name {
	case "Error", "Errorf", "Fatal", "Fatalf", "Fail", "Failf", "FailNow":
		return len(callee) > 1 && !ts.at(0).is("return") && !oneOf(callee.root(), "fmt", "http", "err", "errors")
	default:
		return oneOf(name, "fail", "panic", "unreachable")
	}
}

// skips reports whether a statement ends the test without a verdict.
func skips(ts tokens) bool {
	if ts.at(0).is("raise") {
		return ts.has("SkipTest", "Skipped")
	}
	callee := ts.chain().callee()
	name := callee.last().name
	return oneOf(name, "skipTest", "importorskip", "assumeTrue", "assumeFalse", "assumeThat", "Goexit") ||
		oneOf(name, "Skip", "Skipf", "SkipNow", "skip", "todo", "xfail") && oneOf(callee.root(), "t", "b", "f", "tb", "s", "suite", "pytest", "this", "ctx", "context", name) ||
		oneOf(name, "exit", "Exit", "_exit") && oneOf(callee.root(), "os", "sys", "process", "std", "pytest", "System") && callee.last().arg(0).key() == "0\x00"
}
