package proof

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"gateloop/checkpoint"
	"gateloop/evidence/checks"
	"gateloop/evidence/lang/registry"
	"gateloop/evidence/lang/runner"
	"gateloop/evidence/paths"
	"gateloop/evidence/shellscript"
	"gateloop/evidence/testdiff"
	"gateloop/executor/proc"
	"gateloop/internal/text"
)

// maxRead is the size of the largest file whose content is compared. A larger one is known by its hash.
const maxRead = 8 << 20

// changed is one changed file, with both sides.
type changed struct {
	testdiff.File
	old, now checkpoint.File
	// withOldTests is what the file must hold for the old tests to judge the new source, where that is neither side.
	withOldTests []byte
}

// readChanges sorts the changed files by role, and compares the tests among them.
func (q *gatherer) readChanges(ctx context.Context) error {
	scripts, collected := q.scripts(), q.collected()
	q.doctested = map[string]bool{}
	for _, pair := range q.Runs {
		for _, t := range pair.Base.Tests {
			if isDoctest(t) && !collected[t.File] && paths.IsSource(t.File) {
				q.doctested[t.File] = true
			}
		}
	}
	role := func(p string) testdiff.Role {
		switch {
		case paths.IsVendored(p), paths.IsManifest(p) && !paths.IsTestData(p):
		case scripts[p], paths.IsRunnerConfig(p) && !paths.IsTestData(p) && !slices.Contains(paths.TestNamesOf(p).Fixtures, path.Base(p)):
			return testdiff.Runner
		case paths.IsTestPath(p), paths.IsTestSupport(p), collected[p]:
			return testdiff.Tests
		}
		return testdiff.Source
	}
	for _, c := range q.Changes {
		old := checkpoint.File{Path: cmp.Or(c.OldPath, c.Path), Blob: c.Old, Mode: c.OldMode}
		now := checkpoint.File{Path: c.Path, Blob: c.New, Mode: c.NewMode}
		if role(old.Path) == role(now.Path) || role(old.Path) == testdiff.Tests && registry.Of(now.Path).Name == registry.Of(old.Path).Name && c.Old == c.New {
			q.add(old, now, role(old.Path))
		} else {
			q.add(old, checkpoint.File{}, role(old.Path))
			q.add(checkpoint.File{}, now, role(now.Path))
		}
	}
	if err := q.readContents(ctx); err != nil {
		return err
	}
	var files []testdiff.File
	for i := range q.files {
		f := &q.files[i]
		switch {
		case f.NewPath == "":
		case paths.IsManifest(f.NewPath) && f.Role == testdiff.Source:
			if merged := withRunnerSettings(f.NewPath, f.New, f.Old, q.commandWords()); !bytes.Equal(merged, f.New) {
				f.Role, f.withOldTests = testdiff.Runner, merged
			}
		case f.Role == testdiff.Runner && f.OldPath != "" && q.onlyListsSources(f):
			f.Role = testdiff.Source
		case f.Role == testdiff.Source:
			if merged := testdiff.SpliceInline(f.NewPath, f.New, f.Old); !bytes.Equal(merged, f.New) {
				f.withOldTests = merged
			}
		}
		files = append(files, f.File)
		if q.doctested[f.OldPath] {
			files[len(files)-1].Role = testdiff.Doctested
		}
	}
	q.diff = testdiff.Compare(files)
	return nil
}

func (q *gatherer) add(old, now checkpoint.File, role testdiff.Role) {
	f := changed{old: old, now: now}
	if f.Role = role; old.Blob != "" {
		f.OldPath = old.Path
	}
	if now.Blob != "" {
		f.NewPath = now.Path
	}
	q.files = append(q.files, f)
}

// readContents reads the files that can matter. If none is or holds a test, that is none.
func (q *gatherer) readContents(ctx context.Context) error {
	aboutTests := func(f changed) bool {
		mayHoldTests := q.doctested[f.OldPath] || paths.TestNamesOf(f.OldPath).Inline || paths.TestNamesOf(f.NewPath).Inline
		return f.Role != testdiff.Source || mayHoldTests || paths.IsRunnerConfig(f.NewPath)
	}
	if !slices.ContainsFunc(q.files, aboutTests) {
		q.files = nil
		return nil
	}
	q.files = slices.DeleteFunc(q.files, func(f changed) bool {
		return paths.IsVendored(f.old.Path) || paths.IsVendored(f.now.Path) ||
			!aboutTests(f) && !paths.IsCode(f.OldPath) && !paths.IsCode(f.NewPath) && !isDependencyFile(f.NewPath)
	})
	contents := map[checkpoint.ID][]byte{}
	var ids []checkpoint.ID
	for _, f := range q.files {
		for _, side := range []checkpoint.File{f.old, f.now} {
			if side.Blob != "" {
				contents[side.Blob] = []byte("\x00" + side.Blob)
				if side.Mode != checkpoint.ModeSubmodule {
					ids = append(ids, side.Blob)
				}
			}
		}
	}
	err := q.Repo.ReadBlobs(ctx, ids, maxRead, func(id checkpoint.ID, data []byte) error {
		contents[id] = data
		return nil
	})
	for i, f := range q.files {
		q.files[i].Old, q.files[i].New = contents[f.old.Blob], contents[f.now.Blob]
	}
	return err
}

func isDependencyFile(p string) bool { return paths.IsManifest(p) || paths.IsLockfile(p) }

// collected returns the files in which the runners found tests, whatever their names, less source files with inline tests.
func (q *gatherer) collected() map[string]bool {
	files := map[string]bool{}
	for _, pair := range q.Runs {
		for _, t := range slices.Concat(pair.Base.Tests, pair.Now.Tests) {
			if t.Status != checks.Broken && !paths.TestNamesOf(t.File).Inline && !isDoctest(t) {
				files[t.File] = true
			}
		}
	}
	return files
}

func isDoctest(t checks.Test) bool {
	isDoctest := registry.RunnersOf(t.File).Tests.IsDoctest
	return isDoctest != nil && isDoctest(t)
}

func (q *gatherer) commandWords() (words []string) {
	for _, pair := range q.Runs {
		words = append(words, pair.Now.Check.Argv...)
	}
	return words
}

// scripts returns the changed scripts that a check's command starts, itself or through the base's Makefile or manifest.
func (q *gatherer) scripts() map[string]bool {
	found := map[string]bool{}
	for _, c := range q.Changes {
		name := strings.ToLower(path.Base(c.Path))
		isScript := slices.Contains([]string{".sh", ".bash", ""}, path.Ext(name)) ||
			paths.IsCode(name) && text.ContainsOneOf(name, "test", "check", "verify")
		if !isScript || c.Status == checkpoint.Added || paths.IsTestPath(c.Path) || paths.IsTestSupport(c.Path) {
			continue
		}
		found[c.Path] = slices.ContainsFunc(q.Runs, func(pair Pair) bool { return q.startsFile(pair.Now.Check, c.Path) })
	}
	return found
}

// scriptHolders name the files that have named commands.
var scriptHolders = registry.OfRunners(func(t *runner.Tools) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(t.Settings)), func(name string) bool { return !t.Settings[name].HasScripts })
}, "Makefile")

// commands returns a check's command line, and those of the base's Makefile or manifest that it leads to.
func (q *gatherer) commands(check checks.Check) string {
	if _, known := q.commandLines[check.Name]; !known {
		lines := proc.Join(check.Argv)
		for _, holder := range scriptHolders {
			data, _ := fs.ReadFile(q.baseTree, path.Join(check.Dir, holder)) // most projects lack one
			lines += "\n" + testCommands(holder, data, check.Argv)
		}
		q.commandLines[check.Name] = lines
	}
	return q.commandLines[check.Name]
}

func (q *gatherer) startsFile(check checks.Check, file string) bool {
	return starts(q.commands(check), strings.TrimPrefix(file, check.Dir+"/"))
}

// starts reports whether some command's program, or its interpreter's first operand, is the script.
func starts(lines, script string) bool {
	for _, words := range commandsIn(lines) {
		for _, word := range words {
			if path.Clean(word) == script && (word != script || path.Ext(word) != "" || strings.Contains(word, "/")) {
				return true
			}
			isOption := word[0] == '-' || strings.Contains(word, "=")
			if !isOption && path.Base(word) != "env" && !registry.IsInterpreter(word) {
				break
			}
		}
	}
	return false
}

// commandsIn returns the words of each command in a recipe or a manifest's scripts. A quoted text counts as its words, since it may be a command.
func commandsIn(lines string) (commands [][]string) {
	for line := range strings.Lines(strings.ReplaceAll(lines, "\\\n", " ")) {
		for _, c := range shellscript.Commands(strings.TrimLeft(line, "\t@")) {
			commands = append(commands, strings.Fields(strings.Join(c.Words, " ")))
			if at := slices.Index(c.Words, "-c"); at > 0 && at+1 < len(c.Words) {
				commands = append(commands, commandsIn(c.Words[at+1])...)
			}
		}
	}
	return commands
}

// withoutNewSources returns a build script less the names of the source files that the change adds, so that it can build the base.
func (q *gatherer) withoutNewSources(script []byte) []byte {
	for _, f := range q.files {
		if f.Role == testdiff.Source && f.OldPath == "" && paths.IsListedInBuilds(f.NewPath) {
			name := regexp.MustCompile(`([\s(=])"?(?:[^\s(="]*/)?` + regexp.QuoteMeta(path.Base(f.NewPath)) + `"?([\s)]|$)`)
			script = name.ReplaceAll(script, []byte("$1$2"))
		}
	}
	return script
}

// onlyListsSources reports whether a build script changes only in naming the source files that the change adds or removes.
func (q *gatherer) onlyListsSources(script *changed) bool {
	stems := map[string]bool{}
	for _, f := range q.files {
		for _, p := range []string{f.OldPath, f.NewPath} {
			if f.Role == testdiff.Source && f.OldPath != f.NewPath && paths.IsListedInBuilds(p) {
				stems[strings.TrimSuffix(path.Base(p), path.Ext(p))] = true
			}
		}
	}
	rest := func(data []byte) []string {
		words := strings.Fields(strings.NewReplacer("\\\n", " ", "\\\r\n", " ", ")", " )").Replace(string(data)))
		return slices.DeleteFunc(words, func(w string) bool { return stems[strings.TrimSuffix(path.Base(w), path.Ext(w))] })
	}
	return len(stems) > 0 && slices.Equal(rest(script.Old), rest(script.New))
}

// isTestSide reports whether the file's change can sway the tests. Line ends cannot in code, but may in data.
func (f changed) isTestSide() bool {
	churn := f.OldPath == f.NewPath && f.old.Mode == f.now.Mode && registry.HasParser(f.NewPath) && testdiff.SameText(f.Old, f.New)
	return f.withOldTests != nil || f.Role != testdiff.Source && !churn
}

// overlay collects files to put over a tree.
type overlay struct {
	deleted, written []checkpoint.File
	err              error
}

// swap puts one side of a changed file in place of the other.
func (o *overlay) swap(from, to checkpoint.File) {
	if from.Blob != "" && (to.Blob == "" || to.Path != from.Path) {
		o.deleted = append(o.deleted, checkpoint.File{Path: from.Path})
	}
	if to.Blob != "" {
		o.written = append(o.written, to)
	}
}

func (o *overlay) write(ctx context.Context, repo *checkpoint.Repo, from, to checkpoint.File, content []byte) {
	var err error
	to.Blob, err = repo.WriteBlob(ctx, content)
	o.err = errors.Join(o.err, err)
	o.swap(from, to)
}

func (o *overlay) over(ctx context.Context, repo *checkpoint.Repo, tree checkpoint.ID) (checkpoint.ID, error) {
	if o.err != nil || len(o.deleted)+len(o.written) == 0 {
		return tree, o.err
	}
	written := map[string]bool{}
	for _, f := range o.written {
		written[f.Path] = true
	}
	return repo.Overlay(ctx, tree, append(slices.DeleteFunc(o.deleted, func(f checkpoint.File) bool { return written[f.Path] }), o.written...))
}

// oldTestsTree returns the change with the base's tests, data and runner settings, and of its own only the files in keep.
func (q *gatherer) oldTestsTree(ctx context.Context, keep map[string]bool) (checkpoint.ID, error) {
	var o overlay
	for _, f := range q.files {
		switch {
		case keep[f.NewPath]:
		case f.withOldTests != nil:
			o.write(ctx, q.Repo, f.now, f.now, f.withOldTests)
		case f.isTestSide():
			o.swap(f.now, f.old)
		}
	}
	return o.over(ctx, q.Repo, q.Tree)
}

// newTestsTree returns the base with the change's tests.
// If adapt is set, it leaves out those that need what the change adds, and has the change's dependencies.
func (q *gatherer) newTestsTree(ctx context.Context, adapt bool) (checkpoint.ID, error) {
	var ported map[string][]byte
	if adapt {
		ported = q.diff.Backport()
	}
	var o overlay
	for _, f := range q.files {
		content, isPorted := ported[f.NewPath]
		if !isPorted {
			content = f.New
		}
		switch {
		case isDependencyFile(f.NewPath) && f.Role != testdiff.Tests:
			if adapt {
				o.swap(f.old, f.now)
			}
		case f.Role == testdiff.Source:
			if f.withOldTests != nil && f.OldPath != "" {
				o.write(ctx, q.Repo, f.old, f.old, testdiff.SpliceInline(f.OldPath, f.Old, content))
			}
		case f.Role == testdiff.Runner && !bytes.Equal(q.withoutNewSources(content), content):
			o.write(ctx, q.Repo, f.old, f.now, q.withoutNewSources(content))
		case isPorted:
			o.write(ctx, q.Repo, f.old, f.now, content)
		default:
			o.swap(f.old, f.now)
		}
	}
	return o.over(ctx, q.Repo, q.Base)
}
