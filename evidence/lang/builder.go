package lang

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"gateloop/internal/text"
)

// maxSignature bounds a Def's Signature, in bytes.
const maxSignature = 600

// A Builder gathers a File from one language's reader.
// It knows no scopes: a name that is bound anywhere in the file counts as bound everywhere,
// which can hide a use but never invents one.
type Builder struct {
	File
	// Path names the file, Src is its decoded text, and LineStarts are that text's.
	Path, Src  string
	LineStarts Lines
	// Offered becomes Names, and Imported becomes Locals. Bound has the names that anything but an import binds.
	Offered, Imported, Bound map[string]bool

	syntax        *Syntax
	modules       map[string][]Import // by the local name that may stand for the module
	used, members map[string]int      // offset of the first use
	selected      []selection
}

// A Scope says where in a file a node lies. A reader sets the fields that its language has.
type Scope struct {
	// Parent is the class, type, namespace or suite around the node. Modules are the inline modules, where paths go through those.
	Parent  string
	Modules []string
	// InFunction means that what is defined here is local.
	InFunction bool
	// Public means that what is defined here is exported without saying so, and Private that it is not, whatever it says.
	Public, Private bool
	// Optional and TypeOnly are passed on to each [Import].
	Optional, TypeOnly bool
}

// IsTop reports whether what is defined here is one of the file's own names.
func (s Scope) IsTop() bool { return s.Parent == "" && len(s.Modules) == 0 && !s.InFunction }

// A selection is a use of qualifier.name.
type selection struct {
	qualifier, name string
	offset          int
	optional        bool
}

// Parse returns the tree of the builder's source, without tokens, and notes any damage.
func (b *Builder) Parse() *Node {
	root, damage := b.syntax.parse(b.Path, b.Src, false)
	b.Broken, b.OverLimit = damage.broken, damage.overLimit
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
	if _, seen := b.members[name]; !seen {
		b.members[name] = offset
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
	b.Free, b.Members = b.uses(b.used), b.uses(b.members)
	b.Names, b.Locals = slices.Sorted(maps.Keys(b.Offered)), slices.Sorted(maps.Keys(b.Imported))
	return &b.File
}

func (b *Builder) uses(offsets map[string]int) (uses []Use) {
	for _, name := range slices.Sorted(maps.Keys(offsets)) {
		uses = append(uses, Use{name, b.Line(offsets[name])})
	}
	return uses
}

// Has reports whether name is in a File's Free or Members.
func Has(uses []Use, name string) bool {
	_, found := slices.BinarySearchFunc(uses, name, func(u Use, name string) int { return cmp.Compare(u.Name, name) })
	return found
}

// A Call is a function call or an index expression whose arguments may be keys.
type Call struct {
	Receiver string   // the text before the last dot
	Method   string   // "[]" for an index, "." for a field
	Words    []string // the leading arguments that are string literals
	More     bool     // other arguments follow them
	Fallback bool
	Offset   int
}

// NoteCall records the key that c reads or the command that it runs, if any.
func (b *Builder) NoteCall(c Call) {
	if len(c.Words) == 0 || c.Words[0] == "" || len(c.Receiver) > 200 {
		return
	}
	owner := strings.ToLower(strings.TrimSuffix(c.Receiver, "()"))
	owner = strings.TrimLeft(owner[strings.LastIndexAny(owner, ".:")+1:], "_")
	method := strings.ToLower(c.Method)
	key := Key{Name: c.Words[0], Line: b.Line(c.Offset), Fallback: c.Fallback || c.More || len(c.Words) > 1}
	switch {
	case b.syntax.Keys.Env.Matches(strings.ToLower(c.Receiver) + "." + method):
		key.Kind = KeyEnv
	case b.syntax.Keys.Config.Matches(owner + "." + method), readsConfig(owner, method, key.Name):
		key.Kind = KeyConfig
	case b.syntax.Keys.Commands.Matches(owner + "." + method):
		key.Kind, key.Name, key.Fallback = KeyCommand, strings.Join(c.Words, " "), false
	default:
		return
	}
	b.Keys = append(b.Keys, key)
}

// readsConfig reports whether a call is a getter of something that is named as settings are.
func readsConfig(owner, method, key string) bool {
	if owner != "cfg" && owner != "conf" && !text.HasAnySuffix(owner, "config", "settings", "configuration", "configservice") {
		return false
	}
	if method == "." { // Only constants: other fields are the compiler's business.
		return len(key) > 2 && key == strings.ToUpper(key)
	}
	return method == "[]" || strings.HasPrefix(method, "get")
}

// NoteArguments is NoteCall for the call n. Lists of literals count as their elements.
func (b *Builder) NoteArguments(n *Node, receiver, method string, arguments ...*Node) {
	c := Call{Receiver: receiver, Method: method, Offset: n.Start}
	var take func(arguments []*Node)
	take = func(arguments []*Node) {
		for _, argument := range arguments {
			if word, ok := Literal(argument); ok && !c.More {
				c.Words = append(c.Words, word)
			} else if argument.Is(OpList) {
				take(argument.Kids)
			} else {
				c.More = true
			}
		}
	}
	take(arguments)
	c.Fallback = b.HasFallback(n)
	b.NoteCall(c)
}

// HasFallback reports whether the expression n is followed by an alternative, as in `n || 80`.
func (b *Builder) HasFallback(n *Node) bool {
	if n.Field == "left" && n.Parent.First("'||", "'??", "'or") != nil {
		return true
	}
	return n.Parent.Is(OpMember) && b.syntax.Keys.Fallbacks.Matches(n.Parent.Kid(len(n.Parent.Kids)-1).String())
}
