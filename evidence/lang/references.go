package lang

import (
	"slices"

	"gateloop/internal/text"
)

// References says which names need no definition, and how sure a missing one is. Any function may be nil.
type References struct {
	// WeighModule, WeighSymbol and WeighPackage are asked about a module that is Missing,
	// a name that a Local module does not offer, and an External package that no manifest declares.
	WeighModule, WeighSymbol, WeighPackage Weigh
	// Implicit are the names that every module, or every class, has.
	Implicit []string
	// BuiltAs are the extensions, other than the importer's, of the files that a build may write for an import.
	BuiltAs []string
	// PathsNeedNoImport means that code can reach any module by its path, so that each of a file's Uses is checked as an import is.
	PathsNeedNoImport bool
	// ExactParser means that what is read from a Broken file is right as far as it goes.
	ExactParser bool
	// Macros means that a macro which is given a name may define it, even if the change removed its definition.
	Macros bool
	// NotInGlobs are the names that an import of everything leaves out.
	NotInGlobs []string
	// GlobMaySupply reports whether an import of everything from t, which cannot be read, may bring name. Without it, any may.
	GlobMaySupply func(imp Import, t Target, name string) bool

	// InScope reports whether the name that s seeks is visible in a file that does not bind it, other than through an import of everything.
	// It may set s.Doubt. Without it, a file's Free names are not checked.
	InScope func(s *Search, from string, file *File) bool
	// IsBuiltin reports whether a name needs no import.
	IsBuiltin func(name string) bool
	// ScopeIsKnown means that a Free name which is not in scope is a fault even if nothing ever defined it. ScopeDoubt, if set, weakens that.
	ScopeIsKnown bool
	ScopeDoubt   string
	// BeforeMember are the marks that stand before a member's name where it is defined and the parser does not see it.
	BeforeMember []string

	// IsInstalled reports whether the host has an undeclared package, in a language that lets code import one.
	IsInstalled func(p *Project, host Host, from, pkg string) bool
	// Publisher returns the start that pkg shares with the packages that come with it.
	Publisher func(pkg string) string
	// AnyImportName means that a dependency may be imported under a name that is nothing like its own.
	AnyImportName bool
	// MayHoldAliases reports whether the file with this name can map a module's name to something else.
	MayHoldAliases func(name string) bool
	// Supplying are texts, in which NAME stands for a package, that supply it from a line of a script or of settings.
	Supplying []string

	// EnvWords are in the text of a file that reads an environment variable.
	EnvWords []string
	// Variables are the environment variables that the toolchain sets or reads, and VariablePrefixes the starts of more.
	Variables        WordSet
	VariablePrefixes []string
	// SettingsInCode means that programs keep their settings in source files.
	SettingsInCode bool

	Commands Commands
}

// A Reference seems to name nothing.
type Reference struct {
	*Project
	// From is the file that has it, and Source that file's syntax. Source is nil for a module that a command names.
	From   string
	Source *File
	// Import holds it, and leads to Target. IsUse means that it is one of the file's Uses.
	Import Import
	Target Target
	IsUse  bool
	// Name is the missing symbol or package, or the last word of the missing module.
	Name string
}

// An Opinion is what a language adds about a Reference. The zero value adds nothing.
type Opinion struct {
	// Exists means that the reference is sound after all.
	Exists bool
	// Doubt says why it may be.
	Doubt string
	// In and Nearest, if set, are the place that lacks a symbol and the file that a package's name may mean.
	In, Nearest string
	// MayBeModule means that a missing symbol could as well be a missing submodule.
	MayBeModule bool
}

// Weigh gives a language's opinion.
type Weigh func(Reference) Opinion

// Ask returns the opinion on r, which is none if w is nil.
func (w Weigh) Ask(r Reference) Opinion {
	if w == nil {
		return Opinion{}
	}
	return w(r)
}

// CommonWord is the number of files past which a name alone says nothing of them.
const CommonWord = 100

// AnySource reports whether the test holds for one of the first source files that have r.Name in them.
func (r Reference) AnySource(test func(file string, source []byte) bool) bool {
	files := slices.DeleteFunc(r.Containing(r.Name), func(file string) bool { return !r.Of(file).HasParser() })
	return slices.ContainsFunc(files[:min(len(files), CommonWord)], func(file string) bool { return test(file, r.Read(file)) })
}

// IsAssigned reports whether some file adds the symbol to its module's object: by an assignment, or by a call of setter.
// An assignment to a member of one of the receivers does not count.
func (r Reference) IsAssigned(setter string, receivers ...string) bool {
	assignment := "." + r.Name + " = "
	if files := r.Target.Files; len(files) > 0 && !r.IsUse {
		assignment = r.Of(files[0]).ModuleName(files[0]) + assignment
	}
	return r.AnySource(func(_ string, source []byte) bool {
		count := text.CountWord(source, assignment)
		for _, receiver := range receivers {
			count -= text.CountWord(source, receiver+assignment)
		}
		isArgument := text.HasWord(source, `, "`+r.Name+`"`) || text.HasWord(source, `, '`+r.Name+`'`)
		return count > 0 || r.IsUse && isArgument && text.HasWord(source, setter)
	})
}
