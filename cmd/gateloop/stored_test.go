package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"gateloop/checkpoint/gittest"
	"gateloop/harness/runs"
	"gateloop/trace"
)

// TestStoredRecordsStillOpen opens and audits the records that each format version left, which are never rewritten.
func TestStoredRecordsStillOpen(t *testing.T) {
	versions := must(filepath.Glob("../../testdata/records/v*"))
	if len(versions) != trace.SchemaVersion {
		t.Fatalf("there are records of %d format versions, and the format is at %d", len(versions), trace.SchemaVersion)
	}
	for _, version := range versions {
		repo := gittest.New(t, map[string]string{"a": ""})
		if err := os.CopyFS(filepath.Join(repo, trace.ContextDir), os.DirFS(version)); err != nil {
			t.Fatal(err)
		}
		runs := must(runs.List(t.Context(), repo, true))
		if len(runs) == 0 {
			t.Errorf("%s has no run", version)
		}
		for _, run := range runs {
			for _, args := range [][]string{{"audit"}, {"show"}, {"show", "--html"}, {"resume"}} {
				cmd := exec.Command("gateloop", append(args, run.ID)...)
				cmd.Dir = repo
				if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(strings.ToLower(string(out)), "finalize") {
					t.Errorf("%s: %v %s: %v\n%.500s", version, args, run.ID, err, out)
				}
			}
		}
	}
}
