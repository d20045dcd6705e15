package javascript

import (
	"path"
	"slices"
	"strings"

	binding "github.com/tree-sitter/tree-sitter-typescript/bindings/go"

	"gateloop/evidence/lang"
)

var plain, withJSX = lang.LazyGrammar(binding.LanguageTypescript), lang.LazyGrammar(binding.LanguageTSX)

var syntax = lang.Syntax{
	Grammar: func(name string) *lang.Grammar {
		if slices.Contains([]string{".ts", ".mts", ".cts"}, path.Ext(name)) {
			return plain(name)
		}
		return withJSX(name)
	},
	Dialect:  dialect,
	Read:     read,
	Simplify: simplify,
	Keywords: lang.Keywords{Prefixes: "await new void", Declarations: "const let var for async function", Self: "this self", Null: "null undefined"},
	Binders:  "identifier type_identifier shorthand_property_identifier_pattern", NonBinders: "member_expression",
	Keys: lang.Keys{
		Env:    "process.env.. process.env.[] import.meta.env.. import.meta.env.[] bun.env.. bun.env.[] deno.env.get *.getenv",
		Config: "nconf.get*",
		Commands: `.execsync .execfilesync .spawnsync .execa child_process.exec* child_process.spawn* childprocess.exec* childprocess.spawn*
			cp.exec* cp.spawn*`,
	},
	Kinds: lang.ByWord(map[lang.WordSet]lang.Meaning{
		"statement_block class_body":         {Op: lang.OpBlock},
		"else_clause finally_clause":         {Statements: true},
		"generator_function":                 {Op: lang.OpFunc, Inline: true},
		"class_declaration":                  {Op: lang.OpClass, Parts: "name class_heritage"},
		"decorator":                          {Op: lang.OpAttribute, Value: "decorator"},
		"export_statement":                   {Value: "export"},
		"if_statement":                       {Op: lang.OpIf},
		"ternary_expression":                 {Op: lang.OpIf, Inline: true},
		"switch_statement":                   {Op: lang.OpSwitch, Parts: "value"},
		"switch_case switch_default":         {Op: lang.OpCase, Parts: "value"},
		"try_statement":                      {Op: lang.OpTry},
		"catch_clause":                       {Op: lang.OpCatch, Value: lang.GroupCatch},
		"with_statement":                     {Op: lang.OpWith},
		"return_statement":                   {Op: lang.OpReturn},
		"break_statement continue_statement": {Op: lang.OpJump},
		"throw_statement":                    {Op: lang.OpThrow},
		"import_statement":                   {Op: lang.OpImport},
		"update_expression":                  {Op: lang.OpStep},
		"call_expression new_expression":     {Op: lang.OpCall, Parts: "function|constructor arguments"},
		"member_expression":                  {Op: lang.OpMember, Parts: "property object"},
		"subscript_expression":               {Op: lang.OpIndex},
		"true false null undefined":          {Op: lang.OpConst},
		"number":                             {Op: lang.OpNumber},
		"string template_string regex":       {Op: lang.OpString},
		"string_fragment":                    {Op: lang.OpText},
		"template_substitution":              {Op: lang.OpHole},
		"binary_expression":                  {Op: lang.OpBinary},
		"unary_expression":                   {Op: lang.OpUnary},
		"pair pair_pattern":                  {Op: lang.OpPair, Parts: "key value"},

		"class abstract_class_declaration enum_declaration":     {Op: lang.OpClass, Parts: "name class_heritage", Inline: true},
		"for_statement for_in_statement while_statement":        {Op: lang.OpLoop, Parts: "left right"},
		"assignment_expression augmented_assignment_expression": {Op: lang.OpAssign, Parts: "left right"},
		"variable_declarator public_field_definition":           {Op: lang.OpAssign, Parts: "name value", Value: ":="},
		"arguments array object object_pattern array_pattern":   {Op: lang.OpList},
		"type_arguments type_parameters type_annotation":        {Op: lang.OpOmitted},

		"function_declaration function_expression generator_function_declaration arrow_function method_definition": {Op: lang.OpFunc},
		`identifier type_identifier property_identifier private_property_identifier shorthand_property_identifier
			shorthand_property_identifier_pattern this meta_property`: {Op: lang.OpName},
	}),
}

// dialect is ".d" for a declaration file, whose exports need no keyword.
func dialect(name string) string {
	if strings.HasSuffix(strings.TrimSuffix(name, path.Ext(name)), ".d") {
		return ".d"
	}
	return ""
}

func simplify(_ *lang.Simplifier, n *lang.Node) *lang.Node {
	switch {
	case n.Field == "key" && n.IsKind("property_identifier"):
		return lang.New(lang.OpString, n.Text)
	case n.IsKind("regex"):
		return lang.New(lang.OpCall, "", lang.New(lang.OpName, "RegExp"), lang.New(lang.OpString, n.Get("pattern").String()))
	case n.IsKind("import_statement"):
		block := lang.New(lang.OpBlock, "")
		module := strings.TrimPrefix(strings.Trim(n.Get("source").String(), `"'`), "node:")
		for part := range n.First("import_clause").All() {
			if part.IsKind("import_specifier") {
				block.Kids = append(block.Kids, lang.NewImport(module+"."+part.Get("name").String(), part.Get("alias").String()))
			} else if part.IsKind("identifier") && !part.Parent.IsKind("import_specifier") {
				block.Kids = append(block.Kids, lang.NewImport(module, part.Text))
			}
		}
		return block
	}
	return nil
}
