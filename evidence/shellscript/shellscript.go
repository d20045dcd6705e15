// Package shellscript lists the commands in a shell script, without running or expanding anything.
package shellscript

import (
	"errors"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

const (
	maxScript = 256 << 10 // bytes that are read
	maxErrors = 20        // syntax errors that are passed over
)

// A Command is a program and its arguments.
type Command struct {
	// Words are without their quotes, and without the assignments before them. They end at a redirection, and none is empty.
	// Expansions stay as they are written.
	Words []string
	// Line counts from 0.
	Line int
	// Certain means that it runs as long as nothing before it fails, and that no `||` deals with its own failure.
	Certain bool
}

// Commands returns a script's commands in order. As it reads other people's scripts and parts of them, it goes on after a syntax error.
func Commands(script string) []Command {
	r := reader{script: script[:min(len(script), maxScript)]}
	for errs := 0; errs < maxErrors; errs++ {
		skip := r.read(errs == 0)
		lines := strings.SplitN(r.script, "\n", skip+1)
		if skip == 0 || len(lines) <= skip {
			break
		}
		r.script, r.firstLine = lines[skip], r.firstLine+skip
	}
	return r.commands
}

type reader struct {
	script    string // what is left
	firstLine int
	commands  []Command
}

// read goes as far as it can. It returns the line of a syntax error, from 1, or else 0.
func (r *reader) read(certain bool) (errorLine int) {
	for statement, err := range syntax.NewParser(syntax.RecoverErrors(maxErrors)).StmtsSeq(strings.NewReader(r.script)) {
		if fault, ok := errors.AsType[syntax.ParseError](err); ok {
			errorLine = int(fault.Pos.Line())
		} else if fault, ok := errors.AsType[syntax.LangError](err); ok {
			errorLine = int(fault.Pos.Line())
		} else if err == nil {
			r.visit(statement, certain)
		}
	}
	return errorLine
}

func (r *reader) visit(root syntax.Node, certain bool) {
	syntax.Walk(root, func(node syntax.Node) bool {
		if certain && isConditional(node) {
			r.visit(node, false)
			return false
		}
		if statement, ok := node.(*syntax.Stmt); ok {
			r.add(statement, certain)
		}
		_, isWord := node.(*syntax.Word)
		return !isWord
	})
}

func (r *reader) add(statement *syntax.Stmt, certain bool) {
	call, ok := statement.Cmd.(*syntax.CallExpr)
	if !ok {
		return
	}
	c := Command{Line: r.firstLine + int(call.Pos().Line()) - 1, Certain: certain}
	for _, word := range call.Args {
		isRedirected := len(c.Words) > 0 && len(statement.Redirs) > 0 && word.Pos().After(statement.Redirs[0].Pos())
		if text := unquoted(r.script, word.Parts); text != "" && !isRedirected {
			c.Words = append(c.Words, text)
		}
	}
	if len(c.Words) > 0 {
		r.commands = append(r.commands, c)
	}
}

func isConditional(node syntax.Node) bool {
	switch node := node.(type) {
	case *syntax.BinaryCmd:
		return node.Op == syntax.OrStmt
	case *syntax.IfClause, *syntax.CaseClause, *syntax.ForClause, *syntax.WhileClause, *syntax.FuncDecl:
		return true
	}
	return false
}

func unquoted(script string, parts []syntax.WordPart) string {
	var word strings.Builder
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			word.WriteString(strings.ReplaceAll(part.Value, `\`, ""))
		case *syntax.SglQuoted:
			word.WriteString(part.Value)
		case *syntax.DblQuoted:
			word.WriteString(unquoted(script, part.Parts))
		default:
			end := min(int(part.End().Offset()), len(script))
			word.WriteString(script[min(int(part.Pos().Offset()), end):end])
		}
	}
	return word.String()
}
