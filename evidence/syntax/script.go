package syntax

import (
	"slices"
	"strings"
)

// scriptScope says where in a JavaScript or TypeScript file a node lies.
type scriptScope struct {
	parent   string // class, interface, namespace or suite
	nested   bool   // in a function
	exported bool
	optional bool
}

type scriptReader struct {
	*builder
	exportsAnything bool
	exportedLocals  map[string]bool
}

func readScript(b *builder, root *node) {
	r := &scriptReader{builder: b, exportedLocals: map[string]bool{}}
	r.walk(root, scriptScope{})
	b.Open = b.Open || !r.exportsAnything
	delete(r.exportedLocals, "")
	for i, d := range b.Defs {
		if r.exportedLocals[d.Name] && d.Parent == "" || r.exportedLocals[d.Parent] && !isPrivateMember(d.Name, d.Signature) {
			b.Defs[i].Exported = true
		}
	}
}

func isPrivateMember(name, head string) bool {
	return strings.HasPrefix(name, "#") || strings.HasPrefix(name, "_") || strings.HasPrefix(head, "private ")
}

func (r *scriptReader) walk(n *node, s scriptScope) {
	switch n.kind {
	case "import_statement":
		r.importStatement(n)
		return
	case "export_statement":
		if r.exportStatement(n, s) {
			return
		}
		s.exported = true
	case "function_declaration", "generator_function_declaration", "function_signature":
		r.declare(n, KindFunction, n.get("body"), s)
		s.nested = true
	case "class_declaration", "abstract_class_declaration", "class":
		s.parent = r.declare(n, KindClass, n.get("body"), s)
	case "interface_declaration", "enum_declaration":
		s.parent = r.declare(n, KindType, n.get("body"), s)
	case "type_alias_declaration":
		r.declare(n, KindType, nil, s)
		s.nested = true
	case "internal_module", "module":
		s.parent = r.declare(n, KindModule, n.get("body"), s)
	case "method_definition", "method_signature", "abstract_method_signature":
		r.member(n, KindMethod, n.get("body"), s)
		s.nested = true
	case "public_field_definition", "property_signature":
		r.member(n, KindField, functionBody(n.get("value")), s)
		s.nested = true
	case "variable_declarator":
		r.variable(n, s)
		s.nested = true
	case "function_expression", "generator_function", "arrow_function", "catch_clause":
		r.bindAll(n.get("name"), nil)
		r.bindAll(n.get("parameter"), nil)
		s.nested = true
	case "required_parameter", "optional_parameter":
		r.bindAll(n.get("pattern"), nil)
	case "for_in_statement":
		r.bindAll(n.get("left"), nil)
	case "type_parameter", "mapped_type_clause", "infer_type", "import_alias":
		r.bindAll(n.first("type_identifier", "identifier"), nil)
	case "try_statement":
		s.optional = s.optional || n.get("handler") != nil
	case "call_expression":
		s = r.call(n, s)
	case "assignment_expression":
		r.commonExport(n, s)
	case "subscript_expression":
		if !isAssigned(n) {
			r.noteArguments(n, n.get("object").String(), "[]", n.get("index"))
		}
	case "member_expression", "nested_type_identifier":
		if object, name := n.at(0), n.at(len(n.kids)-1); object != name {
			r.selects(object.text, name.text, name.start, s.optional || isAssigned(n))
			if !isAssigned(n) && n.field != "function" {
				r.noteCall(call{receiver: object.text, method: ".", words: []string{name.text}, offset: n.start, fallback: hasFallback(n)})
			}
			r.walk(object, s)
			return
		}
	case "identifier", "type_identifier", "shorthand_property_identifier":
		r.use(n.text, n.start)
		if n.text == "exports" || n.text == "module" {
			r.commonMention(n)
		}
	}
	for _, kid := range n.kids {
		r.walk(kid, s)
	}
}

func isAssigned(n *node) bool {
	return n.field == "left" && n.parent.is("assignment_expression", "augmented_assignment_expression")
}

// functionBody returns where the signature of something with this value ends.
func functionBody(value *node) *node {
	if value.is("arrow_function", "function_expression", "generator_function") {
		return value.get("body")
	}
	return value
}

func (r *scriptReader) declare(n *node, kind string, body *node, s scriptScope) string {
	name := n.get("name")
	if name == nil {
		return "default"
	}
	r.bound[name.text] = true
	if !s.nested {
		r.define(Def{Name: name.text, Parent: s.parent, Kind: kind, Exported: s.exported}, n, body)
	}
	return name.text
}

func (r *scriptReader) member(n *node, kind string, body *node, s scriptScope) {
	if name := n.get("name"); name != nil && !s.nested && s.parent != "" {
		if body != nil && body != n.get("value") {
			kind = KindMethod
		}
		r.define(Def{Name: name.text, Parent: s.parent, Kind: kind, Exported: s.exported && !isPrivateMember(name.text, n.text)}, n, body)
	}
}

func (r *scriptReader) variable(n *node, s scriptScope) {
	name, value := n.get("name"), n.get("value")
	if r.requireInto(name, value, s) {
		return
	}
	r.bindAll(name, nil)
	if name.is("object_pattern") {
		for _, property := range name.kids {
			if property.is("shorthand_property_identifier_pattern") {
				r.noteCall(call{receiver: value.String(), method: ".", words: []string{property.text}, offset: property.start})
			}
		}
	}
	if name.is("identifier") && !s.nested {
		d := Def{Name: name.text, Parent: s.parent, Kind: KindVariable, Exported: s.exported}
		if functionBody(value) != value {
			d.Kind = KindFunction
		}
		r.define(d, n, functionBody(value))
	}
}

func (r *scriptReader) call(n *node, s scriptScope) scriptScope {
	function, arguments := n.get("function"), n.get("arguments")
	receiver, method := "", function.String()
	if function.is("member_expression") {
		receiver, method = function.get("object").String(), function.get("property").String()
	}
	if imp, ok := r.required(n, s); ok {
		r.Imports = append(r.Imports, imp)
		return s
	}
	r.noteArguments(n, receiver, method, arguments.children()...)
	if strings.Contains(method, "hrow") || method == "rejects" || method == "expect" && strings.Contains(n.parent.String(), "hrow") {
		s.optional = true
	}
	runner := function.String()
	if end := strings.IndexAny(runner, ".("); end >= 0 {
		runner = runner[:end]
	}
	if title := arguments.at(0); title.is("string", "template_string") && len(title.text) > 1 && len(arguments.kids) > 1 &&
		slices.Contains([]string{"test", "it", "describe", "suite", "context", "specify", "xit", "xtest", "xdescribe", "fit", "fdescribe"}, runner) {
		name := signature(title.text[1 : len(title.text)-1])
		r.define(Def{Name: name, Parent: s.parent, Kind: KindTest, Test: true}, n, functionBody(arguments.at(len(arguments.kids)-1)))
		s.parent = name
	}
	return s
}
