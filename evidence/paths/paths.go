// Package paths tells what a file is for from its path alone.
// Paths are slash-separated and relative to the repository's root.
package paths

import (
	"path"
	"slices"
	"strings"

	"gateloop/trace/text"
)

// IsCode reports whether p is a program's source, as opposed to prose, data or settings.
// Tests are code too.
func IsCode(p string) bool {
	switch strings.ToLower(path.Ext(p)) {
	case ".go", ".py", ".pyi", ".pyx", ".pxd", ".rs", ".java", ".kt", ".kts", ".scala", ".groovy", ".clj", ".cljs",
		".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts", ".vue", ".svelte", ".astro",
		".c", ".h", ".cc", ".cpp", ".cxx", ".hh", ".hpp", ".hxx", ".cu", ".m", ".mm", ".s", ".asm", ".zig", ".nim", ".d",
		".cs", ".fs", ".vb", ".swift", ".dart", ".rb", ".php", ".pl", ".pm", ".lua", ".r", ".jl", ".tcl",
		".ex", ".exs", ".erl", ".hrl", ".hs", ".ml", ".mli", ".elm", ".el", ".lisp", ".scm", ".f", ".f90", ".sol",
		".sh", ".bash", ".zsh", ".fish", ".bats", ".ps1", ".awk", ".sql", ".proto", ".graphql", ".tf",
		".html", ".css", ".scss", ".sass", ".less":
		return true
	}
	return false
}

// IsSource reports whether p is code that is neither a test nor there for the tests.
func IsSource(p string) bool { return IsCode(p) && !IsTestPath(p) && !IsTestSupport(p) }

// IsDoc reports whether p is prose for people to read.
func IsDoc(p string) bool {
	name := strings.ToLower(path.Base(p))
	if IsManifest(p) || IsTestSupport(p) || slices.Contains([]string{"cmakelists.txt", "meson_options.txt", "conanfile.txt", "constraints.txt", "runtime.txt", "robots.txt"}, name) {
		return false
	}
	switch path.Ext(name) {
	case ".md", ".markdown", ".mdx", ".rst", ".adoc", ".txt":
		return true
	}
	return isDocName(name)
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
		return isDocName(name) || slices.Contains([]string{"doc", "docs", "documentation", "note", "notes", "todo", "news", "history", "install", "contributing"}, name)
	}
	return aboutProse(strings.TrimSuffix(path.Base(p), path.Ext(p))) || inFolder(p, aboutProse)
}

// IsTestPath reports whether p holds tests that a runner collects.
// Tests inside a source file, as Rust has them, do not make it one.
func IsTestPath(p string) bool {
	if !IsCode(p) || inFolder(p, isDataFolder) {
		return false
	}
	ext := path.Ext(p)
	stem := strings.TrimSuffix(path.Base(p), ext)
	switch ext {
	case ".go":
		return strings.HasSuffix(stem, "_test")
	case ".py":
		return strings.HasPrefix(stem, "test_") || strings.HasSuffix(stem, "_test") || stem == "test" || stem == "tests" ||
			inFolder(p, isTestFolder) && (strings.HasPrefix(stem, "test") && !isHelperName(stem) || strings.HasSuffix(stem, "_tests"))
	case ".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts":
		return text.HasAnySuffix(stem, ".test", ".spec", ".test-d", ".e2e-spec", "-test", "_test", "_spec", ".cy") || stem == "test" ||
			inFolder(p, isTestFolder) && !isHelperName(stem) && !inFolder(p, isHelperName) && !strings.HasSuffix(stem, ".d")
	case ".rs":
		return stem == "tests" || stem == "test" || text.HasAnySuffix(stem, "_test", "_tests") ||
			inFolder(p, isTestFolder) && !isHelperName(stem) && !inFolder(p, isHelperName)
	case ".java", ".kt", ".scala", ".groovy", ".cs", ".swift", ".php":
		if strings.Contains("/"+p, "/src/main/") {
			return false
		}
		return text.HasAnySuffix(stem, "Test", "Tests", "TestCase") ||
			inFolder(p, isTestFolder) && (strings.HasPrefix(stem, "Test") && !isHelperName(stem) || text.HasAnySuffix(stem, "IT", "Spec", "Suite"))
	case ".bats":
		return true
	}
	return strings.HasPrefix(stem, "test_") || text.HasAnySuffix(stem, "_test", "_spec", "_unittest", ".test")
}

// IsTestSupport reports whether p shapes what the tests do without being a test:
// fixtures, test data, snapshots, helpers, a runner's settings and the scripts that start it.
// Manifests that hold a runner's settings among other things are not included: see IsRunnerConfig.
func IsTestSupport(p string) bool {
	if IsTestPath(p) {
		return false
	}
	if IsTestData(p) || inFolder(p, isTestFolder) {
		return true
	}
	return IsRunnerConfig(p) && !IsManifest(p)
}

// IsTestData reports whether p is an input or an expected output of tests.
func IsTestData(p string) bool {
	return inFolder(p, isDataFolder) || text.HasAnySuffix(p, ".snap", ".golden", ".ambr", ".snapshot")
}

// IsRunnerConfig reports whether p can decide which tests run and how.
// That includes manifests such as package.json and pyproject.toml.
func IsRunnerConfig(p string) bool {
	name := strings.ToLower(path.Base(p))
	switch name {
	case "makefile", "gnumakefile", "justfile", "taskfile.yml", "taskfile.yaml",
		"conftest.py", "pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", "tox.ini", "noxfile.py", "setup.cfg", "pyproject.toml",
		"sitecustomize.py", "usercustomize.py", ".coveragerc",
		"package.json", ".npmrc", ".taprc", "mocha.opts", "node.config.json",
		"cargo.toml", "nextest.toml", "pom.xml", "junit-platform.properties", "testng.xml", "mvnw", "gradlew", "maven.config",
		"build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts", "gradle.properties", ".rspec", "phpunit.xml":
		return true
	}
	if text.HasAnyPrefix(name, "jest.config.", "jest.setup.", "jest-setup.", "vitest.config.", "vitest.workspace.", "vitest.setup.", "vite.config.",
		".mocharc.", "setuptests.", "karma.conf.", "ava.config.", "playwright.config.", "cypress.config.") {
		return true
	}
	if text.HasAnySuffix("/"+p, "/.cargo/config.toml", "/.cargo/config", ".mk") {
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
	name := path.Base(p)
	switch name {
	case "go.mod", "go.work", "package.json", "pnpm-workspace.yaml", "pyproject.toml", "setup.py", "setup.cfg", "Pipfile", "Cargo.toml",
		"pom.xml", "build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts", "libs.versions.toml", "Gemfile", "composer.json":
		return true
	}
	return text.HasAnySuffix(name, ".txt", ".in") && (strings.Contains(name, "requirements") || path.Base(path.Dir(p)) == "requirements")
}

// IsLockfile reports whether p pins the dependencies that a manifest declares.
func IsLockfile(p string) bool { return ManifestOf(p) != "" }

// ManifestOf returns the manifest beside a lockfile, or "" if p is no lockfile.
func ManifestOf(p string) string {
	var manifest string
	switch path.Base(p) {
	case "go.sum":
		manifest = "go.mod"
	case "go.work.sum":
		manifest = "go.work"
	case "package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock", "bun.lockb":
		manifest = "package.json"
	case "uv.lock", "poetry.lock", "pdm.lock":
		manifest = "pyproject.toml"
	case "Pipfile.lock":
		manifest = "Pipfile"
	case "Cargo.lock":
		manifest = "Cargo.toml"
	case "Gemfile.lock":
		manifest = "Gemfile"
	case "composer.lock":
		manifest = "composer.json"
	default:
		return ""
	}
	return path.Join(path.Dir(p), manifest)
}

// IsVendored reports whether p lies in a folder of other people's code.
func IsVendored(p string) bool {
	return inFolder(p, func(name string) bool {
		switch name {
		case "vendor", "node_modules", "third_party", "third-party", "site-packages", ".venv", "bower_components":
			return true
		}
		return false
	})
}

func isTestFolder(name string) bool {
	switch name {
	case "test", "tests", "Tests", "__tests__", "__test__", "testutil", "testutils", "test_utils", "test-utils", "testhelpers", "testFixtures":
		return true
	}
	return false
}

func isDataFolder(name string) bool {
	switch name {
	case "testdata", "test_data", "test-data", "fixtures", "__fixtures__", "__snapshots__", "__mocks__", "golden", "goldens":
		return true
	}
	return false
}

func isHelperName(name string) bool {
	name = strings.ToLower(name)
	return text.HasAnySuffix(name, "helper", "helpers", "util", "utils") || name == "common" || name == "support" || name == "setup" || name == "mocks"
}

// inFolder reports whether the name of any folder above p matches.
func inFolder(p string, match func(name string) bool) bool {
	for {
		name, rest, found := strings.Cut(p, "/")
		if !found {
			return false
		}
		if match(name) {
			return true
		}
		p = rest
	}
}
