package java

import (
	"strings"

	"gateloop/evidence/lang"
	"gateloop/internal/text"
)

// A dependency's name is "group:artifact".
var modules = lang.Modules{
	ListsDependencies: lang.HasName("pom.xml", "build.gradle", "build.gradle.kts", "libs.versions.toml"),
	Dependencies:      dependencies, Scope: lang.AllManifests, Provides: provides,
	ImportWord: func(dependency string) string { return strings.Split(dependency, ":")[0] },

	Locate: locate, Separator: ".", SeesSiblings: true, Depends: depends,
}

// depends asks for the class's name too, since a file sees its own package, and may import another whole.
func depends(p *lang.Project, user, file string, imported bool) bool {
	parsed, class := p.Parse(user, file), lang.Stem(file)
	if imported {
		return text.HasWord(p.Read(user), class)
	}
	return parsed[0].Package == parsed[1].Package && parsed[0].Mentions(class)
}
