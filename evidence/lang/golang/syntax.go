package golang

import (
	"cmp"
	"go/ast"
	"go/parser"
	"go/scanner"
	"go/token"
	"path"
	"reflect"
	"slices"
	"strconv"

	"gateloop/evidence/lang"
)

var syntax = lang.Syntax{
	Lower: lower, Read: read, Kinds: kinds, Simplify: simplify,
	Keywords: lang.Keywords{Prefixes: "defer go", Declarations: "const var func for", Null: "nil"},
	Keys:     lang.Keys{Env: "*.getenv *.lookupenv", Config: "viper.get*", Commands: "exec.command exec.commandcontext"},
}

// kinds are the names of go/ast's types.
var kinds = lang.ByWord(map[lang.WordSet]lang.Meaning{
	"BlockStmt GenDecl": {Op: lang.OpBlock},
	"FuncDecl FuncLit":  {Op: lang.OpFunc},
	"IfStmt":            {Op: lang.OpIf},
	"SwitchStmt":        {Op: lang.OpSwitch, Parts: "value"},
	"CaseClause":        {Op: lang.OpCase, Parts: "pattern", Statements: true},
	"CommClause":        {Statements: true},
	"ForStmt RangeStmt": {Op: lang.OpLoop},
	"ReturnStmt":        {Op: lang.OpReturn},
	"BranchStmt":        {Op: lang.OpJump},
	"IncDecStmt":        {Op: lang.OpStep},
	"SelectorExpr":      {Op: lang.OpMember, Parts: "name object"},
	"IndexExpr":         {Op: lang.OpIndex},
	"CompositeLit":      {Op: lang.OpList},
	"KeyValueExpr":      {Op: lang.OpPair},
	"Ident":             {Op: lang.OpName},
})

// fields gives the shared names of go/ast's fields.
var fields = lang.ByWord(map[lang.WordSet]string{
	"FuncDecl.Name Field.Names SelectorExpr.Sel":                             "name",
	"FuncDecl.Type FuncLit.Type":                                             "signature",
	"FuncDecl.Body FuncLit.Body SwitchStmt.Body ForStmt.Body RangeStmt.Body": "body",
	"Field.Type ValueSpec.Type CompositeLit.Type":                            "type",
	"IfStmt.Init SwitchStmt.Init":                                            "initializer",
	"CaseClause.List CommClause.Comm":                                        "pattern",
	"RangeStmt.Key RangeStmt.Value AssignStmt.Lhs ValueSpec.Names":           "left",
	"RangeStmt.X AssignStmt.Rhs ValueSpec.Values":                            "right",

	"IfStmt.Cond": "condition", "IfStmt.Body": "consequence", "IfStmt.Else": "alternative",
	"FuncType.Params": "parameters", "SwitchStmt.Tag": "value", "SelectorExpr.X": "object",
})

func lower(src string, withTokens bool) (nodes []*lang.Node, all lang.Tokens) {
	file, _ := parser.ParseFile(token.NewFileSet(), "", src, parser.SkipObjectResolution) // as much as can be read
	for _, decl := range file.Decls {
		nodes = append(nodes, lowerNode(src, decl, 0))
	}
	if withTokens {
		all = scan(src)
	}
	return nodes, all
}

// lowerNode copies a node. Its operator or keyword, if it has one, is its Value.
func lowerNode(src string, from ast.Node, depth int) *lang.Node {
	start, value := min(max(int(from.Pos())-1, 0), len(src)), reflect.ValueOf(from).Elem()
	n := &lang.Node{Kind: value.Type().Name(), Start: start, Text: src[start:min(max(int(from.End())-1, start), len(src))]}
	n.Op = kinds[n.Kind].Written()
	var add func(field string, part reflect.Value)
	add = func(field string, part reflect.Value) {
		if part.Kind() == reflect.Slice {
			for i := range part.Len() {
				add(field, part.Index(i))
			}
		} else if operator, ok := reflect.TypeAssert[token.Token](part); ok {
			n.Value = operator.String()
		} else if node, ok := reflect.TypeAssert[ast.Node](part); ok && !part.IsNil() && depth < lang.MaxDepth {
			kid := lowerNode(src, node, depth+1)
			kid.Field, kid.Parent, n.Kids = fields[n.Kind+"."+field], n, append(n.Kids, kid)
		}
	}
	for i := range value.NumField() {
		add(value.Type().Field(i).Name, value.Field(i))
	}
	if isLocal := depth > 0; n.Kind == "GenDecl" && n.Value == "import" {
		n.Op = lang.OpImport
	} else if n.Kind == "GenDecl" && (isLocal || n.Value == "type") {
		n.Op = lang.OpGroup // one statement, where the file's own variables and constants are one each
	}
	return n
}

func scan(src string) (all lang.Tokens) {
	var s scanner.Scanner
	s.Init(token.NewFileSet().AddFile("", 1, len(src)), []byte(src), nil, 0)
	for {
		pos, kind, spelling := s.Scan()
		spelling = cmp.Or(spelling, kind.String())
		t := lang.Token{Text: spelling, Start: int(pos) - 1, End: min(len(src), int(pos)-1+len(spelling))}
		switch {
		case kind == token.EOF:
			return all
		case spelling == "\n":
			continue
		case kind == token.IDENT || kind.IsKeyword():
			t.Kind = lang.WordToken
		case kind == token.STRING || kind == token.CHAR:
			content, _ := strconv.Unquote(spelling)
			t.Kind, t.Text = lang.LiteralToken, `"`+content
		case kind.IsLiteral():
			t.Kind, t.Text = lang.LiteralToken, lang.NumberValue(spelling)
		}
		all = append(all, t)
	}
}

func simplify(s *lang.Simplifier, n *lang.Node) *lang.Node {
	switch n.Kind {
	case "Ident":
		if n.Text == "true" || n.Text == "false" {
			return lang.New(lang.OpConst, n.Text)
		}
	case "BasicLit":
		if value, err := strconv.Unquote(n.Text); err == nil {
			return lang.New(lang.OpString, value)
		}
		return lang.New(lang.OpNumber, lang.NumberValue(n.Text))
	case "ImportSpec":
		from, _ := strconv.Unquote(n.First("BasicLit").String())
		return lang.NewImport(path.Base(from), cmp.Or(n.First("Ident").String(), path.Base(from)))
	case "FuncDecl", "FuncLit":
		t := s.ByKind(n)
		for _, field := range n.Get("signature").Get("parameters").Children() {
			names := s.All(field.GetAll("name")...)
			if len(names) == 0 {
				names = append(names, lang.New(lang.OpName, "_"))
			}
			t.Kids[0].Kids = append(t.Kids[0].Kids, names...)
		}
		return t
	case "IfStmt", "SwitchStmt":
		if opening := n.Get("initializer"); opening != nil {
			return lang.New(lang.OpBlock, "", s.One(opening), s.ByKind(n))
		}
	case "RangeStmt":
		variables, each := lang.New(lang.OpList, "", s.All(n.GetAll("left")...)...), lang.New(lang.OpGroup, lang.GroupEach, s.One(n.Get("right")))
		return lang.New(lang.OpLoop, "", lang.New(lang.OpAssign, ":=", variables, each), s.One(n.Get("body")))
	case "AssignStmt", "ValueSpec":
		return assignments(cmp.Or(n.Value, ":="), s.All(n.GetAll("left")...), s.All(n.GetAll("right")...))
	case "CallExpr":
		return lang.New(lang.OpCall, "", s.All(n.Kids...)...)
	case "BinaryExpr":
		return lang.New(lang.OpBinary, n.Value, s.One(n.Kid(0)), s.One(n.Kid(1)))
	case "UnaryExpr":
		return lang.New(lang.OpUnary, n.Value, s.One(n.Kid(0)))
	case "ArrayType":
		return lang.New(lang.OpName, "list")
	case "TypeSpec":
		return &lang.Node{}
	case "DeclStmt", "ExprStmt", "ParenExpr", "StarExpr":
	default:
		if op := kinds[n.Kind].Op; op == lang.OpGroup || op == lang.OpJump {
			return lang.New(lang.OpGroup, "", s.All(n.Kids...)...)
		}
	}
	return nil
}

func assignments(operator string, targets, values []*lang.Node) *lang.Node {
	switch {
	case len(targets) == 1 && len(values) <= 1:
		return lang.New(lang.OpAssign, operator, slices.Concat(targets, values, []*lang.Node{nil})[:2]...)
	case len(targets) != len(values):
		return lang.New(lang.OpAssign, operator, lang.New(lang.OpList, "", targets...), lang.New(lang.OpGroup, "", values...))
	}
	block := lang.New(lang.OpBlock, "")
	for i := range targets {
		block.Kids = append(block.Kids, lang.New(lang.OpAssign, operator, targets[i], values[i]))
	}
	return block
}
