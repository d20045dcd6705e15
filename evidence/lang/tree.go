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
	kinds    []string // by id; "" for punctuation and comments
	fields   []string // by id
}

// LazyGrammar loads a grammar from its binding at first use.
func LazyGrammar(load func() unsafe.Pointer) func() *Grammar {
	return sync.OnceValue(func() *Grammar {
		g := &Grammar{language: sitter.NewLanguage(load())}
		for id := range uint16(g.language.NodeKindCount()) {
			kind := g.language.NodeKindForId(id)
			switch {
			case strings.HasSuffix(kind, "comment"):
				kind = ""
			case g.language.NodeKindIsNamed(id):
			case kind == "*" || kind == "||" || kind == "??" || kind == "=" || kind != "" && unicode.IsLetter(rune(kind[0])):
				kind = "'" + kind
			default:
				kind = ""
			}
			g.kinds = append(g.kinds, kind)
		}
		for id := range uint16(g.language.FieldCount() + 1) {
			g.fields = append(g.fields, g.language.FieldNameForId(id))
		}
		return g
	})
}

// Tree parses src with the tree-sitter grammar for language; name tells TSX from TypeScript. The caller closes the tree.
// It returns nil for Go, which go/parser reads, for a file over MaxSize, and where parsing does not end in time.
func (s Syntax) Tree(name string, src []byte) *sitter.Tree {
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

// A Node is a tree-sitter node copied into Go, so that reading it costs no call into C.
// A keyword's kind starts with an apostrophe. Methods accept a nil node, which has nothing.
type Node struct {
	Kind, Field string
	Text        string
	Start       int
	Parent      *Node
	Kids        []*Node
}

func (n *Node) Is(kinds ...string) bool { return n != nil && slices.Contains(kinds, n.Kind) }

func (n *Node) String() string {
	if n == nil {
		return ""
	}
	return n.Text
}

func (n *Node) Children() []*Node {
	if n == nil {
		return nil
	}
	return n.Kids
}

// Get returns the first child in the given field.
func (n *Node) Get(field string) *Node {
	for _, kid := range n.Children() {
		if kid.Field == field {
			return kid
		}
	}
	return nil
}

// First returns the first child of one of the kinds.
func (n *Node) First(kinds ...string) *Node {
	for _, kid := range n.Children() {
		if kid.Is(kinds...) {
			return kid
		}
	}
	return nil
}

func (n *Node) At(i int) *Node {
	if kids := n.Children(); i >= 0 && i < len(kids) {
		return kids[i]
	}
	return nil
}

// Each calls visit for n and, wherever visit returns true, for the children.
func (n *Node) Each(visit func(*Node) bool) {
	if n != nil && visit(n) {
		for _, kid := range n.Kids {
			kid.Each(visit)
		}
	}
}

// Flatten parses the builder's source and copies the tree.
func (b *Builder) Flatten(name string, src []byte) *Node {
	root := &Node{Text: b.Src}
	tree := b.syntax.Tree(name, src)
	if tree == nil {
		b.Broken, b.Tangled = true, true
		return root
	}
	defer tree.Close()
	b.Broken = tree.RootNode().HasError()
	cursor := tree.Walk()
	defer cursor.Close()
	g := b.syntax.Grammar(name)
	var slab []Node
	var pending []*Node
	var copyChildren func(parent *Node, depth int)
	copyChildren = func(parent *Node, depth int) {
		if !cursor.GotoFirstChild() {
			return
		}
		mark := len(pending)
		for more := depth < MaxDepth; more; more = cursor.GotoNextSibling() {
			source, kind := cursor.Node(), "ERROR"
			if id := int(source.KindId()); id < len(g.kinds) {
				kind = g.kinds[id]
			}
			if kind == "" {
				continue
			}
			if len(slab) == 0 {
				slab = make([]Node, 256)
			}
			n := &slab[0]
			slab = slab[1:]
			start, end := source.ByteRange()
			*n = Node{Kind: kind, Field: g.fields[cursor.FieldId()], Text: b.Src[start:end], Start: int(start), Parent: parent}
			if kind[0] != '\'' && kind != "identifier" {
				copyChildren(n, depth+1)
			}
			pending = append(pending, n)
		}
		if depth >= MaxDepth {
			b.Broken, b.Tangled = true, true
		}
		parent.Kids = slices.Clone(pending[mark:])
		pending = pending[:mark]
		cursor.GotoParent()
	}
	copyChildren(root, 0)
	return root
}
