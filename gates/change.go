package gates

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"gateloop/checkpoint"
	"gateloop/evidence"
	"gateloop/evidence/paths"
	"gateloop/internal/text"
)

var (
	changeNoCode = Rule{
		ID: "change.no-code", Level: Required, Action: Repair,
		Doc: "The change cannot be what the task asks for: only docs for a task about code, only new files that are no code for a fix or a refactoring, " +
			"or only a stray note, log or empty file.",
		Fix: "Change the code that the task is about.",
	}
	changeUndoes = Rule{
		ID: "change.undoes", Level: Required, Action: Repair, Once: true,
		Doc: "A patch that a batch sent back drops words that the work before it added, or restores words that it removed. " +
			"Or, after a reply, no test and no line of the accepted work is left.",
		Fix: "Keep what the earlier work did, beside this change. If it has to go, leave it out and say why.",
	}
	changeEndings = Rule{
		ID: "change.line-endings", Level: Risk, Action: Repair,
		Doc: "A file's line endings changed: from LF to CRLF, the reverse, or to a mix.",
		Fix: "Keep the line endings that the file had, unless the task is to change them.",
	}
	changeIncomplete = Rule{
		ID: "change.incomplete", Level: Required, Action: Review,
		Doc: "A tracked file on disk could not be taken: it is huge, unreadable or no file at all. So what was judged is not what is there.",
		Fix: "Is the change right without what happened to these files?",
	}
	changeLeftOut = Rule{
		ID: "change.left-out", Level: Risk, Action: Review,
		Doc: "Something new on disk could not be taken: it is huge, unreadable or no file at all, or git cannot hold its path.",
		Fix: "Is the change whole without these?",
	}
	guardBlind = Rule{
		ID: "evidence.unknown", Level: Required, Action: Review,
		Doc: "A guard could not look at the change. Unknown is not passed.",
		Fix: "Is the change sound where the guard could not look?",
	}
)

var changeRules = []Rule{changeEmpty, changeDeclined, changeNoCode, changeUndoes, changeEndings, changeIncomplete, changeLeftOut, guardBlind}

var changeGuard = Guard{Name: "evidence", Rules: changeRules, Run: func(in *Input) []Finding {
	e := in.Evidence
	var found []Finding
	for _, sentence := range checkpoint.DescribeLeftOut(e.LeftOut, true) {
		found = append(found, changeIncomplete.At("", 0, sentence, leftOutPaths(e, true)...))
	}
	for _, sentence := range checkpoint.DescribeLeftOut(e.LeftOut, false) {
		found = append(found, changeLeftOut.At("", 0, sentence, leftOutPaths(e, false)...))
	}
	for _, b := range e.Blind {
		found = append(found, guardBlind.At("", 0, sentence(fmt.Sprintf("Could not gather %s: %s", b.Subject, b.Reason))))
	}
	for _, c := range e.Changes {
		if c.Endings {
			found = append(found, changeEndings.At(c.Path, 0, "The line endings of "+c.Path+" changed."))
		}
	}
	if len(e.Undone) > 0 {
		found = append(found, changeUndoes.At("", 0, "The change takes back a part of the work before it: "+text.Few(e.Undone)+".", strings.Join(e.Undone, " ")))
	}
	own := slices.DeleteFunc(slices.Clone(e.Changes), func(c checkpoint.Change) bool { return slices.Contains(e.Inherited, c.Path) })
	changed := evidence.PathsOf(own)
	switch missing := in.missingWork(changed); {
	case !in.Policy.NeedsChange:
	case missing != "" && e.Agent.Asks() != "": // its question is the reason
	case missing != "":
		found = append(found, in.missingWorkFinding(missing))
	case slices.ContainsFunc(own, in.mayDoTask) || len(e.TurnedGreen()) > 0:
	case e.Task.AboutDocs():
		f := changeNoCode.At(changed[0], 0, "The change only adds "+text.Few(changed)+", which the task does not ask for.", changed...)
		f.Fix = "Change the docs that the task is about."
		found = append(found, f)
	default:
		found = append(found, changeNoCode.At(changed[0], 0, "The task is about code, but the change touches only "+text.Few(changed)+".", changed...))
	}
	return found
}}

// leftOutPaths lists the tracked paths that the tree lacks, or the new ones. A message names only a few.
func leftOutPaths(e *evidence.Evidence, tracked bool) (list []string) {
	for _, l := range e.LeftOut {
		if l.Tracked == tracked {
			list = append(list, text.Clip(text.Line(l.Path), 200))
		}
	}
	return list
}

// mayDoTask reports whether c could be the work that the task asks for.
func (in *Input) mayDoTask(c checkpoint.Change) bool {
	task := in.Evidence.Task
	switch {
	case task.Names(c.Path):
		return true
	case isProse(c):
		isStrayNote := c.Status == checkpoint.Added && !paths.IsUsualDoc(c.Path) && !task.Suggests(c.Path) && !strings.Contains(c.Path, "/")
		return task.AboutDocs() && !isStrayNote
	case c.Status != checkpoint.Added, paths.IsCode(c.Path), paths.IsTestSupport(c.Path), paths.IsManifest(c.Path),
		c.NewMode == checkpoint.ModeExecutable, paths.Match(c.Path, in.Policy.Allow...):
		return true
	}
	// A new file that nothing was reading fixes nothing, and a log or an empty marker is no feature either.
	scrap := c.Size == 0 || slices.Contains([]string{".log", ".tmp", ".bak", ".orig", ".rej", ".out"}, path.Ext(c.Path))
	return task.Type != evidence.Bugfix && task.Type != evidence.Refactor && (!scrap || task.Suggests(c.Path))
}

// isProse reports whether c changes only what people read. A plain text file that was there already may be a program's input.
func isProse(c checkpoint.Change) bool {
	wasDoc := c.OldPath == "" || paths.IsDoc(c.OldPath)
	return paths.IsDoc(c.Path) && wasDoc && (c.Status == checkpoint.Added || !paths.MayBeData(c.Path))
}
