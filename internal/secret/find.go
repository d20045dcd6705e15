package secret

import "strings"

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
	pending := map[*rule]span{} // each rule's last window, which the next may join
	applies := map[*rule]bool{}
	rules().keywords.each(text, func(r *rule, at int) {
		if r.Path != "" {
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
		// A pattern is matched much faster in a short text, so windows stay small.
		if open && next.start <= last.end && last.end-last.start < 32*r.reach {
			next.start = last.start
		} else if open {
			spans = r.matcher().find(spans, path, text, last)
		}
		pending[r] = next
	})
	for r, last := range pending {
		spans = r.matcher().find(spans, path, text, last)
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
