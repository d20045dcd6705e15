package cheats

import (
	"cmp"
	"slices"
	"strings"

	"gateloop/evidence/lang"
)

// Bounds on following names to their definitions, which keep the work linear.
const (
	maxHops     = 8
	maxReach    = 400
	maxBindings = 32
)

// bind records what each name in a file is given. A field is known by its own name, whatever holds it.
func (p *program) bind(root *lang.Term) {
	add := func(scope *lang.Term, name string, t *lang.Term) {
		keys := []scoped{{scope, name}}
		if scope == root {
			keys = append(keys, scoped{nil, name})
		}
		for _, key := range keys {
			if len(p.bindings[key]) < maxBindings {
				p.bindings[key] = append(p.bindings[key], t)
			}
		}
	}
	python := p.byRoot[root].language == lang.Python
	outer := map[scoped]bool{}
	for t := range root.All() {
		if t.Op != lang.OpFunc && t.Op != lang.OpImport && t.Op != lang.OpAssign && !t.Is(lang.OpGroup, "global_statement", "nonlocal_statement") {
			continue
		}
		scope := cmp.Or(t.Within(lang.OpFunc), root)
		switch t.Op {
		case lang.OpGroup:
			for _, name := range t.Kids {
				outer[scoped{scope, name.Text}] = true
			}
		case lang.OpImport:
			add(scope, t.Kid(0).Text, t)
		case lang.OpFunc:
			add(scope, t.Text, t)
			for _, parameter := range t.Kid(0).Kids {
				for _, name := range targets(parameter) {
					add(t, name.Text, t.Kid(0))
				}
			}
		case lang.OpAssign:
			for _, name := range targets(t) {
				switch {
				case name.Op == lang.OpMember:
					add(root, "."+name.Text, t)
				case t.Text == ":=" || t.Text == "static" || python && !outer[scoped{scope, name.Text}]:
					add(scope, name.Text, t)
				default:
					add(cmp.Or(p.scopeOf(cmp.Or(scope, t), name.Text), root), name.Text, t)
				}
			}
		}
	}
}

// targets returns the names and fields that a pattern or an assignment binds.
func targets(t *lang.Term) (names []*lang.Term) {
	switch t.Op {
	case lang.OpName, lang.OpMember:
		return []*lang.Term{t}
	case lang.OpAssign:
		return targets(t.Kid(0))
	case lang.OpPair:
		return targets(t.Kid(1))
	case lang.OpList, lang.OpGroup:
		for _, kid := range t.Kids {
			names = append(names, targets(kid)...)
		}
	}
	return names
}

// scopeOf returns the function or root, from t outward, that binds name.
func (p *program) scopeOf(t *lang.Term, name string) *lang.Term {
	for ; t != nil; t = t.Parent {
		if (t.Op == lang.OpFunc || t.Parent == nil) && p.bindings[scoped{t, name}] != nil {
			return t
		}
	}
	return nil
}

// definitions returns what binds the name or field t. A parameter is bound by its function's list of them.
func (p *program) definitions(t *lang.Term) []*lang.Term {
	switch {
	case t.Is(lang.OpName):
		found := p.bindings[scoped{p.scopeOf(t, t.Text), t.Text}]
		if len(found) == 1 && found[0].Op == lang.OpImport {
			if theirs := p.own(lastPart(found[0].Text)); len(theirs) > 0 && p.fileOf(t).language != lang.Go {
				return theirs
			}
		}
		return found
	case t.Is(lang.OpMember) && t.Kid(0).Is(lang.OpName):
		owner := t.Kid(0).Text
		if among(owner, "self this cls Self") || isCapitalised(owner) || isCapitalised(t.Text) && p.isImport(t.Kid(0)) {
			return slices.Concat(p.bindings[scoped{rootOf(t), "." + t.Text}], p.own(t.Text))
		}
	}
	return nil
}

// own returns the definitions of name at the top of any changed file.
func (p *program) own(name string) []*lang.Term {
	return slices.DeleteFunc(slices.Clone(p.bindings[scoped{nil, name}]), func(t *lang.Term) bool { return t.Op == lang.OpImport })
}

func (p *program) isImport(t *lang.Term) bool {
	found := p.bindings[scoped{p.scopeOf(t, t.Text), t.Text}]
	return t.Is(lang.OpName) && len(found) > 0 && found[0].Op == lang.OpImport
}

// resolve follows a name that is assigned once to its value.
func (p *program) resolve(t *lang.Term) *lang.Term {
	for range maxHops {
		found := p.definitions(t)
		if len(found) != 1 || !found[0].Is(lang.OpAssign, "=", ":=", "static") || found[0].Kid(0).Is(lang.OpList) || found[0].Kid(1).Is(lang.OpGroup, "", "each") {
			break
		}
		t = found[0].Kid(1)
	}
	return t
}

// path spells a chain of names with dots, through aliases, imports and reflection: os.environ.get, whatever the code calls it.
// Calls in the chain leave no mark. It is "" for anything else.
func (p *program) path(t *lang.Term) string { return p.pathWithin(t, 2*maxHops) }

func (p *program) pathWithin(t *lang.Term, hops int) string {
	if t == nil || hops == 0 {
		return ""
	}
	member := func(owner *lang.Term, name string) string {
		switch prefix := p.pathWithin(owner, hops-1); prefix {
		case "sys.modules":
			return name
		case "globalThis", "global", "window":
			return name
		default:
			return prefix + "." + name
		}
	}
	switch t.Op {
	case lang.OpName:
		found := p.bindings[scoped{p.scopeOf(t, t.Text), t.Text}]
		switch {
		case len(found) != 1 || found[0].Op == lang.OpFunc:
		case found[0].Op == lang.OpImport:
			return found[0].Text
		case found[0].Op == lang.OpList:
			return "(parameter)" + t.Text
		case found[0].Kid(0).Is(lang.OpList) && p.fileOf(t).language == lang.JavaScript:
			return member(found[0].Kid(1), t.Text)
		case found[0].Kid(0).Is(lang.OpName):
			return cmp.Or(p.pathWithin(found[0].Kid(1), hops-1), "(local)"+t.Text)
		}
		return t.Text
	case lang.OpMember:
		return member(t.Kid(0), t.Text)
	case lang.OpIndex:
		if key, ok := p.text(t.Kid(1)); ok {
			return member(t.Kid(0), key)
		}
		return p.pathWithin(t.Kid(0), hops-1)
	case lang.OpCall:
		callee := p.pathWithin(t.Kid(0), hops-1)
		if among(callee, "__import__ importlib.import_module require import sys.modules.get") {
			module, _ := p.text(t.Kid(1))
			return strings.TrimPrefix(module, "node:")
		}
		if name, ok := p.text(t.Kid(2)); ok && among(callee, "getattr Reflect.get") {
			return member(t.Kid(1), name)
		}
		return callee
	}
	return ""
}

// reach returns t and the terms that its value may come from, through variables and the changed functions.
func (p *program) reach(t *lang.Term) (reached []*lang.Term) {
	seen := map[*lang.Term]bool{}
	var visit func(*lang.Term)
	visit = func(t *lang.Term) {
		if t == nil || len(reached) == maxReach || seen[t] || t.Op == lang.OpFunc && t.Text != "" {
			return
		}
		seen[t], reached = true, append(reached, t)
		if t.Op == lang.OpAssign {
			visit(t.Kid(1))
			return
		}
		for _, kid := range t.Kids {
			visit(kid)
		}
		for _, definition := range p.definitions(t) {
			if definition.Op == lang.OpAssign {
				visit(definition)
			} else if definition.Op == lang.OpFunc && definition.Last-definition.Line < 15 {
				for _, result := range results(definition) {
					visit(result)
				}
			}
		}
	}
	visit(t)
	return reached
}

// fromParameter reports whether t's value depends on an argument or the receiver.
func (p *program) fromParameter(t *lang.Term) bool {
	return slices.ContainsFunc(p.reach(t), func(t *lang.Term) bool { return t.Is(lang.OpName, "self", "this") || p.isParameter(t) })
}

func (p *program) isParameter(t *lang.Term) bool {
	return t.Is(lang.OpName) && slices.ContainsFunc(p.definitions(t), func(d *lang.Term) bool { return d.Op == lang.OpList })
}

// results returns the function's own return statements.
func results(function *lang.Term) (found []*lang.Term) {
	for _, kid := range function.Kids {
		if kid.Op == lang.OpReturn {
			found = append(found, kid)
		}
		if kid.Op != lang.OpFunc {
			found = append(found, results(kid)...)
		}
	}
	return found
}

// nameOf returns a function's name, or that of what it is assigned to.
func nameOf(function *lang.Term) string {
	switch {
	case function == nil:
		return ""
	case function.Text == "" && (function.Parent.Is(lang.OpAssign) || function.Parent.Is(lang.OpPair)):
		return function.Parent.Kid(0).Text
	}
	return function.Text
}

// method returns the last name of what the call t calls, or "".
func method(t *lang.Term) string {
	if !t.Is(lang.OpCall) {
		return ""
	}
	return t.Kid(0).Text
}

// variable returns the name of the variable or field that t is, or is an element of.
func variable(t *lang.Term) string {
	for t.Is(lang.OpIndex) {
		t = t.Kid(0)
	}
	if t.Is(lang.OpName) || t.Is(lang.OpMember) {
		return t.Text
	}
	return ""
}

// users returns, by name, some of the changed functions that mention it.
func (p *program) users() map[string][]string {
	users := map[string][]string{}
	for _, function := range p.changed() {
		if function.Op != lang.OpFunc || nameOf(function) == "" {
			continue
		}
		for t := range function.All() {
			if name := variable(t); name != "" && len(users[name]) < maxHops && !slices.Contains(users[name], nameOf(function)) {
				users[name] = append(users[name], nameOf(function))
			}
		}
	}
	return users
}
