package lang

import (
	"cmp"
	"slices"
	"strings"
)

// A lowering turns the nodes of any tree-sitter grammar into terms.
type lowering struct{ *Builder }

func (l lowering) all(nodes []*Node) (terms []*Term) {
	for _, n := range nodes {
		if t := l.lower(n); t != nil {
			terms = append(terms, t)
		}
	}
	return terms
}

// lower returns nil for keywords and types.
func (l lowering) lower(n *Node) *Term {
	if n == nil || n.Kind[0] == '\'' || n.Field == "type" && !n.Parent.Is("object_creation_expression") || n.Is("type_arguments", "type_parameters", "type_annotation", "mutable_specifier") {
		return nil
	}
	t := l.statement(n)
	if t == nil {
		t = l.expression(n)
	}
	if t.Line == 0 {
		t.Line, t.Last = l.Line(n.Start), l.Line(n.Start+max(len(n.Text)-1, 0))
	}
	return t
}

// field lowers the first of the fields that n has.
func (l lowering) field(n *Node, fields ...string) *Term {
	for _, field := range fields {
		if kid := n.Get(field); kid != nil {
			return l.lower(kid)
		}
	}
	return nil
}

func (l lowering) statement(n *Node) *Term {
	switch n.Kind {
	case "block", "statement_block", "class_body", "declaration_list", "constructor_body":
		return NewTerm(OpBlock, "", l.all(n.Kids)...)
	case "function_definition", "function_declaration", "function_expression", "generator_function", "generator_function_declaration", "arrow_function",
		"method_definition", "lambda", "function_item", "closure_expression", "method_declaration", "constructor_declaration", "lambda_expression":
		return l.function(n)
	case "class_definition", "class_declaration", "class", "abstract_class_declaration", "enum_declaration", "record_declaration", "mod_item", "impl_item", "trait_item":
		bases := cmp.Or(n.Get("superclasses"), n.Get("superclass"), n.First("class_heritage"))
		return NewTerm(OpClass, cmp.Or(n.Get("name"), n.Get("type")).String(), NewTerm(OpList, "", l.all(bases.Children())...), l.field(n, "body"))
	case "if_statement", "if_expression", "elif_clause", "ternary_expression":
		t := NewTerm(OpIf, "", l.field(n, "condition"), l.field(n, "consequence"))
		last := t
		for _, kid := range n.Kids {
			if kid.Field != "alternative" {
				continue
			}
			if other := l.lower(kid); other != nil {
				last.Kids, last = append(last.Kids, other), other
			}
		}
		return t
	case "conditional_expression":
		parts := append(l.all(n.Kids), nil, nil, nil)
		return NewTerm(OpIf, "", parts[1], parts[0], parts[2])
	case "match_statement", "switch_statement", "match_expression", "switch_expression":
		return NewTerm(OpSwitch, "", append([]*Term{l.field(n, "subject", "value", "condition")}, l.all(n.Get("body").Children())...)...)
	case "case_clause", "switch_case", "switch_default", "match_arm", "switch_block_statement_group", "switch_rule":
		patterns, body := NewTerm(OpList, ""), NewTerm(OpBlock, "")
		for _, kid := range n.Kids {
			into := body
			if kid.Is("case_pattern", "if_clause", "match_pattern", "switch_label") || n.Kind == "switch_case" && kid.Field == "value" {
				into = patterns
			}
			into.Kids = append(into.Kids, l.all([]*Node{kid})...)
		}
		return NewTerm(OpCase, "", patterns, body)
	case "for_statement", "for_in_statement", "for_in_clause", "for_expression", "enhanced_for_statement", "while_statement", "while_expression", "loop_expression":
		if over := l.field(n, "right", "value"); over != nil {
			return NewTerm(OpLoop, "", NewTerm(OpAssign, ":=", l.field(n, "left", "pattern", "name"), NewTerm(OpGroup, "each", over)), l.field(n, "body"), l.field(n, "alternative"))
		}
		return NewTerm(OpLoop, "", l.all(n.Kids)...)
	case "return_statement", "return_expression":
		return NewTerm(OpReturn, "", l.all(n.Kids)...)
	case "raise_statement", "throw_statement":
		return NewTerm(OpThrow, "", l.all(n.Kids)...)
	case "assignment", "assignment_expression", "augmented_assignment", "augmented_assignment_expression", "compound_assignment_expr":
		operator := "="
		if !n.Is("assignment") {
			operator = l.between(n.Get("left"), n.Get("right"))
		}
		return NewTerm(OpAssign, operator, l.field(n, "left"), l.field(n, "right"))
	case "variable_declarator", "let_declaration", "const_item", "public_field_definition", "named_expression", "default_parameter", "typed_default_parameter":
		return NewTerm(OpAssign, ":=", l.field(n, "name", "pattern"), l.field(n, "value"))
	case "static_item":
		return NewTerm(OpAssign, "static", l.field(n, "name"), l.field(n, "value"))
	case "update_expression":
		operator := "+="
		if strings.Contains(n.Text, "--") {
			operator = "-="
		}
		return NewTerm(OpAssign, operator, append(l.all(n.Kids), nil)[0], NewTerm(OpNumber, "1"))
	case "import_statement", "import_from_statement", "use_declaration", "import_declaration":
		return NewTerm(OpBlock, "", l.bindings(n, "")...)
	case "attribute_item", "inner_attribute_item":
		return NewTerm(OpAttribute, strings.Join(strings.Fields(n.First("attribute").String()), ""))
	case "macro_definition":
		return NewTerm(OpFunc, n.Get("name").String()+"!", nil, NewTerm(OpBlock, "", l.all(n.Kids)...))
	}
	return nil
}

func (l lowering) function(n *Node) *Term {
	parameters := NewTerm(OpList, "")
	list := cmp.Or(n.Get("parameters"), n.Get("parameter"))
	each := list.Children()
	if list.Is("identifier") {
		each = []*Node{list}
	}
	for _, p := range each {
		t := l.lower(p)
		if t.Is(OpGroup) {
			t = cmp.Or(l.field(p, "pattern", "name"), t.Kid(0))
		}
		if t != nil && !t.Is(OpName, "self", "cls", "this") {
			parameters.Kids = append(parameters.Kids, t)
		}
	}
	body := l.field(n, "body")
	if body != nil && body.Op != OpBlock {
		body = NewTerm(OpBlock, "", NewTerm(OpReturn, "", body))
	} else if last := n.Get("body").At(len(n.Get("body").Children()) - 1); l.Language == Rust && last != nil && len(body.Kids) > 0 && !strings.HasSuffix(last.Text, ";") {
		value := body.Kids[len(body.Kids)-1]
		body.Kids[len(body.Kids)-1] = &Term{Op: OpReturn, Kids: []*Term{value}, Line: value.Line, Last: value.Last}
	}
	return NewTerm(OpFunc, n.Get("name").String(), parameters, body)
}

// bindings returns the names that an import binds, each with the path that it stands for.
func (l lowering) bindings(n *Node, prefix string) (bound []*Term) {
	dotted := func(n *Node) string { return prefix + strings.ReplaceAll(n.String(), "::", ".") }
	bind := func(path, name string) []*Term {
		return []*Term{NewTerm(OpImport, path, NewTerm(OpName, cmp.Or(name, path[strings.LastIndexByte(path, '.')+1:])))}
	}
	switch {
	case n.Get("source") != nil:
		prefix = strings.TrimPrefix(strings.Trim(n.Get("source").Text, `"'`), "node:") + "."
	case n.Is("import_from_statement", "scoped_use_list"):
		prefix = dotted(cmp.Or(n.Get("module_name"), n.Get("path"))) + "."
	case n.Is("aliased_import", "import_specifier", "use_as_clause"):
		return bind(dotted(cmp.Or(n.Get("name"), n.Get("path"))), n.Get("alias").String())
	case n.Is("identifier") && n.Parent.Is("import_clause", "namespace_import"):
		return bind(strings.TrimSuffix(prefix, "."), n.Text)
	case n.Is("dotted_name") && prefix == "":
		return bind(n.At(0).String(), "")
	case n.Is("dotted_name", "identifier", "scoped_identifier"):
		return bind(dotted(n), "")
	}
	for _, kid := range n.Kids {
		if kid.Field != "module_name" && kid.Field != "path" {
			bound = append(bound, l.bindings(kid, prefix)...)
		}
	}
	return bound
}

// between returns the operator that parts two nodes.
func (l lowering) between(left, right *Node) string {
	if left == nil || right == nil || left.Start+len(left.Text) > right.Start {
		return ""
	}
	var words []string
	for line := range strings.Lines(l.Src[left.Start+len(left.Text) : right.Start]) {
		for word := range strings.FieldsSeq(line) {
			if word[0] == '#' || strings.HasPrefix(word, "/*") || strings.HasPrefix(word, "//") && l.Language != Python {
				break
			} else if word != `\` {
				words = append(words, word)
			}
		}
	}
	switch operator := strings.Join(words, " "); operator {
	case "and":
		return "&&"
	case "or", "??":
		return "||"
	case "===", "is":
		return "=="
	case "!==", "is not":
		return "!="
	default:
		return operator
	}
}

func (l lowering) expression(n *Node) *Term {
	switch n.Kind {
	case "identifier", "type_identifier", "shorthand_property_identifier", "shorthand_property_identifier_pattern", "self", "this", "meta_property":
		if l.Language == Rust && n.Text == "None" {
			return NewTerm(OpConst, "null")
		}
		return NewTerm(OpName, n.Text)
	case "property_identifier", "field_identifier", "private_property_identifier":
		if n.Field == "key" {
			return NewTerm(OpString, n.Text)
		}
		return NewTerm(OpName, n.Text)
	case "true", "false", "boolean_literal":
		return NewTerm(OpConst, strings.ToLower(n.Text))
	case "none", "null", "null_literal", "undefined":
		return NewTerm(OpConst, "null")
	case "integer", "float", "number", "integer_literal", "float_literal", "decimal_integer_literal", "hex_integer_literal",
		"octal_integer_literal", "binary_integer_literal", "decimal_floating_point_literal":
		return NumberTerm(n.Text)
	case "string", "template_string", "string_literal", "raw_string_literal", "char_literal", "character_literal":
		return l.quoted(n)
	case "regex":
		return NewTerm(OpCall, "", NewTerm(OpName, "RegExp"), NewTerm(OpString, n.Get("pattern").String()))
	case "attribute", "member_expression", "field_expression", "field_access", "scoped_identifier":
		return NewTerm(OpMember, cmp.Or(n.Get("attribute"), n.Get("property"), n.Get("field"), n.Get("name")).String(), l.field(n, "object", "value", "path"))
	case "subscript", "subscript_expression", "index_expression", "array_access":
		return NewTerm(OpIndex, "", append(l.all(n.Kids), nil, nil)[:2]...)
	case "call", "call_expression", "new_expression", "method_invocation", "object_creation_expression":
		callee := l.field(n, "function", "constructor", "type", "name")
		if n.Get("object") != nil {
			callee = NewTerm(OpMember, n.Get("name").String(), l.field(n, "object"))
		}
		arguments := n.Get("arguments").Children()
		if n.Get("arguments").Is("generator_expression", "template_string") {
			arguments = []*Node{n.Get("arguments")}
		}
		return NewTerm(OpCall, "", slices.Concat([]*Term{callee}, l.all(arguments), l.all([]*Node{n.First("class_body")}))...)
	case "macro_invocation":
		name := n.Get("macro").String()
		return NewTerm(OpCall, "", append([]*Term{NewTerm(OpName, name[strings.LastIndexByte(name, ':')+1:]+"!")}, l.all(n.First("token_tree").Children())...)...)
	case "let_condition":
		return NewTerm(OpBinary, "==", l.field(n, "value"), l.field(n, "pattern"))
	case "binary_expression", "binary_operator", "boolean_operator", "comparison_operator":
		operands := slices.DeleteFunc(slices.Clone(n.Kids), func(kid *Node) bool { return kid.Kind[0] == '\'' })
		var t *Term
		for i := 1; i < len(operands); i++ {
			link := NewTerm(OpBinary, l.between(operands[i-1], operands[i]), l.lower(operands[i-1]), l.lower(operands[i]))
			if i > 1 {
				link = NewTerm(OpBinary, "&&", t, link)
			}
			t = link
		}
		return cmp.Or(t, &Term{})
	case "not_operator":
		return NewTerm(OpUnary, "!", l.field(n, "argument"))
	case "unary_expression", "unary_operator", "negative_literal":
		return NewTerm(OpUnary, cmp.Or(n.First("'typeof").String(), n.Text[:min(1, len(n.Text))]), append(l.all(n.Kids), nil)[0])
	case "pair", "field_initializer", "keyword_argument", "pair_pattern":
		return NewTerm(OpPair, "", l.field(n, "key", "field", "name"), l.field(n, "value"))
	case "list", "tuple", "set", "dictionary", "expression_list", "pattern_list", "list_pattern", "tuple_pattern", "union_pattern", "array", "object", "object_pattern", "array_pattern",
		"array_expression", "tuple_expression", "field_initializer_list", "slice_pattern", "or_pattern", "array_initializer", "token_tree":
		return NewTerm(OpList, "", l.all(n.Kids)...)
	case "struct_expression":
		return cmp.Or(l.field(n, "body"), &Term{})
	case "tuple_struct_pattern":
		return NewTerm(OpList, "", l.all(n.Kids)...)
	}
	kids := l.all(n.Kids)
	if len(kids) == 1 && !n.Is("global_statement", "nonlocal_statement", "self_parameter", "static_initializer", "decorator", "export_statement", "except_clause", "catch_clause") {
		return kids[0]
	}
	if n.Is("field_declaration") && n.First("modifiers").First("'static") != nil {
		for _, kid := range kids {
			if kid.Is(OpAssign) {
				kid.Text = "static"
			}
		}
	}
	return NewTerm(OpGroup, n.Kind, kids...)
}

// quoted lowers a string. One that holds expressions is a "template" of its parts.
func (l lowering) quoted(n *Node) *Term {
	open := strings.IndexAny(n.Text, "\"'`")
	if open < 0 {
		return &Term{}
	}
	if n.First("interpolation", "template_substitution") != nil {
		t := NewTerm(OpGroup, "template")
		for _, kid := range n.Kids {
			if kid.Is("string_content", "string_fragment") {
				t.Kids = append(t.Kids, NewTerm(OpString, unescaped(kid.Text)))
			} else if kid.Is("interpolation", "template_substitution") {
				t.Kids = append(t.Kids, l.all([]*Node{kid.At(0)})...)
			}
		}
		return t
	}
	body, quote := strings.TrimRight(n.Text[open:], "#"), n.Text[open:open+1]
	if long := quote + quote + quote; len(body) >= 6 && strings.HasPrefix(body, long) {
		quote = long
	}
	body = strings.TrimSuffix(body[len(quote):], quote)
	if !strings.ContainsAny(n.Text[:open], "rR") {
		body = unescaped(body)
	}
	return NewTerm(OpString, body)
}
