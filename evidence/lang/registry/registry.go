// Package registry lists the languages.
package registry

import (
	"path"
	"slices"

	"gateloop/evidence/lang"
	"gateloop/evidence/lang/golang"
	"gateloop/evidence/lang/java"
	"gateloop/evidence/lang/javascript"
	"gateloop/evidence/lang/python"
	"gateloop/evidence/lang/rust"
)

// All has every language.
var All = []*lang.Language{
	golang.Language,
	python.Language,
	javascript.Language, javascript.TypeScript,
	rust.Language,
	java.Language,
}

var unknown = &lang.Language{}

// Of returns the language of the file at name. That of any other file has no name and no parts.
func Of(name string) *lang.Language {
	ext := path.Ext(name)
	for _, l := range All {
		if slices.Contains(l.Extensions, ext) {
			return l
		}
	}
	return unknown
}
