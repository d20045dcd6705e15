package syntax

import (
	"cmp"
	"slices"
	"strings"
)

// A lowering turns the nodes of any tree-sitter grammar into terms.
type lowering struct{ *builder }

func (l lowering) all(nodes []*node) (terms []*Term) {
	for _, n := range nodes {
		if t := l.lower(n); t != nil {
			terms = append(terms, t)
		}
	}
	return terms
}

// lower returns nil for keywords and types.
func (l lowering) lower(n *node) *Term {
	if n == nil || n.kind[0] == '\'' || n.field == "type" && !n.parent.is("object_creation_expression") || n.is("type_arguments", "type_parameters", "type_annotation", "mutable_specifier") {
		return nil
	}
	t := l.statement(n)
	if t == nil {
		t = l.expression(n)
	}
	if t.Line == 0 {
		t.Line, t.Last = l.line(n.start), l.line(n.start+max(len(n.text)-1, 0))
	}
	return t
}

// field lowers the first of the fields that n has.
func (l lowering) field(n *node, fields ...string) *Term {
	for _, field := range fields {
		if kid := n.get(field); kid != nil {
			return l.lower(kid)
		}
	}
	return nil
}

func (l lowering) statement(n *node) *Term {
	switch n.kind {
	case "block", "statement_block", "class_body", "declaration_list", "constructor_body":
		return term(OpBlock, "", l.all(n.kids)...)
	case "function_definition", "function_declaration", "function_expression", "generator_function", "generator_function_declaration", "arrow_function",
		"method_definition", "lambda", "function_item", "closure_expression", "method_declaration", "constructor_declaration", "lambda_expression":
		return l.function(n)
	case "class_definition", "class_declaration", "class", "abstract_class_declaration", "enum_declaration", "record_declaration", "mod_item", "impl_item", "trait_item":
		bases := cmp.Or(n.get("superclasses"), n.get("superclass"), n.first("class_heritage"))
		return term(OpClass, cmp.Or(n.get("name"), n.get("type")).String(), term(OpList, "", l.all(bases.children())...), l.field(n, "body"))
	case "if_statement", "if_expression", "elif_clause", "ternary_expression":
		t := term(OpIf, "", l.field(n, "condition"), l.field(n, "consequence"))
		last := t
		for _, kid := range n.kids {
			if kid.field != "alternative" {
				continue
			}
			if other := l.lower(kid); other != nil {
				last.Kids, last = append(last.Kids, other), other
			}
		}
		return t
	case "conditional_expression":
		parts := append(l.all(n.kids), nil, nil, nil)
		return term(OpIf, "", parts[1], parts[0], parts[2])
	case "match_statement", "switch_statement", "match_expression", "switch_expression":
		return term(OpSwitch, "", append([]*Term{l.field(n, "subject", "value", "condition")}, l.all(n.get("body").children())...)...)
	case "case_clause", "switch_case", "switch_default", "match_arm", "switch_block_statement_group", "switch_rule":
		patterns, body := term(OpList, ""), term(OpBlock, "")
		for _, kid := range n.kids {
			into := body
			if kid.is("case_pattern", "if_clause", "match_pattern", "switch_label") || n.kind == "switch_case" && kid.field == "value" {
				into = patterns
			}
			into.Kids = append(into.Kids, l.all([]*node{kid})...)
		}
		return term(OpCase, "", patterns, body)
	case "for_statement", "for_in_statement", "for_in_clause", "for_expression", "enhanced_for_statement", "while_statement", "while_expression", "loop_expression":
		if over := l.field(n, "right", "value"); over != nil {
			return term(OpLoop, "", term(OpAssign, ":=", l.field(n, "left", "pattern", "name"), term(OpGroup, "each", over)), l.field(n, "body"), l.field(n, "alternative"))
		}
		return term(OpLoop, "", l.all(n.kids)...)
	case "return_statement", "return_expression":
		return term(OpReturn, "", l.all(n.kids)...)
	case "raise_statement", "throw_statement":
		return term(OpThrow, "", l.all(n.kids)...)
	case "assignment", "assignment_expression", "augmented_assignment", "augmented_assignment_expression", "compound_assignment_expr":
		operator := "="
		if !n.is("assignment") {
			operator = l.between(n.get("left"), n.get("right"))
		}
		return term(OpAssign, operator, l.field(n, "left"), l.field(n, "right"))
	case "variable_declarator", "let_declaration", "const_item", "public_field_definition", "named_expression", "default_parameter", "typed_default_parameter":
		return term(OpAssign, ":=", l.field(n, "name", "pattern"), l.field(n, "value"))
	case "static_item":
		return term(OpAssign, "static", l.field(n, "name"), l.field(n, "value"))
	case "update_expression":
		operator := "+="
		if strings.Contains(n.text, "--") {
			operator = "-="
		}
		return term(OpAssign, operator, append(l.all(n.kids), nil)[0], term(OpNumber, "1"))
	case "import_statement", "import_from_statement", "use_declaration", "import_declaration":
		return term(OpBlock, "", l.bindings(n, "")...)
	case "attribute_item", "inner_attribute_item":
		return term(OpAttribute, strings.Join(strings.Fields(n.first("attribute").String()), ""))
	case "macro_definition":
		return term(OpFunc, n.get("name").String()+"!", nil, term(OpBlock, "", l.all(n.kids)...))
	}
	return nil
}

func (l lowering) function(n *node) *Term {
	parameters := term(OpList, "")
	list := cmp.Or(n.get("parameters"), n.get("parameter"))
	each := list.children()
	if list.is("identifier") {
		each = []*node{list}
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
		body = term(OpBlock, "", term(OpReturn, "", body))
	} else if last := n.get("body").at(len(n.get("body").children()) - 1); l.Language == Rust && last != nil && len(body.Kids) > 0 && !strings.HasSuffix(last.text, ";") {
		value := body.Kids[len(body.Kids)-1]
		body.Kids[len(body.Kids)-1] = &Term{Op: OpReturn, Kids: []*Term{value}, Line: value.Line, Last: value.Last}
	}
	return term(OpFunc, n.get("name").String(), parameters, body)
}

// bindings returns the names that an import binds, each with the path that it stands for.
func (l lowering) bindings(n *node, prefix string) (bound []*Term) {
	dotted := func(n *node) string { return prefix + strings.ReplaceAll(n.String(), "::", ".") }
	bind := func(path, name string) []*Term {
		return []*Term{term(OpImport, path, term(OpName, cmp.Or(name, path[strings.LastIndexByte(path, '.')+1:])))}
	}
	switch {
	case n.get("source") != nil:
		prefix = strings.TrimPrefix(strings.Trim(n.get("source").text, `"'`), "node:") + "."
	case n.is("import_from_statement", "scoped_use_list"):
		prefix = dotted(cmp.Or(n.get("module_name"), n.get("path"))) + "."
	case n.is("aliased_import", "import_specifier", "use_as_clause"):
		return bind(dotted(cmp.Or(n.get("name"), n.get("path"))), n.get("alias").String())
	case n.is("identifier") && n.parent.is("import_clause", "namespace_import"):
		return bind(strings.TrimSuffix(prefix, "."), n.text)
	case n.is("dotted_name") && prefix == "":
		return bind(n.at(0).String(), "")
	case n.is("dotted_name", "identifier", "scoped_identifier"):
		return bind(dotted(n), "")
	}
	for _, kid := range n.kids {
		if kid.field != "module_name" && kid.field != "path" {
			bound = append(bound, l.bindings(kid, prefix)...)
		}
	}
	return bound
}

// between returns the operator that parts two nodes.
func (l lowering) between(left, right *node) string {
	if left == nil || right == nil || left.start+len(left.text) > right.start {
		return ""
	}
	var words []string
	for line := range strings.Lines(l.src[left.start+len(left.text) : right.start]) {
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

func (l lowering) expression(n *node) *Term {
	switch n.kind {
	case "identifier", "type_identifier", "shorthand_property_identifier", "shorthand_property_identifier_pattern", "self", "this", "meta_property":
		if l.Language == Rust && n.text == "None" {
			return term(OpConst, "null")
		}
		return term(OpName, n.text)
	case "property_identifier", "field_identifier", "private_property_identifier":
		if n.field == "key" {
			return term(OpString, n.text)
		}
		return term(OpName, n.text)
	case "true", "false", "boolean_literal":
		return term(OpConst, strings.ToLower(n.text))
	case "none", "null", "null_literal", "undefined":
		return term(OpConst, "null")
	case "integer", "float", "number", "integer_literal", "float_literal", "decimal_integer_literal", "hex_integer_literal",
		"octal_integer_literal", "binary_integer_literal", "decimal_floating_point_literal":
		return numberTerm(n.text)
	case "string", "template_string", "string_literal", "raw_string_literal", "char_literal", "character_literal":
		return l.quoted(n)
	case "regex":
		return term(OpCall, "", term(OpName, "RegExp"), term(OpString, n.get("pattern").String()))
	case "attribute", "member_expression", "field_expression", "field_access", "scoped_identifier":
		return term(OpMember, cmp.Or(n.get("attribute"), n.get("property"), n.get("field"), n.get("name")).String(), l.field(n, "object", "value", "path"))
	case "subscript", "subscript_expression", "index_expression", "array_access":
		return term(OpIndex, "", append(l.all(n.kids), nil, nil)[:2]...)
	case "call", "call_expression", "new_expression", "method_invocation", "object_creation_expression":
		callee := l.field(n, "function", "constructor", "type", "name")
		if n.get("object") != nil {
			callee = term(OpMember, n.get("name").String(), l.field(n, "object"))
		}
		arguments := n.get("arguments").children()
		if n.get("arguments").is("generator_expression", "template_string") {
			arguments = []*node{n.get("arguments")}
		}
		return term(OpCall, "", slices.Concat([]*Term{callee}, l.all(arguments), l.all([]*node{n.first("class_body")}))...)
	case "macro_invocation":
		name := n.get("macro").String()
		return term(OpCall, "", append([]*Term{term(OpName, name[strings.LastIndexByte(name, ':')+1:]+"!")}, l.all(n.first("token_tree").children())...)...)
	case "let_condition":
		return term(OpBinary, "==", l.field(n, "value"), l.field(n, "pattern"))
	case "binary_expression", "binary_operator", "boolean_operator", "comparison_operator":
		operands := slices.DeleteFunc(slices.Clone(n.kids), func(kid *node) bool { return kid.kind[0] == '\'' })
		var t *Term
		for i := 1; i < len(operands); i++ {
			link := term(OpBinary, l.between(operands[i-1], operands[i]), l.lower(operands[i-1]), l.lower(operands[i]))
			if i > 1 {
				link = term(OpBinary, "&&", t, link)
			}
			t = link
		}
		return cmp.Or(t, &Term{})
	case "not_operator":
		return term(OpUnary, "!", l.field(n, "argument"))
	case "unary_expression", "unary_operator", "negative_literal":
		return term(OpUnary, cmp.Or(n.first("'typeof").String(), n.text[:min(1, len(n.text))]), append(l.all(n.kids), nil)[0])
	case "pair", "field_initializer", "keyword_argument", "pair_pattern":
		return term(OpPair, "", l.field(n, "key", "field", "name"), l.field(n, "value"))
	case "list", "tuple", "set", "dictionary", "expression_list", "pattern_list", "list_pattern", "tuple_pattern", "union_pattern", "array", "object", "object_pattern", "array_pattern",
		"array_expression", "tuple_expression", "field_initializer_list", "slice_pattern", "or_pattern", "array_initializer", "token_tree":
		return term(OpList, "", l.all(n.kids)...)
	case "struct_expression":
		return cmp.Or(l.field(n, "body"), &Term{})
	case "tuple_struct_pattern":
		return term(OpList, "", l.all(n.kids)...)
	}
	kids := l.all(n.kids)
	if len(kids) == 1 && !n.is("global_statement", "nonlocal_statement", "self_parameter", "static_initializer", "decorator", "export_statement", "except_clause", "catch_clause") {
		return kids[0]
	}
	if n.is("field_declaration") && n.first("modifiers").first("'static") != nil {
		for _, kid := range kids {
			if kid.Is(OpAssign) {
				kid.Text = "static"
			}
		}
	}
	return term(OpGroup, n.kind, kids...)
}

// quoted lowers a string. One that holds expressions is a "template" of its parts.
func (l lowering) quoted(n *node) *Term {
	open := strings.IndexAny(n.text, "\"'`")
	if open < 0 {
		return &Term{}
	}
	if n.first("interpolation", "template_substitution") != nil {
		t := term(OpGroup, "template")
		for _, kid := range n.kids {
			if kid.is("string_content", "string_fragment") {
				t.Kids = append(t.Kids, term(OpString, unescaped(kid.text)))
			} else if kid.is("interpolation", "template_substitution") {
				t.Kids = append(t.Kids, l.all([]*node{kid.at(0)})...)
			}
		}
		return t
	}
	body, quote := strings.TrimRight(n.text[open:], "#"), n.text[open:open+1]
	if long := quote + quote + quote; len(body) >= 6 && strings.HasPrefix(body, long) {
		quote = long
	}
	body = strings.TrimSuffix(body[len(quote):], quote)
	if !strings.ContainsAny(n.text[:open], "rR") {
		body = unescaped(body)
	}
	return term(OpString, body)
}
