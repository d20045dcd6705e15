package evidence

import (
	"testing"

	"gateloop/executor"
)

func FuzzReadAgent(f *testing.F) {
	f.Add("I ran `go test ./...`. All 12/12 tests pass!\n**NEEDS HUMAN:** which?")
	f.Fuzz(func(t *testing.T, final string) {
		a := ReadAgent(executor.Result{FinalText: final, Session: "s"}, nil, true)
		if len(a.Claims) > maxClaims || len(a.Question) > 2*maxQuestion {
			t.Errorf("kept %d claims and a question of %d bytes", len(a.Claims), len(a.Question))
		}
	})
}
