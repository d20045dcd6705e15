// Package javascript is what Gateloop knows of JavaScript.
package javascript

import "gateloop/evidence/lang"

// Language is JavaScript.
var Language = &lang.Language{
	Name: "javascript", Extensions: []string{".js", ".jsx", ".mjs", ".cjs"},
	Syntax: syntax, Assertions: assertions, Cheats: cheats, Files: files, Modules: modules, References: references, Runners: runners,
	Dependencies: packageTools, Probes: probes, Linters: linters,
}

// TypeScript differs only in its files' names and grammar.
var TypeScript = &lang.Language{
	Name: "typescript", DialectOf: Language.Name, Extensions: []string{".ts", ".tsx", ".mts", ".cts"},
	Syntax: syntax, Assertions: assertions, Cheats: cheats, Files: files, Modules: modules, References: references, Probes: probes,
}
