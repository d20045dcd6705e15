package studio

import (
	"cmp"
	"errors"
	"net/http"
	"slices"
	"strings"

	"gateloop/evidence/exam"
	"gateloop/gates"
	"gateloop/harness/record"
)

// examView is the exams of one iteration.
type examView struct {
	Papers []paper
	// Disputes are there while the run waits for a person to settle them.
	Disputes []dispute
}

// dispute is a test that the agent will not accept, with its objection and the finding that sets the test beside the task.
type dispute struct {
	examTest
	Objection string
	Finding   gates.Finding
}

// paper is one exam: an examiner's, or a holdout.
type paper struct {
	exam.Facts
	Tests []examTest
}

type examTest struct {
	exam.Test
	// DropAs is what `resume --drop-test` calls this test and no other. It is empty where the test cannot be dropped.
	DropAs string
}

// Asks says what a test's kind means.
func (t examTest) Asks() string {
	return map[exam.Kind]string{
		exam.Demand: "It fails without the change.", exam.Keep: "It passed before the change.", exam.Advice: "It only advises, and does not bind.",
	}[t.Kind]
}

// Exam returns the exams with what the change does not pass first, or nil where the gate has not run.
func (v *runView) Exam() (*examView, error) {
	e, err := v.evidence()
	if e == nil || err != nil {
		return nil, err
	}
	all := &examView{}
	open := v.CanReply() && !v.Running() && !v.Accepted() && v.Judged().Iteration == v.LastJudged()
	for _, facts := range e.Exams {
		p := paper{Facts: facts}
		for _, test := range facts.Tests {
			t := examTest{Test: test}
			if open && t.Counts() && t.Result != exam.Passed {
				if t.DropAs = t.Name; len(e.Exams.Tests(func(other exam.Test) bool { return other.Is(t.Name) })) > 1 {
					t.DropAs = t.ID
				}
				if i := slices.IndexFunc(v.Findings, t.disputedIn); i >= 0 {
					all.Disputes = append(all.Disputes, dispute{t, e.Agent.Asks(), v.Findings[i]})
				}
			}
			p.Tests = append(p.Tests, t)
		}
		rank := func(t examTest) int {
			return slices.Index([]bool{t.Counts() && t.Result != exam.Passed, t.Result != exam.Passed, true}, true)
		}
		slices.SortStableFunc(p.Tests, func(a, b examTest) int { return cmp.Compare(rank(a), rank(b)) })
		all.Papers = append(all.Papers, p)
	}
	return all, nil
}

func (t examTest) disputedIn(f gates.Finding) bool {
	return f.Dispute() && f.New == t.Source && strings.Contains(f.Message, " "+t.Name+":")
}

// InDispute reports whether the run waits for a person to settle a test.
func (v *runView) InDispute() bool {
	return v.Reviewable() && !v.Accepted() && slices.ContainsFunc(v.Findings, gates.Finding.Dispute)
}

// settle drops a test of the exam, or tells the agent that it stands.
func (s *Server) settle(w http.ResponseWriter, r *http.Request, v *runView) error {
	if err := v.asSeen(r); err != nil {
		return err
	}
	switch test := r.FormValue("test"); r.FormValue("answer") {
	case "drop":
		args := append([]string{"resume", v.Name, "--drop-test=" + test}, flags(r, "max-loops", "max-tokens", "max-cost", "max-time")...)
		return s.launch(w, r, v.record.ID, args, "", func(sum *record.Summary) bool { return sum.UpdatedAt.After(v.UpdatedAt) })
	case "keep":
		stands := "The independent test " + r.FormValue("name") + " stands. Change the code so that it passes. " + formText(r, "reason")
		return s.tell(w, r, v, strings.TrimSpace(stands)+"\n\n"+formText(r, "why"), "--keep-exam")
	}
	return errors.New("choose whether to drop the test or to keep it")
}
