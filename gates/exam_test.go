package gates

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gateloop/evidence"
	"gateloop/evidence/exam"
)

// examined returns the input for a green change with an exam of tests given as "name:kind:result".
func examined(task evidence.TaskType, file string, tests ...string) Input {
	in, facts := edit(suite("A:pass"), suite("A:pass"), file), exam.Facts{About: exam.About{Origin: exam.Examiner}}
	for _, spec := range tests {
		parts := strings.Split(spec, ":")
		facts.Tests = append(facts.Tests, exam.Test{ID: parts[0], Name: parts[0], Kind: exam.Kind(parts[1]), Result: exam.Result(parts[2]), Source: "SOURCE"})
	}
	in.Evidence.Task, in.Evidence.Exams = evidence.Task{Text: "Change " + file, Type: task}, exam.All{facts}
	return in
}

func TestExamDecisions(t *testing.T) {
	with := func(in Input, change func(*Input)) Input { change(&in); return in }
	saysSame := func(in *Input) { in.Evidence.Exams[0].KeepsBehaviour = true }
	asks := func(question string) func(*Input) {
		return func(in *Input) {
			in.Evidence.Agent = &evidence.Agent{Outcome: "success", Edited: true, Question: question}
		}
	}
	const fix, feature, refactor = evidence.Bugfix, evidence.Feature, evidence.Refactor
	for name, c := range map[string]struct {
		in   Input
		rule string // of the leading finding that blocks, or "" to finalize
	}{
		"a demand is proof":           {examined(fix, "a.go", "T:demand:passed"), ""},
		"a keep binds":                {examined(fix, "a.go", "T:demand:passed", "K:keep:failed"), "exam.failed"},
		"advice does not":             {examined(fix, "a.go", "T:demand:passed", "I:advice:failed"), ""},
		"advice is no demand":         {examined(feature, "a.go", "K:keep:passed", "I:advice:passed"), "exam.unknown"},
		"nor is a flaky test":         {examined(feature, "a.go", "K:keep:passed", "T:demand:flaky"), "exam.unknown"},
		"keeps do for a refactoring":  {examined(refactor, "a.go", "K:keep:passed"), ""},
		"but nothing does not":        {examined(refactor, "a.go"), "exam.unknown"},
		"the examiner may say so":     {with(examined(feature, "a.go", "K:keep:passed"), saysSame), ""},
		"docs need none":              {examined(fix, "README.md"), ""},
		"docs do not meet a demand":   {examined(fix, "README.md", "T:demand:failed"), "exam.failed"},
		"another name":                {examined(feature, "a.go", "T:demand:unbuilt"), "exam.other-name"},
		"an exam that has not run":    {with(examined(feature, "a.go"), func(in *Input) { in.Evidence.Exams[0].Waits = true }), "exam.unknown"},
		"a dispute":                   {with(examined(fix, "a.go", "TestLow/zero:demand:failed"), asks("`TestLow` asks too much")), "exam.disputed"},
		"a question of another thing": {with(examined(fix, "a.go", "TestLow:demand:failed"), asks("is TestLower right?")), "agent.asks"},
	} {
		got := ""
		if v := Judge(c.in); v.Decision.Blocking {
			got = v.Blocking()[slices.IndexFunc(v.Blocking(), func(f Finding) bool { return f.Message == v.Decision.Reasons[0] })].Rule
		}
		if got != c.rule {
			t.Errorf("%s: the rule is %q, want %q", name, got, c.rule)
		}
	}
}

// Whatever fails from pass to pass, no test is shown after it was unseen, a first failure is always shown, and no source is.
func TestUnseenTestsStayUnseen(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		var history []Pass
		unseen := map[string]bool{}
		for pass := range 4 {
			var tests []string
			for i := range 9 {
				tests = append(tests, fmt.Sprintf("T%d:%s:%s", i, []string{"demand", "keep"}[i/6], []string{"passed", "failed"}[random.IntN(2)]))
			}
			in := examined(evidence.Bugfix, "a.go", tests...)
			in.History = history
			v := Judge(in)
			told, p := fmt.Sprint(v.Findings), in.Remember(v)
			demands := in.Evidence.Exams.Tests(func(t exam.Test) bool { return t.Kind == exam.Demand && t.Result == exam.Failed })
			if pass == 0 && (len(demands) > 1 && len(p.Unseen) == 0 || len(demands) > 0 && len(p.Shown) == 0) || strings.Contains(told, "SOURCE") {
				t.Fatalf("%v: %s", tests, told)
			}
			for _, id := range p.Unseen {
				unseen[id] = true
			}
			for id := range unseen {
				if strings.Contains(told, id) || len(p.Unseen) > 0 && !v.Decision.Blocking {
					t.Fatalf("%s was unseen: %s", id, told)
				}
			}
			history = append(history, p)
		}
	}
}
