// Package pack gathers what an agent should read for a task, within a budget of tokens.
package pack

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"gateloop/evidence/rank"
	"gateloop/internal/text"
)

// Request says what to pack.
type Request struct {
	Task string
	// Budget is the most tokens that the Markdown may take, as Tokens counts them.
	Budget int
	// Checks are the commands that will judge the work.
	Checks []string
	// Failures and Edits are the evidence of an earlier round. Their places are packed first.
	Failures, Edits []Place
	// Redact is applied to all text from the repository before it is counted. It may be nil.
	Redact func(string) string
}

// A Place is a line of a file, with what was said about it. Any field may be empty.
type Place struct {
	File    string
	Line    int
	Message string
}

// Pack is the context for a task.
type Pack struct {
	// Hits are the files that the task seems to be about, and Tests those that test them.
	Hits       []rank.Hit  `json:"relevantFiles"`
	Tests      []rank.Hit  `json:"tests"`
	Neighbours []Neighbour `json:"neighbors"`
	// Files are those whose code is in Markdown, sorted.
	Files []string `json:"packedFiles"`
	// Surface is the files where edits are expected, sorted.
	Surface  []string `json:"editSurface"`
	Tokens   int      `json:"tokens"`
	Markdown string   `json:"-"`
}

// maxHits is how many files a pack is built from.
const maxHits = 8

// The shares of the budget, in percent, that each part may take at first. Code then takes what is left.
const (
	listShare         = 15
	instructionsShare = 15
	codeShare         = 45
	testShare         = 12
	signatureShare    = 12
)

// packer is the state of one Build.
type packer struct {
	*rank.Ranker
	*page
	ctx     context.Context
	sources map[int]*source
	err     error // the first failure to read
}

// Build packs the context for a task from the ranker's tree.
func Build(ctx context.Context, r *rank.Ranker, req Request) (*Pack, error) {
	var edited []string
	for _, place := range req.Edits {
		edited = append(edited, place.File)
	}
	found, err := r.Search(ctx, req.query(), rank.Options{Limit: maxHits, Changed: edited})
	if err != nil {
		return nil, err
	}
	p := &packer{Ranker: r, page: newPage(req.Budget, req.Redact), ctx: ctx, sources: map[int]*source{}}
	result := &Pack{Hits: found.Hits, Tests: found.Tests}
	for _, hits := range [][]rank.Hit{result.Hits, result.Tests} {
		for i := range hits {
			hits[i].Reason = p.redact(hits[i].Reason)
		}
	}

	p.allow(listShare)
	p.addLists(found.Hits, req.Checks)
	p.allow(instructionsShare)
	p.addInstructions(found.Hits)
	p.allow(codeShare)
	code := slices.Concat(p.evidence(slices.Concat(req.Failures, req.Edits)), byWorth(found.Hits))
	p.addExcerpts(codeSection, code)
	p.allow(testShare)
	p.addExcerpts(testSection, byWorth(found.Tests[:min(len(found.Tests), 2)]))
	p.allow(signatureShare)
	likely := likelyOf(found.Hits)
	result.Neighbours = p.neighbours(likely)
	p.addSignatures(likely, result.Neighbours)
	p.allow(100)
	p.addExcerpts(codeSection, code)
	p.addSmallProject()
	if p.err != nil {
		return nil, p.err
	}

	result.Files, result.Surface = []string{}, surface(result)
	for file, s := range p.sources {
		if len(s.shown) > 0 {
			result.Files = append(result.Files, p.path(file))
		}
	}
	slices.Sort(result.Files)
	result.Markdown = p.String()
	result.Tokens = Tokens(result.Markdown)
	return result, nil
}

// query returns the task, followed by what the failures say.
func (req Request) query() string {
	const maxFailures, maxMessage = 10, 2000
	query := req.Task
	for _, f := range req.Failures[:min(len(req.Failures), maxFailures)] {
		query += fmt.Sprintf("\n\n%s:%d\n%s", f.File, f.Line, text.Clip(f.Message, maxMessage))
	}
	return query
}

// likelyOf returns the first few hits, down to those that the best outweighs by far.
func likelyOf(hits []rank.Hit) []rank.Hit {
	const limit, odds = 3, 20
	n := 0
	for n < min(len(hits), limit) && hits[n].Score*odds >= hits[0].Score {
		n++
	}
	return hits[:n]
}

func surface(p *Pack) []string {
	files := []string{}
	for _, h := range slices.Concat(p.Hits, p.Tests) {
		files = append(files, h.Path)
	}
	for _, n := range p.Neighbours {
		files = append(files, n.Path)
	}
	slices.Sort(files)
	return slices.Compact(files)
}

func (p *packer) path(file int) string { return p.Index.Files()[file].Path }

func (p *packer) addLists(hits []rank.Hit, checks []string) {
	for i, h := range hits {
		p.add(listSection, "", i, "- "+Code(h.Path)+": "+text.Markdown(h.Reason)+"\n")
		if i == 0 { // after the best hit, the checks matter most
			p.addChecks(checks)
		}
	}
	if len(hits) > 0 {
		return
	}
	p.addChecks(checks)
	p.add(listSection, "", 0, "No file matches the task's words. The repository's top level:\n\n")
	last := ""
	for _, f := range p.Index.Files() {
		if top := strings.SplitAfterN(f.Path, "/", 2)[0]; top != last {
			if last = top; !p.add(listSection, "", 0, "- "+Code(top)+"\n") {
				break
			}
		}
	}
}

func (p *packer) addChecks(checks []string) {
	for i, command := range checks {
		p.add(checkSection, "", i, "- "+Code(command)+"\n")
	}
}

// instructionFiles are where agent CLIs look for a repository's own instructions.
var instructionFiles = []string{"AGENTS.md", "CLAUDE.md", "GEMINI.md", ".cursorrules", ".github/copilot-instructions.md"}

// addInstructions adds the instructions of the root, and of each folder above a likely hit. They share the room evenly.
func (p *packer) addInstructions(hits []rank.Hit) {
	folders := []string{"."}
	for _, h := range likelyOf(hits) {
		for folder := path.Dir(h.Path); folder != "."; folder = path.Dir(folder) {
			folders = append(folders, folder)
		}
	}
	var files []int
	for _, folder := range folders {
		for _, name := range instructionFiles {
			file, ok := p.Index.Find(path.Join(folder, name))
			same := func(other int) bool { return p.Index.Files()[other].Blob == p.Index.Files()[file].Blob }
			if ok && !slices.ContainsFunc(files, same) {
				files = append(files, file)
			}
		}
	}
	slices.SortStableFunc(files, func(a, b int) int { return p.Index.Size(a) - p.Index.Size(b) })
	end := p.limit
	for i, file := range files {
		p.limit = p.used + (end-p.used)/(len(files)-i)
		if s := p.source(file); len(s.lines) > 0 {
			p.addExcerpt(instructionSection, s, span{1, len(s.lines)}, 1)
		}
	}
}
