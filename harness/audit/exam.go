package audit

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"gateloop/evidence/exam"
	"gateloop/harness/config"
	"gateloop/harness/examiner"
	"gateloop/harness/judge"
)

// addExams gives j the exams that a verdict had. The holdout is cfg's, since no record holds one, or may say what to read here.
func (a *audit) addExams(ctx context.Context, j *judge.Judge, cfg config.Config, stored exam.All) error {
	for _, facts := range stored {
		if facts.Origin == exam.Examiner {
			x, _, err := examiner.Load(ctx, j.Repo, a.run, nil)
			if err != nil {
				return err
			}
			x.Exposed, j.Exams = facts.Exposed, append(j.Exams, x)
		} else if cfg.Holdout == "" {
			return errors.New(`the run had a holdout, which no record holds; name its folder with --holdout, or under "holdout" in the config`)
		} else if err := j.AddHoldout(ctx, cfg, a.state.Summary.BaseTree, facts.Exposed); err != nil {
			return err
		}
		j.Exams[len(j.Exams)-1].Dropped = a.state.DroppedTests
	}
	return nil
}

// compareExams returns the first test of an exam that ends otherwise now.
func compareExams(stored, fresh exam.All) error {
	now := fresh.Tests(func(exam.Test) bool { return true })
	for _, was := range stored.Tests(exam.Test.Counts) {
		var result exam.Result
		if at := slices.IndexFunc(now, func(t exam.Test) bool { return t.ID == was.ID }); at >= 0 {
			result = now[at].Result
		}
		if result != was.Result {
			return differs("run again, the independent test %s is %s; the record says %s", was.Name, cmp.Or(result, "missing"), was.Result)
		}
	}
	return nil
}
