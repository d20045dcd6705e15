package main

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gateloop/checkpoint/gittest"
	"gateloop/gates"
	"gateloop/harness"
	"gateloop/harness/audit"
	"gateloop/harness/config"
	"gateloop/harness/loop"
	"gateloop/harness/record"
	"gateloop/trace"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// TestAudit takes a run that ended on a red check, and alters its record in every way.
func TestAudit(t *testing.T) {
	repo := gittest.New(t, map[string]string{"n.sh": "1\n"})
	sum, err := loop.Orchestrate(t.Context(), harness.Request{Task: "task", Repo: repo, Options: config.Options{
		ExecutorCommand: `sh -c "echo 1$GATELOOP_ITERATION > n.sh; echo said $GATELOOP_ITERATION"`,
		Checks:          []config.Check{{Command: "grep -qx 1 n.sh"}}, MaxLoops: new(2),
	}}, nil)
	if err != nil || sum.Decision.Action != gates.Review {
		t.Fatal(sum, err)
	}
	rec := trace.NewStore(repo).Record("task")
	pristine := map[string][]byte{}
	var files []string
	_ = filepath.WalkDir(rec.Dir, func(path string, d fs.DirEntry, _ error) error {
		if d.Type().IsRegular() && strings.Contains(strings.TrimPrefix(path, rec.Dir), "task") && filepath.Ext(path) != ".lock" {
			files, pristine[path] = append(files, path), must(os.ReadFile(path))
		}
		return nil
	})
	write := func(path string, data []byte) {
		if err := os.WriteFile(path, data, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	// check audits the record as it is now, and restores it.
	check := func(what string, rerun bool, want string) audit.Report {
		t.Helper()
		r := must(audit.Run(t.Context(), audit.Request{Name: "task", Repo: repo, Rerun: rerun}))
		if r.Agrees != (want == "agrees") || !r.Agrees && !strings.Contains(r.Difference, want) {
			t.Errorf("%s: got %+v, want %q", what, r, want)
		}
		for path, data := range pristine {
			if have, err := os.ReadFile(path); err != nil || !bytes.Equal(have, data) {
				write(path, data)
			}
		}
		return r
	}
	if r := check("untouched", true, "agrees"); r.Decisions != 2 || r.Files != len(files)-1 || !r.Rerun {
		t.Errorf("got %+v for %d files", r, len(files))
	}

	for _, path := range files {
		write(path, append(bytes.Clone(pristine[path]), ' '))
		check("changed "+path, false, filepath.Base(path))
		_ = os.Remove(path)
		check("removed "+path, false, filepath.Base(path))
		if twin := strings.Replace(path, "/001/", "/002/", 1); !bytes.Equal(pristine[path], pristine[twin]) {
			write(path, pristine[twin])
			write(twin, pristine[path])
			check("swapped "+path, false, filepath.Base(path))
		}
	}
	write(rec.Run("extra"), nil)
	check("added", false, "extra has been added")
	_ = os.Remove(rec.Run("extra"))

	// forge rewrites every file, and seals the record again, as one who knows the format would.
	forge := func(pairs ...string) {
		for _, path := range files {
			write(path, []byte(strings.NewReplacer(pairs...).Replace(string(pristine[path]))))
		}
		if err := must(record.Load(trace.NewStore(repo), rec)).Seal(rec); err != nil {
			t.Fatal(err)
		}
	}
	forge(`"require-human-review"`, `"finalize"`)
	check("forged decision", false, "says finalize, but the evidence gives require-human-review")
	forge(`"require-human-review"`, `"finalize"`, gates.Identity(), "0-other", `"blocking": true`, `"blocking": false`)
	check("forged decision and rules", false, "does not block as its level says")
	forge(`"patchSha256"`, `"workflow": {"gated": false}, "patchSha256"`)
	check("forged as ungated", false, "the gate was off")
	forge(gates.Identity(), "0-other")
	if r := check("other rules", false, "agrees"); len(r.Notes) != 1 || !strings.Contains(r.Notes[0], "stored findings") {
		t.Errorf("the notes are %q", r.Notes)
	}
	// Forged evidence that agrees with itself shows only when the checks run again.
	forge("grep -qx 1 n.sh", "grep -q 1 n.sh")
	forged := must(audit.Run(t.Context(), audit.Request{Name: "task", Repo: repo, Rerun: true}))
	if forged.Agrees {
		t.Errorf("forged evidence passed: %+v", forged)
	}
}
