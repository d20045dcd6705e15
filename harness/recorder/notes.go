package recorder

import (
	"fmt"
	"slices"
	"strings"

	"gateloop/checkpoint"
	"gateloop/harness"
	"gateloop/harness/flow"
	"gateloop/harness/record"
	"gateloop/internal/text"
)

// OpenJournal continues the run's progress.log. A run can do without.
func (r *Recorder) OpenJournal() { r.journal, _ = record.OpenJournal(r.Files) }

// OpenLog continues the run's workflow.log, if it keeps one. The summary's Sandbox is set by then.
func (r *Recorder) OpenLog() (err error) {
	if kept, copyTo := r.State.Log(); kept {
		r.Log, err = flow.OpenLog(r.Files, r.Repo.Root, copyTo, r.Summary.Sandbox.Unconfined == "")
	}
	return err
}

// Note tells of the run's progress.
func (r *Recorder) Note(kind harness.NoteKind, format string, args ...any) {
	r.Tell(harness.Note{Kind: kind, Text: fmt.Sprintf(format, args...)})
}

// Tell adds n to the logs, and passes it to whoever follows the run.
func (r *Recorder) Tell(n harness.Note) {
	n.Iteration = r.State.Iteration()
	// Output is masked as it is read, but a colour may have split a secret.
	if plain := text.Plain(n.Text); n.Kind != harness.Output || plain != n.Text {
		n.Text = r.Mask.String(plain)
	}
	message := n.Text
	if n.Action != "" {
		message = n.Action + ": " + n.Text
	}
	if n.Kind == harness.Output {
		r.Log.Quote(message)
	} else {
		r.Log.Line(n.Iteration, message)
	}
	if n.Kind != harness.Output || !r.State.Config.NoLogFile {
		r.journal.Add(n.Iteration, string(n.Kind), message, n.Kind != harness.Stage && n.Kind != harness.Decided)
	}
	r.progress.Tell(n)
}

// Output passes on what an agent or a script printed.
func (r *Recorder) Output(s string) {
	if strings.TrimSpace(s) != "" {
		r.Tell(harness.Note{Kind: harness.Output, Text: lineEnds.Replace(s)})
	}
}

// lineEnds gives a line of its own to each drawing of a progress bar.
var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// Write is Output for a stream.
func (r *Recorder) Write(p []byte) (int, error) {
	r.Output(string(p))
	return len(p), nil
}

// Remark adds a note to the record, once.
func (r *Recorder) Remark(format string, args ...any) {
	if note, notes := r.Mask.String(fmt.Sprintf(format, args...)), &r.Summary.Notes; !slices.Contains(*notes, note) {
		*notes = append(*notes, note)
	}
}

// RemarkDenied explains the writes that confinement refused: in these folders, and to trespass in the user's checkout.
func (r *Recorder) RemarkDenied(dirs []string, trespass string) {
	if trespass != "" {
		r.Remark("The agent was refused a write to %s in your own checkout. It may edit only its worktree.", trespass)
	}
	for _, dir := range dirs {
		r.Remark(`The agent was refused a write in %s. To allow it, add to gateloop.json: "allow_write": [%q]`, dir, dir)
	}
}

// NoteLeftovers lists in the summary what has been saved in dir, a folder under runs/ID.
func (r *Recorder) NoteLeftovers(dir string, left checkpoint.Leftovers) {
	if left.Empty() {
		return
	}
	box := &r.Summary.Sandbox
	left.Ignored, left.Refs, left.Lost = r.masked(left.Ignored), r.masked(left.Refs), r.masked(left.Lost)
	box.Leftovers = append(box.Leftovers, record.Leftovers{Directory: dir, Leftovers: left})
}

// masked returns names, such as those of files, as a report may list them.
func (r *Recorder) masked(names []string) []string {
	names = slices.Clone(names)
	for i, name := range names {
		names[i] = r.Mask.String(name)
	}
	return names
}
