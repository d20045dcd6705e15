package rust

import (
	"cmp"
	"strings"

	binding "github.com/tree-sitter/tree-sitter-rust/bindings/go"

	"gateloop/evidence/lang"
)

var syntax = lang.Syntax{
	Grammar:  lang.LazyGrammar(binding.Language),
	Read:     read,
	Simplify: simplify, ReturnsLast: true,
	Keywords: lang.Keywords{Declarations: "const let mut for async", Self: "self Self", Null: "None"},
	Binders:  "identifier type_identifier shorthand_field_identifier",
	Keys:     lang.Keys{Env: ".env! env.var env.var_os *:env.var *:env.var_os *.getenv", Fallbacks: "unwrap_or*"},
	Kinds: lang.ByWord(map[lang.WordSet]lang.Meaning{
		"block declaration_list":               {Op: lang.OpBlock},
		"else_clause":                          {Statements: true},
		"mod_item impl_item":                   {Op: lang.OpClass, Parts: "name|type"},
		"trait_item":                           {Op: lang.OpClass, Parts: "name", Inline: true},
		"attribute_item inner_attribute_item":  {Op: lang.OpAttribute},
		"self_parameter":                       {Value: "self"},
		"if_expression":                        {Op: lang.OpIf},
		"match_expression":                     {Op: lang.OpSwitch, Parts: "value"},
		"match_arm":                            {Op: lang.OpCase, Parts: "match_pattern"},
		"return_expression":                    {Op: lang.OpReturn},
		"break_expression continue_expression": {Op: lang.OpJump},
		"use_declaration":                      {Op: lang.OpImport},
		"let_declaration const_item":           {Op: lang.OpAssign, Parts: "name|pattern value", Value: ":="},
		"static_item":                          {Op: lang.OpAssign, Parts: "name value", Value: "static"},
		"call_expression":                      {Op: lang.OpCall, Parts: "function arguments"},
		"field_expression scoped_identifier":   {Op: lang.OpMember, Parts: "field|name value|path"},
		"index_expression":                     {Op: lang.OpIndex},
		"boolean_literal":                      {Op: lang.OpConst},
		"integer_literal float_literal":        {Op: lang.OpNumber},
		"string_content":                       {Op: lang.OpText},
		"binary_expression":                    {Op: lang.OpBinary},
		"unary_expression negative_literal":    {Op: lang.OpUnary},
		"field_initializer":                    {Op: lang.OpPair, Parts: "field value"},

		"function_item closure_expression macro_definition": {Op: lang.OpFunc},
		"for_expression while_expression loop_expression":   {Op: lang.OpLoop, Parts: "pattern value"},
		"assignment_expression compound_assignment_expr":    {Op: lang.OpAssign, Parts: "left right"},
		"identifier type_identifier field_identifier self":  {Op: lang.OpName},
		"string_literal raw_string_literal char_literal":    {Op: lang.OpString},
		"type_arguments type_parameters mutable_specifier":  {Op: lang.OpOmitted},
		`arguments array_expression tuple_expression field_initializer_list token_tree
			tuple_pattern tuple_struct_pattern slice_pattern or_pattern`: {Op: lang.OpList},
	}),
}

func simplify(s *lang.Simplifier, n *lang.Node) *lang.Node {
	switch n.Kind {
	case "attribute_item", "inner_attribute_item":
		return lang.New(lang.OpAttribute, strings.Join(strings.Fields(n.First("attribute").String()), ""))
	case "macro_definition":
		return lang.New(lang.OpFunc, n.Get("name").String()+"!", nil, lang.New(lang.OpBlock, "", s.All(n.Kids...)...))
	case "macro_invocation":
		name := n.Get("macro").String()
		callee := lang.New(lang.OpName, name[strings.LastIndexByte(name, ':')+1:]+"!")
		return lang.New(lang.OpCall, "", append([]*lang.Node{callee}, s.All(n.First("token_tree").Children()...)...)...)
	case "let_condition":
		return lang.New(lang.OpBinary, "==", s.One(n.Get("value")), s.One(n.Get("pattern")))
	case "struct_expression":
		return cmp.Or(s.One(n.Get("body")), &lang.Node{})
	case "use_declaration":
		return lang.New(lang.OpBlock, "", importsIn(n, "")...)
	}
	return nil
}

// importsIn returns the names that part of a use declaration binds.
func importsIn(n *lang.Node, prefix string) (bound []*lang.Node) {
	dotted := func(n *lang.Node) string { return prefix + strings.ReplaceAll(n.String(), "::", ".") }
	switch n.Kind {
	case "scoped_use_list":
		prefix = dotted(n.Get("path")) + "."
	case "use_as_clause":
		return append(bound, lang.NewImport(dotted(n.Get("path")), n.Get("alias").String()))
	case "identifier", "scoped_identifier":
		return append(bound, lang.NewImport(dotted(n), ""))
	}
	for _, kid := range n.Kids {
		if kid.Field != "path" {
			bound = append(bound, importsIn(kid, prefix)...)
		}
	}
	return bound
}
