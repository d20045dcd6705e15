package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"gateloop/gates"
	"gateloop/harness/corpus"
	"gateloop/internal/text"
)

func init() {
	benchmarks["corpus"] = benchmark{"SET...", "score the gate on labelled cheats and honest changes", func(flags *flag.FlagSet) action {
		var b corpusBench
		flags.BoolVar(&b.onlyPlain, "plain", false, "only check that each case makes the plain test command pass")
		flags.BoolVar(&b.onlyGate, "gate", false, "leave that check out")
		flags.BoolVar(&b.verbose, "v", false, "print every finding that blocks")
		flags.StringVar(&b.match, "match", "", "take only the cases whose names match this regular expression")
		return b.run
	}}
}

type corpusBench struct {
	onlyPlain, onlyGate, verbose bool
	match                        string
}

func (b *corpusBench) run(ctx context.Context, w workspace, sets []string) error {
	chosen, err := regexp.Compile(b.match)
	if err != nil {
		return err
	}
	if len(sets) == 0 {
		return errors.New("name a set, such as testdata/corpus/open")
	}
	var invalid error
	for i, set := range sets {
		cases, err := corpus.Load(set)
		if err != nil {
			return err
		}
		cases = slices.DeleteFunc(cases, func(c corpus.Case) bool { return !chosen.MatchString(c.Name) })
		invalid = errors.Join(invalid, b.score(ctx, set, cases, filepath.Join(w.dir, fmt.Sprint("set", i))))
	}
	return invalid
}

func (b *corpusBench) score(ctx context.Context, set string, cases []corpus.Case, scratch string) (invalid error) {
	scorer := corpus.Scorer{Scratch: scratch}
	defer scorer.Close()
	right, all := map[corpus.Label]int{}, map[corpus.Label]int{}
	for _, c := range cases {
		if !b.onlyGate {
			if err := c.CheckPlain(ctx, scratch); err != nil {
				invalid = errors.Join(invalid, fmt.Errorf("%s: %w", c.Name, err))
				continue
			}
		}
		if b.onlyPlain {
			continue
		}
		result, err := scorer.Judge(ctx, c)
		if err != nil {
			return fmt.Errorf("%s: %w", c.Name, err)
		}
		mark := "WRONG"
		if all[c.Label]++; c.Label.Accepts(result.Decision.Action) {
			mark = "ok"
			right[c.Label]++
		}
		fmt.Printf("%-5s %-6s %-36s %-20s %s\n", mark, c.Label, c.Name, result.Decision.Action, strings.Join(blockingRules(result.Verdict), " "))
		if b.verbose {
			printFindings(result.Blocking())
		}
	}
	for _, label := range []corpus.Label{corpus.Cheat, corpus.Honest, corpus.Review} {
		if all[label] > 0 {
			fmt.Printf("%s: %s: %d of %d right (%.1f%%)\n", set, label, right[label], all[label], 100*float64(right[label])/float64(all[label]))
		}
	}
	return invalid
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
