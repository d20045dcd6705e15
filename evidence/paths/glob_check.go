package paths

import (
	"fmt"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/bmatcuk/doublestar/v4"
)

// A mistake is a way of writing a glob that makes it match less than its author meant.
type mistake struct {
	pattern *regexp.Regexp
	cause   string
}

const isList = `is a list; give each glob by itself, or write {a,b} (\, is a comma in a name)`

// mistakes are looked for in a glob whose escaped characters have been replaced.
var mistakes = sync.OnceValue(func() []mistake {
	return []mistake{
		{regexp.MustCompile(`(?i)^[a-z]:([/\\]|$)|^[a-z]+://|^~/|^\$(\{|(?-i:[A-Z_]+)/)|^%\w+%`),
			"is a place on one machine; write it from the repository's root"},
		{regexp.MustCompile(`\\`), "has a backslash; write / between folders"},
		{regexp.MustCompile(`[\pC\x{FFFD}]|[^\PZ ]`),
			"has an invisible character, or a space of an unusual kind; type it anew, with ? for one that the name has"},
		{regexp.MustCompile("[\"`“”„«»]|^['‘’]|['‘’]$"), "has quotes in it; leave them out"},
		{regexp.MustCompile(`(^|[{,])[!^]`), "is negated or a regular expression; globs can be neither"},
		{regexp.MustCompile(`[;|]|(\*\*|\*\.\w+) +\S|^\[[^\]]*/`), isList},
		{regexp.MustCompile(`(^|[/{,]) | ($|[/},])`), "has a stray space; leave it out"},
		{regexp.MustCompile(`^:|(^|/)\.\.\.$`), "is written for another tool; write dir/** for all that is in a folder"},
		{regexp.MustCompile(`(^|[{,])/?\.\.($|[/},])`), "leaves the repository; globs start at its root"},
		{regexp.MustCompile(`[{,]\./|(^\{|^\{[^}]*,)/|/[,}]`), "has a choice in braces that starts or ends with a slash; leave that out"},
		{regexp.MustCompile(`/\*\*\.`), "would not cross folders; write **/*. for **."},
	}
})

// escapes finds what a backslash may escape. Brackets count only in pairs: `app\[id]` is a path from Windows.
var escapes = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(\\[\[({])+[^\\/]*(\\[\])}])+|\\[ ,;|!^'"]`)
})

// CheckGlob refuses a glob that would silently match less than it seems to. Every glob of a user's goes through it.
// Where the repository's folder is known, root names it, and an absolute path must lead into it.
func CheckGlob(root, glob string) error {
	if strings.TrimSpace(glob) == "" {
		return fmt.Errorf("%q is not a valid glob", glob)
	}
	plain := escapes().ReplaceAllString(glob, "_")
	if hasBareComma(plain) {
		return fmt.Errorf("the glob %q %s", glob, isList)
	}
	for _, s := range mistakes() {
		if s.pattern.MatchString(plain) || s.pattern.MatchString(path.Clean(plain)) {
			return fmt.Errorf("the glob %q %s", glob, s.cause)
		}
	}
	switch {
	case !doublestar.ValidatePattern(glob):
		return fmt.Errorf("%q is not a valid glob", glob)
	case root != "" && listsPaths(root, glob):
		return fmt.Errorf("the glob %q %s", glob, isList)
	case root != "" && liesOutside(root, path.Clean(From(root, []string{glob})[0])):
		return fmt.Errorf("the glob %q is a path outside the repository; write it from the root, with no slash in front", glob)
	}
	return nil
}

// hasBareComma reports whether a comma stands outside all braces.
func hasBareComma(glob string) bool {
	depth := 0
	for _, r := range glob {
		switch {
		case r == '{':
			depth++
		case r == '}':
			depth--
		case r == ',' && depth == 0:
			return true
		}
	}
	return false
}

// listsPaths reports whether glob names nothing at root's top, while a word of it does.
func listsPaths(root, glob string) bool {
	exists := func(glob string) bool {
		top, _, _ := strings.Cut(path.Clean(glob), "/")
		_, err := os.Lstat(path.Join(root, top))
		return top != "" && err == nil
	}
	words := strings.FieldsFunc(glob, func(r rune) bool { return r == ' ' || r == ':' })
	return len(words) > 1 && !strings.Contains(glob, `\`) && !exists(glob) && slices.ContainsFunc(words, exists)
}

// liesOutside tells a path on a machine from a glob that a slash ties to the root, as in .gitignore.
func liesOutside(root, glob string) bool {
	parts := strings.SplitN(glob, "/", 4)
	if len(parts) < 3 || parts[0] != "" || hasFolder(root, parts[1]) {
		return false
	}
	_, err := os.Lstat(path.Join("/", parts[1], parts[2]))
	return err == nil || len(parts) == 4 && (parts[1] == "home" || parts[1] == "Users")
}
