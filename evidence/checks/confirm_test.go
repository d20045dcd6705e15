package checks

import (
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"gateloop/evidence/deps"
	"gateloop/evidence/deps/toolchain"
)

// service returns options under which checks may write a folder outside their tree, and that folder.
func service(t *testing.T) (Options, string) {
	dir := t.TempDir()
	return Options{Retries: 2, Deps: deps.Options{AllowWrite: []string{dir}}}, dir
}

func await(t *testing.T, file string) {
	for !toolchain.Exists(file) && t.Context().Err() == nil {
		time.Sleep(5 * time.Millisecond)
	}
}

func TestFailureOfTheSurroundingsIsNotKept(t *testing.T) {
	t.Parallel()
	options, dir := service(t)
	command := "sh -c 'test -e " + dir + "/up'"
	p := newProject(t, "-- a --\n", options)
	p.expect(p.onBase(command), Fail, false)
	confirmed := func() Run {
		p := openProject(t, p.root, options)
		stored := p.onBase(command)
		if !stored.Cached {
			t.Fatal("the base's result was not stored")
		}
		run, err := p.ConfirmBase(t.Context(), stored, p.check(command, "-- a --\nb\n"))
		must(t, err)
		return run
	}
	must(t, os.WriteFile(dir+"/up", nil, 0o600))
	p.expect(confirmed(), Pass, false) // or it would prove any change
	p.expect(openProject(t, p.root, options).onBase(command), Pass, false)
	must(t, os.Remove(dir+"/up"))
	p.expect(confirmed(), Fail, false) // or the change would be blamed
}

func TestCollisionBlamesNobodyAndChecksThenTakeTurns(t *testing.T) {
	t.Parallel()
	options, dir := service(t)
	// The first to get the port keeps it until another has failed to.
	script := "-- t.sh --\ncd " + dir + "\nmkdir port || { echo >>collisions; exit 1; }\nuntil [ -e collisions ]; do sleep .01; done; sleep .1; rmdir port\n"
	p := newProject(t, script, options)
	for range 2 {
		var group sync.WaitGroup
		for range 2 {
			p := openProject(t, p.root, options)
			group.Go(func() {
				run := p.check("sh t.sh", "-- a --\nb\n")
				if p.expect(run, Pass, false); run.Tests[0].Flaky {
					t.Error("a collision is reported as a flaky test")
				}
			})
		}
		group.Wait()
	}
	if collisions, _ := os.ReadFile(filepath.Join(dir, "collisions")); len(collisions) != 1 {
		t.Errorf("the checks collided %d times, want once", len(collisions))
	}
}

func TestRealFailureBesideAnotherCheckStays(t *testing.T) {
	t.Parallel()
	options, dir := service(t)
	p := newProject(t, "-- a --\n", options)
	var group sync.WaitGroup
	group.Go(func() { p.check("sh -c 'cd "+dir+"; touch began; until [ -e failed ]; do sleep .01; done'", "") })
	await(t, dir+"/began")
	run := p.check("sh -c 'touch "+dir+"/failed; exit 1'", "")
	if p.expect(run, Fail, false); !run.Crowded || toolchain.Exists(p.turns.file("collided")) {
		t.Errorf("crowded: %v; taken for a collision: %v", run.Crowded, toolchain.Exists(p.turns.file("collided")))
	}
	group.Wait()
}

func TestCheckWaitsForTheAgentThatHoldsItsPort(t *testing.T) {
	t.Parallel()
	options, dir := service(t)
	options.Retries = 0
	p := newProject(t, "-- t.sh --\ncd "+dir+"\nif [ -e port ]; then touch lost; echo bind: Address already in use; exit 1; fi\n", options)
	var group sync.WaitGroup
	group.Go(func() {
		must(t, p.WhileAgentWorks(t.Context(), func() error {
			must(t, os.WriteFile(dir+"/port", nil, 0o600))
			await(t, dir+"/lost")
			time.Sleep(200 * time.Millisecond)
			return os.Remove(dir + "/port")
		}))
	})
	await(t, dir+"/port")
	p.expect(p.check("sh t.sh", ""), Pass, false)
	group.Wait()
}

func TestCheckRunAloneHasWhatEarlierCommandsBuild(t *testing.T) {
	t.Parallel()
	p := newProject(t, "-- source --\nx\n", Options{})
	list := []Check{p.command("cp source product"), p.command("test -f product")}
	_, err := p.Runner.Run(t.Context(), p.edit("-- source --\ny\n"), list)
	must(t, err)
	run, err := p.RunAlone(t.Context(), p.edit("-- source --\nz\n"), list[1])
	must(t, err)
	p.expect(run, Pass, false, "passed check: test -f product")
}

func TestChecksRunAsInCI(t *testing.T) {
	t.Setenv("CI", "")
	p := newProject(t, "-- a --\n", Options{})
	p.expect(p.check(`sh -c '[ "$CI" = true ]'`, ""), Pass, false)
}
