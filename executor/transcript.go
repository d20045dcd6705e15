package executor

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"sync"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"gateloop/executor/stream"
	"gateloop/internal/fspath"
	"gateloop/trace"
)

const maxTranscript = 32 << 20

// A transcript is a saved session, whose events are added to those that a CLI printed.
type transcript struct {
	mu       sync.Mutex
	reported map[eventKey]int // in all calls so far
	merged   bool
}

type eventKey [sha256.Size]byte

// keyOf is the same for one event in two sources, whose clocks may differ.
func keyOf(e trace.Event) eventKey {
	if e.ID != "" {
		return sha256.Sum256(fmt.Appendln(nil, e.Type, e.ID, e.Path, e.Command))
	}
	return sha256.Sum256(fmt.Appendln(nil, e.Type, e.Text, e.Tool, e.Path, e.Command, e.Message))
}

// saw notes that e has been reported.
func (t *transcript) saw(e trace.Event) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.reported[keyOf(e)]++
}

// merge adds the events that no call has reported yet. A transcript that cannot be read is an event, not a failure.
func (t *transcript) merge(c *call, started time.Time, sink *eventSink) {
	events, err := findTranscript(c)
	if err != nil {
		events = []trace.Event{{Type: trace.Error, Message: "the transcript was not merged: " + err.Error()}}
	}
	t.mu.Lock()
	// In a resumed run, what is older than this call was reported before the stop.
	resumed := !t.merged && c.Iteration > 1
	t.merged = true
	var fresh []trace.Event
	occurrences := map[eventKey]int{}
	for _, e := range events {
		key := keyOf(e)
		if occurrences[key]++; occurrences[key] > t.reported[key] && (e.ID == "" || occurrences[key] == 1) {
			fresh = append(fresh, e)
		}
	}
	t.mu.Unlock()
	for _, e := range fresh {
		if resumed && !e.TS.IsZero() && e.TS.Before(started.Truncate(time.Millisecond)) {
			t.saw(e)
		} else {
			sink.add(e)
		}
	}
}

// findTranscript returns no events and no error where there is no file: the CLI may never write one.
func findTranscript(c *call) ([]trace.Event, error) {
	for _, dir := range []string{c.Dir, c.Repo, c.StartDir} {
		if events, err := readTranscript(fspath.From(dir, c.Transcript)); !errors.Is(err, fs.ErrNotExist) {
			return events, err
		}
	}
	return nil, nil
}

func readTranscript(path string) ([]trace.Event, error) {
	f, err := openRegular(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	if info, err := f.Stat(); err == nil && info.Size() > maxTranscript {
		return nil, fmt.Errorf("%s is larger than %d MB", path, maxTranscript>>20)
	}
	// Not text.Decode: one bad byte in a tool's output must not cost the whole session.
	data, err := io.ReadAll(transform.NewReader(io.LimitReader(f, maxTranscript), unicode.BOMOverride(transform.Nop)))
	if err != nil {
		return nil, err
	}
	events, ok := stream.Transcript(data)
	if !ok && len(data) > 0 {
		return nil, fmt.Errorf("%s holds neither event lines nor an OpenCode export", path)
	}
	return events, nil
}
