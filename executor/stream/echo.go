package stream

import (
	"bytes"
	"strings"
)

const (
	// A shorter prompt is too likely to be part of an honest sentence.
	minEcho = 20
	// An echo may garble this many lines in a row, as a shell's echo does with backslashes.
	maxGarbled = 8
)

// An echoFilter keeps the end of a text, less any echo of the prompt.
//
// An echo starts with the prompt's first line and follows its lines in order, with any prefix or spacing.
// Lines that merely also stand in the prompt are kept: an honest reply copies the prompt's examples.
type echoFilter struct {
	prompt [][]byte // its lines that are not blank, squeezed
	next   int      // the line that an echo under way would show next
	text   []byte
}

func newEchoFilter(prompt string) *echoFilter {
	t := new(echoFilter)
	if len(prompt) < minEcho {
		return t
	}
	for line := range bytes.Lines([]byte(prompt)) {
		if line = squeeze(line); len(line) > 0 {
			t.prompt = append(t.prompt, line)
		}
	}
	return t
}

func squeeze(line []byte) []byte { return bytes.Join(bytes.Fields(line), []byte(" ")) }

// add returns what it keeps of the line.
func (t *echoFilter) add(line []byte) []byte {
	line = t.withoutEcho(line)
	t.text = keepEnd(append(t.text, line...))
	return line
}

func (t *echoFilter) withoutEcho(line []byte) []byte {
	switch len(t.prompt) {
	case 0:
		return line
	case 1: // it may be quoted in the middle of a sentence
		line = bytes.ReplaceAll(line, t.prompt[0], nil)
	}
	if firstWord, _, _ := bytes.Cut(t.prompt[0], []byte(" ")); t.next == 0 && !bytes.Contains(line, firstWord) {
		return line
	}
	rest, echoed := squeeze(line), false
	for len(rest) > 0 {
		after, ok := t.advance(rest, !echoed)
		if !ok {
			break
		}
		rest, echoed = after, true
	}
	if !echoed {
		return line
	}
	return append(rest, '\n')
}

// advance cuts the prompt's next line, and what precedes it, from s.
// At the start of a line of output, it also finds its place again after garbled lines or in a new echo.
func (t *echoFilter) advance(s []byte, atStart bool) (after []byte, ok bool) {
	if after, ok = t.cut(s, t.next); ok {
		t.next = (t.next + 1) % len(t.prompt)
		return after, true
	}
	if !atStart || t.next == 0 {
		return nil, false
	}
	for i := t.next + 1; i <= t.next+maxGarbled && i < len(t.prompt); i++ {
		if bytes.Equal(s, t.prompt[i]) {
			t.next = (i + 1) % len(t.prompt)
			return nil, true
		}
	}
	if after, ok = t.cut(s, 0); ok {
		t.next = 1
	}
	return after, ok
}

// cut returns what follows line i of the prompt in s, if that is nothing or the prompt's next line.
// Anything may follow the last line.
func (t *echoFilter) cut(s []byte, i int) (after []byte, ok bool) {
	_, after, ok = bytes.Cut(s, t.prompt[i])
	after = bytes.TrimSpace(after)
	return after, ok && (len(after) == 0 || i+1 == len(t.prompt) || bytes.HasPrefix(after, t.prompt[i+1]))
}

func (t *echoFilter) String() string {
	return strings.TrimSpace(strings.ToValidUTF8(string(t.text[max(0, len(t.text)-maxText):]), "\uFFFD"))
}
