package imports

import (
	"path"
	"slices"
	"strings"

	"gateloop/trace/text"
)

var scriptExtensions = []string{".ts", ".tsx", ".d.ts", ".js", ".jsx", ".mjs", ".cjs", ".mts", ".cts", ".json", ".node", ".vue", ".svelte"}

// sourcesOf gives the sources that TypeScript compiles to each extension.
func sourcesOf(ext string) []string {
	switch ext {
	case ".js", ".jsx":
		return []string{".ts", ".tsx", ".d.ts", ".jsx"}
	case ".mjs":
		return []string{".mts", ".d.mts"}
	case ".cjs":
		return []string{".cts", ".d.cts"}
	case ".ts":
		return []string{".d.ts"}
	}
	return nil
}

func (r *Resolver) locateScript(from, specifier string) Target {
	if specifier == "" || specifier[0] == '/' || strings.Contains(specifier, "!") {
		return Target{} // served from a web root, or through a webpack loader
	}
	if end := strings.IndexAny(specifier[1:], "?#"); end >= 0 { // A query asks a bundler for something else than the module.
		t := r.locateScript(from, specifier[:end+1])
		t.Doubt = "a bundler's plug-in may supply it"
		return t
	}
	dir := path.Dir(from)
	if specifier == "." || specifier == ".." || strings.HasPrefix(specifier, "./") || strings.HasPrefix(specifier, "../") {
		t := r.scriptFile(path.Join(dir, specifier), 0)
		if config := r.tsconfigFor(dir); t.Status == Missing && (config.virtual || strings.ContainsAny(specifier, "$+")) {
			t.Doubt = "the build may supply it"
		}
		return t
	}
	if name, prefixed := strings.CutPrefix(specifier, "node:"); isNodeStandard(name, prefixed) {
		return Target{Status: Standard}
	} else if prefixed {
		return Target{Status: Missing}
	}
	name, subpath := splitPackage(specifier)
	aliased, matched := r.throughTSConfig(dir, specifier)
	switch {
	case aliased.Status == Local:
		return aliased
	case strings.Contains(specifier, ":"):
		return Target{}
	case specifier[0] == '#' && !matched:
		return r.throughImports(dir, specifier)
	case name == "" && matched:
		return aliased
	case name == "":
		return r.guessAlias(dir, specifier)
	}
	if home, doubt := r.localPackage(dir, name); home != "" {
		t := r.inPackage(home, subpath)
		if doubt != "" {
			t.Doubt = doubt
		}
		return t
	}
	if matched {
		aliased.Package = name
		return aliased
	}
	return Target{Status: External, Package: name}
}

// splitPackage splits "@scope/name/a" into "@scope/name" and "./a". The name is "" if npm would not allow it.
func splitPackage(specifier string) (name, subpath string) {
	parts, count := strings.Split(specifier, "/"), 1
	if specifier[0] == '@' {
		count = 2
	}
	if len(parts) < count || parts[0] == "@" || strings.ContainsAny(parts[0], "~$#*\x00 ") {
		return "", ""
	}
	return strings.Join(parts[:count], "/"), strings.Join(append([]string{"."}, parts[count:]...), "/")
}

// guessAlias resolves "@/a" and its like, which a bundler's own config defines, from the package's usual roots.
func (r *Resolver) guessAlias(dir, specifier string) Target {
	alias, rest, _ := strings.Cut(specifier, "/")
	if alias != "@" && alias != "~" {
		return Target{}
	}
	home := path.Dir(r.Above(dir, "package.json"))
	for _, root := range []string{"src", ".", "app"} {
		if t := r.scriptFile(path.Join(home, root, rest), 0); t.Status == Local {
			return t
		}
	}
	return Target{Status: Missing, Wanted: path.Join(home, "src", rest), Doubt: "a bundler may map the alias elsewhere"}
}

// scriptFile resolves a path as a file, with or without its extension, then as a folder.
func (r *Resolver) scriptFile(base string, depth int) Target {
	ext := path.Ext(base)
	candidates := []string{base}
	for _, source := range sourcesOf(ext) {
		candidates = append(candidates, strings.TrimSuffix(base, ext)+source)
	}
	for _, added := range scriptExtensions {
		candidates = append(candidates, base+added)
	}
	if files := r.existing(candidates...); len(files) > 0 {
		return local(files...)
	}
	if len(r.Under(base)) > 0 {
		if depth < 2 && r.Has(path.Join(base, "package.json")) {
			if t := r.entryPoint(base, depth+1); t.Status != Missing {
				return t
			}
		}
		if base = path.Join(base, "index"); depth < 4 {
			return r.scriptFile(base, depth+2)
		}
	}
	for _, f := range r.files[r.search(base+"."):r.search(base+"/")] {
		// React Native's button.ios.js, or an extension that only a bundler knows.
		if rest := f.Path[len(base):]; ext == "" && !text.ContainsOneOf(rest, ".test", ".spec", ".stories", "css", ".md", "/") {
			return Target{}
		}
	}
	if sourcesOf(ext) != nil || slices.Contains(scriptExtensions, ext) {
		base = strings.TrimSuffix(base, ext)
	}
	return Target{Status: Missing, Wanted: base}
}

// matchPattern finds the key, with at most one star, that matches name with the longest prefix.
func matchPattern[V any](patterns map[string]V, name string) (key, star string, found bool) {
	if _, exact := patterns[name]; exact {
		return name, "", true
	}
	longest := -1
	for pattern := range patterns {
		prefix, suffix, wild := strings.Cut(pattern, "*")
		if wild && len(name) >= len(prefix)+len(suffix) && strings.HasPrefix(name, prefix) && strings.HasSuffix(name, suffix) &&
			(len(prefix) > longest || len(prefix) == longest && len(pattern) > len(key)) {
			key, star, longest = pattern, name[len(prefix):len(name)-len(suffix)], len(prefix)
		}
	}
	return key, star, longest >= 0
}
