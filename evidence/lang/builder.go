package lang

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// maxSignature bounds a Def's Signature, in bytes.
const maxSignature = 600

// A Builder gathers a File from one language's reader.
// It knows no scopes: a name that is bound anywhere in the file counts as bound everywhere,
// which can hide a use but never invents one.
type Builder struct {
	File
	syntax     *Syntax
	Src        string
	LineStarts Lines
	Offered    map[string]bool
	Bound      map[string]bool     // by anything but an import
	modules    map[string][]Import // by the local name that may stand for the module
	Imported   map[string]bool
	used       map[string]int // offset of the first use
	Selected   map[string]int
	selected   []selection
}

// A selection is a use of qualifier.name.
type selection struct {
	qualifier, name string
	offset          int
	optional        bool
}

func newBuilder(language *Language, src string) *Builder {
	return &Builder{
		File: File{Language: language.Name}, syntax: &language.Syntax, Src: src, LineStarts: LinesOf(src),
		Offered: map[string]bool{}, Bound: map[string]bool{}, Imported: map[string]bool{},
		modules: map[string][]Import{}, used: map[string]int{}, Selected: map[string]int{},
	}
}

// Parse returns the tree of the builder's source, without tokens, and notes any damage.
func (b *Builder) Parse(name string) *Node {
	root, damage := b.syntax.parse(name, b.Src, false)
	b.Broken, b.Tangled = damage.broken, damage.tangled
	return cmp.Or(root, &Node{})
}

// Line returns the line that holds an offset.
func (b *Builder) Line(offset int) int { return b.LineStarts.At(offset) }

// Lines returns n's first and last line.
func (b *Builder) Lines(n *Node) (start, end int) {
	return b.Line(n.Start), b.Line(n.Start + max(len(strings.TrimRight(n.Text, " \t\n"))-1, 0))
}

// Define records d as the definition that n makes. The signature ends where body begins.
func (b *Builder) Define(d Def, n, body *Node) *Def {
	head := n.Text
	if body != nil {
		head = head[:body.Start-n.Start]
	}
	d.Start, d.End = b.Lines(n)
	d.Signature = Signature(head)
	b.Defs = append(b.Defs, d)
	return &b.Defs[len(b.Defs)-1]
}

// Signature puts the head of a definition on one line.
func Signature(head string) string {
	head = strings.Join(strings.Fields(head[:min(len(head), 4*maxSignature)]), " ")
	return strings.TrimRight(strings.ToValidUTF8(head[:min(len(head), maxSignature)], ""), " :={;")
}

// ImportAt returns the import of path that n makes.
func (b *Builder) ImportAt(n *Node, path string) Import {
	start, end := b.Lines(n)
	return Import{Path: path, Line: start, End: end}
}

// Alias notes that the local name stands for the module that imp names.
func (b *Builder) Alias(local string, imp Import) {
	root, _, _ := strings.Cut(local, ".")
	b.Imported[root] = true
	if known := b.modules[local]; len(known) == 0 || len(known) == 1 && known[0].Path != imp.Path {
		b.modules[local] = append(known, imp)
	}
}

// NoteUse notes a use of a name that follows no dot.
func (b *Builder) NoteUse(name string, offset int) {
	if _, seen := b.used[name]; !seen {
		b.used[name] = offset
	}
}

// Selects notes a use of qualifier.name.
func (b *Builder) Selects(qualifier, name string, offset int, optional bool) {
	if _, seen := b.Selected[name]; !seen {
		b.Selected[name] = offset
	}
	if len(qualifier) < 200 {
		b.selected = append(b.selected, selection{qualifier, name, offset, optional})
	}
}

// BindAll binds every identifier in a pattern, leaving out types and default values.
func (b *Builder) BindAll(pattern *Node, also map[string]bool) {
	pattern.Each(func(n *Node) bool {
		isDefault := n.Field == "right" || n.Field == "value" && !n.Parent.Is(OpPair)
		if n != pattern && (n.Field == "type" || isDefault) || b.syntax.NonBinders.Has(n.Kind) {
			return false
		}
		if b.syntax.Binders.Has(n.Kind) {
			b.Bound[n.Text] = true
			if also != nil {
				also[n.Text] = true
			}
		}
		return true
	})
}

func (b *Builder) finish() *File {
	seen := map[[2]string]bool{}
	for _, s := range b.selected {
		root, _, _ := strings.Cut(s.qualifier, ".")
		if modules, key := b.modules[s.qualifier], [2]string{s.qualifier, s.name}; len(modules) == 1 && !b.Bound[root] && !seen[key] {
			seen[key] = true
			line := b.Line(s.offset)
			b.Uses = append(b.Uses, Import{
				Path: modules[0].Path, Names: []string{s.name}, Line: line, End: line, Optional: s.optional || modules[0].Optional,
			})
		}
	}
	maps.DeleteFunc(b.used, func(name string, _ int) bool { return b.Bound[name] || b.Imported[name] })
	b.Free, b.Members = b.uses(b.used), b.uses(b.Selected)
	b.Names, b.Locals = slices.Sorted(maps.Keys(b.Offered)), slices.Sorted(maps.Keys(b.Imported))
	// The round trip gives the File its own small copy of the strings, in place of the whole source.
	file, _ := Decode(Encode(&b.File))
	return file
}

func (b *Builder) uses(offsets map[string]int) []Use {
	uses := make([]Use, 0, len(offsets))
	for name, offset := range offsets {
		uses = append(uses, Use{name, b.Line(offset)})
	}
	slices.SortFunc(uses, func(a, b Use) int { return cmp.Compare(a.Name, b.Name) })
	return uses
}

// Find looks name up in a File's Free or Members.
func Find(uses []Use, name string) (Use, bool) {
	i, found := slices.BinarySearchFunc(uses, name, func(u Use, name string) int { return cmp.Compare(u.Name, name) })
	if !found {
		return Use{}, false
	}
	return uses[i], true
}
