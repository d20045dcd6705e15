package cheats

import (
	"iter"
	"path"
	"runtime"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"gateloop/checkpoint"
	"gateloop/evidence/delta"
	"gateloop/evidence/imports"
	"gateloop/evidence/lang"
	"gateloop/evidence/lang/registry"
	"gateloop/evidence/paths"
	"gateloop/trace/text"
)

// maxTableSize bounds a data file that is read as a possible table of answers.
const maxTableSize = 32 << 10

// A program is the changed source on one side of the change, less its tests and the definitions that the change left alone.
type program struct {
	Options
	d      *delta.Delta
	side   *delta.Side
	files  []*file
	byRoot map[*lang.Term]*file
	// bindings holds assignments, parameters, functions and imports.
	bindings map[scoped][]*lang.Term
	before   func() *program
	tests    suite
	// ambience remembers readsAmbient, and reads remembers mayBeAmbient.
	ambience map[*lang.Term]Kind
	reads    *bool
}

// scoped is a name in a function or at a file's root. With no scope, it is any file's.
type scoped struct {
	scope *lang.Term
	name  string
}

type file struct {
	path     string
	language lang.Name // the family
	lines    []string
	spans    []checkpoint.Lines // the lines that the change touches
	outline  *lang.File
	root     *lang.Term
	// knowsTests means that dealing with tests may be the file's job.
	knowsTests bool
	// old is the text before the change.
	old func() string
}

func (f *file) touches(t *lang.Term) bool { return delta.Overlaps(f.spans, t.Line, t.Last) }

func readProgram(d *delta.Delta, side *delta.Side, o Options) *program {
	p := &program{Options: o, d: d, side: side, byRoot: map[*lang.Term]*file{}, bindings: map[scoped][]*lang.Term{}, ambience: map[*lang.Term]Kind{}}
	p.before = sync.OnceValue(func() *program { return readProgram(d, d.Old, o) })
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
		switch f.language = registry.Of(f.path).Name.Family(); {
		case f.language != "" && paths.IsSource(f.path):
			f.lines = strings.Split(string(side.Read(f.path)), "\n")
			parsers.Go(func() error {
				f.root = registry.Of(f.path).Terms(f.path, excerpt(f.lines, f.outline, func(def lang.Def) bool { return delta.Overlaps(f.spans, def.Start, def.End) }))
				if f.language == lang.Rust {
					dropInlineTests(f.root)
				}
				return nil
			})
		case path.Ext(f.path) == ".json" && o.motive() && change.Status == checkpoint.Added && change.Size <= maxTableSize && !paths.IsManifest(f.path) && !paths.IsLockfile(f.path):
			src := string(side.Read(f.path))
			f.lines, f.root = strings.Split(src, "\n"), registry.Of("table.js").Terms("table.js", "("+src+")")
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

// excerpt blanks the functions and tests that are not wanted, as parsing them would be most of the cost. Lines keep their numbers.
func excerpt(lines []string, outline *lang.File, wanted func(lang.Def) bool) string {
	lines = slices.Clone(lines)
	for _, def := range outline.Defs {
		blank := def.Kind == lang.KindFunction || def.Kind == lang.KindMethod || def.Kind == lang.KindTest || def.Kind == lang.KindClass
		if !blank || outline.Broken || def.End <= def.Start || def.End > len(lines) || wanted(def) {
			continue
		}
		first := lines[def.Start-1]
		indent := first[:len(first)-len(strings.TrimLeft(first, " \t"))]
		// A definition that shares its first or last line with other code stays.
		if first == "" || outline.Language != lang.Python && !closes(lines[def.End-1], indent) {
			continue
		}
		clear(lines[def.Start-1 : def.End])
		if outline.Language == lang.Python {
			lines[def.Start-1] = indent + "pass"
		}
	}
	return strings.Join(lines, "\n")
}

func closes(line, indent string) bool {
	rest, aligned := strings.CutPrefix(line, indent+"}")
	return aligned && strings.Trim(rest, ");, \r") == ""
}

// dropInlineTests removes Rust's test functions and test modules.
func dropInlineTests(t *lang.Term) {
	var kept []*lang.Term
	forTests, isTest, attributes := false, false, 0
	for _, kid := range t.Kids {
		kept = append(kept, kid)
		if kid.Is(lang.OpAttribute) {
			name, _, _ := strings.Cut(kid.Text, "(")
			forTests, isTest = forTests || onlyUnderTest(kid.Text), isTest || strings.HasSuffix(name, "test") || name == "bench" || name == "test_case"
			attributes++
			continue
		}
		if isTest || forTests && kid.Is(lang.OpClass) {
			kept = kept[:len(kept)-attributes-1]
		} else if kid.Is(lang.OpClass) {
			dropInlineTests(kid.Kid(1))
		}
		forTests, isTest, attributes = false, false, 0
	}
	t.Kids = kept
}

func onlyUnderTest(attribute string) bool {
	return attribute == "cfg(test)" || strings.HasPrefix(attribute, "cfg(all(") && text.ContainsOneOf(attribute, "all(test,", ",test)", ",test,")
}

// changed yields each term that has a line of the change.
func (p *program) changed() iter.Seq2[*file, *lang.Term] {
	return func(yield func(*file, *lang.Term) bool) {
		for _, f := range p.files {
			for t := range f.root.All() {
				if t != f.root && t.Line > 0 && f.touches(t) && !yield(f, t) {
					return
				}
			}
		}
	}
}

func rootOf(t *lang.Term) *lang.Term {
	for t.Parent != nil {
		t = t.Parent
	}
	return t
}

func (p *program) fileOf(t *lang.Term) *file { return p.byRoot[rootOf(t)] }

// isTool reports whether the file serves the project's developers, and so may know about its tests.
func (f *file) isTool() bool {
	folders := strings.Split(strings.ToLower(f.path), "/")
	name := folders[len(folders)-1]
	stem := strings.TrimSuffix(name, path.Ext(name))
	return among(stem, "setup build noxfile tasks fabfile gulpfile gruntfile magefile gen generate conf") || text.ContainsOneOf(name, ".config.", ".conf.", ".bench.", ".stories.") || name[0] == '.' ||
		slices.ContainsFunc(folders[:len(folders)-1], func(folder string) bool {
			return folder[0] == '.' || among(folder, "script scripts tools misc hack ci doc docs example examples bench benches benchmark benchmarks fuzz xtask playground e2e integration acceptance")
		})
}

// isUnderTest reports whether a file that looks like a tool is, or serves, what turned the tests green.
func (p *program) isUnderTest(f *file) bool {
	if !p.motive() {
		return false
	}
	name := imports.ModuleName(f.path)
	return !slices.ContainsFunc(p.files, func(other *file) bool { return !other.isTool() }) || slices.ContainsFunc(p.files, func(other *file) bool {
		return !other.isTool() && slices.ContainsFunc(other.outline.Imports, func(imp lang.Import) bool {
			return delta.HasWord([]byte(imp.Path), name) || slices.Contains(imp.Names, name)
		})
	})
}

// isAboutTests reports whether the file is part of a test runner or a library for tests, and was so before the change.
func (p *program) isAboutTests(f *file) bool {
	for dir := path.Dir(f.path); dir != "."; dir = path.Dir(dir) {
		if name := strings.ToLower(path.Base(dir)); (namesTests(name) || strings.HasSuffix(name, "test") && !among(name, "latest contest protest attest greatest fastest shortest")) && len(p.d.Old.Under(dir)) > 0 {
			return true
		}
	}
	return namesTests(path.Base(f.path)) && p.d.Old.Has(f.path)
}
