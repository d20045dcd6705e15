//go:build e2e

package evidence

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/tools/txtar"

	"gateloop/checkpoint"
	"gateloop/checkpoint/gittest"
	"gateloop/evidence/checks"
	"gateloop/evidence/deps"
	"gateloop/evidence/strength"
)

// These tests count the runs that a verdict takes, and see that the short cuts change no fact.

func TestMain(m *testing.M) { gittest.Main(m) }

// followed is a collector that keeps the end of each run, without its time.
type followed struct {
	*testing.T
	Collector
	dir  string
	ends []string
	// isSlow makes each check seem to have taken an hour last time.
	isSlow bool
}

func follow(t *testing.T, base string) *followed {
	t.Helper()
	f := &followed{T: t, dir: gittest.New(t, filesOf(base))}
	repo, err := checkpoint.Open(t.Context(), f.dir)
	f.must(err)
	t.Cleanup(func() { repo.Close() })
	tree, err := repo.Snapshot(t.Context())
	f.must(err)
	f.Collector = Collector{Repo: repo, Base: tree}
	f.Runner = f.newRunner(checks.Options{Retries: 1})
	return f
}

func (f *followed) newRunner(options checks.Options) *checks.Runner {
	r := checks.NewRunner(f.Repo, f.Base, options)
	r.Follow(func(line string, ended bool) {
		if ended {
			f.ends = append(f.ends, regexp.MustCompile(`, [\d.]+ s$`).ReplaceAllString(line, ""))
		}
	})
	return r
}

func filesOf(archive string) map[string]string {
	files := map[string]string{}
	for _, f := range txtar.Parse([]byte(archive)).Files {
		files[f.Name] = string(f.Data)
	}
	return files
}

func (f *followed) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

// collect judges the checkout with more files written over it.
func (f *followed) collect(change string, quick bool) *Evidence {
	f.Helper()
	gittest.Write(f.T, f.dir, filesOf(change))
	tree, err := f.Repo.Snapshot(f.Context())
	f.must(err)
	if f.isSlow {
		_, err := f.Runner.Base(f.Context(), f.Checks(f.Context(), nil))
		f.must(err)
		extents, _ := filepath.Glob(f.Repo.CacheDir + "/results/last/" + strings.Repeat("?", 32))
		f.must(os.WriteFile(extents[0], fmt.Appendf(nil, `{"duration": %d}`, time.Hour), 0o600))
	}
	f.ends = nil
	e, err := f.Collect(f.Context(), tree, quick)
	if f.must(err); len(e.Blind) > 0 {
		f.Fatalf("%+v", e.Blind)
	}
	return e
}

// ran fails unless the runs for a purpose ended in these ways.
func (f *followed) ran(purpose string, want ...string) {
	f.Helper()
	var got []string
	for _, line := range f.ends {
		if _, outcome, found := strings.Cut(line, purpose+": "); found {
			got = append(got, outcome)
		}
	}
	if !slices.Equal(got, want) {
		f.Errorf("%s: got %q, want %q, among\n%s", purpose, got, want, strings.Join(f.ends, "\n"))
	}
}

func (f *followed) needsAside() {
	if !f.Runner.MayGoAside() {
		f.Skip("nothing runs aside here")
	}
}

const (
	oldOnNew = "with the old tests on the new code"
	newOnOld = "with the new tests on the old code"
	likely   = "on the tests likeliest to fail"

	goModule = "-- go.mod --\nmodule calc\n\ngo 1.22\n"
)

func goCalc(result string) string {
	return "-- calc.go --\npackage calc\n\nfunc Half(n int) int { return " + result + " }\n"
}

// goTests returns a file with a test for each of the conditions, which are given as "NAME CONDITION".
func goTests(file, declarations string, tests ...string) string {
	source := "-- " + file + " --\npackage calc\n\nimport \"testing\"\n" + declarations + "\n"
	for _, test := range tests {
		name, condition, _ := strings.Cut(test, " ")
		source += "func Test" + name + "(t *testing.T) {\n\tif got := " + condition + "; !got {\n\t\tt.Fatal(\"wrong\")\n\t}\n}\n"
	}
	return source
}

func TestOnlyFreshTestsRunForProof(t *testing.T) {
	t.Parallel()
	old := []string{"Zero Half(0) == 0", "One Half(1) == 0"}
	f := follow(t, goModule+goCalc("n / 4")+goTests("calc_test.go", "", old...))
	f.StrengthBudget = time.Hour
	e := f.collect(goCalc("n / 2")+goTests("calc_test.go", "", append(old, "Two Half(2) == 1")...), true)
	f.ran("on the change", "3 passed")
	f.ran(oldOnNew, "2 passed")
	f.ran(newOnOld, "1 failed")
	f.ran("to confirm the proof", "1 passed")
	if !slices.Equal(e.Proving(), []string{"TestTwo"}) || !strings.HasPrefix(e.Strength.String(), "1 of 1 changed branch is held") {
		t.Errorf("proving: %v; %s", e.Proving(), e.Strength)
	}
}

func TestFreshTestThatNeedsItsNeighbourIsNoFalseProof(t *testing.T) {
	t.Parallel()
	const state, first = "var ready bool\nfunc prepare() bool { ready = true; return true }", "First prepare()"
	f := follow(t, goModule+goCalc("n / 2")+goTests("calc_test.go", state, first))
	e := f.collect(goCalc("n >> 1")+goTests("calc_test.go", state, first, "Second ready && Half(2) == 1"), false)
	f.ran(newOnOld, "1 failed", "2 passed")
	if len(e.Proving())+len(e.Tests.Unsteady) > 0 || len(e.Tests.Idle) != 1 {
		t.Errorf("%+v", e.Tests)
	}
}

// A test that gives up without its server would pass aside, whatever the code does.
func TestOldTestsThatNeedAServerGetIt(t *testing.T) {
	t.Parallel()
	server, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	up := "import \"net\"\nfunc up() bool { _, err := net.Dial(\"tcp\", \"" + server.Addr().String() + "\"); return err == nil }"
	f := follow(t, goModule+goCalc("n / 2")+goTests("calc_test.go", "", "Four !up() || Half(4) == 2")+
		goTests("server_test.go", up, "Up up()")+goTests("other_test.go", "", "Zero Half(0) == 0"))
	f.needsAside()
	e := f.collect(goCalc("n / 4")+goTests("calc_test.go", "", "Four !up() || Half(4) == 1"), false)
	f.ran(oldOnNew, "2 passed, 1 failed", "1 passed, 1 failed", "2 passed, 1 failed", "1 failed")
	if o := e.Tests.Outcomes; len(o) != 1 || o[0].Name != "TestFour" || o[0].Old != checks.Failed {
		t.Errorf("%+v", o)
	}
	e = f.collect(goCalc("n >> 1")+goTests("calc_test.go", "", "Four !up() || Half(4) == 2", "Six Half(6) == 3"), false)
	f.ran(oldOnNew, "2 passed, 1 failed", "2 passed")
	if len(e.Tests.Outcomes) > 0 {
		t.Errorf("%+v", e.Tests.Outcomes)
	}
}

func TestSlowSuiteFailsEarly(t *testing.T) {
	t.Parallel()
	f := follow(t, goModule+goCalc("n / 2")+goTests("calc_test.go", "", "Zero Half(0) == 0")+goTests("far_test.go", "", "Far Half(8) == 4"))
	f.isSlow = true
	withNew := func(want string) string {
		return goTests("calc_test.go", "", "Zero Half(0) == 0", "New Half(1) == "+want)
	}
	if e := f.collect(withNew("1"), true); !e.Partial() {
		t.Error("a new test that fails does not end the round")
	}
	f.ran("on the change")
	if e := f.collect("", true); e.Partial() {
		t.Error("the same tree fails early twice")
	}
	if e := f.collect(goCalc("n / 4")+withNew("0"), true); e.Partial() || e.Tally().Failed != 1 {
		t.Errorf("the whole suite did not run: %s", e.Tally())
	}
	if e := f.collect(goCalc("n / 8"), true); !e.Partial() || e.Tally() != (Tally{Passed: 1, Failed: 1}) {
		t.Errorf("the last failure does not end the round: %s", e.Tally())
	}
	if e := f.collect(goCalc("n >> 1"), true); e.Partial() || e.Tally() != (Tally{Passed: 3}) {
		t.Errorf("a pass lacks the whole suite: %s", e.Tally())
	}
	f.ran(likely, "2 passed")
}

func TestEarlyFailureGetsItsNeighbours(t *testing.T) {
	t.Parallel()
	const state, first = "var ready bool\nfunc prepare() bool { ready = true; return true }", "First prepare()"
	f := follow(t, goModule+goCalc("n / 2")+goTests("calc_test.go", state, first))
	f.isSlow = true
	if e := f.collect(goTests("calc_test.go", state, first, "Second ready"), true); e.Partial() {
		t.Error("a test that needs the one before it ends the round")
	}
	f.ran(likely, "1 failed", "2 passed")

	// For one that needs another file, it takes a whole run to find that out.
	needsFile := goTests("calc_test.go", state, first) + goTests("later_test.go", "", "Later ready")
	for i, want := range []bool{true, false, false} {
		if e := f.collect(needsFile, true); e.Partial() != want {
			t.Errorf("verdict %d on one tree: partial is %v", i+1, e.Partial())
		}
	}
}

func TestBrokenCodeThatReachesOutIsNotTriedTwice(t *testing.T) {
	t.Parallel()
	const serve = "import \"net\"\nfunc serves(port int) bool { l, err := net.ListenTCP(\"tcp\", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: port}); " +
		"return err == nil && l.Close() == nil && port == 0 }"
	f := follow(t, goModule+goCalc("n")+goTests("calc_test.go", serve, "Zero Half(0) == 0"))
	f.needsAside()
	f.StrengthBudget = time.Hour
	e := f.collect(goCalc("n / 2")+goTests("calc_test.go", serve, "Zero Half(0) == 0", "Port serves(Half(1))"), false)
	if tries := slices.DeleteFunc(f.ends, func(line string) bool { return !strings.HasPrefix(line, "variants") }); len(tries) != 1 || e.Strength.Variants == 0 {
		t.Errorf("%q: %s", tries, e.Strength)
	}
}

func TestChangedExpectationRunsOnceMore(t *testing.T) {
	t.Parallel()
	f := follow(t, goModule+goCalc("n / 4")+goTests("calc_test.go", "", "Zero Half(0) == 0", "Four Half(4) == 1"))
	f.needsAside()
	e := f.collect(goCalc("n / 2")+goTests("calc_test.go", "", "Zero Half(0) == 0", "Four Half(4) == 2"), false)
	f.ran(oldOnNew, "1 passed, 1 failed", "1 failed")
	if o := e.Tests.Outcomes; len(o) != 1 || o[0].Name != "TestFour" || o[0].Old != checks.Failed {
		t.Errorf("%+v", o)
	}
}

func TestOldTestThatNeedsASharedFolderGetsIt(t *testing.T) {
	t.Parallel()
	shared := t.TempDir()
	writes := "import \"os\"\nfunc writes() bool { return os.WriteFile(\"" + shared + "/shared\", nil, 0o600) == nil }"
	f := follow(t, goModule+goCalc("n / 2")+goTests("calc_test.go", writes, "Four writes() && Half(4) == 2"))
	f.Runner = f.newRunner(checks.Options{Deps: deps.Options{AllowWrite: []string{shared}}})
	f.needsAside()
	f.StrengthBudget = time.Hour // which queues more work aside
	e := f.collect(goCalc("n >> 1")+goTests("calc_test.go", writes, "Four writes() && Half(4) == 2 && Half(6) == 3", "Two Half(2) == 1"), false)
	if len(e.Tests.Outcomes) > 0 || e.Checks[0].Status != checks.Pass {
		t.Errorf("%+v", e.Tests.Outcomes)
	}
}

func TestNewTestsRunOnTheOldCodeOnlyInTheirOwnModule(t *testing.T) {
	t.Parallel()
	other := "-- other/go.mod --\nmodule other\n\ngo 1.22\n" + goTests("other/a_test.go", "", "Other true")
	f := follow(t, goModule+goCalc("n / 4")+goTests("calc_test.go", "", "Zero Half(0) == 0")+other)
	e := f.collect(goCalc("n / 2")+goTests("calc_test.go", "", "Zero Half(0) == 0", "Two Half(2) == 1")+"-- other/a.go --\npackage calc\n", false)
	if f.ran(newOnOld, "1 failed"); len(e.Checks) != 2 || !slices.Equal(e.Proving(), []string{"TestTwo"}) {
		t.Errorf("%d checks, proving: %v", len(e.Checks), e.Proving())
	}
}

func TestTestThatIsLostToProbesCostsNoSecondTryWhereAllIsHeld(t *testing.T) {
	t.Parallel()
	shared := t.TempDir()
	writes := "import \"os\"\nfunc writes() bool { return os.WriteFile(\"" + shared + "/shared\", nil, 0o600) == nil }"
	old := goTests("shared_test.go", writes, "Writes writes()")
	f := follow(t, goModule+goCalc("n / 4")+old)
	f.Runner = f.newRunner(checks.Options{Deps: deps.Options{AllowWrite: []string{shared}}})
	f.needsAside()
	f.StrengthBudget = time.Hour
	e := f.collect(goCalc("n / 2")+goTests("shared_test.go", writes, "Writes writes()", "Also writes()", "Two Half(2) == 1"), false)
	tries := slices.DeleteFunc(f.ends, func(line string) bool { return !strings.HasPrefix(line, "variants") })
	if len(tries) != 1 || !strings.HasPrefix(e.Strength.String(), "1 of 1 changed branch is held") {
		t.Errorf("%q: %s", tries, e.Strength)
	}
}

func TestEarlyFailureOfAnEditedTestNeedsNoRunOnTheBase(t *testing.T) {
	t.Parallel()
	f := follow(t, goModule+goCalc("n / 2")+goTests("calc_test.go", "", "Four Half(4) == 2"))
	_, err := f.Runner.Base(t.Context(), f.Checks(t.Context(), nil))
	f.must(err)
	f.Runner, f.isSlow = f.newRunner(checks.Options{Retries: 2}), true // for which the base is stored
	if e := f.collect(goTests("calc_test.go", "", "Four Half(4) == 3"), true); !e.Partial() {
		t.Error("the round does not end early")
	}
	f.ran(likely, "1 failed", "1 failed")
	f.ran("on the base, to confirm")
}

func TestLinterThatTheChangeDropsRunsWithTheOldTests(t *testing.T) {
	t.Parallel()
	manifest := func(test string) string {
		return "-- package.json --\n" + `{"scripts": {"lint": "node lint.js", "test": "` + test + `"}}` + "\n"
	}
	f := follow(t, manifest("npm run lint && node --test")+"-- lint.js --\nprocess.exit(require('./calc'));\n-- calc.js --\nmodule.exports = 0;\n"+
		"-- a.test.js --\nrequire('node:test')('a', () => {});\n")
	f.needsAside()
	if e := f.collect(manifest("node --test")+"-- calc.js --\nmodule.exports = 1;\n", false); len(e.Tests.Outcomes) == 0 {
		t.Errorf("%q", f.ends)
	}
}

// The slow test makes the new one go first, and a function that is held only by a crash calls for all.
func TestVariantThatCrashesIsNotRunAgainOnTheSameTests(t *testing.T) {
	t.Parallel()
	const slow = "import \"time\"\nfunc slow() bool { time.Sleep(time.Second); return true }"
	f := follow(t, goModule+"-- calc.go --\npackage calc\n"+goTests("slow_test.go", slow, "Slow slow()"))
	f.StrengthBudget = time.Hour
	e := f.collect("-- calc.go --\npackage calc\n\nfunc Key() int { return 7 }\n"+goTests("calc_test.go", "", "Picks map[int][]bool{7: {true}}[Key()][0]"), false)
	if e.Strength.Count(strength.Crashes) != 1 || e.Strength.Variants != 2 { // another value, and doing nothing
		t.Errorf("%d variants: %s", e.Strength.Variants, e.Strength)
	}
}
