package strength

import (
	"cmp"
	"slices"
	"strings"

	"gateloop/checkpoint"
	"gateloop/evidence/checks"
	"gateloop/evidence/delta"
	"gateloop/evidence/hygiene"
	"gateloop/evidence/lang"
	"gateloop/evidence/lang/registry"
	"gateloop/evidence/paths"
)

// This file finds the functions whose behaviour a change may alter. Comments, formatting, logging, guards, renaming and moving do not.

// A source is one side of a changed source file.
type source struct {
	reader
	path  string
	root  *lang.Node
	lines lang.Lines
	// edited are the lines that the other side lacks.
	edited []checkpoint.Lines
	// renamed has the names that this side declares and the other never uses. moved has the shapes of the statements that the change removes.
	renamed, moved map[string]bool
	// removedWords has the tokens of the lines that the change removes.
	removedWords map[string]bool
	probing      probing
}

func (f *source) lineOf(n *lang.Node) int { return f.lines.At(n.Start) }
func (f *source) lastOf(n *lang.Node) int { return f.lines.At(endOf(n) - 1) }

func (f *source) isEdited(first, last int) bool { return delta.Overlaps(f.edited, first, last) }

// wrote reports whether the change wrote n, and did not only move or reformat it.
func (f *source) wrote(n *lang.Node) bool {
	return f.isEdited(f.lineOf(n), f.lastOf(n)) && !f.moved[f.shape(n, nil)]
}

// changedFunctions returns the functions to try, in the order of their places.
func changedFunctions(req Request) (changed []*function) {
	before, after := readSides(req)
	type old struct{ path, name, shape string }
	var gone []old
	hadName := map[string]bool{}
	for _, f := range before {
		for _, n := range f.functionsIn(f.root) {
			gone, hadName[nameOf(n)] = append(gone, old{f.path, nameOf(n), f.shapeOfFunction(n)}), true
		}
	}
	unmatched, unmatchedShapes := map[old]int{}, map[string]int{}
	for _, o := range gone {
		unmatched[o]++
		unmatchedShapes[o.shape]++
	}
	var all, candidates []*function
	for _, f := range after {
		for _, n := range f.functionsIn(f.root) {
			fn := &function{file: f, tree: n, name: nameOf(n), shape: f.shapeOfFunction(n), isNew: !hadName[nameOf(n)]}
			all = append(all, fn)
			if same := (old{req.Delta.Changed(f.path).PathBefore(), fn.name, fn.shape}); unmatched[same] > 0 {
				unmatched[same]--
				unmatchedShapes[fn.shape]--
			} else {
				candidates = append(candidates, fn)
			}
		}
	}
	for _, fn := range candidates {
		if unmatchedShapes[fn.shape]--; unmatchedShapes[fn.shape] >= 0 {
			fn.isNew = false
		} else if fn.needsTest(req.Delta.New) {
			changed = append(changed, fn)
		}
	}
	markUsed(all)
	for _, fn := range changed {
		fn.isRearranged = req.Refactoring && (!fn.isNew || fn.user != nil || fn.isMostlyMoved())
		fn.plan()
	}
	return slices.DeleteFunc(changed, func(fn *function) bool {
		return fn.isRearranged && !slices.ContainsFunc(fn.branches, func(b *branch) bool { return b.isNovel && b.givesResult })
	})
}

// isMostlyMoved reports whether more of a function's statements were there before than were not.
func (fn *function) isMostlyMoved() bool {
	surplus := 0
	for n := range fn.tree.Get("body").All() {
		switch {
		case !fn.file.isStatement(n) || n.IsKeyword() || fn.file.isLeftOut(n):
		case fn.file.wrote(n):
			surplus--
		default:
			surplus++
		}
	}
	return surplus > 0
}

// isNovel reports whether some code matches nothing that the change removes: no part of it is moved, and it has a name or a value that was not there.
func (f *source) isNovel(parts []*lang.Node) bool {
	isNewWord := func(t lang.Token) bool {
		return t.Kind != lang.OperatorToken && !f.removedWords[t.Text] && !f.renamed[t.Text]
	}
	return !slices.ContainsFunc(parts, func(n *lang.Node) bool { return !f.wrote(n) }) &&
		slices.ContainsFunc(parts, func(n *lang.Node) bool { return slices.ContainsFunc(n.Tokens, isNewWord) })
}

// markUsed gives each new function the old one that names it, itself or through other new ones.
func markUsed(all []*function) {
	unused := map[string][]*function{}
	var users []*function
	for _, fn := range all {
		if fn.isNew {
			unused[fn.name] = append(unused[fn.name], fn)
		} else {
			users = append(users, fn)
		}
	}
	for i := 0; i < len(users) && len(unused) > 0; i++ {
		for _, t := range users[i].tree.Tokens {
			for _, fn := range unused[t.Text] {
				fn.user, users = cmp.Or(users[i].user, users[i]), append(users, fn)
			}
			delete(unused, t.Text)
		}
	}
}

// readSides parses both sides of the changed files that hold the project's own behaviour.
func readSides(req Request) (before, after []*source) {
	d := req.Delta
	read := func(side *delta.Side, name string, edited []checkpoint.Lines, list []*source) []*source {
		if !isProduct(req, side, name) {
			return list
		}
		f := readSource(side, name)
		if f == nil {
			return list
		}
		f.edited = edited
		return append(list, f)
	}
	for _, f := range d.Files {
		if f.Size > lang.MaxSize || f.Status == checkpoint.Renamed && f.Old == f.New {
			continue
		}
		isAside := paths.IsAside(f.Path) && !isImported(d.New, f.Path, map[string]bool{})
		if f.Status != checkpoint.Added && (!isAside || !paths.IsAside(f.PathBefore())) {
			before = read(d.Old, f.PathBefore(), f.Removed, before)
		}
		if !isAside {
			after = read(d.New, f.Path, f.Added, after)
		}
	}
	compare(before, after)
	return before, after
}

// compare tells each side what the other has.
func compare(before, after []*source) {
	oldNames, newNames, moved, removedWords := namesOnlyIn(before, after), namesOnlyIn(after, before), map[string]bool{}, map[string]bool{}
	for _, f := range before {
		f.renamed = oldNames
		for _, t := range f.root.Tokens {
			if line := f.lines.At(t.Start); f.isEdited(line, line) {
				removedWords[t.Text] = true
			}
		}
		f.root.Each(func(n *lang.Node) bool {
			isEdited := f.isEdited(f.lineOf(n), f.lastOf(n))
			if isEdited && (n.Field == "condition" || f.isStatement(n) || n.Parent.Is(lang.OpCase) || n.Parent.Is(lang.OpIf)) {
				moved[f.shape(n, nil)] = true
			}
			return isEdited
		})
	}
	for _, f := range after {
		f.renamed, f.moved, f.removedWords = newNames, moved, removedWords
	}
}

// isImported reports whether a test or the product's code imports a source file, itself or through others that lie aside.
func isImported(tree *delta.Side, name string, seen map[string]bool) bool {
	if _, exists := tree.File(name); !exists || seen[name] || !paths.IsSource(name) || paths.IsRunnerConfig(name) {
		return false
	}
	seen[name] = true
	return slices.ContainsFunc(tree.MayUse(name), func(user string) bool {
		_, uses := tree.Uses(user, name)
		return uses && (paths.IsTestPath(user) || !paths.IsAside(user) || isImported(tree, user, seen))
	})
}

// isProduct reports whether a file is source that someone wrote, and that the checks build.
func isProduct(req Request, side *delta.Side, name string) bool {
	hasTests := slices.ContainsFunc(req.Runs, func(r checks.Run) bool { return declaresTests(r, name) })
	if !paths.IsSource(name) || paths.IsVendored(name) || hasTests || slices.Contains(req.Unchecked, name) {
		return false
	}
	mark := registry.RunnersOf(name).ScriptMark
	isScript := mark != "" && strings.Contains(string(side.Read(name)), mark)
	return !isScript && !hygiene.IsGenerated(side, name)
}

// namesOnlyIn returns the names that some files declare, and that others do not have.
func namesOnlyIn(these, others []*source) map[string]bool {
	names := map[string]bool{}
	for _, f := range these {
		for name := range declaredIn(f.root) {
			names[name] = true
		}
	}
	for _, f := range others {
		for _, t := range f.root.Tokens {
			delete(names, t.Text)
		}
	}
	return names
}

// declaredIn returns the names that are declared or assigned below n.
func declaredIn(n *lang.Node) map[string]bool {
	names := map[string]bool{}
	for part := range n.All() {
		declares := lang.WordSet("name left pattern parameter").Has(part.Field) || part.Parent != nil && part.Parent.Field == "parameters"
		isUse := part.Parent.Is(lang.OpCall) || part.Parent.Is(lang.OpMember) || part.Parent.Is(lang.OpBinary) || part.Parent.Is(lang.OpPair)
		if part.Op == lang.OpName && declares && !isUse {
			names[part.Text] = true
		}
	}
	return names
}

// declaresTests reports whether the runner found tests in a file, and that is no source with tests or examples inside.
func declaresTests(r checks.Run, name string) bool {
	isDoctest := registry.RunnersOf(name).Tests.IsDoctest
	return !paths.TestNamesOf(name).Inline && slices.ContainsFunc(r.Tests, func(t checks.Test) bool {
		return t.File == name && (isDoctest == nil || !isDoctest(t))
	})
}
