package cond

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	sitter "github.com/tree-sitter/go-tree-sitter"

	"gateloop/evidence/lang/python"
	"gateloop/internal/text"
)

// node is a Python syntax node, copied out of the parser's memory.
type node struct {
	kind, text string
	column     int      // counted in characters from the condition's start
	children   []*node  // the named ones, without comments
	tokens     []string // the others: operators, keywords and punctuation
}

func (n *node) errorf(format string, args ...any) error {
	return fmt.Errorf("column %d: %s", n.column, fmt.Sprintf(format, args...))
}

// unwrapped returns n without the parentheses around it.
func (n *node) unwrapped() *node {
	for n.kind == "parenthesized_expression" && len(n.children) == 1 {
		n = n.children[0]
	}
	return n
}

func parse(source string) (*node, error) {
	if !utf8.ValidString(source) || strings.ContainsRune(source, 0) {
		return nil, errors.New("the condition is not UTF-8 text")
	}
	// The parentheses rule out statements, and let a condition span lines.
	wrapped := "(" + source + "\n)"
	tree := python.Language.Syntax.Tree("condition.py", []byte(wrapped))
	if tree == nil {
		return nil, errors.New("the condition could not be parsed")
	}
	defer tree.Close()
	if tree.RootNode().HasError() {
		return nil, syntaxError(source)
	}
	root, err := copyNode(tree.RootNode(), wrapped, 0)
	if err != nil {
		return nil, err
	}
	for len(root.children) == 1 && (root.kind == "module" || root.kind == "expression_statement") {
		root = root.children[0]
	}
	whole := root.kind == "parenthesized_expression" || root.kind == "tuple" || root.kind == "generator_expression"
	if !whole || root.text != wrapped || len(root.children) == 0 {
		return nil, syntaxError(source)
	}
	return root, nil
}

func syntaxError(source string) error {
	hint := ""
	bare := strings.NewReplacer("==", "", "!=", "", "<=", "", ">=", "").Replace(source)
	switch {
	case strings.ContainsAny(source, "\u00a0\u202f‘’“”"):
		hint = "; it has a no-break space or a curly quote, as pasted text may"
	case text.ContainsOneOf(source, "&&", "||") || strings.Contains(bare, "!"):
		hint = "; write and, or and not for &&, || and !"
	case strings.Contains(bare, "="):
		hint = "; compare with =="
	}
	return fmt.Errorf("`%s` is not a Python expression%s", text.Line(text.Clip(source, 200)), hint)
}

func copyNode(from *sitter.Node, source string, depth int) (*node, error) {
	if depth > maxNesting {
		return nil, fmt.Errorf("the condition nests more than %d deep", maxNesting)
	}
	n := &node{
		kind:   from.Kind(),
		text:   source[from.StartByte():from.EndByte()],
		column: max(1, utf8.RuneCountInString(source[:from.StartByte()])),
	}
	cursor := from.Walk()
	defer cursor.Close()
	for _, child := range from.Children(cursor) {
		switch {
		case child.IsExtra():
		case child.IsNamed() || n.kind == "slice": // a slice's colons say which bound is which
			c, err := copyNode(&child, source, depth+1)
			if err != nil {
				return nil, err
			}
			n.children = append(n.children, c)
		default:
			n.tokens = append(n.tokens, child.Kind())
		}
	}
	return n, nil
}
