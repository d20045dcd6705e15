package checks

import (
	"context"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"gateloop/evidence/checks/report"
	"gateloop/evidence/deps"
	"gateloop/executor/proc"
)

const outputLimit = 32 << 10 // bytes kept of what a check prints

// run runs one check to its end: with downloads that it turns out to need.
func (b *bench) run(ctx context.Context, c Check) (result, error) {
	if c.Origin == Detected && !exists(b.tree, c.dir()) {
		// Removing a sub-project may be the task, so there is nothing to repair. A person must agree.
		res := b.newResult(c)
		res.Status, res.Reported, res.Gaps = Pass, true, []string{"the change removes its folder, so it did not run"}
		return res, nil
	}
	part := b.part
	if len(part.files) == 0 {
		part.files = c.Only
	}
	res, err := b.executeAsUsual(ctx, c, part)
	if err == nil && res.Status == Fail && b.env.Fetch(ctx, c.dir(), res.Output) {
		res, err = b.executeAsUsual(ctx, c, part)
	}
	if err != nil || res.Status != Fail {
		return res, err
	}
	if b.env.Unfetched(ctx, res.Output) {
		res.unavailable("dependencies are missing and could not be downloaded; run the check once in your own checkout, with a network")
		return res, nil
	}
	if denial := b.env.ExplainDenial(res.Output); denial != "" {
		res.Detail, res.Denial, res.transient = strings.TrimSpace(res.Detail+"\n"+denial), denial, true
	}
	return res, nil
}

// execute starts c once, and judges what it reports.
func (b *bench) execute(ctx context.Context, c Check, s selection) (result, error) {
	res := b.newResult(c)
	command, err := b.env.Command(ctx, c.Argv, c.dir())
	if err != nil {
		return res, err
	}
	hooks, err := b.instrument(&command, c, s)
	if err != nil {
		return res, err
	}
	defer hooks.remove()
	resolved := c
	resolved.Argv = command.Argv
	command.Argv = arguments(b.tree, resolved, s, hooks)
	before := b.junitFiles(c)

	output := proc.NewTail(outputLimit)
	lines := &report.Lines{Parsers: []report.Parser{&report.Go{Echo: output}}}
	var sink io.Writer = lines
	if c.Runner != RunnerGo {
		lines.Parsers = []report.Parser{&report.TAP{}}
		if c.Runner == RunnerCargo || len(b.env.Manifests("Cargo.toml")) > 0 {
			lines.Parsers = slices.Insert(lines.Parsers, 0, report.Parser(&report.Cargo{}))
			command.Env = deps.SetVar(deps.SetVar(command.Env, "CARGO_TERM_QUIET", "false"), "CARGO_TERM_VERBOSE", "false")
		}
		sink = io.MultiWriter(output, lines)
	}
	command.Stdout, command.Stderr, command.Timeout = sink, sink, b.options.Timeout
	b.env.CompileGo(ctx, command.Spec)
	ended, err := proc.Run(ctx, command.Spec)
	b.env.DropRemade()
	if ctx.Err() != nil {
		return res, ctx.Err()
	}
	if err != nil {
		if program := path.Join(c.Dir, c.Argv[0]); strings.Contains(c.Argv[0], "/") && !onDisk(path.Join(b.dir, program)) &&
			onDisk(path.Join(b.repo.Root, program)) && !exists(b.repo.FS(ctx, b.base), program) {
			err = fmt.Errorf("%s is ignored, so a clean tree lacks it; list it under \"carry\" in the config, or build it in \"setup\"", program)
		}
		res.notStarted(err)
		return res, nil
	}

	printed := lines.Reports()
	res.ExitCode, res.Duration, res.Confined = ended.ExitCode, ended.Duration, ended.Confined
	res.Output = strings.ReplaceAll(report.Plain(output.String()), "warning: `--logfile` is deprecated\n", "") // we asked for it
	reports := choose(c, ended, printed, hooks.reports(), func() []report.Report { return b.junitReports(c, before) })
	l := &locator{bench: b, folder: c.dir(), sources: map[string]string{}, goDirs: map[string]places{}}
	left := hooks.receipts()
	for i := range reports {
		l.locate(ctx, &reports[i])
		b.markUnconfirmed(c, reports[i], left)
		reports[i].Whole = reports[i].Whole && !b.newlySilent(c, reports[i])
	}
	direct := c.Runner == RunnerGo || c.Runner == RunnerCargo || (c.Runner == RunnerPytest || c.Runner == RunnerUnittest) && len(hooks.pathFiles) > 0
	res.judge(reports, ended, direct, b.options.Timeout)
	if res.Reported && !direct && res.ExitCode != 0 && len(s.files) == 0 && b.stoppedEarly(res.Run, reports) {
		res.Reported, res.Detail = false, "it stopped at a failure, so other tests did not run"
	}
	return res, nil
}

// newlySilent reports whether a Go package's binary ended before it ran any test, and did not on the base.
// A TestMain may do so for want of a database, but so does code that exits while it is loaded.
func (b *bench) newlySilent(c Check, r report.Report) bool {
	silent := func(t Test) bool { return t.Status == Skipped && t.ID == t.Suite }
	if b.isBase || r.Format != report.GoTest || !slices.ContainsFunc(r.Tests, silent) {
		return false
	}
	c.Only = nil
	base, _ := b.baseRun(c)
	return slices.ContainsFunc(r.Tests, func(t Test) bool {
		i, found := slices.BinarySearchFunc(base.Tests, t, byID)
		return silent(t) && (!found || !silent(base.Tests[i]))
	})
}

// choose returns the reports to believe. What a runner wrote to a file goes before what was printed,
// among which the code under test can print too.
func choose(c Check, ended proc.Result, printed, hooked []report.Report, junit func() []report.Report) []report.Report {
	if c.Runner == RunnerGo || c.Runner == RunnerCargo {
		return printed[:1]
	}
	reports := hooked
	if len(reports) == 0 {
		reports = junit()
	}
	for _, r := range printed {
		// A script may ask its runner for a form that we cannot read; then its exit code must do.
		usable := r.Found && (r.Whole || ended.ExitCode != 0 || slices.ContainsFunc(r.Tests, func(t Test) bool { return t.Status.Red() }))
		if usable && (r.Format == report.CargoTest && c.Runner == "" || len(reports) == 0 && c.Runner != RunnerPytest && c.Runner != RunnerUnittest) {
			reports = append(reports, r)
		}
	}
	return reports
}
