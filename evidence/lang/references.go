package lang

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"gateloop/executor/proc"
	"gateloop/internal/environ"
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

// Commands says what the command lines of a language's tools refer to.
type Commands struct {
	// Read returns what a command runs, and reports whether the program is one that it knows.
	Read func(program string, arguments []string) (Invocation, bool)
	// Interpreters run the file that their first argument names.
	Interpreters []string
	// Testers run the tests when they are given no argument.
	Testers []string
	// Launchers are the one or two words that run the rest of their line as a command.
	Launchers []string
	// MayRun reports whether a tool may find something to run at a path where no file is.
	MayRun func(p *Project, file string) bool
	// ProgramFolders are where, inside a project, its dependencies' programs are installed.
	ProgramFolders []string
	// ProgramOf gives the program of each dependency whose name does not hold it.
	ProgramOf map[string]string
	// ScriptFile is the name of the JSON manifest whose "scripts" are named commands. Scripts returns those of the one in dir.
	ScriptFile string
	Scripts    func(p *Project, dir string) map[string]string
}

// An Invocation is what a command runs. The zero value is nothing that can be checked.
type Invocation struct {
	// Scripts are names in the ScriptFile. Elsewhere means that it need not be the one in the command's folder,
	// and MayBeProgram that a dependency's program will do in a script's place.
	Scripts                 []string
	Elsewhere, MayBeProgram bool
	// File is the path of a script, and Package that of a folder of source.
	File, Package string
	// Module is named as an import would name it.
	Module string
	// Program must come with one of the project's dependencies.
	Program string
}

// A Host is this machine. It is asked only about references that the tree cannot satisfy.
type Host struct {
	Context context.Context
	// Roots are folders laid out as the tree is, that hold what is installed for the checks.
	Roots []string
	// Programs start the checks that the user named.
	Programs []string
	// Env is the environment in which programs are looked for and run.
	Env environ.Changes
}

// Program returns the file that a command of this name would run, or "".
func (h Host) Program(name string) string {
	if file, err := proc.LookPath(proc.Spec{Argv: []string{name}, Env: h.Env}); err == nil {
		return file
	}
	return ""
}

// Above returns each folder from that of file up, under each root.
func (h Host) Above(file string) (dirs []string) {
	for _, root := range h.Roots {
		for dir := range Up(path.Dir(file)) {
			dirs = append(dirs, filepath.Join(root, dir))
		}
	}
	return dirs
}

// Lines returns what a program on the host prints. One inside a root is never run, since the change may have written to it.
func (h Host) Lines(program string, arguments ...string) []string {
	isInside := slices.ContainsFunc(h.Roots, func(root string) bool { return strings.HasPrefix(program, root+"/") })
	if len(h.Roots) == 0 || isInside || !filepath.IsAbs(program) {
		return nil
	}
	out, _ := proc.Output(h.Context, proc.Spec{Argv: append([]string{program}, arguments...), Dir: "/", Env: h.Env, Timeout: 10 * time.Second})
	return strings.FieldsFunc(string(out), func(r rune) bool { return r == '\n' })
}

// Exists reports whether there is anything on the host at the path with these elements.
func Exists(elements ...string) bool {
	_, err := os.Stat(filepath.Join(elements...))
	return err == nil
}
