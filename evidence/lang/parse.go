package lang

import (
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"
	"unsafe"

	sitter "github.com/tree-sitter/go-tree-sitter"
)

const (
	// MaxDepth bounds the recursion of the readers. What lies deeper is dropped, and the file is Broken.
	MaxDepth = 1000
	// parseLimit ends error recovery, which can take quadratic time on text that is not the language.
	parseLimit = 10 * time.Second
	// chunk bounds each read, because the binding copies whatever it is handed.
	chunk = 32 << 10
)

// Grammar is a tree-sitter grammar, ready to parse with.
type Grammar struct {
	language *sitter.Language
	kinds    []kind   // by id
	fields   []string // by id
}

type kind struct {
	name    string
	comment bool
	// A sign is punctuation, which gets a node only where it is an operator. A separator never is one.
	sign, separator bool
}

// LazyGrammar returns a [Syntax]'s Grammar that is the same for all files, and is loaded from its binding at first use.
func LazyGrammar(load func() unsafe.Pointer) func(name string) *Grammar {
	grammar := sync.OnceValue(func() *Grammar {
		g := &Grammar{language: sitter.NewLanguage(load())}
		for id := range uint16(g.language.NodeKindCount()) {
			k := kind{name: g.language.NodeKindForId(id)}
			k.comment = strings.HasSuffix(k.name, "comment") || k.name == "line_continuation"
			if !g.language.NodeKindIsNamed(id) {
				k.separator = strings.Contains("()[]{},;.:", k.name)
				k.sign = k.separator || !unicode.IsLetter(rune(k.name[0])) && k.name != "*" && k.name != "="
				k.name = "'" + k.name
			}
			g.kinds = append(g.kinds, k)
		}
		for id := range uint16(g.language.FieldCount() + 1) {
			g.fields = append(g.fields, g.language.FieldNameForId(id))
		}
		return g
	})
	return func(string) *Grammar { return grammar() }
}

// Tree parses src with the grammar for the file at name. The caller closes the tree.
// It returns nil for a language without one, for a file over MaxSize, and where parsing does not end in time.
func (s *Syntax) Tree(name string, src []byte) *sitter.Tree {
	if s.Grammar == nil || len(src) > MaxSize {
		return nil
	}
	g := s.Grammar(name)
	parser := sitter.NewParser()
	defer parser.Close()
	if parser.SetLanguage(g.language) != nil {
		return nil
	}
	parser.SetTimeoutMicros(uint64(parseLimit.Microseconds())) //nolint:staticcheck // The binding never frees the options that replace it.
	return parser.ParseWithOptions(func(offset int, _ sitter.Point) []byte {
		return src[min(offset, len(src)):min(offset+chunk, len(src))]
	}, nil, nil)
}

// Parse returns the tree of src, which must be decoded, as it is written and with its tokens. It returns nil for a file that cannot be read.
func (s *Syntax) Parse(name, src string) *Node {
	root, _ := s.parse(name, src, true)
	return root
}

// damage says what Broken and OverLimit do of a File.
type damage struct{ broken, overLimit bool }

func (s *Syntax) parse(name, src string, withTokens bool) (*Node, damage) {
	c := copier{syntax: s, src: src, withTokens: withTokens}
	root := &Node{Op: OpBlock, Text: src}
	if s.Lower != nil && len(src) <= MaxSize {
		root.Kids, c.tokens = s.Lower(src, withTokens)
		for _, kid := range root.Kids {
			kid.Parent = root
		}
	} else {
		tree := s.Tree(name, []byte(src))
		if tree == nil {
			return nil, damage{true, true}
		}
		defer tree.Close()
		c.grammar, c.cursor, c.broken = s.Grammar(name), tree.Walk(), tree.RootNode().HasError()
		defer c.cursor.Close()
		c.copyKids(root, 0)
	}
	if s.Amend != nil {
		c.tokens = s.Amend(root, c.tokens)
	}
	if withTokens {
		s.Keywords.classify(c.tokens)
		root.attach(c.tokens)
	}
	return root, c.damage
}

// attach gives each node its tokens.
func (n *Node) attach(all Tokens) {
	n.Tokens = all[all.from(n.Start):all.from(n.End())]
	if n.Kind == "type_arguments" { // in every grammar that has them
		for i := range n.Tokens {
			n.Tokens[i].TypeArgument = true
		}
	}
	for _, kid := range n.Kids {
		kid.attach(n.Tokens)
	}
}

// A copier copies a tree-sitter tree into Go, so that reading it costs no call into C.
type copier struct {
	damage
	syntax     *Syntax
	grammar    *Grammar
	cursor     *sitter.TreeCursor
	src        string
	withTokens bool
	tokens     Tokens
	slab       []Node
	pending    []*Node // the kids so far of all nodes that are being copied
}

// copyKids copies the children of the node at the cursor, and reports whether it has any.
func (c *copier) copyKids(parent *Node, depth int) bool {
	if !c.cursor.GotoFirstChild() {
		return false
	}
	if depth >= MaxDepth {
		c.damage = damage{true, true}
	}
	mark := len(c.pending)
	for more := depth < MaxDepth; more; more = c.cursor.GotoNextSibling() {
		source, k := c.cursor.Node(), kind{name: "ERROR"}
		if id := int(source.KindId()); id < len(c.grammar.kinds) {
			k = c.grammar.kinds[id]
		}
		if k.comment || k.separator && !c.withTokens {
			continue
		}
		if len(c.slab) == 0 {
			c.slab = make([]Node, 256)
		}
		n, first := &c.slab[0], len(c.tokens)
		start, end := source.ByteRange()
		*n = Node{Kind: k.name, Field: c.grammar.fields[c.cursor.FieldId()], Text: c.src[start:end], Start: int(start), Parent: parent}
		n.Op, c.slab = c.syntax.Kinds[k.name].Written(), c.slab[1:]
		mayHaveKids := !k.sign && k.name != "identifier" && (c.withTokens || !n.IsKeyword())
		isLeaf := !mayHaveKids || !c.copyKids(n, depth+1)
		if c.withTokens && n.Text != "" && (isLeaf || n.Op == OpString) {
			c.tokens = append(c.tokens[:first], tokenOf(n))
		}
		if !k.sign || !k.separator && strings.HasPrefix(n.Field, "operator") {
			c.pending = append(c.pending, n)
		}
	}
	parent.Kids, c.pending = slices.Clone(c.pending[mark:]), c.pending[:mark]
	c.cursor.GotoParent()
	return true
}
