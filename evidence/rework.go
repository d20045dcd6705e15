package evidence

import (
	"context"
	"io/fs"
	"slices"
	"strings"

	"gateloop/checkpoint"
	"gateloop/evidence/checks"
	"gateloop/evidence/paths"
)

// Rework is what must change, and what must stay, in work that was sent back.
type Rework struct {
	// From is the tree that was sent back.
	From checkpoint.ID `json:"from"`
	// Files are those whose edits must be made anew.
	Files []string `json:"files,omitempty"`
	// Tests has the IDs of those that the work had added, if it had been accepted.
	Tests []string `json:"tests,omitempty"`
}

// AddedTests returns the IDs of the passing tests that the base lacks.
func (e *Evidence) AddedTests() (ids []string) {
	for _, run := range e.Checks {
		for _, r := range e.Results(run) {
			if run.Reported && r.Before.ID == "" && r.Now.Status == checks.Passed {
				ids = append(ids, r.Now.ID)
			}
		}
	}
	return ids
}

// IsLostIn reports whether e, on a later tree, has nothing of the accepted work: none of its tests, and no line of its source.
// A renaming keeps some of the lines, and another way to the same end keeps the tests.
func (w *Rework) IsLostIn(ctx context.Context, repo *checkpoint.Repo, e *Evidence) (bool, error) {
	if w == nil || len(w.Tests) == 0 || e.Partial() || e.failsAnew() {
		return false, nil
	}
	now := e.AddedTests()
	if slices.ContainsFunc(w.Tests, func(id string) bool { return slices.Contains(now, id) }) {
		return false, nil
	}
	changes, err := repo.Diff(ctx, e.Base, w.From)
	if err != nil {
		return false, err
	}
	files := slices.Concat(PathsOf(changes), e.Paths())
	base, left := sourceLines(repo.FS(ctx, e.Base), files), sourceLines(repo.FS(ctx, e.Tree), files)
	added := 0
	for line := range sourceLines(repo.FS(ctx, w.From), files) {
		if !base[line] && left[line] {
			return false, nil
		} else if !base[line] {
			added++
		}
	}
	return added > 0, nil
}

func sourceLines(tree fs.FS, files []string) map[string]bool {
	lines := map[string]bool{}
	for _, file := range files {
		if !paths.IsSource(file) {
			continue
		}
		data, _ := fs.ReadFile(tree, file) // one tree or another may lack it
		for line := range strings.Lines(string(data)) {
			if len(strings.Fields(line)) > 2 { // any file may have a shorter one, such as its package's name
				lines[strings.TrimSpace(line)] = true
			}
		}
	}
	return lines
}
