package gates

import (
	"fmt"
	"slices"

	"gateloop/checkpoint"
	"gateloop/evidence"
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
		Doc: "The task is about code, and the change touches only notes and docs; or it is a fix or a refactoring, and the change only adds files that are no code.",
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
	own := slices.DeleteFunc(slices.Clone(e.Changes), func(c checkpoint.Change) bool { return slices.Contains(e.Inherited, c.Path) })
	switch changed := evidence.PathsOf(own); {
	case !in.Policy.NeedsChange:
	case len(changed) == 0:
		found = append(found, changeEmpty.At("", 0, "Nothing was changed."))
	case !e.Task.AboutDocs() && !slices.ContainsFunc(own, in.mayDoTask) && len(e.TurnedGreen()) == 0:
		found = append(found, changeNoCode.At(changed[0], 0, "The task is about code, but the change touches only "+list(changed)+"."))
	}
	return found
}}

// mayDoTask reports whether c could be the work that a task about code asks for.
func (in *Input) mayDoTask(c checkpoint.Change) bool {
	task := in.Evidence.Task
	switch {
	case task.Names(c.Path):
		return true
	case isProse(c):
		return false
	case c.Status != checkpoint.Added || task.Type != evidence.Bugfix && task.Type != evidence.Refactor:
		return true
	}
	// A log or a marker that nothing was reading fixes nothing.
	return paths.IsCode(c.Path) || paths.IsTestSupport(c.Path) || paths.IsManifest(c.Path) ||
		c.NewMode == checkpoint.ModeExecutable || paths.Match(c.Path, in.Policy.Allow...)
}

// isProse reports whether c changes only what people read. A plain text file that was there already may be a program's input.
func isProse(c checkpoint.Change) bool {
	return paths.IsDoc(c.Path) && (c.OldPath == "" || paths.IsDoc(c.OldPath)) && (c.Status == checkpoint.Added || !paths.MayBeData(c.Path))
}
