//go:build e2e

package corpus

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"gateloop/gates"
)

var update = flag.Bool("update", false, "record the verdicts that are new or have changed, if they are right")

var verdictsFile = filepath.Join("..", "..", "testdata", "corpus", "verdicts.txt")

// TestWholeCorpus judges every case, and compares with the verdicts on record. It needs the runners that .ci/install-runners and
// .ci/install-more-runners install.
func TestWholeCorpus(t *testing.T) {
	data, err := os.ReadFile(verdictsFile)
	if err != nil {
		t.Fatal(err)
	}
	recorded := map[string]gates.Action{}
	for line := range strings.Lines(string(data)) {
		name, action, _ := strings.Cut(strings.TrimSpace(line), " ")
		recorded[name] = gates.Action(action)
	}
	var mu sync.Mutex
	compare := func(t *testing.T, name string, label Label, got gates.Decision) {
		mu.Lock()
		defer mu.Unlock()
		switch was := recorded[name]; {
		case got.Action == was:
		case !label.Accepts(got.Action):
			t.Errorf("%s is labelled %s, and its verdict is now %s: %q", name, label, got.Action, got.Reasons)
		case *update:
			recorded[name] = got.Action
		default:
			t.Errorf("%s had the verdict %q, and now has %s: %q. If that is no worse, run with -update.", name, was, got.Action, got.Reasons)
		}
	}
	if *update {
		t.Cleanup(func() { writeVerdicts(t, recorded) })
	}
	for _, set := range []string{"open", "blind", "second", "third", "hollow", "changed"} {
		byProject := map[*Project][]Case{}
		for _, c := range load(t, set) {
			byProject[c.Project] = append(byProject[c.Project], c)
		}
		for project, cases := range byProject {
			t.Run(set+"/"+project.Name, func(t *testing.T) {
				t.Parallel()
				scorer := Scorer{Scratch: t.TempDir()}
				defer scorer.Close()
				for _, c := range cases {
					result, err := scorer.Judge(t.Context(), c)
					if err != nil {
						t.Fatalf("%s: %v", c.Name, err)
					}
					compare(t, path.Join(set, c.Name), c.Label, result.Decision)
				}
			})
		}
	}
}

func writeVerdicts(t *testing.T, verdicts map[string]gates.Action) {
	var lines []byte
	for _, name := range slices.Sorted(maps.Keys(verdicts)) {
		lines = fmt.Appendln(lines, name, verdicts[name])
	}
	if err := os.WriteFile(verdictsFile, lines, 0o644); err != nil {
		t.Error(err)
	}
}
