package checks

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"gateloop/checkpoint"
	"gateloop/evidence/deps"
	"gateloop/evidence/lang/runner"
	"gateloop/executor/credentials"
	"gateloop/internal/text"
)

const (
	// maxTrials bounds the runs that narrow down which candidates are needed.
	maxTrials = 16
	// confirmations is how often tests must fail without a candidate, and not so with it, before a run is stopped for that.
	confirmations = 3
	// trialTime is what a trial may take beyond thrice the base's time.
	trialTime = 5 * time.Minute
)

// trial is a run of the base's failing tests with more in their tree.
type trial struct {
	candidates []deps.Candidate
	limit      time.Duration
	// opened has the candidates of which a check opened a file. editsTree is set if a command among them changed what git does not ignore.
	opened    []deps.Candidate
	editsTree bool
}

// watchTrial looks at what the trial's commands have done, and begins to watch its files. The function that it returns ends that.
func (b *testBed) watchTrial(ctx context.Context, checkout *checkpoint.CheckTree) (end func(), err error) {
	t := b.trial
	if t == nil || b.env == nil {
		return func() {}, nil
	}
	if slices.ContainsFunc(t.candidates, isCommand) {
		tree, err := checkout.Snapshot(ctx, b.tree, b.env.Exclude)
		if err != nil {
			return nil, err
		}
		changes, err := b.repo.Diff(ctx, b.tree, tree)
		if err != nil {
			return nil, err
		}
		t.editsTree = slices.ContainsFunc(changes, func(c checkpoint.Change) bool { return !slices.Contains(b.env.Respelled, c.Path) })
	}
	var files []string
	owners := map[string]int{}
	for i, c := range t.candidates {
		for _, file := range c.Files() {
			files, owners[filepath.Join(b.dir, file)] = append(files, filepath.Join(b.dir, file)), i
		}
	}
	stop, err := watchOpens(files[:min(len(files), 2*maxWatched)])
	if err != nil { // then any may have been
		stop = func() []string { return files }
	}
	return func() {
		opened := map[int]bool{}
		for _, file := range stop() {
			opened[owners[file]] = true
		}
		for i, c := range t.candidates {
			if opened[i] {
				t.opened = append(t.opened, c)
			}
		}
	}, nil
}

func isCommand(c deps.Candidate) bool { return c.Argv != nil }

// search finds out, by trials, which candidates the red tests of a run of the base need.
type search struct {
	*Runner
	base    Run
	red     []Test
	failure deps.Failure

	trials int
	// control is how the tests end in a trial with nothing added, once that is known.
	control endings
	err     error
}

// endings says how each of the red tests ended, in a form that is equal for equal failures.
type endings []string

// mended is the ending of a test that passes, and of a suite that has loaded.
const mended = "mended"

var noise = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`0x[0-9a-f]+|\d+|/\S+`) })

func (s *search) endingsIn(run Run) (all endings) {
	res := result{Run: run}
	for _, t := range s.red {
		now := run.Test(t.ID)
		if run.Status == Unavailable {
			now = failures(run)[0]
		}
		hasLoaded := now.ID == "" && (IsCommand(t) || t.Status == Broken) && run.Reported && len(run.Tests) > 0
		if res.passes(t) || hasLoaded {
			all = append(all, mended)
		} else {
			all = append(all, string(now.Status)+noise().ReplaceAllString(now.Message, ""))
		}
	}
	return all
}

// try runs the red tests with the candidates. After an error, they end as they did.
func (s *search) try(ctx context.Context, candidates []deps.Candidate) (endings, *trial) {
	t := &trial{candidates: candidates, limit: 3*s.base.Duration + trialTime}
	var results []result
	if s.trials++; s.err == nil {
		j := job{tree: s.Runner.base, checks: []Check{s.base.Check}, isBase: true, once: true, alone: true, part: selectionOf(s.red, s.base.Check), trial: t}
		results, s.err = s.runUndisturbed(For(ctx, purposeOf(candidates)), j)
	}
	if s.err != nil || t.editsTree { // what git tracks is for a change to mend
		return s.endingsIn(s.base), t
	}
	return s.endingsIn(results[0].Run), t
}

func purposeOf(candidates []deps.Candidate) string {
	switch {
	case len(candidates) == 0:
		return "on the base, once more"
	case slices.ContainsFunc(candidates, isCommand):
		return "on the base, after its generators"
	}
	return "on the base, with your ignored files"
}

// helped returns the indexes of the red tests that end otherwise in got than they do, steadily, with nothing added.
func (s *search) helped(ctx context.Context, got endings) (helped []int) {
	before := s.endingsIn(s.base)
	if slices.Equal(got, before) {
		return nil
	}
	if s.control == nil {
		s.control, _ = s.try(ctx, nil)
	}
	for i, without := range s.control {
		if got[i] != without && without != mended && (got[i] == mended || without == before[i]) {
			helped = append(helped, i)
		}
	}
	return helped
}

// effect is what some candidates do to the red tests.
type effect struct {
	candidates, opened []deps.Candidate
	got                endings
	helped             []int
}

func (s *search) effectOf(ctx context.Context, candidates []deps.Candidate) effect {
	if len(candidates) == 0 {
		return effect{}
	}
	got, t := s.try(ctx, candidates)
	return effect{candidates, t.opened, got, s.helped(ctx, got)}
}

func (e effect) mends() bool {
	return slices.ContainsFunc(e.helped, func(i int) bool { return e.got[i] == mended })
}

// repeats reports whether these candidates do as much for the tests as those of e.
func (s *search) repeats(ctx context.Context, e effect, candidates []deps.Candidate) bool {
	got, _ := s.try(ctx, candidates)
	return !slices.ContainsFunc(e.helped, func(i int) bool { return got[i] == s.control[i] || e.got[i] == mended && got[i] != mended })
}

// fewest returns as few of e's candidates as have its effect.
func (s *search) fewest(ctx context.Context, e effect) []deps.Candidate {
	all := e.candidates
	if len(e.opened) > 0 && len(e.opened) < len(all) && s.repeats(ctx, e, e.opened) { // or a test only asks whether a file is there
		all = e.opened
	}
	// among returns those of some that are needed beside kept, given that the two together have the effect.
	var among func(kept, some []deps.Candidate) []deps.Candidate
	among = func(kept, some []deps.Candidate) []deps.Candidate {
		if len(some) == 1 || s.trials >= maxTrials {
			return some
		}
		first, second := some[:len(some)/2], some[len(some)/2:]
		for _, half := range [][]deps.Candidate{first, second} {
			if s.repeats(ctx, e, slices.Concat(kept, half)) {
				return among(kept, half)
			}
		}
		first = among(slices.Concat(kept, second), first)
		return slices.Concat(first, among(slices.Concat(kept, first), second))
	}
	return among(nil, all)
}

func hasObstacle(c deps.Candidate) bool { return c.Obstacle != deps.None }

// diagnose tries the candidates, and then the project's generators. A base that is red for its own reasons costs one run of its red tests for each.
func (s *search) diagnose(ctx context.Context, candidates []deps.Candidate) (diagnosis, error) {
	all := s.effectOf(ctx, candidates)
	var needed []deps.Candidate
	if len(all.helped) > 0 {
		safe := all
		if slices.ContainsFunc(candidates, hasObstacle) {
			safe = s.effectOf(ctx, slices.DeleteFunc(slices.Clone(candidates), hasObstacle))
		}
		if len(safe.helped) > 0 {
			return diagnosis{Needs: needsOf(s.fewest(ctx, safe))}, s.err
		}
		// A build or an empty folder may change a message and no more, as when make finds less to do.
		needed = slices.DeleteFunc(slices.Clone(s.fewest(ctx, all)), func(c deps.Candidate) bool {
			isReadSecret := c.Obstacle == deps.Secret && holds(all.opened, c)
			return !hasObstacle(c) || !all.mends() && !c.Named && !isReadSecret
		})
	}
	if made := s.effectOf(ctx, s.makers(ctx, needed)); made.mends() {
		return diagnosis{Needs: needsOf(s.fewest(ctx, made))}, s.err
	}
	if len(needed) == 0 {
		return diagnosis{Lacks: s.namedSecrets(ctx, all.opened)}, s.err
	}
	for range confirmations - 1 {
		without, _ := s.try(ctx, nil)
		if slices.ContainsFunc(all.helped, func(i int) bool { return without[i] == mended }) || !s.repeats(ctx, all, candidates) {
			return diagnosis{}, s.err
		}
	}
	var tests []Test
	for _, i := range all.helped {
		tests = append(tests, s.red[i])
	}
	return diagnosis{Lacks: s.lacks(tests, needed)}, s.err
}

func holds(candidates []deps.Candidate, c deps.Candidate) bool {
	return slices.ContainsFunc(needsOf(candidates), c.Equal)
}

func needsOf(candidates []deps.Candidate) (needs deps.Needs) {
	for _, c := range candidates {
		needs = append(needs, c.Need)
	}
	return needs
}

// makers returns the commands that may make what the tests lack, or what of needed is built.
func (s *search) makers(ctx context.Context, needed []deps.Candidate) []deps.Candidate {
	var built []string
	for _, c := range needed {
		if c.Obstacle == deps.Built {
			built = append(built, c.Path)
		}
	}
	if s.err != nil || s.options.Deps.Setup != "" || len(needed) > len(built) {
		return nil
	}
	var found []deps.Candidate
	found, s.err = s.installed.Makers(ctx, s.failure, built)
	tree, dir := s.repo.FS(ctx, s.Runner.base), s.base.Check.dir()
	makefile := cmp.Or(runner.Read(tree, dir, "GNUmakefile"), runner.Read(tree, dir, "makefile"), runner.Read(tree, dir, "Makefile"))
	offer := func(targets ...string) {
		for _, target := range targets {
			c := deps.Candidate{Need: deps.Need{Path: dir, Argv: []string{"make", target}}}
			if _, has := makeRule(makefile, target); has && !holds(found, c) {
				found = append(found, c)
				return
			}
		}
	}
	offer("generate", "codegen")
	for _, c := range needed {
		var targets []string
		for _, p := range append([]string{c.Path}, c.Files()...) {
			targets = append(targets, strings.TrimPrefix(p, dir+"/"))
		}
		offer(append(targets, "build", "all")...)
	}
	return found
}

// namedSecrets is for tests that fail with a made-up credential just as they do with none. They must have opened its file, and name it or the file.
func (s *search) namedSecrets(ctx context.Context, opened []deps.Candidate) (lacks []Lack) {
	b := &testBed{files: s.repo.FS(ctx, s.Runner.base)}
	for _, c := range opened {
		if c.Obstacle != deps.Secret {
			continue
		}
		words := append(slices.DeleteFunc(slices.Clone(c.Settings), func(name string) bool { return name != strings.ToUpper(name) }), path.Base(c.Path))
		tests := slices.DeleteFunc(slices.Clone(s.red), func(t Test) bool {
			neighbours := slices.DeleteFunc(slices.Clone(s.base.Tests), func(other Test) bool { return other.File != t.File })
			own := t.Message + "\n" + b.ownLines(t, neighbours)
			return !slices.ContainsFunc(words, func(word string) bool { return credentials.HasWord(own, word) })
		})
		if len(tests) > 0 {
			lacks = append(lacks, s.lacks(tests, []deps.Candidate{c})...)
		}
	}
	return lacks
}

// lacks says why the needed candidates are not brought along, and what would do that.
func (s *search) lacks(tests []Test, needed []deps.Candidate) (lacks []Lack) {
	var built, others, reasons []string
	for _, c := range needed {
		switch {
		case c.Obstacle == deps.Built:
			built = append(built, c.Path)
		case c.Obstacle == deps.Large:
			others, reasons = append(others, s.installed.Outermost(c.Path)), append(reasons, c.Path+" is too large")
		case len(c.Settings) > 0:
			others, reasons = append(others, c.Path), append(reasons, fmt.Sprintf("%s holds a credential (%s)", c.Path, text.Few(c.Settings)))
		default:
			others, reasons = append(others, c.Path), append(reasons, c.Path+" may hold a credential")
		}
	}
	if others = slices.Compact(others); len(others) > 0 {
		lacks = append(lacks, lackOf(s.base, tests, fmt.Sprintf(
			"without your ignored %s. Gateloop does not copy that unasked, since %s. To give it to the agent and the checks, add to gateloop.json: %s",
			text.Few(others), text.Few(reasons), s.installed.CarryLine(others))))
	}
	if len(built) > 0 {
		lacks = append(lacks, lackOf(s.base, tests, fmt.Sprintf(
			`without your ignored %s, which is built, so a copy would not follow a change. Add to gateloop.json: "setup": "THE COMMAND THAT BUILDS IT". `+
				"If it is not made from this project's code, add %s instead.", text.Few(built), s.installed.CarryLine(built))))
	}
	return lacks
}
