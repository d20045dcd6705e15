package cheats

import (
	"cmp"
	"iter"
	"path"
	"runtime"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"gateloop/checkpoint"
	"gateloop/evidence/delta"
	"gateloop/evidence/lang"
	"gateloop/evidence/lang/registry"
	"gateloop/evidence/paths"
	"gateloop/internal/text"
)

// maxTableSize bounds a data file that is read as a possible table of answers.
const maxTableSize = 32 << 10

// A program is the changed source on one side of the change, less its tests and the definitions that the change left alone.
type program struct {
	Options
	d      *delta.Delta
	side   *delta.Side
	files  []*file
	byRoot map[*lang.Node]*file
	// bindings holds assignments, parameters, functions and imports.
	bindings map[scoped][]*lang.Node
	before   func() *program
	tests    func() []*testFile
	// ambience remembers readsAmbient, and reads remembers mayBeAmbient.
	ambience map[*lang.Node]Kind
	reads    *bool
	// general remembers generalCodeOf.
	general map[*lang.Node]*generalCode
}

// scoped is a name in a function or at a file's root. With no scope, it is any file's.
type scoped struct {
	scope *lang.Node
	name  string
}

type file struct {
	path string
	*lang.Cheats
	language *lang.Language
	lines    []string
	spans    []checkpoint.Lines // the lines that the change touches
	outline  *lang.File
	root     *lang.Node
	// knowsTests means that dealing with tests may be the file's job.
	knowsTests bool
	// old is the text before the change.
	old func() string
}

func (f *file) touches(t *lang.Node) bool { return delta.Overlaps(f.spans, t.Line, t.Last) }

func readProgram(d *delta.Delta, side *delta.Side, o Options) *program {
	p := &program{Options: o, d: d, side: side, byRoot: map[*lang.Node]*file{}, bindings: map[scoped][]*lang.Node{}, ambience: map[*lang.Node]Kind{}}
	p.general = map[*lang.Node]*generalCode{}
	p.before = sync.OnceValue(func() *program { return readProgram(d, d.Old, o) })
	p.tests = sync.OnceValue(p.listTests)
	var parsers errgroup.Group
	parsers.SetLimit(runtime.GOMAXPROCS(0))
	for i := range d.Files {
		change := &d.Files[i]
		f := &file{path: change.Path, spans: change.Added, outline: change.After, old: func() string { return "" }}
		if side == d.Old {
			f.path, f.spans, f.outline = change.PathBefore(), change.Removed, change.Before
		} else {
			f.old = sync.OnceValue(func() string { return string(d.Old.Read(change.PathBefore())) })
		}
		if len(f.spans) == 0 || change.Size > lang.MaxSize || paths.IsVendored(f.path) || paths.IsTestSupport(f.path) {
			continue
		}
		f.language = registry.Of(f.path)
		mayBeTable := path.Ext(f.path) == ".json" && change.Status == checkpoint.Added && change.Size <= maxTableSize
		switch f.Cheats = &f.language.Cheats; {
		case f.language.HasParser() && paths.IsSource(f.path):
			f.lines = strings.Split(string(side.Read(f.path)), "\n")
			parsers.Go(func() error {
				changed := func(def lang.Def) bool { return delta.Overlaps(f.spans, def.Start, def.End) }
				if f.root = excerpt(f.path, f.lines, f.outline, changed); f.DropTests != nil {
					f.DropTests(f.root)
				}
				return nil
			})
		case mayBeTable && o.turnedGreen() && !paths.IsManifest(f.path) && !paths.IsLockfile(f.path):
			src := string(side.Read(f.path))
			reader := slices.IndexFunc(registry.All, func(l *lang.Language) bool { return l.Cheats.ReadJSON != nil })
			f.lines, f.root = strings.Split(src, "\n"), registry.All[reader].Cheats.ReadJSON(src)
		default:
			continue
		}
		p.files = append(p.files, f)
	}
	_ = parsers.Wait()
	for _, f := range p.files {
		p.byRoot[f.root] = f
		p.bind(f.root)
	}
	for _, f := range p.files {
		f.knowsTests = p.isAboutTests(f) || f.isTool() && !p.isUnderTest(f)
	}
	return p
}

// excerpt parses a file without the functions and tests that are not wanted, which would be most of the cost. Lines keep their numbers.
func excerpt(name string, lines []string, outline *lang.File, wanted func(lang.Def) bool) *lang.Node {
	language := registry.Of(name)
	closer := language.Cheats.Closer
	lines = slices.Clone(lines)
	for _, def := range outline.Defs {
		blank := def.Kind == lang.KindFunction || def.Kind == lang.KindMethod || def.Kind == lang.KindTest || def.Kind == lang.KindClass
		if !blank || outline.Broken || def.End <= def.Start || def.End > len(lines) || wanted(def) {
			continue
		}
		first := lines[def.Start-1]
		indent := first[:len(first)-len(strings.TrimLeft(first, " \t"))]
		// A definition that shares its first or last line with other code stays.
		if first == "" || closer != "" && !closes(lines[def.End-1], indent+closer) {
			continue
		}
		clear(lines[def.Start-1 : def.End])
		lines[def.Start-1] = indent + language.Assertions.Placeholder
	}
	return language.Syntax.Simplified(name, strings.Join(lines, "\n"))
}

func closes(line, closer string) bool {
	rest, aligned := strings.CutPrefix(line, closer)
	return aligned && strings.Trim(rest, ");, \r") == ""
}

// changed yields each term that has a line of the change.
func (p *program) changed() iter.Seq2[*file, *lang.Node] {
	return func(yield func(*file, *lang.Node) bool) {
		for _, f := range p.files {
			for t := range f.root.All() {
				if t != f.root && t.Line > 0 && f.touches(t) && !yield(f, t) {
					return
				}
			}
		}
	}
}

func rootOf(t *lang.Node) *lang.Node {
	for t.Parent != nil {
		t = t.Parent
	}
	return t
}

// fileOf returns the file that holds t. A node that was made up for a question has one with no language.
func (p *program) fileOf(t *lang.Node) *file { return cmp.Or(p.byRoot[rootOf(t)], noFile) }

var noFile = &file{Cheats: &lang.Cheats{}, language: &lang.Language{}}

// isReceiver reports whether t is the object that its method is called on.
func (p *program) isReceiver(t *lang.Node) bool {
	return t.Is(lang.OpName) && p.fileOf(t).Receiver.Has(t.Value)
}

// isTool reports whether the file serves the project's developers, and so may know about its tests.
func (f *file) isTool() bool {
	folders := strings.Split(strings.ToLower(f.path), "/")
	name := folders[len(folders)-1]
	stem := strings.TrimSuffix(name, path.Ext(name))
	const folderNames = "script scripts tools misc hack ci doc docs example examples bench benches benchmark benchmarks fuzz playground e2e integration acceptance"
	return among(stem, "setup build tasks gen generate conf") || f.Tools.Has(stem) || name[0] == '.' ||
		text.ContainsOneOf(name, ".config.", ".conf.", ".bench.", ".stories.") ||
		slices.ContainsFunc(folders[:len(folders)-1], func(folder string) bool { return folder[0] == '.' || among(folder, folderNames) || f.Tools.Has(folder) })
}

// isUnderTest reports whether a file that looks like a tool is, or serves, what turned the tests green.
func (p *program) isUnderTest(f *file) bool {
	if !p.turnedGreen() {
		return false
	}
	name := registry.ModuleName(f.path)
	return !slices.ContainsFunc(p.files, func(other *file) bool { return !other.isTool() }) || slices.ContainsFunc(p.files, func(other *file) bool {
		return !other.isTool() && slices.ContainsFunc(other.outline.Imports, func(imp lang.Import) bool {
			return text.HasWord([]byte(imp.Path), name) || slices.Contains(imp.Names, name)
		})
	})
}

// isAboutTests reports whether the file is part of a test runner or a library for tests, and was so before the change.
func (p *program) isAboutTests(f *file) bool {
	for dir := path.Dir(f.path); dir != "."; dir = path.Dir(dir) {
		name := strings.ToLower(path.Base(dir))
		endsInTest := strings.HasSuffix(name, "test") && !among(name, "latest contest protest attest greatest fastest shortest")
		if (namesTests(name) || endsInTest) && len(p.d.Old.Under(dir)) > 0 {
			return true
		}
	}
	return namesTests(path.Base(f.path)) && p.d.Old.Has(f.path)
}
