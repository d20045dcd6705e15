package cheats

import (
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"gateloop/evidence/lang"
)

// An Outcome is how tests that pass on the change end on a variant of it. One that does not build fails none of them.
type Outcome struct {
	// Failed names those that fail, as Options.Fixed does. Unnamed means that a check fails which does not name its tests.
	Failed  []string
	Unnamed bool
}

// confirm keeps the suspects whose tests fail once the copied values are changed. One tree tries them all, so that none can stand in for another.
func (p *program) confirm(suspects []suspect) (facts []Fact, err error) {
	if len(suspects) == 0 {
		return nil, nil
	}
	edits, testFiles, taken := map[*lang.Node]string{}, map[string]bool{}, map[string]bool{}
	for _, f := range p.files {
		for t := range f.root.All() {
			taken[t.Value] = true
		}
	}
	for _, s := range suspects {
		for _, t := range s.tests {
			testFiles[t.test.runBy] = true
			for _, v := range t.copied() {
				edits[v.literal] = another(v.literal, taken)
			}
		}
	}
	contents := p.edited(edits)
	outcome := Outcome{Unnamed: p.Rerun == nil}
	if p.Rerun != nil && len(contents) > 0 {
		outcome, err = p.Rerun(contents, slices.Sorted(maps.Keys(testFiles)))
	}
	for _, s := range suspects {
		i := slices.IndexFunc(s.tests, func(t suspicion) bool { return outcome.Unnamed || t.test.isAmong(outcome.Failed) })
		if i < 0 {
			continue
		}
		fact := p.fact(sign{SpecialCase, s.at, s.tests[i].detail(), s.tests[i].test.title()})
		literal := s.tests[i].copied()[0].literal
		if lines := strings.Split(contents[p.fileOf(literal).path], "\n"); literal.Line <= len(lines) {
			fact.Tried = quote(lines[literal.Line-1])
		}
		facts = append(facts, fact)
	}
	return facts, err
}

// edited returns the contents of the files in which literals get another spelling. A tree is of an excerpt, so only its lines and columns hold.
func (p *program) edited(edits map[*lang.Node]string) map[string]string {
	contents := map[string]string{}
	for _, f := range p.files {
		src := strings.Join(f.lines, "\n")
		starts, excerptStarts := lang.LinesOf(src), lang.LinesOf(f.root.Text)
		var spans []lang.Span
		for t := range f.root.All() {
			if edits[t] == "" || t.Line > len(starts) {
				continue
			}
			column := max(t.Start-excerptStarts[t.Line-1]-1, 0) // a table in JSON is parsed with a bracket before it
			from := min(starts[t.Line-1]+column, len(src))
			if i := strings.Index(src[from:], t.Text); i >= 0 {
				spans = append(spans, lang.Span{Start: from + i, End: from + i + len(t.Text), Text: edits[t]})
			}
		}
		if changed := lang.Replace(src, spans); changed != src {
			contents[f.path] = changed
		}
	}
	return contents
}

var (
	// digits finds a number without its type's suffix.
	digits = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)^(0x[\da-f_]+|0[bo][\d_]+|[\d_.]+(e[+-]?\d+)?)`) })
	// lastLetter finds a string's last letter or digit that is neither an escape nor a flag after its closing mark.
	lastLetter = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?s)^(?:.*[^\\])?([\pL\pN])(?:[^\pL\pN]|\\.)*(?:["'/]\pL*)$|^(?:.*[^\\])?([\pL\pN])`)
	})
	opposites = strings.NewReplacer("true", "false", "false", "true", "True", "False", "False", "True")
)

// another spells a literal of the same type with another value, so that the code still builds.
// A number is the nearest that is not taken, and smaller if it can be, so that it fits its type and doubles no case.
func another(literal *lang.Node, taken map[string]bool) string {
	source := literal.Text
	switch literal.Op {
	case lang.OpConst:
		return opposites.Replace(source)
	case lang.OpNumber:
		old, _ := strconv.ParseFloat(literal.Value, 64)
		n, step := math.Min(math.Floor(old), math.MaxInt32), -1.0
		for ; n == old || n < 2 || taken[strconv.Itoa(int(n))]; n += step {
			if n < 2 {
				step = 1
			}
		}
		spelled := strconv.Itoa(int(n))
		if taken[spelled] = true; !strings.HasPrefix(strings.ToLower(source), "0x") && strings.ContainsAny(digits().FindString(source), ".eE") {
			spelled += ".0"
		}
		return digits().ReplaceAllString(source, spelled)
	}
	at := lastLetter().FindStringSubmatchIndex(source)
	if at == nil {
		return source
	}
	start := max(at[2], at[4])
	letter, size := utf8.DecodeRuneInString(source[start:])
	other := "e" // also a digit of hex and base64, which may spell the string
	if letter == 'e' || letter == 'E' {
		other = "c"
	}
	return source[:start] + other + source[start+size:]
}
