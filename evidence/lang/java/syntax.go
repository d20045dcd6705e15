package java

import (
	binding "github.com/tree-sitter/tree-sitter-java/bindings/go"

	"gateloop/evidence/lang"
)

var syntax = lang.Syntax{
	Grammar:  lang.LazyGrammar(binding.Language),
	Read:     read,
	Simplify: simplify,
	Keywords: lang.Keywords{Prefixes: "new", Declarations: "var final for", Self: "this", Null: "null"},
	Binders:  "identifier type_identifier",
	Keys:     lang.Keys{Env: "*.getenv system.getenv().get system.getenv().getordefault", Config: "env.getproperty environment.getproperty .@value"},
	Kinds: lang.ByWord(map[lang.WordSet]lang.Meaning{
		"block class_body":                           {Op: lang.OpBlock},
		"constructor_body":                           {Op: lang.OpBlock, Inline: true},
		"finally_clause":                             {Statements: true},
		"static_initializer":                         {Value: "static"},
		"method_declaration lambda_expression":       {Op: lang.OpFunc},
		"constructor_declaration":                    {Op: lang.OpFunc, Inline: true},
		"class_declaration":                          {Op: lang.OpClass, Parts: "name superclass"},
		"enum_declaration record_declaration":        {Op: lang.OpClass, Parts: "name", Inline: true},
		"annotation marker_annotation":               {Op: lang.OpAttribute},
		"if_statement":                               {Op: lang.OpIf},
		"ternary_expression":                         {Op: lang.OpIf, Inline: true},
		"switch_expression":                          {Op: lang.OpSwitch, Parts: "condition"},
		"switch_rule":                                {Op: lang.OpCase, Parts: "switch_label"},
		"switch_block_statement_group":               {Op: lang.OpCase, Parts: "switch_label", Statements: true},
		"try_statement try_with_resources_statement": {Op: lang.OpTry},
		"catch_clause":                               {Op: lang.OpCatch, Value: lang.GroupCatch},
		"return_statement":                           {Op: lang.OpReturn},
		"break_statement continue_statement":         {Op: lang.OpJump},
		"throw_statement":                            {Op: lang.OpThrow},
		"import_declaration package_declaration":     {Op: lang.OpImport},
		"assignment_expression":                      {Op: lang.OpAssign, Parts: "left right"},
		"variable_declarator":                        {Op: lang.OpAssign, Parts: "name value", Value: ":="},
		"update_expression":                          {Op: lang.OpStep},
		"field_access scoped_identifier":             {Op: lang.OpMember, Parts: "field|name object"},
		"array_access":                               {Op: lang.OpIndex},
		"identifier type_identifier this":            {Op: lang.OpName},
		"true false null_literal":                    {Op: lang.OpConst},
		"string_literal character_literal":           {Op: lang.OpString},
		"string_fragment":                            {Op: lang.OpText},
		"binary_expression":                          {Op: lang.OpBinary},
		"unary_expression":                           {Op: lang.OpUnary},
		"instanceof_expression":                      {Value: lang.GroupTypeTest},
		"argument_list array_initializer":            {Op: lang.OpList},
		"type_arguments type_parameters":             {Op: lang.OpOmitted},

		"for_statement enhanced_for_statement while_statement": {Op: lang.OpLoop, Parts: "name value"},
		"method_invocation object_creation_expression":         {Op: lang.OpCall, Parts: "type|name arguments"},

		"decimal_integer_literal hex_integer_literal octal_integer_literal binary_integer_literal decimal_floating_point_literal": {Op: lang.OpNumber},
	}),
}

func simplify(s *lang.Simplifier, n *lang.Node) *lang.Node {
	switch n.Kind {
	case "import_declaration":
		return lang.New(lang.OpBlock, "", lang.NewImport(n.First("scoped_identifier", "identifier").String(), ""))
	case "method_invocation", "object_creation_expression":
		call := s.ByKind(n)
		if object := n.Get("object"); object != nil {
			call.Kids[0] = lang.New(lang.OpMember, n.Get("name").String(), s.One(object))
		}
		call.Kids = append(call.Kids, s.All(n.First("class_body"))...)
		return call
	case "field_declaration":
		fields := s.ByKind(n)
		for _, field := range fields.Kids {
			if field.Is(lang.OpAssign) && n.First("modifiers").First("'static") != nil {
				field.Value = "static"
			}
		}
		return fields
	}
	return nil
}
