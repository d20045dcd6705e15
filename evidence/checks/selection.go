package checks

import (
	"context"
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"

	"gateloop/evidence/lang/runner"
)

// This file narrows a start of a check to some of its tests.

// selection is the part of a check to run. The zero value is all of it.
type selection struct {
	files []string
	tests []Test // if set, only these of the files' tests are needed
	// isStrict asks that of the runners that go by titles too, whose tests often build on one another.
	isStrict bool
	// noReceipts leaves out the hooks that only ask for receipts.
	noReceipts bool
	// stopsAtFailure lets the runner end at the first failed assertion.
	stopsAtFailure bool
}

// selectionOf returns the part of c that has the tests, which is all of it if one has no known place.
func selectionOf(tests []Test, c Check) selection {
	const mostBytes = 32 << 10 // of names on a command line
	part, size := selection{tests: tests}, 0
	for _, t := range tests {
		size += len(t.ID)
		if part.files = append(part.files, t.File); t.File == "" || t.Name == t.Suite {
			return c.part()
		}
	}
	if size > mostBytes && !c.runner().PicksByTitle {
		part.tests = nil
	}
	return part
}

func (s selection) strictly() selection {
	s.isStrict = true
	return s
}

// leftOut returns the tests of the selection's files that a runner which goes by titles is to pass over.
// It is told these, and not the ones to run, so that it still runs a test whose title is new or differs from run to run.
func (b *testBed) leftOut(c Check, s selection) []Test {
	if !s.isStrict || len(s.tests) == 0 || !c.runner().PicksByTitle {
		return nil
	}
	// Some runners match one pattern in all files, whatever the case, and with a space between titles.
	key := func(t Test) string { return strings.ToLower(strings.ReplaceAll(t.Name, " > ", " ")) }
	isSelected, isWanted := map[string]bool{}, map[string]bool{}
	for _, t := range s.tests {
		isSelected[t.File], isWanted[key(t)], isWanted[t.ID] = true, true, true
	}
	base, _ := b.baseRun(c.whole())
	return slices.DeleteFunc(base.Tests, func(t Test) bool {
		return !isSelected[t.File] || isWanted[key(t)] || isWanted[t.ID] || t.Name == t.Suite || strings.ContainsAny(t.File+t.Name, "\t\r\n")
	})
}

// writeSelection tells the hooks what to run, as [runner.Hooks] describes.
func (b *testBed) writeSelection(j *runner.Job, c Check, s selection) {
	if s.stopsAtFailure {
		j.Hooks.Write("stop-at-failure", nil)
	}
	if len(s.files) == 0 {
		return
	}
	selected, others := map[string]bool{}, map[string]bool{}
	for _, file := range s.files {
		selected[path.Join(b.dir, file)] = true
	}
	base, _ := b.baseRun(c.whole())
	for _, t := range base.Tests {
		if file := path.Join(b.dir, t.File); t.File != "" && !t.Status.Red() && !selected[file] {
			others[file] = true
		}
	}
	for name, files := range map[string]map[string]bool{"only.json": selected, "others.json": others} {
		list, _ := json.Marshal(append([]string{}, slices.Sorted(maps.Keys(files))...))
		j.Hooks.Write(name, list)
	}
	var lines []string
	for _, t := range b.leftOut(c, s) {
		lines = append(lines, path.Join(b.dir, t.File)+"\t"+t.Name)
	}
	if len(lines) > 0 {
		j.Hooks.Write("left-out", []byte(strings.Join(lines, "\n")))
	}
}

// identify gives the tests of a selection's run their IDs, and drops those that it only lists because it passed them over.
func (b *testBed) identify(ctx context.Context, run *Run, s selection) {
	isLeftOut, listed := map[string]bool{}, Run{Tests: slices.Clone(run.Tests)}
	for _, t := range b.leftOut(run.Check, s) {
		// Unless it is listed, a new test may be taken for it under another name.
		if isLeftOut[t.ID], t.Status = true, Skipped; listed.Test(t.ID).ID == "" {
			run.Tests = append(run.Tests, t)
		}
	}
	slices.SortStableFunc(run.Tests, byID)
	b.steadyIDs(ctx, run)
	run.Tests = slices.DeleteFunc(run.Tests, func(t Test) bool { return t.Status == Skipped && isLeftOut[t.ID] })
}
