package paths

import (
	"cmp"
	"maps"
	"path"
	"strings"

	"gateloop/evidence/lang"
	"gateloop/evidence/lang/registry"
)

// common has the names that belong to no language's folder.
var common = lang.Files{
	Tests:          &lang.TestNames{Prefixes: []string{"test_"}, Suffixes: []string{"_test", "_spec", "_unittest", ".test"}},
	Lockfiles:      map[string]string{},
	RunnerSettings: []string{"makefile", "gnumakefile", "justfile", "taskfile.yml", "taskfile.yaml"},
	NotProse:       []string{"robots.txt"},
	Vendored:       []string{"vendor", "third_party", "third-party"},
	TestFolders:    []string{"test", "tests", "Tests", "testutil", "testutils", "test_utils", "test-utils", "testhelpers"},
	DataFolders:    []string{"testdata", "test_data", "test-data", "fixtures", "golden", "goldens"},
	Snapshots:      []string{".snap", ".golden", ".snapshot"},
}

// These join the names of all languages, once, since they are asked about every file of a tree.
var (
	known          = common
	languages      = map[string]*lang.Language{} // by extension
	runnerSettings = namePatterns{names: map[string]bool{}, suffixes: []string{".mk"}}
)

type namePatterns struct {
	names              map[string]bool
	prefixes, suffixes []string
}

func init() {
	for _, l := range registry.Known {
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
		languages[ext] = cmp.Or(languages[ext], l)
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

var noLanguage = &lang.Language{}

func languageOf(ext string) *lang.Language { return cmp.Or(languages[ext], noLanguage) }

// TestNamesOf returns the convention by which the files of p's language are tests.
func TestNamesOf(p string) *lang.TestNames {
	return cmp.Or(languageOf(path.Ext(p)).Files.Tests, common.Tests)
}
