package strength_test

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/tools/txtar"

	"gateloop/checkpoint"
	"gateloop/checkpoint/gittest"
	"gateloop/evidence"
	"gateloop/evidence/checks"
	"gateloop/evidence/deps"
	"gateloop/evidence/strength"
	"gateloop/executor/proc"
)

func TestMain(m *testing.M) { gittest.Main(m) }

func TestHolds(t *testing.T) { eachArchive(t, "testdata") }

func TestBrokenCodeWritesOnlyItsOwnFolders(t *testing.T) {
	if _, err := proc.Confinement(); err != nil {
		t.Skip("code is broken only where checks are confined:", err)
	}
	t.Parallel()
	shared := t.TempDir()
	gittest.Write(t, shared, map[string]string{"precious": "the user's"})
	archive := txtar.Parse(fmt.Appendf(nil, `-- go.mod --
module m
-- + job.go --
package m

func jobName(id string) string { return "job-" + id }
-- + job_test.go --
package m

import ("os"; "testing")

func TestClean(t *testing.T) { os.RemoveAll(%q + jobName("7")) }
`, shared+"/"))
	facts := gather(t, archive, map[string]string{"allow_write": shared})
	if _, err := os.Stat(filepath.Join(shared, "precious")); err != nil || facts.Count(strength.Unnoticed) != 1 {
		t.Errorf("%v: %s", err, facts)
	}
}

// eachArchive judges the change in each archive of a folder, which is its files whose names begin with "+ ".
//
// The change's comments say what is expected of the code that begins on their line: "is:HOLD" of every changed function, and
// "branch:HOLD" of some branches, with a "!" for each that decides a result. The archive's comment may give a "check:", a "type:",
// a test that is "proving:", and text that "untried:" must hold.
func eachArchive(t *testing.T, folder string) {
	if _, err := proc.Confinement(); err != nil {
		t.Skip("code is broken only where checks are confined:", err)
	}
	names, _ := filepath.Glob(filepath.Join(folder, "*.txtar"))
	if len(names) == 0 {
		t.Fatal("there are no archives")
	}
	for _, name := range names {
		t.Run(strings.TrimSuffix(filepath.Base(name), ".txtar"), func(t *testing.T) {
			t.Parallel()
			archive := must(txtar.ParseFile(name))
			settings := map[string]string{}
			for line := range strings.Lines(string(archive.Comment)) {
				key, value, _ := strings.Cut(strings.TrimSpace(line), ": ")
				settings[key] = value
			}
			facts, want := gather(t, archive, settings), expected(archive)
			got := found(facts, want)
			for _, fact := range slices.Concat(want, got) {
				if !slices.Contains(got, fact) {
					t.Error("missing:", fact)
				} else if !slices.Contains(want, fact) {
					t.Error("unexpected:", fact)
				}
			}
			var proving []string
			for _, w := range facts.Proving {
				proving = append(proving, w.Name)
			}
			if strings.Join(proving, " ") != settings["proving"] || !strings.Contains(facts.Untried, settings["untried"]) || t.Failed() {
				t.Errorf("proving: %v; %s", proving, facts)
			}
		})
	}
}

func gather(t *testing.T, archive *txtar.Archive, settings map[string]string) strength.Facts {
	before, after := map[string]string{}, map[string]string{}
	for _, f := range archive.Files {
		if name, isChange := strings.CutPrefix(f.Name, "+ "); isChange {
			after[name] = string(f.Data)
		} else {
			before[name] = string(f.Data)
		}
	}
	dir, ctx := gittest.New(t, before), t.Context()
	gittest.Write(t, dir, after)
	repo := must(checkpoint.Open(ctx, dir))
	defer repo.Close()
	base := must(repo.TreeOf(ctx, repo.Head))
	c := evidence.Collector{
		Repo: repo, Base: base, Runner: checks.NewRunner(repo, base, checks.Options{}), StrengthBudget: 10 * time.Hour,
		Task: evidence.Task{Type: evidence.TaskType(cmp.Or(settings["type"], "auto"))},
	}
	if folder := settings["allow_write"]; folder != "" {
		c.Runner = checks.NewRunner(repo, base, checks.Options{Deps: deps.Options{AllowWrite: []string{folder}}})
	}
	if settings["check"] != "" {
		c.Plan.Given = []evidence.PlannedCheck{{Check: must(checks.FromCommand(settings["check"], "", checks.Config))}}
	}
	e := must(c.Collect(ctx, must(repo.Snapshot(ctx)), false))
	if len(e.Blind) > 0 || len(e.Checks) == 0 || e.Checks[0].Status != checks.Pass {
		t.Fatalf("%+v\n%+v", e.Blind, e.Checks)
	}
	return e.Strength
}

func expected(archive *txtar.Archive) (want []string) {
	for _, f := range archive.Files {
		for i, line := range strings.Split(string(f.Data), "\n") {
			for _, note := range regexp.MustCompile(`\b(is|branch):[a-z!-]+`).FindAllString(line, -1) {
				want = append(want, fmt.Sprintf("%s:%d %s", strings.TrimPrefix(f.Name, "+ "), i+1, note))
			}
		}
	}
	return want
}

func found(facts strength.Facts, want []string) (got []string) {
	for _, fn := range facts.Functions {
		if got = append(got, fmt.Sprintf("%s:%d is:%s", fn.File, fn.Line, fn.Hold)); fn.Excused {
			got[len(got)-1] += "-excused"
		}
		for _, b := range fn.Branches {
			place := fmt.Sprintf("%s:%d branch:", fn.File, b.Line)
			if b.DecidesResult {
				got = append(got, place+string(b.Hold)+"!")
			} else if slices.ContainsFunc(want, func(w string) bool { return strings.HasPrefix(w, place) }) {
				got = append(got, place+string(b.Hold))
			}
		}
	}
	return got
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
