package config

import (
	"fmt"
	"testing"
)

func TestChoiceOfExaminer(t *testing.T) {
	author := Options{Executor: "codex", Model: "big", Agent: "profile"}
	for want, c := range map[string]struct {
		config, flags ExamOptions
		// executor and model are those of the examiner's definition.
		executor, model string
	}{
		"true codex big profile ":   {flags: ExamOptions{Exam: new(true)}},
		"true codex small profile ": {config: ExamOptions{ExaminerModel: "small"}},
		"true gemini   ":            {config: ExamOptions{Examiner: "opencode", ExaminerModel: "theirs"}, flags: ExamOptions{Examiner: "gemini"}},
		"true    script":            {config: ExamOptions{Exam: new(false), Examiner: "gemini"}, flags: ExamOptions{ExaminerCommand: "script"}},
		"true gemini fast  ":        {config: ExamOptions{Exam: new(true)}, executor: "gemini", model: "fast"},
		"true opencode   ":          {config: ExamOptions{Examiner: "opencode"}, executor: "gemini", model: "fast"},
		"false codex big profile ":  {config: ExamOptions{Examiner: "gemini"}, flags: ExamOptions{Exam: new(false)}},
	} {
		author.ExamOptions = c.config
		x := Config{Options: author}.With(Options{ExamOptions: c.flags}).ForExaminer(c.executor, c.model)
		if got := fmt.Sprint(x.WantsExam(), " ", x.Executor, " ", x.Model, " ", x.Agent, " ", x.ExecutorCommand); got != want {
			t.Errorf("%+v: got %q, want %q", c, got, want)
		}
	}
}
