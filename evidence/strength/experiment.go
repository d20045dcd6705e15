package strength

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"gateloop/evidence/checks"
	"gateloop/evidence/deps/toolchain"
	"gateloop/internal/text"
)

// This file runs the tests on the tree with probes, to see what they reach.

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
	// crashes has what a variant turned red where it only crashed, by its key and that of the tests. It outlasts a survey.
	crashes map[string][]checks.Test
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
	x.crashes = map[string][]checks.Test{}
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
