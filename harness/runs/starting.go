package runs

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"gateloop/executor/proc"
	"gateloop/internal/secret"
	"gateloop/internal/text"
	"gateloop/trace"
)

// Starting is a run whose init_script is at work. That comes before all else, so a new run has no record yet.
type Starting struct {
	ID    string    `json:"id"`
	Task  string    `json:"task"`
	Since time.Time `json:"since"`
	// Output is the last lines that the script has printed.
	Output string `json:"output,omitempty"`
}

const startingSuffix = ".starting"

// startingFile lies beside the run's lock, and counts only while that is held.
func startingFile(r trace.Record) string { return filepath.Join(r.Dir, "locks", r.ID+startingSuffix) }

// StartingNow returns the run with this id if its init_script is at work, or else nil.
func StartingNow(store trace.Store, id string) *Starting {
	var s Starting
	if trace.CheckID(id) != nil || trace.ReadJSON(startingFile(store.Record(id)), &s) != nil || !store.Live(id) {
		return nil
	}
	s.ID = id
	return &s
}

// AllStarting lists the runs whose init_script is at work.
func AllStarting(store trace.Store) (all []Starting) {
	entries, _ := os.ReadDir(filepath.Join(store.Dir, "locks")) // there is none before the first run
	for _, e := range entries {
		if id, ok := strings.CutSuffix(e.Name(), startingSuffix); ok && e.Type().IsRegular() {
			if s := StartingNow(store, id); s != nil {
				all = append(all, *s)
			}
		}
	}
	return all
}

// Script runs an init_script, and copies what that prints to output.
type Script func(ctx context.Context, output io.Writer) error

// WhileStarting calls script so that other processes see it, and can [Stop] it. Either kind of stop cuts it short: no step has begun.
// A run that holds no lock, as one that is only being vetted, is not seen.
func WhileStarting(ctx context.Context, store trace.Store, s Starting, mask *secret.Masker, script Script) error {
	if !store.Live(s.ID) {
		return script(ctx, io.Discard)
	}
	rec, output, ended := store.Record(s.ID), proc.NewTail(64<<10), make(chan error)
	defer os.Remove(startingFile(rec))
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	s.Task, s.Since = text.Clip(s.Task, 2000), time.Now().UTC()
	_ = trace.WriteJSON(startingFile(rec), s) // the script can do without an audience
	go func() { ended <- script(ctx, output) }()
	for {
		select {
		case err := <-ended:
			if errors.Is(context.Cause(ctx), ErrStopped) {
				ForgetStop(rec)
				return ErrStopped
			}
			return err
		case <-time.After(200 * time.Millisecond):
		}
		if StopAsked(rec) != "" {
			cancel(ErrStopped)
		}
		if last := lastLines(output.String(), mask); last != s.Output {
			s.Output = last
			_ = trace.WriteJSON(startingFile(rec), s)
		}
	}
}

// lastLines returns the end of an output. It leaves out a line that is still being written, which may hold half a secret.
func lastLines(output string, mask *secret.Masker) string {
	const kept = 12
	whole := output[:strings.LastIndexAny(output, "\r\n")+1]
	lines := strings.FieldsFunc(mask.String(text.Plain(whole)), func(r rune) bool { return r == '\r' || r == '\n' })
	return text.Clip(strings.Join(lines[max(len(lines)-kept, 0):], "\n"), 4000)
}
