package toolchain

import (
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"gateloop/trace"
)

// RetargetPath returns the tree's counterpart of a path in the user's checkout. Any other string is returned as it is.
func (t *Tree) RetargetPath(p string) string {
	for _, root := range []string{t.Root, t.Repo.Root} {
		if rest, ok := strings.CutPrefix(p, root); ok && t.hasCounterpart(rest) {
			return strings.TrimSuffix(t.Dir+rest, "/.")
		}
	}
	return p
}

// hasCounterpart reports whether the tree has what follows the checkout's folder in a path. That may end in "..." for all below.
func (t *Tree) hasCounterpart(rest string) bool {
	return rest == "" || rest[0] == '/' && Exists(t.Path(strings.TrimSuffix(rest, "...")))
}

// RetargetArgument returns an argument of a command that runs in dir, with the user's paths leading where the user meant:
// those into the checkout, also inside a shell's command line, into the tree, and one that leaves the checkout to the same file.
func (t *Tree) RetargetArgument(arg, dir string) string {
	if outside := filepath.Join(t.Root, dir, arg); strings.HasPrefix(arg, "../") && !filepath.IsLocal(path.Join(dir, arg)) && Exists(outside) {
		arg = outside
	}
	if whole := t.RetargetPath(arg); whole != arg {
		return whole
	}
	const separators = " \t\n'\"=:;&|()<>"
	for _, root := range slices.Compact([]string{t.Root, t.Repo.Root}) {
		arg = t.replaceRoot(arg, root, separators, func(after string) bool { return t.hasCounterpart(after[:strings.IndexAny(after+" ", separators)]) })
	}
	return arg
}

// RetargetText returns s with the paths into the user's checkout leading into the tree, but for those into an environment, which is not copied.
func (t *Tree) RetargetText(s string) string {
	return t.replaceRoot(s, t.Root, "'\":= \n", func(after string) bool {
		stays := func(dir string) bool { return strings.HasPrefix(after, "/"+dir+"/") }
		isWhole := after == "" || strings.ContainsAny(after[:1], "/'\":\r\n")
		return isWhole && !stays(trace.ContextDir) && !slices.ContainsFunc(t.Environments, stays)
	})
}

// replaceRoot puts the tree's folder wherever root starts s or follows a separator, if the text after it fits.
func (t *Tree) replaceRoot(s, root, separators string, fits func(after string) bool) string {
	var out strings.Builder
	for at := 0; ; {
		before, after, found := strings.Cut(s[at:], root)
		if out.WriteString(before); !found {
			return out.String()
		}
		if at += len(before); (at == 0 || strings.ContainsAny(s[at-1:at], separators)) && fits(after) {
			out.WriteString(t.Dir)
		} else {
			out.WriteString(root)
		}
		at += len(root)
	}
}

// Respell returns a manifest with one of its paths replaced.
func Respell(manifest, old, target string) string {
	quoted := regexp.QuoteMeta(old)
	pattern := regexp.MustCompile(`(?m)((?:=>|=|^\s*use|^)\s*)(?:"` + quoted + `"|'` + quoted + `'|` + quoted + `)(\s|$|[,}])`)
	return pattern.ReplaceAllString(manifest, "${1}"+strings.ReplaceAll(strconv.Quote(target), "$", "$$")+"${2}")
}
