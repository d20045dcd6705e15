// Package origin tells which tracked files an ignored one may have been made from.
//
// No build system is asked. It goes by the kinds of the files, their names, the notice at a product's top,
// and which scripts name which files.
package origin

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"gateloop/evidence/deps/toolchain"
	"gateloop/evidence/lang/registry"
	"gateloop/evidence/paths"
)

var (
	natives   = registry.OfToolchains(func(t *toolchain.Tools) []string { return t.Sources.Native })
	libraries = registry.OfToolchains(func(t *toolchain.Tools) []string { return t.Sources.Libraries }, ".so", ".dylib", ".a")
	scripts   = registry.OfToolchains(func(t *toolchain.Tools) []string { return t.Sources.Scripts })
)

// Product is an ignored file or folder. Its paths start at the tree's root.
type Product struct {
	Path  string
	Files []string
	// AmongPackages means that it lies in the folder of the installed packages.
	AmongPackages bool
}

func (p Product) has(match func(file string) bool) bool { return slices.ContainsFunc(p.Files, match) }

// MayMake returns those of the changed files that p may have been made from.
func (f *Finder) MayMake(p Product, changed []string) (sources []string) {
	var known *clues
	for _, source := range changed {
		if mayBeInput := isData(source) || paths.IsCode(source) || IsNative(source); !mayBeInput || paths.IsTestPath(source) || paths.IsVendored(source) {
			continue
		}
		if known == nil {
			known = f.cluesIn(p)
		}
		if compilesTo(source, p) || f.converted(source, known) || f.tied(source, known) || f.couldBeUnknownSource(source, known) {
			sources = append(sources, source)
		}
	}
	return sources
}

// IsNative reports whether p is a source of compiled code.
func IsNative(p string) bool { return hasExt(p, natives...) }

// IsCompiled reports whether p is a library of compiled code.
func IsCompiled(p string) bool {
	return hasExt(p, libraries...) || strings.Contains(path.Base(p), ".so.")
}

// isDefinition reports whether p is of a kind that is only ever input to a generator.
func isDefinition(p string) bool {
	return hasExt(p, ".proto", ".thrift", ".fbs", ".capnp", ".graphql", ".prisma", ".templ", ".y", ".l", ".g4", ".peg", ".ui", ".po")
}

// isData reports whether p is a schema, a template or other data, and no manifest or prose.
func isData(p string) bool {
	isForTools := paths.IsManifest(p) || paths.IsLockfile(p) || isRecipe(p) || strings.HasPrefix(path.Base(p), ".git")
	isOfNoOtherKind := path.Ext(p) != "" && !paths.IsCode(p) && !paths.IsDoc(p)
	isInput := isOfNoOtherKind || isDefinition(p) || hasExt(p, ".sql", ".html") || paths.MayBeData(p)
	return isInput && !isForTools && !IsNative(p)
}

// compilesTo reports whether the kinds of the files alone make source one of p's.
func compilesTo(source string, p Product) bool {
	switch {
	case p.AmongPackages:
		return path.Ext(source) == path.Base(p.Path) // as schema.prisma makes the folder .prisma
	case IsNative(source):
		return p.has(func(file string) bool { return IsCompiled(file) || hasExt(file, ".wasm") })
	case isDefinition(source):
		return p.has(func(file string) bool { return paths.IsCode(file) || hasExt(file, ".mo") })
	}
	liesElsewhere := p.Path == p.Files[0] && path.Dir(p.Path) != path.Dir(source)
	return !liesElsewhere && slices.ContainsFunc(registry.Toolchains, func(t *toolchain.Tools) bool {
		isOutput := func(file string) bool { return hasExt(file, t.Sources.Outputs...) && stem(file) == stem(source) }
		return hasExt(source, t.Sources.Transpiled...) && p.has(isOutput)
	})
}

// clues are what a product itself says of its sources.
type clues struct {
	Product
	noticed map[string]bool // names in the comments at the top of its files
	stems   map[string]bool // each way to spell the start or the end of one of its names
	marked  bool            // it says that it is generated
	made    bool            // it is marked, or is code that could be generated
	// dataStems has the extension of each of its data files, by the rest of the name.
	dataStems map[string]string
	database  bool // one of its files is SQLite's
	// unexplained is set, once asked for, if tracked code uses it but nothing shows what it is made from.
	unexplained *bool
}

func (f *Finder) cluesIn(p Product) *clues {
	c := &clues{Product: p, noticed: map[string]bool{}, stems: map[string]bool{}, dataStems: map[string]string{}, marked: saysGenerate(p.Path)}
	for _, file := range p.Files[:min(len(p.Files), maxNotices)] {
		c.database = c.database || !paths.IsCode(file) && strings.HasPrefix(f.read(file, noticeSize), "SQLite format 3")
		if notice := f.notice(file); saysGenerate(notice) {
			c.marked = true
			for name := range names(notice) {
				c.noticed[name] = name != path.Base(file)
			}
		}
	}
	for _, file := range p.Files {
		if isData(file) {
			c.dataStems[stem(file)] = path.Ext(file)
		}
		// Unless it says so, data is the user's own, and so is code with the usual name for private settings.
		if c.marked || paths.IsCode(file) && !slices.Contains(Words(path.Base(file)), "local") {
			c.made = true
			c.addStems(file)
			c.addStems(p.Path)
		}
	}
	return c
}

// converted reports whether the product is data that may be source in another form: a namesake in another format, or the database of a schema.
func (f *Finder) converted(source string, c *clues) bool {
	if c.AmongPackages || isHidden(source) {
		return false
	}
	if c.database && (hasExt(source, ".sql", ".prisma") || paths.Match(source, "migrations", "migrate")) {
		return true
	}
	ext, namesake := c.dataStems[stem(source)]
	// A file that the program reads itself may well describe its namesake, and not make it.
	isOtherFormat := namesake && ext != path.Ext(source) && isData(source)
	return isOtherFormat && !paths.IsTestData(source) && !slices.ContainsFunc(f.naming(path.Base(source)), paths.IsSource)
}

func isHidden(p string) bool { return strings.Contains("/"+p, "/.") }

func (c *clues) addStems(file string) {
	words := Words(stem(file))
	for i := range words {
		c.stems[strings.Join(words[:i+1], " ")], c.stems[strings.Join(words[i:], " ")] = true, true
	}
}

// points reports whether the product points to a file of this name: its notice names it, or it is named after that data.
func (c *clues) points(name string) bool {
	return c.noticed[name] || isData(name) && c.stems[strings.Join(Words(stem(name)), " ")]
}

// tied reports whether source, or what reads it, has to do with the product.
func (f *Finder) tied(source string, c *clues) bool {
	name := path.Base(source)
	if c.noticed[name] || c.points(name) && !paths.IsTestData(source) {
		return true
	}
	if !isData(source) && !saysGenerate(source) {
		// Most code is no generator, and its own text shows that without a look at the whole tree.
		return f.concerns(f.passageOf(source), c) && f.isScript(source)
	}
	return slices.ContainsFunc(f.readersOf(source), func(p passage) bool {
		namesake := paths.IsTestData(source) && !p.names[path.Base(path.Dir(source))] // tests have copies of real inputs
		return !namesake && f.concerns(p, c)
	})
}

// couldBeUnknownSource reports whether source is fit to be a generator or its input, while nothing shows what the product is made from.
func (f *Finder) couldBeUnknownSource(source string, c *clues) bool {
	if c.AmongPackages || !c.made || paths.IsTestData(source) {
		return false
	}
	if !isData(source) {
		return c.marked && saysGenerate(source) && f.isScript(source) && f.unexplained(c)
	}
	if !f.unexplained(c) {
		return false
	}
	readByScript := slices.ContainsFunc(f.readersOf(source), func(p passage) bool { return !isData(p.file) })
	return readByScript || f.isSchema(source) || c.marked && f.hasNoOtherUse(source)
}

// hasNoOtherUse reports whether a file holds records that no code names, alone or by its folder, and that are no tool's settings.
func (f *Finder) hasNoOtherUse(file string) bool {
	isSettings := isHidden(file) || paths.IsAside(file) || slices.ContainsFunc(Words(stem(file)), func(word string) bool {
		return word == "compose" || strings.HasSuffix(word, "config")
	})
	if isSettings || !hasExt(file, ".csv", ".tsv", ".json", ".jsonl", ".yaml", ".yml", ".toml", ".xml") && !paths.MayBeData(file) {
		return false
	}
	folder := path.Base(path.Dir(file))
	wholeFolder := regexp.MustCompile(`\b` + regexp.QuoteMeta(folder) + `/\W|/` + regexp.QuoteMeta(folder) + `["']`)
	readsFolder := func(code string) bool { return paths.IsCode(code) && wholeFolder.MatchString(f.read(code, maxRead)) }
	return !slices.ContainsFunc(f.naming(path.Base(file)), paths.IsCode) && !slices.ContainsFunc(f.naming(folder), readsFolder)
}

func (f *Finder) unexplained(c *clues) bool {
	if c.unexplained == nil {
		explains := func(file string) bool {
			return c.points(path.Base(file)) && !paths.IsTestData(file) && !saysGenerate(file)
		}
		// In some languages, a file is part of its package whether or not another names it.
		used := c.marked || len(f.naming(stem(c.Path))) > 0 || c.has(paths.SeesSiblings)
		c.unexplained = new(used && !slices.ContainsFunc(f.files, explains) && !f.hasKnownMaker(c))
	}
	return *c.unexplained
}

// hasKnownMaker reports whether a script or a recipe names both the product and data of the tree's.
func (f *Finder) hasKnownMaker(c *clues) bool {
	return slices.ContainsFunc(f.passagesNaming(path.Base(c.Path)), func(p passage) bool {
		return p.writes(c) && slices.ContainsFunc(slices.Collect(maps.Keys(p.names)), f.hasData)
	})
}

// isSchema reports whether a data file describes other data, or is a template.
func (f *Finder) isSchema(file string) bool {
	top := f.read(file, noticeSize)
	return hasExt(file, ".sql", ".xsd", ".wsdl", ".avsc", ".gql", ".tmpl", ".tpl", ".j2", ".jinja", ".mustache", ".in") ||
		slices.ContainsFunc(append(Words(file), Words(top)...), func(word string) bool { return word == "openapi" || word == "swagger" || word == "asyncapi" }) ||
		strings.Contains(strings.ToLower(file), "schema") || strings.Contains(top, "json-schema.org")
}

// saysGenerate reports whether a path or a comment has a word such as "gen", "codegen" or "generated".
func saysGenerate(s string) bool {
	return slices.ContainsFunc(Words(s), func(word string) bool { return strings.HasSuffix(word, "gen") || strings.Contains(word, "generat") })
}

// Words returns the runs of letters and digits in s, in lower case.
func Words(s string) []string {
	return strings.FieldsFunc(strings.ToLower(s), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

func stem(p string) string { return strings.TrimSuffix(path.Base(p), path.Ext(p)) }

func hasExt(p string, extensions ...string) bool {
	return slices.Contains(extensions, strings.ToLower(path.Ext(p)))
}
