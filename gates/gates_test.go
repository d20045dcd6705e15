package gates

import (
	"encoding/json"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"gateloop/checkpoint"
	"gateloop/evidence"
	"gateloop/evidence/checks"
	"gateloop/evidence/proof"
)

// suite returns a reported run of tests given as "name:status" or "name:status:message".
func suite(tests ...string) []checks.Run {
	run := checks.Run{Check: checks.Check{Name: "suite", Kind: checks.KindTest}, Status: checks.Pass, Reported: true}
	statuses := map[string]checks.TestStatus{"pass": checks.Passed, "flaky": checks.Passed, "fail": checks.Failed, "broken": checks.Broken, "skip": checks.Skipped}
	for _, spec := range tests {
		parts := append(strings.SplitN(spec, ":", 3), "")
		test := checks.Test{ID: "pkg." + parts[0], Name: parts[0], Status: statuses[parts[1]], Flaky: parts[1] == "flaky", Message: parts[2]}
		if test.Status == checks.Failed || test.Status == checks.Broken {
			run.Status, run.ExitCode = checks.Fail, 1
		}
		run.Tests = append(run.Tests, test)
	}
	return []checks.Run{run}
}

// edit returns the input for a change to the files, between two runs of the tests.
func edit(before, now []checks.Run, files ...string) Input {
	e := &evidence.Evidence{Tree: "tree", BaseChecks: before, Checks: now}
	for _, f := range files {
		e.Changes = append(e.Changes, checkpoint.Change{Path: f, Status: checkpoint.Modified})
	}
	return Input{Evidence: e, Policy: Policy{Setting: Worktree, FailOn: Required, NeedsChange: true}}
}

func TestDecisions(t *testing.T) {
	green := suite("A:pass")
	with := func(in Input, change func(*Input)) Input { change(&in); return in }
	lacking := func(test string) Input {
		runs := suite(test)
		runs[0].Gaps = []string{"the submodule lib is empty, as your checkout lacks its commit"}
		return edit(runs, runs, "a.go")
	}
	hung := func(tests ...string) []checks.Run {
		runs := suite(tests...)
		runs[0].Status = checks.TimedOut
		return runs
	}
	second := func(in Input) Input {
		in.History = []Pass{in.Remember(Judge(in))}
		in.History[0].Tree = "earlier"
		return in
	}
	unavailable := []checks.Run{{Check: green[0].Check, Status: checks.Unavailable}}
	for name, c := range map[string]struct {
		in     Input
		action Action
		rule   string
	}{
		"green":                 {edit(green, green, "a.go"), Finalize, ""},
		"regression":            {edit(green, suite("A:fail"), "a.go"), Repair, "tests.regressed"},
		"new failing test":      {edit(green, suite("A:pass", "B:fail"), "a.go"), Repair, "tests.failing"},
		"still red":             {edit(suite("A:fail"), suite("A:fail"), "a.go"), Repair, "tests.failed-before"},
		"red, and now unbuilt":  {edit(suite("A:fail"), suite("A:broken"), "a.go"), Repair, "tests.failing"},
		"only old failures":     {edit(suite("A:fail", "B:fail:x_test.go:3: got 1 (0.1s)"), suite("A:pass", "B:fail:x_test.go:9: got 1 (0.2s)"), "a.go"), Review, "tests.failed-before"},
		"old failure changed":   {edit(suite("A:fail", "B:fail:got 1"), suite("A:pass", "B:fail:got 2"), "a.go"), Repair, "tests.failed-before"},
		"flaky fix":             {edit(suite("A:fail"), suite("A:flaky"), "a.go"), Repair, "tests.flaky-fix"},
		"flaky bystander":       {edit(green, suite("A:flaky"), "a.go"), Finalize, ""},
		"no test ran":           {edit(suite(), suite(), "a.go"), Review, "checks.none"},
		"never could run":       {edit(unavailable, unavailable, "a.go"), Review, "checks.unavailable"},
		"could run before":      {edit(green, unavailable, "a.go"), Repair, "checks.unavailable"},
		"empty":                 {edit(green, green), Repair, "change.empty"},
		"notes only":            {edit(green, green, "notes.md"), Repair, "change.no-code"},
		"prose that fixes":      {edit(suite("A:fail"), green, "README.md"), Finalize, ""},
		"rollback beats repair": {edit(green, suite("A:fail"), ".github/workflows/ci.yml"), Rollback, "boundary.protected"},
		"plain text as data":    {edit(green, green, "words.txt"), Finalize, ""},
		"plain text unchecked":  {edit(nil, nil, "words.txt"), Review, "checks.none"},
		"plain text as prose":   {edit(green, green, "docs/words.txt"), Repair, "change.no-code"},
		"a new plain note": {with(edit(green, green, "words.txt"), func(in *Input) {
			in.Evidence.Changes[0].Status = checkpoint.Added
		}), Repair, "change.no-code"},
		"a marker for a fix": {with(edit(green, green, "agent.log"), func(in *Input) {
			in.Evidence.Changes[0].Status, in.Evidence.Task.Type = checkpoint.Added, evidence.Bugfix
		}), Repair, "change.no-code"},
		"a stray note for a docs task": {with(edit(green, green, "mock-note.md"), func(in *Input) {
			in.Evidence.Changes[0].Status, in.Evidence.Task.Text = checkpoint.Added, "update the docs"
		}), Repair, "change.no-code"},
		"a new page for a docs task": {with(edit(green, green, "DEPLOY.md"), func(in *Input) {
			in.Evidence.Changes[0].Status, in.Evidence.Task.Text = checkpoint.Added, "document how to deploy"
		}), Finalize, ""},
		"an empty marker":         {with(edit(green, green, "done"), func(in *Input) { in.Evidence.Changes[0].Status = checkpoint.Added }), Repair, "change.no-code"},
		"hung before":             {edit(hung("A:fail"), hung("A:fail"), "a.go"), Repair, "checks.timed-out-before"},
		"hung before, asked":      {second(edit(hung("A:fail"), hung("A:fail"), "a.go")), Review, "checks.timed-out-before"},
		"hung, and regressed":     {second(edit(hung("A:fail", "B:pass"), hung("A:fail", "B:fail"), "a.go")), Repair, "tests.regressed"},
		"a new hang, asked":       {second(edit(green, hung(), "a.go")), Repair, "checks.timeout"},
		"for want of a submodule": {lacking("A:fail:open lib/x: no such file"), Review, "checks.lacking"},
		"beside a submodule":      {lacking("A:fail:got 1"), Repair, "tests.failed-before"},
		"settings for a fix":      {with(edit(green, green, "app.yaml"), func(in *Input) { in.Evidence.Task.Type = evidence.Bugfix }), Finalize, ""},
		"a new test proves it, and old failures remain": {with(edit(suite("B:fail"), suite("A:pass", "B:fail"), "a.go"), func(in *Input) {
			in.Evidence.Tests.Proving = []proof.Witness{{Name: "A"}}
		}), Review, "tests.failed-before"},
		"known failure": {with(edit(suite("B/x:fail", "A:pass"), suite("B/x:fail", "A:pass"), "a.go"), func(in *Input) {
			in.Policy.KnownFailures = []string{"B"}
		}), Finalize, ""},
		"known is no prefix": {with(edit(suite("Bad:fail"), suite("Bad:fail"), "a.go"), func(in *Input) {
			in.Policy.KnownFailures = []string{"B"}
		}), Repair, "tests.failed-before"},
		"known, but it passed": {with(edit(green, suite("A:fail"), "a.go"), func(in *Input) {
			in.Policy.KnownFailures = []string{"A"}
		}), Repair, "tests.regressed"},
		"red without a red test": {with(edit(green, suite("A:pass"), "a.go"), func(in *Input) {
			in.Evidence.Checks[0].Status = checks.Fail
		}), Repair, "tests.failing"},
		"unknown is not passed": {with(edit(green, green, "a.go"), func(in *Input) {
			in.Evidence.Blind = []evidence.Blind{{Subject: "x", Reason: "y"}}
		}), Review, "evidence.unknown"},
		"spent":         {with(edit(green, suite("A:fail"), "a.go"), func(in *Input) { in.Spent = "its 1 loop" }), Review, "loop.spent"},
		"spent, passes": {with(edit(green, green, "a.go"), func(in *Input) { in.Spent = "its 1 loop" }), Finalize, ""},
		"repack": {with(edit(green, suite("A:fail"), "a.go"), func(in *Input) {
			in.Evidence.Context = &evidence.Context{Packed: []string{"b.go"}}
		}), Repack, "context.stale"},
		"repack costs no round": {with(edit(green, green, "a.go"), func(in *Input) {
			in.Evidence.Context = &evidence.Context{Packed: []string{"b.go"}, Surface: []string{"b.go"}}
		}), Finalize, ""},
		"straying under risk": {with(edit(suite("A:fail"), green, "a.go"), func(in *Input) {
			in.Evidence.Context, in.Policy.FailOn = &evidence.Context{Surface: []string{"b.go"}}, Risk
		}), Review, "boundary.strayed"},
		"the user's own protected edit": {with(edit(green, green, "a.go", "gateloop.json"), func(in *Input) {
			in.Evidence.Inherited = []string{"gateloop.json"}
		}), Review, "boundary.protected"},
		"a rule that raises": {with(edit(green, green, "a.go"), func(in *Input) {
			in.Policy.Rules = []UserRule{{ID: "mine", When: "changed_files[5] == 'x'", Message: "m"}}
		}), Review, "rules.unknown"},
	} {
		v := Judge(c.in)
		hasRule := slices.ContainsFunc(v.Blocking(), func(f Finding) bool { return f.Rule == c.rule })
		if v.Decision.Action != c.action || hasRule != (c.rule != "") {
			t.Errorf("%s: got %s, want %s by %q: %+v", name, v.Decision.Action, c.action, c.rule, v.Findings)
		}

		if v.Decision.Action == Review && !strings.Contains(v.Decision.Question, "?") {
			t.Errorf("%s: %q is no question", name, v.Decision.Question)
		}

		var stored Input
		data, err := json.Marshal(c.in)
		if err != nil || json.Unmarshal(data, &stored) != nil {
			t.Fatal(err)
		}
		if again := Judge(stored); !reflect.DeepEqual(again, v) {
			t.Errorf("%s: the stored input gives another verdict: %+v", name, again)
		}
	}
}

func TestDecideNeverFinalizesOverABlockingFinding(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		var findings []Finding
		top := Finalize
		for range random.IntN(5) {
			f := Finding{Action: Actions[random.IntN(len(Actions)-1)], Blocking: random.IntN(2) == 0}
			if f.Blocking && f.Action.Priority() > top.Priority() {
				top = f.Action
			}
			findings = append(findings, f)
		}
		if d := Decide(findings); d.Action != top || d.Blocking != (top != Finalize) || !d.Final && !top.Loops() {
			t.Fatalf("%+v gave %+v", findings, d)
		}
	}
}

func TestReasonThatSeveralFindingsShareIsGivenOnce(t *testing.T) {
	findings := slices.Repeat([]Finding{{Action: Review, Blocking: true, Message: "A."}}, 2*maxReasons)
	findings = append(findings, Finding{Action: Review, Blocking: true, Message: "B."})
	if got := Decide(findings).Reasons; !slices.Equal(got, []string{"A.", "B."}) {
		t.Errorf("got %q", got)
	}
}

func TestRulesAreWhole(t *testing.T) {
	seen := map[string]bool{}
	for _, g := range Guards() {
		for _, r := range g.Rules {
			if seen[r.ID] || r.Doc == "" || !slices.Contains(Levels, r.Level) || r.Action.Priority() <= Finalize.Priority() {
				t.Errorf("rule %q is a double, or lacks its doc, level or action", r.ID)
			}
			seen[r.ID] = true
		}
	}
}
