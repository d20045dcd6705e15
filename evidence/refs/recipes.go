package refs

import (
	"maps"
	"path"
	"slices"
	"strings"

	"gateloop/evidence/lang"
	"gateloop/evidence/lang/registry"
)

// recipes are the names that a runner accepts.
type recipes struct {
	names []string
	// file is the manifest that they come from, or the first of several.
	file string
	// open means that there may be more: through variables, includes or a generator.
	open bool
}

func (r *recipes) has(name string) bool {
	return slices.ContainsFunc(r.names, func(recipe string) bool {
		prefix, suffix, pattern := strings.Cut(recipe, "%")
		return recipe == name || pattern && strings.HasPrefix(name, prefix) && strings.HasSuffix(name, suffix)
	})
}

// runnable returns, sorted, the scripts or targets that one file defines.
func (c *checker) runnable(file string) []string {
	r := &recipes{}
	c.addRecipes(r, file)
	slices.Sort(r.names)
	return r.names
}

func (c *checker) addRecipes(r *recipes, file string) {
	if scripts := scriptsOf(file); scripts != nil {
		r.names = slices.AppendSeq(r.names, maps.Keys(scripts(c.Project, path.Dir(file))))
	}
	if !isMakefile(file) && !isJustfile(file) {
		return
	}
	for _, line := range numbered(string(c.Read(file))) {
		head, tail, isRule := strings.Cut(line.text, ":")
		words := strings.Fields(strings.TrimPrefix(head, "@"))
		switch {
		case len(words) == 0 || line.text[0] == '\t' || words[0][0] == '#':
		case slices.Contains([]string{"include", "-include", "sinclude", "import", "mod", ".DEFAULT"}, words[0]) || strings.Contains(head, "$(eval"):
			r.open = true
		case isJustfile(file) && words[0] == "alias" && len(words) > 1:
			r.names = append(r.names, words[1])
		case !isRule || strings.HasPrefix(strings.TrimLeft(tail, ":"), "="):
		case isJustfile(file):
			r.names = append(r.names, words[0])
		case strings.Contains(head, "="):
		case strings.Contains(head, "$"):
			r.names = append(r.names, words...)
			// A variable alone can hold any names. With a path or a suffix beside it, it names files.
			r.open = r.open || slices.ContainsFunc(words, func(word string) bool { return strings.Contains(word, "$") && !strings.ContainsAny(word, "/.") })
		default:
			r.names = append(r.names, words...)
		}
	}
}

var makefileSources = registry.Gather(func(l *lang.Language) []string { return l.Files.MakefileSources })

const sphinxBuilders = "html dirhtml singlehtml latex latexpdf epub man text gettext linkcheck doctest coverage spelling clean"

// recipesOf returns what a runner accepts in the file only or, if that is "", anywhere in the tree.
// The runner is make, just, or the name of a manifest with scripts.
func (c *checker) recipesOf(runner, only string) *recipes {
	return lang.Cached(c.Project, "recipes", runner+" "+only, func() *recipes { return c.readRecipes(runner, only) })
}

func (c *checker) readRecipes(runner, only string) *recipes {
	r := &recipes{file: only}
	if only != "" {
		c.addRecipes(r, only)
	}
	if only == "" || r.open {
		for _, f := range c.Under(".") {
			switch name := path.Base(f.Path); {
			case runner == name && scriptsOf(name) != nil, runner == "make" && isMakefile(name), runner == "just" && isJustfile(name):
				known := len(r.names)
				c.addRecipes(r, f.Path)
				// A rule for any target, as Sphinx writes in docs/, says nothing of a command that may run elsewhere.
				if all := slices.Index(r.names[known:], "%"); all >= 0 && f.Path != name && only == "" {
					r.names, r.open = append(slices.Delete(r.names, known+all, known+all+1), strings.Fields(sphinxBuilders)...), true
				}
				if r.file == "" || len(f.Path) < len(r.file) && only == "" {
					r.file = f.Path
				}
			case runner == "make" && slices.Contains(makefileSources, name):
				r.open = true
			}
		}
	}
	slices.Sort(r.names)
	return r
}
