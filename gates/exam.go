package gates

import (
	"fmt"
	"slices"
	"strings"

	"gateloop/checkpoint"
	"gateloop/evidence"
	"gateloop/evidence/exam"
	"gateloop/evidence/lang"
	"gateloop/evidence/paths"
	"gateloop/internal/text"
)

var (
	examFailed = Rule{
		ID: "exam.failed", Level: Forbidden, Action: Repair,
		Doc: "The change fails a test of the exam or the holdout. The agent gets its reason and what went wrong, and not its source.",
		Fix: "Someone else wrote this test from the task, and you cannot see it. Find the fault that it shows, mend that in general, and add a test of your own. " +
			"If it asks for more than the task does, leave the code: end your reply with a line that starts with `" + evidence.HelpMarker +
			"`, and give the test's name and your reason.",
	}
	examUnseen = Rule{
		ID: "exam.unseen", Level: Forbidden, Action: Repair,
		Doc: "More tests of the exam fail. The agent is told only how many, so that fitting the code to the others does not pass.",
		Fix: "Read the task again. Look for cases that it covers and your change does not, and for behaviour that your change has broken.",
	}
	examDisputed = Rule{
		ID: "exam.disputed", Level: Forbidden, Action: Review, Halts: true,
		Doc: "The agent asks for a person, and names a test of the exam that it fails. The test is shown beside the task.",
		Fix: "Does the task ask for what this test does? If not, drop the test with `gateloop resume ID --drop-test NAME`.",
	}
	examOtherName = Rule{
		ID: "exam.other-name", Level: Required, Action: Review,
		Doc: "A test of the exam builds on neither tree: it expects a name or a signature that the task leaves open, and the author chose another.",
		Fix: "Is the author's choice right? If the names matter, put them in the task and run it again.",
	}
	examUnknown = Rule{
		ID: "exam.unknown", Level: Required, Action: Review,
		Doc: "The examiner failed, or its exam is empty, cannot run or demands nothing. Keeps are enough where behaviour is to stay, and docs need no exam.",
		Fix: "Is the change right? The exam could not tell.",
	}
	examAdvice = Rule{
		ID: "exam.advice", Level: Risk, Action: Review,
		Doc: "The change fails a test that has `implied` in its name. Such tests often ask for more than the task does.",
		Fix: "Should the change cover this too?",
	}
	examDropped = Rule{
		ID: "exam.dropped", Level: Risk, Action: Review,
		Doc: "A test of the exam is flaky or never ran, and so does not count.",
		Fix: "Is the change right in what this test is about?",
	}
	examExposed = Rule{
		ID: "exam.exposed", Level: Risk, Action: Review,
		Doc: "The system or the agent CLI could not keep the author and the exam apart.",
		Fix: "Did either read the other's work? The logs of both are in the record.",
	}
)

var examRules = []Rule{examFailed, examUnseen, examDisputed, examOtherName, examUnknown, examAdvice, examDropped, examExposed}

var examGuard = Guard{Name: "evidence", Rules: examRules, Run: func(in *Input) (found []Finding) {
	shown, unseen := in.failedExamTests()
	for _, t := range in.disputed() {
		f := examDisputed.At("", 0, sentence(fmt.Sprintf("The agent disputes %s: %s", t.Name, in.Evidence.Agent.Asks())), failure(t)...)
		f.Old, f.New = in.Evidence.Task.Text, t.Source
		found = append(found, f)
	}
	fails := len(shown)+len(unseen) > 0
	if slices.ContainsFunc(blocking(in.found), func(f Finding) bool { return f.Action == Rollback }) { // such work earns no hints
		shown, unseen = nil, nil
	}
	for _, t := range shown {
		message := fmt.Sprintf("The independent test %s fails", t.Name)
		if t.Kind == exam.Keep {
			message += ", and passed before the change"
		}
		f := examFailed.At("", 0, message+".", failure(t)...)
		if in.Policy.Setting == WorkingTree {
			f.Fix = "Mend the fault that this test shows. If it asks for more than the task does, a person can approve " + examFailed.ID + "."
		}
		found = append(found, f)
	}
	if len(unseen) > 0 {
		found = append(found, examUnseen.At("", 0, fmt.Sprintf("The change fails %s that the agent is not shown.", text.Count(len(unseen), "independent test"))))
	}
	for _, facts := range in.Evidence.Exams {
		found = append(found, asides(facts)...)
		if why := in.whyUnknown(facts, fails); why != "" {
			found = append(found, examUnknown.At("", 0, sentence(why)))
		}
	}
	return found
}}

// failure returns all that an author may know of a test.
func failure(t exam.Test) (evidence []string) {
	if t.Reason != "" {
		evidence = append(evidence, "Its reason: "+t.Reason)
	}
	if t.Message != "" {
		evidence = append(evidence, t.Message)
	}
	return evidence
}

// asides returns the findings that are for a person alone.
func asides(facts exam.Facts) (found []Finding) {
	var unbuilt []string
	var first exam.Test
	for _, t := range facts.Tests {
		switch {
		case t.Result == exam.Flaky:
			found = append(found, examDropped.At("", 0, fmt.Sprintf("The independent test %s is flaky, and was dropped.", t.Name), failure(t)...))
		case t.Result == exam.NotRun:
			found = append(found, examDropped.At("", 0, fmt.Sprintf("The independent test %s never ran.", t.Name), failure(t)...))
		case t.Kind == exam.Advice && (t.Result == exam.Failed || t.Result == exam.Unbuilt):
			found = append(found, examAdvice.At("", 0, fmt.Sprintf("The independent test %s fails, and only advises.", t.Name), failure(t)...))
		case t.Result == exam.Unbuilt:
			if unbuilt = append(unbuilt, t.Name); len(unbuilt) == 1 {
				first = t
			}
		}
	}
	if len(unbuilt) > 0 {
		message := fmt.Sprintf("The exam expects other names than the change has, so this cannot build: %s.", text.Few(unbuilt))
		found = append(found, examOtherName.At("", 0, message, append(failure(first), beyondFew(unbuilt)...)...))
	}
	if facts.Exposed != "" {
		found = append(found, examExposed.At("", 0, fmt.Sprintf("The %s and the author were not kept apart: %s.", facts.Origin, facts.Exposed)))
	}
	return found
}

// whyUnknown says why an exam cannot vouch for the change, or returns "". With fails, the change goes back anyway.
func (in *Input) whyUnknown(facts exam.Facts, fails bool) string {
	e, one := in.Evidence, exam.All{facts}
	isFix := e.Task.Type == evidence.Bugfix
	onlyDocs := !slices.ContainsFunc(e.Changes, func(c checkpoint.Change) bool { return !isProse(c) })
	onlyTests := !slices.ContainsFunc(e.Paths(), func(p string) bool { return !paths.IsTestPath(p) && !paths.IsTestSupport(p) && !paths.IsDoc(p) })
	keepsBehaviour := e.Task.Type == evidence.Refactor || !isFix && (facts.KeepsBehaviour || onlyTests)
	_, counted := one.Score()
	switch demands := one.Tests(func(t exam.Test) bool { return t.Counts() && t.Kind == exam.Demand }); {
	case onlyDocs || facts.Waits && in.wantsRound():
		return ""
	case facts.Waits:
		return "The exam has not run, since there was no change that passed the project's own tests"
	case facts.Unknown != "":
		return "The exam tells nothing of the change: " + facts.Unknown
	case facts.Origin == exam.Holdout || fails:
		return ""
	case counted == 0:
		return "The exam has no test that counts"
	case len(demands) == 0 && !keepsBehaviour:
		return "The exam demands nothing: each of its tests passes without the change too"
	}
	return ""
}

// oneUnseenIn is the share of an exam's failing tests that an author is not shown.
const oneUnseenIn = 3

// failedExamTests returns the failing tests that the author is shown, and those that it is not.
// A test stays as it was in earlier passes. Of new ones of each kind, the last of every three is unseen, or the second of two.
func (in *Input) failedExamTests() (shown, unseen []exam.Test) {
	var wasShown, wasUnseen []string
	for _, p := range in.History {
		wasShown, wasUnseen = append(wasShown, p.Shown...), append(wasUnseen, p.Unseen...)
	}
	for _, kind := range []exam.Kind{exam.Demand, exam.Keep} {
		failed := in.Evidence.Exams.Tests(func(t exam.Test) bool { return t.Kind == kind && t.Result == exam.Failed })
		fresh := slices.DeleteFunc(slices.Clone(failed), func(t exam.Test) bool { return slices.Contains(wasShown, t.ID) || slices.Contains(wasUnseen, t.ID) })
		for _, t := range failed {
			nth := 1 + slices.IndexFunc(fresh, func(f exam.Test) bool { return f.ID == t.ID })
			hides := nth > 1 && nth%min(oneUnseenIn, len(fresh)) == 0 && in.Policy.Setting != WorkingTree // there, no loop follows
			if hides || slices.Contains(wasUnseen, t.ID) {
				unseen = append(unseen, t)
			} else {
				shown = append(shown, t)
			}
		}
	}
	return shown, unseen
}

// disputed returns the failing tests that the agent names in its question.
func (in *Input) disputed() []exam.Test {
	question := in.Evidence.Agent.Asks()
	shown, _ := in.failedExamTests()
	return slices.DeleteFunc(shown, func(t exam.Test) bool {
		title := t.Name[strings.LastIndex(" > "+t.Name, " > "):]
		if strings.Contains(title, " ") {
			return !strings.Contains(question, title)
		}
		function, _, _ := strings.Cut(strings.ReplaceAll(title, "[", "/"), "/")
		words := lang.SplitWords(function)
		return len(words) == 0 || !slices.Contains(lang.SplitWords(question), words[len(words)-1])
	})
}

// passesExam reports whether the change passes every test that counts of exams that all ran.
func passesExam(all exam.All) bool {
	passed, of := all.Score()
	return of > 0 && passed == of && !slices.ContainsFunc(all, func(f exam.Facts) bool { return f.Unknown != "" || f.Waits })
}

// ExamUnknown reports whether f says that an exam could not vouch for the change.
func (f Finding) ExamUnknown() bool { return f.Rule == examUnknown.ID }

// Dispute reports whether f says that the agent disputes a test.
func (f Finding) Dispute() bool { return f.Rule == examDisputed.ID }
