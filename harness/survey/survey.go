// Package survey says what a working tree's change touches, and runs nothing: the use cases behind `impact` and `tests`.
package survey

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"gateloop/checkpoint"
	"gateloop/evidence"
	"gateloop/evidence/checks"
	"gateloop/evidence/delta"
	"gateloop/evidence/impact"
	"gateloop/harness/config"
	"gateloop/harness/judge"
	"gateloop/internal/fspath"
	"gateloop/internal/text"
	"gateloop/trace"
)

// Request says what to look at.
type Request struct {
	Repo string
	// Base is a ref; empty means the default branch. The config is read from its merge base.
	Base string
	// For names files or folders, from Repo or from the repository's root, to take as changed in place of the change.
	For []string
	// Diff takes the change as well as For.
	Diff bool
}

// ImpactReport is the answer of `impact`.
type ImpactReport struct {
	SchemaVersion int `json:"schemaVersion"`
	// Base is empty if only named paths were looked at.
	Base string `json:"base"`
	impact.Facts
	// Commands run the related tests, from the repository's root.
	Commands []string `json:"commands"`

	all []string
}

// Markdown returns the report as impact.md has it.
func (r ImpactReport) Markdown() string { return r.Facts.Markdown(r.Commands) }

// TestsReport is the answer of `tests`.
type TestsReport struct {
	SchemaVersion int           `json:"schemaVersion"`
	Base          string        `json:"base"`
	Files         []string      `json:"files"`
	Tests         []impact.Test `json:"tests"`
	// Partial means that the search stopped at its limit.
	Partial bool `json:"partial,omitempty"`
	// Commands run Tests, for quick feedback. Checks are all that must pass before the work can be finalized.
	Commands []string `json:"commands"`
	Checks   []string `json:"checks"`
}

// Tests returns the tests that bear on the change, or on the named paths.
func Tests(ctx context.Context, req Request) (TestsReport, error) {
	r, err := Impact(ctx, req)
	return r.TestsReport(), err
}

// TestsReport returns the part of r that is about tests.
func (r ImpactReport) TestsReport() TestsReport {
	return TestsReport{r.SchemaVersion, r.Base, r.ChangedFiles, r.Tests, r.Partial, r.Commands, r.all}
}

// Impact returns the impact of the working tree's change, commits and uncommitted edits alike, or of the named paths.
func Impact(ctx context.Context, req Request) (ImpactReport, error) {
	var none ImpactReport
	repo, err := checkpoint.Open(ctx, req.Repo)
	if err != nil {
		return none, err
	}
	defer repo.Close()
	var base checkpoint.Base
	var finding errgroup.Group // git looks for the base while the disk is scanned
	if len(req.For) == 0 || req.Diff {
		finding.Go(func() (err error) {
			base, err = repo.MergeBase(ctx, req.Base)
			return err
		})
	}
	tree, err := repo.Snapshot(ctx)
	if baseErr := finding.Wait(); err != nil {
		return none, fmt.Errorf("read the working tree: %w", err)
	} else if baseErr != nil {
		return none, baseErr
	}
	base.Tree = cmp.Or(base.Tree, tree)
	cfg, err := config.LoadFrom(repo.FS(ctx, base.Tree), repo.Root)
	if err != nil {
		return none, err
	}
	return Between(ctx, repo, base, tree, cfg, req.For)
}

// Between returns the impact of the change from base to tree, and of the named paths, with the checks of cfg.
func Between(ctx context.Context, repo *checkpoint.Repo, base checkpoint.Base, tree checkpoint.ID, cfg config.Config, named []string) (ImpactReport, error) {
	report := ImpactReport{SchemaVersion: trace.SchemaVersion, all: []string{}}
	changes, err := repo.Diff(ctx, base.Tree, tree)
	if err != nil {
		return report, fmt.Errorf("compare with the base: %w", err)
	}
	if changes, err = addNamed(ctx, repo, tree, changes, named); err != nil {
		return report, err
	}
	d, err := delta.Open(ctx, repo, base.Tree, tree, changes)
	if err != nil {
		return report, err
	}
	if report.Facts, err = impact.Analyze(d); err != nil {
		return report, err
	}
	list, err := checksFor(ctx, repo, cfg, base.Tree, tree, slices.Concat(evidence.PathsOf(changes), report.TestFiles()))
	for _, check := range list {
		report.all = append(report.all, check.Name)
	}
	report.Base, report.Commands = base.Ref, checks.CommandLines(repo.FS(ctx, tree), list, report.TestFiles())
	return report, err
}

// checksFor returns the checks that the gate would run: the base's or, if it has none, those that the change adds.
func checksFor(ctx context.Context, repo *checkpoint.Repo, cfg config.Config, base, tree checkpoint.ID, changed []string) ([]checks.Check, error) {
	plan, err := judge.CheckPlan(cfg)
	if err != nil {
		return nil, err
	}
	if list := plan.For(repo.FS(ctx, base), repo.Sub, changed); len(list) > 0 {
		return list, nil
	}
	return checks.Detect(repo.FS(ctx, tree), repo.Sub, changed), nil
}

// addNamed adds a change of no lines for each file that the names stand for.
func addNamed(ctx context.Context, repo *checkpoint.Repo, tree checkpoint.ID, changes []checkpoint.Change, names []string) ([]checkpoint.Change, error) {
	if len(names) == 0 {
		return changes, nil
	}
	files, err := repo.Files(ctx, tree)
	if err != nil {
		return nil, err
	}
	listed := map[string]bool{}
	for _, change := range changes {
		listed[change.Path] = true
	}
	for _, name := range names {
		matches := filesAt(files, placeOf(repo, path.Join(repo.Sub, name), name))
		if len(matches) == 0 && !filepath.IsAbs(name) {
			matches = filesAt(files, path.Clean(name))
		}
		if len(matches) == 0 {
			return nil, noSuchFile(files, name)
		}
		for _, f := range matches {
			if !listed[f.Path] {
				listed[f.Path] = true
				same := checkpoint.Change{Path: f.Path, Status: checkpoint.Modified, Old: f.Blob, New: f.Blob, OldMode: f.Mode, NewMode: f.Mode}
				changes = append(changes, same)
			}
		}
	}
	slices.SortFunc(changes, func(a, b checkpoint.Change) int { return strings.Compare(a.Path, b.Path) })
	return changes, nil
}

// placeOf returns relative, or else the place in the repository of an absolute name.
func placeOf(repo *checkpoint.Repo, relative, name string) string {
	if !filepath.IsAbs(name) {
		return relative
	}
	inside, _ := filepath.Rel(repo.Root, fspath.ResolveFolder(name))
	return inside
}

func filesAt(files []checkpoint.File, place string) (found []checkpoint.File) {
	for _, f := range files {
		if place == "." || f.Path == place || strings.HasPrefix(f.Path, place+"/") {
			found = append(found, f)
		}
	}
	return found
}

func noSuchFile(files []checkpoint.File, name string) error {
	hint := "name a file or folder that git does not ignore"
	if near := text.Nearest(name, checkpoint.Paths(files)); near != "" {
		hint = fmt.Sprintf("did you mean %q?", near)
	}
	return fmt.Errorf("--for: the working tree has no %q; %s", name, hint)
}
