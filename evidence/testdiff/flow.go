package testdiff

import (
	"slices"
	"strings"
	"unicode"

	"gateloop/evidence/lang"
	"gateloop/internal/text"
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
	tokens  lang.Tokens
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
	*lang.Assertions
	parent *scope
	vars   map[string]*flow
}

func (s *scope) inner() *scope { return &scope{s.Assertions, s, map[string]*flow{}} }

func (s *scope) lookup(name string) *flow {
	for ; s != nil; s = s.parent {
		if f := s.vars[name]; f != nil {
			return f
		}
	}
	return nil
}

// isVariable reports whether the token at i names a variable, as opposed to a member or a keyword argument.
func isVariable(ts lang.Tokens, i int) bool {
	return ts[i].Kind == lang.WordToken && (!ts.At(i-1).Is(".", "?.", "::") || ts.At(i-2).Self) &&
		(!ts.At(i+1).Is(":", "=") || !ts.At(i-1).Is("(", "{", ","))
}

// read returns what ts spells out itself, and what it takes from variables.
func (s *scope) read(ts lang.Tokens) (direct, indirect flow) {
	seen := map[*flow]bool{}
	for i, t := range ts {
		switch {
		case t.Kind == lang.LiteralToken:
			if before := ts.At(i - 2); ts.At(i-1).Is("-") && before.Kind == lang.OperatorToken && before.Nesting() >= 0 {
				t.Text = "-" + t.Text
			}
			direct.values = append(direct.values, t.Text)
		case t.Kind != lang.WordToken || isConstant(t):
		case isVariable(ts, i) && s.lookup(t.Text) != nil:
			if f := s.lookup(t.Text); !seen[f] {
				seen[f] = true
				indirect.add(f)
				if f.helper != nil {
					indirect.add(f.helper.summary())
				}
			}
		case ts.At(i-1).Is(".") && i > 1 && s.isRow(ts[i-2].Text):
		case ts.At(i+1).Is("(") || ts.At(i-1).Is(".", "?.") && !isNamedValue(ts, i):
			direct.names = append(direct.names, t.Text)
		case isNamedValue(ts, i):
			direct.values = append(direct.values, t.Text)
		}
	}
	return direct, indirect
}

func (s *scope) isRow(name string) bool {
	f := s.lookup(name)
	return f != nil && len(f.rows) > 0 && len(f.names) == 0
}

func (s *scope) flowOf(ts lang.Tokens) *flow {
	direct, indirect := s.read(ts)
	direct.add(&indirect)
	return &direct
}

func isConstant(t lang.Token) bool {
	return t.Null || t.Is("true", "false", "True", "False")
}

// isNamedValue tells constants and exception types, such as ErrEmpty or ValueError, from types, packages and fields.
func isNamedValue(ts lang.Tokens, i int) bool {
	name := ts[i].Text
	if !unicode.IsUpper(rune(name[0])) || ts.At(i+1).Is("(", "{", ".", "::", ":", "=", "<") || ts.At(i-1).Is("]", "*", "<") {
		return false
	}
	return !ts.At(i-1).Is(".") || name == strings.ToUpper(name) && len(name) > 3 ||
		text.HasAnyPrefix(name, "Err", "Status") && len(name) > 6 || strings.HasSuffix(name, "Error") && name != "Error"
}

// bind records what a statement does to variables.
func (s *scope) bind(ts lang.Tokens) {
	ts = ts.Bare()
	assign := ts.Index("=", ":=", "+=")
	if assign < 0 {
		// A call may change its receiver, and the variables that it is given.
		if c := ts.Chain(); len(c) == 0 || s.Prints.Has(c.Root()) {
			return
		}
		effect := s.flowOf(ts)
		for i, t := range ts {
			f := s.lookup(t.Text)
			isPlainValue, isOwnField := f != nil && f.helper == nil && len(f.rows) == 0, f == nil && ts.At(i-1).Is(".")
			if isVariable(ts, i) && !t.Self && (isPlainValue || isOwnField) {
				s.vars[t.Text] = effect
			}
		}
		return
	}
	left, right := ts[:assign], ts[assign+1:]
	if right.At(0).In(s.Loaders) || right.At(0).Is("import") || right.At(1).Is("import") {
		return
	}
	value := s.flowOf(right)
	value.table = s.tableOf(right)
	if typed := left.Index(":"); typed > 0 {
		left = left[:typed]
	}
	member := left.Index(".", "[")
	if setsPart := member > 0 && !left[member-1].Self && !left[member-1].Declaration; setsPart || ts[assign].Is("+=") {
		value.add(s.flowOf(left))
		left = left[:1]
	}
	s.declare(left, value)
}

func (s *scope) declare(names lang.Tokens, value *flow) {
	for _, t := range names {
		isName := t.Kind == lang.WordToken && unicode.IsLetter(rune(t.Text[0])) || len(t.Text) > 1 && t.Text[0] == '_'
		isKeyword := t.Declaration || t.Prefix || t.Self
		if isName && !isKeyword && !t.In(s.Handle) {
			s.vars[t.Text] = value
		}
	}
}

// tableOf returns the rows of a list that ts spells out or names.
func (s *scope) tableOf(ts lang.Tokens) (rows []*row) {
	for {
		if ts.At(0).Is("&", "*") {
			ts = ts[1:]
		}
		open := ts.Opener()
		switch before := ts.At(open - 1); {
		case len(ts) == 0:
			return nil
		case open < 0:
			if f := s.lookup(ts[len(ts)-1].Text); f != nil && isVariable(ts, len(ts)-1) {
				return f.table
			}
			return nil
		case before.In(s.Views) && open == len(ts)-2 && open > 1:
			ts = ts[:open-2]
		case before.In(s.Wrappers) && ts[open].Is("("):
			ts = ts[open+1 : len(ts)-1]
		case open == 0 || before.In(s.Lists) || ts[open].Is("{"):
			for _, cells := range ts[open+1 : len(ts)-1].Split(",") {
				rows = append(rows, s.rowOf(cells))
			}
			return rows
		default:
			return nil
		}
	}
}

func (s *scope) rowOf(ts lang.Tokens) *row {
	r := &row{tokens: ts, key: ts.Key()}
	cells := []lang.Tokens{ts}
	if open := ts.Opener(); open >= 0 && (open == 0 || ts[open].Is("{") || ts[open-1].In(s.Rows)) {
		cells = ts[open+1 : len(ts)-1].Split(",")
		if open > 1 && ts[1].Is(":") {
			cells = slices.Insert(cells, 0, ts[:1]) // a map's key
		}
	}
	for i, cell := range cells {
		key := ""
		if cell.At(1).Is(":", "=") {
			key = strings.ToLower(strings.TrimPrefix(cell[0].Text, `"`))
		}
		isTitle := i == 0 && len(cell) == 1 && len(cells) > 1 && cell[0].IsString()
		switch {
		case oneOf(key, "marks", "skip", "todo", "disabled"):
			r.skipped = r.skipped || !cell.Has("false", "False") && (key != "marks" || cell.Mentions("skip", "xfail"))
		case isTitle, isLabel(key) && len(cell) == 3:
			r.label = cell[len(cell)-1].Text
		default:
			r.values = append(r.values, s.flowOf(cell).values...)
		}
	}
	return r
}

func isLabel(name string) bool {
	return lang.WordSet("name desc description label title scenario comment about id testname reason why note").Has(strings.ToLower(name))
}
