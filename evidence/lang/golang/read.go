package golang

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"gateloop/evidence/lang"
)

type reader struct{ *lang.Builder }

func read(b *lang.Builder) {
	r := reader{b}
	file, err := parser.ParseFile(token.NewFileSet(), "", b.Src, 0)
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
		ast.PreorderStack(decl, nil, r.visit)
	}
	for _, name := range slices.SortedFunc(slices.Values(file.Unresolved), func(a, b *ast.Ident) int { return int(a.Pos() - b.Pos()) }) {
		r.NoteUse(name.Name, r.offset(name.Pos()))
	}
	b.OverLimit = b.OverLimit || err != nil && strings.Contains(err.Error(), "exceeded max")
	b.Broken = b.OverLimit || err != nil
}

// visit notes bindings, members and calls, to the depth that the other readers go.
func (r reader) visit(n ast.Node, above []ast.Node) bool {
	switch n := n.(type) {
	case *ast.Ident:
		if n.Obj != nil && n.Obj.Pos() == n.Pos() && !isMember(above) {
			r.Bound[n.Name] = true
		}
	case *ast.SelectorExpr:
		r.Selects(r.between(n.X.Pos(), n.X.End()), n.Sel.Name, r.offset(n.Sel.Pos()), false)
	case *ast.KeyValueExpr:
		if key, ok := n.Key.(*ast.Ident); ok {
			r.Selects("", key.Name, r.offset(key.Pos()), false)
		}
	case *ast.CallExpr:
		r.call(n)
	}
	r.OverLimit = r.OverLimit || len(above) >= lang.MaxDepth
	return len(above) < lang.MaxDepth
}

// isMember reports whether the name that is declared below these nodes is a struct's field or an interface's method.
func isMember(above []ast.Node) bool {
	switch above[max(len(above)-3, 0)].(type) {
	case *ast.StructType, *ast.InterfaceType:
		return true
	}
	return false
}

// offset returns the byte offset of a position, which in a file set of one file is one more.
func (r reader) offset(pos token.Pos) int { return min(max(int(pos)-1, 0), len(r.Src)) }

func (r reader) between(from, to token.Pos) string {
	return r.Src[r.offset(from):max(r.offset(from), r.offset(to))]
}

func (r reader) add(d lang.Def, n ast.Node, head string) {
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

func (r reader) function(decl *ast.FuncDecl) {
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

func (r reader) spec(keyword token.Token, spec ast.Spec) {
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
				head := name.Name + r.between(field.Names[len(field.Names)-1].End(), field.Type.End())
				r.add(lang.Def{Name: name.Name, Parent: spec.Name.Name, Kind: kind}, field, head)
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

func (r reader) call(n *ast.CallExpr) {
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
