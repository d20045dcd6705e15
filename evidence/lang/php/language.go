// Package php is what Gateloop knows of PHP: its files, and how to run PHPUnit.
package php

import (
	"gateloop/evidence/deps/toolchain"
	"gateloop/evidence/lang"
)

// Language is PHP.
var Language = &lang.Language{
	Name: "php", Extensions: []string{".php"},
	Environment: "COMPOSER_HOME PHPRC PHP_INI_SCAN_DIR",
	Files: lang.Files{
		Tests: lang.TestClasses, Interpreted: true,
		Manifests: []string{manifest}, Lockfiles: map[string]string{"composer.lock": manifest},
		RunnerSettings: append([]string{manifest}, configs...),
	},
	Runners: runners, Linters: linters,
	Dependencies: toolchain.Tools{
		Ignored: toolchain.Ignored{Installed: []string{"vendor/autoload.php"}},
		Sources: toolchain.Sources{Scripts: []string{".php"}},
	},
}
