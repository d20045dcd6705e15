package testdiff

import (
	"slices"
	"strings"

	"gateloop/evidence/lang"
	"gateloop/evidence/lang/golang"
)

// Backport returns the new test files as they could build on the base, by path: with the old names of
// what the change renamed, and without the tests, helpers and imports that need what it adds.
// Files that need no such edit are left out.
func (d *Diff) Backport() map[string][]byte {
	absent := map[string]bool{}
	needs := func(ts tokens) bool {
		return slices.ContainsFunc(ts, func(t token) bool { return t.kind == word && (absent[t.text] || d.Adds(t.text)) })
	}
	cuts := map[*file][]span{}
	cut := func(f *file, n *node) {
		s := span{n.start, n.end, ""}
		if f.language == lang.Python {
			s.text = "pass"
		}
		cuts[f] = append(cuts[f], s)
	}
	for _, f := range d.after.files {
		requires := slices.DeleteFunc(slices.Clone(f.setup), func(n *node) bool { return !n.tokens.has("require") })
		for _, n := range append(f.root.find(imports), requires...) {
			if spans, whole := d.pruneImport(n); whole {
				cut(f, n)
				for _, t := range n.tokens {
					absent[t.text] = absent[t.text] || t.kind == word && !d.source.old.words[t.text] && !t.is("import", "from", "as", "use", "const", "require", "super", "crate")
				}
			} else {
				cuts[f] = append(cuts[f], spans...)
			}
		}
	}
	dropped := map[*node]bool{}
	for more := true; more; {
		more = false
		drop := func(f *file, n *node, names tokens) {
			if !dropped[n] && !f.docs && needs(n.tokens) {
				dropped[n], more = true, true
				cut(f, n)
				for _, t := range names {
					absent[t.text] = t.kind == word && !t.is("const", "let", "var")
				}
			}
		}
		for _, f := range d.after.files {
			for _, u := range f.units {
				if u.role == test && !u.parent || u.role == helper && d.after.helpers[u.ownName()] == u {
					drop(f, u.node, wordsOf([]string{u.ownName()}))
				}
			}
			for _, n := range f.setup {
				if !n.tokens.has("require") {
					drop(f, n, n.tokens[:max(0, n.tokens.index("="))])
				}
			}
		}
	}
	ported := map[string][]byte{}
	for _, f := range d.after.files {
		if f.docs {
			continue
		}
		src := d.source.unrename(replace(f.src, cuts[f]))
		if f.language == lang.Go {
			src = blankUnusedImports(src)
		}
		if src != f.src {
			ported[f.path] = []byte(src)
		}
	}
	return ported
}

// HasPortableTests reports whether some fresh test names nothing that the change adds.
func (d *Diff) HasPortableTests() bool {
	return slices.ContainsFunc(d.fresh, func(u *unit) bool {
		return u.body != nil && !slices.ContainsFunc(u.body.tokens, func(t token) bool { return t.kind == word && d.Adds(t.text) })
	})
}

// pruneImport cuts the added names out of an import's list, or says that the whole import must go.
func (d *Diff) pruneImport(n *node) (spans []span, whole bool) {
	ts := n.tokens
	for i, t := range ts {
		if t.isString() && strings.HasPrefix(t.text, `".`) && d.Adds(stem(t.text)) {
			return nil, true
		}
		if t.kind != word || !d.Adds(t.text) {
			continue
		}
		last := i
		if ts.at(i + 1).is("as") {
			last = min(i+2, len(ts)-1)
		}
		switch before, after := ts.at(i-1), ts.at(last+1); {
		case after.is(",") && before.is(",", "{", "(", "import"):
			spans = append(spans, span{t.start, after.end, ""})
		case before.is("{") && after.is("}"), before.is(",") && after.is("}", ")"):
			spans = append(spans, span{t.start, ts[last].end, ""})
		case before.is(",") && last == len(ts)-1 && len(spans) == 0:
			spans = append(spans, span{before.start, ts[last].end, ""})
		default:
			return nil, true
		}
	}
	return spans, false
}

// blankUnusedImports keeps a Go file compiling after some of its functions were cut.
func blankUnusedImports(src string) string {
	root := parseGo(src)
	used := map[string]bool{}
	for i, t := range root.tokens {
		used[t.text] = used[t.text] || root.tokens.at(i+1).is(".")
	}
	var spans []span
	for _, declaration := range root.find(imports) {
		for _, spec := range declaration.kids {
			path := spec.tokens.at(len(spec.tokens) - 1)
			if !path.isString() {
				continue
			}
			name := golang.GoPackageName(path.text[1:])
			if len(spec.tokens) > 1 {
				name = spec.tokens[0].text
			}
			if !used[name] && name != "." && name != "_" && len(splitWords(name)) == 1 {
				spans = append(spans, span{spec.start, path.start, "_ "})
			}
		}
	}
	return replace(src, spans)
}
