package java

import (
	"slices"
	"strings"

	"gateloop/evidence/lang"
)

type reader struct{ *lang.Builder }

func read(b *lang.Builder) { reader{b}.walk(b.Parse(), lang.Scope{}) }

func (r reader) walk(n *lang.Node, s lang.Scope) {
	switch n.Kind {
	case "package_declaration":
		r.Package = n.First("scoped_identifier", "identifier").String()
		return
	case "module_declaration":
		return
	case "import_declaration":
		r.importDeclaration(n)
		return
	case "class_declaration", "interface_declaration", "enum_declaration", "record_declaration", "annotation_type_declaration":
		kind := lang.KindType
		if n.IsKind("class_declaration") {
			kind = lang.KindClass
		}
		exported := r.member(n, n.Get("name"), kind, n.Get("body"), s)
		if s.Parent == "" {
			r.Open = r.Open || n.First("superclass", "super_interfaces", "extends_interfaces") != nil
		}
		if n.IsKind("enum_declaration") {
			r.Offered["values"], r.Offered["valueOf"] = true, true
		}
		for _, component := range n.Get("parameters").Children() {
			r.Offered[component.Get("name").String()] = true
		}
		s.Parent, s.Private, s.Public = n.Get("name").String(), !exported, n.IsKind("interface_declaration", "annotation_type_declaration")
	case "method_declaration", "constructor_declaration", "annotation_type_element_declaration":
		r.member(n, n.Get("name"), lang.KindMethod, n.Get("body"), s)
		s.InFunction = true
	case "field_declaration", "constant_declaration":
		for _, declarator := range n.GetAll("declarator") {
			r.member(n, declarator.Get("name"), lang.KindField, n.Get("declarator").Get("value"), s)
		}
		s.InFunction = true
	case "enum_constant":
		s.Public = true
		r.member(n, n.Get("name"), lang.KindField, n.Get("body"), s)
		s.InFunction = true
	case "variable_declarator", "formal_parameter", "catch_formal_parameter", "enhanced_for_statement", "resource", "instanceof_expression":
		r.BindAll(n.Get("name"), nil)
	case "lambda_expression":
		r.BindAll(n.Get("parameters"), nil)
	case "type_parameter":
		r.BindAll(n.First("type_identifier"), nil)
	case "annotation":
		if value, ok := lang.Literal(n.Get("arguments").Kid(0)); ok && n.Get("name").String() == "Value" && strings.HasPrefix(value, "${") {
			key, _, fallback := strings.Cut(strings.TrimSuffix(value[2:], "}"), ":")
			r.NoteCall(lang.Call{Method: "@value", Words: []string{key}, Fallback: fallback, Offset: n.Start})
		}
	case "method_invocation", "field_access", "scoped_type_identifier", "method_reference":
		object, name := n.Get("object"), n.Get("name")
		if !n.IsKind("method_invocation") {
			object, name = n.Kid(0), n.Kid(len(n.Kids)-1)
		}
		if name.IsKind("identifier", "type_identifier") && name != object {
			r.Selects(object.String(), name.Text, name.Start, false)
			r.NoteArguments(n, object.String(), name.Text, n.Get("arguments").Children()...)
			for _, kid := range n.Kids {
				if kid != name || object == nil {
					r.walk(kid, s)
				}
			}
			return
		}
	case "identifier", "type_identifier":
		if n.Field != "key" {
			r.NoteUse(n.Text, n.Start)
		}
	}
	for _, kid := range n.Kids {
		r.walk(kid, s)
	}
}

// member records a definition, and reports whether other packages can see it.
func (r reader) member(n, name *lang.Node, kind string, body *lang.Node, s lang.Scope) bool {
	if name == nil {
		return false
	}
	if r.Bound[name.Text] = true; s.InFunction {
		return false
	}
	r.Offered[name.Text] = true
	modifiers := n.First("modifiers")
	d := lang.Def{Name: name.Text, Parent: s.Parent, Kind: kind}
	d.Exported = !s.Private && (modifiers.First("'public", "'protected") != nil || s.Public && modifiers.First("'private") == nil)
	head := *n
	for _, modifier := range modifiers.Children() {
		if modifier.IsKind("annotation", "marker_annotation") {
			annotation := modifier.Get("name").String()
			d.Test = d.Test || kind == lang.KindMethod && (strings.HasSuffix(annotation, "Test") || annotation == "TestFactory")
			head.Start = modifier.Start + len(modifier.Text)
		}
	}
	d.Test = d.Test || kind == lang.KindMethod && strings.HasPrefix(d.Name, "test") && strings.Contains(s.Parent, "Test")
	head.Text = n.Text[head.Start-n.Start:]
	r.Define(d, &head, body).Start = r.Line(n.Start)
	return d.Exported
}

// importDeclaration gives a class as the Path with no Names, and a package or a class's members with them.
func (r reader) importDeclaration(n *lang.Node) {
	segments := strings.Split(strings.Join(strings.Fields(n.First("scoped_identifier", "identifier").String()), ""), ".")
	local := segments[len(segments)-1]
	class := slices.IndexFunc(segments, lang.IsCapitalized)
	if class < 0 {
		class = len(segments) - 1
	}
	imp := r.ImportAt(n, strings.Join(segments[:class+1], "."))
	r.Open = r.Open || segments[0] == "lombok"
	switch {
	case n.First("asterisk") != nil:
		imp.Names = []string{"*"}
	case class < len(segments)-1:
		imp.Names = segments[class+1 : class+2]
		r.Imported[local] = true
	default:
		r.Alias(local, imp)
	}
	r.Imports = append(r.Imports, imp)
}
