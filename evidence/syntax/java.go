package syntax

import (
	"slices"
	"strings"
)

// javaScope says where in a file a node lies.
type javaScope struct {
	parent   string
	method   bool
	private  bool // in a type that other packages cannot see
	implicit bool // in an interface, whose members are public
}

type javaReader struct{ *builder }

func readJava(b *builder, root *node) { javaReader{b}.walk(root, javaScope{}) }

func (r javaReader) walk(n *node, s javaScope) {
	switch n.kind {
	case "package_declaration":
		r.Package = n.first("scoped_identifier", "identifier").String()
		return
	case "module_declaration":
		return
	case "import_declaration":
		r.importDeclaration(n)
		return
	case "class_declaration", "interface_declaration", "enum_declaration", "record_declaration", "annotation_type_declaration":
		kind := KindType
		if n.is("class_declaration") {
			kind = KindClass
		}
		exported := r.member(n, n.get("name"), kind, n.get("body"), s)
		if s.parent == "" {
			r.Open = r.Open || n.first("superclass", "super_interfaces", "extends_interfaces") != nil
		}
		if n.is("enum_declaration") {
			r.names["values"], r.names["valueOf"] = true, true
		}
		for _, component := range n.get("parameters").children() {
			r.names[component.get("name").String()] = true
		}
		s.parent, s.private, s.implicit = n.get("name").String(), !exported, n.is("interface_declaration", "annotation_type_declaration")
	case "method_declaration", "constructor_declaration", "annotation_type_element_declaration":
		r.member(n, n.get("name"), KindMethod, n.get("body"), s)
		s.method = true
	case "field_declaration", "constant_declaration":
		for _, declarator := range n.kids {
			if declarator.field == "declarator" {
				r.member(n, declarator.get("name"), KindField, n.get("declarator").get("value"), s)
			}
		}
		s.method = true
	case "enum_constant":
		s.implicit = true
		r.member(n, n.get("name"), KindField, n.get("body"), s)
		s.method = true
	case "variable_declarator", "formal_parameter", "catch_formal_parameter", "enhanced_for_statement", "resource", "instanceof_expression":
		r.bindAll(n.get("name"), nil)
	case "lambda_expression":
		r.bindAll(n.get("parameters"), nil)
	case "type_parameter":
		r.bindAll(n.first("type_identifier"), nil)
	case "annotation":
		if value, ok := literal(n.get("arguments").at(0)); ok && n.get("name").String() == "Value" && strings.HasPrefix(value, "${") {
			key, _, fallback := strings.Cut(strings.TrimSuffix(value[2:], "}"), ":")
			r.noteCall(call{method: "@value", words: []string{key}, fallback: fallback, offset: n.start})
		}
	case "method_invocation", "field_access", "scoped_type_identifier", "method_reference":
		object, name := n.get("object"), n.get("name")
		if !n.is("method_invocation") {
			object, name = n.at(0), n.at(len(n.kids)-1)
		}
		if name.is("identifier", "type_identifier") && name != object {
			r.selects(object.String(), name.text, name.start, false)
			r.noteArguments(n, object.String(), name.text, n.get("arguments").children()...)
			for _, kid := range n.kids {
				if kid != name || object == nil {
					r.walk(kid, s)
				}
			}
			return
		}
	case "identifier", "type_identifier":
		if n.field != "key" {
			r.use(n.text, n.start)
		}
	}
	for _, kid := range n.kids {
		r.walk(kid, s)
	}
}

// member records a definition, and reports whether other packages can see it.
func (r javaReader) member(n, name *node, kind string, body *node, s javaScope) bool {
	if name == nil {
		return false
	}
	if r.bound[name.text] = true; s.method {
		return false
	}
	r.names[name.text] = true
	modifiers := n.first("modifiers")
	d := Def{Name: name.text, Parent: s.parent, Kind: kind}
	d.Exported = !s.private && (modifiers.first("'public", "'protected") != nil || s.implicit && modifiers.first("'private") == nil)
	head := *n
	for _, modifier := range modifiers.children() {
		if modifier.is("annotation", "marker_annotation") {
			annotation := modifier.get("name").String()
			d.Test = d.Test || kind == KindMethod && (strings.HasSuffix(annotation, "Test") || annotation == "TestFactory")
			head.start = modifier.start + len(modifier.text)
		}
	}
	d.Test = d.Test || kind == KindMethod && strings.HasPrefix(d.Name, "test") && strings.Contains(s.parent, "Test")
	head.text = n.text[head.start-n.start:]
	r.define(d, &head, body).Start = r.line(n.start)
	return d.Exported
}

// importDeclaration gives a class as the Path with no Names, and a package or a class's members with them.
func (r javaReader) importDeclaration(n *node) {
	segments := strings.Split(strings.Join(strings.Fields(n.first("scoped_identifier", "identifier").String()), ""), ".")
	local := segments[len(segments)-1]
	class := slices.IndexFunc(segments, IsCapitalized)
	if class < 0 {
		class = len(segments) - 1
	}
	imp := r.importAt(n, strings.Join(segments[:class+1], "."))
	r.Open = r.Open || segments[0] == "lombok"
	switch {
	case n.first("asterisk") != nil:
		imp.Names = []string{"*"}
	case class < len(segments)-1:
		imp.Names = segments[class+1 : class+2]
		r.locals[local] = true
	default:
		r.alias(local, imp)
	}
	r.Imports = append(r.Imports, imp)
}
