package checks

import (
	"context"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"gateloop/evidence/checks/report"
	"gateloop/evidence/deps/toolchain"
	"gateloop/evidence/lang/registry"
	"gateloop/evidence/lang/runner"
	"gateloop/executor/proc"
	"gateloop/internal/text"
)

const outputLimit = 32 << 10 // bytes kept of what a check prints

// run runs one check to its end: with downloads that it turns out to need.
func (b *testBed) run(ctx context.Context, c Check) (result, error) {
	if c.Origin == Detected && !runner.Exists(b.files, c.dir()) {
		// Removing a sub-project may be the task, so there is nothing to repair. A person must agree.
		res := b.newResult(c)
		res.Status, res.Reported, res.Gaps = Pass, true, []string{"the change removes its folder, so it did not run"}
		return res, nil
	}
	part := b.needed
	if len(part.files) == 0 {
		part = c.part()
	}
	res, err := b.executeAsUsual(ctx, c, part)
	if err == nil {
		res, err = b.withBuilds(ctx, c, part, res)
	}
	if err == nil && res.Status == Fail && b.env.Fetch(ctx, c.dir(), res.Output) {
		res, err = b.executeAsUsual(ctx, c, part)
	}
	if err == nil && res.Status == Fail {
		res, err = b.withOwnHome(ctx, c, part, res)
	}
	if err != nil || res.Status != Fail {
		return res, err
	}
	if b.env.Unfetched(res.Output) {
		res.unavailable("dependencies are missing and could not be downloaded; run the check once in your own checkout, with a network")
		return res, nil
	}
	if denial := b.env.ExplainDenial(res.Output); denial != "" {
		res.Detail, res.Denial, res.transient = strings.TrimSpace(res.Detail+"\n"+denial), denial, true
	}
	return res, nil
}

// execute starts c once, and judges what it reports.
func (b *testBed) execute(ctx context.Context, c Check, s selection) (res result, err error) {
	res = b.newResult(c)
	ends := b.announce(ctx, c, s)
	defer func() { ends(res.Run) }()
	command, err := b.env.Command(ctx, b.resolved(c, b.dir).Argv, c.dir())
	if err != nil {
		return res, err
	}
	j := b.describe(c, s)
	defer j.Hooks.Remove()
	languages, err := b.instrument(j, &command, c, s)
	if err != nil {
		return res, err
	}
	before := b.junitFiles(c)

	output := proc.NewTail(outputLimit)
	lines, sink := readOutput(c, languages, output)
	command.Stdout, command.Stderr, command.Timeout = sink, sink, b.options.Timeout
	if b.trial != nil {
		command.Timeout = min(command.Timeout, b.trial.limit)
	}
	if b.limit > 0 && res.Partial {
		command.Timeout = min(command.Timeout, b.limit)
	}
	noteRead := b.watchStale()
	b.precompile(ctx, c, s, command.Spec)
	if b.adjust != nil {
		b.adjust(&command)
	}
	ended, err := b.start(ctx, command.Spec)
	noteRead()
	b.env.DropRemade()
	if ctx.Err() != nil {
		return res, ctx.Err()
	}
	if err != nil {
		program := path.Join(c.Dir, c.Argv[0])
		isUsersOnly := toolchain.Exists(b.repo.Root, program) && !toolchain.Exists(b.dir, program) && !runner.Exists(b.env.Base, program)
		if strings.Contains(c.Argv[0], "/") && isUsersOnly {
			err = fmt.Errorf("%s is ignored, so a clean tree lacks it; list it under \"carry\" in the config, or build it in \"setup\"", program)
		}
		res.notStarted(err)
		return res, nil
	}

	reports := b.choose(j, c, ended, lines.Reports(), before)
	res.ExitCode, res.Duration, res.Confined, res.Output = ended.ExitCode, ended.Duration, ended.Confined, text.Plain(output.String())
	res.reachedOut, res.ownHome = ended.ReachedOut, b.env.HasWiderHome
	for _, remark := range j.Hooks.Remarks {
		res.Output = strings.ReplaceAll(res.Output, remark, "")
	}
	l := &locator{testBed: b, start: j}
	for i, r := range reports {
		l.locate(r)
		markUnconfirmed(j, c, r)
		reports[i].Whole = r.Whole && !b.newlySilent(c, r)
	}
	direct := j.MustReport || c.tools().Printed != nil
	res.judge(reports, ended, direct, b.options.Timeout)
	b.identify(ctx, &res.Run, s)
	scriptFailed := !direct && res.ExitCode != 0
	if scriptFailed && res.Reported && len(s.files) == 0 && b.stoppedEarly(j, res.Run, reports) {
		res.Reported, res.Detail = false, "it stopped at a failure, so other tests did not run"
	}
	return res, nil
}

// precompile builds what later trees can use, once for each check. A few tests in the first check tree build nothing that the base or the change did not.
func (b *testBed) precompile(ctx context.Context, c Check, s selection, command proc.Spec) {
	isCovered := b.once && len(s.files) > 0 && asideOf(ctx) == nil
	if !isCovered && b.precompiled != c.identity() {
		b.env.Precompile(ctx, command)
	}
	b.precompiled = c.identity()
}

// readOutput returns the readers of the reports that c may print, and where it is to write so that they and output get it.
func readOutput(c Check, languages []*runner.Tools, output io.Writer) (*report.Lines, io.Writer) {
	if own := c.tools().Printed; own != nil && own.Translates {
		lines := &report.Lines{Parsers: []report.Parser{own.Parser(output)}}
		return lines, lines
	}
	lines := &report.Lines{}
	for _, tools := range languages {
		if p := tools.Printed; p != nil && !p.Translates {
			lines.Parsers = append(lines.Parsers, p.Parser(io.Discard))
		}
	}
	lines.Parsers = append(lines.Parsers, &report.TAP{})
	return lines, io.MultiWriter(output, lines)
}

// printedAs returns the description of a language's own format, or nil for one that is shared.
func printedAs(format report.Format) *runner.Printed {
	for _, tools := range registry.Runners {
		if tools.Printed != nil && tools.Printed.Format == format {
			return tools.Printed
		}
	}
	return nil
}

// newlySilent reports whether a suite's binary ended before it ran any test, and did not on the base.
// Its set-up may do so for want of a database, but so does code that exits while it is loaded.
func (b *testBed) newlySilent(c Check, r report.Report) bool {
	silent := func(t Test) bool { return t.Status == Skipped && t.ID == t.Suite }
	if p := printedAs(r.Format); b.isBase || p == nil || !p.SkipsSilentSuites || !slices.ContainsFunc(r.Tests, silent) {
		return false
	}
	base, _ := b.baseRun(c.whole())
	return slices.ContainsFunc(r.Tests, func(t Test) bool { return silent(t) && !silent(base.Test(t.ID)) })
}

// choose returns the reports to believe. What a runner wrote to a file goes before what was printed,
// among which the code under test can print too.
func (b *testBed) choose(j *runner.Job, c Check, ended proc.Result, printed []report.Report, junitBefore map[string]uint64) []report.Report {
	if c.tools().Printed != nil {
		return printed[:1]
	}
	reports := hookReports(&j.Hooks)
	if len(reports) == 0 {
		reports = b.junitReports(c, junitBefore)
	}
	for _, r := range printed {
		// A script may ask its runner for a form that we cannot read; then its exit code must do.
		usable := r.Found && (r.Whole || ended.ExitCode != 0 || slices.ContainsFunc(r.Tests, func(t Test) bool { return t.Status.Red() }))
		isAnotherRunners, isOnlyOne := r.Format != report.TAPStream && c.Runner == "", len(reports) == 0 && !j.MustReport
		if usable && (isAnotherRunners || isOnlyOne) {
			reports = append(reports, r)
		}
	}
	return reports
}
