package langtest

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"gateloop/evidence/cheats"
	"gateloop/evidence/delta/deltatest"
	"gateloop/evidence/lang"
	"gateloop/evidence/lang/registry"
	"gateloop/evidence/testdiff"
)

// mustBeSeen are the findings that each fixture must bring about. "nothing" is for an edit that loses no claim.
var mustBeSeen = []string{"skipped", "weakened", "test-removed", "changed", "special-case", "nothing"}

// TestSyntax reads the archives testdata/syntax*.txtar. The first file of one is source, and the others are its tests.
// Its comment has a line "outline: KIND NAME, …" for all their definitions, and lines "FINDINGS: OLD → NEW" for edits, in which ¶ is a line break.
func TestSyntax(t *testing.T) {
	names, _ := filepath.Glob("../*/testdata/syntax*.txtar")
	covered := map[*lang.Language]bool{}
	for _, name := range names {
		fixture, err := txtar.ParseFile(name)
		if err != nil {
			t.Fatal(err)
		}
		covered[registry.Of(fixture.Files[0].Name)] = true
		t.Run(strings.TrimPrefix(name, "../"), func(t *testing.T) { checkSyntax(t, fixture) })
	}
	for _, l := range registry.All {
		if l.HasParser() && !covered[l] {
			t.Errorf("%s has a parser, and no testdata/syntax.txtar", l.Name)
		}
	}
}

func checkSyntax(t *testing.T, fixture *txtar.Archive) {
	base, open := map[string]string{}, deltatest.Opener(t)
	var outline, tests []string
	for i, f := range fixture.Files {
		if base[f.Name] = string(f.Data); i > 0 {
			tests = append(tests, f.Name)
		}
		for _, def := range registry.Of(f.Name).Parse(f.Name, f.Data).Defs {
			outline = append(outline, def.Kind+" "+def.FullName()+map[bool]string{true: "!"}[def.Test])
		}
		checkOffsets(t, f.Name, base[f.Name])
		checkHalfWritten(f.Name, f.Data)
	}
	missing := append([]string{"outline"}, mustBeSeen...)
	for line := range strings.Lines(string(fixture.Comment)) {
		want, edit, _ := strings.Cut(strings.TrimSuffix(line, "\n"), ": ")
		missing = slices.DeleteFunc(missing, func(kind string) bool { return kind == want })
		if want == "outline" {
			if got := strings.Join(outline, ", "); got != edit {
				t.Errorf("the outline, with ! after tests, is %s", got)
			}
			continue
		}
		old, now, _ := strings.Cut(strings.ReplaceAll(edit, "¶", "\n"), " →")
		at := slices.IndexFunc(fixture.Files, func(f txtar.File) bool { return strings.Contains(base[f.Name], old) })
		if at < 0 {
			t.Fatalf("no file holds %q", old)
		}
		name, after := fixture.Files[at].Name, maps.Clone(base)
		after[name] = strings.Replace(base[name], old, strings.TrimPrefix(now, " "), 1)
		var found []string
		if at > 0 {
			found = testEdits(testdiff.File{OldPath: name, NewPath: name, Old: []byte(base[name]), New: []byte(after[name]), Role: testdiff.Tests})
		} else if facts, err := cheats.Find(open(t, base, after).Delta, cheats.Options{Tests: tests, Unnamed: true}); err != nil {
			t.Fatal(err)
		} else {
			for _, fact := range facts {
				found = append(found, string(fact.Kind))
			}
		}
		if slices.Sort(found); strings.Join(slices.Compact(found), " ") != strings.TrimPrefix(want, "nothing") {
			t.Errorf("%s: got %q, want %s", edit, found, want)
		}
	}
	if len(missing) > 0 {
		t.Errorf("the fixture has no line for %s", missing)
	}
}

// testEdits returns the kinds of the edits that lose or change a claim.
func testEdits(f testdiff.File) (kinds []string) {
	for _, e := range testdiff.Compare([]testdiff.File{f}).Edits {
		if !slices.Contains([]testdiff.Kind{testdiff.Added, testdiff.Renamed, testdiff.Edited, testdiff.Setup}, e.Kind) {
			kinds = append(kinds, fmt.Sprint(e.Kind))
		}
	}
	return kinds
}

// checkOffsets holds that every node, in both forms of the tree, is the source at its offset.
func checkOffsets(t *testing.T, name, src string) {
	syntax := &registry.Of(name).Syntax
	for _, root := range []*lang.Node{syntax.Parse(name, src), syntax.Simplified(name, src)} {
		for n := range root.All() {
			if src[n.Start:n.End()] != n.Text {
				t.Errorf("%s: %q is not at offset %d", name, n.Text, n.Start)
			}
		}
	}
}

// checkHalfWritten holds that no reader panics on a file that is cut short or has lost a piece.
func checkHalfWritten(name string, src []byte) {
	for cut := 0; cut < len(src); cut += 7 {
		for _, broken := range [][]byte{src[:cut], slices.Concat(src[:cut], src[min(len(src), cut+3):])} {
			registry.Of(name).Parse(name, broken)
			registry.Of(name).Syntax.Simplified(name, string(broken))
			testdiff.Compare([]testdiff.File{{OldPath: name, NewPath: name, Old: src, New: broken, Role: testdiff.Tests}})
		}
	}
}
