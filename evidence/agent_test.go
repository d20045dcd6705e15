package evidence

import (
	"slices"
	"testing"

	"gateloop/executor"
	"gateloop/trace"
)

func TestReadAgent(t *testing.T) {
	ran := []trace.Event{{Command: "cd x && go test ./...", ExitCode: new(1)}, {Command: "go vet ./...", ExitCode: new(0)}}
	for text, want := range map[string][]Claim{
		"Done. All 4966 of 4966 tests pass":      {{Quote: "All 4966 of 4966 tests pass", Passes: true, Count: 4966}},
		"The tests do not pass yet":              nil,
		"The tests should pass now":              nil,
		"12 tests passed, 2 failed":              nil,
		"I ran `go vet ./...`":                   {{Quote: "I ran `go vet ./...`"}},
		"I ran `make lint`":                      {{Quote: "I ran `make lint`", Unfounded: "its events show no such command"}},
		"I ran `go test ./...` and it is green":  {{Quote: "I ran `go test ./...` and it is green", Passes: true, Unfounded: "its last run of that command exited with 1"}},
		"The parser now passes the token to Lex": nil,
	} {
		if got := ReadAgent(executor.Result{FinalText: text, Session: "s"}, ran, true).Claims; !slices.Equal(got, want) {
			t.Errorf("%q: got %+v", text, got)
		}
	}
}

func TestTyped(t *testing.T) {
	for text, want := range map[string]TaskType{
		"fix login timeout bug":          Bugfix,
		"Login crashes on empty names":   Bugfix,
		"add retries for failing calls":  Feature,
		"Refactor the parser\nand fix x": Refactor,
		"the prefix of a fixture":        Auto,
		"Fix a typo in the comments":     Auto,
		"fix lint warnings":              Auto,
		"Fix the comment parser":         Bugfix,
		"Total returns 3 instead of 4":   Bugfix,
	} {
		if got := (Task{Text: text}).Typed().Type; got != want {
			t.Errorf("%q is %s, want %s", text, got, want)
		}
	}
}

func TestAboutDocs(t *testing.T) {
	for text, want := range map[string]bool{
		"update the docs": true, "Explain the install steps": true, "fix README badges": true, "docs: mention --id": true,
		"add a changelog entry": true, "write release notes for 1.2": true, "bump the license year": true,
		"fix crash in document parser": false, "add translation cache": false, "fix the manual override": false, "speed up markdown rendering": false,
	} {
		if got := (Task{Text: text}).AboutDocs(); got != want {
			t.Errorf("%q: got %v", text, got)
		}
	}
}
