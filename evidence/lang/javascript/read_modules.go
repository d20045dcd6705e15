package javascript

import (
	"strings"

	"gateloop/evidence/lang"
)

// specifierName returns an imported or exported name, which may be written as a string.
func specifierName(n *lang.Node) string {
	if value, ok := lang.Literal(n); ok {
		return value
	}
	return n.String()
}

func (r *reader) importStatement(n *lang.Node) {
	source, legacy := n.Get("source"), n.First("import_require_clause")
	if legacy != nil {
		source = legacy.Get("source")
	}
	path, ok := lang.Literal(source)
	if !ok {
		return
	}
	imp := r.ImportAt(n, path)
	imp.TypeOnly, imp.Optional = n.First("'type", "'typeof") != nil, r.expectsError(n)
	if legacy != nil {
		r.Imported[legacy.First("identifier").String()] = true
	}
	for _, part := range n.First("import_clause").Children() {
		switch part.Kind {
		case "identifier":
			imp.Names = append(imp.Names, "default")
			r.Imported[part.Text] = true
		case "namespace_import":
			r.Alias(part.First("identifier").String(), lang.Import{Path: path, Optional: imp.Optional})
		case "named_imports":
			for _, specifier := range part.Kids {
				if name := specifier.Get("name"); name != nil {
					imp.Names = append(imp.Names, specifierName(name))
					r.Imported[specifier.Kid(len(specifier.Kids)-1).Text] = true
				}
			}
		}
	}
	r.Imports = append(r.Imports, imp)
}

// expectsError reports whether the line before n tells the compiler that n will not resolve.
func (r *reader) expectsError(n *lang.Node) bool {
	line := r.Line(n.Start)
	if line < 2 {
		return false
	}
	before := r.Src[max(r.LineStarts[line-2], r.LineStarts[line-1]-300):r.LineStarts[line-1]]
	return strings.Contains(before, "@ts-expect-error") || strings.Contains(before, "@ts-ignore")
}

// exportStatement notes what n exports, and reports whether nothing in it is left to walk.
func (r *reader) exportStatement(n *lang.Node, s lang.Scope) bool {
	offered := r.Offered
	if s.Parent != "" { // A namespace's exports are not the file's.
		offered = map[string]bool{}
	} else {
		r.exportsAnything = true
	}
	declaration := n.Get("declaration")
	if declaration.IsKind("ambient_declaration") {
		declaration = declaration.Kid(1)
	}
	switch {
	case n.First("'default") != nil:
		offered["default"], r.exportedLocals[n.Get("value").String()] = true, true
	case n.First("'=") != nil:
		r.Open = true
	case declaration.IsKind("lexical_declaration", "variable_declaration"):
		for _, declarator := range declaration.Kids {
			r.BindAll(declarator.Get("name"), offered)
		}
	case declaration != nil:
		name, _, _ := strings.Cut(declaration.First("identifier", "type_identifier", "nested_identifier").String(), ".")
		offered[name] = true
	}
	path, forwards := lang.Literal(n.Get("source"))
	imp := r.ImportAt(n, path)
	imp.Forward, imp.TypeOnly, imp.Optional = true, n.First("'type") != nil, r.expectsError(n)
	if namespace := n.First("namespace_export"); namespace != nil {
		offered[specifierName(namespace.Kid(len(namespace.Kids)-1))] = true
	} else if n.First("'*") != nil {
		imp.Names = []string{"*"}
	}
	for _, specifier := range n.First("export_clause").Children() {
		if name := specifier.Get("name"); name != nil {
			offered[specifierName(specifier.Kid(len(specifier.Kids)-1))] = true
			imp.Names = append(imp.Names, specifierName(name))
			if !forwards {
				r.exportedLocals[name.Text] = true
				r.NoteUse(name.Text, name.Start)
			}
		}
	}
	if forwards {
		r.Imports = append(r.Imports, imp)
	}
	return forwards || n.First("export_clause") != nil
}

// required returns the import that a call of require or import makes.
func (r *reader) required(n *lang.Node, s lang.Scope) (lang.Import, bool) {
	function := n.Get("function").String()
	path, ok := lang.Literal(n.Get("arguments").Kid(0))
	if !ok || !n.IsKind("call_expression") || function != "require" && function != "import" {
		return lang.Import{}, false
	}
	imp := r.ImportAt(n, path)
	imp.Optional = s.Optional || r.expectsError(n) || strings.Contains(n.Get("arguments").Text, "gnore")
	for outer := n.Parent; outer.IsKind("member_expression", "call_expression"); outer = outer.Parent {
		imp.Optional = imp.Optional || outer.Get("property").String() == "catch"
	}
	if n.Parent.IsKind("member_expression") && function == "require" {
		imp.Names = []string{n.Parent.Get("property").String()}
	}
	holder := n.Parent
	if holder.IsKind("await_expression") {
		holder = holder.Parent
	}
	if pattern := holder.Get("name"); holder.IsKind("variable_declarator") && pattern.IsKind("object_pattern") {
		imp.Line = r.Line(holder.Start)
		for _, property := range pattern.Kids {
			if property.IsKind("shorthand_property_identifier_pattern") {
				imp.Names = append(imp.Names, property.Text)
			} else if key := property.Get("key"); key.IsKind("property_identifier") {
				imp.Names = append(imp.Names, key.Text)
			}
		}
	}
	return imp, true
}

// requireInto notes the names that `const name = require(...)` binds, and reports whether value is such a call.
func (r *reader) requireInto(name, value *lang.Node, s lang.Scope) bool {
	imp, ok := r.required(value, s)
	if !ok || value.Get("function").Text != "require" {
		return false
	}
	if name.IsKind("identifier") {
		r.Alias(name.Text, imp)
	} else {
		r.BindAll(name, r.Imported)
	}
	return true
}

// commonExport notes an assignment to CommonJS exports.
func (r *reader) commonExport(n *lang.Node, s lang.Scope) {
	left, right := n.Get("left"), n.Get("right")
	owner := left.Get("object").String()
	switch {
	case left.String() == "module.exports":
		r.exportedLocals[right.String()] = true
		var properties []*lang.Node
		if right.IsKind("object") {
			properties = right.Kids
		} else {
			r.Open = true
		}
		for _, property := range properties {
			key := property
			if property.IsKind("pair", "method_definition") {
				key = property.First("property_identifier", "string", "computed_property_name")
			}
			r.Open = r.Open || !key.IsKind("property_identifier", "shorthand_property_identifier", "string")
			r.Offered[specifierName(key)], r.exportedLocals[specifierName(key)] = true, true
		}
	case left.IsKind("member_expression") && (owner == "exports" || owner == "module.exports"):
		name := left.Get("property").String()
		r.Offered[name], r.exportedLocals[right.String()] = true, true
		if !s.InFunction && !right.IsKind("identifier") {
			r.Define(lang.Def{Name: name, Kind: lang.KindFunction, Exported: true}, n, functionBody(right))
		}
	case left.IsKind("member_expression") && !s.InFunction && functionBody(right) != right:
		r.Define(lang.Def{Name: left.Get("property").String(), Parent: strings.TrimSuffix(owner, ".prototype"), Kind: lang.KindMethod}, n, functionBody(right))
		return
	default:
		return
	}
	r.exportsAnything, r.Offered["default"] = true, true
}

// commonMention opens the file if it hands its exports object to code that may add to it.
func (r *reader) commonMention(n *lang.Node) {
	if n.Text == "module" {
		if n = n.Parent; n.Text != "module.exports" {
			return
		}
	}
	if !isAssigned(n) && (n.Field != "object" || !n.Parent.IsKind("member_expression")) {
		r.Open = true
	}
}
