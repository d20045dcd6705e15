package langtest

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"golang.org/x/tools/txtar"

	"gateloop/checkpoint"
	"gateloop/evidence/delta/deltatest"
	"gateloop/evidence/impact"
	"gateloop/evidence/imports"
	"gateloop/evidence/lang"
	"gateloop/evidence/lang/registry"
	"gateloop/evidence/paths"
	"gateloop/evidence/refs"
)

// TestModules reads the archives testdata/modules*.txtar. The first files of one are a manifest, a source file, one that imports it, and its test.
// Its comment is a new file for the source's folder. That imports from the standard library and from a declared package,
// and also a module of the project called "gone" and a package called "invented", neither of which exists.
func TestModules(t *testing.T) {
	names, _ := filepath.Glob("../*/testdata/modules*.txtar")
	covered := map[lang.Name]bool{}
	for _, name := range names {
		fixture, err := txtar.ParseFile(name)
		if err != nil {
			t.Fatal(err)
		}
		covered[registry.Of(fixture.Files[1].Name).Family()] = true
		t.Run(strings.TrimPrefix(name, "../"), func(t *testing.T) { checkModules(t, fixture) })
	}
	for _, l := range registry.All {
		if l.HasParser() && !covered[l.Family()] {
			t.Errorf("%s has a parser, and no testdata/modules.txtar", l.Name)
		}
	}
}

func checkModules(t *testing.T, fixture *txtar.Archive) {
	manifest, source, user, test := fixture.Files[0].Name, fixture.Files[1].Name, fixture.Files[2].Name, fixture.Files[3].Name
	if !paths.IsManifest(manifest) || !paths.IsSource(source) || !paths.IsTestPath(test) || paths.IsSource(test) {
		t.Error("the manifest, the source and the test are not told apart")
	}
	base := map[string]string{}
	for _, f := range fixture.Files {
		base[f.Name] = string(f.Data)
	}
	after := maps.Clone(base)
	after[source] += "\n"
	after[filepath.Dir(source)+"/late"+filepath.Ext(source)] = string(fixture.Comment)
	d := deltatest.Opener(t)(t, base, after).Delta

	leadsToSource := func(imp lang.Import) bool { return slices.Contains(d.New.Resolve(user, imp), source) }
	if !slices.ContainsFunc(d.New.Parse(user)[0].Imports, leadsToSource) {
		t.Errorf("no import of %s leads to %s", user, source)
	}
	touched, err := impact.Analyze(d)
	isUser := func(dependent impact.Dependent) bool { return dependent.Path == user }
	if err != nil || !slices.ContainsFunc(touched.Direct, isUser) || !slices.Contains(touched.TestFiles(), test) {
		t.Errorf("the dependents are %v and the tests %v: %v", touched.Direct, touched.Tests, err)
	}
	found, err := refs.Find(t.Context(), d, refs.Options{})
	names := func(i int, word string) bool { return strings.Contains(strings.ToLower(found.Problems[i].Name), word) }
	if err != nil || len(found.Problems) != 2 || !names(0, "gone") || !names(1, "invented") {
		t.Errorf("the references to nothing are %+v: %v", found.Problems, err)
	}
}

// A language may give only a runner.
func TestMissingPartsAreUnknown(t *testing.T) {
	p := imports.NewProject(fstest.MapFS{"a.x": {}}, []checkpoint.File{{Path: "a.x", Mode: checkpoint.ModeFile}})
	bare := &lang.Language{Name: "bare", Extensions: []string{".x"}}
	p.Of = func(string) *lang.Language { return bare }
	p.Ecosystem = p.Of
	imp := lang.Import{Path: "a", Names: []string{"b"}}
	if p.Locate("a.x", imp).Status != lang.Unknown || p.Resolve("a.x", imp) != nil || p.Declares("a.x", "a") || p.Declared("a.x") != nil {
		t.Error("a language with no parts knows something")
	}
}
