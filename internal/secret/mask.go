package secret

import (
	"bytes"
	"encoding/json"
	"iter"
	"slices"
	"strings"
)

// Mask stands in for a secret.
const Mask = "[masked]"

// Masker hides the values of credential-like environment variables, and whatever gitleaks' rules match.
// It is safe for concurrent use. A nil Masker knows no variables, and masks by the rules alone.
type Masker struct {
	needles []needle
}

// NewMasker returns a Masker for the variables in environ, which has the form of os.Environ.
func NewMasker(environ []string) *Masker {
	m := &Masker{}
	for _, entry := range environ {
		name, value, _ := strings.Cut(entry, "=")
		for _, n := range needlesOf(name, value) {
			if !slices.Contains(m.needles, n) {
				m.needles = append(m.needles, n)
			}
		}
	}
	return m
}

// String returns s with each secret replaced by [Mask], also where it is escaped or coloured.
// The number of lines stays the same, and JSON stays valid, whether it is all of s or one line of it.
//
// Mask a text before cutting it short: half a secret is not recognised.
func (m *Masker) String(s string) string { return m.replace(s, func(string) string { return Mask }) }

// replace puts for each secret in s, as it is written there, what mark returns.
func (m *Masker) replace(s string, mark func(written string) string) string {
	spans := merge(findThroughEscapes(s, escapeDepth, m.find))
	if len(spans) == 0 {
		return s
	}
	w := maskWriter{text: s, spans: spans, mark: mark}
	w.out.Grow(len(s))
	if isJSON(s) {
		w.maskJSON(0, len(s))
	} else {
		w.maskLines()
	}
	w.out.WriteString(s[w.done:])
	return w.out.String()
}

// Bytes is [Masker.String] for bytes. It does not alter b, and may return it.
func (m *Masker) Bytes(b []byte) []byte {
	s := string(b)
	if masked := m.String(s); masked != s {
		return []byte(masked)
	}
	return b
}

// Find returns the secrets in text, as they are written there.
func (m *Masker) Find(text string) (secrets []string) {
	for _, s := range merge(findThroughEscapes(text, escapeDepth, m.find)) {
		secrets = append(secrets, text[s.start:s.end])
	}
	return secrets
}

// Values returns the secrets from the environment that stand in text.
func (m *Masker) Values(text []byte) (values []string) {
	for _, n := range m.needles {
		if n.margin == 0 && bytes.Contains(text, []byte(n.text)) {
			values = append(values, n.text)
		}
	}
	return values
}

func (m *Masker) find(text string) []span {
	spans := append(findByRules("", text), findURLPasswords(text)...)
	if m == nil {
		return spans
	}
	for _, n := range m.needles {
		for at := range occurrences(text, n.text) {
			spans = append(spans, span{start: at + n.margin, end: at + len(n.text) - n.margin})
		}
	}
	return spans
}

// findURLPasswords finds the passwords in scheme://user:password@host that look real: no word, number or placeholder.
func findURLPasswords(text string) (spans []span) {
	const longestAuthority, shortest = 512, 8
	for at := range occurrences(text, "://") {
		url := text[at:min(len(text), at+longestAuthority)]
		if end := strings.IndexAny(url, " \t\r\n\"'`\\"); end >= 0 {
			url = url[:end]
		}
		password := urlPassword(url)
		if len(password) >= shortest && looksReal(password) {
			start := at + strings.Index(url, ":"+password+"@") + 1
			spans = append(spans, span{start: start, end: start + len(password)})
		}
	}
	return spans
}

// merge joins sorted spans that overlap.
func merge(spans []span) []span {
	merged := spans[:0]
	for _, s := range spans {
		if last := len(merged) - 1; last >= 0 && s.start <= merged[last].end {
			merged[last].end = max(merged[last].end, s.end)
		} else {
			merged = append(merged, s)
		}
	}
	return merged
}

func isJSON(s string) bool {
	s = strings.TrimSpace(s)
	return s != "" && strings.Contains(`{["`, s[:1]) && json.Valid([]byte(s))
}

// maskWriter copies a text from left to right, replacing its spans.
type maskWriter struct {
	text  string
	spans []span // those that may still lie ahead
	mark  func(written string) string
	out   strings.Builder
	done  int // how much of text has been dealt with
}

// within yields the parts of the spans that lie between start and end.
func (w *maskWriter) within(start, end int) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		for len(w.spans) > 0 && w.spans[0].end <= start {
			w.spans = w.spans[1:]
		}
		for _, s := range w.spans {
			if s.start >= end || start == end || !yield(max(s.start, start), min(s.end, end)) {
				return
			}
		}
	}
}

func (w *maskWriter) replace(start, end int, with string) {
	if start >= w.done {
		w.out.WriteString(w.text[w.done:start])
		w.out.WriteString(with)
	}
	w.done = max(w.done, end)
}

func (w *maskWriter) maskLines() {
	start := 0
	for line := range strings.Lines(w.text) {
		end, checked := start+len(strings.TrimRight(line, "\r\n")), false
		for from, to := range w.within(start, end) {
			if !checked && isJSON(line) {
				w.maskJSON(start, end)
				break
			}
			checked = true
			w.replace(from, to, w.mark(w.text[from:to]))
		}
		start += len(line)
	}
}

// maskJSON masks inside the strings of a valid JSON text, and a number only if all of it is secret.
func (w *maskWriter) maskJSON(at, end int) {
	for at < end {
		switch c := w.text[at]; {
		case c == '"':
			at = w.maskJSONString(at+1) + 1
		case c == '-' || '0' <= c && c <= '9':
			after := end - len(strings.TrimLeft(w.text[at:end], "0123456789+-.eE"))
			for from, to := range w.within(at, after) {
				if from == at && to == after {
					w.replace(from, to, `"`+Mask+`"`)
				}
			}
			at = after
		default:
			at++
		}
	}
}

// maskJSONString masks the string whose content starts at start, and returns the offset of its closing quote.
func (w *maskWriter) maskJSONString(start int) int {
	next := func(at int) int {
		if w.text[at] != '\\' {
			return at + 1
		}
		_, size := readEscape(w.text[at:])
		return at + size
	}
	end := start
	for w.text[end] != '"' {
		end = next(end)
	}
	// Each span grows to hold whole escapes.
	at := start
	for from, to := range w.within(start, end) {
		for at < from && next(at) <= from {
			at = next(at)
		}
		for from = at; at < to; {
			at = next(at)
		}
		if from < at {
			w.replace(from, at, w.mark(w.text[from:at]))
		}
	}
	return end
}

// occurrences yields the offsets of needle in text, without overlaps.
func occurrences(text, needle string) iter.Seq[int] {
	return func(yield func(int) bool) {
		for from := 0; ; from += len(needle) {
			i := strings.Index(text[from:], needle)
			if from += i; i < 0 || !yield(from) {
				return
			}
		}
	}
}
