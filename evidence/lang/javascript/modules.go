package javascript

import (
	"cmp"
	"encoding/json"
	"path"
	"slices"
	"strings"

	"gateloop/evidence/lang"
	"gateloop/internal/text"
)

var modules = lang.Modules{
	ListsDependencies: lang.HasName("package.json", "deno.json"), Dependencies: dependencies, Pinned: pinned,
	Provides: func(dependency, pkg string) bool {
		return dependency == "@types/"+strings.ReplaceAll(strings.TrimPrefix(pkg, "@"), "/", "__")
	},

	Locate: locate, Standard: standard, StandardPrefix: "node:", FolderStems: []string{"index", "mod"}, MayUse: mayUse, Unspelled: unspelled,
	ListsExports: func(string) bool { return true },
}

func dependencies(p *lang.Project, manifest string) (map[string]string, bool) {
	data, ok := plainJSON(p.Read(manifest))
	if path.Base(manifest) == "package.json" {
		return packageIn(p, path.Dir(manifest)).Needs, ok
	}
	var deno struct{ Imports map[string]string }
	_ = json.Unmarshal(data, &deno)
	versions := map[string]string{}
	for key, target := range deno.Imports {
		versions[strings.TrimSuffix(key, "/")] = target
	}
	return versions, ok
}

// pinned reads npm's paths, Yarn's and pnpm's name@version, and Bun's "name": ["name@version".
func pinned(p *lang.Project, lockfile string) (names []string) {
	for line := range strings.Lines(string(p.Read(lockfile))) {
		if i := strings.LastIndex(line, "node_modules/"); i >= 0 {
			name, _, _ := strings.Cut(line[i+len("node_modules/"):], `"`)
			names = append(names, strings.TrimSpace(name))
		} else if line = strings.TrimLeft(line[strings.Index(line, `["`)+1:], " \t\"'/"); len(line) > 1 {
			if at := strings.IndexByte(line[1:], '@'); at >= 0 {
				names = append(names, line[:at+1])
			}
		}
	}
	return names
}

func mayUse(p *lang.Project, file string) []string {
	language := p.Of(file)
	found := p.Containing(language.ModuleName(file))
	if language.StandsForFolder(file) || lang.Stem(file) == "main" || lang.Stem(file) == "lib" { // The files inside need not name it.
		found = append(found, p.Paths(path.Dir(file))...)
	}
	if !isEntryPoint(p, file) {
		return found
	}
	tests := slices.DeleteFunc(p.Paths(packageHome(p, path.Dir(file))), func(other string) bool { return !p.IsTestPath(other) }) // They may import "..".
	return slices.Concat(found, tests, p.Containing(packageName(p, file)))
}

func unspelled(p *lang.Project, file string) []string {
	if p.Of(file).StandsForFolder(file) || isEntryPoint(p, file) {
		return []string{".", "#", "~", "@/", cmp.Or(packageName(p, file), ".")}
	}
	return nil
}

var scriptExtensions = []string{".ts", ".tsx", ".d.ts", ".js", ".jsx", ".mjs", ".cjs", ".mts", ".cts", ".json", ".node", ".vue", ".svelte"}

// sourcesOf gives the sources that TypeScript compiles to each extension.
var sourcesOf = lang.ByWord(map[lang.WordSet][]string{
	".js .jsx": {".ts", ".tsx", ".d.ts", ".jsx"}, ".mjs": {".mts", ".d.mts"}, ".cjs": {".cts", ".d.cts"}, ".ts": {".d.ts"},
})

func locate(p *lang.Project, from string, imp lang.Import) lang.Target {
	specifier := imp.Path
	if specifier == "" || specifier[0] == '/' || strings.Contains(specifier, "!") {
		return lang.Target{} // served from a web root, or through a webpack loader
	}
	if end := strings.IndexAny(specifier[1:], "?#"); end >= 0 { // A query asks a bundler for something else than the module.
		t := locate(p, from, lang.Import{Path: specifier[:end+1]})
		t.Doubt = "a bundler's plug-in may supply it"
		return t
	}
	dir := path.Dir(from)
	if specifier == "." || specifier == ".." || strings.HasPrefix(specifier, "./") || strings.HasPrefix(specifier, "../") {
		t := moduleAt(p, path.Join(dir, specifier), 0)
		if config := readTSConfig(p, tsconfigAbove(p, dir)); t.Status == lang.Missing && (config.virtual || strings.ContainsAny(specifier, "$+")) {
			t.Doubt = "the build may supply it"
		}
		return t
	}
	if name, prefixed := strings.CutPrefix(specifier, "node:"); isStandard(name, prefixed) {
		return lang.Target{Status: lang.Standard}
	} else if prefixed {
		return lang.Target{Status: lang.Missing}
	}
	name, subpath := splitPackage(specifier)
	aliased, matched := throughTSConfig(p, dir, specifier)
	switch {
	case aliased.Status == lang.Local:
		return aliased
	case strings.Contains(specifier, ":"):
		return lang.Target{}
	case specifier[0] == '#' && !matched:
		return throughImports(p, dir, specifier)
	case name == "" && matched:
		return aliased
	case name == "":
		return guessAlias(p, dir, specifier)
	}
	if home, doubt := localPackage(p, dir, name); home != "" {
		t := inPackage(p, home, subpath)
		if doubt != "" {
			t.Doubt = doubt
		}
		return t
	}
	if matched {
		aliased.Package = name
		return aliased
	}
	return lang.Target{Status: lang.External, Package: name}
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
func guessAlias(p *lang.Project, dir, specifier string) lang.Target {
	alias, rest, _ := strings.Cut(specifier, "/")
	if alias != "@" && alias != "~" {
		return lang.Target{}
	}
	home := packageHome(p, dir)
	for _, root := range []string{"src", ".", "app"} {
		if t := moduleAt(p, path.Join(home, root, rest), 0); t.Status == lang.Local {
			return t
		}
	}
	return lang.Target{Status: lang.Missing, Wanted: path.Join(home, "src", rest), Doubt: "a bundler may map the alias elsewhere"}
}

// moduleAt resolves a path as a file, with or without its extension, then as a folder.
func moduleAt(p *lang.Project, base string, depth int) lang.Target {
	ext := path.Ext(base)
	candidates := []string{base}
	for _, source := range sourcesOf[ext] {
		candidates = append(candidates, strings.TrimSuffix(base, ext)+source)
	}
	for _, added := range scriptExtensions {
		candidates = append(candidates, base+added)
	}
	if files := p.Existing(candidates...); len(files) > 0 {
		return lang.InFiles(files...)
	}
	if len(p.Under(base)) > 0 {
		if depth < 2 && p.Has(path.Join(base, "package.json")) {
			if t := entryPoint(p, base, depth+1); t.Status != lang.Missing {
				return t
			}
		}
		if base = path.Join(base, "index"); depth < 4 {
			return moduleAt(p, base, depth+2)
		}
	}
	for _, f := range p.WithStem(base) {
		// React Native's button.ios.js, or an extension that only a bundler knows.
		if rest := f.Path[len(base):]; ext == "" && !text.ContainsOneOf(rest, ".test", ".spec", ".stories", "css", ".md", "/") {
			return lang.Target{}
		}
	}
	if sourcesOf[ext] != nil || slices.Contains(scriptExtensions, ext) {
		base = strings.TrimSuffix(base, ext)
	}
	return lang.Target{Status: lang.Missing, Wanted: base}
}

// matchPattern finds the key, with at most one star, that matches name with the longest prefix.
func matchPattern[V any](patterns map[string]V, name string) (key, star string, found bool) {
	if _, exact := patterns[name]; exact {
		return name, "", true
	}
	longest := -1
	for pattern := range patterns {
		prefix, suffix, wild := strings.Cut(pattern, "*")
		fits := wild && strings.HasPrefix(name, prefix) && strings.HasSuffix(name[len(prefix):], suffix)
		if isCloser := len(prefix) > longest || len(prefix) == longest && len(pattern) > len(key); fits && isCloser {
			key, star, longest = pattern, name[len(prefix):len(name)-len(suffix)], len(prefix)
		}
	}
	return key, star, longest >= 0
}

// standard is Node's module.builtinModules.
const standard lang.WordSet = `
_http_agent _http_client _http_common _http_incoming _http_outgoing _http_server _stream_duplex _stream_passthrough
_stream_readable _stream_transform _stream_wrap _stream_writable _tls_common _tls_wrap assert assert/strict async_hooks buffer
child_process cluster console constants crypto dgram diagnostics_channel dns dns/promises domain events fs fs/promises http http2
https inspector inspector/promises module net os path path/posix path/win32 perf_hooks process punycode querystring readline
readline/promises repl stream stream/consumers stream/promises stream/web string_decoder sys timers timers/promises tls
trace_events tty url util util/types v8 vm wasi worker_threads zlib`

func isStandard(name string, prefixed bool) bool {
	return standard.Has(name) || name == "bun" || prefixed && slices.Contains([]string{"test", "test/reporters", "sqlite", "sea", "quic"}, name)
}
