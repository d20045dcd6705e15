package golang

import (
	"go/ast"
	"go/token"
	"path"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"gateloop/evidence/lang"
)

type goReader struct{ *lang.Builder }

func read(b *lang.Builder, _ string, src []byte) {
	r := goReader{b}
	file, err := parse(src)
	b.Broken = err != nil
	b.Package = file.Name.Name
	for _, decl := range file.Decls {
		switch decl := decl.(type) {
		case *ast.FuncDecl:
			r.function(decl)
		case *ast.GenDecl:
			for _, spec := range decl.Specs {
				r.spec(decl.Tok, spec)
			}
		}
		r.inspect(decl)
	}
	b.Tangled = b.Tangled || err != nil && strings.Contains(err.Error(), "exceeded max nesting depth")
	b.Broken = b.Broken || b.Tangled
}

// inspect visits the nodes of a declaration, to the depth that the other readers go.
func (r goReader) inspect(decl ast.Decl) {
	depth := 0
	ast.Inspect(decl, func(n ast.Node) bool {
		switch {
		case n == nil:
			depth--
		case depth >= lang.MaxDepth:
			r.Tangled = true
		case r.visit(n):
			depth++
			return true
		}
		return false
	})
}

func (r goReader) offset(pos token.Pos) int { return min(max(int(pos)-1, 0), len(r.Src)) }

func (r goReader) between(from, to token.Pos) string {
	return r.Src[r.offset(from):max(r.offset(from), r.offset(to))]
}

func (r goReader) add(d lang.Def, n ast.Node, head string) {
	d.Start, d.End = r.Line(r.offset(n.Pos())), r.Line(r.offset(n.End()))
	d.Signature = lang.Signature(head)
	d.Exported = token.IsExported(d.Name) && (d.Parent == "" || token.IsExported(d.Parent))
	if d.Name == "_" {
		return
	}
	r.Defs = append(r.Defs, d)
	if d.Parent == "" {
		r.Offered[d.Name], r.Bound[d.Name] = true, true
	}
}

func (r goReader) function(decl *ast.FuncDecl) {
	d := lang.Def{Name: decl.Name.Name, Kind: lang.KindFunction}
	if decl.Recv != nil && len(decl.Recv.List) > 0 {
		receiver := decl.Recv.List[0].Type
		d.Kind = lang.KindMethod
		d.Parent, _, _ = strings.Cut(strings.Trim(r.between(receiver.Pos(), receiver.End()), "*() "), "[")
	}
	for _, prefix := range []string{"Test", "Benchmark", "Fuzz", "Example"} {
		if rest, ok := strings.CutPrefix(d.Name, prefix); ok && d.Name != "TestMain" {
			next, _ := utf8.DecodeRuneInString(rest)
			parameters := r.between(decl.Type.Params.Pos(), decl.Type.Params.End())
			d.Test = !unicode.IsLower(next) && (strings.Contains(parameters, "testing.") || parameters == "()" && (prefix == "Example") == (d.Parent == ""))
		}
	}
	r.add(d, decl, r.between(decl.Pos(), decl.Type.End()))
}

func (r goReader) spec(keyword token.Token, spec ast.Spec) {
	switch spec := spec.(type) {
	case *ast.ImportSpec:
		line := r.Line(r.offset(spec.Pos()))
		imp := lang.Import{Line: line, End: line}
		imp.Path, _ = strconv.Unquote(spec.Path.Value)
		switch {
		case spec.Name == nil:
			r.Alias(GoPackageName(imp.Path), imp)
		case spec.Name.Name == ".":
			imp.Names = []string{"*"}
		case spec.Name.Name != "_":
			r.Alias(spec.Name.Name, imp)
		}
		r.Imports = append(r.Imports, imp)
	case *ast.ValueSpec:
		for _, name := range spec.Names {
			head := keyword.String() + " " + name.Name
			if spec.Type != nil {
				head += " " + r.between(spec.Type.Pos(), spec.Type.End())
			}
			r.add(lang.Def{Name: name.Name, Kind: lang.KindVariable}, spec, head)
		}
	case *ast.TypeSpec:
		end, fields, kind := spec.End(), (*ast.FieldList)(nil), lang.KindField
		switch t := spec.Type.(type) {
		case *ast.StructType:
			end, fields = t.Fields.Opening, t.Fields
		case *ast.InterfaceType:
			end, fields, kind = t.Methods.Opening, t.Methods, lang.KindMethod
		}
		r.add(lang.Def{Name: spec.Name.Name, Kind: lang.KindType}, spec, "type "+r.between(spec.Pos(), end))
		if fields == nil {
			return
		}
		for _, field := range fields.List {
			for _, name := range field.Names {
				r.add(lang.Def{Name: name.Name, Parent: spec.Name.Name, Kind: kind}, field, name.Name+r.between(field.Names[len(field.Names)-1].End(), field.Type.End()))
			}
		}
	}
}

// GoPackageName returns the name that a package has by convention: its path's last element, before any major version.
func GoPackageName(importPath string) string {
	name := path.Base(importPath)
	if major, err := strconv.Atoi(strings.TrimPrefix(name, "v")); err == nil && major > 1 {
		return path.Base(path.Dir(importPath))
	}
	return name
}

func (r goReader) bind(expressions ...ast.Expr) {
	for _, e := range expressions {
		if name, ok := e.(*ast.Ident); ok {
			r.Bound[name.Name] = true
		}
	}
}

func (r goReader) bindFields(lists ...*ast.FieldList) {
	for _, list := range lists {
		if list == nil {
			continue
		}
		for _, field := range list.List {
			for _, name := range field.Names {
				r.bind(name)
			}
		}
	}
}

// visit notes bindings and uses. It walks by hand past the identifiers that are neither.
func (r goReader) visit(n ast.Node) bool {
	switch n := n.(type) {
	case *ast.ImportSpec, *ast.BranchStmt:
		return false
	case *ast.Ident:
		r.NoteUse(n.Name, r.offset(n.Pos()))
	case *ast.SelectorExpr:
		r.Selects(r.between(n.X.Pos(), n.X.End()), n.Sel.Name, r.offset(n.Sel.Pos()), false)
		ast.Inspect(n.X, r.visit)
		return false
	case *ast.KeyValueExpr:
		if key, ok := n.Key.(*ast.Ident); ok {
			r.Selects("", key.Name, r.offset(key.Pos()), false)
			ast.Inspect(n.Value, r.visit)
			return false
		}
	case *ast.Field:
		if n.Type != nil {
			ast.Inspect(n.Type, r.visit)
		}
		return false
	case *ast.FuncDecl:
		r.bindFields(n.Recv)
		if n.Recv != nil {
			ast.Inspect(n.Recv, r.visitReceiver)
		}
		ast.Inspect(n.Type, r.visit)
		if n.Body != nil {
			ast.Inspect(n.Body, r.visit)
		}
		return false
	case *ast.FuncType:
		r.bindFields(n.TypeParams, n.Params, n.Results)
	case *ast.TypeSpec:
		r.bind(n.Name)
		r.bindFields(n.TypeParams)
	case *ast.ValueSpec:
		for _, name := range n.Names {
			r.bind(name)
		}
	case *ast.LabeledStmt:
		r.bind(n.Label)
	case *ast.AssignStmt:
		if n.Tok == token.DEFINE {
			r.bind(n.Lhs...)
		}
	case *ast.RangeStmt:
		if n.Tok == token.DEFINE {
			r.bind(n.Key, n.Value)
		}
	case *ast.CallExpr:
		r.call(n)
	}
	return true
}

// visitReceiver is visit for a receiver, where brackets declare type parameters.
func (r goReader) visitReceiver(n ast.Node) bool {
	switch n := n.(type) {
	case *ast.IndexExpr:
		r.bind(n.Index)
	case *ast.IndexListExpr:
		r.bind(n.Indices...)
	case *ast.Ident:
		r.NoteUse(n.Name, r.offset(n.Pos()))
	}
	return true
}

func (r goReader) call(n *ast.CallExpr) {
	fun, ok := n.Fun.(*ast.SelectorExpr)
	if !ok {
		return
	}
	c := lang.Call{Receiver: r.between(fun.X.Pos(), fun.X.End()), Method: fun.Sel.Name, Offset: r.offset(n.Pos())}
	arguments := n.Args
	if c.Method == "CommandContext" && len(arguments) > 0 {
		arguments = arguments[1:]
	}
	c.More = slices.ContainsFunc(arguments, func(argument ast.Expr) bool {
		lit, ok := argument.(*ast.BasicLit)
		if ok = ok && lit.Kind == token.STRING; ok {
			word, _ := strconv.Unquote(lit.Value)
			c.Words = append(c.Words, word)
		}
		return !ok
	})
	r.NoteCall(c)
}
