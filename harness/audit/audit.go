// Package audit checks a record: that its files are those that were sealed, and that its decisions follow from its evidence.
package audit

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"gateloop/harness/record"
	"gateloop/harness/runstate"
	"gateloop/trace"
	"gateloop/trace/chain"
)

// Request names a record.
type Request struct {
	// Name is a run's id in Repo, or the path of a copied record.
	Name string
	Repo string
	// Rerun also rebuilds the judged tree from Repo's commit, and runs the checks again.
	Rerun bool
	// Checks are commands of the run, given again for the secrets that its record has masked.
	Checks []string
	// Holdout is the folder of the run's holdout, unless the config names it.
	Holdout string
}

// Report is the result of an audit.
type Report struct {
	ID     string `json:"id"`
	Agrees bool   `json:"agrees"`
	// Difference is the first thing that does not agree.
	Difference string `json:"difference,omitempty"`
	// Outcome is how the record says that the run ended.
	Outcome   string `json:"outcome,omitempty"`
	Files     int    `json:"files"`
	Decisions int    `json:"decisions"`
	Rerun     bool   `json:"rerun"`
	// Notes say what the audit could not cover.
	Notes []string `json:"notes,omitempty"`
}

// difference is a way in which a record is not what it claims, as opposed to an audit that could not be made.
type difference struct{ error }

func differs(format string, args ...any) error { return difference{fmt.Errorf(format, args...)} }

// audit is one record under audit.
type audit struct {
	Report
	// run is its runs/ID folder. record has the rest, unless that folder was copied alone.
	run    string
	record trace.Record
	alone  bool
	state  runstate.State
	// withheld is what a fleet's worker kept out of it.
	withheld *record.Withheld
}

// Run audits a record. Its error is nil unless the audit could not be made.
func Run(ctx context.Context, req Request) (Report, error) {
	run, err := locate(ctx, req)
	if err != nil {
		return Report{}, err
	}
	return check(ctx, run, req)
}

// Folder audits the record whose runs/ID folder is run.
func Folder(ctx context.Context, run string) (Report, error) { return check(ctx, run, Request{}) }

func check(ctx context.Context, run string, req Request) (Report, error) {
	a := &audit{Report: Report{ID: filepath.Base(run)}, run: run}
	err := a.checkSeal()
	if err == nil {
		err = a.recompute()
	}
	if err == nil && req.Rerun {
		if err = a.rerun(ctx, req); err != nil && a.state.InitScript() != "" {
			err = fmt.Errorf("%w. The run's checks had the environment of its init_script, which audit does not run: set that in your shell first", err)
		}
	}
	if errors.As(err, new(difference)) {
		a.Difference = err.Error()
		return a.Report, nil
	}
	a.Agrees = err == nil
	return a.Report, err
}

// read reads a file of the run's folder. One that is missing or damaged is a difference.
func (a *audit) read(v any, name ...string) error {
	if err := trace.ReadJSON(filepath.Join(a.run, filepath.Join(name...)), v); errors.Is(err, fs.ErrNotExist) {
		return differs("%s is missing", path.Join(name...))
	} else if err != nil {
		return difference{err}
	}
	return nil
}

func (a *audit) checkSeal() error {
	var statement record.Statement
	if err := a.read(&statement, record.AttestationName); err != nil {
		if _, absent := os.Stat(filepath.Join(a.run, record.AttestationName)); absent != nil {
			return differs("%w: it was removed, or the run has not ended", err)
		}
		return err
	}
	sealed := statement.Predicate
	if err := trace.CheckID(sealed.RunID); err != nil {
		return differs("%s: %w", record.AttestationName, err)
	}
	if filepath.Base(filepath.Dir(a.run)) == "runs" && a.ID != sealed.RunID {
		return differs("%s is that of run %s", record.AttestationName, sealed.RunID)
	}
	a.ID, a.Outcome, a.Files = sealed.RunID, sealed.Outcome, len(sealed.Files)
	a.record = trace.Record{Dir: filepath.Dir(filepath.Dir(a.run)), ID: a.ID}
	if err := chain.Check(sealed.Seed(), sealed.Files); err != nil {
		return difference{err}
	}
	if err := a.compareFiles(sealed.Files); err != nil {
		return err
	}

	files := chain.Files{}
	for _, l := range sealed.Files {
		files[l.Path] = l.SHA256
	}
	want, err := trace.Marshal(sealed.Attest(files))
	if err != nil {
		return err
	}
	if have, _ := os.ReadFile(filepath.Join(a.run, record.AttestationName)); !slices.Equal(have, want) {
		return differs("%s has changed", record.AttestationName)
	}
	for _, patch := range []string{path.Join("runs", a.ID, "diff.patch"), path.Join("worktrees", a.ID, "diff.patch")} {
		if digest, ok := files[patch]; ok && digest != sealed.PatchSHA256 {
			return differs("%s is not the patch that the statement is about", patch)
		}
	}
	if _, here := files[path.Join("runs", a.ID, "diff.patch")]; !here {
		a.Notes = append(a.Notes, "The patch is not in this copy, so it was not checked against the statement.")
	}
	return a.checkBinding(sealed.Binding)
}

func (a *audit) compareFiles(links []chain.Link) error {
	files, err := record.Digests(a.record, a.run)
	if err != nil {
		return err
	}
	outside := func(name string) bool { return !strings.HasPrefix(name, "runs/") }
	inPlace := filepath.Clean(a.record.Run()) == filepath.Clean(a.run)
	if a.alone = !inPlace || !slices.ContainsFunc(slices.Collect(maps.Keys(files)), outside); a.alone {
		maps.DeleteFunc(files, func(name, _ string) bool { return outside(name) })
		links = slices.DeleteFunc(slices.Clone(links), func(l chain.Link) bool { return outside(l.Path) })
		a.Files = len(links)
		a.Notes = append(a.Notes, "Only the run's own folder is here. The reports and the trace beside it were not checked.")
	}
	if err := files.Compare(links); err != nil {
		return difference{err}
	}
	return nil
}

// checkBinding compares the statement with what the state and the summary say.
func (a *audit) checkBinding(sealed record.Binding) error {
	if err := a.read(&a.state, "state.json"); err != nil {
		return err
	}
	state, err := os.ReadFile(filepath.Join(a.run, "state.json"))
	if err != nil {
		return err
	}
	summaries := map[string]*record.Summary{"state.json": &a.state.Summary}
	if !a.alone {
		shown := new(record.Summary)
		if err := trace.ReadJSON(record.SummaryFile(a.record), shown); err != nil {
			return difference{err}
		}
		verdicts := func(s *record.Summary) []any { return []any{s.Decision, s.Findings, s.Iterations} }
		if !reflect.DeepEqual(verdicts(shown), verdicts(&a.state.Summary)) {
			return differs("orchestrator.json and state.json give different verdicts")
		}
		if a.withheld = shown.Withheld; a.withheld != nil {
			a.Notes = append(a.Notes, a.withheld.String()+" Those files were not checked.")
		}
		summaries["orchestrator.json"] = shown
	}
	for _, name := range slices.Sorted(maps.Keys(summaries)) {
		if binding, err := summaries[name].Bind(state); err != nil || binding != sealed {
			return differs("%s is not about the base, patch, config or outcome that the statement names", name)
		}
	}
	return nil
}
