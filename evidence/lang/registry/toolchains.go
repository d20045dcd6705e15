package registry

import "gateloop/evidence/deps/toolchain"

// Toolchains has the package managers and build tools of each language, and then what is known of those of others.
var Toolchains = func() (all []*toolchain.Tools) {
	for _, l := range All {
		all = append(all, &l.Dependencies)
	}
	return append(all, &toolchain.Tools{
		SearchPaths: []string{"PERL5LIB"},
		Sources:     toolchain.Sources{Native: []string{".f90", ".cu", ".zig"}, Scripts: []string{".pl"}},
	})
}()

// OfToolchains returns one list of each of Toolchains, and then the others.
func OfToolchains(list func(*toolchain.Tools) []string, others ...string) (names []string) {
	for _, tools := range Toolchains {
		names = append(names, list(tools)...)
	}
	return append(names, others...)
}
