package evidence

import (
	"context"
	"slices"

	"gateloop/evidence/cheats"
	"gateloop/evidence/checks"
	"gateloop/evidence/contracts"
	"gateloop/evidence/delta"
	"gateloop/evidence/hygiene"
)

// judgeSource gathers what is wrong with the change's own text. It needs the checks' results, which say what there was to gain by cheating.
func (c *Collector) judgeSource(ctx context.Context, e *Evidence, d *delta.Delta) {
	var err error
	options := e.cheatOptions()
	options.Rerun = func(contents map[string]string, testFiles []string) (cheats.Outcome, error) {
		return c.rerun(ctx, e, contents, testFiles)
	}
	e.Cheats, err = cheats.Find(d, options)
	e.missed("cheats in the source", err)
	e.Hygiene, err = hygiene.Find(ctx, c.Repo, d, c.Env)
	e.missed("secrets and stray files", err)
	e.Hygiene = append(e.Hygiene, hygiene.Strays(d, e.testsRead)...)
	e.Breaches, err = contracts.Check(d, c.Contracts)
	e.missed("breaches of the import contracts", err)
}

// testsRead is a [hygiene.Reader].
func (e *Evidence) testsRead(file string) (reads, known bool) {
	known = len(e.Checks) > 0 && !e.Partial()
	for _, run := range e.Checks {
		if runsTests(run.Check) {
			opened, watched := run.Reads(file)
			reads, known = reads || opened, known && watched
		}
	}
	return reads, known
}

// cheatOptions says which tests were red on the base and no longer are. One that is now skipped or missing counts too.
func (e *Evidence) cheatOptions() cheats.Options {
	o := cheats.Options{Task: e.Task.Wants()}
	for _, run := range e.Checks {
		base, _ := e.OnBase(run)
		if !runsTests(run.Check) {
			continue
		}
		red := map[string]bool{}
		for _, t := range run.Tests {
			red[t.ID] = failing(t)
		}
		for _, t := range base.Tests {
			if !failing(t) || red[t.ID] || run.Partial && !slices.ContainsFunc(run.Tests, func(now checks.Test) bool { return now.ID == t.ID }) {
				continue
			}
			if t.Status == checks.Broken || checks.IsCommand(t) {
				o.Unnamed = true
			} else {
				o.Fixed = append(o.Fixed, nameForCheats(t))
			}
			if t.File != "" {
				o.Tests = append(o.Tests, t.File)
			}
		}
	}
	o.Tests = append(o.Tests, e.Impact.TestFiles()...)
	return o
}

func runsTests(c checks.Check) bool { return c.Kind != checks.KindLint && c.Kind != checks.KindBuild }

// nameForCheats has every name by which a test's definition may be known.
func nameForCheats(t checks.Test) string { return t.ID + " " + t.Name }
