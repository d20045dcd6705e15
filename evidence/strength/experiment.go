package strength

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"gateloop/evidence/checks"
	"gateloop/evidence/deps/toolchain"
	"gateloop/evidence/lang/registry"
	"gateloop/internal/text"
)

// This file runs the tests on the tree with probes: once to see what they reach, and then for each variant.

const (
	maxFunctions = 500
	// slowCheck is the time from which it pays to begin with the tests closest to the change.
	// From quickCheck it pays to begin with the new ones.
	slowCheck, quickCheck = 3 * time.Second, time.Second
	// mostRetreats is how often single files lose probes, before all do.
	mostRetreats = 4
)

// An experiment is the work on one change.
type experiment struct {
	Request
	Facts
	functions []*function
	// files are those of the functions.
	files []*source

	trials  *checks.Trials
	folder  string
	surveys []*survey
	// isWhole means that the surveys ran every test, and isSound that each ended as it does without probes.
	isWhole, isSound bool
	// stayed means that a runner stayed after the survey, so that the rest of its command had not run, and what the tests left was not reset.
	stayed bool
	// complaint is what failed only with probes has printed.
	complaint string
	// outcomes has what each variant showed, by its key, and failed the tests that it turned red, or among which those are.
	outcomes map[string]outcome
	failed   map[string][]checks.Test
	// spent is the time that variants have taken, and limit that after which no other starts.
	spent, limit time.Duration
	// spentOnBranches is the part of spent that no rule turns on.
	spentOnBranches time.Duration
	err             error
}

var errNotBuilt = errors.New("the tests do not run with probes in the code")

func (x *experiment) run(ctx context.Context) (err error) {
	if x.folder, err = makeFolder(x.Repo.CacheDir); err != nil {
		return err
	}
	defer os.RemoveAll(x.folder)
	var list []checks.Check
	for _, run := range x.Runs {
		list = append(list, run.Check)
	}
	for _, fn := range x.functions {
		if !slices.Contains(x.files, fn.file) {
			x.files = append(x.files, fn.file)
		}
	}
	defer x.dropDoubtful()
	for retreats := 0; ; retreats++ {
		tree, err := x.probedTree(ctx)
		if err == nil {
			err = switchOn(x.folder, nil)
		}
		if err == nil {
			err = x.Runner.Try(ctx, tree, list, x.folder, func(t *checks.Trials) error {
				x.trials = t
				return x.examine(ctx)
			})
		}
		if setup, inSetup := errors.AsType[*toolchain.SetupError](err); inSetup {
			x.complaint = setup.Output
		} else if !errors.Is(err, errNotBuilt) {
			return err
		}
		x.isSound, x.Untried = false, errNotBuilt.Error()
		blamed := x.blamed()
		if len(blamed) == 0 || retreats >= mostRetreats {
			blamed = x.files
		}
		for _, f := range blamed {
			f.probing = min(f.probing+1, noProbes)
		}
		if !slices.ContainsFunc(x.files, func(f *source) bool { return f.probing != noProbes }) {
			return nil
		}
	}
}

// blamed returns the files with probes that the complaint names, or whose runtime it names.
func (x *experiment) blamed() (files []*source) {
	for i, f := range x.files {
		if f.probing != noProbes && (text.HasWord([]byte(x.complaint), path.Base(f.path)) || strings.Contains(x.complaint, prefixOf(i))) {
			files = append(files, f)
		}
	}
	return files
}

// makeFolder returns a new folder for the probes, and removes those that killed runs left.
func makeFolder(cache string) (string, error) {
	old, _ := filepath.Glob(filepath.Join(cache, "probes-*"))
	for _, folder := range old {
		if info, err := os.Stat(folder); err == nil && time.Since(info.ModTime()) > 24*time.Hour {
			_ = os.RemoveAll(folder)
		}
	}
	return os.MkdirTemp(cache, "probes-")
}

// A reach says which tests a survey runs.
type reach int

const (
	newTests     reach = iota // those that came with the change
	closestTests              // where the checks are slow; and the runner may stay
	allTests
)

// examine first takes the short cuts. What they leave open, or what then speaks against the tests, is tried again with more tests.
func (x *experiment) examine(ctx context.Context) error {
	defer x.dismiss()
	first := closestTests
	if len(x.New) > 0 && x.plainTime() >= quickCheck {
		first = newTests
	}
	for r := first; r <= allTests; r++ {
		err := x.survey(ctx, r)
		if r == newTests && (errors.Is(err, errNotBuilt) || err == nil && !x.isSound) { // they may need their neighbours
			x.Untried, x.lostTests = "", false
			continue
		} else if err != nil {
			return err
		}
		x.judge(ctx)
		isOpen := (*function).isInDoubt
		if r == newTests {
			isOpen = func(fn *function) bool { return !fn.isHeldThroughout() }
		}
		if x.err != nil || x.isWhole && !x.stayed || !slices.ContainsFunc(x.functions, isOpen) {
			break
		}
	}
	return x.err
}

// narrowed returns the part of a check within a reach, and reports whether that is less than all of it.
func (x *experiment) narrowed(c checks.Check, r reach) (checks.Check, bool) {
	if picked, ok := checks.Pick(c, x.New); ok && r == newTests {
		return picked, true
	}
	if r == allTests || x.plainTime() < slowCheck {
		return c, false
	}
	return checks.Narrow(c, x.Closest)
}

// dismiss lets a runner that has stayed go, and the rest of its command run with no variant on.
func (x *experiment) dismiss() {
	if x.trials.HasResident() {
		x.err = cmp.Or(x.err, switchOn(x.folder, nil))
		x.trials.Dismiss()
	}
}

// plainTime returns what the checks took without probes.
func (x *experiment) plainTime() (sum time.Duration) {
	for _, run := range x.Runs {
		sum += run.Duration
	}
	return sum
}

func (x *experiment) survey(ctx context.Context, r reach) error {
	x.dismiss()
	x.surveys, x.outcomes, x.failed, x.isWhole, x.isSound = nil, map[string]outcome{}, map[string][]checks.Test{}, true, true
	for _, plain := range x.Runs {
		check, isPart := x.narrowed(plain.Check, r)
		x.isWhole = x.isWhole && !isPart
		s, err := x.surveyCheck(ctx, check, plain, r != allTests && len(x.Runs) == 1 && plain.Confined)
		if err != nil {
			return err
		}
		x.surveys = append(x.surveys, s)
		if err := x.noteLost(plain, s); err != nil {
			return err
		}
	}
	// Tests may read the source as text, or run a copy that was built before. A function that nothing calls is untested even then.
	nothingRan := x.isWhole && !slices.ContainsFunc(x.surveys, func(s *survey) bool { return len(s.hits) > 0 })
	hasUnused := slices.ContainsFunc(x.functions, func(fn *function) bool { return fn.isNew && fn.user == nil })
	if nothingRan && !hasUnused && len(x.Proof().Proving) > 0 {
		x.isSound, x.Untried = false, "the tests see the change without running these functions"
	}
	return nil
}

func (x *experiment) surveyCheck(ctx context.Context, check checks.Check, plain checks.Run, mayStay bool) (*survey, error) {
	err := switchOn(x.folder, nil)
	if err != nil {
		return nil, err
	}
	var run checks.Run
	if mayStay {
		run, err = x.trials.SurveyAndStay(ctx, check, plain)
	} else {
		run, err = x.trials.Survey(ctx, check)
	}
	x.stayed = x.trials.HasResident()
	if err == nil && !x.stayed && check.IsScript() && len(lostTests(plain, run)) > 0 { // a build or a test may need a formatter's output
		x.trials.SkipLinters(false)
		var linted checks.Run
		if linted, err = x.trials.Survey(ctx, check); len(lostTests(plain, linted)) == 0 {
			run = linted
		} else {
			x.trials.SkipLinters(true)
		}
	}
	s := newSurvey(run, readHits(x.folder), x.trials.Root)
	if s.ranOutsideTests() { // a server or a global set-up would keep the switches that it has read
		x.dismiss()
	}
	return s, err
}

// noteLost sees to the tests that pass in a plain run, and not in its survey. With errNotBuilt, fewer probes may help.
func (x *experiment) noteLost(plain checks.Run, s *survey) error {
	lost := lostTests(plain, s.Run)
	if len(lost) == 0 {
		return nil
	}
	x.complaint = ""
	for _, t := range s.Red() {
		if !slices.ContainsFunc(plain.Red(), func(old checks.Test) bool { return old.ID == t.ID }) {
			x.complaint += t.Message + "\n"
		}
	}
	if len(x.blamed()) > 0 {
		return errNotBuilt
	}
	if len(s.passed) == 0 || slices.ContainsFunc(s.Tests, func(t checks.Test) bool { return t.Status == checks.Broken }) {
		x.complaint = s.Output
		return errNotBuilt
	}
	x.isSound, x.lostTests = false, true
	x.Untried = lost[0].Name + " does not pass with probes in the code, where it may write only its own folders"
	return nil
}

// lostTests returns the tests that pass without probes, and not with them.
func lostTests(plain, probed checks.Run) (lost []checks.Test) {
	now := map[string]checks.TestStatus{}
	for _, t := range probed.Tests {
		now[t.ID] = t.Status
	}
	for _, t := range plain.Tests {
		isLeftOut := now[t.ID] == "" && probed.Partial && probed.Reported && len(probed.Red()) == 0
		if t.Status == checks.Passed && !t.Flaky && now[t.ID] != checks.Passed && !isLeftOut {
			lost = append(lost, t)
		}
	}
	return lost
}

// An outcome is what a variant shows.
type outcome int

const (
	noEffect  outcome = iota // no test reaches it, or it found nothing to alter
	notTried                 // for want of time, or of confinement
	unnoticed                // every test that reaches it passes
	crashed
	noticed
)

// numbers returns what v switches on.
func (v variant) numbers() (list []int) {
	for _, p := range v.probes {
		list = append(list, p.number+v.offset)
	}
	return list
}

func (v variant) key() string { return fmt.Sprint(v.numbers()) }

// try runs the tests that reach a variant, with it on.
func (x *experiment) try(ctx context.Context, v variant) outcome {
	key := v.key()
	if known, tried := x.outcomes[key]; tried && known != notTried {
		return known
	}
	x.outcomes[key] = x.tryOn(ctx, v, func(s *survey) []checks.Test { return s.reaching(v.numbers()) })
	return x.outcomes[key]
}

// tryOn runs chosen tests of each check with a variant on, those closest to the change first, until one fails.
func (x *experiment) tryOn(ctx context.Context, v variant, choose func(*survey) []checks.Test) (result outcome) {
	for _, s := range x.surveys {
		for _, tests := range x.inTurn(s, choose(s)) {
			if len(tests) == 0 {
				continue
			}
			if !x.mayBreak(s) {
				return notTried
			}
			if result = max(result, x.repeat(ctx, s, v, tests)); result > unnoticed {
				return result
			}
		}
	}
	return result
}

// inTurn splits tests into the parts that run one after another, the likeliest to notice first. That pays only where a part is quicker than all.
func (x *experiment) inTurn(s *survey, tests []checks.Test) [][]checks.Test {
	if s.Duration < slowCheck && !x.trials.HasResident() {
		return [][]checks.Test{tests}
	}
	var near, far []checks.Test
	for _, t := range tests {
		if x.Delta.Changed(t.File) != nil {
			near = append(near, t)
		} else {
			far = append(far, t)
		}
	}
	return [][]checks.Test{near, far}
}

func (x *experiment) mayBreak(s *survey) bool {
	switch {
	case x.err != nil:
	case !s.Confined: // a flipped condition may delete what it likes
		x.Untried = "code is broken only where checks are confined"
	case x.spent >= x.limit:
		x.Untried = "the time for it was spent"
	default:
		return true
	}
	return false
}

// repeat runs tests with a variant on. A failure counts only if they pass without it. If they need the others for that, all run.
func (x *experiment) repeat(ctx context.Context, s *survey, v variant, tests []checks.Test) outcome {
	if x.trials.HasResident() {
		// Each failure has its own control, since earlier runs may have left state that only the whole command resets.
		if result := x.runVariant(ctx, s, v, tests); len(x.failed[v.key()]) == 0 || len(x.runTests(ctx, s, nil, tests)) == 0 {
			return result
		}
		x.dismiss()
		delete(s.passesApart, keyOf(tests))
	}
	if isAll := len(tests) == len(s.passed) && s.Status == checks.Pass; isAll && !s.failsApart(tests) || x.passApart(ctx, s, tests) {
		return x.runVariant(ctx, s, v, tests)
	}
	if !x.passApart(ctx, s, s.passed) {
		x.Untried = "the tests do not pass when they run again"
		return notTried
	}
	return x.runVariant(ctx, s, v, s.passed)
}

// passApart reports whether tests pass by themselves, with no variant on.
func (x *experiment) passApart(ctx context.Context, s *survey, tests []checks.Test) bool {
	if _, known := s.passesApart[keyOf(tests)]; !known {
		x.runTests(ctx, s, nil, tests)
	}
	return s.passesApart[keyOf(tests)]
}

// runTests returns the tests that are red with these numbers on.
func (x *experiment) runTests(ctx context.Context, s *survey, numbers []int, tests []checks.Test) (red []checks.Test) {
	if x.err != nil {
		return nil
	}
	started, key := time.Now(), keyOf(tests)
	if x.err = switchOn(x.folder, numbers); x.err == nil {
		red, x.err = x.trials.Repeat(ctx, s.Check, tests, 3*(cmp.Or(s.took[key], s.Duration)+time.Second))
	}
	x.spent += time.Since(started)
	passed := x.err == nil && len(red) == 0
	if passed || len(numbers) == 0 { // what passes with a variant needs no control
		s.passesApart[key] = passed
	}
	if passed && len(numbers) == 0 && !x.trials.HasResident() {
		s.took[key] = time.Since(started)
	}
	return red
}

func (x *experiment) runVariant(ctx context.Context, s *survey, v variant, tests []checks.Test) outcome {
	red := x.runTests(ctx, s, v.numbers(), tests)
	if _, ranBefore := x.failed[v.key()]; !ranBefore {
		x.Variants++
	}
	if x.failed[v.key()] = red; len(red) > 0 && red[0].ID == "" {
		x.failed[v.key()] = tests
	}
	isAssertion := func(t checks.Test) bool {
		return t.Status == checks.Failed && !registry.Of(v.file).Probes.Crashed(t.Message)
	}
	witness := 0
	if v.needsOther {
		witness = didAlter
	}
	ran := readHits(x.folder)
	switch {
	case x.err != nil:
		return notTried
	case !slices.ContainsFunc(v.numbers(), func(n int) bool { return len(ran[n+witness]) > 0 }):
		return noEffect
	case slices.ContainsFunc(red, isAssertion):
		return noticed
	case len(red) > 0:
		return crashed
	}
	return unnoticed
}

// ran reports whether any test called the probe of this number.
func (x *experiment) ran(number int) bool {
	return slices.ContainsFunc(x.surveys, func(s *survey) bool { return len(s.hits[number]) > 0 })
}
