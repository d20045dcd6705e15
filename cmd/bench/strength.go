package main

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"gateloop/evidence/checks"
	"gateloop/evidence/paths"
	"gateloop/gates"
	"gateloop/harness/corpus"
	"gateloop/internal/text"
)

func benchStrength(b *bench) {
	limit := b.count("commits", 20, "commits to judge in each repository: the newest that change source and tests, and whose checks pass")
	b.start()
	counts := tally{}
	var spent, plain time.Duration
	b.eachCommit(*limit, paths.IsSource, func(c realCommit) bool {
		if !slices.ContainsFunc(c.Paths, paths.IsTestPath) {
			return false
		}
		result := must(corpus.Judge(b.ctx, c.repo, c.parent.Tree, c.tree, c.Subject))
		e := result.Input.Evidence
		if len(e.Checks) == 0 || slices.ContainsFunc(e.Checks, func(r checks.Run) bool { return r.Status != checks.Pass || len(r.Gaps) > 0 }) {
			counts["left out: its checks do not pass here"]++
			return false
		}
		asked := slices.DeleteFunc(result.Blocking(), func(f gates.Finding) bool { return !strings.HasPrefix(f.Rule, "strength.") })
		counts["judged"]++
		counts["variants run"] += e.Strength.Variants
		if len(asked) > 0 {
			counts["asked for more"]++
		}
		if slices.ContainsFunc(asked, func(f gates.Finding) bool { return f.Rule == "strength.unheld" }) {
			counts["would go to a person, if left as it is"]++
		}
		spent, plain = spent+e.Strength.Duration, plain+e.Checks[0].Duration
		fmt.Printf("%-24s %s\n      %s\n", c, text.Clip(text.Line(c.Subject), 70), e.Strength)
		printFindings(asked)
		return true
	})
	counts.print()
	fmt.Printf("This evidence took %.1f times the check's own run\n", spent.Seconds()/plain.Seconds())
}
