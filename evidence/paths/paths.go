// Package paths tells what a file is for from its path alone.
// Paths are slash-separated and relative to the repository's root.
package paths

import (
	"path"
	"slices"
	"strings"

	"gateloop/evidence/lang"
	"gateloop/evidence/lang/registry"
	"gateloop/internal/text"
)

// IsCode reports whether p is a program's source, as opposed to prose, data or settings.
// Tests are code too.
func IsCode(p string) bool { return languageOf(lowerExt(p)) != noLanguage }

func lowerExt(p string) string { return strings.ToLower(path.Ext(p)) }

// IsSource reports whether p is code that is neither a test nor there for the tests.
func IsSource(p string) bool { return IsCode(p) && !servesTests(p) && !IsTestPath(p) }

// IsDoc reports whether p is prose for people to read.
func IsDoc(p string) bool {
	name := strings.ToLower(path.Base(p))
	isProse := isDocName(name) || slices.Contains([]string{".md", ".markdown", ".mdx", ".rst", ".adoc", ".txt"}, path.Ext(name))
	return isProse && !IsManifest(p) && !IsTestSupport(p) && !slices.Contains(known.NotProse, name)
}

func isDocName(name string) bool {
	return slices.Contains([]string{"readme", "license", "licence", "copying", "notice", "authors", "changelog", "changes"}, name)
}

// MayBeData reports whether p is plain text that neither its name nor its folder shows to be prose, so that a program may read it.
func MayBeData(p string) bool {
	return strings.EqualFold(path.Ext(p), ".txt") && !IsUsualDoc(p)
}

// IsUsualDoc reports whether p has a name or a folder that projects give their docs.
func IsUsualDoc(p string) bool {
	p = strings.ToLower(p)
	aboutProse := func(name string) bool {
		return isDocName(name) ||
			slices.Contains([]string{"doc", "docs", "documentation", "note", "notes", "todo", "news", "history", "install", "contributing"}, name)
	}
	return aboutProse(strings.TrimSuffix(path.Base(p), path.Ext(p))) || inFolder(p, aboutProse)
}

// IsTestPath reports whether p holds tests that a runner collects.
// Tests inside a source file do not make it one.
func IsTestPath(p string) bool {
	return IsCode(p) && isNamedAsTest(p) && !inFolder(p, isDataFolder)
}

func isNamedAsTest(p string) bool {
	names, name := TestNamesOf(p), path.Base(p)
	stem := strings.TrimSuffix(name, path.Ext(name))
	isTest := slices.Contains(names.Stems, stem) || text.HasAnyPrefix(stem, names.Prefixes...) || text.HasAnySuffix(stem, names.Suffixes...)
	if !isTest && names.WholeFolder {
		isTest = inTestFolder(p, names) && !isHelperName(stem) && !inFolder(p, isHelperName)
	} else if !isTest {
		fitsFolder := text.HasAnySuffix(stem, names.FolderSuffixes...) || text.HasAnyPrefix(stem, names.FolderPrefixes...) && !isHelperName(stem)
		isTest = fitsFolder && inTestFolder(p, names)
	}
	return isTest && !text.HasAnySuffix(p, names.NotEnding...) && !text.ContainsOneOf("/"+p, names.NotUnder...)
}

func inTestFolder(p string, names *lang.TestNames) bool {
	return inFolder(p, func(name string) bool {
		return slices.Contains(known.TestFolders, name) || slices.Contains(names.Folders, name)
	})
}

// IsTestSupport reports whether p shapes what the tests do without being a test:
// fixtures, test data, snapshots, helpers, a runner's settings and the scripts that start it.
// Manifests that hold a runner's settings among other things are not included: see IsRunnerConfig.
func IsTestSupport(p string) bool { return servesTests(p) && !IsTestPath(p) }

func servesTests(p string) bool {
	return IsTestData(p) || inTestFolder(p, TestNamesOf(p)) || IsRunnerConfig(p) && !IsManifest(p)
}

// IsTestData reports whether p is an input or an expected output of tests.
func IsTestData(p string) bool {
	return inFolder(p, isDataFolder) || text.HasAnySuffix(p, known.Snapshots...)
}

// IsRunnerConfig reports whether p can decide which tests run and how.
// That includes the manifests that hold a runner's settings.
func IsRunnerConfig(p string) bool {
	name := strings.ToLower(path.Base(p))
	endsPath := func(suffix string) bool { return p == strings.TrimPrefix(suffix, "/") || strings.HasSuffix(p, suffix) }
	if runnerSettings.names[name] || text.HasAnyPrefix(name, runnerSettings.prefixes...) || slices.ContainsFunc(runnerSettings.suffixes, endsPath) {
		return true
	}
	ext := path.Ext(name)
	switch strings.TrimSuffix(name, ext) {
	case "runtests", "runtest", "run_tests", "run-tests":
		return ext == "" || IsCode(name)
	case "test", "tests", "check":
		return ext == ".sh" || ext == ".bash" || ext == "" && text.HasAnySuffix(path.Dir(p), "script", "scripts", "bin")
	}
	return false
}

// IsManifest reports whether p declares a project's dependencies.
func IsManifest(p string) bool {
	return slices.Contains(known.Manifests, path.Base(p)) ||
		slices.ContainsFunc(registry.All, func(l *lang.Language) bool { return l.Files.IsManifest != nil && l.Files.IsManifest(p) })
}

// IsLockfile reports whether p pins the dependencies that a manifest declares.
func IsLockfile(p string) bool { return ManifestOf(p) != "" }

// ManifestOf returns the manifest beside a lockfile, or "" if p is no lockfile.
func ManifestOf(p string) string {
	manifest := known.Lockfiles[path.Base(p)]
	if manifest == "" {
		return ""
	}
	return path.Join(path.Dir(p), manifest)
}

// IsVendored reports whether p lies in a folder of other people's code.
func IsVendored(p string) bool {
	return inFolder(p, func(name string) bool { return slices.Contains(known.Vendored, name) })
}

// SeesSiblings reports whether p can use what the other files in its folder define without an import.
func SeesSiblings(p string) bool { return languageOf(path.Ext(p)).Modules.SeesSiblings }

func isDataFolder(name string) bool { return slices.Contains(known.DataFolders, name) }

func isHelperName(name string) bool {
	name = strings.ToLower(name)
	return text.HasAnySuffix(name, "helper", "helpers", "util", "utils") || slices.Contains([]string{"common", "support", "setup", "mocks"}, name)
}

// inFolder reports whether the name of any folder above p matches.
func inFolder(p string, match func(name string) bool) bool {
	for end := strings.IndexByte(p, '/'); end >= 0; end = strings.IndexByte(p, '/') {
		if match(p[:end]) {
			return true
		}
		p = p[end+1:]
	}
	return false
}

// IsProgram reports whether p is code in a general programming language: no shell script, schema, query, page or style sheet.
func IsProgram(p string) bool { return IsCode(p) && !languageOf(lowerExt(p)).Files.Auxiliary }

// IsInterpreted reports whether p's language loads a file only when it is needed, so that no build goes through them all.
func IsInterpreted(p string) bool { return languageOf(lowerExt(p)).Files.Interpreted }

// IsListedInBuilds reports whether the build scripts of p's language name each source file.
func IsListedInBuilds(p string) bool { return languageOf(path.Ext(p)).Files.ListedInBuilds }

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
	return in("doc", "docs", "example", "examples", "bench", "benches", "benchmark", "benchmarks", "hack")
}

// Under returns p relative to dir, if it is dir or lies in it. Both must be clean.
func Under(p, dir string) (string, bool) {
	switch {
	case p == dir:
		return ".", true
	case dir == ".":
		return p, true
	}
	return strings.CutPrefix(p, dir+"/")
}
