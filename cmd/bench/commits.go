package main

import (
	"fmt"
	"slices"
	"syscall"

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

func benchCommits(b *bench) {
	limit := b.count("commits", 44, "commits to judge in each repository: the newest that change code and whose tests pass")
	onlyCost := b.Bool("cost", false, "run no tests, and measure what the guards cost")
	b.start()
	if !*onlyCost {
		counts := tally{}
		b.eachCommit(*limit, paths.IsCode, func(c realCommit) bool { return b.gate(c, counts) })
		counts.print()
		return
	}
	watch := newStopwatch()
	b.eachCommit(*limit, paths.IsCode, func(c realCommit) bool {
		j, before := must(judge.New(c.repo, c.parent.Tree, evidence.Task{}, config.Defaults())), cpuTime(syscall.RUSAGE_SELF)
		must(j.Decide(gates.Input{Evidence: must(j.Inspect(b.ctx, c.tree))}))
		watch.add("the guards and their facts", sample{cpu: cpuTime(syscall.RUSAGE_SELF) - before})
		return true
	})
	watch.printSpread()
}

// gate judges a commit, unless its checks do not pass.
func (b *bench) gate(c realCommit, counts tally) (judged bool) {
	result := must(corpus.Judge(b.ctx, c.repo, c.parent.Tree, c.tree, c.Subject))
	in := result.Input
	if len(in.Evidence.Checks) == 0 || slices.ContainsFunc(in.Evidence.Checks, func(r checks.Run) bool { return r.Status != checks.Pass || len(r.Gaps) > 0 }) {
		counts["left out: its checks do not pass here"]++
		return false
	}
	// A subject is no task, so the verdict that counts is the one without it, as `verify` gives it.
	for _, rule := range []string{"proof.missing", "tamper.silenced"} {
		if slices.Contains(blockingRules(result.Verdict), rule) {
			counts["with the subject as the task: "+rule]++
			fmt.Printf("%s with the subject as the task: %s\n", c, rule)
		}
	}
	in.Evidence.Task, in.Policy.NeedsChange = evidence.Task{Type: evidence.Auto}, false
	verdict := gates.Judge(in)
	class := classify(blockingRules(verdict), in.Evidence.Tests.Outcomes)
	counts["judged"]++
	counts["judged: "+class]++
	fmt.Printf("%-24s %-22s %s\n", c, class, text.Clip(text.Line(c.Subject), 70))
	printFindings(verdict.Blocking())
	return true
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
