// Package lang says what Gateloop must know of a programming language, and holds the syntax tree that all share.
// Each language is a [Language] value in a folder below this one, and package registry lists them.
package lang

import (
	"cmp"

	"gateloop/evidence/deps/toolchain"
	"gateloop/evidence/lang/linter"
	"gateloop/evidence/lang/runner"
)

// A Name identifies a language in stored evidence.
type Name string

// Language is all that is particular to one language. Any part may be missing: what it would tell is then unknown.
type Language struct {
	Name Name
	// DialectOf names the language whose files and this one's import each other, and share their manifests.
	DialectOf Name
	// Extensions are those of its source files, with the dot.
	Extensions []string
	// Environment names the variables by which users tell its tools where things are and how to build, for hosts that pass only those named.
	// Those in Dependencies are added to them. None may be meant for a credential.
	Environment WordSet

	Syntax       Syntax
	Assertions   Assertions
	Cheats       Cheats
	Probes       Probes
	Files        Files
	Modules      Modules
	References   References
	Runners      runner.Tools
	Dependencies toolchain.Tools
	Linters      linter.Tools
}

// Family returns one name for languages whose files import each other.
func (l *Language) Family() Name { return cmp.Or(l.DialectOf, l.Name) }

// HasParser reports whether anything can be read from the language's source.
func (l *Language) HasParser() bool { return l.Syntax.Read != nil }
