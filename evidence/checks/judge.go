package checks

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"gateloop/evidence/checks/report"
	"gateloop/evidence/deps"
	"gateloop/executor/proc"
	"gateloop/trace/text"
)

// result is a Run, with what only the runner needs to know.
type result struct {
	Run
	neverStarted bool // the program, or the setup command, is at fault
	transient    bool // it says more about this machine than about the tree, so it is not stored
}

func (b *bench) newResult(c Check) result {
	return result{Run: Run{Check: c, Tree: b.id, Partial: len(c.Only) > 0}}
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

// judge sets the status from the reports and the exit. Both must be green for a pass.
// direct says that the command is itself a runner, which always reports.
func (r *result) judge(reports []report.Report, ended proc.Result, direct bool, limit time.Duration) {
	reports = slices.DeleteFunc(slices.Clone(reports), func(r report.Report) bool { return !r.Found })
	found := len(reports) > 0
	r.Tests = merge(reports)
	r.Reported = found && ended.Ending == proc.Exited && !slices.ContainsFunc(reports, func(r report.Report) bool { return !r.Whole })
	didNotCompile := ended.ExitCode != 0 && text.ContainsOneOf(r.Output, "COMPILATION ERROR", "Compilation failed", ": error TS", " - error TS")
	if r.Check.Runner == RunnerMaven || r.Check.Runner == RunnerGradle {
		// Each class has a file of its own, so only the output says that some are missing.
		r.Reported = r.Reported && !didNotCompile && (ended.ExitCode == 0 || !text.ContainsOneOf(r.Output, "The forked VM terminated", "finished with non-zero exit value"))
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
		if r.Check.Kind == KindBuild || (direct || found) && len(r.Tests) == 0 || didNotCompile {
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
	const pythonsCode = 5
	return len(r.Tests) == 0 && (r.Reported && r.ExitCode == pythonsCode ||
		r.Check.Runner == RunnerGo && strings.HasSuffix(r.Output, "no packages to test\n"))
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
	switch {
	case exit == 0:
		return ""
	case strings.Contains(output, ": No module named pytest\n"):
		return deps.ErrNoPytest.Error()
	case strings.Contains(output, "rustup could not choose a version"), strings.Contains(output, "error: toolchain '") && strings.Contains(output, "is not installed"):
		return "the Rust toolchain is not installed; run `rustup toolchain install` in your own checkout"
	case exit != 127 && !text.ContainsOneOf(output, "] Error 127", "ELIFECYCLE", "ERR_PNPM_RECURSIVE_RUN_FIRST_FAIL"):
		return ""
	}
	if m := notFound().FindStringSubmatch(output); m != nil {
		return fmt.Sprintf("the program %q was not found; install it, or put the command that does under \"setup\" in the config", m[1])
	}
	return ""
}
