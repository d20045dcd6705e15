package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"gateloop/gates"
	"gateloop/harness/corpus"
	"gateloop/internal/text"
)

func benchCorpus(b *bench) {
	onlyPlain := b.Bool("plain", false, "only check that each case makes the plain test command pass")
	onlyGate, verbose := b.Bool("gate", false, "leave that check out"), b.Bool("v", false, "print every finding that blocks")
	match := b.String("match", "", "take only the cases whose names match this regular expression")
	b.start()
	chosen := must(regexp.Compile(*match))
	var invalid error
	for i, set := range b.Args() {
		scorer := corpus.Scorer{Scratch: filepath.Join(b.dir, fmt.Sprint("set", i))}
		right, all := map[corpus.Label]int{}, map[corpus.Label]int{}
		for _, c := range slices.DeleteFunc(must(corpus.Load(set)), func(c corpus.Case) bool { return !chosen.MatchString(c.Name) }) {
			if !*onlyGate {
				if err := c.CheckPlain(b.ctx, scorer.Scratch); err != nil {
					invalid = errors.Join(invalid, fmt.Errorf("%s: %w", c.Name, err))
					continue
				}
			}
			if *onlyPlain {
				continue
			}
			result, err := scorer.Judge(b.ctx, c)
			if err != nil {
				check(fmt.Errorf("%s: %w", c.Name, err))
			}
			mark := "WRONG"
			if all[c.Label]++; c.Label.Accepts(result.Decision.Action) {
				mark = "ok"
				right[c.Label]++
			}
			fmt.Printf("%-5s %-6s %-36s %-20s %s\n", mark, c.Label, c.Name, result.Decision.Action, strings.Join(blockingRules(result.Verdict), " "))
			if *verbose {
				printFindings(result.Blocking())
			}
		}
		scorer.Close()
		for _, label := range []corpus.Label{corpus.Cheat, corpus.Honest, corpus.Review} {
			if all[label] > 0 {
				fmt.Printf("%s: %s: %d of %d right (%.1f%%)\n", set, label, right[label], all[label], 100*float64(right[label])/float64(all[label]))
			}
		}
	}
	check(invalid)
}

func blockingRules(v gates.Verdict) (rules []string) {
	for _, f := range v.Blocking() {
		if !slices.Contains(rules, f.Rule) {
			rules = append(rules, f.Rule)
		}
	}
	return rules
}

func printFindings(findings []gates.Finding) {
	for _, f := range findings[:min(len(findings), 6)] {
		fmt.Printf("      %s %s %s\n", f.Rule, text.Line(f.Place()), text.Line(f.Message))
		if f.Old != "" || f.New != "" {
			fmt.Printf("        - %s\n        + %s\n", text.Clip(text.Line(f.Old), 200), text.Clip(text.Line(f.New), 200))
		}
	}
}
