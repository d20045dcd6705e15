package golang

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path"
	"strconv"

	"gateloop/evidence/lang"
)

type goLowering struct {
	files *token.FileSet
	depth int
}

func terms(src string) []*lang.Term {
	l := goLowering{files: token.NewFileSet()}
	file, _ := parser.ParseFile(l.files, "", src, parser.SkipObjectResolution) // a broken file still has a partial tree
	if file == nil {
		return nil
	}
	return lowerEach(l, file.Decls)
}

func lowerEach[N ast.Node](l goLowering, nodes []N) (terms []*lang.Term) {
	for _, n := range nodes {
		terms = append(terms, l.lower(n))
	}
	return terms
}

func (l goLowering) lower(n ast.Node) *lang.Term {
	if l.depth++; n == nil || l.depth > lang.MaxDepth {
		return &lang.Term{}
	}
	t := l.convert(n)
	t.Line, t.Last = l.files.PositionFor(n.Pos(), false).Line, l.files.PositionFor(n.End(), false).Line
	return t
}

func (l goLowering) convert(n ast.Node) *lang.Term {
	switch n := n.(type) {
	case *ast.Ident:
		switch n.Name {
		case "true", "false":
			return lang.NewTerm(lang.OpConst, n.Name)
		case "nil":
			return lang.NewTerm(lang.OpConst, "null")
		}
		return lang.NewTerm(lang.OpName, n.Name)
	case *ast.BasicLit:
		if value, err := strconv.Unquote(n.Value); err == nil {
			return lang.NewTerm(lang.OpString, value)
		}
		return lang.NumberTerm(n.Value)
	case *ast.ImportSpec:
		from, _ := strconv.Unquote(n.Path.Value)
		name := path.Base(from)
		if n.Name != nil {
			name = n.Name.Name
		}
		return lang.NewTerm(lang.OpImport, path.Base(from), lang.NewTerm(lang.OpName, name))
	case *ast.FuncDecl:
		return l.function(n.Name.Name, n.Type, n.Body)
	case *ast.FuncLit:
		return l.function("", n.Type, n.Body)
	case *ast.BlockStmt:
		return lang.NewTerm(lang.OpBlock, "", lowerEach(l, n.List)...)
	case *ast.GenDecl:
		return lang.NewTerm(lang.OpBlock, "", lowerEach(l, n.Specs)...)
	case *ast.DeclStmt:
		return l.convert(n.Decl)
	case *ast.ExprStmt:
		return l.convert(n.X)
	case *ast.ParenExpr:
		return l.convert(n.X)
	case *ast.StarExpr:
		return l.convert(n.X)
	case *ast.IfStmt:
		return l.after(n.Init, lang.NewTerm(lang.OpIf, "", l.lower(n.Cond), l.lower(n.Body), l.lower(n.Else)))
	case *ast.SwitchStmt:
		return l.after(n.Init, lang.NewTerm(lang.OpSwitch, "", append([]*lang.Term{l.lower(n.Tag)}, lowerEach(l, n.Body.List)...)...))
	case *ast.CaseClause:
		return lang.NewTerm(lang.OpCase, "", lang.NewTerm(lang.OpList, "", lowerEach(l, n.List)...), lang.NewTerm(lang.OpBlock, "", lowerEach(l, n.Body)...))
	case *ast.RangeStmt:
		return lang.NewTerm(lang.OpLoop, "", lang.NewTerm(lang.OpAssign, ":=", lang.NewTerm(lang.OpList, "", l.lower(n.Key), l.lower(n.Value)), lang.NewTerm(lang.OpGroup, "each", l.lower(n.X))), l.lower(n.Body))
	case *ast.ForStmt:
		return lang.NewTerm(lang.OpLoop, "", l.lower(n.Init), l.lower(n.Cond), l.lower(n.Post), l.lower(n.Body))
	case *ast.ReturnStmt:
		return lang.NewTerm(lang.OpReturn, "", lowerEach(l, n.Results)...)
	case *ast.AssignStmt:
		return assignments(n.Tok.String(), lowerEach(l, n.Lhs), lowerEach(l, n.Rhs))
	case *ast.ValueSpec:
		return assignments(":=", lowerEach(l, n.Names), lowerEach(l, n.Values))
	case *ast.IncDecStmt:
		return lang.NewTerm(lang.OpAssign, n.Tok.String()[:1]+"=", l.lower(n.X), lang.NewTerm(lang.OpNumber, "1"))
	case *ast.CallExpr:
		return lang.NewTerm(lang.OpCall, "", append([]*lang.Term{l.lower(n.Fun)}, lowerEach(l, n.Args)...)...)
	case *ast.SelectorExpr:
		return lang.NewTerm(lang.OpMember, n.Sel.Name, l.lower(n.X))
	case *ast.IndexExpr:
		return lang.NewTerm(lang.OpIndex, "", l.lower(n.X), l.lower(n.Index))
	case *ast.BinaryExpr:
		return lang.NewTerm(lang.OpBinary, n.Op.String(), l.lower(n.X), l.lower(n.Y))
	case *ast.UnaryExpr:
		return lang.NewTerm(lang.OpUnary, n.Op.String(), l.lower(n.X))
	case *ast.CompositeLit:
		return lang.NewTerm(lang.OpList, "", lowerEach(l, n.Elts)...)
	case *ast.KeyValueExpr:
		return lang.NewTerm(lang.OpPair, "", l.lower(n.Key), l.lower(n.Value))
	case *ast.ArrayType:
		return lang.NewTerm(lang.OpName, "list")
	case *ast.TypeSpec:
		return &lang.Term{}
	}
	group := &lang.Term{}
	ast.Inspect(n, func(kid ast.Node) bool {
		if kid != nil && kid != n {
			group.Kids = append(group.Kids, l.lower(kid))
		}
		return kid == n
	})
	return group
}

// after puts the statement that opens an if or a switch before it.
func (l goLowering) after(init ast.Stmt, t *lang.Term) *lang.Term {
	if init == nil {
		return t
	}
	return lang.NewTerm(lang.OpBlock, "", l.lower(init), t)
}

func (l goLowering) function(name string, signature *ast.FuncType, body *ast.BlockStmt) *lang.Term {
	t := lang.NewTerm(lang.OpFunc, name, lang.NewTerm(lang.OpList, ""), nil)
	if signature.Params != nil {
		for _, field := range signature.Params.List {
			if t.Kids[0].Kids = append(t.Kids[0].Kids, lowerEach(l, field.Names)...); len(field.Names) == 0 {
				t.Kids[0].Kids = append(t.Kids[0].Kids, lang.NewTerm(lang.OpName, "_"))
			}
		}
	}
	if body != nil {
		t.Kids[1] = l.lower(body)
	}
	return t
}

func assignments(operator string, targets, values []*lang.Term) *lang.Term {
	switch {
	case len(targets) == 1 && len(values) <= 1:
		return lang.NewTerm(lang.OpAssign, operator, targets[0], append(values, nil)[0])
	case len(targets) != len(values):
		return lang.NewTerm(lang.OpAssign, operator, lang.NewTerm(lang.OpList, "", targets...), lang.NewTerm(lang.OpGroup, "", values...))
	}
	block := lang.NewTerm(lang.OpBlock, "")
	for i := range targets {
		block.Kids = append(block.Kids, lang.NewTerm(lang.OpAssign, operator, targets[i], values[i]))
	}
	return block
}
