package paths

import "testing"

func TestRoles(t *testing.T) {
	roles := map[string][]string{
		"test": {"a/b_test.go", "tests/test_a.py", "app/tests.py", "src/a.test.ts", "test/a.js", "src/__tests__/a.tsx",
			"tests/api.rs", "src/tests.rs", "src/test/java/x/CalcTest.java", "spec/a_spec.rb", "test/test_a.rb"},
		"support": {"testdata/a_test.go", "tests/conftest.py", "conftest.py", "tests/__init__.py", "tests/data/a.json", "tests/common/mod.rs",
			"test/helpers.js", "test/fixtures/a.test.js", "src/__snapshots__/a.snap", "Makefile", "src/CMakeLists.txt", "pytest.ini", "jest.config.js",
			"spec/spec_helper.rb", "test/test_helper.rb", "Rakefile", "scripts/test.sh", "run_tests.py", "src/test/resources/a.txt", "src/test/java/x/TestUtils.java"},
		"source": {"main.go", "latest.py", "src/contest.js", "src/lib.rs", "src/main/java/x/AbTest.java", "pkg/testing.go", "check.py",
			"lib/test_case.rb", "spec/model.js"},
		"doc": {"README.md", "docs/a.rst", "LICENSE"},
		"":    {"package.json", "requirements.txt", "go.sum", "logo.png"},
	}
	for want, files := range roles {
		for _, file := range files {
			for role, is := range map[string]func(string) bool{"test": IsTestPath, "support": IsTestSupport, "source": IsSource, "doc": IsDoc} {
				if is(file) != (role == want) {
					t.Errorf("%s: %s = %v, but its role is %q", file, role, is(file), want)
				}
			}
		}
	}
}

func TestManifests(t *testing.T) {
	if got := ManifestOf("web/yarn.lock"); got != "web/package.json" {
		t.Errorf("ManifestOf = %q", got)
	}
	if IsLockfile("a.lock") || !IsManifest("requirements/dev.txt") || !IsRunnerConfig("web/package.json") {
		t.Error("a manifest or lockfile is misjudged")
	}
	if !IsVendored("a/vendor/b.go") || IsVendored("vendor.go") {
		t.Error("a vendored file is misjudged")
	}
}

func TestFolderOfBenchmarksLiesAsideInEitherNumber(t *testing.T) {
	for p, want := range map[string]bool{"benchmark/run.py": true, "benchmarks/run.py": true, "src/benchmark/run.py": false} {
		if IsAside(p) != want {
			t.Errorf("IsAside(%q) is not %v", p, want)
		}
	}
}
