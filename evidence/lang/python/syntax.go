package python

import (
	binding "github.com/tree-sitter/tree-sitter-python/bindings/go"

	"gateloop/evidence/lang"
)

var syntax = lang.Syntax{
	Grammar:  lang.LazyGrammar(binding.Language),
	Read:     read,
	Simplify: simplify,
	Keywords: lang.Keywords{Prefixes: "await", Declarations: "for async", Self: "self cls", Null: "None"},
	Binders:  "identifier", NonBinders: "attribute subscript",
	Keys: lang.Keys{
		Env:      "os.environ.get os.environ.[] environ.get environ.[] *.getenv",
		Commands: "subprocess.run subprocess.call subprocess.check_call subprocess.check_output subprocess.popen os.system",
	},
	Kinds: lang.ByWord(map[lang.WordSet]lang.Meaning{
		"block":                               {Op: lang.OpBlock},
		"else_clause finally_clause":          {Statements: true},
		"function_definition":                 {Op: lang.OpFunc},
		"lambda":                              {Op: lang.OpFunc, Inline: true},
		"class_definition":                    {Op: lang.OpClass, Parts: "name superclasses"},
		"decorated_definition":                {Op: lang.OpDecorated},
		"decorator":                           {Op: lang.OpAttribute, Value: "decorator"},
		"if_statement elif_clause":            {Op: lang.OpIf},
		"match_statement":                     {Op: lang.OpSwitch, Parts: "subject"},
		"case_clause":                         {Op: lang.OpCase, Parts: "case_pattern if_clause"},
		"for_statement while_statement":       {Op: lang.OpLoop, Parts: "left right"},
		"for_in_clause":                       {Op: lang.OpLoop, Parts: "left right", Inline: true},
		"try_statement":                       {Op: lang.OpTry},
		"except_clause":                       {Op: lang.OpCatch, Value: lang.GroupCatch},
		"with_statement":                      {Op: lang.OpWith},
		"return_statement":                    {Op: lang.OpReturn},
		"break_statement continue_statement":  {Op: lang.OpJump},
		"raise_statement":                     {Op: lang.OpThrow},
		"global_statement nonlocal_statement": {Value: lang.GroupOuter},
		"assignment":                          {Op: lang.OpAssign, Parts: "left right", Value: "="},
		"augmented_assignment":                {Op: lang.OpAssign, Parts: "left right"},
		"call":                                {Op: lang.OpCall, Parts: "function arguments"},
		"attribute":                           {Op: lang.OpMember, Parts: "attribute object"},
		"subscript":                           {Op: lang.OpIndex},
		"identifier":                          {Op: lang.OpName},
		"true false none":                     {Op: lang.OpConst},
		"integer float":                       {Op: lang.OpNumber},
		"string":                              {Op: lang.OpString},
		"string_content":                      {Op: lang.OpText},
		"interpolation":                       {Op: lang.OpHole},
		"string_start string_end":             {Op: lang.OpOmitted},
		"concatenated_string":                 {Value: lang.GroupJoined},
		"not_operator unary_operator":         {Op: lang.OpUnary},
		"pair keyword_argument":               {Op: lang.OpPair, Parts: "key|name value"},

		"binary_operator boolean_operator comparison_operator":           {Op: lang.OpBinary},
		"named_expression default_parameter typed_default_parameter":     {Op: lang.OpAssign, Parts: "name value", Value: ":="},
		"import_statement import_from_statement future_import_statement": {Op: lang.OpImport},

		"argument_list list tuple set dictionary expression_list pattern_list list_pattern tuple_pattern union_pattern": {Op: lang.OpList},
	}),
}

func simplify(s *lang.Simplifier, n *lang.Node) *lang.Node {
	switch n.Kind {
	case "conditional_expression":
		parts := append(s.All(n.Kids...), nil, nil, nil)
		return lang.New(lang.OpIf, "", parts[1], parts[0], parts[2])
	case "import_statement", "import_from_statement":
		block, prefix := lang.New(lang.OpBlock, ""), ""
		if module := n.Get("module_name"); module != nil {
			prefix = module.Text + "."
		}
		for _, imported := range n.GetAll("name") {
			name := imported.Kid(0).String() // `import a.b` binds a
			block.Kids = append(block.Kids, lang.NewImport(prefix+name, imported.Get("alias").String()))
		}
		return block
	}
	return nil
}
