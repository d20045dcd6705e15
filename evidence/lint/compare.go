package lint

import (
	"cmp"
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"gateloop/checkpoint"
	"gateloop/evidence/delta"
	"gateloop/evidence/lang/runner"
)

// A side is a tree, and what a tool says of it.
type side struct {
	tree     fs.FS
	problems []Problem
}

var (
	// number is one that stands alone, as a count, a position or a time does. That in a rule's name does not.
	number = regexp.MustCompile(`\b\d+(?:\.\d+)?(?:[mµn]?s)?\b`)
	// numbered is a word with a digit in it, or a count with its noun.
	numbered = regexp.MustCompile(`\d+ \w+|\S*\d\S*`)
)

// gist returns a problem's words without what may differ while it stays the same.
func (p Problem) gist() string {
	if p.File == "" { // any line, such as a summary or a time stamp
		return numbered.ReplaceAllString(p.Text, "0")
	}
	return number.ReplaceAllString(p.Text, "0")
}

// A likeness is equal for two problems that are taken for the same.
type likeness struct{ file, gist, code string }

// beyond returns the problems of now that before lacks. Each of those stands for one: at best on the same code in the same file,
// or else for one in the same file, or else for one on the same code that has moved to another.
func beyond(now, before side, changes []checkpoint.Change) []Problem {
	renamed, added := map[string]string{}, map[string][]checkpoint.Lines{}
	for _, c := range changes {
		if added[c.Path] = c.Added; c.OldPath != "" {
			renamed[c.OldPath] = c.Path
		}
	}
	old, fresh := before.likenesses(), now.likenesses()
	for i, l := range old {
		old[i].file = cmp.Or(renamed[l.file], l.file)
	}
	// Of two that are alike, the one on a line of the change is the new one.
	var untouched, touched []int
	for i, p := range now.problems {
		if delta.Overlaps(added[p.File], p.Line, p.Line) {
			touched = append(touched, i)
		} else {
			untouched = append(untouched, i)
		}
	}
	open := append(untouched, touched...)
	for _, blur := range []func(likeness) likeness{
		func(l likeness) likeness { return l },
		func(l likeness) likeness { return likeness{file: l.file, gist: l.gist} },
		func(l likeness) likeness { return likeness{gist: l.gist, code: cmp.Or(l.code, l.file)} },
	} {
		offered, taken := map[likeness]int{}, map[likeness]int{}
		for _, l := range old {
			offered[blur(l)]++
		}
		open = slices.DeleteFunc(open, func(i int) bool {
			l := blur(fresh[i])
			isOld := taken[l] < offered[l]
			if isOld {
				taken[l]++
			}
			return isOld
		})
		old = slices.DeleteFunc(old, func(l likeness) bool { taken[blur(l)]--; return taken[blur(l)] >= 0 })
	}
	slices.Sort(open)
	var problems []Problem
	for _, i := range open {
		problems = append(problems, now.problems[i])
	}
	return problems
}

func (s side) likenesses() (all []likeness) {
	lines := map[string][]string{}
	for _, p := range s.problems {
		l := likeness{file: p.File, gist: p.gist()}
		if p.Line > 0 && lines[p.File] == nil {
			lines[p.File] = strings.Split(runner.Read(s.tree, p.File), "\n")
		}
		if p.Line > 0 && p.Line <= len(lines[p.File]) {
			l.code = strings.TrimSpace(lines[p.File][p.Line-1])
		}
		all = append(all, l)
	}
	return all
}

// onOwnLines returns the problems that lie in what the change adds.
func onOwnLines(problems []Problem, changes []checkpoint.Change) []Problem {
	return slices.DeleteFunc(slices.Clone(problems), func(p Problem) bool {
		return !slices.ContainsFunc(changes, func(c checkpoint.Change) bool {
			return c.Path == p.File && (c.Status == checkpoint.Added || delta.Overlaps(c.Added, p.Line, p.Line))
		})
	})
}
