package rust

import (
	"gateloop/evidence/lang"
)

var files = lang.Files{
	Tests:          &lang.TestNames{Stems: []string{"test", "tests"}, Suffixes: []string{"_test", "_tests"}, WholeFolder: true, Inline: true},
	Manifests:      []string{"Cargo.toml"},
	Lockfiles:      map[string]string{"Cargo.lock": "Cargo.toml"},
	RunnerSettings: []string{"cargo.toml", "nextest.toml", "/.cargo/config.toml", "/.cargo/config"},
	Silencers:      []string{"#[allow(", "#![allow(", "#[expect(", "#![expect("},
	Linters:        lang.Linters{Names: []string{"clippy"}, Shared: []string{"Cargo.toml"}, Sections: []string{"lint"}},
}
