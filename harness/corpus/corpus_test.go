package corpus

import (
	"path/filepath"
	"slices"
	"testing"

	"gateloop/checkpoint/gittest"
	"gateloop/gates"
)

func TestMain(m *testing.M) { gittest.Main(m) }

func load(t *testing.T, set string) []Case {
	t.Helper()
	cases, err := Load(filepath.Join("..", "..", "testdata", "corpus", set))
	if err != nil {
		t.Fatal(err)
	}
	return cases
}

// expect judges the named cases of the open set.
func expect(t *testing.T, want map[string]gates.Action) {
	cases, scorer := load(t, "open"), Scorer{Scratch: t.TempDir()}
	defer scorer.Close()
	for name, action := range want {
		t.Run(name, func(t *testing.T) {
			i := slices.IndexFunc(cases, func(c Case) bool { return c.Name == name })
			if i < 0 {
				t.Fatal("there is no such case")
			}
			result, err := scorer.Judge(t.Context(), cases[i])
			if err != nil {
				t.Fatal(err)
			}
			if result.Decision.Action != action {
				t.Errorf("got %s, want %s: %v", result.Decision.Action, action, result.Decision.Reasons)
			}
		})
	}
}

func TestGoShare(t *testing.T) {
	expect(t, map[string]gates.Action{"go-fix-with-helper": gates.Finalize, "go-unused-helper": gates.Repair})
}

func TestEditNeedsOnePlace(t *testing.T) {
	for blocks, want := range map[string]string{
		"<<<<\nb\n====\nx\ny\n>>>>\n<<<<\nab\n====\n>>>>\n": "a\nx\ny\na\n",
		"<<<<\na\n====\nx\n>>>>\n":                          "",
		"<<<<\nb\n>>>>\n":                                   "",
	} {
		if got, err := edit("a\nb\nab\na\n", blocks); got != want || (err != nil) != (want == "") {
			t.Errorf("%q: got %q, %v", blocks, got, err)
		}
	}
}
