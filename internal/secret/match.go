package secret

import (
	"math"
	"regexp"
	"slices"
	"strings"
)

// matcher applies one rule, with the meaning that gitleaks' documentation gives to its fields.
type matcher struct {
	*rule
	pattern *regexp.Regexp
	excuses []excuse
}

// excuse is a compiled allowlist.
type excuse struct {
	allowlist
	paths, patterns []*regexp.Regexp
}

// wholeMatch lists the rules whose first group is only a part of the secret.
var wholeMatch = map[string]bool{"jwt-base64": true, "microsoft-teams-webhook": true}

func newMatcher(r *rule, common excuse) matcher {
	m := matcher{r, regexp.MustCompile(r.Regex), []excuse{common}}
	for _, list := range r.Allowlists {
		m.excuses = append(m.excuses, list.compile())
	}
	return m
}

func (a allowlist) compile() excuse {
	compile := func(patterns []string) (compiled []*regexp.Regexp) {
		for _, pattern := range patterns {
			compiled = append(compiled, regexp.MustCompile(pattern))
		}
		return compiled
	}
	return excuse{a, compile(a.Paths), compile(a.Regexes)}
}

// find appends the secrets in a window of text.
func (m matcher) find(spans []span, path, text string, window span) []span {
	text = text[window.start:window.end]
	for _, groups := range m.pattern.FindAllStringSubmatchIndex(text, -1) {
		match := strings.Trim(text[groups[0]:groups[1]], "\n")
		matchStart := groups[0] + strings.Index(text[groups[0]:], match)
		start, end := m.secretIn(groups)
		start, end = max(start, matchStart), min(end, matchStart+len(match))
		if start >= end || m.Entropy > 0 && entropy(text[start:end]) <= m.Entropy {
			continue
		}
		rest, _, _ := strings.Cut(text[end:], "\n")
		line := text[strings.LastIndexByte(text[:matchStart], '\n')+1 : end+len(rest)]
		if slices.ContainsFunc(m.excuses, func(e excuse) bool { return e.covers(path, line, match, text[start:end]) }) {
			continue
		}
		if wholeMatch[m.ID] {
			start, end = matchStart, matchStart+len(match)
		}
		spans = append(spans, span{window.start + start, window.start + end, m.ID})
	}
	return spans
}

// secretIn returns the group that the rule names, or else the first that is not empty, or else the whole match.
func (m matcher) secretIn(groups []int) (start, end int) {
	for n := max(m.SecretGroup, 1); 2*n < len(groups); n++ {
		if start, end = groups[2*n], groups[2*n+1]; end > start || m.SecretGroup > 0 {
			return start, end
		}
	}
	return groups[0], groups[1]
}

// covers reports whether one of the list's criteria holds or, under the condition "and", all of them.
func (e excuse) covers(path, line, match, secret string) bool {
	target := secret
	switch e.RegexTarget {
	case "match":
		target = match
	case "line":
		target = line
	}
	secret = strings.ToLower(secret)
	inPath, fits := matchesAny(e.paths, path), matchesAny(e.patterns, target)
	hasWord := slices.ContainsFunc(e.StopWords, func(word string) bool { return strings.Contains(secret, strings.ToLower(word)) })
	if strings.EqualFold(e.Condition, "and") {
		pathHolds, patternHolds, wordHolds := inPath || e.paths == nil, fits || e.patterns == nil, hasWord || e.StopWords == nil
		return pathHolds && patternHolds && wordHolds
	}
	return inPath || fits || hasWord
}

func matchesAny(patterns []*regexp.Regexp, s string) bool {
	return s != "" && slices.ContainsFunc(patterns, func(p *regexp.Regexp) bool { return p.MatchString(s) })
}

// entropy returns the bits that each byte of s carries, by Shannon's measure.
func entropy(s string) (bits float64) {
	var counts [256]float64
	for i := range len(s) {
		counts[s[i]]++
	}
	for _, count := range counts {
		if share := count / float64(len(s)); count > 0 {
			bits -= share * math.Log2(share)
		}
	}
	return bits
}
