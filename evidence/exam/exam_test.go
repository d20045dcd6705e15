package exam_test

import (
	"cmp"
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
	"gateloop/evidence/exam"
)

func TestMain(m *testing.M) { gittest.Main(m) }

func TestResults(t *testing.T) { eachArchive(t, "testdata") }

// eachArchive runs the exam in each archive of a folder. Files whose names begin with "+ " are the change, and with "? " the exam.
//
// The archive's comment may give a "check:" and a "task:". Each of its other lines is "NAME: KIND RESULT", for a test.
// A test's reason must be "Because.", and what went wrong must be told without the word "SOURCE", which stands in its assertions' lines.
func eachArchive(t *testing.T, folder string) {
	names, _ := filepath.Glob(filepath.Join(folder, "*.txtar"))
	if len(names) == 0 {
		t.Fatal("there are no archives")
	}
	for _, name := range names {
		t.Run(strings.TrimSuffix(filepath.Base(name), ".txtar"), func(t *testing.T) {
			t.Parallel()
			archive, want := must(txtar.ParseFile(name)), map[string]string{}
			for line := range strings.Lines(string(archive.Comment)) {
				key, value, _ := strings.Cut(strings.TrimSpace(line), ": ")
				want[key] = value
			}
			c, tree := open(t, archive, want["check"], want["task"])
			delete(want, "check")
			delete(want, "task")
			facts, got := run(t, c, tree), map[string]string{}
			for _, test := range facts.Tests {
				got[test.Name] = string(test.Kind) + " " + string(test.Result)
				if test.Reason != "Because." || strings.Contains(test.Message, "SOURCE") || test.Result == exam.Failed && test.Message == "" {
					t.Errorf("%s has the reason %q, and the message %q", test.Name, test.Reason, test.Message)
				}
			}
			if !maps.Equal(got, want) {
				t.Fatalf("the results are\n%q\n%+v", got, facts)
			}
			checkPassing(t, c, tree, facts)
		})
	}
}

// checkPassing runs what is left of the exam without the tests that do not pass. That must be just the others.
func checkPassing(t *testing.T, c *evidence.Collector, tree checkpoint.ID, facts exam.Facts) {
	private, rest := must(c.Repo.Private()), &exam.Exam{About: c.Exams[0].About, Base: c.Base}
	for path, content := range must(c.Exams[0].PassingFiles(t.Context(), private, facts)) {
		rest.Files = append(rest.Files, checkpoint.File{Path: path, Blob: must(private.WriteBlob(t.Context(), content))})
	}
	if len(rest.Files) == 0 {
		return
	}
	c.Exams = []*exam.Exam{rest}
	left := run(t, c, tree).Tests
	if len(left) == 0 || slices.ContainsFunc(left, func(test exam.Test) bool { return test.Result != exam.Passed }) {
		t.Errorf("without the tests that do not pass, the results are %+v", left)
	}
}

func open(t *testing.T, archive *txtar.Archive, check, task string) (*evidence.Collector, checkpoint.ID) {
	files := map[string]map[string]string{"": {}, "+": {}, "?": {}}
	for _, f := range archive.Files {
		side, name, isMarked := strings.Cut(f.Name, " ")
		if !isMarked {
			side, name = "", f.Name
		}
		files[side][name] = string(f.Data)
	}
	dir, ctx := gittest.New(t, files[""]), t.Context()
	gittest.Write(t, dir, files["+"])
	repo := must(checkpoint.Open(ctx, dir))
	t.Cleanup(func() { _ = repo.Close() })
	base := must(repo.TreeOf(ctx, repo.Head))
	x := &exam.Exam{About: exam.About{Origin: exam.Examiner}, Base: base}
	for path, content := range files["?"] {
		x.Files = append(x.Files, checkpoint.File{Path: path, Blob: must(must(repo.Private()).WriteBlob(ctx, []byte(content)))})
	}
	c := &evidence.Collector{
		Repo: repo, Base: base, Runner: checks.NewRunner(repo, base, checks.Options{}), Exams: []*exam.Exam{x},
		Task: evidence.Task{Text: cmp.Or(task, "Fix it"), Type: evidence.Refactor},
	}
	if check != "" {
		c.Plan.Given = []evidence.PlannedCheck{{Check: must(checks.FromCommand(check, "", checks.Config))}}
	}
	return c, must(repo.Snapshot(ctx))
}

func run(t *testing.T, c *evidence.Collector, tree checkpoint.ID) exam.Facts {
	e := must(c.Collect(t.Context(), tree, false))
	if len(e.Blind) > 0 || len(e.Checks) == 0 || e.Checks[0].Status != checks.Pass || e.Exams[0].Unknown != "" {
		t.Fatalf("%+v\n%+v\n%+v", e.Blind, e.Checks, e.Exams)
	}
	return e.Exams[0]
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
