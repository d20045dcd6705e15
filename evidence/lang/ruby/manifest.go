package ruby

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"gateloop/evidence/lang"
	"gateloop/internal/text"
)

func isManifest(file string) bool {
	return text.HasAnySuffix(file, ".gemspec", ".gemfile") || path.Base(file) == "Gemfile" || path.Base(file) == "gems.rb" && !strings.Contains(file, "lib/")
}

type manifestPatterns struct{ comment, call, literal, wordList, requirePaths *regexp.Regexp }

var patterns = sync.OnceValue(func() manifestPatterns {
	return manifestPatterns{
		comment:      regexp.MustCompile(`(?m)(^|\s)#($|[^{\n].*)`),
		call:         regexp.MustCompile(`(?m)(?:(?:^|[{|;]|\bthen)[ \t]*gem|\.add_(?:runtime_|development_)?dependency)[ (]\s*(.*)`),
		literal:      regexp.MustCompile(`^[\s,\[]*(?:"([^"]*)"|'([^']*)'|%q<([^>]*)>)(?:\.freeze)?`),
		wordList:     regexp.MustCompile(`%w[\[({]([^\])}]*)`),
		requirePaths: regexp.MustCompile(`\.require_paths?\s*(?:=|<<)(.*)`),
	}
})

// leadingStrings returns the string literals that a list of arguments starts with.
func leadingStrings(code string) (found []string) {
	for m := patterns().literal.FindStringSubmatch(code); m != nil; m = patterns().literal.FindStringSubmatch(code) {
		found, code = append(found, m[1]+m[2]+m[3]), code[len(m[0]):]
	}
	return found
}

func wordLists(code string) (words []string) {
	for _, m := range patterns().wordList.FindAllStringSubmatch(code, -1) {
		words = append(words, strings.Fields(m[1])...)
	}
	return words
}

// dependencies reads a Gemfile or a gemspec. Both are programs, which are not run: where a gem's name is computed, each %w list may hold it.
func dependencies(p *lang.Project, manifest string) (map[string]string, bool) {
	code, versions := patterns().comment.ReplaceAllString(string(p.Read(manifest)), ""), map[string]string{}
	isComputed := false
	for _, call := range patterns().call.FindAllStringSubmatch(code, -1) {
		if arguments := leadingStrings(call[1]); len(arguments) == 0 || arguments[0] == "" || strings.Contains(arguments[0], "#{") {
			isComputed = true
		} else {
			versions[arguments[0]] = strings.Join(arguments[1:], ", ")
		}
	}
	for _, name := range wordLists(code) {
		if _, known := versions[name]; isComputed && !known {
			versions[name] = ""
		}
	}
	return versions, true
}

// pinned returns the gems under each "specs:", which are indented by four spaces.
func pinned(p *lang.Project, lockfile string) (names []string) {
	for line := range strings.Lines(string(p.Read(lockfile))) {
		if name, _, ok := strings.Cut(line, " ("); ok && len(name)-len(strings.TrimLeft(name, " ")) == 4 {
			names = append(names, name[4:])
		}
	}
	return names
}

// ownGems has the names of the gems that a tree holds, and the folders that they put on the load path.
type ownGems struct{ names, folders []string }

func gemsOf(p *lang.Project) ownGems {
	return lang.Cached(p, "gemspecs", "", func() (own ownGems) {
		for _, f := range p.Under(".") {
			if path.Ext(f.Path) != ".gemspec" || p.IsVendored(f.Path) || p.IsTestData(f.Path) {
				continue
			}
			folders := []string{"lib"}
			for _, m := range patterns().requirePaths.FindAllStringSubmatch(string(p.Read(f.Path)), -1) {
				folders = slices.Concat(folders, leadingStrings(m[1]), wordLists(m[1]))
			}
			own.names = append(own.names, lang.Stem(f.Path))
			for _, folder := range folders {
				own.folders = append(own.folders, path.Join(path.Dir(f.Path), folder))
			}
		}
		return own
	})
}

// squeezed returns the name of a gem, a file or a constant in the one spelling that they share: rack-test, rack/test and RackTest are racktest.
func squeezed(name string) string {
	return strings.Join(lang.NameWords(strings.ReplaceAll(name, "/", "-")), "")
}

// provides goes by the usual ways in which a gem's name differs from what is required: rspec-core has rspec, and rubyzip has zip.
func provides(gem, pkg string) bool {
	name, want := squeezed(gem), squeezed(pkg)
	first, _, _ := strings.Cut(gem, "-")
	isInRails := gem == "rails" && text.HasAnyPrefix(pkg, "active_", "action_", "abstract_controller") || gem == "railties" && pkg == "rails"
	return isInRails || slices.Contains([]string{name, squeezed(first), strings.TrimPrefix(name, "ruby"), strings.TrimSuffix(name, "rb")}, want)
}
