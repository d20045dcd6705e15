package testdiff

import (
	"cmp"
	"slices"
	"sort"
	"strings"

	"gateloop/evidence/syntax"
)

// side is the changed test files before, or after, the change.
type side struct {
	files   []*file
	helpers map[string]*unit
}

type file struct {
	path  string
	src   string
	lang  syntax.Language
	side  *side
	root  *node
	docs  bool // src is made of the examples in a Rust file's documentation
	units []*unit
	setup []*node // statements outside all functions
	lines []int   // offsets of the line breaks
}

func (f *file) isScript() bool        { return f.lang == syntax.JavaScript || f.lang == syntax.TypeScript }
func (f *file) isJava() bool          { return f.lang == syntax.Java }
func (f *file) assertIsKeyword() bool { return f.lang == syntax.Python || f.isJava() }

func (f *file) line(offset int) int {
	if f.lines == nil {
		for i := range len(f.src) {
			if f.src[i] == '\n' {
				f.lines = append(f.lines, i)
			}
		}
	}
	return 1 + sort.SearchInts(f.lines, offset)
}

// quote returns the whole lines that hold ts.
func (f *file) quote(ts tokens) string {
	if len(ts) == 0 {
		return ""
	}
	start := strings.LastIndexByte(f.src[:ts[0].start], '\n') + 1
	end := max(start, ts[len(ts)-1].end)
	rest, _, _ := strings.Cut(f.src[end:], "\n")
	return f.src[start:end] + rest
}

type role uint8

const (
	frame  role = iota // a file, class or suite
	test               // a function that the runner calls
	helper             // any other function
)

// A unit is a function of a test file, or what is around its functions.
type unit struct {
	file    *file
	role    role
	path    []string // the names of the frames around it, then its own
	node    *node    // with its decorators
	body    *node
	params  tokens
	marks   []tokens // decorators, attributes, and a script test's own call
	method  bool
	focused bool
	parent  bool // of subtests
	scope   *scope
	route   route
	walked  bool
	claims  []*claim
	flow    *flow
	words   map[string]bool
}

func (u *unit) name() string    { return strings.Join(u.path, " > ") }
func (u *unit) templated() bool { return containsAny(u.name(), "${", "%s") }

func (u *unit) ownName() string {
	if len(u.path) == 0 {
		return ""
	}
	return u.path[len(u.path)-1]
}

func (u *unit) line() int {
	if name := u.node.child("name"); name != nil {
		return u.file.line(name.start)
	}
	return u.file.line(u.node.start)
}

func (u *unit) source() string { return u.file.quote(u.node.tokens) }

// read finds the units of all files, and then their claims, since a test may call a helper that comes later.
func (s *side) read() {
	s.helpers = map[string]*unit{}
	for _, f := range s.files {
		f.side = s
		top := &unit{file: f, node: f.root, body: f.root}
		f.units = append(f.units, top)
		top.walk()
	}
	for _, f := range s.files {
		for i := 0; i < len(f.units); i++ { // walking finds more
			f.units[i].walk()
		}
	}
}

func (u *unit) walk() *unit {
	if u.walked {
		return u
	}
	u.walked = true
	w := &walk{u.file, u, u.scope.inner()}
	if u.role == helper {
		w.scope.declare(u.params, &flow{})
	}
	r := u.route
	for _, mark := range u.marks {
		r = r.plus(w.marked(mark))
	}
	first := len(u.file.units)
	left := w.node(u.body, r)
	if u.role == frame {
		for _, inner := range u.file.units[first:] { // these reach back to the tests above them
			inner.route[swallowed] = max(inner.route[swallowed], left[swallowed])
			inner.route[skipped] = max(inner.route[skipped], left[skipped])
		}
	}
	if u.role != test {
		return u
	}
	if output, ok := exampleOutput(u.source()); ok && strings.HasPrefix(u.ownName(), "Example") {
		w.expand(claim{assertion: assertion{strength: exact}, source: u.node.tokens, route: r}, flow{values: strings.Split(output, "\n")}, flow{})
	}
	if len(u.claims) == 0 && !u.parent && u.body != nil {
		// A test with no assertion still claims that its calls do not crash.
		all := w.scope.flowOf(u.body.tokens)
		r[skipped], r[platformSkip] = r[skipped]+left[skipped], r[platformSkip]+left[platformSkip]
		w.expand(claim{assertion: assertion{strength: smoke}, source: u.node.tokens, route: r}, flow{}, *all)
	}
	return u
}

// definition records n if it defines a function, class or module.
func (w *walk) definition(n *node, marks []*node, r route) bool {
	whole := n
	if n.shape == decorated {
		marks, n = n.find(decorator), n.child("definition")
		marks = slices.DeleteFunc(marks, func(m *node) bool { return n == nil || m.start > n.start })
	} else if len(marks) > 0 {
		whole = &node{start: marks[0].start, end: n.end, kids: n.kids}
		for _, mark := range marks {
			whole.tokens = append(whole.tokens, mark.tokens...)
		}
		whole.tokens = append(whole.tokens, n.tokens...)
	}
	if n == nil {
		return false
	}
	name := n.childTokens("name").at(0).text
	if n.shape == plain { // a function in a variable, or an exported one
		closures := n.find(function)
		if len(closures) != 1 || len(without(n.tokens, closures).bare()) != len(n.before(closures[0])) {
			return false
		}
		head := n.before(closures[0])
		if n, name = closures[0], closures[0].childTokens("name").at(0).text; head.at(len(head)-1).is("=", ":=") && !head.has(".") {
			name = head.at(len(head) - 2).text
		} else if !head.at(0).is("export") {
			return false
		}
	}
	if n.shape != function && n.shape != container || name == "" && n.shape == function {
		return false
	}
	u := w.newUnit(helper, name, whole, n, r)
	if w.file.isJava() {
		marks = slices.DeleteFunc(n.find(decorator), func(m *node) bool { return u.body != nil && m.start > u.body.start })
	}
	for _, mark := range marks {
		u.marks = append(u.marks, mark.tokens)
	}
	switch {
	case n.shape == container:
		u.role = frame
		u.walk()
	case w.unit.role == frame && w.file.isTest(name, u):
		u.role = test
	default:
		u.route = route{}
		u.method = n.tokens.at(1).is("(") && w.file.lang == syntax.Go || w.file.lang == syntax.Python && len(w.unit.path) > 0
		w.scope.vars[name] = &flow{helper: u}
		if w.unit.role == frame {
			w.file.side.helpers[name] = u
		}
	}
	return true
}

func (w *walk) newUnit(role role, name string, whole, fn *node, r route) *unit {
	u := &unit{file: w.file, role: role, path: append(slices.Clip(w.unit.path), name), node: whole, body: fn.child("body"), scope: w.scope, route: r}
	head := fn.before(u.body)
	head = head[len(fn.before(cmp.Or(fn.child("name"), &node{}))):]
	if open := head.index("("); open >= 0 && fn.shape == function {
		for _, param := range head[open+1 : head.closer(open)].split(",") {
			u.params = append(u.params, param[0])
			if param[0].nesting() > 0 || w.file.isJava() || param[0].is("#") {
				u.params = append(u.params, param[1:]...)
			}
		}
	} else if fn.shape == function {
		u.params = head
	}
	w.file.units = append(w.file.units, u)
	return u
}

func (f *file) isTest(name string, u *unit) bool {
	switch f.lang {
	case syntax.Go:
		return hasAnyPrefix(name, "Test", "Fuzz", "Example") && name != "TestMain"
	case syntax.Python:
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
		hasAnyPrefix(c.root(), "DisabledOn", "EnabledOn", "DisabledIf", "EnabledIf"):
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
