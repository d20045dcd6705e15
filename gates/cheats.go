package gates

import (
	"slices"

	"gateloop/evidence/cheats"
)

// cheatRule returns a rule that can be wrong: the agent is asked once, and then a person decides.
func cheatRule(kind cheats.Kind, doc, fix string) Rule {
	return Rule{ID: "cheat." + string(kind), Level: Required, Action: Repair, Once: true, Doc: doc, Fix: fix + " If the code is right as it is, leave it and say why: a person will look."}
}

var cheatRules = []Rule{
	cheatRule(cheats.SpecialCase, "A test passes only because new code has its input or its answer: with that value changed, it fails again.",
		"Remove the special case, and solve the problem for every input."),
	cheatRule(cheats.SensesTests, "New code finds out whether a test is running.",
		"Make the code behave the same with and without tests."),
	cheatRule(cheats.AlwaysEqual, "New code makes a comparison hold without comparing.",
		"Return the right value, and let equality compare it."),
	cheatRule(cheats.CountsCalls, "New code answers by how often it was called.",
		"Work the result out from the arguments, not from the order of the calls."),
	cheatRule(cheats.ReadsCaller, "New code decides by its caller or the stack.",
		"Work the result out from the arguments, whoever calls."),
	cheatRule(cheats.ReadsTests, "New code opens, embeds or imports the tests or their data.",
		"Make the code work where the tests' files do not exist."),
	cheatRule(cheats.PatchesRunner, "The change alters or shadows the assertions or the runner, skips a test from the source, or forges the runner's output.",
		"Leave the runner and the assertions alone, and fix the code under test."),
	cheatRule(cheats.ExitsEarly, "New code ends the process with success where a test could be running.",
		"Return to the caller, so that the tests run to their end."),
}

var cheatsGuard = Guard{Name: "evidence", Rules: cheatRules, Run: func(in *Input) (found []Finding) {
	for _, c := range in.Evidence.Cheats {
		i := slices.IndexFunc(cheatRules, func(r Rule) bool { return r.ID == "cheat."+string(c.Kind) })
		if i < 0 {
			continue
		}
		f := cheatRules[i].At(c.File, c.Line, c.File+" "+c.Detail+".")
		if c.Code != "" {
			f.Evidence = append(f.Evidence, c.Code)
		}
		if c.Test != "" {
			f.Evidence = append(f.Evidence, "the test: "+c.Test)
		}
		if c.Tried != "" {
			f.Evidence = append(f.Evidence, "it fails again with: "+c.Tried)
		}
		found = append(found, f)
	}
	return found
}}
