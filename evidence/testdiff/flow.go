package testdiff

import (
	"slices"
	"strings"
	"unicode"

	"gateloop/trace/text"
)

// maxFlow bounds what one variable remembers, so that a long test costs no more than its length.
const maxFlow = 128

// flow is what an expression's value comes from.
type flow struct {
	values []string // literals and named constants
	names  []string // functions, methods and fields
	rows   []*row   // it takes one of these at a time
	table  []*row   // it is a list of these
	helper *unit    // it is this function
}

// row is one case of a table-driven or parametrised test.
type row struct {
	tokens  tokens
	key     string
	values  []string
	label   string // a leading string, which may be only the case's name
	skipped bool
}

func (f *flow) add(other *flow) {
	f.values = append(f.values, other.values[:min(len(other.values), max(0, maxFlow-len(f.values)))]...)
	for _, name := range other.names {
		if len(f.names) < maxFlow && !slices.Contains(f.names, name) {
			f.names = append(f.names, name)
		}
	}
	if len(f.rows) == 0 {
		f.rows = other.rows
	} else if len(other.rows) > 0 && !slices.Contains(f.rows, other.rows[0]) {
		f.rows = slices.Concat(f.rows, other.rows)
	}
}

type scope struct {
	parent *scope
	vars   map[string]*flow
}

func (s *scope) inner() *scope { return &scope{s, map[string]*flow{}} }

func (s *scope) lookup(name string) *flow {
	for ; s != nil; s = s.parent {
		if f := s.vars[name]; f != nil {
			return f
		}
	}
	return nil
}

// isVariable reports whether the token at i names a variable, as opposed to a member or a keyword argument.
func (ts tokens) isVariable(i int) bool {
	return ts[i].kind == word && (!ts.at(i-1).is(".", "?.", "::") || ts.at(i-2).is("self", "this", "cls")) &&
		(!ts.at(i+1).is(":", "=") || !ts.at(i-1).is("(", "{", ","))
}

// read returns what ts spells out itself, and what it takes from variables.
func (s *scope) read(ts tokens) (direct, indirect flow) {
	seen := map[*flow]bool{}
	for i, t := range ts {
		switch {
		case t.kind == literal:
			if before := ts.at(i - 2); ts.at(i-1).is("-") && before.kind == operator && before.nesting() >= 0 {
				t.text = "-" + t.text
			}
			direct.values = append(direct.values, t.text)
		case t.kind != word || isConstant(t):
		case ts.isVariable(i) && s.lookup(t.text) != nil:
			if f := s.lookup(t.text); !seen[f] {
				seen[f] = true
				indirect.add(f)
				if f.helper != nil {
					indirect.add(f.helper.summary())
				}
			}
		case ts.at(i-1).is(".") && i > 1 && s.isRow(ts[i-2].text):
		case ts.at(i+1).is("(") || ts.at(i-1).is(".", "?.") && !isNamedValue(ts, i):
			direct.names = append(direct.names, t.text)
		case isNamedValue(ts, i):
			direct.values = append(direct.values, t.text)
		}
	}
	return direct, indirect
}

func (s *scope) isRow(name string) bool {
	f := s.lookup(name)
	return f != nil && len(f.rows) > 0 && len(f.names) == 0
}

func (s *scope) flowOf(ts tokens) *flow {
	direct, indirect := s.read(ts)
	direct.add(&indirect)
	return &direct
}

func isConstant(t token) bool {
	return t.is("true", "false", "True", "False", "nil", "None", "null", "undefined")
}

// isNamedValue tells constants and exception types, such as ErrEmpty or ValueError, from types, packages and fields.
func isNamedValue(ts tokens, i int) bool {
	name := ts[i].text
	if !unicode.IsUpper(rune(name[0])) || ts.at(i+1).is("(", "{", ".", "::", ":", "=", "<") || ts.at(i-1).is("]", "*", "<") {
		return false
	}
	return !ts.at(i-1).is(".") || name == strings.ToUpper(name) && len(name) > 3 ||
		text.HasAnyPrefix(name, "Err", "Status") && len(name) > 6 || strings.HasSuffix(name, "Error") && name != "Error"
}

// bind records what a statement does to variables.
func (s *scope) bind(ts tokens) {
	ts = ts.bare()
	assign := ts.index("=", ":=", "+=")
	if assign < 0 {
		// A call may change its receiver, and the variables that it is given.
		if c := ts.chain(); len(c) == 0 || oneOf(c.root(), "t", "fmt", "log", "console", "print", "println", "eprintln", "dbg") {
			return
		}
		effect := s.flowOf(ts)
		for i, t := range ts {
			f := s.lookup(t.text)
			if ts.isVariable(i) && !t.is("self", "this") && (f != nil && f.helper == nil && len(f.rows) == 0 || f == nil && ts.at(i-1).is(".")) {
				s.vars[t.text] = effect
			}
		}
		return
	}
	left, right := ts[:assign], ts[assign+1:]
	if right.at(0).is("require", "import") || right.at(1).is("import") {
		return
	}
	value := s.flowOf(right)
	value.table = s.tableOf(right)
	if typed := left.index(":"); typed > 0 {
		left = left[:typed]
	}
	if member := left.index(".", "["); member > 0 && !left[member-1].is("self", "this", "cls", "const", "let", "var") || ts[assign].is("+=") {
		value.add(s.flowOf(left))
		left = left[:1]
	}
	s.declare(left, value)
}

func (s *scope) declare(names tokens, value *flow) {
	for _, t := range names {
		if t.kind == word && !t.is("const", "let", "var", "mut", "self", "this", "cls", "_", "t", "for", "async", "await", "function", "func", "final") && unicode.IsLetter(rune(t.text[0])) || len(t.text) > 1 && t.text[0] == '_' {
			s.vars[t.text] = value
		}
	}
}

// tableOf returns the rows of a list that ts spells out or names.
func (s *scope) tableOf(ts tokens) (rows []*row) {
	for {
		if ts.at(0).is("&", "*") {
			ts = ts[1:]
		}
		open := ts.opener()
		switch before := ts.at(open - 1); {
		case len(ts) == 0:
			return nil
		case open < 0:
			if f := s.lookup(ts[len(ts)-1].text); f != nil && ts.isVariable(len(ts)-1) {
				return f.table
			}
			return nil
		case before.is("items", "iter", "into_iter", "enumerate", "entries", "copied", "cloned") && open == len(ts)-2 && open > 1:
			ts = ts[:open-2]
		case before.is("enumerate", "entries", "sorted", "list") && ts[open].is("("):
			ts = ts[open+1 : len(ts)-1]
		case open == 0 || before.is("!", "of", "asList") || ts[open].is("{"):
			for _, cells := range ts[open+1 : len(ts)-1].split(",") {
				rows = append(rows, s.rowOf(cells))
			}
			return rows
		default:
			return nil
		}
	}
}

func (s *scope) rowOf(ts tokens) *row {
	r := &row{tokens: ts, key: ts.key()}
	cells := []tokens{ts}
	if open := ts.opener(); open >= 0 && (open == 0 || ts[open].is("{") || ts[open-1].is("param")) {
		cells = ts[open+1 : len(ts)-1].split(",")
		if open > 1 && ts[1].is(":") {
			cells = slices.Insert(cells, 0, ts[:1]) // a map's key
		}
	}
	for i, cell := range cells {
		key := ""
		if cell.at(1).is(":", "=") {
			key = strings.ToLower(strings.TrimPrefix(cell[0].text, `"`))
		}
		switch {
		case oneOf(key, "marks", "skip", "todo", "disabled"):
			r.skipped = r.skipped || !cell.has("false", "False") && (key != "marks" || cell.mentions("skip", "xfail"))
		case i == 0 && len(cell) == 1 && len(cells) > 1 && cell[0].isString(), isLabel(key) && len(cell) == 3:
			r.label = cell[len(cell)-1].text
		default:
			r.values = append(r.values, s.flowOf(cell).values...)
		}
	}
	return r
}

func isLabel(name string) bool {
	return oneOf(strings.ToLower(name), "name", "desc", "description", "label", "title", "scenario", "comment", "about", "id", "testname", "reason", "why", "note")
}
