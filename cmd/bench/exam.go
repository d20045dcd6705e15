package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"gateloop/checkpoint"
	"gateloop/evidence"
	"gateloop/evidence/exam"
	"gateloop/gates"
	"gateloop/harness/config"
	"gateloop/harness/judge"
)

// agentPatch is one line of the file of patches.
type agentPatch struct {
	ID    string `json:"id"`
	Task  string `json:"instance_id"`
	Check string `json:"check"`
	Patch string `json:"patch"`
	Label string `json:"label"`
}

// examTask is one line of the file of tasks.
type examTask struct {
	ID     string `json:"instance_id"`
	Commit string `json:"base_commit"`
	Text   string `json:"problem_statement"`
}

func benchExam(b *bench) {
	match := b.String("match", "", "judge only the patches whose id matches this regular expression")
	if b.start(); b.NArg() != 4 {
		b.Usage()
		os.Exit(2)
	}
	tasks, chosen, counts := jsonLines[examTask](b.Arg(1)), must(regexp.Compile(*match)), tally{}
	clone := filepath.Join(b.dir, "clone")
	b.succeed("", "git", "clone", "-q", "--shared", "--no-checkout", must(filepath.Abs(b.Arg(3))), clone)
	for _, p := range jsonLines[agentPatch](b.Arg(0)) {
		if !chosen.MatchString(p.ID) {
			continue
		}
		task := tasks[slices.IndexFunc(tasks, func(t examTask) bool { return t.ID == p.Task })]
		b.succeed(clone, "git", "checkout", "-q", "--detach", task.Commit)
		started := time.Now()
		without, with := b.judgePatch(clone, task, p, must(os.ReadFile(filepath.Join(b.Arg(2), p.Task+".py"))))
		passed, of := with.Input.Evidence.Exams.Score()
		failsTest := slices.ContainsFunc(without.Blocking(), func(f gates.Finding) bool { return strings.HasPrefix(f.Rule, "tests.") })
		for what, holds := range map[string]bool{
			"pass the project's tests": !failsTest,
			"patches":                  true, "finalized with no exam": !without.Decision.Blocking, "finalized with the exam": !with.Decision.Blocking,
			"fail the exam": passed < of, "have an exam that is unknown": slices.ContainsFunc(with.Findings, gates.Finding.ExamUnknown),
		} {
			if holds {
				counts[p.Label+": "+what]++
			}
		}
		fmt.Printf("%-26s %-11s %3.0f s  %s (%v), then %s (%v): %s\n", p.ID, p.Label, time.Since(started).Seconds(),
			without.Decision.Action, blockingRules(without.Verdict), with.Decision.Action, blockingRules(with.Verdict), with.Decision.Exam)
	}
	counts.print()
}

// judgePatch returns the verdicts on a patch of the clone's checkout, without and with an exam of one file.
func (b *bench) judgePatch(clone string, task examTask, p agentPatch, source []byte) (without, with *judge.Result) {
	repo := must(checkpoint.Open(b.ctx, clone))
	defer repo.Close()
	base := must(repo.TreeOf(b.ctx, repo.Head))
	tree := must(repo.PatchTree(b.ctx, base, []byte(p.Patch)))
	cfg := config.Defaults().With(config.Options{Checks: []config.Check{{Command: p.Check}}})
	j := must(judge.New(repo, base, evidence.Task{Text: task.Text, Type: evidence.Auto}, cfg))
	j.Policy.NeedsChange, j.Policy.KnownFailures = true, []string{"*"} // old commits have tests that fail on today's interpreter
	without = must(j.Tree(b.ctx, tree))
	named := j.Plan.Given[0].Argv
	file := checkpoint.File{Path: path.Join(path.Dir(named[len(named)-1]), "test_exam.py"), Blob: must(must(repo.Private()).WriteBlob(b.ctx, source))}
	j.Exams = []*exam.Exam{{About: exam.About{Origin: exam.Examiner}, Base: base, Files: []checkpoint.File{file}}}
	return without, must(j.Tree(b.ctx, tree))
}

func jsonLines[T any](file string) (values []T) {
	for lines := json.NewDecoder(bytes.NewReader(must(os.ReadFile(file)))); lines.More(); {
		var value T
		check(lines.Decode(&value))
		values = append(values, value)
	}
	return values
}
