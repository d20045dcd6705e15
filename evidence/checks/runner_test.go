package checks

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"gateloop/checkpoint/gittest"
	"gateloop/evidence/deps"
	"gateloop/evidence/deps/toolchain"
	"gateloop/internal/secret"
)

func TestPlainCommands(t *testing.T) {
	t.Parallel()
	p := newProject(t, "-- t.sh --\n#!/bin/sh\ngrep -q yes answer\n-- answer --\nyes\n", Options{Mask: secret.NewMasker([]string{"API_TOKEN=hunter2hunter2hunter2"})})
	p.expect(p.check("./t.sh", ""), Pass, false, "passed check: ./t.sh")
	p.expect(p.check("./t.sh", "-- answer --\nno\n"), Fail, false, "failed check: ./t.sh")
	p.expect(p.check("./t.sh", "-- t.sh --\n"), Fail, false, "broken check: ./t.sh")

	for _, command := range []string{"no-such-program", "sh -c no-such-program"} {
		run := p.check(command, "-- answer --\nno\n")
		if p.expect(run, Unavailable, false); !strings.Contains(run.Detail, "install it") {
			t.Errorf("%s: no remedy in %q", command, run.Detail)
		}
	}
	if err := p.Preflight(t.Context(), []Check{p.command("./t.sh"), p.command("no-such-program")}); err == nil || !strings.Contains(err.Error(), "no-such-program") {
		t.Errorf("Preflight = %v", err)
	}

	loud := p.check("sh -c 'head -c 5000000 /dev/zero | tr \"\\0\" x; echo; echo hunter2hunter2$0 $PWD/answer; exit 1' hunter2", "")
	if len(loud.Output) > 2*outputLimit || !strings.HasSuffix(loud.Output, " answer\n") || strings.Contains(loud.Output+loud.Tests[0].Message, "hunter2hunter2") {
		t.Errorf("%d bytes of output, ending in %q", len(loud.Output), loud.Output[len(loud.Output)-100:])
	}
}

func TestTimeLimit(t *testing.T) {
	t.Parallel()
	p := newProject(t, "-- a --\n", Options{Timeout: 50 * time.Millisecond})
	p.expect(p.onBase("sleep 600"), TimedOut, false, "failed check: sleep 600")
	if again := openProject(t, p.root, p.options).onBase("sleep 600"); again.Cached {
		t.Error("a time-out was stored")
	}
}

func TestReportsOfOtherCommands(t *testing.T) {
	t.Parallel()
	const junit = `<testsuite><testcase classname="a" name="b"/></testsuite>`
	p := newProject(t, "-- junit.xml --\n"+junit+"\n", Options{})
	p.expect(p.check(`printf '1..2\nok 1 - a\nok 2 - b # SKIP\n'`, ""), Pass, true, "passed a", "skipped b")
	p.expect(p.check(`printf '1..1\nnot ok 1 - a\n'`, ""), Fail, true, "failed a")
	p.expect(p.check(`sh -c 'echo 1..1; echo ok 1; exit 3'`, ""), Fail, true, "passed 1")
	p.expect(p.check("true", ""), Pass, false) // the tracked file is no report
	p.expect(p.check("sh -c 'cp junit.xml $0' out.xml", ""), Pass, true, "passed a.b")
	p.expect(p.check("sh -c 'head -c 45 junit.xml >$0' out.xml", ""), Fail, false)
}

func TestScriptThatStopsAtAFailure(t *testing.T) {
	t.Parallel()
	suite := func(name, result string) string {
		return "-- " + name + " --\n<testsuite><testcase classname='" + name + "' name='t'>" + result + "</testcase></testsuite>\n"
	}
	const script = "sh -ec 'mkdir test-results; for s in a b; do cp $s test-results/$s.xml; grep -qv failure $s; done'"
	p := newProject(t, suite("a", "")+suite("b", ""), Options{})
	p.expect(p.onBase(script), Pass, true, "passed a.t", "passed b.t")
	p.expect(p.check(script, suite("b", "<failure/>")), Fail, true, "failed b.t")
	p.expect(p.check(script, suite("a", "<failure/>")), Fail, false, "failed a.t")
}

// counting returns options and a command that appends a line to the file each time it runs.
func counting(t *testing.T, then string) (options Options, command string, count func() int) {
	file := filepath.Join(t.TempDir(), "count")
	options.Deps.AllowWrite = []string{filepath.Dir(file)}
	return options, "sh -c 'echo >>" + file + "; " + then + "'", func() int {
		data, _ := os.ReadFile(file)
		return len(data)
	}
}

func TestBaseIsStored(t *testing.T) {
	options, command, count := counting(t, "exit 1")
	root := gittest.New(t, files("-- .gitignore --\nnode_modules\n-- node_modules/dep/index.js --\n1\n"))
	var group sync.WaitGroup
	for range 4 {
		p := openProject(t, root, options)
		group.Go(func() { p.expect(p.onBase(command), Fail, false) })
	}
	if group.Wait(); count() != 1 {
		t.Fatalf("four runs of one base ran the check %d times", count())
	}
	if !openProject(t, root, options).onBase(command).Cached {
		t.Error("the result was not stored")
	}
	for what, change := range map[string]func(){
		"the tree":        func() { gittest.Write(t, root, files("-- new --\n")) },
		"a dependency":    func() { gittest.Write(t, root, files("-- node_modules/dep/index.js --\n22\n")) },
		"the environment": func() { t.Setenv("MODE", "slow") },
		"the toolchain":   func() { t.Setenv("PATH", t.TempDir()+":"+os.Getenv("PATH")) },
	} {
		if change(); openProject(t, root, options).onBase(command).Cached {
			t.Errorf("a stored result outlived a change of %s", what)
		}
	}
	openProject(t, root, options).onBase("no-such-program")
	if openProject(t, root, options).onBase("no-such-program").Cached {
		t.Error(`"could not run" was stored`)
	}
}

func TestStoreHoldsNoCommand(t *testing.T) {
	t.Parallel()
	const command = "false --password hunter2"
	p := newProject(t, "-- a --\n", Options{})
	p.onBase(command)
	stored, _ := filepath.Glob(p.storeDir() + "/*.json")
	if len(stored) != 1 {
		t.Fatalf("stored: %v", stored)
	}
	data, err := os.ReadFile(stored[0])
	if must(t, err); strings.Contains(string(data), "hunter2") {
		t.Errorf("the store holds the secret: %s", data)
	}
	again := openProject(t, p.root, p.options).onBase(command)
	if p.expect(again, Fail, false, "failed check: "+command); !again.Cached {
		t.Error("the stored result was not used")
	}
}

func TestRetries(t *testing.T) {
	t.Parallel()
	options, command, count := counting(t, "grep -q yes answer")
	options.Retries = 2
	p := newProject(t, "-- answer --\nyes\n", options)
	if p.expect(p.check(command, "-- answer --\nno\n"), Fail, false); count() != 3 {
		t.Errorf("a new failure ran %d times, want 3", count())
	}
	flaky := p.check("sh -c '! mkdir tried'", "")
	if p.expect(flaky, Pass, false); !flaky.Tests[0].Flaky {
		t.Error("a pass on the second try is not marked as flaky")
	}

	p = newProject(t, "-- answer --\nno\n", options)
	p.onBase(command)
	if p.check(command, "-- other --\nx\n"); count() != 5 {
		t.Errorf("a failure that the base has ran %d times, want once on each tree", count()-3)
	}
}

func TestNewTestsAreRetriedOnce(t *testing.T) {
	t.Parallel()
	options, command, count := counting(t, "cat tap; ! grep -q not tap")
	options.Retries = 2
	p := newProject(t, "-- tap --\n1..1\nok 1 old\n", options)
	p.onBase(command)
	if p.expect(p.check(command, "-- tap --\n1..2\nok 1 old\nnot ok 2 new\n"), Fail, true, "failed new"); count() != 3 {
		t.Errorf("it ran %d times on the change, want 2", count()-1)
	}
}

func TestSetup(t *testing.T) {
	t.Parallel()
	p := newProject(t, "-- input --\nx\n", Options{Deps: deps.Options{Setup: "cp input output"}})
	p.expect(p.check("test -f output", ""), Pass, false)
	p.expect(p.check("test -f output", "-- input --\n"), Fail, false, "broken check: test -f output")

	p = openProject(t, p.root, Options{Deps: deps.Options{Setup: "false"}})
	p.expect(p.check("true", "-- input --\ny\n"), Unavailable, false)
}

func TestChecksCannotReachTheStoreOrTheCheckout(t *testing.T) {
	t.Parallel()
	needConfinement(t)
	p := newProject(t, "-- a --\n", Options{})
	p.onBase("true")
	for _, dir := range []string{p.storeDir(), p.root} {
		// The command names the folder in two parts, or it would be led into the tree.
		run := p.check(`sh -c 'touch "$0$1/planted"' / `+dir[1:], "")
		if run.Status != Fail || !run.Confined || toolchain.Exists(dir+"/planted") {
			t.Errorf("a write to %s: %+v", dir, run)
		}
	}
	elsewhere, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	if run := p.check("touch "+elsewhere+"/x", ""); !strings.Contains(run.Detail, `"allow_write": ["`+elsewhere+`"]`) {
		t.Errorf("a denied write is not explained: %+v", run)
	}
}

func TestARewriteIsSeenBesideANewFailure(t *testing.T) {
	t.Parallel()
	p := newProject(t, "-- test.sh --\n#!/bin/sh\n-- expected --\nold\n", Options{})
	p.onBase("sh test.sh")
	run := p.check("sh test.sh", "-- test.sh --\necho new >expected; exit 1\n")
	if run.Status != Fail || len(run.Rewrote) != 1 || run.Rewrote[0].Path != "expected" {
		t.Errorf("%s, and rewrote %+v", run.Status, run.Rewrote)
	}
}

func TestChecksAndTheStoreFollowTheGivenEnvironment(t *testing.T) {
	t.Parallel()
	bin := t.TempDir()
	must(t, os.WriteFile(bin+"/verdict", []byte("#!/bin/sh\nexit $VERDICT\n"), 0o755))
	root := newProject(t, "-- a --\n", Options{}).root
	for _, c := range []struct {
		exit string
		want Status
	}{{"0", Pass}, {"1", Fail}} {
		p := openProject(t, root, Options{Deps: deps.Options{Env: []string{"PATH=" + bin + ":" + os.Getenv("PATH"), "VERDICT=" + c.exit}}})
		must(t, p.Preflight(t.Context(), []Check{p.command("verdict")}))
		if run := p.onBase("verdict"); run.Status != c.want || run.Cached {
			t.Errorf("with exit %s: %s, cached %v", c.exit, run.Status, run.Cached)
		}
	}
}
