package syntax

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path"
	"strconv"
)

type goLowering struct {
	files *token.FileSet
	depth int
}

func goTerms(src string) []*Term {
	l := goLowering{files: token.NewFileSet()}
	file, _ := parser.ParseFile(l.files, "", src, parser.SkipObjectResolution) // a broken file still has a partial tree
	if file == nil {
		return nil
	}
	return lowerEach(l, file.Decls)
}

func lowerEach[N ast.Node](l goLowering, nodes []N) (terms []*Term) {
	for _, n := range nodes {
		terms = append(terms, l.lower(n))
	}
	return terms
}

func (l goLowering) lower(n ast.Node) *Term {
	if l.depth++; n == nil || l.depth > maxDepth {
		return &Term{}
	}
	t := l.convert(n)
	t.Line, t.Last = l.files.PositionFor(n.Pos(), false).Line, l.files.PositionFor(n.End(), false).Line
	return t
}

func (l goLowering) convert(n ast.Node) *Term {
	switch n := n.(type) {
	case *ast.Ident:
		switch n.Name {
		case "true", "false":
			return term(OpConst, n.Name)
		case "nil":
			return term(OpConst, "null")
		}
		return term(OpName, n.Name)
	case *ast.BasicLit:
		if value, err := strconv.Unquote(n.Value); err == nil {
			return term(OpString, value)
		}
		return numberTerm(n.Value)
	case *ast.ImportSpec:
		from, _ := strconv.Unquote(n.Path.Value)
		name := path.Base(from)
		if n.Name != nil {
			name = n.Name.Name
		}
		return term(OpImport, path.Base(from), term(OpName, name))
	case *ast.FuncDecl:
		return l.function(n.Name.Name, n.Type, n.Body)
	case *ast.FuncLit:
		return l.function("", n.Type, n.Body)
	case *ast.BlockStmt:
		return term(OpBlock, "", lowerEach(l, n.List)...)
	case *ast.GenDecl:
		return term(OpBlock, "", lowerEach(l, n.Specs)...)
	case *ast.DeclStmt:
		return l.convert(n.Decl)
	case *ast.ExprStmt:
		return l.convert(n.X)
	case *ast.ParenExpr:
		return l.convert(n.X)
	case *ast.StarExpr:
		return l.convert(n.X)
	case *ast.IfStmt:
		return l.after(n.Init, term(OpIf, "", l.lower(n.Cond), l.lower(n.Body), l.lower(n.Else)))
	case *ast.SwitchStmt:
		return l.after(n.Init, term(OpSwitch, "", append([]*Term{l.lower(n.Tag)}, lowerEach(l, n.Body.List)...)...))
	case *ast.CaseClause:
		return term(OpCase, "", term(OpList, "", lowerEach(l, n.List)...), term(OpBlock, "", lowerEach(l, n.Body)...))
	case *ast.RangeStmt:
		return term(OpLoop, "", term(OpAssign, ":=", term(OpList, "", l.lower(n.Key), l.lower(n.Value)), term(OpGroup, "each", l.lower(n.X))), l.lower(n.Body))
	case *ast.ForStmt:
		return term(OpLoop, "", l.lower(n.Init), l.lower(n.Cond), l.lower(n.Post), l.lower(n.Body))
	case *ast.ReturnStmt:
		return term(OpReturn, "", lowerEach(l, n.Results)...)
	case *ast.AssignStmt:
		return assignments(n.Tok.String(), lowerEach(l, n.Lhs), lowerEach(l, n.Rhs))
	case *ast.ValueSpec:
		return assignments(":=", lowerEach(l, n.Names), lowerEach(l, n.Values))
	case *ast.IncDecStmt:
		return term(OpAssign, n.Tok.String()[:1]+"=", l.lower(n.X), term(OpNumber, "1"))
	case *ast.CallExpr:
		return term(OpCall, "", append([]*Term{l.lower(n.Fun)}, lowerEach(l, n.Args)...)...)
	case *ast.SelectorExpr:
		return term(OpMember, n.Sel.Name, l.lower(n.X))
	case *ast.IndexExpr:
		return term(OpIndex, "", l.lower(n.X), l.lower(n.Index))
	case *ast.BinaryExpr:
		return term(OpBinary, n.Op.String(), l.lower(n.X), l.lower(n.Y))
	case *ast.UnaryExpr:
		return term(OpUnary, n.Op.String(), l.lower(n.X))
	case *ast.CompositeLit:
		return term(OpList, "", lowerEach(l, n.Elts)...)
	case *ast.KeyValueExpr:
		return term(OpPair, "", l.lower(n.Key), l.lower(n.Value))
	case *ast.ArrayType:
		return term(OpName, "list")
	case *ast.TypeSpec:
		return &Term{}
	}
	group := &Term{}
	ast.Inspect(n, func(kid ast.Node) bool {
		if kid != nil && kid != n {
			group.Kids = append(group.Kids, l.lower(kid))
		}
		return kid == n
	})
	return group
}

// after puts the statement that opens an if or a switch before it.
func (l goLowering) after(init ast.Stmt, t *Term) *Term {
	if init == nil {
		return t
	}
	return term(OpBlock, "", l.lower(init), t)
}

func (l goLowering) function(name string, signature *ast.FuncType, body *ast.BlockStmt) *Term {
	t := term(OpFunc, name, term(OpList, ""), nil)
	if signature.Params != nil {
		for _, field := range signature.Params.List {
			if t.Kids[0].Kids = append(t.Kids[0].Kids, lowerEach(l, field.Names)...); len(field.Names) == 0 {
				t.Kids[0].Kids = append(t.Kids[0].Kids, term(OpName, "_"))
			}
		}
	}
	if body != nil {
		t.Kids[1] = l.lower(body)
	}
	return t
}

func assignments(operator string, targets, values []*Term) *Term {
	switch {
	case len(targets) == 1 && len(values) <= 1:
		return term(OpAssign, operator, targets[0], append(values, nil)[0])
	case len(targets) != len(values):
		return term(OpAssign, operator, term(OpList, "", targets...), term(OpGroup, "", values...))
	}
	block := term(OpBlock, "")
	for i := range targets {
		block.Kids = append(block.Kids, term(OpAssign, operator, targets[i], values[i]))
	}
	return block
}
