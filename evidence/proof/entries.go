package proof

import (
	"context"
	"path"
	"slices"
	"strings"

	"gateloop/evidence/checks"
	"gateloop/evidence/testdiff"
	"gateloop/executor/proc"
)

// editedEntries runs `make test`, or a script such as run_tests.sh, on both sides where the change edits it and no check runs it.
// People trust those commands, so tests must not drop out of them unseen. One may need what this machine lacks,
// so it counts only where it gave a report on the base and succeeds now.
func (q *gatherer) editedEntries(ctx context.Context) (pairs []Pair, err error) {
	for _, f := range q.files {
		found := q.entryOf(ctx, f)
		if len(found) == 0 {
			continue
		}
		base, err := q.Runner.Base(ctx, found)
		if err != nil {
			return nil, err
		}
		if !finished(base[0]) || !base[0].Reported {
			continue
		}
		now, err := q.Runner.Run(ctx, q.Tree, found)
		if err != nil {
			return nil, err
		}
		if q.ExtraRuns++; finished(now[0]) && now[0].ExitCode == 0 {
			pairs = append(pairs, Pair{namedOnly(base[0]), namedOnly(now[0])})
		}
	}
	return pairs, nil
}

// entryOf returns the command that f defines, if the change alters it and it is not among the checks.
func (q *gatherer) entryOf(ctx context.Context, f changed) []checks.Check {
	if f.Role != testdiff.Runner || f.OldPath != f.NewPath || testdiff.SameText(f.Old, f.New) {
		return nil
	}
	name, words := path.Base(f.OldPath), q.commandWords()
	if strings.HasSuffix(strings.ToLower(name), "makefile") {
		found := checks.MakeTarget(q.Repo.FS(ctx, q.Base), path.Dir(f.OldPath))
		return slices.DeleteFunc(found, func(c checks.Check) bool {
			return recipe(f.Old, c.Argv) == recipe(f.New, c.Argv) ||
				slices.ContainsFunc(q.Runs, func(p Pair) bool { return p.Now.Check.Dir == c.Dir && p.Now.Check.Argv[0] == "make" })
		})
	}
	first, _, _ := strings.Cut(string(f.Old), "\n")
	isShell := path.Ext(name) == ".sh" || namesShell(first)
	if !isShell || !strings.Contains(name, "test") || slices.ContainsFunc(words, func(w string) bool { return path.Base(w) == name }) {
		return nil
	}
	shell := "sh"
	if strings.Contains(first, "bash") {
		shell = "bash"
	}
	check, err := checks.FromCommand(proc.Join([]string{shell, f.OldPath}), "", checks.Detected)
	if err != nil {
		return nil
	}
	return []checks.Check{check}
}

// recipe returns the lines of a Makefile that decide what a target does: its rule, its commands and the variables in them.
func recipe(makefile []byte, words []string) string {
	commands := testCommands("Makefile", makefile, words)
	lines := commands
	for line := range strings.Lines(string(makefile)) {
		before, _, _ := strings.Cut(line, "=")
		before, _, _ = strings.Cut(before, ":")
		name := strings.Trim(strings.TrimPrefix(before, "export "), " ?+")
		if slices.Contains(words, name) || strings.Contains(commands, "$("+name+")") || strings.Contains(commands, "${"+name+"}") {
			lines += line
		}
	}
	return strings.Join(strings.Fields(lines), " ")
}
