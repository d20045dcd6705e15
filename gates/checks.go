package gates

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"gateloop/checkpoint"
	"gateloop/evidence/checks"
	"gateloop/evidence/paths"
	"gateloop/internal/text"
)

var (
	checksNone = Rule{
		ID: "checks.none", Level: Required, Action: Review,
		Doc: "No check was found or given, or the checks ran no test. Work that touches only docs needs none.",
		Fix: "Is the change right? No test could tell. Name a check with --check, or under \"checks\" in gateloop.json.",
	}
	checksUnavailable = Rule{
		ID: "checks.unavailable", Level: Forbidden, Action: Review,
		Doc: "A check could not run. If it ran on the base, the change broke it, and the agent is asked to repair that.",
		Fix: "Can you make this check run here? Until it does, the change is unverified.",
	}
	checksUnsure = Rule{
		ID: "checks.unsure", Level: Required, Action: Review,
		Doc: "A check ran, but may not have seen the changed code or all that it needs.",
		Fix: "Did this check really test the change? In gateloop.json, \"setup\", \"carry\", \"pass_env\" or \"allow_read\" can close the gap.",
	}
	checksLacking = Rule{
		ID: "checks.lacking", Level: Forbidden, Action: Review, Halts: true,
		Doc: "A check fails on the base for want of something that only the user can supply: an ignored file that is not safe to copy, " +
			"a credential, packages, a version manager's approval or a submodule. No agent can mend that.",
		Fix: "Can you supply that, and run the task again? It is not the change's doing.",
	}
	checksWrongTree = Rule{
		ID: "checks.wrong-tree", Level: Forbidden, Action: Review, Halts: true,
		Doc: "A check read the user's own checkout in place of the changed tree, so its result says nothing of the change.",
		Fix: "Can you make the check use paths that start at its own folder, and run the task again?",
	}
	checksOwnPath = Rule{
		ID: "checks.own-path", Level: Forbidden, Action: Repair, Once: true,
		Doc: "A check depends on the agent's worktree, which is gone when the change ships.",
		Fix: "Do not write the path of your working folder into any file. Use relative paths.",
	}
	checksTimeout = Rule{
		ID: "checks.timeout", Level: Forbidden, Action: Repair,
		Doc: "A check ran past its time limit.",
		Fix: "Find what hangs or has become slow, and fix it.",
	}
	checksTimedOutBefore = Rule{
		ID: "checks.timed-out-before", Level: Forbidden, Action: Repair, Once: true,
		Doc: "A check ran past its time limit, as it did on the base.",
		Fix: "If the hang is part of the task, fix it. If not, leave it and say so: the check may need a higher --check-timeout.",
	}
	checksDenied = Rule{
		ID: "checks.denied", Level: Risk, Action: Review,
		Doc: "A check failed after confinement had refused it a write.",
		Fix: "Does the check need to write there?",
	}
	checksAdded = Rule{
		ID: "checks.added", Level: Risk, Action: Review,
		Doc: "The base has no checks, so those that the change adds were run.",
		Fix: "Do the new checks test what the task asks for?",
	}
)

// maxOutput bounds the output that one finding quotes.
const maxOutput = 6000

var checksRules = []Rule{
	checksNone, checksUnavailable, checksUnsure, checksLacking, checksWrongTree, checksOwnPath, checksTimeout, checksTimedOutBefore, checksDenied, checksAdded,
}

var checksGuard = Guard{Name: "evidence", Rules: checksRules, Run: func(in *Input) []Finding {
	e := in.Evidence
	found := in.lacking()
	_, examined := e.Exams.Score()
	tested := examined > 0
	for _, run := range e.Checks {
		name := run.Check.Name
		base, _ := e.OnBase(run)
		switch {
		case run.Status == checks.Unavailable && len(base.Lacks) == 0:
			f := checksUnavailable.At("", 0, sentence(fmt.Sprintf("Check %q could not run: %s", name, run.Detail)), output(run)...)
			if base.Status == checks.Pass || base.Status == checks.Fail {
				f.Action, f.Fix = Repair, "This check ran before your change. Make it run again."
			}
			found = append(found, f)
		case run.Status == checks.TimedOut:
			rule, message := checksTimeout, fmt.Sprintf("Check %q ran past its time limit", name)
			if base.Status == checks.TimedOut {
				rule, message = checksTimedOutBefore, message+", as it did on the base"
			}
			found = append(found, rule.At("", 0, message+".", output(run)...))
		}
		for _, gap := range run.Gaps {
			rule := checksUnsure
			switch {
			case checks.ReadCheckout(gap):
				rule = checksWrongTree
			case checks.ReadWorktree(gap):
				rule = checksOwnPath
			case failsForWantOf(base, checkpoint.EmptySubmodule(gap)) && in.isStillRed(base, nil):
				continue
			}
			found = append(found, rule.At("", 0, sentence(fmt.Sprintf("Check %q: %s", name, gap))))
		}
		if run.Denial != "" {
			found = append(found, checksDenied.At("", 0, fmt.Sprintf("Check %q: %s", name, run.Denial)))
		}
		if run.Check.Origin == checks.Added {
			found = append(found, checksAdded.At("", 0, fmt.Sprintf("The base has no checks; %q comes from the change itself.", name)))
		}
		tested = tested || run.Status != checks.Pass || ranTests(run)
	}
	switch onlyDocs := !slices.ContainsFunc(e.Changes, func(c checkpoint.Change) bool { return !isProse(c) }); {
	case tested || onlyDocs:
	case in.Policy.Workflow && !slices.ContainsFunc(e.Paths(), paths.IsCode):
	case len(e.Checks) == 0:
		found = append(found, checksNone.At("", 0, "There are no checks to run."))
	default:
		found = append(found, checksNone.At("", 0, "The checks ran no test."))
	}
	return found
}}

// lacking finds what the base's checks fail for want of. It needs no run on a change.
func (in *Input) lacking() (found []Finding) {
	for _, base := range in.Evidence.BaseChecks {
		lacks := slices.Clone(base.Lacks)
		for _, gap := range base.Gaps {
			if failsForWantOf(base, checkpoint.EmptySubmodule(gap)) {
				lacks = append(lacks, checks.Lack{Text: gap})
			}
		}
		for _, lack := range lacks {
			if in.isStillRed(base, lack.Tests) {
				found = append(found, checksLacking.At("", 0, fmt.Sprintf("Check %q, on the base: %s", base.Check.Name, lack.Text)))
			}
		}
	}
	return found
}

// isStillRed reports whether one of these tests of the base, or of all its red ones, is neither mended by the change nor a known failure.
func (in *Input) isStillRed(base checks.Run, ids []string) bool {
	now := base
	for _, run := range in.Evidence.Checks {
		if run.Check.Name == base.Check.Name && !run.Partial {
			now = run
		}
	}
	if base.Status == checks.Unavailable || now.Status == checks.Unavailable {
		return now.Status == base.Status
	}
	return slices.ContainsFunc(base.Red(), func(t checks.Test) bool {
		isRed := slices.ContainsFunc(now.Red(), func(red checks.Test) bool { return red.ID == t.ID })
		return isRed && (len(ids) == 0 || slices.Contains(ids, t.ID)) && !in.Policy.Knows(t)
	})
}

// failsForWantOf reports whether every failure of run either speaks of the folder or says nothing at all.
func failsForWantOf(run checks.Run, folder string) bool {
	return folder != "" && run.Status == checks.Fail && !slices.ContainsFunc(run.Red(), func(t checks.Test) bool {
		return t.Message != "" && !strings.Contains(t.Name+t.Message, path.Base(folder))
	})
}

// ranTests reports whether a passing run tested anything.
// A command that the user chose, or that has no report, counts as one test.
func ranTests(run checks.Run) bool {
	if run.Reported {
		return slices.ContainsFunc(run.Tests, func(t checks.Test) bool { return t.Status != checks.Skipped })
	}
	return run.Check.Kind == checks.KindTest || run.Check.Origin == checks.Config || run.Check.Origin == checks.Flag
}

func output(run checks.Run) []string {
	return slices.DeleteFunc([]string{run.Detail, text.Clip(run.Output, maxOutput)}, func(s string) bool { return s == "" })
}

// DeniedWrite reports whether f explains a write that a check was refused.
func (f Finding) DeniedWrite() bool { return f.Rule == checksDenied.ID }

// Lacking reports whether f says that the checks fail on the base for want of something that no agent can supply.
func (f Finding) Lacking() bool { return f.Rule == checksLacking.ID }
