package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"gateloop/checkpoint"
	"gateloop/evidence"
	"gateloop/evidence/checks"
	"gateloop/evidence/paths"
	"gateloop/gates"
	"gateloop/harness/config"
	"gateloop/harness/judge"
	"gateloop/harness/prepare"
	"gateloop/internal/text"
)

// waitBench times whole verdicts against the command that a user would run in their place.
// It works in copies of each repository, so what is installed there must not name its folder.
type waitBench struct {
	*bench
	onlyPlain, onlyBase, first, verbose *bool
	failingFrom                         *time.Duration
}

func benchWait(parent *bench) {
	limit := parent.count("commits", 1, "commits to judge in each repository: the newest that change source and tests, and whose checks pass")
	b := waitBench{
		bench:       parent,
		onlyPlain:   parent.Bool("plain", false, "judge nothing: show which commits are chosen, and how long a plain run takes"),
		onlyBase:    parent.Bool("base-only", false, "time the verdict with the base stored, but as the first in its repository"),
		first:       parent.Bool("first", false, "also time the first verdict, with nothing stored"),
		verbose:     parent.Bool("v", false, "list the runs and the blocking findings of each verdict, and the output of a plain run that fails"),
		failingFrom: parent.Duration("failing-from", slowSuite, "time a failing round where a plain run takes at least this long"),
	}
	b.start()
	check(os.Unsetenv("PYTHONDONTWRITEBYTECODE")) // container images set it, and it would slow the plain run
	if !*b.onlyPlain {
		fmt.Print(waitHeader)
	}
	b.eachCommit(*limit, paths.IsSource, func(c realCommit) bool { return slices.ContainsFunc(c.Paths, paths.IsTestPath) && b.commit(c) })
}

// commit prints a commit's row, unless its checks do not pass. Build caches go by path, so in a new folder no cache has seen the change.
func (b waitBench) commit(c realCommit) (measured bool) {
	scratch := must(os.MkdirTemp(b.dir, ""))
	defer func() { check(checkpoint.RemoveAll(scratch)) }()
	cfg := must(config.Load(c.repo.Root))
	cfg.Lint = new(false)
	list := must(judge.New(c.repo, c.parent.Tree, evidence.Task{}, cfg)).Checks(b.ctx, c.Paths)
	if len(list) == 0 {
		fmt.Fprintf(os.Stderr, "%s is left out: it has no check\n", c)
		return false
	}

	users := b.copyOf(c.repo.Root, filepath.Join(scratch, "plain"))
	b.checkOut(users, string(c.ID)+"^")
	b.plainRun(users, list)
	p := project{waitBench: b, commit: c, config: cfg, root: b.copyOf(users, filepath.Join(scratch, "judged")), scratch: scratch}
	b.checkOut(users, string(c.ID))
	var failed string
	plain := timed(func() { failed = b.plainRun(users, list) })
	switch {
	case failed != "":
		fmt.Fprintf(os.Stderr, "%s is left out: %s\n", c, failed)
		return false
	case *b.onlyPlain:
		fmt.Printf("%-28s %5.1f s, %5.1f s of CPU  %s\n", c, plain.wall/1000, plain.cpu/1000, text.Clip(text.Line(c.Subject), 70))
		return true
	}

	row := waitRow{commit: c, checks: list, plain: plain}
	before := []func(*judge.Judge){p.storeBase}
	if !*b.onlyBase {
		before = append(before, p.judgeBlankLines)
	}
	row.stored = p.round(wholeChange, before...)
	if row.stored.Input.Evidence.Strength.Duration > 0 {
		row.unbroken = p.withoutBreaking().round(wholeChange, before...)
	}
	if *b.first {
		row.first = p.round(wholeChange)
	}
	if plain.wall >= milliseconds(*b.failingFrom) {
		row.failing = p.round(testsAlone, p.storeBase)
	}
	row.print(*b.verbose)
	return true
}

// copyOf copies a checkout, with all that is installed in it, into the folder parent.
func (b waitBench) copyOf(checkout, parent string) string {
	check(os.Mkdir(parent, 0o700))
	b.succeed("", "cp", "-a", checkout, parent)
	return filepath.Join(parent, filepath.Base(checkout))
}

func (b waitBench) checkOut(dir, commit string) {
	b.succeed(dir, "git", "update-index", "-q", "--refresh") // or git writes every copied file again, and all is compiled anew
	b.succeed(dir, "git", "checkout", "-q", "--force", "--detach", commit)
}

// plainRun runs the checks as a user does, but with no remembered result of Go's. It says how the last that failed ended, or returns "".
func (b waitBench) plainRun(root string, list []checks.Check) (failed string) {
	uncached := []string{"env", "GOFLAGS=" + strings.TrimSpace(os.Getenv("GOFLAGS")+" -count=1")}
	for _, c := range list {
		if s := b.measure(filepath.Join(root, c.Dir), slices.Concat(uncached, c.Argv)...); s.exitCode != 0 {
			if failed = fmt.Sprintf("%s exits with code %d", c.Name, s.exitCode); *b.verbose {
				failed += ":\n" + s.output
			}
		}
	}
	return failed
}

// project is a checkout of a commit's parent, in which the checks have been run, as a user has it before an agent starts.
type project struct {
	waitBench
	commit        realCommit
	config        config.Config
	root, scratch string
	breaksNoCode  bool
}

func (p project) withoutBreaking() project {
	p.breaksNoCode = true
	return p
}

// Which paths of a commit a round has.
func wholeChange(string) bool     { return true }
func testsAlone(path string) bool { return !paths.IsSource(path) }

// round is a verdict, with what it took.
type round struct {
	*judge.Result
	cost sample
	// runs has a line for the end of each run.
	runs []string
}

// round times the loop's verdict on a part of the commit. It starts from an empty cache, so it gains from nothing but the untimed steps in before.
func (p project) round(has func(path string) bool, before ...func(*judge.Judge)) *round {
	shared := os.Getenv("XDG_CACHE_HOME")
	defer func() { check(os.Setenv("XDG_CACHE_HOME", shared)) }()
	check(os.Setenv("XDG_CACHE_HOME", must(os.MkdirTemp(p.scratch, "cache"))))
	for _, step := range before {
		earlier := must(checkpoint.Open(p.ctx, p.root))
		step(p.newJudge(earlier))
		check(earlier.Close())
	}
	repo := must(checkpoint.Open(p.ctx, p.root))
	defer repo.Close()
	tree := p.partOfChange(repo, has)

	r, started := new(round), time.Now()
	r.cost = timed(func() {
		j := p.newJudge(repo)
		j.Runner.Follow(func(line string, ended bool) {
			if ended {
				r.runs = append(r.runs, fmt.Sprintf("by %5.1f s: %s", time.Since(started).Seconds(), line))
			}
		})
		r.Result = must(j.Decide(gates.Input{Evidence: must(j.Collect(p.ctx, tree, true))}))
	})
	return r
}

func (p project) newJudge(repo *checkpoint.Repo) *judge.Judge {
	j := must(judge.New(repo, p.commit.parent.Tree, evidence.Task{Text: p.commit.Subject, Type: evidence.Auto}, p.config))
	j.Policy.NeedsChange = true
	if p.breaksNoCode {
		j.StrengthBudget = 0
	}
	return j
}

// storeBase does what the loop does before an agent's first turn: it checks the base, and packs the code.
func (p project) storeBase(j *judge.Judge) {
	must(j.Runner.SeeBase(p.ctx, j.Checks(p.ctx, p.commit.Paths)))
	must(prepare.Build(p.ctx, j, prepare.Job{Tree: j.Base, Budget: *p.config.TokenBudget}))
}

// judgeBlankLines stands for any earlier verdict in the repository, which leaves a second check tree and its dependencies in place.
// It adds a blank line to the parent's version of the commit's source files and of one test file, and so shows nothing of the change.
func (p project) judgeBlankLines(j *judge.Judge) {
	var edited []checkpoint.File
	var test checkpoint.File
	for _, f := range must(j.Repo.Files(p.ctx, j.Base)) {
		switch isChanged := slices.Contains(p.commit.Paths, f.Path); {
		case isChanged && paths.IsSource(f.Path):
			edited = append(edited, f)
		case paths.IsTestPath(f.Path) && (isChanged || test.Path == ""):
			test = f
		}
	}
	if test.Path != "" {
		edited = append(edited, test)
	}
	for i, f := range edited {
		edited[i].Blob = must(j.Repo.WriteBlob(p.ctx, []byte(string(must(j.Repo.ReadBlob(p.ctx, f.Blob)))+"\n")))
	}
	j.StrengthBudget = 0
	must(j.Collect(p.ctx, must(j.Repo.Overlay(p.ctx, j.Base, edited)), false))
}

// partOfChange returns the parent's tree with the commit's version of some paths.
func (p project) partOfChange(repo *checkpoint.Repo, has func(path string) bool) checkpoint.ID {
	var files []checkpoint.File
	for _, c := range must(repo.Diff(p.ctx, p.commit.parent.Tree, p.commit.tree)) {
		if c.Status == checkpoint.Renamed && has(c.OldPath) {
			files = append(files, checkpoint.File{Path: c.OldPath})
		}
		if has(c.Path) {
			files = append(files, checkpoint.File{Path: c.Path, Blob: c.New, Mode: c.NewMode})
		}
	}
	return must(repo.Overlay(p.ctx, p.commit.parent.Tree, files))
}
