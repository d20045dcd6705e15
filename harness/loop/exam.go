package loop

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"gateloop/evidence/exam"
	"gateloop/gates"
	"gateloop/harness"
	"gateloop/harness/config"
	"gateloop/harness/examiner"
	"gateloop/harness/flow"
	"gateloop/harness/judge"
	"gateloop/harness/runstate"
	"gateloop/internal/text"
	"gateloop/trace"
)

// examination is the examiner's work beside a run.
type examination struct {
	// examiner is nil if the exam is in the record already. authors names the agent CLIs of the run's own steps.
	examiner *examiner.Examiner
	authors  []string
	// stop is set while the examiner works. It is done once ended gives a value.
	stop  context.CancelFunc
	ended chan ending
	// loaded says that the judge has the run's exams.
	loaded bool
}

type ending struct {
	cost trace.Usage
	err  error
}

// planExam notes in a new run's state that it is to have an exam, if it is.
func planExam(s *runstate.State) {
	if s.Config.WantsExam() {
		s.Exam = &runstate.Exam{ID: examiner.NewID()}
		if s.Attempt != nil {
			s.Exam.ID = cmp.Or(s.Attempt.Exam, s.Exam.ID)
		}
	}
}

// skipExam is for a workflow that can have no exam, for this reason. Only the config's wish for one gives way.
func skipExam(s *runstate.State, flags config.ExamOptions, why string) error {
	if flags.WantsExam() {
		return fmt.Errorf("workflow %s can have no exam, as %s", s.Workflow.Name, why)
	}
	if s.Exam != nil {
		s.Exam, s.Config.Exam = nil, new(false)
	}
	return nil
}

// prepareExaminer finds the examiner's definition and program. By default that is the first agent's.
func (p *programs) prepareExaminer(ctx context.Context) error {
	s, x := p.State, &p.gate.exam
	x.authors = nil
	for _, e := range p.executors {
		x.authors = append(x.authors, e.CLIs()...)
	}
	if s.Exam == nil || s.Exam.Adopted && !s.Summary.HasWaitingReply() || x.examiner != nil {
		return nil
	}
	dir, configFile := p.Repo.Root, ""
	if s.Flow != nil {
		dir, configFile = cmp.Or(s.Flow.Repo, dir), s.Flow.ConfigFile
	}
	source, err := flow.Open(dir, configFile)
	if err == nil {
		x.examiner, err = examiner.Choose(source.Agents(), *cmp.Or(p.first, &s.Config))
	}
	if err == nil {
		x.examiner.Executor, err = p.start(ctx, x.examiner.Options())
	}
	if err != nil {
		return fmt.Errorf("the examiner: %w", err)
	}
	return nil
}

// startExaminer has the exam written in the background, unless that is done or under way.
func (g *gate) startExaminer(ctx context.Context) {
	x := &g.exam
	if x.examiner == nil || x.stop != nil || g.State.Exam.Adopted {
		return
	}
	g.State.Tick()
	req := examiner.Request{Repo: g.Repo, ID: g.State.Exam.ID, Run: *g.State, Pool: g.budget.Pool}
	req.Run.Summary.Replies = g.Summary.Heard() // a copy, as more may come meanwhile
	ctx, x.stop = context.WithCancel(ctx)
	x.ended = make(chan ending, 1)
	go func() {
		cost, err := x.examiner.Write(ctx, req)
		x.ended <- ending{cost, err}
	}()
}

// joinExaminer waits until the examiner has ended, and brings its cost and its files into the record.
func (g *gate) joinExaminer() error {
	x, s := &g.exam, g.State
	end := <-x.ended
	x.stop()
	x.stop, g.Summary.Usage = nil, g.Summary.Usage.Add(end.cost)
	written, err := examiner.Adopt(g.Repo, s.Exam.ID, g.Files)
	if s.Exam.Adopted = written && err == nil; !s.Exam.Adopted {
		return errors.Join(end.err, err)
	}
	outcome, err := examiner.ReadOutcome(g.Files.Run())
	s.Escapes = append(s.Escapes, outcome.Escapes...)
	g.Trace.Add(trace.Step{Iteration: s.Iteration(), Action: examiner.Name, Summary: cmp.Or(outcome.Unknown, "wrote "+text.Count(len(outcome.Files), "file"))})
	if err = errors.Join(err, g.Save()); err == nil && (s.Attempt == nil || s.Attempt.Exam != s.Exam.ID) {
		examiner.Forget(g.Repo, s.Exam.ID)
	}
	return err
}

// stopExaminer ends an examiner whose run has ended before it.
func (g *gate) stopExaminer() {
	if g.exam.stop != nil {
		g.exam.stop()
		_ = g.joinExaminer() // a resume starts it anew
	}
}

// renewExam has another exam written, for a task that has grown by a reply. The record keeps the one before.
func (r *Run) renewExam(ctx context.Context) error {
	g, s := r.gate, r.State
	if s.Exam == nil {
		return nil
	}
	g.stopExaminer()
	s.Exam, g.exam.loaded = &runstate.Exam{ID: examiner.NewID()}, false
	g.judge.Exams = slices.DeleteFunc(g.judge.Exams, func(x *exam.Exam) bool { return x.Origin == exam.Examiner })
	if err := errors.Join(r.Save(), examiner.SetAside(r.Files, len(s.Summary.Replies)), r.programs.prepareExaminer(ctx)); err != nil {
		return err
	}
	g.startExaminer(ctx)
	return nil
}

// awaitExams gives the judge the run's exams, once the examiner has ended.
func (g *gate) awaitExams(ctx context.Context) error {
	x, s := &g.exam, g.State
	if x.loaded || s.Exam == nil && s.Config.Holdout == "" {
		return nil
	}
	if g.startExaminer(ctx); x.stop != nil {
		if len(x.ended) == 0 {
			g.Note(harness.Stage, "waiting for the examiner")
		}
		if err := g.joinExaminer(); err != nil {
			return fmt.Errorf("the examiner: %w", err)
		}
	}
	if s.Exam != nil {
		written, _, err := examiner.Load(ctx, g.Repo, g.Files.Run(), x.authors)
		if err != nil {
			return err
		}
		g.judge.Exams = slices.Insert(g.judge.Exams, 0, written)
	}
	hidden, err := judge.Hidden(g.Repo, s.Config)
	for _, one := range g.judge.Exams {
		switch one.Dropped = s.DroppedTests; {
		case !g.space.Policy.Keeps(hidden...):
			one.Exposed = examiner.WhyNotHidden(g.space.Policy)
		case s.InPlace() && one.Origin == exam.Examiner:
			one.Exposed = "the author works in your checkout, which the examiner can read"
		}
	}
	x.loaded = true
	return err
}

// reopenExam takes what a resume says of the exam, and reports whether the work is to be judged anew for it:
// a person has dropped tests, or an examiner that failed is to try again.
func reopenExam(s *runstate.State, runDir string, more Request) (changed bool, err error) {
	sum := &s.Summary
	if more.Exam != nil && !*more.Exam && s.Exam != nil || more.WantsExam() && s.Exam == nil || more.Holdout != "" && more.Holdout != s.Config.Holdout {
		return false, errors.New("a resumed run keeps the exam and the holdout that it began with; run the task again for others")
	}
	open := sum.Exams.Tests(func(t exam.Test) bool { return t.Counts() && t.Result != exam.Passed })
	for _, name := range more.DropTests {
		if !slices.ContainsFunc(open, func(t exam.Test) bool { return t.Is(name) }) {
			return false, fmt.Errorf("--drop-test: the change fails no test %q of an exam%s", name, listTests(open))
		}
		s.DroppedTests, changed = append(s.DroppedTests, name), true
		sum.Notes = append(sum.Notes, "A person dropped the independent test "+text.Line(name)+".")
	}
	if at := slices.IndexFunc(sum.Findings, gates.Finding.Dispute); at >= 0 && changed {
		sum.Notes = append(sum.Notes, sum.Findings[at].Message)
	}
	if s.Exam != nil && sum.Review() == nil && slices.ContainsFunc(sum.Findings, gates.Finding.ExamUnknown) {
		if outcome, err := examiner.ReadOutcome(runDir); err == nil && outcome.Unknown != "" {
			s.Exam, changed = &runstate.Exam{ID: examiner.NewID()}, true
			sum.Notes = append(sum.Notes, "The examiner was called again, since "+strings.TrimRight(outcome.Unknown, ".")+".")
		}
	}
	return changed, nil
}

func listTests(tests []exam.Test) string {
	var names []string
	for _, t := range tests {
		names = append(names, text.Line(t.Name))
	}
	if len(names) == 0 {
		return ""
	}
	return "; it fails " + text.Clip(strings.Join(names, ", "), 1000)
}
