package checks

import (
	"cmp"
	"context"
	"os"
	"slices"
	"time"

	"gateloop/checkpoint"
	"gateloop/evidence/deps/toolchain"
	"gateloop/evidence/lang/runner"
	"gateloop/executor/proc"
)

// boundMemory starts a command with at most 4 GiB of data for each process: broken code may allocate without end.
var boundMemory = []string{"sh", "-c", `ulimit -d 4194304 2>/dev/null; exec "$@"`, "sh"}

// Trials is one checkout, built once, in which tests run many times. Its results are not confirmed, stored or fit for a record.
type Trials struct {
	bed *testBed
	// Root is the checkout's folder.
	Root string
	// FindsAllFailures keeps [Trials.Repeat] from ending at the first failed assertion, where the runner could.
	FindsAllFailures bool
	kept             map[string]string // by the check's name: the folder of the programs that its last survey built
	// unloaded has the IDs of what did not load even in a survey, and so says nothing of a variant.
	unloaded map[string]bool
	// isGreen says, by the check's name, whether its last survey had no failure, so that any in a variant is the variant's doing.
	isGreen  map[string]bool
	resident *resident
	variants *variants
}

// Try calls use with a checkout of tree, in which the commands that prepare for the checks have run.
func (r *Runner) Try(ctx context.Context, tree checkpoint.ID, checks []Check, folder string, use func(*Trials) error) error {
	bed, checkout, err := r.newTestBed(ctx, job{tree: tree, once: true, skipsLinters: true})
	if err != nil {
		return err
	}
	defer checkout.Release()
	if err := bed.prepare(ctx, checkout); err != nil {
		return err
	}
	defer bed.env.Close()
	bed.folder = folder
	t := &Trials{bed: bed, Root: bed.dir, kept: map[string]string{}, unloaded: map[string]bool{}, isGreen: map[string]bool{}, variants: r.startVariants()}
	defer t.variants.end()
	defer t.Dismiss()
	for _, step := range r.stepsBefore(checks) {
		if _, err := t.Survey(ctx, step); err != nil {
			return err
		}
	}
	return use(t)
}

// SkipLinters says whether the linters of a script pass without running, as they do at first.
func (t *Trials) SkipLinters(skip bool) { t.bed.skipsLinters = skip }

// Survey runs a check, and keeps what it builds for [Trials.Repeat]. A failure beside another check is tried again alone.
func (t *Trials) Survey(ctx context.Context, c Check) (Run, error) {
	run, err := t.survey(ctx, c)
	t.note(run)
	return run, err
}

// note keeps what a survey says of its tests.
func (t *Trials) note(run Run) {
	t.isGreen[run.Check.Name] = len(run.Red()) == 0
	for _, test := range run.Tests {
		t.unloaded[test.ID] = test.Status == Broken
	}
}

func (t *Trials) survey(ctx context.Context, c Check, env ...string) (Run, error) {
	if c.runner().PicksByTitle { // starting such a runner costs more than the neighbours, which may notice what these do not
		c.picked = nil
	}
	kept, err := os.MkdirTemp(t.bed.folder, "kept")
	if err != nil {
		return Run{}, err
	}
	t.kept[c.Name] = kept
	t.bed.adjust = func(command *toolchain.Command) {
		t.confine(command, 0)
		command.Env = append(command.Env, env...)
		if c.runner().Replay != nil {
			command.Env = append(command.Env, "GATELOOP_KEEP="+kept)
		}
	}
	var res result
	run := func() (err error) {
		res, err = t.bed.run(ctx, c)
		return err
	}
	crowded, err := t.bed.turns.beside(ctx, run)
	if err == nil && crowded && res.Status != Pass {
		err = t.bed.turns.alone(ctx, "checks", run)
	}
	return res.Run, err
}

// Repeat runs tests that passed in c's survey again, for a limited time. It returns those that are red, or one that stands for the command.
func (t *Trials) Repeat(ctx context.Context, c Check, tests []Test, limit time.Duration) (red []Test, err error) {
	t.variants.count(len(tests))
	if t.HasResident() {
		if run, answered := t.repeatInResident(ctx, c, tests, limit); answered {
			return t.redAmong(run, tests), nil
		}
	}
	t.bed.adjust, t.bed.isRepeating = func(command *toolchain.Command) { t.confine(command, limit) }, true
	defer func() { t.bed.isRepeating = false }()
	_, err = t.bed.turns.beside(ctx, func() error {
		if replay := c.runner().Replay; replay != nil {
			if commands := replay(&runner.Job{Root: t.Root, Tests: tests}, t.kept[c.Name]); len(commands) > 0 {
				red, err = t.replay(ctx, commands)
				return err
			}
		}
		part := selectionOf(tests, c).strictly()
		part.stopsAtFailure = !t.FindsAllFailures && t.isGreen[c.Name] && len(tests) > 1 // of one test, it must be known whether that very one fails
		res, err := t.bed.execute(ctx, c, part)
		red = t.redAmong(res.Run, tests)
		return err
	})
	return red, err
}

// redAmong returns what is red in a run that was for these tests.
// A whole report says all. The command may still fail, as for a floor of coverage that part of the tests cannot reach.
func (t *Trials) redAmong(r Run, tests []Test) []Test {
	wanted := Run{Tests: tests}
	return slices.DeleteFunc(r.Red(), func(red Test) bool {
		return r.Reported && (IsCommand(red) || t.unloaded[red.ID] || red.Status == Failed && wanted.Test(red.ID).ID == "")
	})
}

func (t *Trials) replay(ctx context.Context, commands []runner.Command) ([]Test, error) {
	for _, c := range commands {
		command, err := t.bed.env.Command(ctx, c.Argv, c.Dir)
		if err != nil {
			return nil, err
		}
		output := proc.NewTail(outputLimit)
		command.Stdout, command.Stderr = output, output
		t.bed.adjust(&command)
		switch ended, err := t.bed.start(ctx, command.Spec); {
		case err != nil:
			return nil, err
		case ended.Ending != proc.Exited:
			return []Test{{Status: Broken}}, nil
		case ended.ExitCode != 0:
			return []Test{{Status: Failed, Message: output.String()}}, nil
		}
	}
	return nil, nil
}

// confine lets a command write only what is Gateloop's own. Broken code may delete whatever else a check may write.
func (t *Trials) confine(command *toolchain.Command, limit time.Duration) {
	command.Argv, command.Confine = slices.Concat(boundMemory, command.Argv), t.bed.ownFolders(command.Confine).With(t.bed.folder)
	command.Timeout = cmp.Or(limit, t.bed.options.Timeout)
}
