package schema

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gateloop/gates"
)

var update = flag.Bool("update", false, "write the generated docs")

// TestGeneratedDocsAreCurrent compares the schemas and the list of rules in docs/ with the code that they come from.
func TestGeneratedDocsAreCurrent(t *testing.T) {
	want := map[string][]byte{"rules.md": rulesPage()}
	for _, name := range Names() {
		data, err := Of(name)
		if err != nil {
			t.Fatal(err)
		}
		want[filepath.Join("schemas", name+".schema.json")] = data
	}
	for name, data := range want {
		path := filepath.Join("..", "..", "docs", name)
		if *update {
			if err := os.WriteFile(path, data, 0o644); err != nil {
				t.Fatal(err)
			}
		}
		if have, _ := os.ReadFile(path); !bytes.Equal(have, data) {
			t.Errorf("docs/%s is out of date; run: go test ./harness/schema -update", name)
		}
	}
}

func rulesPage() []byte {
	page := []byte("# Rules\n\nEvery built-in rule, generated from the guards. [How a run is decided](concepts.md) explains the levels and actions.\n" +
		"A waiver or `--approve` names a rule by its id. \"Once\" means that the agent is asked one time, and then a person.\n")
	var names []string
	for _, g := range gates.Guards() {
		names = append(names, g.Name)
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		page = fmt.Appendf(page, "\n## The %s guard\n\n| Rule | Level | Action | Finds |\n|---|---|---|---|\n", name)
		for _, g := range gates.Guards() {
			for _, r := range g.Rules {
				action := string(r.Action)
				if r.Once {
					action += ", once"
				}
				if g.Name == name {
					page = fmt.Appendf(page, "| `%s` | %s | %s | %s |\n", r.ID, r.Level, action, strings.ReplaceAll(r.Doc, "|", `\|`))
				}
			}
		}
	}
	return page
}
