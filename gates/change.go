package gates

import (
	"fmt"
	"slices"

	"gateloop/evidence/paths"
)

var (
	changeEmpty = Rule{
		ID: "change.empty", Level: Required, Action: Repair,
		Doc: "The agent changed nothing.",
		Fix: "Edit the files that the task needs, in the current directory. If nothing needs to change, ask for a person and say why.",
	}
	changeNoCode = Rule{
		ID: "change.no-code", Level: Required, Action: Repair,
		Doc: "The task is about code, and the change touches only notes and docs.",
		Fix: "Change the code that the task is about.",
	}
	changeEndings = Rule{
		ID: "change.line-endings", Level: Risk, Action: Repair,
		Doc: "A file's line endings changed: from LF to CRLF, the reverse, or to a mix.",
		Fix: "Keep the line endings that the file had, unless the task is to change them.",
	}
	guardBlind = Rule{
		ID: "evidence.unknown", Level: Required, Action: Review,
		Doc: "A guard could not look at the change. Unknown is not passed.",
		Fix: "Is the change sound where the guard could not look?",
	}
)

var changeGuard = Guard{Name: "evidence", Rules: []Rule{changeEmpty, changeNoCode, changeEndings, guardBlind}, Run: func(in *Input) []Finding {
	e := in.Evidence
	var found []Finding
	for _, b := range e.Blind {
		found = append(found, guardBlind.At("", 0, sentence(fmt.Sprintf("Could not gather %s: %s", b.Subject, b.Reason))))
	}
	for _, c := range e.Changes {
		if c.Endings {
			found = append(found, changeEndings.At(c.Path, 0, "The line endings of "+c.Path+" changed."))
		}
	}
	changed := slices.DeleteFunc(e.Paths(), func(p string) bool { return slices.Contains(e.Inherited, p) })
	matters := func(p string) bool { return !paths.IsDoc(p) || e.Task.Names(p) }
	switch {
	case !in.Policy.NeedsChange:
	case len(changed) == 0:
		found = append(found, changeEmpty.At("", 0, "Nothing was changed."))
	case !e.Task.AboutDocs() && !slices.ContainsFunc(changed, matters) && len(e.TurnedGreen()) == 0:
		found = append(found, changeNoCode.At(changed[0], 0, "The task is about code, but the change touches only "+list(changed)+"."))
	}
	return found
}}
