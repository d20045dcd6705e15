package javascript

import (
	"slices"
	"strings"

	"gateloop/evidence/lang"
)

type reader struct {
	*lang.Builder
	exportsAnything bool
	exportedLocals  map[string]bool
}

func read(b *lang.Builder) {
	r := &reader{Builder: b, exportedLocals: map[string]bool{}}
	r.walk(b.Parse(), lang.Scope{})
	b.Open = b.Open || !r.exportsAnything || dialect(b.Path) != ""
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

func (r *reader) walk(n *lang.Node, s lang.Scope) {
	switch n.Kind {
	case "import_statement":
		r.importStatement(n)
		return
	case "export_statement":
		if r.exportStatement(n, s) {
			return
		}
		s.Public = true
	case "function_declaration", "generator_function_declaration", "function_signature":
		r.declare(n, lang.KindFunction, n.Get("body"), s)
		s.InFunction = true
	case "class_declaration", "abstract_class_declaration", "class":
		s.Parent = r.declare(n, lang.KindClass, n.Get("body"), s)
	case "interface_declaration", "enum_declaration":
		s.Parent = r.declare(n, lang.KindType, n.Get("body"), s)
	case "type_alias_declaration":
		r.declare(n, lang.KindType, nil, s)
		s.InFunction = true
	case "internal_module", "module":
		s.Parent = r.declare(n, lang.KindModule, n.Get("body"), s)
	case "method_definition", "method_signature", "abstract_method_signature":
		r.member(n, lang.KindMethod, n.Get("body"), s)
		s.InFunction = true
	case "public_field_definition", "property_signature":
		r.member(n, lang.KindField, functionBody(n.Get("value")), s)
		s.InFunction = true
	case "variable_declarator":
		r.variable(n, s)
		s.InFunction = true
	case "function_expression", "generator_function", "arrow_function", "catch_clause":
		r.BindAll(n.Get("name"), nil)
		r.BindAll(n.Get("parameter"), nil)
		s.InFunction = true
	case "required_parameter", "optional_parameter":
		r.BindAll(n.Get("pattern"), nil)
	case "for_in_statement":
		r.BindAll(n.Get("left"), nil)
	case "type_parameter", "mapped_type_clause", "infer_type", "import_alias":
		r.BindAll(n.First("type_identifier", "identifier"), nil)
	case "try_statement":
		s.Optional = s.Optional || n.Get("handler") != nil
	case "call_expression":
		s = r.call(n, s)
	case "assignment_expression":
		r.commonExport(n, s)
	case "subscript_expression":
		if !isAssigned(n) {
			r.NoteArguments(n, n.Get("object").String(), "[]", n.Get("index"))
		}
	case "member_expression", "nested_type_identifier":
		if object, name := n.Kid(0), n.Kid(len(n.Kids)-1); object != name {
			r.Selects(object.Text, name.Text, name.Start, s.Optional || isAssigned(n))
			if !isAssigned(n) && n.Field != "function" {
				r.NoteCall(lang.Call{Receiver: object.Text, Method: ".", Words: []string{name.Text}, Offset: n.Start, Fallback: r.HasFallback(n)})
			}
			r.walk(object, s)
			return
		}
	case "identifier", "type_identifier", "shorthand_property_identifier":
		r.NoteUse(n.Text, n.Start)
		if n.Text == "exports" || n.Text == "module" {
			r.commonMention(n)
		}
	}
	for _, kid := range n.Kids {
		r.walk(kid, s)
	}
}

func isAssigned(n *lang.Node) bool {
	return n.Field == "left" && n.Parent.IsKind("assignment_expression", "augmented_assignment_expression")
}

// functionBody returns where the signature of something with this value ends.
func functionBody(value *lang.Node) *lang.Node {
	if value.IsKind("arrow_function", "function_expression", "generator_function") {
		return value.Get("body")
	}
	return value
}

func (r *reader) declare(n *lang.Node, kind string, body *lang.Node, s lang.Scope) string {
	name := n.Get("name")
	if name == nil {
		return "default"
	}
	r.Bound[name.Text] = true
	if !s.InFunction {
		r.Define(lang.Def{Name: name.Text, Parent: s.Parent, Kind: kind, Exported: s.Public}, n, body)
	}
	return name.Text
}

func (r *reader) member(n *lang.Node, kind string, body *lang.Node, s lang.Scope) {
	if name := n.Get("name"); name != nil && !s.InFunction && s.Parent != "" {
		if body != nil && body != n.Get("value") {
			kind = lang.KindMethod
		}
		r.Define(lang.Def{Name: name.Text, Parent: s.Parent, Kind: kind, Exported: s.Public && !isPrivateMember(name.Text, n.Text)}, n, body)
	}
}

func (r *reader) variable(n *lang.Node, s lang.Scope) {
	name, value := n.Get("name"), n.Get("value")
	if r.requireInto(name, value, s) {
		return
	}
	r.BindAll(name, nil)
	if name.IsKind("object_pattern") {
		for _, property := range name.Kids {
			if property.IsKind("shorthand_property_identifier_pattern") {
				r.NoteCall(lang.Call{Receiver: value.String(), Method: ".", Words: []string{property.Text}, Offset: property.Start})
			}
		}
	}
	if name.IsKind("identifier") && !s.InFunction {
		d := lang.Def{Name: name.Text, Parent: s.Parent, Kind: lang.KindVariable, Exported: s.Public}
		if functionBody(value) != value {
			d.Kind = lang.KindFunction
		}
		r.Define(d, n, functionBody(value))
	}
}

func (r *reader) call(n *lang.Node, s lang.Scope) lang.Scope {
	function, arguments := n.Get("function"), n.Get("arguments")
	receiver, method := "", function.String()
	if function.IsKind("member_expression") {
		receiver, method = function.Get("object").String(), function.Get("property").String()
	}
	if imp, ok := r.required(n, s); ok {
		r.Imports = append(r.Imports, imp)
		return s
	}
	r.NoteArguments(n, receiver, method, arguments.Children()...)
	if strings.Contains(method, "hrow") || method == "rejects" || method == "expect" && strings.Contains(n.Parent.String(), "hrow") {
		s.Optional = true
	}
	runner := function.String()
	if end := strings.IndexAny(runner, ".("); end >= 0 {
		runner = runner[:end]
	}
	if title := arguments.Kid(0); title.IsKind("string", "template_string") && len(title.Text) > 1 && len(arguments.Kids) > 1 &&
		slices.Contains([]string{"test", "it", "describe", "suite", "context", "specify", "xit", "xtest", "xdescribe", "fit", "fdescribe"}, runner) {
		name := lang.Signature(title.Text[1 : len(title.Text)-1])
		r.Define(lang.Def{Name: name, Parent: s.Parent, Kind: lang.KindTest, Test: true}, n, functionBody(arguments.Kid(len(arguments.Kids)-1)))
		s.Parent = name
	}
	return s
}
