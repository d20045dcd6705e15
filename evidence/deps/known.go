package deps

import (
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"gateloop/evidence/deps/toolchain"
	"gateloop/evidence/lang/registry"
	"gateloop/evidence/paths"
)

// These join the lists of all languages.
var (
	installedMarks   = registry.OfToolchains(func(t *toolchain.Tools) []string { return t.Ignored.Installed })
	environmentMarks = registry.OfToolchains(func(t *toolchain.Tools) []string { return t.Ignored.Environments })
	metadata         = registry.OfToolchains(func(t *toolchain.Tools) []string { return t.Ignored.Metadata })
	toolCaches       = registry.OfToolchains(func(t *toolchain.Tools) []string { return t.Ignored.Caches })
	generatedKinds   = registry.OfToolchains(func(t *toolchain.Tools) []string { return t.Sources.Generated }, ".mo", ".wasm")
	embedding        = registry.OfToolchains(func(t *toolchain.Tools) []string { return t.Builds.Embedding })
	incremental      = registry.OfToolchains(func(t *toolchain.Tools) []string { return t.Builds.Incremental })
	loginSettings    = registry.OfToolchains(func(t *toolchain.Tools) []string { return t.Logins.Settings })
	unreachable      = registry.OfToolchains(func(t *toolchain.Tools) []string { return t.Unreachable })
	searchPaths      = registry.OfToolchains(func(t *toolchain.Tools) []string { return t.SearchPaths }, "PATH", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH")

	// IgnorableSettings name the files whose variables are the logins of a package manager, and of no test.
	IgnorableSettings = registry.OfToolchains(func(t *toolchain.Tools) []string { return t.Logins.Ignorable })
)

// endsWith reports whether the end of a path matches one of the globs.
func endsWith(p string, globs []string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool { return doublestar.MatchUnvalidated("**/"+glob, p) })
}

func isMetadata(p string, folder bool) bool {
	return slices.ContainsFunc(metadata, func(glob string) bool {
		glob, ofFolder := strings.CutSuffix(glob, "/")
		return ofFolder == folder && endsWith(p, []string{glob})
	})
}

// isForeign reports whether p belongs to no project of the user's.
func isForeign(p string) bool { return paths.IsVendored(p) || paths.IsTestData(p) }
