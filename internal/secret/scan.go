// Package secret finds credentials in changed files, and masks them in what Gateloop shows and records.
//
// It uses gitleaks' built-in rules. Nothing in the text or beside it can switch a rule off:
// neither a gitleaks:allow comment nor a .gitleaks.toml or .gitleaksignore file.
package secret

import (
	"bytes"
	"slices"
	"strings"

	"gateloop/internal/text"
)

// Match is where a rule found a secret. It never holds the secret.
type Match struct {
	// Rule is gitleaks' name for the rule, such as "github-pat".
	Rule string `json:"rule"`
	// Line and EndLine are the secret's first and last line, counted from 1.
	Line    int `json:"line"`
	EndLine int `json:"endLine"`
	// Generic is set if no provider's format matched, only a random-looking value given to a name such as "key".
	// Such a match is often harmless.
	Generic bool `json:"generic,omitempty"`
}

// Scan returns the secrets in a file, in order. Give it the whole file, and keep the matches on the lines
// that were added: some rules need the lines around a secret.
func Scan(path string, content []byte) []Match {
	if bytes.HasPrefix(content, []byte("\xff\xfe")) || bytes.HasPrefix(content, []byte("\xfe\xff")) {
		content = text.Normalize(content)
	}
	var matches []Match
	for _, r := range rules().Rules {
		if r.Regex == "" && r.appliesTo(path) {
			matches = append(matches, Match{Rule: r.ID, Line: 1, EndLine: 1})
		}
	}
	source := string(content)
	spans := findThroughEscapes(source, escapeDepth, func(s string) []span { return findByRules(path, s) })
	line, counted := 1, 0
	for _, s := range spans {
		line += strings.Count(source[counted:s.start], "\n")
		counted = s.start
		matches = append(matches, Match{s.rule, line, line + strings.Count(source[s.start:s.end-1], "\n"), s.rule == genericRule})
	}

	specific := map[int]bool{}
	for _, m := range matches {
		specific[m.Line] = specific[m.Line] || !m.Generic
	}
	machineMade := slices.ContainsFunc(matches, func(m Match) bool { return m.Generic }) && rules().machineMade(path)
	seen := map[Match]bool{}
	return slices.DeleteFunc(matches, func(m Match) bool {
		repeated := seen[m]
		seen[m] = true
		return repeated || m.Generic && (machineMade || specific[m.Line])
	})
}
