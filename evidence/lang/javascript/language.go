// Package javascript is what Gateloop knows of JavaScript.
package javascript

import "gateloop/evidence/lang"

// Language is JavaScript.
var Language = &lang.Language{
	Name: "javascript", Extensions: []string{".js", ".jsx", ".mjs", ".cjs"},
	Syntax: syntax, Assertions: assertions, Cheats: cheats, Files: files, Modules: modules, References: references, Runners: runners,
	Dependencies: packageTools, Probes: probes, Linters: linters,
	Environment: "NODE_OPTIONS NODE_ENV NODE_EXTRA_CA_CERTS NVM_DIR VOLTA_HOME COREPACK_HOME PNPM_HOME BUN_INSTALL NPM_CONFIG_REGISTRY PLAYWRIGHT_BROWSERS_PATH",
}

// TypeScript differs only in its files' names and grammar.
var TypeScript = &lang.Language{
	Name: "typescript", DialectOf: Language.Name, Extensions: []string{".ts", ".tsx", ".mts", ".cts"},
	Syntax: syntax, Assertions: assertions, Cheats: cheats, Files: files, Modules: modules, References: references, Probes: probes,
}
