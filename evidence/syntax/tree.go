package syntax

import (
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"

	sitter "github.com/tree-sitter/go-tree-sitter"
	java "github.com/tree-sitter/tree-sitter-java/bindings/go"
	python "github.com/tree-sitter/tree-sitter-python/bindings/go"
	rust "github.com/tree-sitter/tree-sitter-rust/bindings/go"
	typescript "github.com/tree-sitter/tree-sitter-typescript/bindings/go"
)

const (
	// maxDepth bounds the recursion of the readers. What lies deeper is dropped, and the file is Broken.
	maxDepth = 1000
	// parseLimit ends error recovery, which can take quadratic time on text that is not the language.
	parseLimit = 10 * time.Second
	// chunk bounds each read, because the binding copies whatever it is handed.
	chunk = 32 << 10
)

type grammar struct {
	language *sitter.Language
	kinds    []string // by id; "" for punctuation and comments
	fields   []string // by id
}

func lazyGrammar(load func() *sitter.Language) func() *grammar {
	return sync.OnceValue(func() *grammar {
		g := &grammar{language: load()}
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

var (
	pythonGrammar = lazyGrammar(func() *sitter.Language { return sitter.NewLanguage(python.Language()) })
	tsGrammar     = lazyGrammar(func() *sitter.Language { return sitter.NewLanguage(typescript.LanguageTypescript()) })
	tsxGrammar    = lazyGrammar(func() *sitter.Language { return sitter.NewLanguage(typescript.LanguageTSX()) })
	rustGrammar   = lazyGrammar(func() *sitter.Language { return sitter.NewLanguage(rust.Language()) })
	javaGrammar   = lazyGrammar(func() *sitter.Language { return sitter.NewLanguage(java.Language()) })
)

func grammarOf(lang Language, name string) *grammar {
	switch {
	case lang == Python:
		return pythonGrammar()
	case lang == Rust:
		return rustGrammar()
	case lang == Java:
		return javaGrammar()
	case lang == JavaScript || lang == TypeScript && strings.HasSuffix(name, ".tsx"):
		return tsxGrammar()
	case lang == TypeScript:
		return tsGrammar()
	}
	return nil
}

// Tree parses src with the tree-sitter grammar for lang; name tells TSX from TypeScript. The caller closes the tree.
// It returns nil for Go, which go/parser reads, for a file over MaxSize, and where parsing does not end in time.
func Tree(lang Language, name string, src []byte) *sitter.Tree {
	g := grammarOf(lang, name)
	if g == nil || len(src) > MaxSize {
		return nil
	}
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

// A node is a tree-sitter node copied into Go, so that reading it costs no call into C.
// A keyword's kind starts with an apostrophe. Methods accept a nil node, which has nothing.
type node struct {
	kind, field string
	text        string
	start       int
	parent      *node
	kids        []*node
}

func (n *node) is(kinds ...string) bool { return n != nil && slices.Contains(kinds, n.kind) }

func (n *node) String() string {
	if n == nil {
		return ""
	}
	return n.text
}

func (n *node) children() []*node {
	if n == nil {
		return nil
	}
	return n.kids
}

// get returns the first child in the given field.
func (n *node) get(field string) *node {
	for _, kid := range n.children() {
		if kid.field == field {
			return kid
		}
	}
	return nil
}

// first returns the first child of one of the kinds.
func (n *node) first(kinds ...string) *node {
	for _, kid := range n.children() {
		if kid.is(kinds...) {
			return kid
		}
	}
	return nil
}

func (n *node) at(i int) *node {
	if kids := n.children(); i >= 0 && i < len(kids) {
		return kids[i]
	}
	return nil
}

// each calls visit for n and, wherever visit returns true, for the children.
func (n *node) each(visit func(*node) bool) {
	if n != nil && visit(n) {
		for _, kid := range n.kids {
			kid.each(visit)
		}
	}
}

// flatten parses the builder's source and copies the tree.
func (b *builder) flatten(name string, src []byte) *node {
	root := &node{text: b.src}
	tree := Tree(b.Language, name, src)
	if tree == nil {
		b.Broken, b.Tangled = true, true
		return root
	}
	defer tree.Close()
	b.Broken = tree.RootNode().HasError()
	cursor := tree.Walk()
	defer cursor.Close()
	g := grammarOf(b.Language, name)
	var slab []node
	var pending []*node
	var copyChildren func(parent *node, depth int)
	copyChildren = func(parent *node, depth int) {
		if !cursor.GotoFirstChild() {
			return
		}
		mark := len(pending)
		for more := depth < maxDepth; more; more = cursor.GotoNextSibling() {
			source, kind := cursor.Node(), "ERROR"
			if id := int(source.KindId()); id < len(g.kinds) {
				kind = g.kinds[id]
			}
			if kind == "" {
				continue
			}
			if len(slab) == 0 {
				slab = make([]node, 256)
			}
			n := &slab[0]
			slab = slab[1:]
			start, end := source.ByteRange()
			*n = node{kind: kind, field: g.fields[cursor.FieldId()], text: b.src[start:end], start: int(start), parent: parent}
			if kind[0] != '\'' && kind != "identifier" {
				copyChildren(n, depth+1)
			}
			pending = append(pending, n)
		}
		if depth >= maxDepth {
			b.Broken, b.Tangled = true, true
		}
		parent.kids = slices.Clone(pending[mark:])
		pending = pending[:mark]
		cursor.GotoParent()
	}
	copyChildren(root, 0)
	return root
}
