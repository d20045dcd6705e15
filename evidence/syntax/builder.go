package syntax

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// maxSignature bounds a Def's Signature, in bytes.
const maxSignature = 600

// A builder gathers a File from one language's reader.
// It knows no scopes: a name that is bound anywhere in the file counts as bound everywhere,
// which can hide a use but never invents one.
type builder struct {
	File
	src        string
	lineStarts []int
	names      map[string]bool
	bound      map[string]bool     // by anything but an import
	modules    map[string][]Import // by the local name that may stand for the module
	locals     map[string]bool
	used       map[string]int // offset of the first use
	members    map[string]int
	selected   []selection
}

// A selection is a use of qualifier.name.
type selection struct {
	qualifier, name string
	offset          int
	optional        bool
}

func newBuilder(lang Language, src string) *builder {
	b := &builder{
		File: File{Language: lang}, src: src, lineStarts: []int{0},
		names: map[string]bool{}, bound: map[string]bool{}, locals: map[string]bool{},
		modules: map[string][]Import{}, used: map[string]int{}, members: map[string]int{},
	}
	for i := range len(src) {
		if src[i] == '\n' {
			b.lineStarts = append(b.lineStarts, i+1)
		}
	}
	return b
}

func (b *builder) line(offset int) int {
	i, _ := slices.BinarySearch(b.lineStarts, offset+1)
	return i
}

func (b *builder) lines(n *node) (start, end int) {
	return b.line(n.start), b.line(n.start + max(len(strings.TrimRight(n.text, " \t\n"))-1, 0))
}

// define records d as the definition that n makes. The signature ends where body begins.
func (b *builder) define(d Def, n, body *node) *Def {
	head := n.text
	if body != nil {
		head = head[:body.start-n.start]
	}
	d.Start, d.End = b.lines(n)
	d.Signature = signature(head)
	b.Defs = append(b.Defs, d)
	return &b.Defs[len(b.Defs)-1]
}

func signature(head string) string {
	head = strings.Join(strings.Fields(head[:min(len(head), 4*maxSignature)]), " ")
	return strings.TrimRight(strings.ToValidUTF8(head[:min(len(head), maxSignature)], ""), " :={;")
}

func (b *builder) importAt(n *node, path string) Import {
	start, end := b.lines(n)
	return Import{Path: path, Line: start, End: end}
}

// alias notes that the local name stands for the module that imp names.
func (b *builder) alias(local string, imp Import) {
	root, _, _ := strings.Cut(local, ".")
	b.locals[root] = true
	if known := b.modules[local]; len(known) == 0 || len(known) == 1 && known[0].Path != imp.Path {
		b.modules[local] = append(known, imp)
	}
}

func (b *builder) use(name string, offset int) {
	if _, seen := b.used[name]; !seen {
		b.used[name] = offset
	}
}

// selects notes a use of qualifier.name.
func (b *builder) selects(qualifier, name string, offset int, optional bool) {
	if _, seen := b.members[name]; !seen {
		b.members[name] = offset
	}
	if len(qualifier) < 200 {
		b.selected = append(b.selected, selection{qualifier, name, offset, optional})
	}
}

// bindAll binds every identifier in a pattern, leaving out types and default values.
func (b *builder) bindAll(pattern *node, also map[string]bool) {
	pattern.each(func(n *node) bool {
		if n != pattern && (n.field == "type" || n.field == "right" || n.field == "value" && n.parent.kind != "pair_pattern") ||
			n.is("attribute", "subscript", "member_expression") {
			return false
		}
		if n.is("identifier", "type_identifier", "shorthand_property_identifier_pattern", "shorthand_field_identifier") {
			b.bound[n.text] = true
			if also != nil {
				also[n.text] = true
			}
		}
		return true
	})
}

func (b *builder) finish() *File {
	seen := map[[2]string]bool{}
	for _, s := range b.selected {
		root, _, _ := strings.Cut(s.qualifier, ".")
		if modules, key := b.modules[s.qualifier], [2]string{s.qualifier, s.name}; len(modules) == 1 && !b.bound[root] && !seen[key] {
			seen[key] = true
			line := b.line(s.offset)
			b.Uses = append(b.Uses, Import{
				Path: modules[0].Path, Names: []string{s.name}, Line: line, End: line, Optional: s.optional || modules[0].Optional,
			})
		}
	}
	maps.DeleteFunc(b.used, func(name string, _ int) bool { return b.bound[name] || b.locals[name] })
	b.Free, b.Members = b.uses(b.used), b.uses(b.members)
	b.Names, b.Locals = slices.Sorted(maps.Keys(b.names)), slices.Sorted(maps.Keys(b.locals))
	// The round trip gives the File its own small copy of the strings, in place of the whole source.
	file, _ := decode(encode(&b.File))
	return file
}

func (b *builder) uses(offsets map[string]int) []Use {
	uses := make([]Use, 0, len(offsets))
	for name, offset := range offsets {
		uses = append(uses, Use{name, b.line(offset)})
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
