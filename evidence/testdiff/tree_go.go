package testdiff

import (
	"go/ast"
	"go/parser"
	"go/scanner"
	gotoken "go/token"
	"strconv"
	"strings"

	"gateloop/trace/text"
)

func parseGo(src string) *node {
	files := gotoken.NewFileSet()
	parsed, _ := parser.ParseFile(files, "", src, parser.SkipObjectResolution) // a broken file still has a partial tree
	root := &node{shape: block, end: len(src)}
	if parsed != nil {
		for _, decl := range parsed.Decls {
			root.kids = append(root.kids, lowerGo(decl, ""))
		}
	}
	attach(root, scanGo(src))
	return root
}

func scanGo(src string) (all tokens) {
	var s scanner.Scanner
	s.Init(gotoken.NewFileSet().AddFile("", 1, len(src)), []byte(src), nil, 0)
	for {
		pos, kind, spelling := s.Scan()
		if spelling == "" {
			spelling = kind.String()
		}
		t := token{operator, spelling, int(pos) - 1, min(len(src), int(pos)-1+len(spelling))}
		switch {
		case kind == gotoken.EOF:
			return all
		case spelling == "\n":
			continue
		case kind == gotoken.IDENT || kind.IsKeyword():
			t.kind = word
		case kind == gotoken.STRING || kind == gotoken.CHAR:
			content, _ := strconv.Unquote(spelling)
			t.kind, t.text = literal, `"`+content
		case kind.IsLiteral():
			t.kind, t.text = literal, numberValue(spelling)
		}
		all = append(all, t)
	}
}

func lowerGo(from ast.Node, field string) *node {
	n := &node{field: field, start: int(from.Pos()) - 1, end: int(from.End()) - 1}
	add := func(kid ast.Node, field string) {
		if kid != nil {
			n.kids = append(n.kids, lowerGo(kid, field))
		}
	}
	statements := func(list []ast.Stmt) {
		n.shape = block
		for _, s := range list {
			add(s, "")
		}
	}
	switch from := from.(type) {
	case *ast.BlockStmt:
		statements(from.List)
	case *ast.CaseClause:
		statements(from.Body)
	case *ast.CommClause:
		statements(from.Body)
	case *ast.IfStmt:
		n.shape = branch
		add(from.Init, "initializer")
		add(from.Cond, "condition")
		add(from.Body, "consequence")
		add(from.Else, "alternative")
	case *ast.ForStmt:
		n.shape = loop
		add(from.Body, "body")
	case *ast.RangeStmt:
		n.shape = loop
		add(from.Body, "body")
	case *ast.FuncDecl:
		n.shape = function
		add(from.Name, "name")
		if from.Body != nil {
			add(from.Body, "body")
		}
	case *ast.FuncLit:
		n.shape = function
		add(from.Body, "body")
	default:
		switch from := from.(type) {
		case *ast.ReturnStmt, *ast.BranchStmt:
			n.shape = exit
		case *ast.GenDecl:
			if from.Tok == gotoken.IMPORT {
				n.shape = imports
			}
		}
		ast.Inspect(from, func(inner ast.Node) bool {
			switch inner.(type) {
			case *ast.FuncLit, *ast.BlockStmt, *ast.ForStmt, *ast.RangeStmt, *ast.ValueSpec, *ast.ImportSpec:
				if inner != from {
					add(inner, "")
					return false
				}
			}
			return true
		})
		if _, ok := from.(*ast.GenDecl); ok && n.shape == plain && len(n.kids) > 0 {
			n.shape = block // of its var or const lines
		}
	}
	return n
}

// exampleOutput returns what a Go example's final comment expects it to print.
func exampleOutput(source string) (string, bool) {
	var lines []string
	found := false
	for line := range strings.Lines(source) {
		comment, ok := strings.CutPrefix(strings.TrimSpace(line), "//")
		if comment = strings.TrimSpace(comment); !ok {
			continue
		}
		if text.HasAnyPrefix(strings.ToLower(comment), "output:", "unordered output:") {
			_, comment, _ = strings.Cut(comment, ":")
			found = true
		}
		if found {
			lines = append(lines, comment)
		}
	}
	return strings.TrimSpace(strings.Join(lines, "\n")), found
}
