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
func (p *program) bind(root *lang.Node) {
	add := func(scope *lang.Node, name string, t *lang.Node) {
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
	declares := p.byRoot[root].AssignmentDeclares
	outer := map[scoped]bool{}
	for t := range root.All() {
		if t.Op != lang.OpFunc && t.Op != lang.OpImport && t.Op != lang.OpAssign && !t.Is(lang.OpGroup, lang.GroupOuter) {
			continue
		}
		scope := cmp.Or(t.Within(lang.OpFunc), root)
		switch t.Op {
		case lang.OpGroup:
			for _, name := range t.Kids {
				outer[scoped{scope, name.Value}] = true
			}
		case lang.OpImport:
			add(scope, t.Kid(0).Value, t)
		case lang.OpFunc:
			add(scope, t.Value, t)
			for _, parameter := range t.Kid(0).Kids {
				for _, name := range targets(parameter) {
					add(t, name.Value, t.Kid(0))
				}
			}
		case lang.OpAssign:
			for _, name := range targets(t) {
				switch {
				case name.Op == lang.OpMember:
					add(root, "."+name.Value, t)
				case t.Value == ":=" || t.Value == "static" || declares && !outer[scoped{scope, name.Value}]:
					add(scope, name.Value, t)
				default:
					add(cmp.Or(p.scopeOf(cmp.Or(scope, t), name.Value), root), name.Value, t)
				}
			}
		}
	}
}

// targets returns the names and fields that a pattern or an assignment binds.
func targets(t *lang.Node) (names []*lang.Node) {
	switch t.Op {
	case lang.OpName, lang.OpMember:
		return []*lang.Node{t}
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
func (p *program) scopeOf(t *lang.Node, name string) *lang.Node {
	for ; t != nil; t = t.Parent {
		if (t.Op == lang.OpFunc || t.Parent == nil) && p.bindings[scoped{t, name}] != nil {
			return t
		}
	}
	return nil
}

// definitions returns what binds the name or field t. A parameter is bound by its function's list of them.
func (p *program) definitions(t *lang.Node) []*lang.Node {
	switch {
	case t.Is(lang.OpName):
		found := p.bindings[scoped{p.scopeOf(t, t.Value), t.Value}]
		if len(found) == 1 && found[0].Op == lang.OpImport {
			if theirs := p.own(lastPart(found[0].Value)); len(theirs) > 0 && !p.fileOf(t).language.Assertions.FolderIsModule {
				return theirs
			}
		}
		return found
	case t.Is(lang.OpMember) && t.Kid(0).Is(lang.OpName):
		owner := t.Kid(0).Value
		if p.isReceiver(t.Kid(0)) || p.fileOf(t).language.Syntax.Keywords.Self.Has(owner) || isCapitalised(owner) || isCapitalised(t.Value) && p.isImport(t.Kid(0)) {
			return slices.Concat(p.bindings[scoped{rootOf(t), "." + t.Value}], p.own(t.Value))
		}
	}
	return nil
}

// own returns the definitions of name at the top of any changed file.
func (p *program) own(name string) []*lang.Node {
	return slices.DeleteFunc(slices.Clone(p.bindings[scoped{nil, name}]), func(t *lang.Node) bool { return t.Op == lang.OpImport })
}

func (p *program) isImport(t *lang.Node) bool {
	found := p.bindings[scoped{p.scopeOf(t, t.Value), t.Value}]
	return t.Is(lang.OpName) && len(found) > 0 && found[0].Op == lang.OpImport
}

// resolve follows a name that is assigned once to its value.
func (p *program) resolve(t *lang.Node) *lang.Node {
	for range maxHops {
		found := p.definitions(t)
		assignedOnce := len(found) == 1 && found[0].Is(lang.OpAssign, "=", ":=", "static")
		if !assignedOnce || found[0].Kid(0).Is(lang.OpList) || found[0].Kid(1).Is(lang.OpGroup, "", lang.GroupEach) {
			break
		}
		t = found[0].Kid(1)
	}
	return t
}

// path spells a chain of names with dots, through aliases, imports and reflection: os.environ.get, whatever the code calls it.
// Calls in the chain leave no mark. It is "" for anything else.
func (p *program) path(t *lang.Node) string { return p.pathWithin(t, 2*maxHops) }

func (p *program) pathWithin(t *lang.Node, hops int) string {
	if t == nil || hops == 0 {
		return ""
	}
	f := p.fileOf(t)
	member := func(owner *lang.Node, name string) string {
		if prefix := p.pathWithin(owner, hops-1); !f.Namespaces.Has(prefix) {
			return prefix + "." + name
		}
		return name
	}
	switch t.Op {
	case lang.OpName:
		found := p.bindings[scoped{p.scopeOf(t, t.Value), t.Value}]
		switch {
		case len(found) != 1 || found[0].Op == lang.OpFunc:
		case found[0].Op == lang.OpImport:
			return found[0].Value
		case found[0].Op == lang.OpList:
			return "(parameter)" + t.Value
		case found[0].Kid(0).Is(lang.OpList) && f.Destructures:
			return member(found[0].Kid(1), t.Value)
		case found[0].Kid(0).Is(lang.OpName):
			return cmp.Or(p.pathWithin(found[0].Kid(1), hops-1), "(local)"+t.Value)
		}
		return t.Value
	case lang.OpMember:
		return member(t.Kid(0), t.Value)
	case lang.OpIndex:
		if key, ok := p.text(t.Kid(1)); ok {
			return member(t.Kid(0), key)
		}
		return p.pathWithin(t.Kid(0), hops-1)
	case lang.OpCall:
		callee := p.pathWithin(t.Kid(0), hops-1)
		if f.Importers.Has(callee) {
			module, _ := p.text(t.Kid(1))
			return strings.TrimPrefix(module, f.StandardPrefix)
		}
		if name, ok := p.text(t.Kid(2)); ok && f.Getters.Has(callee) {
			return member(t.Kid(1), name)
		}
		return callee
	}
	return ""
}

// reach returns t and the terms that its value may come from, through variables and the changed functions.
func (p *program) reach(t *lang.Node) (reached []*lang.Node) {
	seen := map[*lang.Node]bool{}
	var visit func(*lang.Node)
	visit = func(t *lang.Node) {
		if t == nil || len(reached) == maxReach || seen[t] || t.Op == lang.OpFunc && t.Value != "" {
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
func (p *program) fromParameter(t *lang.Node) bool {
	return slices.ContainsFunc(p.reach(t), func(t *lang.Node) bool { return p.isReceiver(t) || p.isParameter(t) })
}

func (p *program) isParameter(t *lang.Node) bool {
	return t.Is(lang.OpName) && slices.ContainsFunc(p.definitions(t), func(d *lang.Node) bool { return d.Op == lang.OpList })
}

// results returns the function's own return statements.
func results(function *lang.Node) (found []*lang.Node) {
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
func nameOf(function *lang.Node) string {
	switch {
	case function == nil:
		return ""
	case function.Value == "" && (function.Parent.Is(lang.OpAssign) || function.Parent.Is(lang.OpPair)):
		return function.Parent.Kid(0).Value
	}
	return function.Value
}

// variable returns the name of the variable or field that t is, or is an element of.
func variable(t *lang.Node) string {
	for t.Is(lang.OpIndex) {
		t = t.Kid(0)
	}
	if t.Is(lang.OpName) || t.Is(lang.OpMember) {
		return t.Value
	}
	return ""
}

// holds reports whether t is outer, or lies in it.
func holds(outer, t *lang.Node) bool {
	for t != nil && t != outer {
		t = t.Parent
	}
	return t != nil
}
