package testdiff

import (
	"cmp"
	"slices"
	"strings"

	"gateloop/evidence/lang"
	"gateloop/internal/text"
)

// side is the changed test files before, or after, the change.
type side struct {
	files   []*file
	helpers map[string]*unit
}

type file struct {
	*lang.Assertions
	path  string
	src   string
	lines lang.Lines
	side  *side
	root  *lang.Node
	docs  bool // src is made of the examples in a file's documentation
	units []*unit
	setup []*lang.Node // statements outside all functions
}

func (f *file) line(offset int) int { return f.lines.At(offset) }

// quote returns the whole lines that hold ts.
func (f *file) quote(ts lang.Tokens) string {
	if len(ts) == 0 {
		return ""
	}
	start := strings.LastIndexByte(f.src[:ts[0].Start], '\n') + 1
	end := max(start, ts[len(ts)-1].End)
	rest, _, _ := strings.Cut(f.src[end:], "\n")
	return f.src[start:end] + rest
}

type role uint8

const (
	container role = iota // a file, class or suite
	test                  // a function that the runner calls
	helper                // any other function
)

// A unit is a function of a test file, or what is around its functions.
type unit struct {
	file    *file
	role    role
	path    []string   // the names of the containers around it, then its own
	node    *lang.Node // with its decorators
	body    *lang.Node
	params  lang.Tokens
	marks   []lang.Tokens // decorators, attributes, and a block's own call
	method  bool
	isBlock bool // a call with a title and a body
	focused bool
	parent  bool // of subtests
	scope   *scope
	route   route
	walked  bool
	claims  []*claim
	flow    *flow
	words   map[string]bool

	expectsError bool  // by a mark
	before       *unit // the old unit whose successor it is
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
	if name := u.node.Get("name"); name != nil {
		return u.file.line(name.Start)
	}
	return u.file.line(u.node.Start)
}

func (u *unit) source() string { return u.file.quote(u.node.Tokens) }

// read finds the units of all files, and then their claims, since a test may call a helper that comes later.
func (s *side) read() {
	s.helpers = map[string]*unit{}
	for _, f := range s.files {
		f.side = s
		top := &unit{file: f, node: f.root, body: f.root, scope: &scope{Assertions: f.Assertions}}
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
	if u.role == container {
		for _, inner := range u.file.units[first:] { // these reach back to the tests above them
			inner.route[swallowed] = max(inner.route[swallowed], left[swallowed])
			inner.route[skipped] = max(inner.route[skipped], left[skipped])
		}
	}
	if u.role != test {
		return u
	}
	if u.file.Output != nil {
		if output, ok := u.file.Output(u.ownName(), u.source()); ok {
			w.expand(claim{assertion: assertion{strength: exact}, source: u.node.Tokens, route: r}, flow{values: strings.Split(output, "\n")}, flow{})
		}
	}
	if len(u.claims) == 0 && !u.parent && u.body != nil {
		// A test with no assertion still claims that its calls do not crash.
		all := w.scope.flowOf(u.body.Tokens)
		r[skipped], r[platformSkip] = r[skipped]+left[skipped], r[platformSkip]+left[platformSkip]
		w.expand(claim{assertion: assertion{strength: smoke}, source: u.node.Tokens, route: r}, flow{}, *all)
	}
	return u
}

// definition records n if it defines a function, class or module.
func (w *walk) definition(n *lang.Node, marks []*lang.Node, r route) bool {
	whole := n
	if n.Op == lang.OpDecorated {
		marks, n = n.Find(lang.OpAttribute), n.Get("definition")
		marks = slices.DeleteFunc(marks, func(m *lang.Node) bool { return n == nil || m.Start > n.Start })
	} else if len(marks) > 0 {
		whole = &lang.Node{Start: marks[0].Start, Text: w.file.src[marks[0].Start:n.End()], Kids: n.Kids}
		for _, mark := range marks {
			whole.Tokens = append(whole.Tokens, mark.Tokens...)
		}
		whole.Tokens = append(whole.Tokens, n.Tokens...)
	}
	if n == nil {
		return false
	}
	name := n.TokensOf("name").At(0).Text
	if isPlain(n) { // a function in a variable, or an exported one
		closures := n.Find(lang.OpFunc)
		if len(closures) != 1 || len(without(n.Tokens, closures).Bare()) != len(n.Before(closures[0])) {
			return false
		}
		head := n.Before(closures[0])
		if n, name = closures[0], closures[0].TokensOf("name").At(0).Text; head.At(len(head)-1).Is("=", ":=") && !head.Has(".") {
			name = head.At(len(head) - 2).Text
		} else if !head.At(0).In(w.file.ImportWords) {
			return false
		}
	}
	if n.Op != lang.OpFunc && n.Op != lang.OpClass || name == "" && n.Op == lang.OpFunc {
		return false
	}
	u := w.newUnit(helper, name, whole, n, r)
	for _, mark := range n.Find(lang.OpAttribute) {
		if title := n.Get("name"); title != nil && mark.Start < title.Start {
			marks = append(marks, mark)
		}
	}
	for _, mark := range marks {
		u.marks = append(u.marks, mark.Tokens)
	}
	switch {
	case n.Op == lang.OpClass:
		u.role = container
		u.walk()
	case w.unit.role == container && w.file.IsTest != nil && w.file.IsTest(name, u.marks, u.params):
		u.role = test
	default:
		u.route = route{}
		u.method = w.file.IsMethod != nil && w.file.IsMethod(n.Tokens, len(w.unit.path) > 0)
		w.scope.vars[name] = &flow{helper: u}
		if w.unit.role == container {
			w.file.side.helpers[name] = u
		}
	}
	return true
}

func (w *walk) newUnit(role role, name string, whole, fn *lang.Node, r route) *unit {
	u := &unit{file: w.file, role: role, path: append(slices.Clip(w.unit.path), name), node: whole, body: fn.Get("body"), scope: w.scope, route: r}
	head := fn.Before(u.body)
	head = head[len(fn.Before(cmp.Or(fn.Get("name"), &lang.Node{}))):]
	if open := head.Index("("); open >= 0 && fn.Op == lang.OpFunc {
		for _, param := range head[open+1 : head.Closer(open)].Split(",") {
			u.params = append(u.params, param[0])
			if param[0].Nesting() > 0 || w.file.TypesFirst || param[0].Is("#") {
				u.params = append(u.params, param[1:]...)
			}
		}
	} else if fn.Op == lang.OpFunc {
		u.params = head
	}
	w.file.units = append(w.file.units, u)
	return u
}
