// Package lint finds a project's linters, formatters and type checkers in the base, and runs them on a change in their checking mode.
package lint

import (
	"slices"
	"strconv"
	"strings"
	"time"
)

// Facts is what the project's own tools say of a change.
type Facts struct {
	Results []Result `json:"results,omitempty"`
}

// Status is how a tool judged a change.
type Status string

// The statuses.
const (
	Passed Status = "passed"
	AsBase Status = "as-base" // it fails, and for nothing that is new
	Failed Status = "failed"
	NotRun Status = "not-run"
)

// Result is what one tool says of a change.
type Result struct {
	// Name is the tool's, with its folder if that is not the root. Source is the file in which it was found.
	Name   string `json:"name"`
	Source string `json:"source"`
	// Command runs the tool in Dir. A part of a script has none.
	Dir     string `json:"dir,omitempty"`
	Command string `json:"command,omitempty"`
	Status  Status `json:"status"`
	// Reason says why it was not run.
	Reason   string        `json:"reason,omitempty"`
	Duration time.Duration `json:"duration,omitempty"`
	// New has what it does not say of the base, and Formats the command that mends that, if there is one.
	New     []Problem `json:"new,omitempty"`
	Formats string    `json:"formats,omitempty"`
	// Unenforced means that the project lives with its failure: CI runs other linters and not this one, which fails on the base.
	Unenforced bool `json:"unenforced,omitempty"`
	// Settings lists the changed files that steer it. Hidden has what it says of the change only with those files as they were.
	Settings []string  `json:"settings,omitempty"`
	Hidden   []Problem `json:"hidden,omitempty"`
}

// A Problem is one thing that a tool reports, in its own words. It may have no place.
type Problem struct {
	File string `json:"file,omitempty"`
	Line int    `json:"line,omitempty"`
	Text string `json:"text,omitempty"`
}

// String returns the problem as tools spell one.
func (p Problem) String() string {
	place := p.File
	if p.Line > 0 {
		place += ":" + strconv.Itoa(p.Line)
	}
	if place == "" || p.Text == "" {
		return place + p.Text
	}
	return place + ": " + p.Text
}

// String says in a sentence which tools passed, and which were not run. It is "" if there is none.
func (f Facts) String() string {
	var clauses []string
	add := func(heading string, has func(Result) bool) {
		var names []string
		for _, r := range f.Results {
			if has(r) && !slices.Contains(names, r.Name) {
				names = append(names, r.Name)
			}
		}
		if len(names) > 0 {
			clauses = append(clauses, strings.Join(names, ", ")+" "+heading)
		}
	}
	add("failed", func(r Result) bool { return r.Status == Failed })
	add("passed", func(r Result) bool { return r.Status == Passed })
	add("found nothing new beside the base's problems", func(r Result) bool { return r.Status == AsBase })
	var reasons []string
	for _, r := range f.Results {
		if r.Status == NotRun && !slices.Contains(reasons, r.Reason) {
			reasons = append(reasons, r.Reason)
			add("not run ("+r.Reason+")", func(other Result) bool { return other.Reason == r.Reason })
		}
	}
	if len(clauses) == 0 {
		return ""
	}
	return "Linters: " + strings.Join(clauses, "; ") + "."
}
