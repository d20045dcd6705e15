package audit

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"gateloop/evidence/checks"
	"gateloop/gates"
	"gateloop/harness/judge"
	"gateloop/harness/record"
	"gateloop/internal/text"
	"gateloop/trace"
)

const otherRules = "It was made under other rules than today's, so its decisions were recomputed from the stored findings, not from the evidence."

// recompute derives every decision again, and compares it with each place that states it.
func (a *audit) recompute() error {
	sum := &a.state.Summary
	var last gates.Verdict
	var passes []gates.Pass
	for _, it := range sum.Iterations {
		verdict, err := a.recomputeIteration(it, &passes)
		if err != nil {
			return fmt.Errorf("iteration %d: %w", it.Iteration, err)
		}
		last = verdict
		a.Decisions++
	}
	switch ungated := sum.Workflow != nil && !sum.Workflow.Gated; {
	case ungated && (len(sum.Iterations) > 0 || a.state.Workflow == nil || !a.state.Workflow.Ungated):
		return differs("the summary says that the gate was off, and the rest of the record does not")
	case ungated:
		a.Notes = append(a.Notes, "Its workflow turns the gate off, so there is no verdict to recompute.")
	case len(sum.Iterations) == 0 && sum.Decision != nil:
		return differs("the run states a decision, and no iteration was judged")
	case len(sum.Iterations) == 0:
	case sum.Finalized() && sum.Iterations[len(sum.Iterations)-1].Tree != sum.Tree:
		return differs("the patch leads to another tree than the one that was finalized")
	default:
		return same("the run's last verdict", gates.Verdict{Findings: sum.Findings, Decision: *cmp.Or(sum.Decision, new(gates.Decision))}, last)
	}
	return nil
}

// stated is what an iteration's files say.
type stated struct {
	decision  record.DecisionFile
	findings  record.FindingsFile
	gates     record.GatesFile
	iteration record.IterationFile
	policy    record.Policy
	verify    record.Verify
	loop      record.Loop
}

func (a *audit) recomputeIteration(it record.Iteration, passes *[]gates.Pass) (gates.Verdict, error) {
	var s stated
	var made struct {
		Rules string `json:"rules"`
	}
	for _, file := range []struct {
		name string
		into any
	}{
		{"decision.json", &s.decision}, {"guard.findings.json", &s.findings}, {"guard.gates.json", &s.gates}, {"iteration.json", &s.iteration},
		{"policy.json", &s.policy}, {"verify.json", &s.verify}, {"loop.json", &s.loop}, {"evidence.json", &made},
	} {
		if err := a.read(file.into, "iterations", trace.Number(it.Iteration), file.name); err != nil {
			return gates.Verdict{}, err
		}
	}
	var v gates.Verdict
	var err error
	if made.Rules == gates.Identity() {
		v, err = a.fromEvidence(it, &s, passes)
	} else {
		v, err = a.fromFindings(&s)
	}
	if err != nil {
		return v, err
	}
	for _, c := range []struct {
		file     string
		decision gates.Decision
		findings []gates.Finding
	}{
		{"decision.json", s.decision.Decision, v.Findings}, {"guard.findings.json", v.Decision, s.findings.Findings},
		{"iteration.json", s.iteration.Summary.Decision, v.Findings}, {"policy.json", s.policy.Decision, s.policy.Findings},
		{"verify.json", s.verify.Decision, s.verify.Findings}, {"loop.json", s.loop.Decision, s.loop.Findings}, {"the summary", it.Decision, v.Findings},
	} {
		if err := same(c.file, gates.Verdict{Findings: c.findings, Decision: c.decision}, v); err != nil {
			return v, err
		}
	}
	if s.policy.Passed == v.Decision.Blocking || s.verify.Passed == v.Decision.Blocking || s.loop.Status != v.Decision.Action {
		return v, differs("a report's status is not that of the decision, %s", v.Decision.Action)
	}
	return v, nil
}

// input returns the gate's stored input for an iteration.
func (a *audit) input(n int) (gates.Input, error) {
	var file record.EvidenceFile
	if err := a.read(&file, "iterations", trace.Number(n), "evidence.json"); err != nil {
		return gates.Input{}, err
	}
	if file.Input.Evidence == nil {
		return gates.Input{}, differs("evidence.json holds no evidence")
	}
	return file.Input, nil
}

func (a *audit) fromEvidence(it record.Iteration, s *stated, passes *[]gates.Pass) (gates.Verdict, error) {
	in, err := a.input(it.Iteration)
	if err != nil {
		return gates.Verdict{}, err
	}
	e := in.Evidence
	if e.Tree != it.Tree || e.Base != a.state.Judged || slices.ContainsFunc(e.Checks, func(r checks.Run) bool { return r.Tree != e.Tree }) {
		return gates.Verdict{}, differs("the evidence is about other trees than the run's")
	}
	// The caller of the gate sets these few; all else is the config's.
	policy, used := judge.PolicyOf(a.state.Config), in.Policy
	policy.Setting, policy.NeedsChange, policy.Workflow, policy.Approvals = used.Setting, used.NeedsChange, used.Workflow, used.Approvals
	if used.Workflow {
		policy.KnownFailures = used.KnownFailures
	}
	if !equal(policy, used) {
		return gates.Verdict{}, differs("it was judged under another policy than the config's")
	}
	for _, p := range in.History {
		if !slices.Contains(a.Notes, otherRules) && !slices.ContainsFunc(*passes, func(made gates.Pass) bool { return equal(made, p) }) {
			return gates.Verdict{}, differs("it remembers a pass that the earlier iterations do not show")
		}
	}
	v := gates.Judge(in)
	*passes = append(*passes, in.Remember(v))
	shown := record.Verdict{Result: &judge.Result{Input: in, Verdict: v}}
	if equal(s.findings.Findings, v.Findings) && (!equal(s.gates.Gates, record.GatesOf(v.Findings)) || !equal(s.verify.Checks, shown.Checks())) {
		return v, differs("guard.gates.json or verify.json does not follow from the evidence")
	}
	return v, nil
}

// fromFindings takes the findings as they are stored, and checks what no change of rules could excuse.
func (a *audit) fromFindings(s *stated) (gates.Verdict, error) {
	if !slices.Contains(a.Notes, otherRules) {
		a.Notes = append(a.Notes, otherRules)
	}
	v, due := gates.Verdict{Findings: s.findings.Findings, Decision: s.decision.Decision}, gates.Decide(s.findings.Findings)
	v.Decision.Action, v.Decision.Priority, v.Decision.Blocking, v.Decision.Final = due.Action, due.Priority, due.Blocking, due.Final
	for _, f := range v.Findings {
		if f.Blocking != (f.Waived == "" && f.Level.Blocks(s.policy.FailOn)) {
			return v, differs("finding %s does not block as its level says", f.ID)
		}
	}
	if red := slices.IndexFunc(s.verify.Checks, func(c record.Check) bool { return c.Status != checks.Pass }); red >= 0 && len(v.Findings) == 0 {
		return v, differs("check %q did not pass, and no finding says so", s.verify.Checks[red].Name)
	}
	return v, nil
}

// same reports the first way in which what a file states is not the recomputed verdict.
func same(file string, stated, recomputed gates.Verdict) error {
	if stated.Decision.Action != recomputed.Decision.Action {
		return differs("%s says %s, but the evidence gives %s", file, stated.Decision.Action, recomputed.Decision.Action)
	}
	for i, f := range recomputed.Findings {
		if i >= len(stated.Findings) || !equal(stated.Findings[i], f) {
			return differs("%s lacks or alters the finding %s: %s", file, f.ID, text.Clip(f.Message, 200))
		}
	}
	if len(stated.Findings) > len(recomputed.Findings) {
		return differs("%s has the finding %s, which the evidence does not give", file, stated.Findings[len(recomputed.Findings)].ID)
	}
	if !equal(stated.Decision, recomputed.Decision) {
		return differs("%s gives other reasons or another confidence than the evidence", file)
	}
	return nil
}

// equal compares two values as a record would store them.
func equal[T any](a, b T) bool {
	stored := func(v T) []byte {
		data, _ := json.Marshal(v) // these types always encode
		var back T
		_ = json.Unmarshal(data, &back) // which replaces what is not UTF-8
		data, _ = json.Marshal(back)
		return data
	}
	return bytes.Equal(stored(a), stored(b))
}
