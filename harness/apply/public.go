package apply

import (
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"gateloop/internal/fspath"
	"gateloop/internal/secret"
	"gateloop/trace"
)

// Publisher returns a function that makes a text of the work's fit to leave this machine: its secrets are masked,
// paths in the checkout or the agent's worktree start at the repository's root, and no other path tells of the user's folders.
func (w Work) Publisher() func(string) string {
	root := w.root()
	mask := secret.NewMasker(append(os.Environ(), secret.Dotenv(root)...))
	home, _ := os.UserHomeDir() // a folder that is not known is in no text
	cache, _ := trace.CacheDir()
	state, _ := trace.StateDir()

	// A worktree's path ends as the repository's does.
	var ends []string
	for rest, more := root, true; more; {
		if _, rest, more = strings.Cut(rest, "/"); more {
			ends = append(ends, regexp.QuoteMeta(rest))
		}
	}
	trees := []string{`(?:` + anyOf(cache, state) + `)/` + pathChars + `*?/(?:worktrees|sites)/[\w.-]+/(?:tree|in/(?:` + strings.Join(ends, "|") + `))`}
	if strings.Count(root, "/") > 1 { // "/app" tells nothing, and may be a route
		trees = append(trees, `(?:`+anyOf(root)+`)(?:/`+regexp.QuoteMeta(trace.ContextDir)+`/worktrees/[\w.-]+)?`)
	}
	inTree, inHome := startingAt(strings.Join(trees, "|")), startingAt(anyOf(home))
	// The second form is Gateloop's folders on any machine, such as a fleet's worker.
	inOurs := regexp.MustCompile(pathStart + `(?:` + anyOf(cache, state) + `|/` + pathChars + `*/gateloop/(?:repos|[0-9a-f]{16}))/` + pathChars + `*`)
	return func(s string) string {
		s = inTree.ReplaceAllStringFunc(mask.String(s), func(match string) string {
			m := inTree.FindStringSubmatch(match)
			if m[2] == "/" {
				return m[1]
			}
			return m[1] + "." + m[2]
		})
		s = inOurs.ReplaceAllStringFunc(s, func(match string) string { return inOurs.FindStringSubmatch(match)[1] + "…/" + path.Base(match) })
		return inHome.ReplaceAllString(s, "$1~$2")
	}
}

// root returns the root of the repository that holds the work's record.
func (w Work) root() string {
	root, _, _ := strings.Cut(w.Record.Dir+"/", "/"+trace.ContextDir+"/")
	return root
}

const (
	pathChars = "[^\\s\"'`()<>\\[\\],;]"
	// pathStart matches what stands before an absolute path, in its group all that is to stay.
	pathStart = `(^|[^\w./~-])(?:file://)?`
)

// startingAt matches a folder at the start of a path, with what precedes and what follows it in its groups.
func startingAt(folder string) *regexp.Regexp {
	return regexp.MustCompile(pathStart + `(?:` + folder + `)(/|$|[^\w.-]|\.\s|\.$)`)
}

// anyOf matches the folders, with and without their links resolved.
func anyOf(folders ...string) string {
	spellings := []string{`\b\B`} // which matches nothing
	for _, folder := range folders {
		if filepath.IsAbs(folder) && filepath.Clean(folder) != "/" {
			spellings = append(spellings, regexp.QuoteMeta(filepath.Clean(folder)), regexp.QuoteMeta(fspath.Resolve(folder)))
		}
	}
	return strings.Join(slices.Compact(spellings), "|")
}
