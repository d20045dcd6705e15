package rank

import (
	"path"
	"slices"
	"strings"

	"gateloop/evidence/index"
	"gateloop/evidence/lang/registry"
	"gateloop/evidence/paths"
)

// role is what a file is for.
type role uint8

const (
	passedOver role = iota
	source
	test
	prose
	other // settings, data, vendored code, and what tests lean on
)

// assignRoles gives each file its role, and measures what is searched.
func (r *Ranker) assignRoles() {
	files := r.Index.Files()
	testRegions := make([]int, len(files))
	index.Words([]byte("test"), func(_ []byte, term index.Term) {
		for _, p := range r.Index.Postings(nil, term.Defining()) {
			testRegions[p.File]++
		}
	})
	r.roles = make([]role, len(files))
	words := 0
	for file, f := range files {
		if r.Index.Kind(file) != index.Text {
			continue
		}
		first, end := r.Index.RegionsOf(file)
		code := paths.IsCode(f.Path)
		switch {
		case code && paths.IsTestPath(f.Path),
			// A runner can be told to collect any file.
			code && testRegions[file] >= max(3, (end-first)/4) && strings.Contains(path.Dir(f.Path), "test"):
			r.roles[file] = test
		case code && !paths.IsTestSupport(f.Path) && !paths.IsVendored(f.Path):
			r.roles[file] = source
		case paths.IsDoc(f.Path):
			r.roles[file] = prose
		default:
			r.roles[file] = other
		}
		r.searched, r.searchedRegions, words = r.searched+1, r.searchedRegions+end-first, words+r.Index.Words(file)
	}
	r.fileWords, r.regionWords = float64(words+1)/float64(r.searched+1), float64(words+1)/float64(r.searchedRegions+1)
}

// scorePriors sets what speaks for or against a file whatever its content.
// Most tasks are about source files; one whose title says otherwise lifts the handicap of that role.
func (s *search) scorePriors() {
	asked := map[role]bool{source: true}
	for _, w := range s.words {
		if w.inTitle {
			asked[roleNamed(w.text)] = true
		}
	}
	for file, f := range s.Index.Files() {
		if s.roles[file] == passedOver {
			continue
		}
		signals := &s.signals[file]
		if !asked[s.roles[file]] {
			signals[NotSource] = 1
		}
		if l := registry.Of(f.Path); l.Modules.ForwardsAll && l.StandsForFolder(f.Path) {
			signals[Facade] = 1
		}
		top, _, _ := strings.Cut(f.Path, "/")
		if s.roles[file] != prose && slices.Contains(asideFolders, top) || paths.IsVendored(f.Path) || paths.IsTestData(f.Path) {
			signals[Aside] = 1
		}
	}
}

var asideFolders = []string{"doc", "docs", "example", "examples", "samples", "bench", "benches", "benchmarks"}

func roleNamed(word string) role {
	switch word {
	case "docs", "readme", "changelog", "guide", "tutorial", "faq":
		return prose
	case "ci", "bump", "dockerfile", "makefile":
		return other
	}
	return source
}
