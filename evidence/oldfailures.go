package evidence

import (
	"context"
	"path"
	"slices"
	"strings"

	"gateloop/evidence/checks"
	"gateloop/evidence/delta"
	"gateloop/evidence/paths"
	"gateloop/internal/text"
)

// OldFailures is what is known of the tests that fail on the base and on the change.
type OldFailures struct {
	// Tests leaves out those that the user lets fail.
	Tests []OldFailure `json:"tests,omitempty"`
}

// An OldFailure is one such test, by its ID and its check's name.
type OldFailure struct {
	Check   string  `json:"check"`
	ID      string  `json:"id"`
	Bearing Bearing `json:"bearing"`
	// Why is a clause about the test, such as "it runs add (calc.py)". It is empty for one that is Apart or Altered.
	Why string `json:"why,omitempty"`
}

// A Bearing says what an old failure has to do with a change.
type Bearing string

// The bearings. Only Apart lets a test pass.
const (
	Apart   Bearing = "apart"   // it fails in the same way, and meets nothing that changed
	Asked   Bearing = "asked"   // the task is about it
	Altered Bearing = "altered" // it fails in another way
	Meets   Bearing = "meets"   // it runs or reads something that changed
	Unknown Bearing = "unknown"
)

// Of returns the old failures of a check, by ID.
func (o OldFailures) Of(c checks.Check) map[string]OldFailure {
	found := map[string]OldFailure{}
	for _, t := range o.Tests {
		if t.Check == c.Name {
			found[t.ID] = t
		}
	}
	return found
}

// judgeOldFailures finds out what the tests that failed on the base too have to do with the change.
func (c *Collector) judgeOldFailures(ctx context.Context, e *Evidence, d *delta.Delta) {
	if e.Tree == e.Base && e.missed("whether the failures are still there", c.confirmBase(ctx, e)) {
		return
	}
	w := &watcher{Collector: c, e: e, d: d}
	defer w.close()
	for _, run := range e.Checks {
		e.missed("what the failures from before have to do with the change", c.judgeOldFailuresOf(ctx, e, run, w))
	}
}

func (c *Collector) judgeOldFailuresOf(ctx context.Context, e *Evidence, run checks.Run, w *watcher) error {
	note := func(t checks.Test, bearing Bearing, why string) {
		e.OldFailures.Tests = append(e.OldFailures.Tests, OldFailure{run.Check.Name, t.ID, bearing, why})
	}
	old := slices.DeleteFunc(e.Results(run), func(r Result) bool { return !r.FailedBefore() || c.Plan.MayFail != nil && c.Plan.MayFail(r.Now) })
	if len(old) == 0 {
		return nil
	}
	var open []Result
	doubt := c.DoubtAbout(ctx, e, run)
	for _, r := range old {
		switch why := e.Task.AsksFor(r.Now); {
		case why != "":
			note(r.Now, Asked, why)
		case doubt == "":
			open = append(open, r)
		case r.FailsAlike():
			note(r.Now, Unknown, doubt)
		default:
			note(r.Now, Altered, "")
		}
	}
	failures, err := c.steadyFailures(ctx, run.Check, open)
	if err != nil {
		return err
	}
	for _, r := range open {
		if !slices.ContainsFunc(failures, func(f failure) bool { return f.ID == r.Now.ID }) {
			note(r.Now, Altered, "")
		}
	}
	return w.judge(ctx, run, failures, note)
}

// DoubtAbout says why no failure of a run can be let pass, whatever it runs, or returns "".
func (c *Collector) DoubtAbout(ctx context.Context, e *Evidence, run checks.Run) string {
	base, _ := e.OnBase(run)
	passesSome := func(r checks.Run) bool { return r.Check.Kind == checks.KindTest && TallyOf(r).Passed > 0 }
	changesMoreThanDocs := len(e.Changes) == 0 || slices.ContainsFunc(e.Paths(), func(p string) bool { return !paths.IsDoc(p) })
	switch {
	case run.Status != checks.Fail || base.Status != checks.Fail:
		return "its check did not run to its end"
	case len(run.Gaps)+len(base.Gaps) > 0 || run.Denial != "":
		return "its check may lack something that your checkout has"
	case !slices.ContainsFunc(run.Tests, func(t checks.Test) bool { return !checks.IsCommand(t) }):
		return "it names no tests, so a new failure would look the same"
	case !run.Reported || !base.Reported:
		return "its check stops before all tests have run"
	case slices.ContainsFunc(run.Red(), checks.IsCommand):
		return "its check fails outside the tests"
	case !checks.EndsWithItsTests(c.Repo.FS(ctx, e.Tree), run.Check):
		return "its check is a script that may stop there with steps left"
	case changesMoreThanDocs && !run.Partial && !slices.ContainsFunc(e.Checks, passesSome):
		return "no test passes at all"
	}
	return ""
}

// A failure is a test that fails as it did on the base.
type failure struct {
	checks.Test
	// varies marks, by their places, the words of its message that differ from one run of the base to the next.
	varies map[int]bool
}

// wordsOf returns what a failure says. Its stack frames are left out, since they depend on the tests that ran before it.
func wordsOf(t checks.Test) (words []string) {
	for line := range strings.Lines(WithoutNoise(t.Message)) {
		if isFrame := strings.HasPrefix(strings.TrimSpace(line), "at ") && len(words) > 0; !isFrame {
			words = append(words, strings.Fields(line)...)
		}
	}
	return words
}

// isLike reports whether another result of the test is the same failure.
func (f failure) isLike(other checks.Test) bool {
	these, those := wordsOf(f.Test), wordsOf(other)
	if f.Status != other.Status || len(these) != len(those) {
		return false
	}
	for i := range these {
		if these[i] != those[i] && !f.varies[i] {
			return false
		}
	}
	return true
}

// steadyFailures returns those of the results that are the same failure on both sides.
// Where a message differs in some words, the base runs again to show whether those are a time, a port or a random name.
func (c *Collector) steadyFailures(ctx context.Context, check checks.Check, results []Result) (steady []failure, err error) {
	var doubtful []checks.Test
	for _, r := range results {
		if now, before := wordsOf(r.Now), wordsOf(r.Before); len(now) == len(before) && !slices.Equal(now, before) {
			doubtful = append(doubtful, r.Before)
		}
	}
	var again checks.Run
	if len(doubtful) > 0 {
		if again, err = c.Runner.RepeatOnBase(ctx, check, doubtful); err != nil {
			return nil, err
		}
	}
	for _, r := range results {
		f, first, second := failure{r.Now, map[int]bool{}}, wordsOf(r.Before), wordsOf(again.Test(r.Now.ID))
		for i := 0; i < len(first) && len(first) == len(second); i++ {
			f.varies[i] = first[i] != second[i]
		}
		if f.isLike(r.Before) {
			steady = append(steady, f)
		}
	}
	return steady, nil
}

const (
	suiteWord = `(?:tests?|specs?|test ?suites?|suites?|test ?cases?|checks|ci|build|pipeline)`
	someWords = `(?:[\w'./-]+ ){0,3}?`
)

var (
	// failingTestWords speak of tests that fail, or that are to pass.
	failingTestWords = lazyRegexp(`(?i)\b(?:failing|failed|broken|red|flaky) (?:[\w'./-]+ )?` + suiteWord + `\b` +
		`|\b` + suiteWord + ` (?:(?:is|are|was|were|has|have|been|still|now|keeps?|that|which|currently|all|started) ){0,3}` +
		`(?:fail\w*|broke|broken|red|errors?|erroring|(?:do|does|did|are|is)(?: not|n't) pass\w*)\b` +
		`|\b(?:fix|mend|repair|unbreak) (?:(?:the|our|my|all|these|those|this|remaining|unit|integration|e2e) ){0,3}` + suiteWord + `\b` +
		`|\b(?:make|get|turn|until) ` + someWords + suiteWord + ` (?:(?:to|back|go|is|are) ){0,2}(?:pass\w*|green|work\w*)\b` +
		`|\bgreen (?:up )?(?:the )?` + suiteWord + `\b`)
	// otherTestWords ask for a new test that fails, or for what passes to stay so.
	otherTestWords = lazyRegexp(`(?i)\b(?:add|write|with) (?:a|an|one) (?:new )?(?:failing \w+|test that fails)|\bmake sure\b`)
)

// AsksFor says, in a clause, how the task is about a test that fails, or returns "". That only ever keeps a failure from being let pass.
func (t Task) AsksFor(test checks.Test) string {
	switch {
	case t.Text == "":
		return ""
	case t.NamesTest(test):
		return "the task names it"
	case paths.IsTestPath(test.File) && t.namesFile(test.File):
		return "the task names its file"
	case failingTestWords().MatchString(otherTestWords().ReplaceAllString(text.Line(t.Text), ".")):
		return "the task is about failing tests"
	}
	return ""
}

// NamesTest reports whether the task has a test's name, or that of a class or a test that it is part of.
// A title of one plain word counts only in quotes, or next to the word "test".
func (t Task) NamesTest(test checks.Test) bool {
	said := strings.ToLower(text.Line(t.Text))
	name, _, _ := strings.Cut(test.Name, "[")
	titles, outermost := strings.Split(name, " > "), strings.Split(name, "/")[0]
	names := append(strings.FieldsFunc(outermost, func(r rune) bool { return r == ':' }), titles[len(titles)-1])
	if len(titles) > 1 {
		names = names[len(names)-1:]
	}
	return slices.ContainsFunc(names, func(name string) bool {
		isPlainWord := !strings.ContainsAny(name, "_ ./") && name[min(1, len(name)):] == strings.ToLower(name[min(1, len(name)):])
		if name = strings.ToLower(name); isPlainWord {
			return name != "" && text.ContainsOneOf(said, "`"+name+"`", `"`+name+`"`, "'"+name+"'", " "+name+" test", "test "+name+" ")
		}
		return text.HasWord([]byte(said), name)
	})
}

// namesFile reports whether the task has a test file's name, with or without its extension.
func (t Task) namesFile(file string) bool {
	name := path.Base(file)
	stem := strings.TrimSuffix(name, path.Ext(name))
	isPlainWord := !strings.ContainsAny(stem, "_.-") && stem == strings.ToLower(stem)
	return text.HasWord([]byte(t.Text), name) || !isPlainWord && text.HasWord([]byte(t.Text), stem)
}
