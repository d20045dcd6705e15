package checks

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"gateloop/evidence/checks/report"
	"gateloop/evidence/lang/registry"
	"gateloop/evidence/lang/runner"
	"gateloop/executor/proc"
	"gateloop/internal/text"
)

// result is a Run, with what only the runner needs to know.
type result struct {
	Run
	neverStarted bool // the program, or the setup command, is at fault
	transient    bool // it says more about this machine than about the tree, so it is not stored
	retried      int  // how often its failures have been seen again already
}

func (b *testBed) newResult(c Check) result {
	return result{Run: Run{Check: c, Tree: b.tree, Partial: len(c.Only) > 0}}
}

func (r *result) notStarted(err error) {
	r.unavailable(err.Error())
	r.neverStarted = true
}

func (r *result) unavailable(detail string) {
	r.Status, r.Detail, r.Tests, r.Reported = Unavailable, detail, nil, false
}

// fail adds a red test that stands for the command.
func (r *result) fail(status TestStatus, message string) {
	r.Status = Fail
	r.addCommand(status, message)
}

func (r *result) addCommand(status TestStatus, message string) {
	t := Test{ID: commandPrefix + r.Check.Name, Name: r.Check.Name, Status: status, Message: report.Trim(message)}
	i, _ := slices.BinarySearchFunc(r.Tests, t, byID)
	r.Tests = slices.Insert(r.Tests, i, t)
}

func byID(a, b Test) int { return strings.Compare(a.ID, b.ID) }

var (
	compileErrors  = registry.OfRunners(func(t *runner.Tools) []string { return t.Messages.DidNotCompile })
	scriptFailures = registry.OfRunners(func(t *runner.Tools) []string { return t.Messages.ScriptFailed }, "] Error 127")
)

// judge sets the status from the reports and the exit. Both must be green for a pass.
// direct says that the command is itself a runner, which always reports.
func (r *result) judge(reports []report.Report, ended proc.Result, direct bool, limit time.Duration) {
	reports = slices.DeleteFunc(slices.Clone(reports), func(r report.Report) bool { return !r.Found })
	found := len(reports) > 0
	r.Tests = merge(reports)
	r.Reported = found && ended.Ending == proc.Exited && !slices.ContainsFunc(reports, func(r report.Report) bool { return !r.Whole })
	didNotCompile := ended.ExitCode != 0 && text.ContainsOneOf(r.Output, compileErrors...)
	if own := r.Check.runner(); own.Forks {
		crashed := ended.ExitCode != 0 && text.ContainsOneOf(r.Output, own.Crashes...)
		r.Reported = r.Reported && !didNotCompile && !crashed
	}
	red := len(r.Red()) > 0
	switch missing := missingProgram(r.Output, ended.ExitCode); {
	case ended.Ending != proc.Exited:
		r.Detail = fmt.Sprintf("it was stopped after %s; if it is slow and not stuck, raise \"check_timeout\" in the config", limit)
		r.addCommand(Failed, r.Detail+"\n"+r.Output)
		r.Status = TimedOut
	case red:
		r.Status = Fail
		if ended.ExitCode == 0 {
			r.Detail = "it exited with 0 although tests failed"
		} else if !r.Reported {
			r.Detail = "its report was cut short, so other tests did not run"
		}
		if !r.Reported && didNotCompile {
			r.addCommand(Broken, r.Output)
		}
	case missing != "":
		r.unavailable(missing)
	case r.foundNothing() && (r.Partial || r.Check.Origin == Detected):
		r.Status, r.Reported = Pass, true // with no test, which is no evidence
	case ended.ExitCode != 0:
		status := Failed
		if ranNoTest := (direct || found) && len(r.Tests) == 0; ranNoTest || didNotCompile || r.Check.Kind == KindBuild {
			status = Broken
		}
		r.fail(status, r.Output)
	case found && !r.Reported || direct && !found:
		r.Detail = "it exited with 0 before its runner had reported on every test"
		r.fail(Broken, r.Detail+"\n"+r.Output)
	default:
		if r.Status = Pass; !found {
			r.addCommand(Passed, "")
		}
	}
}

// foundNothing reports whether a runner's only complaint is that there is no test.
func (r *result) foundNothing() bool {
	ending := runner.Ending{Runner: r.Check.Runner, Output: r.Output, ExitCode: r.ExitCode, Reported: r.Reported}
	return len(r.Tests) == 0 && slices.ContainsFunc(registry.Runners, func(tools *runner.Tools) bool {
		return tools.Messages.FoundNothing != nil && tools.Messages.FoundNothing(ending)
	})
}

// merge returns the tests of all reports by ID. Of a test that ran more than once, the worst result counts.
func merge(reports []report.Report) (tests []Test) {
	for _, r := range reports {
		tests = append(tests, r.Tests...)
	}
	order := []TestStatus{Broken, Failed, Passed, Skipped}
	slices.SortStableFunc(tests, func(a, b Test) int {
		if a.ID == b.ID {
			return slices.Index(order, a.Status) - slices.Index(order, b.Status)
		}
		return byID(a, b)
	})
	return slices.CompactFunc(tests, func(a, b Test) bool { return a.ID == b.ID })
}

var notFound = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)^\S+: (?:line )?(?:\d+: )?(?:exec: )?['‘]?([^\s:'’]+)['’]?: (?:(?:command )?not found|No such file or directory)$`)
})

// missingProgram returns the cause and the remedy if a script failed for want of a program, or else "".
func missingProgram(output string, exit int) string {
	if exit == 0 {
		return ""
	}
	if advice := missingTool(output); advice != "" {
		return advice
	}
	if exit != 127 && !text.ContainsOneOf(output, scriptFailures...) {
		return ""
	}
	if m := notFound().FindStringSubmatch(output); m != nil {
		return fmt.Sprintf("the program %q was not found; install it, or put the command that does under \"setup\" in the config", m[1])
	}
	return ""
}

// missingTool is missingProgram for the tools and packages that a language knows.
func missingTool(output string) string {
	for _, tools := range registry.Runners {
		if explain := tools.Messages.MissingTool; explain != nil && explain(output) != "" {
			return explain(output)
		}
	}
	return ""
}
