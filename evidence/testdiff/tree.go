package testdiff

import (
	"sort"
	"strings"
	"unicode"

	sitter "github.com/tree-sitter/go-tree-sitter"

	"gateloop/evidence/lang"
	"gateloop/evidence/lang/registry"
)

// shape is what a node means for control flow, in any language.
type shape uint8

const (
	plain     shape = iota
	block           // statements in order
	branch          // fields: initializer, condition, consequence, alternative
	loop            // field: body
	attempt         // try; field: body
	handler         // except, catch
	with            // field: body
	function        // fields: name, body
	container       // class, mod, impl; fields: name, body
	decorated       // decorators, then a definition
	decorator       // or an attribute or annotation
	exit            // return, break, continue
	imports
)

// node is the part of a syntax tree that all languages share. Expressions are read from tokens.
type node struct {
	shape      shape
	field      string
	start, end int
	tokens     tokens
	kids       []*node
}

func (n *node) child(field string) *node {
	for _, kid := range n.kids {
		if kid.field == field {
			return kid
		}
	}
	return nil
}

func (n *node) childTokens(field string) tokens {
	if kid := n.child(field); kid != nil {
		return kid.tokens
	}
	return nil
}

// before returns n's tokens that precede a child.
func (n *node) before(kid *node) tokens {
	if kid == nil {
		return n.tokens
	}
	return n.tokens[:sort.Search(len(n.tokens), func(i int) bool { return n.tokens[i].start >= kid.start })]
}

// find returns the outermost nodes of a shape below n.
func (n *node) find(s shape) (found []*node) {
	for _, kid := range n.kids {
		if kid.shape == s {
			found = append(found, kid)
		} else {
			found = append(found, kid.find(s)...)
		}
	}
	return found
}

// parseTree returns nil for a language that it cannot read.
func parseTree(path, src string) *node {
	switch language := registry.Of(path).Name; language {
	case "":
		return nil
	case lang.Go:
		return parseGo(src)
	default:
		tree := registry.Of(path).Syntax.Tree(path, []byte(src))
		if tree == nil {
			return nil
		}
		defer tree.Close()
		l := lowering{src: src, cursor: tree.Walk(), kinds: map[uint16]string{}, fields: map[uint16]string{}}
		defer l.cursor.Close()
		root := l.node()
		root.shape = block
		attach(root, l.tokens)
		return root
	}
}

// attach gives each node its tokens.
func attach(n *node, all tokens) {
	lo := sort.Search(len(all), func(i int) bool { return all[i].start >= n.start })
	hi := sort.Search(len(all), func(i int) bool { return all[i].start >= n.end })
	n.tokens = all[lo:max(lo, hi)]
	for _, kid := range n.kids {
		attach(kid, n.tokens)
	}
}

type lowering struct {
	src           string
	cursor        *sitter.TreeCursor
	kinds, fields map[uint16]string // names by id, as each costs a call into C and a copy
	tokens        tokens
}

// node lowers the node at the cursor. It returns nil for comments.
func (l *lowering) node() *node {
	at := l.cursor.Node()
	id, fieldID := at.KindId(), l.cursor.FieldId()
	if _, ok := l.kinds[id]; !ok {
		l.kinds[id] = at.Kind()
	}
	if _, ok := l.fields[fieldID]; !ok {
		l.fields[fieldID] = l.cursor.FieldName()
	}
	kind := l.kinds[id]
	if strings.HasSuffix(kind, "comment") || kind == "line_continuation" {
		return nil
	}
	n := &node{shape: shapeOf(kind), field: l.fields[fieldID], start: int(at.StartByte()), end: int(at.EndByte())}
	n.end = min(n.end, len(l.src))
	n.start = min(n.start, n.end)
	source := l.src[n.start:n.end]
	switch {
	case source == "":
	case oneOf(kind, "string", "template_string", "regex", "string_literal", "raw_string_literal", "char_literal", "character_literal") && strings.ContainsAny(source, "\"'`/"):
		l.tokens = append(l.tokens, token{literal, stringValue(source), n.start, n.end})
	case l.cursor.GotoFirstChild():
		for ok := true; ok; ok = l.cursor.GotoNextSibling() {
			if kid := l.node(); kid != nil && (len(kid.kids) > 0 || kid.field != "" || kid.shape != plain) {
				n.kids = append(n.kids, kid)
			}
		}
		l.cursor.GotoParent()
		if len(n.kids) == 0 && (strings.HasSuffix(kind, "statement") || n.field == "body") {
			n.kids = []*node{{start: n.start, end: n.start}} // keeps a statement of bare tokens in its block
		}
	case source[0] >= '0' && source[0] <= '9' || len(source) > 1 && source[0] == '.' && source[1] != '.':
		l.tokens = append(l.tokens, token{literal, numberValue(source), n.start, n.end})
	case isWordRune([]rune(source[:min(4, len(source))])[0]):
		l.tokens = append(l.tokens, token{word, source, n.start, n.end})
	default:
		l.tokens = append(l.tokens, token{operator, source, n.start, n.end})
	}
	return n
}

func isWordRune(r rune) bool {
	return r == '_' || r == '$' || unicode.IsLetter(r) || unicode.IsDigit(r)
}

func shapeOf(kind string) shape {
	switch kind {
	case "block", "statement_block", "class_body", "declaration_list", "switch_block_statement_group", "else_clause", "finally_clause":
		return block
	case "if_statement", "if_expression", "elif_clause":
		return branch
	case "for_statement", "for_in_statement", "enhanced_for_statement", "for_expression", "while_statement", "while_expression", "loop_expression":
		return loop
	case "try_statement", "try_with_resources_statement":
		return attempt
	case "except_clause", "catch_clause":
		return handler
	case "with_statement":
		return with
	case "function_definition", "function_declaration", "function_expression", "generator_function_declaration", "arrow_function", "method_definition",
		"function_item", "closure_expression", "macro_definition", "method_declaration", "lambda_expression":
		return function
	case "class_definition", "class_declaration", "mod_item", "impl_item":
		return container
	case "decorated_definition":
		return decorated
	case "decorator", "attribute_item", "inner_attribute_item", "annotation", "marker_annotation":
		return decorator
	case "return_statement", "break_statement", "continue_statement", "return_expression", "break_expression", "continue_expression":
		return exit
	case "import_statement", "import_from_statement", "future_import_statement", "use_declaration", "import_declaration", "package_declaration":
		return imports
	}
	return plain
}
