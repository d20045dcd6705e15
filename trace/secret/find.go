package secret

import (
	"strings"

	"github.com/zricethezav/gitleaks/v8/detect"
)

// span is where a secret lies in a text.
type span struct {
	start, end int
	rule       string // empty for a variable's value
}

// findByRules runs each rule on the surroundings of those of its keywords that pass its sieve.
func findByRules(path, text string) []span {
	const shortestSecret = 8
	if len(text) < shortestSecret {
		return nil
	}
	var spans []span
	var pending map[*rule]span // each rule's last window, which the next may join
	var applies map[*rule]bool
	rules().keywords.each(text, func(r *rule, at int) {
		if r.Path != "" {
			if path == "" {
				return
			}
			if applies == nil {
				applies = map[*rule]bool{}
			}
			if _, known := applies[r]; !known {
				applies[r] = r.appliesTo(path)
			}
			if !applies[r] {
				return
			}
		}
		if !r.sieve().passes(text, at) {
			return
		}
		last, open := pending[r]
		if open && at+2*r.reach <= last.end {
			return
		}
		next := window(text, at, r.reach)
		// The detector's time grows with the square of the findings, so windows stay small.
		if open && next.start <= last.end && last.end-last.start < 32*r.reach {
			next.start = last.start
		} else if open {
			spans = r.detect(spans, path, text, last)
		}
		if pending == nil {
			pending = map[*rule]span{}
		}
		pending[r] = next
	})
	for r, last := range pending {
		spans = r.detect(spans, path, text, last)
	}
	return spans
}

// window is the text that a rule sees around a keyword. It cuts no word in two, unless that is huge,
// and no short line, because some allowlists look at the whole line.
func window(text string, at, reach int) span {
	const shortLine, hugeWord, separators = 256, 16 << 10, " \t\r\n\"'"
	start, end := max(0, at-reach), min(len(text), at+reach)
	from := max(0, start-shortLine)
	if i := strings.LastIndexByte(text[from:start], '\n'); i >= 0 || from == 0 {
		start = from + i + 1
	} else {
		start = from + strings.LastIndexAny(text[from:start], separators) + 1
	}
	if i := strings.IndexByte(text[end:min(len(text), end+shortLine)], '\n'); i >= 0 {
		end += i + 1
	} else if i := strings.IndexAny(text[end:min(len(text), end+hugeWord)], separators); i >= 0 && end+shortLine < len(text) {
		end += i + 1
	} else {
		end = min(len(text), end+hugeWord)
	}
	return span{start: start, end: end}
}

// detect appends the secrets that gitleaks' detector finds in a window.
func (r *rule) detect(spans []span, path, text string, window span) []span {
	raw := text[window.start:window.end]
	seen := map[string]bool{}
	for _, finding := range r.detector().Detect(detect.Fragment{Raw: raw, FilePath: path}) { //nolint:staticcheck // Detect takes no other type
		if seen[finding.Match] || finding.Secret == "" {
			continue
		}
		seen[finding.Match] = true
		skip, length := strings.LastIndex(finding.Match, finding.Secret), len(finding.Secret)
		if wholeMatch[r.ID] {
			skip, length = 0, len(finding.Match)
		}
		for at := range occurrences(raw, finding.Match) {
			start := window.start + at + skip
			spans = append(spans, span{start, start + length, r.ID})
		}
	}
	return spans
}

// wholeMatch lists the rules whose first group, which gitleaks reports as the secret, is only a part of it.
var wholeMatch = map[string]bool{"jwt-base64": true, "microsoft-teams-webhook": true}

// occurrences yields the offsets of needle in text, without overlaps.
func occurrences(text, needle string) func(yield func(int) bool) {
	return func(yield func(int) bool) {
		for from := 0; ; from += len(needle) {
			i := strings.Index(text[from:], needle)
			if from += i; i < 0 || !yield(from) {
				return
			}
		}
	}
}
