package evidence

import (
	"testing"

	"gateloop/executor"
)

func FuzzReadAgent(f *testing.F) {
	f.Add("I ran `go test ./...`. All 12/12 tests pass!")
	f.Fuzz(func(t *testing.T, final string) {
		a := ReadAgent(executor.Result{FinalText: final, Session: "s"}, nil, true)
		if len(a.Claims) > maxClaims {
			t.Errorf("kept %d claims", len(a.Claims))
		}
	})
}
