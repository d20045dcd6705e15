package proof

import (
	"context"
	"path"
	"slices"
	"strings"

	"gateloop/evidence/checks"
)

// editedTargets runs `make test` on both sides where the change edits it and no check runs it.
// People trust that target, so tests must not drop out of it unseen. It may need what this machine lacks,
// so it counts only where it gave a report on the base and succeeds now.
func (q *inquiry) editedTargets(ctx context.Context) (pairs []Pair, err error) {
	for _, f := range q.files {
		if f.OldPath == "" || f.OldPath != f.NewPath || !strings.HasSuffix(strings.ToLower(f.OldPath), "makefile") {
			continue
		}
		found := checks.MakeTarget(q.Repo.FS(ctx, q.Base), path.Dir(f.OldPath))
		if len(found) == 0 || recipe(f.Old, found[0].Argv) == recipe(f.New, found[0].Argv) ||
			slices.ContainsFunc(q.Runs, func(p Pair) bool { return p.Now.Check.Dir == found[0].Dir && p.Now.Check.Argv[0] == "make" }) {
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
