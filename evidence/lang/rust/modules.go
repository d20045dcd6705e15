package rust

import (
	"path"
	"strings"

	"gateloop/evidence/lang"
)

var modules = lang.Modules{
	ListsDependencies: lang.HasName("Cargo.toml"), Dependencies: dependencies, Scope: lang.NearestManifest, Provides: provides,
	ImportWord: func(dependency string) string { return strings.ToLower(crateName(dependency)) },

	Locate: locate, Separator: "::", Submodules: true, FolderStems: []string{"mod"}, MayUse: mayUse, Unspelled: unspelled,
}

// provides allows for the usual ways in which a library's name differs from its package's: md-5 is md5, and rust-ini is ini.
func provides(dependency, pkg string) bool {
	words, want := lang.NameWords(dependency), strings.Join(lang.NameWords(pkg), "")
	return want == strings.Join(words, "") || want == lang.JoinWithout(words, "rust", "rs")
}

func isUsualRoot(file string) bool { return lang.Stem(file) == "lib" || lang.Stem(file) == "main" }

func mayUse(p *lang.Project, file string) []string {
	found := p.Containing(p.Of(file).ModuleName(file))
	if !isUsualRoot(file) && lang.Stem(file) != "mod" { // Its modules call it super.
		return append(found, p.In(strings.TrimSuffix(file, ".rs"))...)
	}
	for _, f := range p.Under(path.Dir(file)) {
		found = append(found, f.Path)
	}
	if lang.Stem(file) == "lib" {
		found = append(found, p.Containing(nameOfCrate(p, file))...)
	}
	return found
}

func unspelled(p *lang.Project, file string) []string {
	if isUsualRoot(file) {
		return []string{"super", "crate", nameOfCrate(p, file)}
	}
	return []string{"super"}
}
