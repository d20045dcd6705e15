package lang

import (
	"slices"

	"gateloop/internal/text"
)

// MaxSize is the size in bytes of the largest file that is parsed.
const MaxSize = 1 << 20

// The kinds of Def.
const (
	KindFunction = "function"
	KindMethod   = "method"
	KindClass    = "class"
	KindType     = "type" // also structs, enums, interfaces and traits
	KindVariable = "variable"
	KindField    = "field"
	KindModule   = "module"
	KindMacro    = "macro"
	KindTest     = "test" // a test or suite that is named by a title
)

// A Def is a definition outside any function body.
type Def struct {
	Name       string
	Parent     string // the enclosing class, receiver, module or suite
	Kind       string
	Signature  string // the declaration without its body, on one line
	Start, End int    // lines, from 1, with decorators and attributes
	Exported   bool
	Test       bool
}

// FullName returns the name with its parent's before it.
func (d Def) FullName() string {
	if d.Parent == "" {
		return d.Name
	}
	return d.Parent + "." + d.Name
}

// An Import names a module, and perhaps things in it.
type Import struct {
	// Path is in the language's own spelling: "a/b", "..a.b", "./a", "crate::a", "a.b.C".
	Path string
	// Names are taken from the module. "*" stands for all, and "default" for a default export.
	Names     []string
	Line, End int
	// Optional means that the code expects the import to fail at times, or that it is for some platforms only.
	Optional bool
	// Forward means that the file offers the names to its own importers.
	Forward bool
	// TypeOnly means that the import is erased before the program runs.
	TypeOnly bool
	// Mod marks the declaration of a module that has a file of its own, whose Path is "self::name", or the file that a path attribute gives.
	Mod bool
}

// A Use is the first place where a file mentions a name.
type Use struct {
	Name string
	Line int
}

// The kinds of Key.
const (
	KeyEnv     = "env"
	KeyConfig  = "config"
	KeyCommand = "command"
)

// A Key is a literal that names something outside the code:
// an environment variable or a config key that is read, or a command line that is run.
type Key struct {
	Kind, Name string
	Line       int
	Fallback   bool // the code supplies a default
}

// A File is what is known of one source file.
type File struct {
	Language Name
	Package  string // where files declare one
	Defs     []Def
	Imports  []Import
	// Uses are names reached through a module, as in pkg.Name, each written as if it had been imported.
	Uses []Import
	// Names are what other files can take from this one, sorted.
	Names []string
	// Locals are the names that the file's imports bind, sorted.
	Locals []string
	// Free are names that the file uses and binds nowhere. Members are names that follow a dot.
	Free, Members []Use
	Keys          []Key
	// Open means that the file may offer more than Names, through macros, inheritance or reflection.
	Open bool
	// Broken means that the file has syntax errors or is past a limit, so that the rest is incomplete.
	Broken bool
	// OverLimit means that it is Broken for the limit on nesting, or on the parser's time.
	OverLimit bool
}

// Offers reports whether name is among f.Names.
func (f *File) Offers(name string) bool {
	_, found := slices.BinarySearch(f.Names, name)
	return found
}

// Mentions reports whether f uses a name that it does not define itself.
func (f *File) Mentions(name string) bool {
	_, imported := slices.BinarySearch(f.Locals, name)
	takesIt := func(imp Import) bool { return slices.Contains(imp.Names, name) }
	return imported || Has(f.Free, name) || Has(f.Members, name) || slices.ContainsFunc(f.Imports, takesIt)
}

// Parse reads src as the file at name. It never returns nil: a language with no parser gives an empty File.
func (l *Language) Parse(name string, src []byte) *File {
	if l.Syntax.Read == nil {
		return &File{}
	} else if len(src) > MaxSize {
		return &File{Language: l.Name, Broken: true}
	}
	b := &Builder{
		File: File{Language: l.Name}, syntax: &l.Syntax, Path: name, Src: string(text.Normalize(src)),
		Offered: map[string]bool{}, Bound: map[string]bool{}, Imported: map[string]bool{},
		modules: map[string][]Import{}, used: map[string]int{}, members: map[string]int{},
	}
	b.LineStarts = LinesOf(b.Src)
	l.Syntax.Read(b)
	return b.finish()
}

// IsCapitalized reports whether name starts with a capital, as types often do.
func IsCapitalized(name string) bool { return name != "" && name[0] >= 'A' && name[0] <= 'Z' }
