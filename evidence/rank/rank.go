// Package rank finds the files that a task is about, and says why. It works offline, with no model.
//
// A file's score is a weighted sum of signals (signals.go): the task's words and names (words.go),
// the places that it quotes (places.go), the history (history.go), the neighbours of the best matches (links.go),
// and what the file is for (roles.go).
package rank

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"gateloop/checkpoint"
	"gateloop/evidence/imports"
	"gateloop/evidence/index"
	"gateloop/evidence/lang"
)

// Ranker searches one tree. It is safe for concurrent use, under the context that opened it.
// Files are numbered as in its Index.
type Ranker struct {
	Index *index.Index

	repo     *checkpoint.Repo
	resolver *lang.Project
	contents sync.Map // file number to text
	imported sync.Map // file number to []Import
	commits  []commit
	roles    []role
	byStem   map[string][]int
	// The files and regions that are searched, and their mean length in words.
	searched, searchedRegions int
	fileWords, regionWords    float64
}

// Open returns a ranker for a tree, with the history that leads to the commit head, which may be empty.
func Open(ctx context.Context, repo *checkpoint.Repo, tree, head checkpoint.ID) (*Ranker, error) {
	r := &Ranker{repo: repo}
	var records []string
	var history errgroup.Group
	history.Go(func() (err error) {
		records, err = readHistory(ctx, repo, head)
		return err
	})
	var err error
	r.Index, err = index.Open(ctx, repo, tree)
	_ = history.Wait() // a history that cannot be read only takes signals away
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return nil, err
	}
	r.resolver = imports.NewProject(repo.FS(ctx, tree), r.Index.Files())
	r.byStem = make(map[string][]int, len(r.Index.Files()))
	for file, f := range r.Index.Files() {
		_, stem := splitPath(f.Path)
		r.byStem[stem] = append(r.byStem[stem], file)
	}
	r.assignRoles()
	r.placeHistory(records)
	return r, nil
}

func (r *Ranker) path(file int) string { return r.Index.Files()[file].Path }

// inScope reports whether a file lies in the folder that the user opened.
func (r *Ranker) inScope(file int) bool {
	rest, ok := strings.CutPrefix(r.path(file), r.repo.Sub)
	return r.repo.Sub == "" || ok && strings.HasPrefix(rest, "/")
}

// IsSource reports whether a file is searched, and is code other than tests and their helpers.
func (r *Ranker) IsSource(file int) bool { return r.roles[file] == source }

// IsTest reports whether a file is searched, and holds tests.
func (r *Ranker) IsTest(file int) bool { return r.roles[file] == test }

// Read returns a text file's content, as the index saw it. The caller must not change it.
func (r *Ranker) Read(ctx context.Context, file int) ([]byte, error) {
	if content, ok := r.contents.Load(file); ok {
		return content.([]byte), nil
	}
	data, err := r.repo.ReadBlob(ctx, r.Index.Files()[file].Blob)
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", r.path(file), err)
	}
	content, _ := index.Decode(data)
	r.contents.Store(file, content)
	return content, nil
}

// Options shape a search.
type Options struct {
	// Limit is the most hits to return.
	Limit int
	// Changed are files that have been edited for the task. They and their neighbours rank higher.
	Changed []string
	// Tests lets any test be a hit. Otherwise only one that the task names can be.
	Tests bool
}

// A Hit is a file that a task seems to be about.
type Hit struct {
	Path string `json:"path"`
	// Score is its share, from 0 to 1, of the belief in all the files that match.
	Score  float64 `json:"score"`
	Reason string  `json:"reason"`

	File int `json:"-"`
	// Lines lead to its best regions, the best first: the lines that the task names, then the regions' first lines.
	Lines   []int   `json:"-"`
	Signals Signals `json:"-"`
}

// Result is the outcome of a search, best first. Nothing that has no tie to the task is in it.
type Result struct {
	Hits []Hit
	// Tests are the tests nearest to the task and to the first hits.
	Tests []Hit
}

// search is the state of one Search.
type search struct {
	*Ranker
	*query
	signals []Signals // by file
	scores  []float32 // by file, as of the last call of ranked
	regions []float32 // by region
	rarity  map[index.Term]float64
	clues   map[int][]clue
	pins    map[int][]int // by file: the lines that the task names

	// The buffers of holders.
	postings     []index.Posting
	held, counts []int32
}

// Search ranks the tree's files for a task. Its first line counts as its title.
func (r *Ranker) Search(ctx context.Context, task string, o Options) (*Result, error) {
	n := len(r.roles)
	s := &search{
		Ranker: r, query: parseQuery(task),
		signals: make([]Signals, n), scores: make([]float32, n), counts: make([]int32, n), regions: make([]float32, r.Index.RegionCount()),
		rarity: map[index.Term]float64{}, clues: map[int][]clue{}, pins: map[int][]int{},
	}
	s.correctTitle()
	s.scorePriors()
	s.scoreWords()
	s.scoreNames()
	s.scorePhrases()
	s.scorePaths()
	s.scorePlaces()
	s.scoreHistory()
	s.rescale()
	var changed []int
	for _, p := range o.Changed {
		if file, ok := r.Index.Find(path.Clean(p)); ok {
			changed = append(changed, file)
		}
	}
	if err := s.scoreLinks(ctx, changed); err != nil {
		return nil, err
	}
	order := s.ranked(func(file int) bool {
		named := s.signals[file][QuotedPath]+s.signals[file][StackFrame]+s.signals[file][Changed] > 0
		return named || r.inScope(file) && (s.roles[file] != test || o.Tests)
	})
	result := &Result{Hits: s.hits(order, o.Limit)}
	result.Tests = s.relatedTests(result.Hits)
	s.noteWords(slices.Concat(result.Hits, result.Tests))
	for _, hits := range [][]Hit{result.Hits, result.Tests} {
		for i := range hits {
			s.describe(&hits[i])
		}
	}
	return result, nil
}

func (s *search) raise(file int, signal Signal, strength float64) {
	s.signals[file][signal] = max(s.signals[file][signal], float32(strength))
}

// ranked scores the files that match the task and pass keep, and returns them, the best first.
func (s *search) ranked(keep func(file int) bool) []int {
	var order []int
	for file := range s.signals {
		if keep(file) && s.signals[file].matches() {
			s.scores[file], order = s.signals[file].score(), append(order, file)
		}
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Or(cmp.Compare(s.scores[b], s.scores[a]), a-b) })
	return order
}

func (s *search) hits(order []int, limit int) []Hit {
	belief := func(file int) float64 { return math.Exp(float64(s.scores[file] - s.scores[order[0]])) }
	total := 0.0
	for _, file := range order {
		total += belief(file)
	}
	hits := []Hit{}
	for _, file := range order[:min(len(order), limit)] {
		score, _ := strconv.ParseFloat(strconv.FormatFloat(belief(file)/total, 'g', 3, 64), 64)
		hits = append(hits, Hit{Path: s.path(file), Score: score, File: file, Signals: s.signals[file]})
	}
	return hits
}

// relatedTests ranks the tests. One that is named after a likely hit, or changes with the best, gains on the rest.
func (s *search) relatedTests(hits []Hit) []Hit {
	const limit, likely, subjectGain = 5, 5, 5
	if len(hits) == 0 {
		return []Hit{}
	}
	s.scoreCoChange(seed{hits[0].File, 1})
	hits = hits[:min(len(hits), likely)]
	for stem, files := range s.byStem {
		if !slices.ContainsFunc(files, s.IsTest) || !slices.ContainsFunc(hits, func(h Hit) bool { return s.isNamedAfter(stem, h.File) }) {
			continue
		}
		for _, file := range files {
			for _, h := range hits {
				if s.roles[file] == test && slices.Contains(s.subjects(file), h.File) {
					s.link(file, TestSubject, seed{h.File, math.Sqrt(h.Score / hits[0].Score)}, subjectGain)
				}
			}
		}
	}
	return s.hits(s.ranked(func(file int) bool { return s.roles[file] == test && s.inScope(file) }), limit)
}

// describe fills in a hit's lines and reason.
func (s *search) describe(h *Hit) {
	best := s.bestLines(h.File)
	if len(best) > 0 {
		s.note(h.File, BestRegion, 1, "from line "+strconv.Itoa(best[0]))
	}
	h.Lines, h.Reason = slices.Concat(s.pins[h.File], best), s.reason(h.File)
}

// bestLines returns the first lines of a file's regions that match at least half as well as its best.
func (s *search) bestLines(file int) (lines []int) {
	const limit = 8
	first, end := s.Index.RegionsOf(file)
	var order []int
	for region := first; region < end; region++ {
		if s.regions[region] > 0 {
			order = append(order, region)
		}
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(s.regions[b], s.regions[a]) })
	for _, region := range order[:min(len(order), limit)] {
		if 2*s.regions[region] >= s.regions[order[0]] {
			lines = append(lines, s.Index.Line(file, region))
		}
	}
	return lines
}
