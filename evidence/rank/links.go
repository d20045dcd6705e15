package rank

import (
	"bytes"
	"context"
	"math"
	"path"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"gateloop/evidence/index"
	"gateloop/evidence/lang/registry"
	"gateloop/internal/text"
)

// How many of the best files so far pass credit on to their neighbours.
const (
	sourceSeeds  = 3
	testSeeds    = 10
	changedSeeds = 8
)

// seed is a file that is thought to matter, with how firmly, up to 1.
type seed struct {
	file   int
	weight float64
}

// link credits a file for its tie to a seed. Its strongest tie counts.
func (s *search) link(file int, signal Signal, from seed, strength float64) {
	s.raise(file, signal, from.weight*strength)
	s.note(file, signal, from.weight*strength, s.path(from.file))
}

// scoreLinks scores the neighbours of the files that match best, and of those already changed.
func (s *search) scoreLinks(ctx context.Context, changed []int) error {
	sources, tests := s.seeds(source, sourceSeeds), s.seeds(test, testSeeds)
	for _, from := range tests {
		s.scoreCoChange(from)
	}
	for i, file := range changed {
		if s.signals[file][Changed] = 1; i < changedSeeds {
			s.scoreCoChange(seed{file, 2})
			sources = append(sources, seed{file, 1})
		}
	}
	s.scoreSubjects(tests)
	all := make([][]Import, len(sources))
	var parsing errgroup.Group
	for i, from := range sources {
		parsing.Go(func() (err error) {
			all[i], err = s.Imports(ctx, from.file)
			return err
		})
	}
	if err := parsing.Wait(); err != nil {
		return err
	}
	for i, from := range sources {
		imported := all[i]
		for _, to := range imported {
			// An import says more when the file has few, and when it takes something that the task speaks of.
			rarity := 0.0
			index.Words([]byte(strings.Join(to.Names, " ")), func(_ []byte, term index.Term) { rarity = max(rarity, s.rarity[term]) })
			s.link(to.File, Imported, from, (1/math.Sqrt(float64(len(imported)))+math.Log1p(rarity)/2)/2)
		}
	}
	return nil
}

// seeds returns the best files of a role so far.
func (s *search) seeds(of role, limit int) []seed {
	var seeds []seed
	order := s.ranked(func(file int) bool { return s.roles[file] == of && s.inScope(file) })
	for _, file := range order[:min(len(order), limit)] {
		seeds = append(seeds, seed{file, math.Exp(float64(s.scores[file]-s.scores[order[0]]) / 2)})
	}
	return seeds
}

// scoreSubjects scores the source files that the best tests are named after.
func (s *search) scoreSubjects(tests []seed) {
	for _, from := range tests {
		for _, file := range s.subjects(from.file) {
			s.link(file, TestSubject, from, 1)
		}
	}
}

// subjects returns the source files that a test is named after: of several, those whose folders are most like its own.
func (r *Ranker) subjects(test int) []int {
	_, stem := splitPath(r.path(test))
	stem = subjectStem(stem)
	best := leaders{score: math.MinInt}
	for _, file := range slices.Concat(r.byStem[stem], r.byStem["_"+stem]) {
		if r.roles[file] != source {
			continue
		}
		likeness := 0
		for folder := range strings.SplitSeq(path.Dir(r.path(file)), "/") {
			if likeness--; strings.Contains("/"+r.path(test), "/"+folder+"/") {
				likeness += 3
			}
		}
		best.add(file, likeness)
	}
	return best.files
}

// isNamedAfter reports whether a test with this stem could be named after a file.
func (r *Ranker) isNamedAfter(stem string, file int) bool {
	_, name := splitPath(r.path(file))
	name = strings.TrimPrefix(name, "_")
	return strings.Contains(stem, name) && subjectStem(stem) == name
}

// subjectStem returns a test's name without the part that marks it as one.
func subjectStem(stem string) string {
	for _, prefix := range []string{"test_", "unittest_", "Test"} {
		stem = strings.TrimPrefix(stem, prefix)
	}
	for _, suffix := range []string{"_test", "_tests", "_spec", ".test", ".spec", "-test", "Test", "Tests"} {
		stem = strings.TrimSuffix(stem, suffix)
	}
	return stem
}

// An Import is a file of the tree that another takes names from.
type Import struct {
	File  int
	Names []string
}

// Imports returns what a file imports at its top. Only that part is parsed, which takes a small share of the time.
func (r *Ranker) Imports(ctx context.Context, file int) ([]Import, error) {
	from := r.path(file)
	if !registry.HasParser(from) {
		return nil, nil
	}
	if imported, ok := r.imported.Load(file); ok {
		return imported.([]Import), nil
	}
	content, err := r.Read(ctx, file)
	if err != nil {
		return nil, err
	}
	var imported []Import
	for _, imp := range registry.Of(from).Parse(from, preamble(content)).Imports {
		for _, target := range r.resolver.Resolve(from, imp) {
			to, ok := r.Index.Find(target)
			if !ok || r.roles[to] == passedOver {
				continue
			}
			i := slices.IndexFunc(imported, func(known Import) bool { return known.File == to })
			if i < 0 {
				i, imported = len(imported), append(imported, Import{File: to})
			}
			imported[i].Names = append(imported[i].Names, imp.Names...)
		}
	}
	r.imported.Store(file, imported)
	return imported, nil
}

// preamble returns the start of a source file, up to the first definition that follows its last import.
func preamble(content []byte) []byte {
	const maxPreamble = 16 << 10
	end, offset, open := 0, 0, false
	index.Regions(content[:min(len(content), maxPreamble)], func(r index.Region) {
		offset += len(r.Text)
		open = open && len(r.Defs) == 0
		for line := range bytes.Lines(r.Text) {
			word, _, _ := bytes.Cut(line, []byte(" "))
			switch string(word) {
			case "import", "from", "use", "mod":
				open = true
			case "export", "pub", "const", "var", "let":
				open = open || text.ContainsOneOf(string(line), " from ", " use ", " mod ", "require(")
			}
		}
		if open {
			end = offset
		}
	})
	return content[:end]
}
