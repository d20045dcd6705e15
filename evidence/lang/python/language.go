// Package python is what Gateloop knows of Python.
package python

import "gateloop/evidence/lang"

// Language is Python.
var Language = &lang.Language{
	Name: "python", Extensions: []string{".py", ".pyi"},
	Syntax: syntax, Assertions: assertions, Cheats: cheats, Files: files, Modules: modules, References: references, Runners: runners,
	Dependencies: packageTools, Probes: probes, Linters: linters,
}
