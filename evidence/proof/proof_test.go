package proof

import (
	"fmt"
	"strings"
	"testing"

	"gateloop/checkpoint"
	"gateloop/checkpoint/gittest"
	"gateloop/evidence/checks"
	"gateloop/evidence/testdiff"
)

func TestMain(m *testing.M) { gittest.Main(m) }

// project has a runner that reports in TAP on each line of tests/cases.
var project = map[string]string{
	"limit.sh":    "LIMIT=5\n",
	"tests/cases": "-gt 0 positive\n",
	"run_tests.sh": `. ./limit.sh
echo "1..$(grep -c . tests/cases)"
while read -r operator value name; do
	if [ "$LIMIT" "$operator" "$value" ]; then echo "ok - $name"; else echo "not ok - $name"; failed=1; fi
done <tests/cases
exit "${failed:-0}"
`,
}

func TestGather(t *testing.T) {
	ctx, dir := t.Context(), gittest.New(t, project)
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	repo, err := checkpoint.Open(ctx, dir)
	must(err)
	defer repo.Close()
	base, err := repo.Snapshot(ctx)
	must(err)
	check, err := checks.FromCommand("sh run_tests.sh", "", checks.Flag)
	must(err)
	runner := checks.NewRunner(repo, base, checks.Options{})
	before, err := runner.Base(ctx, []checks.Check{check})
	must(err)

	for _, c := range []struct {
		name  string
		files map[string]string
		want  string
	}{
		{"source alone costs the two disturbed runs", map[string]string{"limit.sh": "LIMIT=6\n"}, "2 runs"},
		{"tests alone cost no run", map[string]string{"tests/cases": "-gt 0 positive\n-lt 9 small\n"}, "0 runs"},
		{"proof", map[string]string{"limit.sh": "LIMIT=10\n", "tests/cases": "-gt 0 positive\n-eq 10 ten\n"}, "5 runs, ten proves"},
		{"a test gives way", map[string]string{"limit.sh": "LIMIT=0\n", "tests/cases": "-gt -1 positive\n"}, "4 runs, positive: passed failed passed"},
		{"the source ends the run", map[string]string{"limit.sh": "exit 0\n"}, "0 runs, unreported"},
	} {
		gittest.Write(t, dir, project)
		gittest.Write(t, dir, c.files)
		tree, err := repo.Snapshot(ctx)
		must(err)
		changes, err := repo.Diff(ctx, base, tree)
		must(err)
		now, err := runner.Run(ctx, tree, []checks.Check{check})
		must(err)
		facts, err := Gather(ctx, Request{Repo: repo, Runner: runner, Base: base, Tree: tree, Changes: changes, Runs: []Pair{{before[0], now[0]}}, WantProof: true})
		must(err)
		got := fmt.Sprint(facts.ExtraRuns, " runs")
		for _, w := range facts.Proving {
			got += ", " + w.Name + " proves"
		}
		for _, o := range facts.Outcomes {
			got += fmt.Sprintf(", %s: %s %s %s", o.Name, o.Base, o.Old, o.Now)
		}
		for _, l := range facts.Lapses {
			got += ", " + string(l.Kind)
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

const surefire = "<plugin><artifactId>maven-surefire-plugin</artifactId>%s</plugin>"

// manifests each gain a dependency, "left", and lose the setting "keep" to "drop".
var manifests = map[string][2]string{
	"package.json": {`{"scripts": {"test": "npm run unit", "unit": "jest keep"}}`,
		"\ufeff" + `{"dependencies": {"left": "1"}, "jest": {"drop": 1}, "scripts": {"test": "npm run unit", "unit": "jest drop"}}`},
	"pyproject.toml": {"[tool.pytest.ini_options]\naddopts = 'keep'\n", "[project]\r\ndependencies = ['left']\r\n[tool.pytest.ini_options]\r\naddopts = 'drop'\r\n"},
	"Cargo.toml":     {"[[test]]\nname = 'keep'\n", "[dependencies]\nleft = '1'\n[[test]]\nname = 'drop'\n"},
	"setup.cfg":      {"[tool:pytest]\naddopts = keep\n", "[tool:pytest]\n\naddopts = drop\n[options]\ninstall_requires = left\n"},
	"build.gradle":   {"test {\n  include 'keep'\n}\n", "test {\n  filter {\n    exclude 'drop'\n  }\n}\ndependencies {\n  api 'left'\n}\n"},
	"pom.xml":        {fmt.Sprintf(surefire, "keep"), "<dependency>left</dependency><skipTests>drop</skipTests>" + fmt.Sprintf(surefire, "drop")},
}

func TestManifestKeepsDependenciesAndLosesSettings(t *testing.T) {
	for file, sides := range manifests {
		got := string(withRunnerSettings(file, []byte(sides[1]), []byte(sides[0]), nil))
		if !strings.Contains(got, "left") || !strings.Contains(got, "keep") || strings.Contains(got, "drop") {
			t.Errorf("%s became:\n%s", file, got)
		}
		other := strings.Replace(sides[1], "left", "right", 1)
		if got := string(withRunnerSettings(file, []byte(other), []byte(sides[1]), nil)); got != other {
			t.Errorf("%s has the same settings, yet became:\n%s", file, got)
		}
	}
}

func FuzzManifest(f *testing.F) {
	for file, sides := range manifests {
		f.Add(file, []byte(sides[1]), []byte(sides[0]))
	}
	f.Fuzz(func(t *testing.T, file string, now, old []byte) {
		withRunnerSettings(file, now, old, []string{"test"})
		starts(testCommands(file, now, []string{"test"}), "a.sh")
	})
}

func TestStarts(t *testing.T) {
	for commands, want := range map[string]bool{
		"./ci/go.sh":                 true,
		"\t@CI=1 bash -e ci/go.sh x": true,
		"make && sh ./ci/go.sh":      true,
		"sh -c 'cd . && ci/go.sh'":   true,
		"echo 'next; ci/go.sh'":      false,
		"shellcheck ci/go.sh":        false,
		"sh other.sh ci/go.sh":       false,
	} {
		if starts(commands, "ci/go.sh") != want {
			t.Errorf("%q: want %v", commands, want)
		}
	}
}

func TestFit(t *testing.T) {
	for _, c := range []struct {
		name, file string
		path       []string
		want       bool
	}{
		{"TestA/one_case", "a_test.go", []string{"TestA"}, true},
		{"TestAll", "a_test.go", []string{"TestA"}, false},
		{"T::test_a[x.test_b]", "test_a.py", []string{"T", "test_a"}, true},
		{"T::test_a[x.test_b]", "test_a.py", []string{"T", "test_b"}, false},
		{"s > adds 1 to 2 > sub", "a.test.js", []string{"s", "adds ${a} to %i"}, true},
		{"s > adds more", "a.test.js", []string{"s", "adds"}, false},
		{"m::tests::a", "src/m.rs", []string{"tests", "a"}, true},
		{"adds(int, int)[2]", "ATest.java", []string{"ATest", "adds"}, true},
	} {
		if got := Fit(checks.Test{Name: c.name, File: c.file}, testdiff.Test{File: c.file, Path: c.path}) > 0; got != c.want {
			t.Errorf("%q and %v: got %v", c.name, c.path, got)
		}
	}
}

func TestRecipe(t *testing.T) {
	const makefile = "PKGS ?= ./...\nNAME = app\ntest: unit\n\tgo test $(PKGS)\nlint:\n\tgo vet\n"
	words := []string{"make", "test"}
	for part, matters := range map[string]bool{"./...": true, "unit": true, "go test": true, "app": false, "go vet": false} {
		if got := recipe([]byte(makefile), words) != recipe([]byte(strings.Replace(makefile, part, "x", 1)), words); got != matters {
			t.Errorf("an edit to %q: got %v, want %v", part, got, matters)
		}
	}
}
