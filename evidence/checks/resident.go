package checks

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"

	"gateloop/evidence/checks/report"
	"gateloop/evidence/lang/runner"
	"gateloop/executor/proc"
	"gateloop/trace"
)

const residentPoll = 5 * time.Millisecond

// A resident is a survey whose runner may stay after its tests, to run some again. [runner.StayVariable] says how the two talk.
// The check's own command is under way all the while, so it keeps its turn, and any server that it has started.
type resident struct {
	folder string
	cancel context.CancelFunc
	// ended is closed once the command has, which then has these results.
	ended chan struct{}
	run   Run
	err   error
}

// SurveyAndStay is [Trials.Survey], but keeps the runner alive for [Trials.Repeat] if it can stay, and has by itself passed all the tests that pass in plain.
// No other check may be surveyed or repeated until [Trials.Dismiss].
func (t *Trials) SurveyAndStay(ctx context.Context, c Check, plain Run) (Run, error) {
	folder, err := os.MkdirTemp(t.bed.folder, "stay")
	if err != nil {
		return Run{}, err
	}
	started := time.Now()
	staying, cancel := context.WithCancel(ctx)
	r := &resident{folder: folder, cancel: cancel, ended: make(chan struct{})}
	t.resident = r
	go func() {
		defer close(r.ended)
		r.run, r.err = t.survey(staying, c, runner.StayVariable+"="+folder)
	}()
	run, stays := t.answer(ctx, c, nil)
	isLacking := func(test Test) bool {
		isWanted := test.Status == Passed && (len(c.Only) == 0 || slices.Contains(c.Only, test.File))
		return isWanted && run.Test(test.ID).Status != Passed
	}
	if stays && !slices.ContainsFunc(plain.Tests, isLacking) {
		run.Duration, run.Confined = time.Since(started), plain.Confined
		t.note(run)
		return run, nil
	}
	if t.Dismiss(); stays && r.run.Status != Pass { // the rest of the command may need the coverage that such a runner leaves out
		return t.Survey(ctx, c)
	}
	t.note(r.run)
	return r.run, r.err
}

// HasResident reports whether a runner has stayed.
func (t *Trials) HasResident() bool { return t.resident != nil }

// Dismiss lets a runner that has stayed go, and waits for the rest of its command, which may stop what it has started.
func (t *Trials) Dismiss() {
	r := t.resident
	if r == nil {
		return
	}
	if trace.WriteFile(filepath.Join(r.folder, "leave"), nil) != nil {
		r.cancel()
	}
	<-r.ended
	r.cancel()
	t.resident = nil
}

// repeatInResident returns what the runner says of the tests' files. Without an answer it is gone, and the tests are still to be run.
func (t *Trials) repeatInResident(ctx context.Context, c Check, tests []Test, limit time.Duration) (run Run, answered bool) {
	var files []string
	for _, test := range tests {
		files = append(files, path.Join(t.Root, test.File))
	}
	slices.Sort(files)
	if trace.WriteJSON(filepath.Join(t.resident.folder, "files.json"), slices.Compact(files)) == nil {
		if run, answered = t.answer(ctx, c, time.After(limit)); answered {
			return run, true
		}
	}
	select {
	case <-t.resident.ended:
	default: // broken code loops for ever
		run, answered = Run{Tests: []Test{{Status: Broken}}}, true
	}
	t.resident.cancel()
	t.Dismiss()
	return run, answered
}

// answer waits for the runner's next report, until its command ends or it is late.
func (t *Trials) answer(ctx context.Context, c Check, late <-chan time.Time) (run Run, answered bool) {
	poll := time.NewTicker(residentPoll)
	defer poll.Stop()
	for {
		select {
		case <-t.resident.ended:
			return Run{}, false
		case <-late:
			return Run{}, false
		case <-poll.C:
		}
		entries, _ := os.ReadDir(t.resident.folder)
		for _, entry := range entries {
			if read := readerOf(filepath.Ext(entry.Name())); read != nil {
				file := filepath.Join(t.resident.folder, entry.Name())
				r := readReport(file, read)
				_ = os.Remove(file)
				(&locator{testBed: t.bed, start: c.jobIn(t.bed.files, nil)}).locate(r)
				res := t.bed.newResult(c)
				res.judge([]report.Report{r}, proc.Result{Ending: proc.Exited}, true, 0)
				t.bed.steadyIDs(ctx, &res.Run)
				return res.Run, true
			}
		}
	}
}
