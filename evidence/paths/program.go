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

// IsAside reports whether p lies beside what a project delivers: a tool's settings, a maintainer's script, a page's asset, an example or a benchmark.
func IsAside(p string) bool {
	// Below a folder of sources, names are those of packages: com/example.
	outer := "/" + p
	if before, _, found := strings.Cut(outer, "/src/"); found {
		outer = before + "/"
	}
	in := func(names ...string) bool {
		return inFolder(outer, func(name string) bool { return slices.Contains(names, name) })
	}
	stem := strings.TrimSuffix(p, path.Ext(p))
	taskFile := !strings.Contains(p, "/") && strings.HasSuffix(stem, "file") && stem != "file" // as in Makefile
	switch {
	case IsRunnerConfig(p), strings.Contains(path.Base(p), ".config."), taskFile:
		return true
	case IsInterpreted(p) && in("script", "scripts", "tools", "bin", "static", "public", "assets"):
		return true
	}
	return in("doc", "docs", "example", "examples", "bench", "benches", "benchmarks", "hack")
}
