// Package shellscript lists the commands in a shell script, without running or expanding anything.
package shellscript

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// maxScript is the most bytes that are read of a script.
const maxScript = 256 << 10

// A Command is a program and its arguments.
type Command struct {
	// Words are without their quotes, and without the assignments before them. Expansions stay as they are written.
	Words []string
	// Certain means that it runs as long as nothing before it fails, and that no `||` deals with its own failure.
	Certain bool
}

// Commands returns a script's commands in order. Those after a syntax error are missing.
func Commands(script string) (commands []Command) {
	script = script[:min(len(script), maxScript)]
	var visit func(root syntax.Node, certain bool)
	visit = func(root syntax.Node, certain bool) {
		syntax.Walk(root, func(node syntax.Node) bool {
			if certain && isConditional(node) {
				visit(node, false)
				return false
			}
			if call, ok := node.(*syntax.CallExpr); ok && len(call.Args) > 0 {
				c := Command{Certain: certain}
				for _, word := range call.Args {
					c.Words = append(c.Words, unquoted(script, word.Parts))
				}
				commands = append(commands, c)
			}
			return true
		})
	}
	for statement, err := range syntax.NewParser().StmtsSeq(strings.NewReader(script)) {
		if err == nil {
			visit(statement, true)
		}
	}
	return commands
}

func isConditional(node syntax.Node) bool {
	switch node := node.(type) {
	case *syntax.BinaryCmd:
		return node.Op == syntax.OrStmt
	case *syntax.IfClause, *syntax.CaseClause, *syntax.ForClause, *syntax.WhileClause, *syntax.FuncDecl, *syntax.CmdSubst, *syntax.ProcSubst:
		return true
	}
	return false
}

func unquoted(script string, parts []syntax.WordPart) string {
	var word strings.Builder
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			word.WriteString(part.Value)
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
