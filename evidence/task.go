package evidence

import (
	"path"
	"regexp"
	"strings"
	"sync"
)

// TaskType is the kind of work that a task asks for.
type TaskType string

// The task types. Auto means that the type is not known.
const (
	Auto     TaskType = "auto"
	Bugfix   TaskType = "bugfix"
	Feature  TaskType = "feature"
	Refactor TaskType = "refactor"
)

// TaskTypes lists the values of --type.
var TaskTypes = []TaskType{Auto, Bugfix, Feature, Refactor}

// Task is what the change is meant to do. Text is empty where nobody said.
type Task struct {
	Text string   `json:"text"`
	Type TaskType `json:"type"`
}

var docWords = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)\b(readme|docs?|documentation|document|changelog|release notes|typos?|spelling|grammar|wording|licen[cs]e|tutorial|guide|manual|translate|translations?|markdown|contributing|notes?|write-?up|adr)\b`)
})

// AboutDocs reports whether the task's first line speaks of prose, so that it may be done without touching code.
func (t Task) AboutDocs() bool {
	title, _, _ := strings.Cut(strings.TrimSpace(t.Text), "\n")
	return docWords().MatchString(title)
}

// Names reports whether the task mentions the file.
func (t Task) Names(file string) bool {
	return strings.Contains(strings.ToLower(t.Text), strings.ToLower(path.Base(file)))
}

var typeWords = sync.OnceValue(func() map[TaskType]*regexp.Regexp {
	return map[TaskType]*regexp.Regexp{
		Bugfix:   regexp.MustCompile(`(?i)\b(fix(es|ed|ing)?|bug(fix)?|hotfix|repair|crash(es)?|panics?|regression|broken|incorrect(ly)?|wrong(ly)?|fails?|failing)\b`),
		Feature:  regexp.MustCompile(`(?i)\b(add|implement|support|introduce|create|feat(ure)?|write)\b`),
		Refactor: regexp.MustCompile(`(?i)\b(refactor(ing)?|rename|extract|simplify|restructure|clean ?up|tidy|move|deduplicate)\b`),
	}
})

// Typed returns t with a type. Where none is given, the first telling word of the task's first line decides.
func (t Task) Typed() Task {
	if t.Type != "" && t.Type != Auto {
		return t
	}
	title, _, _ := strings.Cut(strings.TrimSpace(t.Text), "\n")
	first := len(title)
	t.Type = Auto
	for kind, words := range typeWords() {
		if at := words.FindStringIndex(title); at != nil && at[0] < first {
			first, t.Type = at[0], kind
		}
	}
	return t
}
