// Package ruby is what Gateloop knows of Ruby.
package ruby

import "gateloop/evidence/lang"

// Language is Ruby.
var Language = &lang.Language{
	Name: "ruby", Extensions: []string{".rb"},
	Environment: "GEM_HOME GEM_PATH RUBYOPT RBENV_ROOT BUNDLE_PATH BUNDLE_GEMFILE BUNDLE_APP_CONFIG",
	Syntax:      syntax, Assertions: assertions, Cheats: cheats, Files: files, Modules: modules, References: references, Runners: runners,
	Dependencies: packageTools, Probes: probes, Linters: linters,
}
