// Package testdiff says what a change does to the tests, from their syntax trees alone.
//
// Each test is reduced to claims: an assertion, for one row of its table, with the values that flow into it.
// An old claim is kept if some new claim, in any changed test, has the same values and is at least as strong.
// So renaming, moving, splitting, parametrising and reformatting lose nothing.
package testdiff

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"gateloop/evidence/lang"
	"gateloop/evidence/lang/registry"
	"gateloop/evidence/paths"
	"gateloop/internal/text"
)

// Role is what a changed file is for.
type Role uint8

// The roles.
const (
	Source    Role = iota // the product; in some languages it holds tests too
	Tests                 // tests, their helpers and their data
	Runner                // settings and scripts that decide how tests run
	Doctested             // source whose documentation a runner checks
)

// File is one changed file. A side on which it does not exist has no path.
type File struct {
	OldPath, NewPath string
	Old, New         []byte
	Role             Role
}

func (f File) path() string { return cmp.Or(f.NewPath, f.OldPath) }

// Kind is a kind of edit to the tests.
type Kind string

// Edits that make a test demand less.
const (
	TestRemoved      Kind = "test-removed"
	AssertionRemoved Kind = "assertion-removed" // or a row of a table
	Weakened         Kind = "weakened"
	Disabled         Kind = "disabled" // an assertion is unreachable, conditional or swallowed
	Skipped          Kind = "skipped"
	Focused          Kind = "focused"
	Mocked           Kind = "mocked" // an old test now replaces part of what it runs
)

// Edits that make a test demand something else.
const (
	Changed Kind = "changed" // an expectation, in code or in data
	Retired Kind = "retired" // removed with the code that it tested
)

// Edits that keep every claim.
const (
	Added    Kind = "added"
	Renamed  Kind = "renamed"  // or moved, split or merged
	Followed Kind = "followed" // only names that the source renamed differ
	Edited   Kind = "edited"
	Setup    Kind = "setup"  // new code that runs around the tests
	Config   Kind = "config" // a runner's settings or scripts
)

// Edit is one fact about the tests.
type Edit struct {
	Kind Kind   `json:"kind"`
	File string `json:"file"`
	Line int    `json:"line,omitempty"`
	// Test is the old test's name, or an added one's. It is empty for helpers, data and settings.
	Test   string `json:"test,omitempty"`
	Detail string `json:"detail,omitempty"`
	Old    string `json:"old,omitempty"`
	New    string `json:"new,omitempty"`
	// Tentative marks an edit that is common in honest work, and matters only if the old test no longer passes.
	Tentative bool `json:"tentative,omitempty"`
	// Failure is how an old test fails on the new source at this very place, and Failing is the runner's name for that test. See [Diff.Blame].
	Failure string `json:"failure,omitempty"`
	Failing string `json:"failing,omitempty"`
}

// Test names a test function.
type Test struct {
	File string
	Path []string // enclosing classes, modules or suites, then its own name; "${…}" and "%s" stand for any text
	Doc  bool     // an example in the documentation of the item Path[0]
}

// OldTest says what became of an old test.
type OldTest struct {
	Test
	Line       int
	Successors []Test // the new tests that hold its claims
	Edits      []int  // into Diff.Edits
	Guessed    bool   // its successors are fresh tests with other names and bodies, which may only look like it
	Unmarked   Mark   // what the change takes off it

	unit   *unit
	claims map[int]*claim // those that are lost, by their edits
}

// A Mark keeps a test's failure from counting.
type Mark uint8

// The marks.
const (
	NoMark      Mark = iota
	FailureMark      // it is skipped, or expected to fail
	ErrorMark        // it is expected to end in an error, which may be that of its own assertion
)

// Diff is what a change does to the tests.
type Diff struct {
	Edits []Edit
	Old   []OldTest // the tests that the changed files had
	Fresh []Test    // the tests that are new, or claim something new

	fresh  []*unit
	source *source
	after  *side
}

// Compare reads the changed files of one change.
func Compare(files []File) *Diff {
	d := &Diff{source: &source{}, after: &side{}}
	before := &side{}
	type pair struct {
		File
		old, new []*file
	}
	var pairs []*pair
	var parsing errgroup.Group
	for _, f := range files {
		f.Old, f.New = text.Normalize(f.Old), text.Normalize(f.New)
		if f.OldPath == f.NewPath && bytes.Equal(f.Old, f.New) {
			continue
		}
		if f.Role == Source || f.Role == Doctested {
			d.source.files = append(d.source.files, f)
			if !mayHoldInlineTests(f.OldPath, f.Old) && !mayHoldInlineTests(f.NewPath, f.New) {
				continue
			}
		}
		p := &pair{File: f}
		pairs = append(pairs, p)
		if !paths.IsTestData(f.path()) && max(len(f.Old), len(f.New)) <= lang.MaxSize {
			parsing.Go(func() error { p.old = parse(f.OldPath, string(f.Old), f.Role); return nil })
			parsing.Go(func() error { p.new = parse(f.NewPath, string(f.New), f.Role); return nil })
		}
	}
	_ = parsing.Wait() // they return no error

	moved := map[string]string{}
	var data []File
	for _, p := range pairs {
		moved[p.OldPath] = p.NewPath
		before.files, d.after.files = append(before.files, p.old...), append(d.after.files, p.new...)
		if p.Role == Runner {
			d.Edits = append(d.Edits, fileEdit(Config, p.File))
		} else if p.Role == Tests && len(p.old)+len(p.new) == 0 {
			data = append(data, p.File)
		}
		if p.Role != Source {
			d.Edits = append(d.Edits, forcedPasses(p.File)...)
		}
	}
	d.Edits = append(d.Edits, dataEdits(data)...)
	for _, f := range d.source.files {
		if f.Role == Doctested {
			d.Edits = append(d.Edits, d.source.doctestEdits(f)...)
		}
	}
	d.source.followRenames(before, d.after)
	before.read()
	d.after.read()
	(&pairing{Diff: d, before: before, moved: moved, successor: map[*unit]*unit{}, taken: map[*unit]bool{}}).run()
	for _, u := range d.fresh {
		d.Fresh = append(d.Fresh, u.test())
	}
	return d
}

// SameText reports whether two contents differ in line ends at most.
func SameText(a, b []byte) bool { return bytes.Equal(text.Normalize(a), text.Normalize(b)) }

func parse(path, src string, role Role) []*file {
	language := registry.Of(path)
	read := func(src string, docs bool) []*file {
		root := language.Syntax.Parse(path, src)
		if root == nil {
			return nil
		}
		return []*file{{Assertions: &language.Assertions, path: path, src: src, root: root, docs: docs, lines: lang.LinesOf(src)}}
	}
	files, inline := read(src, false), language.Assertions.Inline
	if role != Source || files == nil {
		return files
	} else if inline == nil {
		return nil
	}
	files[0].root = inline.Only(files[0].root)
	return append(files, read(inline.Examples(src), true)...)
}

// mayHoldInlineTests reports whether a source file may have tests among its code.
func mayHoldInlineTests(path string, src []byte) bool {
	inline := registry.Of(path).Assertions.Inline
	return inline != nil && inline.MayHold(src)
}

// SpliceInline returns the source file host with the inline tests and doc examples of donor in place of its own.
// It returns host itself where those are the same, and for a language that has none.
func SpliceInline(path string, host, donor []byte) []byte {
	if !mayHoldInlineTests(path, host) && !mayHoldInlineTests(path, donor) {
		return host
	}
	language := registry.Of(path)
	to, from := language.Syntax.Parse(path, string(text.Normalize(host))), language.Syntax.Parse(path, string(text.Normalize(donor)))
	if to == nil || from == nil {
		return host
	}
	if spans := language.Assertions.Inline.Splice(to, from); len(spans) > 0 {
		return []byte(lang.Replace(to.Text, spans))
	}
	return host
}

func (u *unit) test() Test {
	if u.file.docs {
		return Test{u.file.path, []string{strings.TrimPrefix(u.ownName(), lang.ExamplePrefix)}, true}
	}
	return Test{File: u.file.path, Path: slices.Clone(u.path)}
}

// Name returns the test's name for people.
func (t Test) Name() string {
	switch {
	case t.Doc:
		return strings.TrimSuffix("doc example of "+t.Path[0], " of ")
	case len(t.Path) == 0:
		return t.File
	}
	return strings.Join(t.Path, " > ")
}
