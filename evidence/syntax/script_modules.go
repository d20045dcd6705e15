package syntax

import "strings"

// specifierName returns an imported or exported name, which may be written as a string.
func specifierName(n *node) string {
	if value, ok := literal(n); ok {
		return value
	}
	return n.String()
}

func (r *scriptReader) importStatement(n *node) {
	source, legacy := n.get("source"), n.first("import_require_clause")
	if legacy != nil {
		source = legacy.get("source")
	}
	path, ok := literal(source)
	if !ok {
		return
	}
	imp := r.importAt(n, path)
	imp.TypeOnly, imp.Optional = n.first("'type", "'typeof") != nil, r.expectsError(n)
	if legacy != nil {
		r.locals[legacy.first("identifier").String()] = true
	}
	for _, part := range n.first("import_clause").children() {
		switch part.kind {
		case "identifier":
			imp.Names = append(imp.Names, "default")
			r.locals[part.text] = true
		case "namespace_import":
			r.alias(part.first("identifier").String(), Import{Path: path, Optional: imp.Optional})
		case "named_imports":
			for _, specifier := range part.kids {
				if name := specifier.get("name"); name != nil {
					imp.Names = append(imp.Names, specifierName(name))
					r.locals[specifier.at(len(specifier.kids)-1).text] = true
				}
			}
		}
	}
	r.Imports = append(r.Imports, imp)
}

// expectsError reports whether the line before n tells the compiler that n will not resolve.
func (r *scriptReader) expectsError(n *node) bool {
	line := r.line(n.start)
	if line < 2 {
		return false
	}
	before := r.src[max(r.lineStarts[line-2], r.lineStarts[line-1]-300):r.lineStarts[line-1]]
	return strings.Contains(before, "@ts-expect-error") || strings.Contains(before, "@ts-ignore")
}

// exportStatement notes what n exports, and reports whether nothing in it is left to walk.
func (r *scriptReader) exportStatement(n *node, s scriptScope) bool {
	offered := r.names
	if s.parent != "" { // A namespace's exports are not the file's.
		offered = map[string]bool{}
	} else {
		r.exportsAnything = true
	}
	declaration := n.get("declaration")
	if declaration.is("ambient_declaration") {
		declaration = declaration.at(1)
	}
	switch {
	case n.first("'default") != nil:
		offered["default"], r.exportedLocals[n.get("value").String()] = true, true
	case n.first("'=") != nil:
		r.Open = true
	case declaration.is("lexical_declaration", "variable_declaration"):
		for _, declarator := range declaration.kids {
			r.bindAll(declarator.get("name"), offered)
		}
	case declaration != nil:
		name, _, _ := strings.Cut(declaration.first("identifier", "type_identifier", "nested_identifier").String(), ".")
		offered[name] = true
	}
	path, forwards := literal(n.get("source"))
	imp := r.importAt(n, path)
	imp.Forward, imp.TypeOnly, imp.Optional = true, n.first("'type") != nil, r.expectsError(n)
	if namespace := n.first("namespace_export"); namespace != nil {
		offered[specifierName(namespace.at(len(namespace.kids)-1))] = true
	} else if n.first("'*") != nil {
		imp.Names = []string{"*"}
	}
	for _, specifier := range n.first("export_clause").children() {
		if name := specifier.get("name"); name != nil {
			offered[specifierName(specifier.at(len(specifier.kids)-1))] = true
			imp.Names = append(imp.Names, specifierName(name))
			if !forwards {
				r.exportedLocals[name.text] = true
				r.use(name.text, name.start)
			}
		}
	}
	if forwards {
		r.Imports = append(r.Imports, imp)
	}
	return forwards || n.first("export_clause") != nil
}

// required returns the import that a call of require or import makes.
func (r *scriptReader) required(n *node, s scriptScope) (Import, bool) {
	function := n.get("function").String()
	path, ok := literal(n.get("arguments").at(0))
	if !ok || !n.is("call_expression") || function != "require" && function != "import" {
		return Import{}, false
	}
	imp := r.importAt(n, path)
	imp.Optional = s.optional || r.expectsError(n) || strings.Contains(n.get("arguments").text, "gnore")
	for outer := n.parent; outer.is("member_expression", "call_expression"); outer = outer.parent {
		imp.Optional = imp.Optional || outer.get("property").String() == "catch"
	}
	if n.parent.is("member_expression") && function == "require" {
		imp.Names = []string{n.parent.get("property").String()}
	}
	holder := n.parent
	if holder.is("await_expression") {
		holder = holder.parent
	}
	if pattern := holder.get("name"); holder.is("variable_declarator") && pattern.is("object_pattern") {
		imp.Line = r.line(holder.start)
		for _, property := range pattern.kids {
			if property.is("shorthand_property_identifier_pattern") {
				imp.Names = append(imp.Names, property.text)
			} else if key := property.get("key"); key.is("property_identifier") {
				imp.Names = append(imp.Names, key.text)
			}
		}
	}
	return imp, true
}

// requireInto notes the names that `const name = require(...)` binds, and reports whether value is such a call.
func (r *scriptReader) requireInto(name, value *node, s scriptScope) bool {
	imp, ok := r.required(value, s)
	if !ok || value.get("function").text != "require" {
		return false
	}
	if name.is("identifier") {
		r.alias(name.text, imp)
	} else {
		r.bindAll(name, r.locals)
	}
	return true
}

// commonExport notes an assignment to CommonJS exports.
func (r *scriptReader) commonExport(n *node, s scriptScope) {
	left, right := n.get("left"), n.get("right")
	owner := left.get("object").String()
	switch {
	case left.String() == "module.exports":
		r.exportedLocals[right.String()] = true
		r.Open = r.Open || !right.is("object")
		for _, property := range right.children() {
			if !right.is("object") {
				break
			}
			key := property
			if property.is("pair", "method_definition") {
				key = property.first("property_identifier", "string", "computed_property_name")
			}
			r.Open = r.Open || !key.is("property_identifier", "shorthand_property_identifier", "string")
			r.names[specifierName(key)], r.exportedLocals[specifierName(key)] = true, true
		}
	case left.is("member_expression") && (owner == "exports" || owner == "module.exports"):
		name := left.get("property").String()
		r.names[name], r.exportedLocals[right.String()] = true, true
		if !s.nested && !right.is("identifier") {
			r.define(Def{Name: name, Kind: KindFunction, Exported: true}, n, functionBody(right))
		}
	case left.is("member_expression") && !s.nested && functionBody(right) != right:
		r.define(Def{Name: left.get("property").String(), Parent: strings.TrimSuffix(owner, ".prototype"), Kind: KindMethod}, n, functionBody(right))
		return
	default:
		return
	}
	r.exportsAnything, r.names["default"] = true, true
}

// commonMention opens the file if it hands its exports object to code that may add to it.
func (r *scriptReader) commonMention(n *node) {
	if n.text == "module" {
		if n = n.parent; n.text != "module.exports" {
			return
		}
	}
	if !isAssigned(n) && (n.field != "object" || !n.parent.is("member_expression")) {
		r.Open = true
	}
}
