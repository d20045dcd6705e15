// Package registry lists the languages.
package registry

import (
	"path"
	"slices"

	"gateloop/evidence/lang"
	"gateloop/evidence/lang/cmake"
	"gateloop/evidence/lang/golang"
	"gateloop/evidence/lang/java"
	"gateloop/evidence/lang/javascript"
	"gateloop/evidence/lang/others"
	"gateloop/evidence/lang/php"
	"gateloop/evidence/lang/python"
	"gateloop/evidence/lang/ruby"
	"gateloop/evidence/lang/rust"
)

// All has every language.
var All = []*lang.Language{
	golang.Language,
	python.Language,
	javascript.Language, javascript.TypeScript,
	rust.Language,
	java.Language,
	ruby.Language,
	php.Language,
	cmake.Language,
}

// Known also has the languages of which little is known. Those have no name, and Of does not find them.
var Known = slices.Concat(All, others.Languages)

// unknown stands for all others. Pages and components are named for their folder as modules are.
var unknown = &lang.Language{Modules: lang.Modules{FolderStems: []string{"index"}}}

// Of returns the language of the file at name. That of any other file has no name.
func Of(name string) *lang.Language {
	ext := path.Ext(name)
	for _, l := range All {
		if slices.Contains(l.Extensions, ext) {
			return l
		}
	}
	return unknown
}

// Ecosystem returns the language whose dependencies a manifest lists. That of any other file has no name.
func Ecosystem(name string) *lang.Language {
	for _, l := range All {
		if lists := l.Modules.ListsDependencies; lists != nil && lists(name) {
			return l
		}
	}
	return unknown
}

// HasParser reports whether the file at name is source that can be parsed.
func HasParser(name string) bool { return Of(name).HasParser() }

// ModuleName returns the word by which an import most often names the file.
func ModuleName(name string) string { return Of(name).ModuleName(name) }

// Extensions returns those of all the languages in a family.
func Extensions(family lang.Name) (extensions []string) {
	for _, l := range All {
		if l.Family() == family {
			extensions = append(extensions, l.Extensions...)
		}
	}
	return extensions
}

// Gather returns the names that any language has in one of its lists, each once, and then the rest.
func Gather(list func(*lang.Language) []string, rest ...string) (names []string) {
	for _, l := range Known {
		for _, name := range list(l) {
			if !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return append(names, rest...)
}
