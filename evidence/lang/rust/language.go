// Package rust is what Gateloop knows of Rust.
package rust

import "gateloop/evidence/lang"

// Language is Rust.
var Language = &lang.Language{
	Name: "rust", Extensions: []string{".rs"},
	Environment: "CARGO_HOME CARGO_TARGET_DIR RUSTUP_HOME RUSTUP_TOOLCHAIN RUSTFLAGS RUSTDOCFLAGS RUSTC_WRAPPER",
	Syntax:      syntax, Assertions: assertions, Cheats: cheats, Files: files, Modules: modules, References: references, Runners: runners,
	Dependencies: packageTools, Probes: probes, Linters: linters,
}
