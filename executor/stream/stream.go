// Package stream decodes what agent CLIs print into one event model.
// It tells the CLIs apart by content, and holds a bounded amount whatever is printed.
package stream

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"gateloop/trace"
)

const (
	maxLine = 4 << 20 // a longer line is skipped
	maxText = 1 << 20 // of a longer final text, the end is kept
)

// End is what the events so far say about how the run ended.
type End int

const (
	// Running means that more events are due. Failure is set while the CLI is in trouble.
	Running End = iota
	// Finished means that the last event was the CLI's good terminal event.
	Finished
	// Failed means that the CLI has given up; Failure says why.
	Failed
)

// State sums up the output so far.
type State struct {
	// Structured says that some line was a CLI's event.
	Structured bool
	End        End
	// MayGoOn says that the terminal event was of a kind that the CLI sometimes continues after.
	MayGoOn bool
	// Failure is the latest failure, until the CLI gets past it.
	Failure *Failure
	// Recovered says that the CLI got past a failure.
	Recovered bool
	Session   string
	// Steps counts model replies, or tool calls where the CLI does not show replies.
	Steps int
	Usage trace.Usage
}

// Config says what a Decoder knows beforehand, and who hears from it.
type Config struct {
	// Prompt is what the agent was told. An echo of it is neither an event nor the final text.
	Prompt string
	// Earlier is what the continued session used before. It corrects CLIs that report a session's total.
	Earlier trace.Usage
	// OnEvent gets each event, unmasked and of any size. Its time is zero where the CLI gives none.
	OnEvent func(trace.Event)
	// OnOutput, if set, gets what each of the agent's tools printed.
	OnOutput func(string)
}

// Decoder is an io.WriteCloser for a CLI's standard output. It is not safe for concurrent use.
type Decoder struct {
	State
	config Config

	line     []byte
	skipping bool // the current line is too long
	dialects []dialect
	current  dialect
	pending  []toolCall // calls whose results are still to come

	quoted  map[string]bool // lines of the prompt that look like events
	plain   *echoFilter     // lines that are no events
	replyID string
	reply   []byte

	said     *echoFilter // follows echoes through all of the agent's messages
	question question
}

// A dialect reads one family of CLIs.
type dialect interface {
	// claims says whether a line can only be this dialect's.
	// Lines that nobody claims go to the dialect that claimed one last.
	claims(h *header) bool
	decode(d *Decoder, line []byte)
}

// header holds the fields that tell dialects apart.
type header struct {
	Type      string `json:"type"`
	Session   string `json:"session_id"`
	SessionID string `json:"sessionID"`
	ThreadID  string `json:"thread_id"`
	Part      struct {
		Type string `json:"type"`
	} `json:"part"`
	Error struct {
		Name string `json:"name"`
	} `json:"error"`
	IsError *bool `json:"is_error"`
}

// NewDecoder returns a Decoder that has read nothing.
func NewDecoder(config Config) *Decoder {
	d := &Decoder{
		config:   config,
		dialects: []dialect{new(openCode), new(codex), new(gemini), new(claude)},
		quoted:   map[string]bool{},
		plain:    newEchoFilter(config.Prompt),
		said:     newEchoFilter(config.Prompt),
		question: question{prompt: string(squeeze([]byte(config.Prompt)))},
	}
	for line := range strings.Lines(config.Prompt) {
		if line = strings.TrimSpace(line); strings.HasPrefix(line, "{") {
			d.quoted[line] = true
		}
	}
	return d
}

// Write decodes the lines that p completes. It never fails.
func (d *Decoder) Write(p []byte) (int, error) {
	for piece := range bytes.Lines(p) {
		if d.line = append(d.line, piece...); len(d.line) > maxLine {
			if !d.skipping {
				d.question.add(d.line[:maxQuestion])
			}
			d.line, d.skipping = keepEnd(d.line), true
		}
		if piece[len(piece)-1] == '\n' {
			d.endLine()
		}
	}
	return len(p), nil
}

// Close decodes an unfinished last line, and reports what was still open.
func (d *Decoder) Close() error {
	d.endLine()
	if g, ok := d.current.(*gemini); ok {
		g.flush(d)
	}
	for _, call := range d.pending {
		d.tool(call)
	}
	d.pending = nil
	if text := d.FinalText(); !d.Structured && text != "" {
		d.config.OnEvent(trace.Event{Type: trace.Message, Role: "assistant", Text: text})
	}
	return nil
}

// FinalText returns the agent's last message or, where there were no events, the end of its output.
func (d *Decoder) FinalText() string {
	if !d.Structured {
		return d.plain.String()
	}
	t := newEchoFilter(d.config.Prompt)
	for line := range bytes.Lines(d.reply) {
		t.add(line)
	}
	return t.String()
}

func (d *Decoder) endLine() {
	switch {
	case d.skipping:
		d.config.OnEvent(trace.Event{Type: trace.Error, Message: fmt.Sprintf("a line of output over %d MB was not decoded", maxLine>>20)})
		d.plain.add(d.line)
	case !d.event(bytes.TrimSpace(bytes.TrimPrefix(d.line, []byte("\uFEFF")))):
		d.question.add(d.plain.add(d.line))
	}
	d.line, d.skipping = d.line[:0], false
}

// event decodes line if it is an event.
func (d *Decoder) event(line []byte) bool {
	var h header
	if !bytes.HasPrefix(line, []byte("{")) || d.quoted[string(line)] || !unmarshal(line, &h) || h.Type == "" {
		return false
	}
	for _, dialect := range d.dialects {
		if dialect.claims(&h) {
			d.current, d.Structured = dialect, true
			break
		}
	}
	if d.current == nil {
		return false
	}
	d.current.decode(d, line)
	return true
}

// unmarshal says whether data is JSON. A field of an unexpected type is left empty:
// the CLIs change shapes between versions, and the rest of the event is still good.
func unmarshal(data []byte, v any) bool {
	err := json.Unmarshal(data, v)
	var mismatch *json.UnmarshalTypeError
	return err == nil || errors.As(err, &mismatch)
}

// progress notes that the model is at work, so that no earlier failure or ending stands.
func (d *Decoder) progress() {
	d.Recovered = d.Recovered || d.Failure != nil
	d.End, d.Failure = Running, nil
}

func (d *Decoder) finish() {
	d.progress()
	d.End = Finished
}

// say reports assistant text. Texts with the same reply id make up one message.
func (d *Decoder) say(replyID string, e trace.Event) {
	if strings.TrimSpace(e.Text) == "" {
		return
	}
	if replyID == "" || replyID != d.replyID {
		d.replyID, d.reply = replyID, d.reply[:0]
	}
	d.findQuestion(e.Text)
	d.reply = keepEnd(append(append(d.reply, e.Text...), '\n'))
	e.Type, e.Role = trace.Message, "assistant"
	d.config.OnEvent(e)
}

// keepEnd cuts b to its last maxText bytes, once it is twice as long: so copying stays linear.
func keepEnd(b []byte) []byte {
	if len(b) <= 2*maxText {
		return b
	}
	return b[:copy(b, b[len(b)-maxText:])]
}

// since returns what a session's total adds to its earlier part.
// A total below that is of a new session, which some CLIs start for an id that they do not know.
func since[N int64 | float64](total, earlier N) N {
	if total < earlier {
		return total
	}
	return total - earlier
}
