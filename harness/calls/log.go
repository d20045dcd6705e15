package calls

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"gateloop/harness"
	"gateloop/harness/record"
	"gateloop/harness/recorder"
	"gateloop/internal/text"
	"gateloop/trace"
)

// callLog takes an agent's output as it comes.
type callLog struct {
	rec                    *recorder.Recorder
	events, stdout, stderr *os.File
	encoder                *json.Encoder
	// err is the first failure to write an event.
	err error

	// count is the number of events, and commands holds the latest of those that ran a command.
	count    int
	commands []trace.Event
	// lastPlain is the last line of plain output that has been passed on.
	lastPlain string
}

// maxCommands bounds the command events that are held for comparing with claims.
const maxCommands = 2000

func openLog(rec *recorder.Recorder, dir string) (*callLog, error) {
	l := &callLog{rec: rec}
	if err := trace.MakeDir(dir); err != nil {
		return nil, err
	}
	for name, file := range map[string]**os.File{"executor.events.jsonl": &l.events, "executor.stdout.log": &l.stdout, "executor.stderr.log": &l.stderr} {
		var err error
		if *file, err = trace.Append(filepath.Join(dir, name)); err != nil {
			l.close()
			return nil, err
		}
	}
	l.encoder = json.NewEncoder(l.events)
	l.encoder.SetEscapeHTML(false)
	return l, nil
}

func (l *callLog) event(e trace.Event) {
	l.count++
	if l.err == nil {
		l.err = l.encoder.Encode(e)
	}
	switch e.Type {
	case trace.CommandRun, trace.TestRun:
		e.Command = text.Clip(e.Command, 2000)
		if l.commands = append(l.commands, e); len(l.commands) > maxCommands {
			l.commands = l.commands[1:]
		}
		l.rec.Note(harness.Activity, "run %s", e.Command)
	case trace.Message:
		// A plain command's one message is the end of its output.
		if l.count > 1 || l.lastPlain == "" || !strings.HasSuffix(strings.TrimSpace(e.Text), l.lastPlain) {
			l.rec.Output(e.Text)
		}
	case trace.FileEdit:
		l.rec.Note(harness.Activity, "edit %s", e.Path)
	case trace.FileRead:
		l.rec.Note(harness.Activity, "read %s", e.Path)
	case trace.Error:
		l.rec.Note(harness.Warning, "%s", e.Message)
	}
}

// Write takes whole lines of standard output. Those of an agent that prints no events are passed on as they come.
func (l *callLog) Write(p []byte) (int, error) {
	if l.count == 0 {
		var plain strings.Builder
		for line := range strings.Lines(string(p)) {
			if trimmed := strings.TrimSpace(line); trimmed != "" && !strings.HasPrefix(line, "{") {
				l.lastPlain = trimmed
				plain.WriteString(line)
			}
		}
		l.rec.Output(plain.String())
	}
	return l.stdout.Write(p)
}

// keep moves the logs into the call's folder.
func (l *callLog) keep(dir string) error {
	errs := []error{l.err}
	for _, f := range []*os.File{l.events, l.stdout, l.stderr} {
		kept := filepath.Join(dir, filepath.Base(f.Name()))
		err := trace.Move(f.Name(), kept)
		if errors.Is(err, os.ErrNotExist) { // an unconfined agent removed it, which the gate will hear of
			err = trace.WriteFile(kept, nil)
		}
		errs = append(errs, err)
	}
	_ = os.Remove(record.LiveUsageFile(l.rec.Files))
	_ = os.Remove(filepath.Dir(l.events.Name())) // stays only if it holds something
	return errors.Join(errs...)
}

func (l *callLog) close() {
	for _, f := range []*os.File{l.events, l.stdout, l.stderr} {
		_ = f.Close() // nothing is buffered, and a nil file is an error only
	}
}
