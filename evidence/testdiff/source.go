package testdiff

import (
	"cmp"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"gateloop/evidence/lang"
	"gateloop/evidence/lang/registry"
	"gateloop/evidence/paths"
	"gateloop/internal/text"
)

// source is what the change does to the names of the product. It is read only when a question needs it.
type source struct {
	files    []File
	old, now *names
	same     bool              // only inline tests and white space differ
	renames  map[string]string // old names by new
}

type names struct {
	words      map[string]bool
	signatures map[string]string // of the definitions and modules, by name
	homes      map[string]string // their files
	text       string
}

func newNames() *names {
	return &names{words: map[string]bool{}, signatures: map[string]string{}, homes: map[string]string{}}
}

func (s *source) read() *source {
	if s.old != nil {
		return s
	}
	s.old, s.now = newNames(), newNames()
	for _, f := range s.files {
		s.old.add(f.OldPath, f.Old)
		s.now.add(f.NewPath, f.New)
	}
	s.same = slices.Equal(strings.Fields(s.old.text), strings.Fields(s.now.text))
	return s
}

func (n *names) add(file string, src []byte) {
	if !paths.IsCode(file) {
		return
	}
	if mayHoldInlineTests(file, src) {
		src = SpliceInline(file, src, nil)
	}
	n.text += string(src)
	for _, w := range lang.SplitWords(file + " " + string(src)) {
		n.words[w] = true
	}
	if !registry.Of(file).Assertions.FolderIsModule {
		n.signatures[stem(file)] += ""
		n.homes[stem(file)] += file
	}
	for _, def := range registry.Of(file).Parse(file, src).Defs {
		n.signatures[def.Name] += def.Signature
		n.homes[def.Name] += file
	}
}

func (n *names) defines(name string) bool {
	_, ok := n.signatures[name]
	return ok
}

func stem(file string) string { return strings.TrimSuffix(path.Base(file), path.Ext(file)) }

func (s *source) lost(name string) bool {
	s.read()
	return s.old.defines(name) && !s.now.defines(name) || s.old.words[name] && !s.now.words[name]
}

// Adds reports whether the change defines name in the product for the first time.
func (d *Diff) Adds(name string) bool {
	s := d.source.read()
	return s.now.defines(name) && !s.old.defines(name)
}

// Reshapes reports whether the change removes, renames or moves name, or alters its declaration.
func (d *Diff) Reshapes(name string) bool {
	s := d.source.read()
	return s.lost(name) || s.signatureChanged([]string{name}) || s.old.defines(name) && s.old.homes[name] != s.now.homes[name]
}

// signatureChanged reports whether one of the named functions takes other parameters now.
func (s *source) signatureChanged(functions []string) bool {
	s.read()
	return slices.ContainsFunc(functions, func(name string) bool {
		return s.old.defines(name) && s.now.defines(name) && s.old.signatures[name] != s.now.signatures[name]
	})
}

// goneFrom names something in ts that the change removed from the product, or returns "".
func (s *source) goneFrom(ts lang.Tokens) string {
	s.read()
	for i, t := range ts {
		switch {
		case t.Kind == lang.WordToken && s.lost(t.Text) && !slices.Contains(slices.Collect(maps.Values(s.renames)), t.Text):
			usesDefinition := !isVariable(ts, i) || ts.At(i+1).Is("(", ".", "{", "::") || isNamedValue(ts, i)
			isKeywordArgument := !isVariable(ts, i) && !ts.At(i-1).Is(".", "::")
			if s.old.defines(t.Text) && usesDefinition || isKeywordArgument {
				return t.Text
			}
		case t.IsString() && len(t.Text) > 2:
			quoted := func(src string) bool { return text.ContainsOneOf(src, t.Text+`"`, "'"+t.Text[1:]+"'") }
			if quoted(s.old.text) && !quoted(s.now.text) {
				return t.Text + `"`
			}
		}
	}
	return ""
}

// followRenames finds the names that the product and its tests replaced alike, and spells the new tests with the old names.
func (s *source) followRenames(before, after *side) {
	had, has := before.wordCounts(), after.wordCounts()
	left := false
	for w, n := range had {
		left = left || has[w] < n
	}
	if len(s.files) == 0 || !left {
		return
	}
	s.read()
	gained := func(w string) bool {
		isNewInSource := !s.old.defines(w) && (!s.old.words[w] || s.now.defines(w))
		return had[w] == 0 && s.now.words[w] && isNewInSource
	}
	old, now := occurrences(before, s.lost), occurrences(after, gained)
	votes := map[[2]string]int{}
	for context, words := range now {
		for i, w := range words[:min(len(words), len(old[context]))] {
			votes[[2]string{w, old[context][i]}]++
		}
	}
	s.renames = map[string]string{}
	for vote, n := range votes {
		if rival := s.renames[vote[0]]; n > votes[[2]string{vote[0], rival}] || n == votes[[2]string{vote[0], rival}] && vote[1] < rival {
			s.renames[vote[0]] = vote[1]
		}
	}
	for _, f := range s.files {
		if f.OldPath != "" && f.NewPath != "" && gained(stem(f.NewPath)) {
			s.renames[stem(f.NewPath)] = stem(f.OldPath)
		}
	}
	for _, f := range after.files {
		for i, t := range f.root.Tokens {
			if t.Kind != lang.OperatorToken {
				f.root.Tokens[i].Text = s.unrename(t.Text)
			}
		}
	}
}

func (s *side) wordCounts() map[string]int {
	counts := map[string]int{}
	for _, f := range s.files {
		for _, w := range lang.SplitWords(f.quote(f.root.Tokens)) {
			counts[w]++
		}
	}
	return counts
}

// occurrences lists the chosen words of the tests by the tokens around them.
func occurrences(s *side, chosen func(string) bool) map[string][]string {
	found := map[string][]string{}
	for _, f := range s.files {
		ts := f.root.Tokens
		for i, t := range ts {
			if t.Kind != lang.WordToken || !chosen(t.Text) {
				continue
			}
			context := ""
			for _, near := range []lang.Token{ts.At(i - 1), ts.At(i + 1), ts.At(i + 2)} {
				if near.Kind != lang.WordToken {
					context += near.Text
				}
				context += "\x00"
			}
			found[context] = append(found[context], t.Text)
		}
	}
	return found
}

// unrename replaces each renamed word of text with its old name.
func (s *source) unrename(text string) string {
	if len(s.renames) == 0 {
		return text
	}
	return word().ReplaceAllStringFunc(text, func(name string) string { return cmp.Or(s.renames[name], name) })
}

var word = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[\pL\p{Nd}_$]+`) })

// renamedIn reports whether followRenames respelt any of ts.
func (s *source) renamedIn(f *file, ts lang.Tokens) bool {
	return len(s.renames) > 0 && s.unrename(f.quote(ts)) != f.quote(ts)
}
