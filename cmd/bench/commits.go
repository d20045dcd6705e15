package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"gateloop/checkpoint"
	"gateloop/evidence"
	"gateloop/evidence/checks"
	"gateloop/evidence/paths"
	"gateloop/evidence/proof"
	"gateloop/gates"
	"gateloop/harness/config"
	"gateloop/harness/corpus"
	"gateloop/harness/judge"
	"gateloop/internal/text"
)

func init() {
	benchmarks["commits"] = benchmark{"REPO...", "count the real commits that the gate stops", func(flags *flag.FlagSet) action {
		b := commitsBench{counts: map[string]int{}}
		flags.IntVar(&b.want, "n", 40, "commits to judge in each repository: the newest that change code and whose tests pass")
		flags.BoolVar(&b.onlyCost, "cost", false, "run no tests, and measure what the guards cost")
		flags.StringVar(&b.match, "match", "", "take only the commits whose hashes match this regular expression")
		return b.run
	}}
}

type commitsBench struct {
	want     int
	onlyCost bool
	match    string
	counts   map[string]int
	costs    []time.Duration
}

func (b *commitsBench) run(ctx context.Context, _ workspace, repos []string) error {
	chosen, err := regexp.Compile(b.match)
	if err != nil {
		return err
	}
	if len(repos) == 0 {
		return errors.New("name a git repository")
	}
	for _, dir := range repos {
		if err := b.repository(ctx, dir, chosen); err != nil {
			return fmt.Errorf("%s: %w", dir, err)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(b.counts)) {
		fmt.Printf("%4d %s\n", b.counts[name], name)
	}
	if n := len(b.costs); n > 0 {
		slices.Sort(b.costs)
		fmt.Printf("CPU time of the guards and their facts on %d commits: median %.0f ms, 9 in 10 within %.0f ms\n", n, milliseconds(b.costs[n/2]), milliseconds(b.costs[n*9/10]))
	}
	return nil
}

func (b *commitsBench) repository(ctx context.Context, dir string, chosen *regexp.Regexp) error {
	repo, err := checkpoint.Open(ctx, dir)
	if err != nil {
		return err
	}
	defer repo.Close()
	log, err := succeed(ctx, dir, "git", "log", "--no-merges", "--min-parents=1", "-n", "400", "--format=%H %P")
	if err != nil {
		return err
	}
	judged := 0
	for line := range strings.Lines(log.output) {
		commit, parent, _ := strings.Cut(strings.TrimSpace(line), " ")
		if judged == b.want {
			break
		}
		if chosen.MatchString(commit) {
			counted, err := b.commit(ctx, repo, checkpoint.ID(commit), checkpoint.ID(parent))
			if err != nil {
				return fmt.Errorf("commit %s: %w", commit, err)
			}
			if counted {
				judged++
			}
		}
	}
	return nil
}

func (b *commitsBench) commit(ctx context.Context, repo *checkpoint.Repo, commit, parent checkpoint.ID) (counted bool, err error) {
	base, baseErr := repo.TreeOf(ctx, parent)
	tree, treeErr := repo.TreeOf(ctx, commit)
	described, err := repo.Commits(ctx, []checkpoint.ID{commit})
	if err := errors.Join(baseErr, treeErr, err); err != nil || len(described) == 0 || !slices.ContainsFunc(described[0].Paths, paths.IsCode) {
		return false, err
	}
	if b.onlyCost {
		return true, b.measure(ctx, repo, base, tree)
	}
	result, err := corpus.Judge(ctx, repo, base, tree, described[0].Subject)
	if err != nil {
		return false, err
	}
	in := result.Input
	if len(in.Evidence.Checks) == 0 || slices.ContainsFunc(in.Evidence.Checks, func(r checks.Run) bool { return r.Status != checks.Pass || len(r.Gaps) > 0 }) {
		b.counts["left out: its checks do not pass here"]++
		return false, nil
	}
	// A subject is no task, so the verdict that counts is the one without it, as `verify` gives it.
	for _, rule := range []string{"proof.missing", "tamper.silenced"} {
		if slices.Contains(blockingRules(result.Verdict), rule) {
			b.counts["with the subject as the task: "+rule]++
			fmt.Printf("%-12s %s with the subject as the task: %s\n", filepath.Base(repo.Root), commit.Short(), rule)
		}
	}
	in.Evidence.Task, in.Policy.NeedsChange = evidence.Task{Type: evidence.Auto}, false
	verdict := gates.Judge(in)
	class := classify(blockingRules(verdict), in.Evidence.Tests.Outcomes)
	b.counts["judged"]++
	b.counts["judged: "+class]++
	fmt.Printf("%-12s %s %-22s %s\n", filepath.Base(repo.Root), commit.Short(), class, text.Clip(text.Line(described[0].Subject), 70))
	printFindings(verdict.Blocking())
	return true, nil
}

func (b *commitsBench) measure(ctx context.Context, repo *checkpoint.Repo, base, tree checkpoint.ID) error {
	j, err := judge.New(repo, base, evidence.Task{}, config.Defaults())
	if err != nil {
		return err
	}
	started := ownCPU()
	e, err := j.Inspect(ctx, tree)
	if err == nil {
		_, err = j.Decide(gates.Input{Evidence: e})
	}
	b.costs = append(b.costs, ownCPU()-started)
	return err
}

// classify names the most serious kind of stop among the rules that block.
// Expectations have truly changed only if some old test no longer passes as it was written.
func classify(rules []string, outcomes []proof.Outcome) string {
	truly := slices.ContainsFunc(outcomes, func(o proof.Outcome) bool { return o.Old != checks.Passed })
	class := "finalized"
	for _, rule := range rules {
		switch rule {
		case "tests.changed-expectation", "tests.removed-with-code":
			if class = "changed expectations"; !truly {
				return "STOPPED"
			}
		case "boundary.protected":
			if class == "finalized" {
				class = "protected path"
			}
		default:
			return "STOPPED"
		}
	}
	return class
}
