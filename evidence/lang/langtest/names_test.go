package langtest

import (
	"io/fs"
	"maps"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"gateloop/evidence/lang"
	"gateloop/evidence/lang/registry"
	"gateloop/internal/text"
)

// mayNameLanguages has the starts of the paths, outside the languages' folders, that may name one, and why.
var mayNameLanguages = map[string]string{
	"evidence/lang/registry/":         "it lists them",
	"gates/cond/":                     "a workflow's conditions are Python expressions, whatever the project's language",
	"workflows/":                      "it describes those conditions, and their state",
	"cmd/bench/":                      "it holds the benchmarks' sample code",
	"executor/":                       "it lies below the registry, and knows the host's credential stores and the commands that agents run",
	"checkpoint/site.go":              "it lies below the registry, and places a worktree where Vitest can follow its link",
	"checkpoint/untracked.go":         "a comment gives an example",
	"evidence/checks/report/junit.go": "a comment gives an example",
	"evidence/index/regions.go":       "go is among the keywords that start no definition",
	"internal/secret/":                "Perl is a flag of regexp/syntax",
}

// TestNoLanguageIsNamedOutsideItsFolder searches the product's source, comments included,
// for each language's name and runners, and for its extensions and manifests in quotes.
func TestNoLanguageIsNamedOutsideItsFolder(t *testing.T) {
	names, quoted, folders := []string{"golang", "perl", "lua"}, []string{`"go"`}, []string{"evidence/lang/others", "evidence/lang/golang"}
	var runners []string
	for _, l := range registry.All {
		names, folders = append(names, string(l.Name)), append(folders, "evidence/lang/"+string(l.Name))
		for _, r := range l.Runners.Runners {
			runners = append(runners, r.Name)
		}
		for _, name := range slices.Concat(l.Extensions, l.Files.Manifests) {
			quoted = append(quoted, `"`+name+`"`)
		}
	}
	hasOneOf := func(words, sought []string) bool {
		return slices.ContainsFunc(words, func(word string) bool {
			word = strings.ToLower(word)
			return slices.Contains(sought, word) && !lang.WordSet("go node script").Has(word) // these are plain English too
		})
	}
	partOfName, root := regexp.MustCompile(`[A-Z]?[a-z]+|[A-Z]+`), os.DirFS("../../..")
	err := fs.WalkDir(root, ".", func(file string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		isForTests := entry.Name() == "testdata" || text.HasAnySuffix(file, "test", "_test.go")
		isHidden := file != "." && entry.Name()[0] == '.'
		switch {
		case entry.IsDir() && (isForTests || isHidden || slices.Contains(folders, file)):
			return fs.SkipDir
		case path.Ext(file) != ".go" || isForTests || text.HasAnyPrefix(file, slices.Collect(maps.Keys(mayNameLanguages))...):
			return nil
		}
		source, err := fs.ReadFile(root, file)
		for i, line := range strings.Split(strings.ReplaceAll(string(source), "golang.org", ""), "\n") {
			words := lang.SplitWords(line)
			if hasOneOf(append(partOfName.FindAllString(line, -1), words...), names) || hasOneOf(words, runners) || text.ContainsOneOf(line, quoted...) {
				t.Errorf("%s:%d names a language; ask the registry instead: %s", file, i+1, strings.TrimSpace(line))
			}
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}
