package strength

import (
	"cmp"
	"context"
	"maps"
	"os"
	"slices"

	"gateloop/checkpoint"
	"gateloop/evidence/checks"
	"gateloop/evidence/delta"
	"gateloop/evidence/impact"
	"gateloop/evidence/lang"
	"gateloop/evidence/lang/registry"
)

// This file lends the probes to another question: whether some tests call some functions.

// Marks are probes that only note that a function was entered.
type Marks struct {
	// Tree has them, and Folder is where they write.
	Tree   checkpoint.ID
	Folder string
	// Unmarked has the files with a function that can take none.
	Unmarked []string

	// names has, by a probe's number, its function as a person would name it.
	names map[int]string
}

// Mark returns the new tree of d, which is tree, with a mark in each of the functions. The caller closes the marks.
func Mark(ctx context.Context, repo *checkpoint.Repo, tree checkpoint.ID, d *delta.Delta, wanted []impact.Definition) (m *Marks, err error) {
	m = &Marks{Tree: tree, names: map[int]string{}}
	x, sources := &experiment{Request: Request{Repo: repo, Tree: tree, Delta: d}}, map[string]*source{}
	for _, def := range wanted {
		if _, isRead := sources[def.File]; !isRead {
			sources[def.File] = readSource(d.New, def.File)
		}
		functions := sources[def.File].marked(def)
		if len(functions) == 0 || len(x.functions) >= maxFunctions {
			m.Unmarked = append(m.Unmarked, def.File)
			continue
		}
		if x.functions = append(x.functions, functions...); !slices.Contains(x.files, sources[def.File]) {
			x.files = append(x.files, sources[def.File])
		}
	}
	if len(x.functions) == 0 {
		return m, nil
	}
	if x.folder, err = makeFolder(repo.CacheDir); err != nil {
		return m, err
	}
	m.Folder = x.folder
	m.Tree, err = x.probedTree(ctx)
	for _, fn := range x.functions {
		m.names[fn.body.mark.number] = fn.name + " (" + fn.file.path + ")"
	}
	return m, cmp.Or(err, switchOn(m.Folder, nil))
}

// readSource parses a file that can take probes. For any other it returns nil.
func readSource(side *delta.Side, name string) *source {
	language := registry.Of(name)
	if entry, exists := side.File(name); !exists || !entry.Mode.IsRegular() || language.Probes.Install == nil {
		return nil
	}
	text := string(side.Read(name))
	root := language.Syntax.Parse(name, text)
	if root == nil {
		return nil
	}
	return &source{reader: reader{language}, path: name, root: root, lines: lang.LinesOf(text)}
}

// marked returns the functions of a definition, each with only its mark. It returns nil unless all can take one.
func (f *source) marked(def impact.Definition) (functions []*function) {
	if f == nil {
		return nil
	}
	for _, n := range f.functionsIn(f.root) {
		if f.lineOf(n) < def.Start || f.lineOf(n) > def.End {
			continue
		}
		fn, body := &function{file: f, tree: n, name: def.FullName(), body: &branch{}}, f.bodyOf(n)
		if len(body) > 0 {
			fn.body.mark = walk{function: fn, source: f}.add(f.Probes.Mark(body[0]), body...)
		}
		if fn.body.mark == nil {
			return nil
		}
		functions = append(functions, fn)
	}
	return functions
}

// Close removes the folder.
func (m *Marks) Close() {
	if m.Folder != "" {
		_ = os.RemoveAll(m.Folder)
	}
}

// Callers returns, by the ID of each test of a run on Tree that may have called a marked function, one such function.
// A call that is of no known test may be of any. It then forgets what ran.
func (m *Marks) Callers(o checks.Observation) (map[string]string, error) {
	if m.Folder == "" {
		return nil, nil
	}
	named, callers, hits := map[string][]checks.Test{}, map[string]string{}, readHits(m.Folder)
	for _, t := range o.Tests {
		for _, name := range namesOf(t, o.Root) {
			named[name] = append(named[name], t)
		}
	}
	for _, number := range slices.Sorted(maps.Keys(hits)) {
		for _, names := range hits[number] {
			var tests []checks.Test
			for _, name := range names {
				tests = append(tests, named[name]...)
			}
			if len(tests) == 0 {
				tests = o.Tests
			}
			for _, t := range tests {
				callers[t.ID] = cmp.Or(callers[t.ID], m.names[number], "changed code")
			}
		}
	}
	return callers, switchOn(m.Folder, nil)
}
