package testdiff

import (
	"slices"
	"strings"

	"gateloop/evidence/lang"
)

// Backport returns the new test files as they could build on the base, by path: with the old names of
// what the change renamed, and without the tests, helpers and imports that need what it adds.
// Files that need no such edit are left out.
func (d *Diff) Backport() map[string][]byte {
	absent := map[string]bool{}
	needs := func(ts lang.Tokens) bool {
		return slices.ContainsFunc(ts, func(t lang.Token) bool { return t.Kind == lang.WordToken && (absent[t.Text] || d.Adds(t.Text)) })
	}
	cuts := map[*file][]lang.Span{}
	cut := func(f *file, n *lang.Node) {
		cuts[f] = append(cuts[f], lang.Span{Start: n.Start, End: n.End(), Text: f.Placeholder})
	}
	for _, f := range d.after.files {
		requires := slices.DeleteFunc(slices.Clone(f.setup), func(n *lang.Node) bool { return !n.Tokens.HasAny(f.Loaders) })
		for _, n := range append(f.root.Find(lang.OpImport), requires...) {
			if spans, whole := d.pruneImport(n); whole {
				cut(f, n)
				for _, t := range n.Tokens {
					isName := t.Kind == lang.WordToken && !t.Declaration && !t.In(f.ImportWords)
					absent[t.Text] = absent[t.Text] || isName && !d.source.old.words[t.Text]
				}
			} else {
				cuts[f] = append(cuts[f], spans...)
			}
		}
	}
	dropped := map[*lang.Node]bool{}
	for more := true; more; {
		more = false
		drop := func(f *file, n *lang.Node, names lang.Tokens) {
			if !dropped[n] && !f.docs && needs(n.Tokens) {
				dropped[n], more = true, true
				cut(f, n)
				for _, t := range names {
					absent[t.Text] = t.Kind == lang.WordToken && !t.Declaration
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
				if !n.Tokens.HasAny(f.Loaders) {
					drop(f, n, n.Tokens[:max(0, n.Tokens.Index("="))])
				}
			}
		}
	}
	ported := map[string][]byte{}
	for _, f := range d.after.files {
		if f.docs {
			continue
		}
		src := d.source.unrename(lang.Replace(f.src, cuts[f]))
		if f.Tidy != nil {
			src = f.Tidy(src)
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
		return u.body != nil && !slices.ContainsFunc(u.body.Tokens, func(t lang.Token) bool { return t.Kind == lang.WordToken && d.Adds(t.Text) })
	})
}

// pruneImport cuts the added names out of an import's list, or says that the whole import must go.
func (d *Diff) pruneImport(n *lang.Node) (spans []lang.Span, whole bool) {
	ts := n.Tokens
	for i, t := range ts {
		if t.IsString() && strings.HasPrefix(t.Text, `".`) && d.Adds(stem(t.Text)) {
			return nil, true
		}
		if t.Kind != lang.WordToken || !d.Adds(t.Text) {
			continue
		}
		last := i
		if ts.At(i + 1).Is("as") {
			last = min(i+2, len(ts)-1)
		}
		switch before, after := ts.At(i-1), ts.At(last+1); {
		case after.Is(",") && before.Is(",", "{", "(", "import"):
			spans = append(spans, lang.Span{Start: t.Start, End: after.End})
		case before.Is("{") && after.Is("}"), before.Is(",") && after.Is("}", ")"):
			spans = append(spans, lang.Span{Start: t.Start, End: ts[last].End})
		case before.Is(",") && last == len(ts)-1 && len(spans) == 0:
			spans = append(spans, lang.Span{Start: before.Start, End: ts[last].End})
		default:
			return nil, true
		}
	}
	return spans, false
}
