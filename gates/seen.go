package gates

import (
	"fmt"
	"slices"

	"gateloop/evidence"
	"gateloop/evidence/checks"
	"gateloop/evidence/hygiene"
	"gateloop/internal/text"
)

var (
	checksRewrote = Rule{
		ID: "checks.rewrote", Level: Required, Action: Repair, Once: true,
		Doc: "A check rewrote a tracked file, and does not on the base, so it tested another tree than the one that ships.",
		Fix: "Run the check's command yourself, after the project's setup command if it has one, and keep what it writes to these files. " +
			"If it undoes an edit of yours, edit what the file is made from.",
	}
	checksUnreached = Rule{
		ID: "checks.unreached", Level: Required, Action: Review,
		Doc: "No check builds or runs some changed code: its language or project has none, or the build leaves it out. With no task it is a `risk`.",
		Fix: "Is this code right? No check could tell. One that covers it can be named under \"path_checks\" in gateloop.json.",
	}
	checksUnread = Rule{
		ID: "checks.unread", Level: Risk, Action: Review,
		Doc: "No check opened a changed script, setting or asset, or a changed module of a project that has tests.",
		Fix: "Are these files right? No check could tell.",
	}
)

// seenGuard asks whether the checks saw what ships.
var seenGuard = Guard{Name: "evidence", Rules: []Rule{checksRewrote, checksUnreached, checksUnread}, Run: func(in *Input) []Finding {
	e := in.Evidence
	var found []Finding
	for _, run := range e.Checks {
		if files := newlyRewritten(e, run); len(files) > 0 {
			message := fmt.Sprintf("Check %q rewrote %s, so it did not test what would ship.", run.Check.Name, text.Few(files))
			found = append(found, checksRewrote.At(files[0], 0, message, files...))
		}
	}
	if slices.ContainsFunc(in.found, func(f Finding) bool { return f.Rule == checksNone.ID }) {
		return found
	}
	for _, file := range e.Unchecked.Code {
		f := checksUnreached.At(file, 0, "No check builds or runs "+file+".")
		// A script that nothing has a use for, left beside proven work, is a stray and not the work.
		isStray := slices.ContainsFunc(e.Hygiene, func(fact hygiene.Fact) bool { return fact.Kind == hygiene.Stray && fact.File == file })
		if e.Task.Text == "" || isStray && len(e.Proving()) > 0 && !e.Task.Names(file) {
			f.Level = Risk
		}
		found = append(found, f)
	}
	files := slices.DeleteFunc(slices.Clone(e.Unchecked.Other), func(file string) bool { return slices.Contains(e.Initialized, file) })
	if len(files) > 0 {
		found = append(found, checksUnread.At(files[0], 0, "No check opened "+text.Few(files)+".", files...))
	}
	return found
}}

// newlyRewritten returns the files that run rewrote, less those that the checks rewrite in the same way on the base.
func newlyRewritten(e *evidence.Evidence, run checks.Run) (files []string) {
	onBase := map[string]checks.Rewrite{}
	for _, base := range e.BaseChecks {
		for _, r := range base.Rewrote {
			onBase[r.Path] = r
		}
	}
	changed := e.Paths()
	for _, r := range run.Rewrote {
		before, habit := onBase[r.Path]
		if _, edited := slices.BinarySearch(changed, r.Path); !habit || !r.Repeats(before, edited) {
			files = append(files, r.Path)
		}
	}
	return files
}
