package rust

import (
	"strings"
	"testing"
	"testing/fstest"

	"gateloop/evidence/checks/report"
	"gateloop/evidence/lang/runner"
)

func TestOnlyTargetsThatCargoKnowsAreSelected(t *testing.T) {
	const test = "#[test]\n#[should_panic]\nfn adds() {}\n"
	tree := fstest.MapFS{}
	for file, content := range map[string]string{
		"Cargo.toml": "[package]", "src/lib.rs": "pub fn add() {}\n" + test, "tests/api.rs": test,
		"member/Cargo.toml": "[package]", "member/tests/deep.rs": test,
		"named/Cargo.toml": "[[test]]\nname = 'all'\npath = 'tests/main.rs'", "named/tests/main.rs": test,
	} {
		tree[file] = &fstest.MapFile{Data: []byte(content)}
	}
	for _, c := range []struct{ flags, file, name, want string }{
		{"", "tests/api.rs", "adds", "--test api -- adds"},
		{"", "src/lib.rs", "tests::adds", "--tests -- tests::adds"},
		{"", "src/lib.rs", "add", "-- add"},
		{"", "src/lib.rs", "src/lib.rs - add", "-- src/lib.rs"},
		{"--doc", "tests/api.rs", "adds", "-- adds"},
		{"", "member/tests/deep.rs", "adds", "--tests -- adds"},
		{"--workspace", "member/tests/deep.rs", "adds", "--test deep -- adds"},
		{"--workspace", "named/tests/main.rs", "adds", "--tests -- adds"},
	} {
		j := &runner.Job{Tree: tree, Files: []string{c.file}, Tests: []report.Test{{File: c.file, Name: c.name}}}
		j.Argv = strings.Fields("cargo test " + c.flags)
		if got := strings.Join(selectTests(j), " "); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}
