package paths

import (
	"path"
	"slices"
	"strings"
)

// IsProgram reports whether p is code in a general programming language: no shell script, schema, query, page or style sheet.
func IsProgram(p string) bool { return kindOf(p) == compiled || kindOf(p) == interpreted }

// IsInterpreted reports whether p's language loads a file only when it is needed, so that no build goes through them all.
func IsInterpreted(p string) bool { return kindOf(p) == interpreted }

// IsAside reports whether p lies beside what a project delivers: a tool's settings, a maintainer's script, an example or a benchmark.
func IsAside(p string) bool {
	in := func(names ...string) bool {
		return inFolder(p, func(name string) bool { return slices.Contains(names, name) })
	}
	settings := IsRunnerConfig(p) || strings.Contains(path.Base(p), ".config.")
	return settings || in("doc", "docs", "example", "examples", "bench", "benches", "benchmarks") || IsInterpreted(p) && in("script", "scripts", "tools", "bin")
}
