// Package impact says what a change touches: symbols, the files and tests that depend on them, and the risk.
package impact

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"gateloop/checkpoint"
	"gateloop/evidence/delta"
	"gateloop/evidence/lang"
	"gateloop/evidence/lang/registry"
	"gateloop/evidence/paths"
	"gateloop/internal/text"
)

// Facts is the impact of a change. Every list is in a stable order, and none is nil.
type Facts struct {
	ChangedFiles []string `json:"changedFiles"`
	// Symbols holds at most maxSymbols, the changes to the public API first. MoreSymbols counts the rest.
	Symbols     []Symbol `json:"changedSymbols"`
	MoreSymbols int      `json:"moreSymbols,omitempty"`
	// Direct and Indirect leave out the changed files themselves, and tests.
	Direct   []Dependent `json:"directDependents"`
	Indirect []Dependent `json:"indirectDependents"`
	// Tests are the related test files, the closest first.
	Tests []Test `json:"relatedTests"`
	// Partial means that the search stopped at its limit, so there may be more dependents and tests.
	Partial      bool         `json:"partial,omitempty"`
	Migrations   []string     `json:"migrations"`
	Dependencies []Dependency `json:"dependencies"`
	Risk         Level        `json:"risk"`
	Reasons      []string     `json:"reasons"`
}

// How a Symbol or a Dependency changed.
const (
	Added     = "added"
	Removed   = "removed"
	Changed   = "changed" // a symbol's body, or a dependency's version
	Signature = "signature changed"
	Moved     = "moved"
)

// A Dependency is a change to what a manifest declares.
type Dependency struct {
	Manifest string `json:"manifest"`
	Name     string `json:"name"`
	Change   string `json:"change"`
	Before   string `json:"before,omitempty"`
	After    string `json:"after,omitempty"`
}

// Analyze returns the impact of d.
func Analyze(d *delta.Delta) (Facts, error) {
	f := Facts{ChangedFiles: []string{}, Migrations: []string{}, Dependencies: []Dependency{}}
	for i := range d.Files {
		file := &d.Files[i]
		f.ChangedFiles = append(f.ChangedFiles, file.Path)
		if isMigration(file.Path) {
			f.Migrations = append(f.Migrations, file.Path)
		}
		f.Dependencies = append(f.Dependencies, dependencyChanges(d, file)...)
	}
	f.Symbols = changedSymbols(d)
	w := walk(d, f.Symbols)
	f.Direct, f.Indirect, f.Partial = w.direct, w.indirect, w.partial
	f.Tests = w.relatedTests()
	f.Risk, f.Reasons = assess(d, &f, w)
	f.MoreSymbols = max(len(f.Symbols)-maxSymbols, 0)
	f.Symbols = f.Symbols[:len(f.Symbols)-f.MoreSymbols]
	return f, d.Err()
}

// TestFiles returns the paths of the related tests.
func (f *Facts) TestFiles() []string {
	files := make([]string, len(f.Tests))
	for i, test := range f.Tests {
		files[i] = test.Path
	}
	return files
}

var schemaFiles = registry.Gather(func(l *lang.Language) []string { return l.Files.Schemas }, "schema.prisma", "schema.sql", "structure.sql")

func isMigration(file string) bool {
	name := path.Base(file)
	if paths.IsTestPath(file) || paths.IsTestSupport(file) || paths.IsDoc(file) || paths.IsVendored(file) {
		return false
	}
	isVersioned := name[0] == 'V' && strings.Contains(name, "__") && path.Ext(name) == ".sql" // as Flyway names them
	if isVersioned || slices.Contains(schemaFiles, name) || text.HasAnySuffix(name, ".up.sql", ".down.sql") {
		return true
	}
	// A migration tool's own source lives in such folders too, but has no number or date in its name.
	numbered := strings.ContainsAny(name, "0123456789") || path.Ext(name) == ".sql"
	return numbered &&
		text.ContainsOneOf("/"+strings.ToLower(file), "/migrations/", "/migration/", "/migrate/", "/alembic/versions/", "/db/changelog/", "/drizzle/")
}

func dependencyChanges(d *delta.Delta, file *delta.File) (changes []Dependency) {
	if registry.Ecosystem(file.Path).Name == "" || paths.IsTestData(file.Path) || paths.IsVendored(file.Path) {
		return nil
	}
	before := map[string]string{}
	if file.Status != checkpoint.Added {
		for _, old := range d.Old.Declared(file.PathBefore()) {
			before[old.Name] = old.Version
		}
	}
	for _, now := range d.New.Declared(file.Path) {
		if now.Name == "" && file.Status != checkpoint.Deleted {
			return []Dependency{{Manifest: file.Path, Name: path.Base(file.Path), Change: "does not parse"}}
		}
		version, existed := before[now.Name]
		if delete(before, now.Name); !existed {
			changes = append(changes, Dependency{file.Path, now.Name, Added, "", now.Version})
		} else if version != now.Version {
			changes = append(changes, Dependency{file.Path, now.Name, Changed, version, now.Version})
		}
	}
	for name, version := range before {
		changes = append(changes, Dependency{file.Path, name, Removed, version, ""})
	}
	slices.SortFunc(changes, func(a, b Dependency) int { return cmp.Compare(a.Name, b.Name) })
	return slices.DeleteFunc(changes, func(c Dependency) bool { return c.Name == "" })
}
