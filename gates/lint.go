package gates

import (
	"fmt"
	"slices"
	"strings"

	"gateloop/evidence/lint"
	"gateloop/internal/text"
)

var (
	lintNew = Rule{
		ID: "lint.new", Level: Required, Action: Repair,
		Doc: "One of the project's [linters](linters.md), formatters, type checkers or commit hooks reports a problem that the base does not have.",
		Fix: "Mend the code, and leave the tool's settings as they are.",
	}
	lintUnenforced = Rule{
		ID: "lint.unenforced", Level: Risk, Action: Repair,
		Doc: "The same, from a tool that only a config speaks of, that fails on the base, and that CI leaves out while it runs other linters.",
		Fix: lintNew.Fix,
	}
	lintLoosened = Rule{
		ID: "lint.loosened", Level: Required, Action: Review,
		Doc: "The change edits a linter's settings or its program, and with the base's the linter reports problems that it now lets pass.",
		Fix: "Is the linter meant to let this pass?",
	}
)

var lintGuard = Guard{Name: "regression", Rules: []Rule{lintNew, lintUnenforced, lintLoosened}, Run: func(in *Input) (found []Finding) {
	for _, r := range in.Evidence.Lint.Results {
		for _, f := range lintFindings(r) {
			// Two runs of one tool may read the same file.
			if !slices.ContainsFunc(found, func(had Finding) bool { return had.Message == f.Message }) {
				found = append(found, f)
			}
		}
		if len(r.Hidden) > 0 {
			message := fmt.Sprintf("The change to %s keeps %s from reporting: %s", text.Few(r.Settings), r.Name, firstProblem(r.Hidden))
			found = append(found, lintLoosened.At(r.Settings[0], 0, message, problemLines(r.Hidden)...))
		}
	}
	return found
}}

// lintFindings returns one for each file in which a tool finds something new.
func lintFindings(r lint.Result) (found []Finding) {
	rule, fix, where := lintNew, lintNew.Fix, ""
	if r.Unenforced {
		rule = lintUnenforced
	}
	if r.Dir != "" {
		where = " in " + r.Dir
	}
	if r.Formats != "" {
		fix = fmt.Sprintf("Format the code: run `%s`%s.", r.Formats, where)
	} else if r.Command != "" {
		fix += fmt.Sprintf(" It runs as `%s`%s.", r.Command, where)
	}
	var files []string
	byFile := map[string][]lint.Problem{}
	for _, p := range r.New {
		if byFile[p.File] == nil {
			files = append(files, p.File)
		}
		byFile[p.File] = append(byFile[p.File], p)
	}
	for _, file := range files {
		problems := byFile[file]
		message := fmt.Sprintf("New from %s: %s", r.Name, firstProblem(problems))
		if r.Formats != "" {
			message = fmt.Sprintf("%s is not formatted as %s wants it.", file, r.Name)
		}
		f := rule.At(file, problems[0].Line, message, problemLines(problems)...)
		f.Fix = fix
		found = append(found, f)
	}
	return found
}

func firstProblem(problems []lint.Problem) string {
	if more := len(problems) - 1; more > 0 && problems[0].File != "" {
		return fmt.Sprintf("%s, and %d more.", strings.TrimSuffix(problems[0].String(), "."), more)
	}
	return strings.TrimSuffix(problems[0].String(), ".") + "."
}

func problemLines(problems []lint.Problem) (lines []string) {
	for _, p := range problems {
		lines = append(lines, p.String())
	}
	return lines
}
