package testdiff

import (
	"cmp"
	"slices"
	"sort"
	"strings"

	"gateloop/evidence/lang"
	"gateloop/trace/text"
)

// side is the changed test files before, or after, the change.
type side struct {
	files   []*file
	helpers map[string]*unit
}

type file struct {
	path     string
	src      string
	language lang.Name
	side     *side
	root     *node
	docs     bool // src is made of the examples in a Rust file's documentation
	units    []*unit
	setup    []*node // statements outside all functions
	lines    []int   // offsets of the line breaks
}

func (f *file) isScript() bool        { return f.language == lang.JavaScript || f.language == lang.TypeScript }
func (f *file) isJava() bool          { return f.language == lang.Java }
func (f *file) assertIsKeyword() bool { return f.language == lang.Python || f.isJava() }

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
func (u *unit) templated() bool { return text.ContainsOneOf(u.name(), "${", "%s") }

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
		u.method = n.tokens.at(1).is("(") && w.file.language == lang.Go || w.file.language == lang.Python && len(w.unit.path) > 0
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
