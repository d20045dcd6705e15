package rust

import (
	"path"
	"strings"

	"gateloop/evidence/lang/linter"
)

var linters = linter.Tools{
	Tools: []linter.Tool{
		{
			Name: "cargo clippy", Extensions: ".rs", Project: "Cargo.toml", Configs: []string{"clippy.toml", ".clippy.toml", "Cargo.toml#lints.clippy"},
			Settings: []string{"Cargo.toml#lints"}, Writes: []string{"--fix", "--allow-dirty", "--allow-staged"}, Drops: []string{"--message-format="},
			Needs: [][]string{{"--message-format=short"}}, Variables: []string{"RUSTFLAGS"},
			Actions: []string{"actions-rs/clippy-check", "clechasseur/rs-clippy-check"}, HookIDs: map[string]string{"clippy": "-- -D warnings"},
		},
		{
			Name: "cargo fmt", Extensions: ".rs", Project: "Cargo.toml", Configs: []string{"rustfmt.toml", ".rustfmt.toml"},
			WritesUnasked: true, Needs: [][]string{{"--check"}}, Formats: []string{"--"},
			Actions: []string{"actions-rust-lang/rustfmt"}, HookIDs: map[string]string{"fmt": ""},
		},
	},
	// A toolchain that CI names would be downloaded, so the project's own stands in.
	Read: func(argv []string) (linter.Call, bool) {
		if path.Base(argv[0]) == "cargo" && len(argv) > 1 && strings.HasPrefix(argv[1], "+") {
			return linter.Call{Command: append([]string{"cargo"}, argv[2:]...)}, true
		}
		return linter.Call{}, false
	},
	Variables: []string{"RUSTUP_AUTO_INSTALL=0"},
}
