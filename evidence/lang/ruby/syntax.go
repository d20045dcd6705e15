package ruby

import (
	"cmp"
	"slices"
	"strings"

	binding "github.com/tree-sitter/tree-sitter-ruby/bindings/go"

	"gateloop/evidence/lang"
)

var syntax = lang.Syntax{
	Grammar:  lang.LazyGrammar(binding.Language),
	Read:     func(b *lang.Builder) { reader{b}.walk(b.Parse(), lang.Scope{}) },
	Simplify: simplify, Amend: amend, ReturnsLast: true,
	Keywords: lang.Keywords{Declarations: "do for", Self: "self", Null: "nil"},
	Keys:     lang.Keys{Env: "env.[] env.fetch", Commands: ".system .spawn kernel.system open3.capture* open3.popen* io.popen"},
	Kinds: lang.ByWord(map[lang.WordSet]lang.Meaning{
		"method singleton_method do_block block": {Op: lang.OpFunc},
		"class module singleton_class":           {Op: lang.OpClass, Parts: "name superclass"},
		"conditional":                            {Op: lang.OpIf, Inline: true},
		"case case_match":                        {Op: lang.OpSwitch, Parts: "value"},
		"when in_clause":                         {Op: lang.OpCase, Parts: "pattern guard"},
		"rescue":                                 {Op: lang.OpCatch, Value: lang.GroupCatch},
		"return":                                 {Op: lang.OpReturn},
		"break next":                             {Op: lang.OpJump},
		"assignment operator_assignment":         {Op: lang.OpAssign, Parts: "left right"},
		"optional_parameter keyword_parameter":   {Op: lang.OpAssign, Parts: "name value", Value: ":="},
		"call":                                   {Op: lang.OpCall, Parts: "method arguments"},
		"scope_resolution":                       {Op: lang.OpMember, Parts: "name scope"},
		"element_reference":                      {Op: lang.OpIndex},
		"identifier constant self":               {Op: lang.OpName},
		"true false nil":                         {Op: lang.OpConst},
		"integer float":                          {Op: lang.OpNumber},
		"string bare_string regex":               {Op: lang.OpString},
		"simple_symbol bare_symbol":              {Op: lang.OpString},
		"string_content":                         {Op: lang.OpText},
		"interpolation":                          {Op: lang.OpHole},
		"chained_string":                         {Value: lang.GroupJoined},
		"heredoc_body":                           {Op: lang.OpOmitted},
		"binary":                                 {Op: lang.OpBinary},
		"unary":                                  {Op: lang.OpUnary},
		"pair":                                   {Op: lang.OpPair, Parts: "key value"},

		"body_statement block_body begin then else do ensure": {Op: lang.OpBlock},
		"if elsif unless if_modifier unless_modifier":         {Op: lang.OpIf},
		"for while until while_modifier until_modifier":       {Op: lang.OpLoop, Parts: "pattern value"},

		"argument_list array hash string_array symbol_array left_assignment_list right_assignment_list": {Op: lang.OpList},
	}),
}

// bareCalls are the methods that matter when they are called with no arguments, and so look like variables.
const bareCalls lang.WordSet = "skip pending flunk fail raise exit exit! is_expected"

// amend gives conditions and handlers the shape that they have in other languages, and writes every call's parentheses.
func amend(root *lang.Node, all lang.Tokens) lang.Tokens {
	var added lang.Tokens
	sign := func(text string, end int) { added = append(added, lang.Token{Text: text, Start: end - 1, End: end}) }
	tokenAt := func(offset int) *lang.Token {
		if i, found := slices.BinarySearchFunc(all, offset, func(t lang.Token, offset int) int { return t.Start - offset }); found {
			return &all[i]
		}
		return &lang.Token{}
	}
	var heredocs []*lang.Node // those whose text is still to come
	root.Each(func(n *lang.Node) bool {
		if n.Text == "" { // missing, in a broken file
			return false
		}
		switch n.Kind {
		case "if_modifier", "unless_modifier", "unless":
			nameBranches(n)
		case "begin", "body_statement":
			gatherGuarded(n)
		case "argument_list", "block", "do_block":
			lacksParentheses := n.Op == lang.OpList && len(n.Kids) > 0 && n.Kids[0].Start == n.Start
			isSubject := n.Op == lang.OpFunc && n.Parent.Get("method").String() == "expect" && n.Parent.Get("arguments") == nil
			if lacksParentheses || isSubject {
				sign("(", n.Start)
				sign(")", n.End())
			}
		case "identifier":
			if isBareCall(n) {
				sign("(", n.End())
				sign(")", n.End())
			}
		case "string_array", "symbol_array":
			tokenAt(n.Start).Text, tokenAt(n.End()-1).Text = "[", "]"
			for _, word := range n.Kids {
				sign(",", word.End())
			}
		case "instance_variable", "class_variable", "global_variable":
			t := tokenAt(n.Start)
			t.Kind, t.Text = lang.WordToken, cmp.Or(strings.TrimLeft(n.Text, "@$"), n.Text)
		case "simple_symbol":
			tokenAt(n.Start).Text = `"` + n.Text[1:]
		case "heredoc_beginning":
			heredocs = append(heredocs, n)
		case "heredoc_body":
			if len(heredocs) > 0 {
				heredocs[0].Value = strings.Join(strings.Fields(strings.TrimSuffix(n.Text, n.First("heredoc_end").String())), " ")
				t := tokenAt(heredocs[0].Start)
				t.Kind, t.Text, heredocs = lang.LiteralToken, `"`+heredocs[0].Value, heredocs[1:]
			}
			for _, part := range n.Kids {
				tokenAt(part.Start).Text = ""
			}
		}
		return n.Op != lang.OpString && n.Op != lang.OpOmitted
	})
	all = slices.DeleteFunc(append(all, added...), func(t lang.Token) bool { return t.Text == "" })
	slices.SortStableFunc(all, func(a, b lang.Token) int { return a.Start - b.Start })
	return all
}

func isBareCall(n *lang.Node) bool {
	isStatement := n.Parent.Op == lang.OpBlock || n.Field == "consequence" || n.Field == "alternative"
	return bareCalls.Has(n.Text) && (isStatement || n.Text == "is_expected")
}

// nameBranches makes what a modifier guards its consequence, and swaps the branches of an unless.
func nameBranches(n *lang.Node) {
	for _, kid := range n.Kids {
		if isFirst := kid.Field == "body" || kid.Field == "consequence"; isFirst && n.Kind != "if_modifier" {
			kid.Field = "alternative"
		} else if isFirst || kid.Field == "alternative" {
			kid.Field = "consequence"
		}
	}
}

// gatherGuarded makes the statements before a rescue one body.
func gatherGuarded(n *lang.Node) {
	handler := slices.IndexFunc(n.Kids, func(kid *lang.Node) bool { return kid.IsKind("rescue") })
	if handler <= 0 {
		return
	}
	body := &lang.Node{Kind: "then", Field: "body", Op: lang.OpBlock, Start: n.Start, Parent: n, Kids: n.Kids[:handler]}
	body.Text = n.Text[:n.Kids[handler].Start-n.Start]
	n.Op, n.Kids = lang.OpTry, append([]*lang.Node{body}, n.Kids[handler:]...)
	for _, kid := range body.Kids {
		kid.Parent = body
	}
}

func simplify(s *lang.Simplifier, n *lang.Node) *lang.Node {
	switch n.Kind {
	case "call":
		call := s.ByKind(n)
		if receiver := n.Get("receiver"); receiver != nil {
			call.Kids[0] = lang.New(lang.OpMember, n.Get("method").String(), s.One(receiver))
		} else if call.Method() == "raise" || call.Method() == "fail" {
			return lang.New(lang.OpThrow, "", call.Kids[1:]...)
		}
		call.Kids = append(call.Kids, s.All(n.Get("block"))...)
		return call
	case "identifier":
		if isBareCall(n) {
			return lang.New(lang.OpCall, "", lang.New(lang.OpName, n.Text))
		}
	case "return":
		return lang.New(lang.OpReturn, "", s.All(n.First("argument_list").Children()...)...)
	case "instance_variable":
		return lang.New(lang.OpMember, strings.TrimLeft(n.Text, "@"), lang.New(lang.OpName, "self"))
	case "class_variable", "global_variable":
		return lang.New(lang.OpMember, strings.TrimLeft(n.Text, "@$"), lang.New(lang.OpName, "$"))
	case "simple_symbol", "hash_key_symbol":
		return lang.New(lang.OpString, strings.TrimPrefix(n.Text, ":"))
	case "regex":
		return lang.New(lang.OpString, n.First("string_content").String())
	case "heredoc_beginning":
		return lang.New(lang.OpString, n.Value)
	}
	return nil
}
