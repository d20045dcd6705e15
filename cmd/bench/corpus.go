package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"regexp"

	"gateloop/harness/corpus"
)

func init() {
	benchmarks["corpus"] = benchmark{"SET...", "score the gate on labelled cheats and honest changes", func(flags *flag.FlagSet) func(context.Context, []string) error {
		flags.Bool("plain", false, "only check that each case makes the plain test command pass")
		match := flags.String("match", "", "take only the cases whose names match this regular expression")
		return func(ctx context.Context, sets []string) error {
			chosen, err := regexp.Compile(*match)
			if err != nil {
				return err
			}
			w, err := newWorkspace()
			if err != nil {
				return err
			}
			defer w.remove()
			var failures error
			for _, set := range sets {
				cases, err := corpus.Load(set)
				if err != nil {
					return err
				}
				for _, c := range cases {
					if chosen.MatchString(c.Name) {
						if err := c.CheckPlain(ctx, w.dir); err != nil {
							failures = errors.Join(failures, fmt.Errorf("%s: %w", c.Name, err))
						}
					}
				}
			}
			return failures
		}
	}}
}
