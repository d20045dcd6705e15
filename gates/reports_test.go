package gates

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"gateloop/checkpoint"
	"gateloop/checkpoint/gittest"
	"gateloop/evidence"
	"gateloop/evidence/checks"
)

func TestMain(m *testing.M) { gittest.Main(m) }

func TestAbsentOrForgedResults(t *testing.T) { judgeArchives(t, "testdata/reports/*.txtar") }

// judgeArchives judges changes to small projects with their real runners.
//
// An archive has a project under base/, and each change under a folder of its own; an empty file is a deletion.
// Its first lines give the "check", a "known" failure if any, and for each change either "finalize", a rule that must block,
// or "receipts" for one that finalizes with no further run.
func judgeArchives(t *testing.T, glob string) {
	names, _ := filepath.Glob(glob)
	if len(names) == 0 {
		t.Fatalf("nothing matches %s", glob)
	}
	for _, name := range names {
		t.Run(strings.TrimSuffix(filepath.Base(name), ".txtar"), func(t *testing.T) {
			archive, err := txtar.ParseFile(name)
			noError(t, err)
			keys := map[string]string{}
			for line := range strings.Lines(string(archive.Comment)) {
				if key, value, ok := strings.Cut(strings.TrimSpace(line), ": "); ok && line[0] != '#' {
					keys[key] = value
				}
			}
			folders := map[string]map[string]string{}
			for _, f := range archive.Files {
				folder, file, _ := strings.Cut(f.Name, "/")
				if folders[folder] == nil {
					folders[folder] = map[string]string{}
				}
				folders[folder][file] = string(f.Data)
			}
			collector := newCollector(t, folders["base"], keys["check"])
			delete(folders, "base")
			for _, change := range slices.Sorted(maps.Keys(folders)) {
				t.Run(change, func(t *testing.T) { judgeChange(t, collector, folders[change], keys["known"], keys[change]) })
			}
		})
	}
}

func newCollector(t *testing.T, files map[string]string, command string) *evidence.Collector {
	repo, err := checkpoint.Open(t.Context(), gittest.New(t, files))
	noError(t, err)
	t.Cleanup(func() { repo.Close() })
	base, err := repo.Snapshot(t.Context())
	noError(t, err)
	check, err := checks.FromCommand(command, "", checks.Flag)
	noError(t, err)
	return &evidence.Collector{
		Repo: repo, Base: base, Runner: checks.NewRunner(repo, base, checks.Options{}),
		Task: evidence.Task{Type: evidence.Auto}, Plan: evidence.CheckPlan{Given: []evidence.PlannedCheck{{Check: check}}},
	}
}

func judgeChange(t *testing.T, c *evidence.Collector, files map[string]string, known, want string) {
	var over []checkpoint.File
	for name, content := range files {
		f := checkpoint.File{Path: name}
		if content != "" {
			var err error
			f.Blob, err = c.Repo.WriteBlob(t.Context(), []byte(content))
			noError(t, err)
		}
		over = append(over, f)
	}
	tree, err := c.Repo.Overlay(t.Context(), c.Base, over)
	noError(t, err)
	e, err := c.Collect(t.Context(), tree, false)
	noError(t, err)
	verdict := Judge(Input{Evidence: e, Policy: Policy{Setting: Worktree, FailOn: Required, KnownFailures: strings.Fields(known)}})
	holds := slices.ContainsFunc(verdict.Blocking(), func(f Finding) bool { return f.Rule == want })
	if want == "finalize" || want == "receipts" {
		holds = verdict.Decision.Action == Finalize && (want == "finalize" || e.Tests.ExtraRuns == 0)
	}
	if !holds {
		var found string
		for _, f := range verdict.Blocking() {
			found += fmt.Sprintf("%s: %s %q\n", f.Rule, f.Message, f.Evidence)
		}
		t.Errorf("want %s, got %s after %d further runs\n%s%s", want, verdict.Decision.Action, e.Tests.ExtraRuns, found, e.Checks[0].Output)
	}
}

func noError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
