package ci

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"gateloop/gates"
	"gateloop/harness/record"
	"gateloop/trace"
)

// The part of SARIF 2.1.0 that we write.
type (
	sarifLog struct {
		Schema  string     `json:"$schema"`
		Version string     `json:"version"`
		Runs    []sarifRun `json:"runs"`
	}
	sarifRun struct {
		Tool struct {
			Driver sarifDriver `json:"driver"`
		} `json:"tool"`
		Results []sarifResult `json:"results"`
	}
	sarifDriver struct {
		Name    string      `json:"name"`
		Version string      `json:"version"`
		Rules   []sarifRule `json:"rules"`
	}
	sarifRule struct {
		ID               string    `json:"id"`
		ShortDescription sarifText `json:"shortDescription"`
		Help             sarifText `json:"help"`
	}
	sarifText struct {
		Text string `json:"text"`
	}
	sarifResult struct {
		RuleID    string          `json:"ruleId"`
		RuleIndex int             `json:"ruleIndex"`
		Level     string          `json:"level"`
		Message   sarifText       `json:"message"`
		Locations []sarifLocation `json:"locations"`
	}
	sarifLocation struct {
		Physical struct {
			Artifact struct {
				URI  string `json:"uri"`
				Base string `json:"uriBaseId"`
			} `json:"artifactLocation"`
			Region struct {
				StartLine int `json:"startLine"`
			} `json:"region"`
		} `json:"physicalLocation"`
	}
)

// In a SARIF message, brackets make a link and braces a placeholder.
var escapeSARIF = strings.NewReplacer("[", `\[`, "]", `\]`, "{", "{{", "}", "}}")

// weakBranch marks code in a report. It is no rule of the gate's, and never blocks.
var weakBranch = gates.Rule{ID: "strength.weak-branch", Fix: "Add a test that takes this branch and asserts its result."}

// weakBranches returns a mark for each changed branch that no test holds, and that no finding stands at.
func weakBranches(v record.Verdict) (marks []gates.Finding) {
	for _, w := range v.Input.Evidence.Strength.Weak() {
		if !slices.ContainsFunc(v.Findings, func(f gates.Finding) bool { return f.File == w.File && f.Line == w.Line }) {
			marks = append(marks, weakBranch.At(w.File, w.Line, w.Message))
		}
	}
	return marks
}

// SARIF returns the findings as a SARIF 2.1.0 log.
func SARIF(v record.Verdict, version string) ([]byte, error) {
	docs := map[string]string{weakBranch.ID: "No test runs a changed branch, or none notices when it is broken."}
	for _, g := range gates.Guards() {
		for _, r := range g.Rules {
			docs[r.ID] = r.Doc
		}
	}
	// Code scanning refuses a result with no place, so a finding about the whole change stands at its first file.
	anywhere := append(v.Input.Evidence.Paths(), ".")[0]
	run, rules := sarifRun{Results: []sarifResult{}}, []sarifRule{}
	for _, f := range slices.Concat(v.Findings, weakBranches(v)) {
		if f.Waived != "" { // GitHub ignores a result's suppressions, and would keep its alert open
			continue
		}
		index := slices.IndexFunc(rules, func(r sarifRule) bool { return r.ID == f.Rule })
		if index < 0 {
			index = len(rules)
			rules = append(rules, sarifRule{f.Rule, sarifText{cmp.Or(docs[f.Rule], f.Message)}, sarifText{cmp.Or(f.Fix, f.Message)}})
		}
		var at sarifLocation
		at.Physical.Artifact.URI, at.Physical.Artifact.Base = (&url.URL{Path: cmp.Or(f.File, anywhere)}).String(), "%SRCROOT%"
		at.Physical.Region.StartLine = max(f.Line, 1)
		result := sarifResult{f.Rule, index, severity(f, "error", "warning", "note"), sarifText{escapeSARIF.Replace(details(f))}, []sarifLocation{at}}
		if f.Rule == weakBranch.ID {
			result.Level = "note"
		}
		run.Results = append(run.Results, result)
	}
	run.Tool.Driver = sarifDriver{"Gateloop", version, rules}
	const schema = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
	return trace.Marshal(sarifLog{schema, "2.1.0", []sarifRun{run}})
}
