package config

import (
	"cmp"
	"errors"
	"path/filepath"

	"gateloop/internal/fspath"
)

// ExamOptions ask for tests that the author never sees.
type ExamOptions struct {
	// Exam has an examiner write them. Naming an examiner implies it, unless it is false.
	Exam            *bool  `json:"exam,omitempty"`
	Examiner        string `json:"examiner,omitempty"`
	ExaminerModel   string `json:"examiner_model,omitempty"`
	ExaminerCommand string `json:"examiner_command,omitempty"`
	// Holdout is a folder of the user's own, to lay over the tree for the checks alone.
	Holdout string `json:"holdout,omitempty"`
}

func (o ExamOptions) namesExaminer() bool { return o.Examiner+o.ExaminerModel+o.ExaminerCommand != "" }

// WantsExam reports whether an examiner is to write an exam.
func (o ExamOptions) WantsExam() bool { return *cmp.Or(o.Exam, new(o.namesExaminer())) }

func (o ExamOptions) with(flags ExamOptions) ExamOptions {
	if flags.namesExaminer() {
		o.Exam = nil
	} else if flags.Exam != nil && !*flags.Exam {
		o = ExamOptions{Holdout: o.Holdout}
	}
	if flags.Examiner != "" && flags.Examiner != o.Examiner { // the config's command and model belong to the config's examiner
		o.ExaminerModel, o.ExaminerCommand = "", ""
	}
	if flags.Examiner+flags.ExaminerCommand != "" {
		o.Examiner = flags.Examiner
	}
	o.Exam, o.Holdout = cmp.Or(flags.Exam, o.Exam), cmp.Or(flags.Holdout, o.Holdout)
	o.ExaminerModel, o.ExaminerCommand = cmp.Or(flags.ExaminerModel, o.ExaminerModel), cmp.Or(flags.ExaminerCommand, o.ExaminerCommand)
	return o
}

// settleFlags starts a relative holdout where the user did, and refuses flags that contradict each other.
func (o *ExamOptions) settleFlags() (err error) {
	if !o.WantsExam() && o.namesExaminer() {
		return errors.New("--exam=false contradicts the flags that name an examiner; give one or the other")
	}
	if o.Holdout != "" {
		o.Holdout, err = filepath.Abs(fspath.Typed(".", o.Holdout))
	}
	return err
}

// HoldoutIn returns the holdout's folder for the repository at root, or "".
func (o ExamOptions) HoldoutIn(root string) string {
	if o.Holdout == "" {
		return ""
	}
	return fspath.Resolve(fspath.Typed(root, o.Holdout))
}

// ForExaminer returns c with the examiner in the executor's place. executor and model are those of the examiner's definition, which the config beats.
func (c Config) ForExaminer(executor, model string) Config {
	if c.Examiner+c.ExaminerCommand != "" && c.Examiner != executor {
		executor, model = c.Examiner, ""
	}
	if c.ExaminerCommand != "" || executor != "" && executor != c.Executor { // the author's model and profile were meant for another CLI
		c.Executor, c.ExecutorCommand, c.Model, c.Agent = executor, c.ExaminerCommand, "", ""
	}
	c.Model = cmp.Or(c.ExaminerModel, model, c.Model)
	return c
}
