package stream

import (
	"bytes"
	"cmp"
	"regexp"
	"strings"
	"sync"

	"gateloop/internal/text"
)

// maxQuestion bounds what is kept of a question. It is far more than is shown, so that secrets are masked before any is cut.
const maxQuestion = 16 << 10

// marker starts a question. Markdown, a bullet or a pictogram may lead up to it.
var marker = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile("^[\\s\\pZ\\p{Cf}\\p{So}\\x{FE0F}•>#*_`-]*NEEDS[\\pZ_]HUMAN[*_`]*:([*_`]*)(.*)")
})

// A question gathers what an agent asks a person, line by line as it is printed, so that nothing printed later can displace it.
// It runs from the marker to the end of the message.
type question struct {
	prompt string // squeezed
	asked  bool
	open   bool // the message that asked goes on
	text   []byte
}

func (q *question) add(line []byte) {
	if q.open && len(q.text) >= maxQuestion || !q.open && !bytes.Contains(line, []byte("HUMAN")) {
		return
	}
	// After a carriage return a terminal starts the line anew.
	for part := range bytes.SplitSeq([]byte(text.Plain(strings.TrimRight(string(line), "\r\n"))), []byte("\r")) {
		if m := marker().FindSubmatch(part); m != nil && !q.quotesPrompt(m[1], m[2]) {
			q.asked, q.open, part = true, true, bytes.TrimSpace(m[2])
		}
		if room := maxQuestion - len(q.text); q.open && room > 0 {
			q.text = append(append(q.text, part[:min(len(part), room)]...), '\n')
		}
	}
}

// quotesPrompt reports whether the marker is that in the prompt's own sentence about it, which an echo has wrapped to the start of a line.
func (q *question) quotesPrompt(closing, rest []byte) bool {
	rest = squeeze(rest)
	return len(closing) > 0 && len(rest) > 0 && strings.Contains(q.prompt, "HUMAN:"+string(closing)+" "+string(rest))
}

func (q *question) String() string {
	if !q.asked {
		return ""
	}
	return cmp.Or(strings.TrimSpace(strings.ToValidUTF8(string(q.text), "\uFFFD")), "(it gave no question)")
}

// Question returns what the agent has asked a person so far, in any of its messages or in plain output, or "".
// Neither an echo of the prompt nor what its tools printed counts.
func (d *Decoder) Question() string { return d.question.String() }

// findQuestion looks for a question in one of the agent's messages.
func (d *Decoder) findQuestion(message string) {
	d.question.open = false
	for line := range bytes.Lines([]byte(message)) {
		d.question.add(d.said.withoutEcho(line))
	}
	d.question.open = false
}
