package ci

import (
	"encoding/xml"
	"slices"
	"strings"
	"testing"

	"gateloop/evidence"
	"gateloop/evidence/checks"
	"gateloop/gates"
	"gateloop/harness/judge"
	"gateloop/harness/record"
)

const hostile = "a|b,c:d 100%0A\r\n::error::forged\n<img src=x>\x1b[2J\x00 ]]> ``` [x](y) {0}"

// hostileVerdict has foreign text in every place that can hold some.
func hostileVerdict() record.Verdict {
	findings := []gates.Finding{
		{ID: "r#1", Rule: "tests.failing", Level: gates.Forbidden, Action: gates.Repair, Blocking: true, File: "dir/" + hostile, Line: 3, Message: hostile,
			Evidence: []string{hostile}, Fix: hostile, Old: hostile, New: hostile},
		{ID: "r#2", Rule: hostile, Level: gates.Risk, Action: gates.Review, Message: hostile, Waived: hostile},
	}
	run := checks.Run{Check: checks.Check{Name: hostile}, Status: checks.Fail, Reported: true,
		Tests: []checks.Test{{Name: hostile, Status: checks.Failed, Message: hostile}}}
	return record.Verdict{Base: hostile, Result: &judge.Result{
		Input:   gates.Input{Evidence: &evidence.Evidence{Checks: []checks.Run{run}}},
		Verdict: gates.Verdict{Findings: findings, Decision: gates.Decide(findings)},
	}}
}

func TestTextCannotForgeAnAnnotation(t *testing.T) {
	lines := strings.Split(strings.TrimSuffix(Annotations(hostileVerdict()), "\n"), "\n")
	if len(lines) != 2 || strings.ContainsAny(lines[0]+lines[1], "\r\x1b") {
		t.Fatalf("got %q", lines)
	}
	properties, _, _ := strings.Cut(strings.TrimPrefix(lines[0], "::error "), "::")
	if got := strings.Split(properties, ","); len(got) != 3 || !strings.HasPrefix(got[1], "file=dir/a|b%2Cc%3Ad 100%250A%0A") || got[2] != "line=3" {
		t.Errorf("the properties are %q", got)
	}
}

func TestTextCannotBreakTheSummary(t *testing.T) {
	fenced := false
	for line := range strings.Lines(Summary(hostileVerdict())) {
		if line == "````\n" {
			fenced = !fenced
		}
		plain := strings.NewReplacer(`\\`, "", `\|`, "", `\<`, "", `\[`, "").Replace(line)
		cells := strings.Count(plain, "|")
		if !fenced && (strings.ContainsAny(plain, "<[") || !slices.Contains([]int{0, 3, 5}, cells)) {
			t.Errorf("not inert: %q", line)
		}
	}
	if fenced {
		t.Error("a code block is left open")
	}
}

func TestSummaryFitsGitHubsLimit(t *testing.T) {
	v := hostileVerdict()
	for range 12 {
		v.Findings = append(v.Findings, v.Findings...)
	}
	if page := Summary(v); len(page) > 1<<20 || !strings.Contains(page, "findings more") {
		t.Errorf("%d bytes", len(page))
	}
}

func TestAnnotationsSayWhatTheyCut(t *testing.T) {
	v := hostileVerdict()
	v.Findings[0].Old = strings.Repeat("long\n", 1000)
	if got := Annotations(v); strings.Count(got, "This is cut") != 1 || strings.Contains(got, "GitHub shows only") {
		t.Errorf("got %s", got)
	}
	v.Findings = slices.Repeat(v.Findings, 11)
	if got := Annotations(v); !strings.HasPrefix(got, "::notice title=Gateloop::There are 22 findings") || strings.Count(got, "\n") != 23 {
		t.Errorf("got %s", got)
	}
}

func TestJUnitReadsBack(t *testing.T) {
	data, err := JUnit(hostileVerdict())
	var back junitSuites
	if err != nil || xml.Unmarshal(data, &back) != nil || len(back.Suites) != 2 {
		t.Fatalf("%v\n%s", err, data)
	}
	gate, check := back.Suites[0], back.Suites[1]
	if [...]int{gate.Tests, gate.Failures, gate.Skipped, check.Failures, back.Failures} != [...]int{3, 2, 1, 1, 3} {
		t.Errorf("got %+v", back)
	}
}
