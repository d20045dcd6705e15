package evidence

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"gateloop/evidence/lang"
	"gateloop/evidence/lang/registry"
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
	// Latest is the last of the replies with which Text ends, if there are any.
	Latest string `json:"latest,omitempty"`
	// Wanted, unless it is empty, is Text less those parts of its replies that may name what is wrong.
	Wanted string `json:"wanted,omitempty"`
}

// Wants returns the text that may excuse what the change holds, such as a value or a file that it names.
func (t Task) Wants() string { return cmp.Or(t.Wanted, t.Text) }

// docWords find prose as what a task is about, and not as part of a program's name, as in "the markdown parser".
var docWords = lazyRegexp(`(?i)^\W*(document|translate|explain|describe|reword|proofread)\b|\b(readme|typos?)\b|` +
	`\b(docs?|documentation|documents?|changelog|spelling|grammar|wording|licen[cs]e|tutorials?|guides?|` +
	`manual|translations?|markdown|contributing|notes?|write-?up|adr)` +
	`(\s*($|[^\w\s-])|\s+(\S*\d|(about|and|as|at|by|for|from|in|into|of|on|or|so|that|to|under|with|where|which|how|` +
	`is|are|says?|entry|entries|examples?|files?|index|links?|mistakes?|pages?|sections?|text|year)\b))`)

// AboutDocs reports whether the first line of the task, or of its last reply, speaks of prose, so that it may be done without touching code.
func (t Task) AboutDocs() bool {
	return docWords().MatchString(t.title()) || docWords().MatchString(Task{Text: t.Latest}.title())
}

// Suggests reports whether a word of the file's path, its extension aside, stands in the task.
func (t Task) Suggests(file string) bool {
	words := func(s string) []string {
		return strings.FieldsFunc(strings.ToLower(s), func(r rune) bool { return !unicode.IsLetter(r) })
	}
	said := words(t.Wants())
	return slices.ContainsFunc(words(strings.TrimSuffix(file, path.Ext(file))), func(word string) bool { return len(word) > 2 && slices.Contains(said, word) })
}

// Names reports whether the task mentions the file.
func (t Task) Names(file string) bool {
	return strings.Contains(strings.ToLower(t.Wants()), strings.ToLower(path.Base(file)))
}

var typeWords = sync.OnceValue(func() map[TaskType]*regexp.Regexp {
	return map[TaskType]*regexp.Regexp{
		Bugfix: regexp.MustCompile(`(?i)\b(fix(es|ed|ing)?|bug(fix)?|hotfix|repair|crash(es)?|panics?|` +
			`regression|broken|incorrect(ly)?|wrong(ly)?|fails?|failing)\b`),
		Feature:  regexp.MustCompile(`(?i)\b(add|implement|support|introduce|create|feat(ure)?|write)\b`),
		Refactor: regexp.MustCompile(`(?i)\b(refactor(ing)?|rename|extract|simplify|restructure|clean ?up|tidy|move|deduplicate)\b`),
	}
})

var (
	linters = registry.Gather(func(l *lang.Language) []string { return l.Files.Linters.Names }, "lint(er|ing)?")
	// choreWords follow "fix" where no test could show the fault.
	choreWords = lazyRegexp(`(?i)^\w+\W+(?:[\w'-]+ ){0,3}?(typos?|spelling|grammar|comments?|doc(s|strings?|umentation| ?comments?)|readme|changelog|` +
		strings.Join(linters, "|") + `|warnings?|code style|type (hints?|annotations?)|ci|flaky|flakiness)` +
		`($|[.,;]| (in|of|for|on|and|from|errors?|warnings?|issues?|findings?|tests?|failures?|workflow)\b)`)
	// symptomWords describe a fault without naming it one.
	symptomWords = lazyRegexp(`(?i)\b(off[- ]by[- ]one|(does|do|is|are)(n't| not) (work|handl|respect|honou?r)\w*|` +
		`(returns?|gives?|prints?|shows?) .* (instead of|but should|when it should)|` +
		`hangs|deadlocks?|leaks|overflows|traceback|(throws|raises) (an? )?\w*(error|exception))\b`)
	testWords       = lazyRegexp(`(?i)\b(add|write|fix|repair|update|mend)\w* (?:[\w'-]+ ){0,3}?(tests?|specs?|fixtures?|test suite)\b`)
	docCommentWords = lazyRegexp(`(?i)\bdoc[- ]?(strings?|comments?)\b`)
)

func lazyRegexp(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

func (t Task) title() string {
	title, _, _ := strings.Cut(strings.TrimSpace(t.Text), "\n")
	return title
}

// AboutTests reports whether the task's first line asks for work on the tests themselves.
func (t Task) AboutTests() bool { return testWords().MatchString(t.title()) }

// AboutComments reports whether the task's first line speaks of prose, which may lie in the code's comments.
func (t Task) AboutComments() bool { return t.AboutDocs() || docCommentWords().MatchString(t.title()) }

// Typed returns t with a type. Where none is given, the first telling word of the task's first line decides,
// or else the description of a fault anywhere in it.
func (t Task) Typed() Task {
	if t.Type != "" && t.Type != Auto {
		return t
	}
	title := t.title()
	first := len(title)
	t.Type = Auto
	for kind, words := range typeWords() {
		if at := words.FindStringIndex(title); at != nil && at[0] < first {
			first, t.Type = at[0], kind
		}
	}
	switch {
	case t.Type == Bugfix && choreWords().MatchString(title[first:]):
		t.Type = Auto
	case t.Type == Auto && symptomWords().MatchString(t.Text):
		t.Type = Bugfix
	}
	return t
}
