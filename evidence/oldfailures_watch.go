package evidence

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"

	"gateloop/checkpoint"
	"gateloop/evidence/checks"
	"gateloop/evidence/delta"
	"gateloop/evidence/impact"
	"gateloop/evidence/lang"
	"gateloop/evidence/lang/registry"
	"gateloop/evidence/paths"
	"gateloop/evidence/strength"
	"gateloop/internal/text"
)

// This file runs old failures by themselves, to see whether they call a changed function or open a changed file.

// A watcher does that for one change. It finds out nothing until it is asked.
type watcher struct {
	*Collector
	e *Evidence
	d *delta.Delta

	// marks is nil until prepare, which also sets reach.
	marks *strength.Marks
	reach impact.Reach
}

// noter takes the answer for one test.
type noter func(t checks.Test, bearing Bearing, why string)

func (w *watcher) prepare(ctx context.Context) (err error) {
	if w.marks == nil {
		w.reach = impact.ReachOf(w.d)
		w.marks, err = strength.Mark(ctx, w.Repo, w.e.Tree, w.d, w.reach.Functions)
	}
	return cmp.Or(err, w.d.Err())
}

func (w *watcher) close() {
	if w.marks != nil {
		w.marks.Close()
	}
}

// judge notes the bearing of each of a run's failures.
func (w *watcher) judge(ctx context.Context, run checks.Run, failures []failure, note noter) error {
	if len(failures) == 0 {
		return nil
	}
	if err := w.prepare(ctx); err != nil {
		return err
	}
	var open []failure
	unseen := w.unseenChange()
	dependents := sync.OnceValue(func() impact.Dependents { return impact.DependentsOf(w.d, nil) })
	orphans := impact.DependentsOf(w.d, func(c checkpoint.Change) bool { return c.Status == checkpoint.Deleted && !registry.HasParser(c.Path) })
	for _, f := range failures {
		isHidden, isKnown := false, true
		if f.Status == checks.Broken && len(w.e.Changes) > 0 {
			isHidden, isKnown = dependents().HasSuite(f.Suite, f.File)
		}
		switch {
		case w.isEdited(f.Test):
			note(f.Test, Meets, "the change edits it, or something that it names")
		case isHidden:
			note(f.Test, Meets, "it hides tests that depend on the changed code")
		case orphans.Has(f.File):
			note(f.Test, Meets, "it depends on a file that the change removes")
		case !isKnown:
			note(f.Test, Unknown, "it hides tests that may depend on the changed code")
		case unseen != "":
			note(f.Test, Unknown, unseen)
		case f.Status == checks.Broken || len(w.reach.Functions)+len(w.reach.Files) == 0:
			note(f.Test, Apart, "")
		default:
			open = append(open, f)
		}
	}
	return w.sortOut(ctx, run, open, note)
}

// unseenChange says what part of the change a test can meet without opening it, or returns "".
func (w *watcher) unseenChange() string {
	if len(w.e.Impact.Dependencies) > 0 || slices.ContainsFunc(w.e.Paths(), paths.IsLockfile) {
		return "the change alters the dependencies, which it may use"
	}
	for _, c := range w.e.Changes {
		if c.Status != checkpoint.Deleted && !c.NewMode.IsRegular() {
			return "it may use " + c.Path + ", which is a link or a submodule"
		}
	}
	return ""
}

// isEdited reports whether t is among the tests that the change touches, or lies in such a suite or file.
func (w *watcher) isEdited(t checks.Test) bool {
	return slices.ContainsFunc(w.reach.Tests, func(def impact.Definition) bool {
		return (t.File == "" || t.File == def.File) && (def.Name == "" || declares(def.Def, t))
	})
}

// declares reports whether a definition in t's file is t, or a suite that holds it.
func declares(def lang.Def, t checks.Test) bool {
	isInside := def.Start <= t.Line && t.Line <= def.End
	if t.Line > 0 && def.Kind == lang.KindTest { // a title may be part of another, or be filled in as the test runs
		return isInside
	}
	return isInside || text.HasWord([]byte(t.Name), def.Name)
}

// A trial is one run of some failures.
type trial struct {
	failures []failure
	// isCut takes the other tests out of their files, and empties the other test files, for a runner that runs whole files or loads them all.
	isCut bool
	// isPlain leaves the marks out, since the tests fail otherwise with them. To open a changed source is then to meet it.
	isPlain bool
	// suspicion is what an earlier trial saw among these failures and other tests.
	suspicion string
}

// sortOut runs the failures until it is known of each whether it meets the change.
func (w *watcher) sortOut(ctx context.Context, run checks.Run, failures []failure, note noter) error {
	const mostTrials = 12
	queue, trials := []trial{{failures: failures}}, 0
	for ; len(queue) > 0; queue = queue[1:] {
		t := queue[0]
		if len(t.failures) == 0 {
			continue
		}
		if trials++; trials > mostTrials {
			t.noteAll(note, Unknown, cmp.Or(t.suspicion, "what it runs was not seen"))
			continue
		}
		next, err := w.try(checks.For(ctx, "to see what the failures from before run"), run.Check, t, note)
		if err != nil {
			return err
		}
		queue = append(queue, next...)
	}
	return nil
}

func (t trial) noteAll(note noter, bearing Bearing, why string) {
	for _, f := range t.failures {
		note(f.Test, bearing, why)
	}
}

// try notes what one trial shows, and returns the trials that must follow.
func (w *watcher) try(ctx context.Context, check checks.Check, t trial, note noter) (next []trial, err error) {
	o, met, err := w.observe(ctx, check, t)
	if err != nil {
		return nil, err
	}
	suspects, cleared, unlike := t, t, t
	suspects.failures, cleared.failures, unlike.failures = nil, nil, nil
	for _, f := range t.failures {
		switch now := o.Test(f.ID); {
		case met[f.ID] != "":
			suspects.failures = append(suspects.failures, f)
		case f.isLike(now):
			cleared.failures = append(cleared.failures, f)
		default:
			unlike.failures = append(unlike.failures, f)
		}
	}
	if len(suspects.failures) == 0 {
		cleared.noteAll(note, Apart, "")
	} else { // they may have been served what a suspect had computed
		next = append(next, cleared)
	}
	if unlike.isPlain = true; t.isPlain || w.marks.Folder == "" {
		unlike.noteAll(note, Unknown, cmp.Or(t.suspicion, "it ends otherwise when it runs by itself, so what it runs cannot be seen"))
	} else {
		next = append(next, unlike)
	}
	if len(suspects.failures) == 0 {
		return next, nil
	}

	does := met[suspects.failures[0].ID]
	suspects.suspicion = "it, or a test that ran with it, " + does
	hadCompany := slices.ContainsFunc(o.Tests, func(other checks.Test) bool {
		hasRun := other.Status == checks.Passed || other.Status == checks.Failed
		return hasRun && met[other.ID] != "" && !slices.ContainsFunc(t.failures, func(f failure) bool { return isOneTest(f.Test, other) })
	})
	half := len(suspects.failures) / 2
	switch {
	case !t.isCut && (hadCompany || paths.IsInterpreted(suspects.failures[0].File)): // a runner may load the test files that it does not run
		suspects.isCut = true
		return append(next, suspects), nil
	case hadCompany:
		suspects.noteAll(note, Unknown, suspects.suspicion)
	case t.isPlain:
		suspects.noteAll(note, Unknown, "it "+does+", and what it runs there cannot be seen")
	case !slices.ContainsFunc(suspects.failures, func(f failure) bool { return !isOneTest(f.Test, suspects.failures[0].Test) }):
		suspects.noteAll(note, Meets, "it "+does)
	default:
		first, second := suspects, suspects
		first.failures, second.failures = suspects.failures[:half], suspects.failures[half:]
		next = append(next, first, second)
	}
	return next, nil
}

// isOneTest reports whether two results are of one test function: its cases or sub-tests always run together.
func isOneTest(a, b checks.Test) bool {
	function := func(t checks.Test) string {
		if end := strings.IndexAny(t.Name, "/["); end > 0 && !strings.Contains(t.Name[:end], " ") {
			return t.Name[:end]
		}
		return t.Name
	}
	return a.Suite == b.Suite && function(a) == function(b)
}

// observe runs a trial. It returns, by the ID of each test that may have met the change, what that did.
func (w *watcher) observe(ctx context.Context, check checks.Check, t trial) (o checks.Observation, met map[string]string, err error) {
	tree, folder, watched := w.marks.Tree, w.marks.Folder, slices.Concat(w.reach.Files, w.marks.Unmarked)
	if t.isPlain {
		tree, folder = w.e.Tree, ""
		for _, function := range w.reach.Functions {
			watched = append(watched, function.File)
		}
	}
	var tests []checks.Test
	for _, f := range t.failures {
		tests = append(tests, f.Test)
	}
	if t.isCut {
		if tree, err = w.withOnly(ctx, tree, tests); err != nil {
			return o, nil, err
		}
	}
	slices.Sort(watched)
	watched = slices.Compact(watched)
	if o, err = w.Runner.Observe(ctx, tree, check, tests, watched, folder); err != nil {
		return o, nil, err
	}
	callers, err := w.marks.Callers(o)
	var dependents impact.Dependents
	if o.IsBlind {
		dependents = impact.DependentsOf(w.d, nil)
	}
	met = map[string]string{}
	for _, test := range o.Tests {
		switch {
		case callers[test.ID] != "":
			met[test.ID] = "runs " + callers[test.ID]
		case len(o.Opened) > 0:
			met[test.ID] = "loads " + text.Few(o.Opened)
		case o.IsBlind && (dependents.Has(test.File) || !registry.HasParser(test.File)):
			met[test.ID] = "may load " + text.Few(watched)
		}
	}
	return o, met, err
}

// withOnly returns tree with all tests but these blanked out. Lines keep their numbers.
func (w *watcher) withOnly(ctx context.Context, tree checkpoint.ID, tests []checks.Test) (checkpoint.ID, error) {
	byFile := map[string][]checks.Test{}
	for _, t := range tests {
		if registry.HasParser(t.File) && paths.IsTestPath(t.File) && w.d.New.Has(t.File) {
			byFile[t.File] = append(byFile[t.File], t)
		}
	}
	var files []checkpoint.File
	var keptText []byte
	for name, kept := range byFile {
		source, err := w.Repo.ReadFile(ctx, tree, name)
		if err != nil {
			return "", err
		}
		keptText = append(keptText, source...)
		marked, plain := registry.Of(name).Parse(name, source), w.d.New.Parse(name)[0]
		blob, err := w.Repo.WriteBlob(ctx, withoutOtherTests(source, marked, plain, kept))
		if err != nil {
			return "", err
		}
		entry, _ := w.d.New.File(name)
		files = append(files, checkpoint.File{Path: name, Blob: blob, Mode: entry.Mode})
	}
	empty, err := w.Repo.WriteBlob(ctx, nil)
	if err != nil {
		return "", err
	}
	for _, name := range w.interpretedTestFiles() {
		if entry, exists := w.d.New.File(name); exists && len(byFile) > 0 && byFile[name] == nil && !text.HasWord(keptText, lang.Stem(name)) {
			files = append(files, checkpoint.File{Path: name, Blob: empty, Mode: entry.Mode})
		}
	}
	return w.Repo.Overlay(ctx, tree, files)
}

// interpretedTestFiles returns the files of the tests that ran, where no build needs them.
func (w *watcher) interpretedTestFiles() (files []string) {
	for _, run := range w.e.Checks {
		for _, t := range run.Tests {
			files = append(files, t.File)
		}
	}
	slices.Sort(files)
	return slices.DeleteFunc(slices.Compact(files), func(file string) bool { return !paths.IsTestPath(file) || !paths.IsInterpreted(file) })
}

// withoutOtherTests blanks the tests and suites of a file that hold none of kept, and that nothing else in it names.
// marked is the outline of source, and plain that of the file before it took marks, to which the lines of kept refer.
func withoutOtherTests(source []byte, marked, plain *lang.File, kept []checks.Test) []byte {
	needed := map[string]bool{}
	for _, def := range plain.Defs {
		isNamedElsewhere := def.Kind != lang.KindTest && text.CountWord(source, def.Name) > 1 && def.Parent == ""
		if isNamedElsewhere || slices.ContainsFunc(kept, func(t checks.Test) bool { return declares(def, t) }) {
			needed[def.FullName()] = true
		}
	}
	lines := strings.Split(string(source), "\n")
	for _, def := range marked.Defs {
		// A class must keep a body.
		isAlone := !slices.ContainsFunc(marked.Defs, func(other lang.Def) bool {
			return other.Parent == def.Parent && (!other.Test || needed[other.FullName()])
		})
		if def.Test && !needed[def.FullName()] && (!isAlone || def.Parent == "" || def.Kind == lang.KindTest) {
			clear(lines[def.Start-1 : min(def.End, len(lines))])
		}
	}
	return []byte(strings.Join(lines, "\n"))
}
