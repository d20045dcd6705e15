package harness

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"gateloop/executor"
	"gateloop/harness/record"
	"gateloop/internal/text"
	"gateloop/trace"
)

// callLog takes an agent's output as it comes. Until the call ends it lies in runs/ID/live/, out of the agent's reach.
// A call that a crash cut short is continued there.
type callLog struct {
	run                    *run
	events, stdout, stderr *os.File
	encoder                *json.Encoder
	err                    error

	count    int
	commands []trace.Event
	// lastPlain is the last line of plain output that has been passed on.
	lastPlain string
}

// maxCommands bounds the command events that are held for comparing with claims.
const maxCommands = 2000

func (r *run) openLog() (*callLog, error) {
	l := &callLog{run: r}
	if err := trace.MakeDir(r.record.Run("live")); err != nil {
		return nil, err
	}
	for name, file := range map[string]**os.File{"executor.events.jsonl": &l.events, "executor.stdout.log": &l.stdout, "executor.stderr.log": &l.stderr} {
		var err error
		if *file, err = trace.Append(r.record.Run("live", name)); err != nil {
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
		l.run.note(Activity, "run %s", e.Command)
	case trace.Message:
		// A plain command's one message is the end of its output.
		if l.count > 1 || l.lastPlain == "" || !strings.HasSuffix(strings.TrimSpace(e.Text), l.lastPlain) {
			l.run.output(e.Text)
		}
	case trace.FileEdit:
		l.run.note(Activity, "edit %s", e.Path)
	case trace.FileRead:
		l.run.note(Activity, "read %s", e.Path)
	case trace.Error:
		l.run.note(Warning, "%s", e.Message)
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
		l.run.output(plain.String())
	}
	return l.stdout.Write(p)
}

// meter keeps the run's usage so far where those who follow the run can read it.
func (l *callLog) meter(req *executor.Request) {
	spend, before, told := req.Spend, l.run.state.Summary.Usage, trace.Usage{}
	req.Spend = func(soFar trace.Usage) string {
		if soFar != told {
			told = soFar
			_ = trace.WriteJSON(record.LiveUsageFile(l.run.record), before.Add(soFar)) // the summary gets it after the call
		}
		if spend == nil {
			return ""
		}
		return spend(soFar)
	}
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
	_ = os.Remove(record.LiveUsageFile(l.run.record))
	_ = os.Remove(filepath.Dir(l.events.Name())) // stays only if it holds something
	return errors.Join(errs...)
}

func (l *callLog) close() {
	for _, f := range []*os.File{l.events, l.stdout, l.stderr} {
		_ = f.Close() // nothing is buffered, and a nil file is an error only
	}
}
