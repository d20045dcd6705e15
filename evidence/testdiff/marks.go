package testdiff

import (
	"slices"
	"strings"

	"gateloop/evidence/lang"
	"gateloop/trace/text"
)

func (f *file) isTest(name string, u *unit) bool {
	switch f.language {
	case lang.Go:
		return text.HasAnyPrefix(name, "Test", "Fuzz", "Example") && name != "TestMain"
	case lang.Python:
		return strings.HasPrefix(name, "test") && !slices.ContainsFunc(u.marks, func(m tokens) bool { return m.has("fixture") })
	}
	return slices.ContainsFunc(u.marks, isTestMark) || f.isJava() && strings.HasPrefix(name, "test") && len(u.params) == 0
}

func isTestMark(mark tokens) bool {
	return !mark.has("cfg", "cfg_attr") && mark.has("test", "rstest", "test_case", "Test", "ParameterizedTest", "RepeatedTest", "TestFactory")
}

// marked binds the parameters that a decorator supplies, and returns the obstacles that it sets.
func (w *walk) marked(mark tokens) (r route) {
	if mark.at(0).is("#") && mark.opener() > 0 {
		mark = mark[mark.opener()+1 : len(mark)-1]
	}
	c := mark.chain()
	var rows []*row
	switch call := c.callee().last(); {
	case call.name == "parametrize":
		var names tokens
		for _, t := range call.arg(0) {
			for _, name := range strings.FieldsFunc(t.text, func(r rune) bool { return !isWordRune(r) }) {
				names = append(names, token{kind: word, text: name})
			}
		}
		if len(call.arg(1)) == 0 {
			return r
		}
		return w.iterate(names, call.arg(1))
	case oneOf(call.name, "each", "expand", "for"):
		return w.iterate(w.unit.params, call.arg(0))
	case oneOf(call.name, "case", "test_case"):
		rows = []*row{w.scope.rowOf(mark[1:])}
	case oneOf(call.name, "CsvSource", "ValueSource"):
		for i, t := range mark {
			if t.kind == literal {
				rows = append(rows, &row{tokens: mark[i : i+1], key: t.text, values: csvValues(t, call.name == "CsvSource")})
			}
		}
	case c.has("should_panic"), c.has("Test") && mark.has("expected"):
		w.claim(w.unit.node.tokens, []assertion{{operands: joined(mark, w.unit.node.childTokens("body")), raises: true}}, w.unit.route)
		return r.with(swallowed)
	case c.has("cfg") && mark.key() != "cfg\x00test\x00", c.has("cfg_attr") && mark.has("ignore"), mark.has("skipif", "skipIf", "skipUnless", "runIf"),
		text.HasAnyPrefix(c.root(), "DisabledOn", "EnabledOn", "DisabledIf", "EnabledIf"):
		if isPlatform(mark) || mark.has("unix", "feature", "miri") {
			return r.with(platformSkip)
		}
		return r.with(skipped)
	case c.has("skip", "xfail", "expectedFailure", "ignore", "Ignore", "Disabled", "todo", "failing", "fails", "fixme", "xit", "xtest", "xdescribe"),
		c.root() == "pytestmark" && mark.has("skip", "xfail"), c.root() == "__test__" && mark.has("False"):
		return r.with(skipped)
	}
	if len(rows) > 0 && len(w.unit.params) > 0 {
		each := &flow{}
		if known := w.scope.vars[w.unit.params[len(w.unit.params)-1].text]; known != nil {
			each.add(known)
		}
		each.add(&flow{rows: rows})
		w.scope.declare(w.unit.params, each)
	}
	return r
}

func csvValues(t token, split bool) (values []string) {
	if !split {
		return []string{t.text}
	}
	for cell := range strings.SplitSeq(t.text[1:], ",") {
		cell = strings.Trim(cell, " '")
		values = append(values, numberValue(cell), `"`+cell)
	}
	return values
}

// scriptTest records n if it is a call such as test("name", () => {}) or describe.skip("name", function () {}).
func (w *walk) scriptTest(n *node, r route) bool {
	if !w.file.isScript() {
		return false
	}
	c := n.tokens.chain()
	isSuite := oneOf(c.root(), "describe", "suite", "context", "xdescribe", "fdescribe") || c.root() == "test" && c.has("describe")
	isTest := oneOf(c.root(), "test", "it", "specify", "xit", "fit", "xtest") || len(c) > 1 && c[1].name == "test" && oneOf(c.root(), "t", "tap")
	args := c.last().args
	if !isSuite && !isTest || len(args) == 0 || c.has("before", "after", "beforeEach", "afterEach", "beforeAll", "afterAll") {
		return false
	}
	fn := &node{}
	if closures := n.find(function); len(closures) > 0 {
		fn = closures[len(closures)-1]
	} else if !args[0][0].isString() {
		return false
	}
	name := "${}"
	if len(args[0]) == 1 && args[0][0].isString() {
		name = args[0][0].text[1:]
	}
	u := w.newUnit(test, name, n, fn, r)
	w.unit.parent = true
	if isSuite {
		u.role = frame
	}
	u.marks = []tokens{n.tokens[:max(0, n.tokens.bare().opener())]}
	u.focused = c.has("only", "fit", "fdescribe")
	if options := c.last().arg(1); options.at(0).is("{") && len(args) > 2 {
		for _, option := range options[1 : len(options)-1].split(",") {
			switch {
			case option.has("false") && len(option) == 3:
			case option[0].is("only"):
				u.focused = true
			case option[0].is("skip", "todo") && isPlatform(option):
				u.route[platformSkip]++
			case option[0].is("skip", "todo"):
				u.route[skipped]++
			}
		}
	}
	if u.body == nil && len(args) > 1 { // the body is a function with a name
		if f := w.scope.lookup(args[len(args)-1][0].text); f != nil && f.helper != nil {
			u.body = f.helper.body
		}
	}
	return true
}
