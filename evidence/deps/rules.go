package deps

import (
	"errors"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/bmatcuk/doublestar/v4"

	"gateloop/evidence/deps/toolchain"
	"gateloop/executor"
	"gateloop/internal/text"
)

// Bounds on the instructions, skills and settings that an agent's worktree gets.
const (
	maxRuleFile  = 1 << 20
	maxRuleBytes = 16 << 20
	maxRulePaths = 5000 // that are looked at
	maxRuleDepth = 12   // links may form a loop
)

var allRules = sync.OnceValue(executor.AllRules)

// isAgentsFile reports whether p is, or may hold, something that an agent CLI reads.
func isAgentsFile(p string) bool { return endsWith(p, allRules()) || mayHoldRules(p, allRules()) }

// mayHoldRules reports whether a folder is one that a glob leads through.
func mayHoldRules(folder string, globs []string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool {
		top, _, inFolder := strings.Cut(glob, "/")
		return endsWith(folder, []string{glob}) || inFolder && doublestar.MatchUnvalidated(top, path.Base(folder))
	})
}

// ruleSearch is one look for the user's ignored rules.
type ruleSearch struct {
	root  string
	globs []string
	seen  int
	bytes int64
	// files are fit to copy.
	files, secrets, tooLarge []string
}

// search looks at p. It follows links, since skills are often shared that way.
func (s *ruleSearch) search(p string, depth int) {
	info, err := os.Stat(filepath.Join(s.root, p))
	switch s.seen++; {
	case err != nil || depth > maxRuleDepth:
	case info.IsDir():
		isForeign := holdsPackages(filepath.Join(s.root, p)) || holdsAny(filepath.Join(s.root, p), environmentMarks...) || text.HasAnySuffix(p, toolCaches...)
		if isForeign || path.Base(p) == ".git" || !mayHoldRules(p, s.globs) {
			return
		}
		children, _ := os.ReadDir(filepath.Join(s.root, p))
		for _, child := range children {
			if s.seen > maxRulePaths {
				s.tooLarge = append(s.tooLarge, p)
				return
			}
			s.search(p+"/"+child.Name(), depth+1)
		}
	case !info.Mode().IsRegular() || !endsWith(p, s.globs):
	case info.Size() > maxRuleFile || s.bytes+info.Size() > maxRuleBytes:
		s.tooLarge = append(s.tooLarge, p)
	case !isSafe(s.root, p, &entry{}):
		s.secrets = append(s.secrets, p)
	default:
		s.files, s.bytes = append(s.files, p), s.bytes+info.Size()
	}
}

// LendRules copies the user's ignored files that match the globs of [executor.Executor.Rules] into an agent's worktree.
// It returns notes for the user.
func (e *Env) LendRules(globs []string) (notes []string, err error) {
	if e.InPlace() || len(globs) == 0 {
		return nil, nil
	}
	s := &ruleSearch{root: e.Root, globs: globs}
	for _, p := range e.survey.leftBehind {
		if endsWith(p, globs) || mayHoldRules(p, globs) {
			s.search(p, 0)
		}
	}
	var lent []string
	for _, p := range s.files {
		info, statErr := os.Stat(filepath.Join(e.Root, p))
		if statErr == nil && !e.leadsToHidden(p) && e.admit(p) {
			err = errors.Join(err, toolchain.CopyFile(filepath.Join(e.Root, p), e.Path(p), info.Mode().Perm()|0o200, nil))
			lent = append(lent, p)
		}
	}
	if len(lent) > 0 {
		notes = append(notes, "The agent got copies of your ignored "+text.Few(lent)+". They are no part of the patch.")
	}
	if secrets := slices.DeleteFunc(s.secrets, func(p string) bool { return toolchain.Exists(e.Path(p)) }); len(secrets) > 0 {
		notes = append(notes, notCopied(secrets))
	}
	if len(s.tooLarge) > 0 {
		notes = append(notes, "Your ignored "+text.Few(s.tooLarge)+` is too large to copy unasked. "carry" in gateloop.json copies it all the same.`)
	}
	return notes, err
}

// leadsToHidden reports whether p is reached through a link, and is a file that programs in the tree may not read.
func (e *Env) leadsToHidden(p string) bool {
	target, _ := filepath.EvalSymlinks(filepath.Join(e.Root, p))
	hidden := slices.Clone(e.req.Hide)
	for _, c := range e.Withheld {
		if c.Path != "" {
			hidden = append(hidden, c.Path)
		}
	}
	return target != filepath.Join(e.Root, p) && isHidden("/", target, hidden)
}
