package paths

import (
	"cmp"
	"maps"
	"path"
	"strings"

	"gateloop/evidence/lang"
	"gateloop/evidence/lang/registry"
)

// A codeKind says how a kind of file is run.
type codeKind int

const (
	notCode     codeKind = iota
	compiled             // a build goes through every file
	interpreted          // a file is loaded when it is needed
	auxiliary            // shell scripts, schemas, queries, pages and style sheets
)

// The extensions of the languages that have no folder under lang.
var (
	otherCode = map[codeKind]string{
		compiled: `.pyx .pxd .kt .kts .scala .groovy .cljs .c .h .cc .cpp .cxx .hh .hpp .hxx .cu .m .mm .s .asm .zig .nim .d
			.cs .fs .vb .swift .dart .ex .exs .erl .hrl .hs .ml .mli .elm .f .f90 .sol`,
		interpreted: ".vue .svelte .astro .pl .pm .lua .r .jl .tcl .clj .el .lisp .scm",
		auxiliary:   ".sh .bash .zsh .fish .bats .ps1 .awk .sql .proto .graphql .tf .html .css .scss .sass .less",
	}
	otherPackaged    = []string{".kt", ".cs"}
	otherTestClasses = []string{".kt", ".scala", ".groovy", ".cs", ".swift"}
)

// common has the names that belong to no language's folder.
var common = lang.Files{
	Tests:          &lang.TestNames{Prefixes: []string{"test_"}, Suffixes: []string{"_test", "_spec", "_unittest", ".test"}},
	Lockfiles:      map[string]string{},
	RunnerSettings: []string{"makefile", "gnumakefile", "justfile", "taskfile.yml", "taskfile.yaml"},
	NotProse:       []string{"meson_options.txt", "conanfile.txt", "robots.txt"},
	Vendored:       []string{"vendor", "third_party", "third-party"},
	TestFolders:    []string{"test", "tests", "Tests", "testutil", "testutils", "test_utils", "test-utils", "testhelpers"},
	DataFolders:    []string{"testdata", "test_data", "test-data", "fixtures", "golden", "goldens"},
	Snapshots:      []string{".snap", ".golden", ".snapshot"},
}

// These join the names of all languages, once, since they are asked about every file of a tree.
var (
	known          = common
	codeKinds      = map[string]codeKind{}
	testNames      = map[string]*lang.TestNames{".bats": {Prefixes: []string{""}}}
	runnerSettings = namePatterns{names: map[string]bool{}, suffixes: []string{".mk"}}
)

type namePatterns struct {
	names              map[string]bool
	prefixes, suffixes []string
}

func init() {
	for kind, extensions := range otherCode {
		for ext := range strings.FieldsSeq(extensions) {
			codeKinds[ext] = kind
		}
	}
	for _, ext := range otherTestClasses {
		testNames[ext] = lang.TestClasses
	}
	for _, l := range registry.All {
		learn(l)
	}
	for _, name := range known.RunnerSettings {
		switch {
		case strings.HasSuffix(name, "."):
			runnerSettings.prefixes = append(runnerSettings.prefixes, name)
		case strings.HasPrefix(name, "/"):
			runnerSettings.suffixes = append(runnerSettings.suffixes, name)
		default:
			runnerSettings.names[name] = true
		}
	}
}

func learn(l *lang.Language) {
	for _, ext := range l.Extensions {
		if codeKinds[ext] = cmp.Or(codeKinds[ext], compiled); l.Files.Interpreted {
			codeKinds[ext] = interpreted
		}
		testNames[ext] = cmp.Or(l.Files.Tests, testNames[ext])
	}
	maps.Copy(known.Lockfiles, l.Files.Lockfiles)
	known.Manifests = append(known.Manifests, l.Files.Manifests...)
	known.RunnerSettings = append(known.RunnerSettings, l.Files.RunnerSettings...)
	known.NotProse = append(known.NotProse, l.Files.NotProse...)
	known.Vendored = append(known.Vendored, l.Files.Vendored...)
	known.TestFolders = append(known.TestFolders, l.Files.TestFolders...)
	known.DataFolders = append(known.DataFolders, l.Files.DataFolders...)
	known.Snapshots = append(known.Snapshots, l.Files.Snapshots...)
}

// TestNamesOf returns the convention by which the files of p's language are tests.
func TestNamesOf(p string) *lang.TestNames { return cmp.Or(testNames[path.Ext(p)], common.Tests) }
