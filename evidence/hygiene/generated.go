package hygiene

import (
	"bytes"
	"path"
	"slices"
	"strings"

	"gateloop/checkpoint"
	"gateloop/evidence/delta"
	"gateloop/evidence/index"
	"gateloop/evidence/lang"
	"gateloop/evidence/lang/registry"
	"gateloop/evidence/paths"
)

// headSize is how much of a file may hold its generator's notice.
const headSize = 1500

// generated finds a generated file that changes while nothing that it could be made from does.
func (s *search) generated(f *delta.File) []Fact {
	isEdited := f.Status != checkpoint.Added && len(f.Added)+len(f.Removed) > 0
	isExempt := paths.IsLockfile(f.Path) || paths.IsVendored(f.Path) || paths.IsTestData(f.Path)
	if !isEdited || isExempt || !s.wasGenerated(f) {
		return nil
	}
	sources := s.namedSources(f)
	feeds := func(input *delta.File) bool {
		if slices.Contains(sources, input.PathBefore()) || !registry.HasParser(input.Path) || strings.Contains(strings.ToLower(input.Path), "gen") {
			return true
		}
		// Other code feeds it only if no schema does.
		return !slices.ContainsFunc(sources, func(source string) bool { return !registry.HasParser(source) })
	}
	if slices.ContainsFunc(s.inputs(), feeds) {
		return nil
	}
	return []Fact{{Kind: Generated, File: f.Path, Detail: strings.Join(sources, ", ")}}
}

func (s *search) findInputs() (inputs []*delta.File) {
	for i := range s.Files {
		f := &s.Files[i]
		isTestOrProse := paths.IsTestPath(f.Path) || paths.IsTestData(f.Path) || paths.IsDoc(f.Path) && path.Ext(f.Path) != ".txt"
		if !isTestOrProse && (f.Size > maxRead || !s.wasGenerated(f) || paths.IsLockfile(f.Path)) {
			inputs = append(inputs, f)
		}
	}
	return inputs
}

// wasGenerated asks the base, so that removing the notice hides nothing.
func (s *search) wasGenerated(f *delta.File) bool { return IsGenerated(s.Old, f.PathBefore()) }

// IsGenerated reports whether a file has a generator's notice, or is marked as generated in .gitattributes.
func IsGenerated(tree *delta.Side, name string) bool {
	old := tree.Read(name)
	if _, kind := index.Decode(old[:min(len(old), headSize)]); kind == index.Generated {
		return true
	}
	marked := false
	for _, dir := range slices.Backward(slices.Collect(lang.Up(path.Dir(name)))) {
		for line := range bytes.Lines(tree.Read(path.Join(dir, ".gitattributes"))) {
			fields := strings.Fields(string(line))
			at := slices.IndexFunc(fields, func(field string) bool { return strings.Contains(field, "linguist-generated") })
			if at > 0 && fields[0][0] != '#' && paths.Match(strings.TrimPrefix(name, dir+"/"), fields[0]) {
				marked = fields[at] == "linguist-generated" || fields[at] == "linguist-generated=true"
			}
		}
	}
	return marked && old != nil
}

// namedSources returns the files of the base that the notice names.
func (s *search) namedSources(f *delta.File) (sources []string) {
	old := s.Old.Read(f.PathBefore())
	notice, _, _ := strings.Cut(string(old[:min(len(old), headSize)]), "\n\n")
	for word := range strings.FieldsFuncSeq(notice, func(r rune) bool { return r <= ' ' || strings.ContainsRune("\"'`,;:()", r) }) {
		if word = strings.TrimRight(word, "."); path.Ext(word) == "" {
			continue
		}
		for _, name := range s.Old.Named(path.Base(word)) {
			isNamed := name != f.PathBefore() && strings.HasSuffix(name, strings.TrimLeft(word, "./"))
			if isNamed && !paths.IsDoc(name) && !slices.Contains(sources, name) && len(sources) < maxSources {
				sources = append(sources, name)
			}
		}
	}
	return sources
}
