package executor

import "slices"

// sharedSkills is the folder of skills that several CLIs read.
const sharedSkills = ".agents/skills/**"

// Rules returns globs, from any folder of a project, for the instructions, skills and settings that the CLI reads there.
// A command of the user's may start any CLI.
func (e *Executor) Rules() []string {
	if e.command != nil {
		return AllRules()
	}
	return rulesOf(e.clis)
}

// AllRules returns the [Executor.Rules] of every CLI.
func AllRules() []string { return rulesOf(presets) }

func rulesOf(clis []*preset) (globs []string) {
	for _, p := range clis {
		globs = append(globs, p.rules...)
	}
	slices.Sort(globs)
	return slices.Compact(globs)
}
