// Package runner says what Gateloop must know to run a language's tests, and has what those descriptions share.
// Packages checks and proof do the running and the judging.
package runner

import (
	"io"
	"io/fs"

	"gateloop/evidence/checks/report"
	"gateloop/internal/environ"
)

// Tools describes the test runners of one language. Any field but Runners, Extensions, Detect and Recognise may be left out.
type Tools struct {
	Runners []Runner
	// Extensions are those of the files that the runners test. Manifests name the files that mark the root of a project.
	Extensions, Manifests []string

	// Detect returns the checks of the project in dir, if there is one.
	Detect func(s *Search, dir string) []Command
	// Dependents returns the checks of other projects that build with a changed one.
	Dependents func(s *Search) []Command
	// Recognise says what a command does. It returns the zero value for another language's.
	Recognise func(Line) Meaning
	// Builders and Linters name the programs and sub-commands that run no test.
	Builders, Linters []string
	// Interpreters run the file that their first operand names.
	Interpreters []string
	// Toolchain names the programs with whose version a stored result may change.
	Toolchain []string
	// Script returns the shell lines that argv stands for, and reports whether it starts a manifest's script.
	Script func(tree fs.FS, c Command) (lines []string, isScript bool)
	// Preflight returns why c cannot start in the user's checkout at root, although its program is there. isOnPath looks for another.
	Preflight func(tree fs.FS, root string, c Command, isOnPath func(program string) bool) error

	// MayStart reports whether a script may start one of the runners. Without it, one may if the tree has any of the Manifests.
	MayStart func(*Job) bool
	// Env is set for each command that is one of the runners or may start one. Hook prepares such a command, if it runs tests.
	Env  map[string]string
	Hook func(*Job)
	// Reports read, by extension, the files that the hook leaves in its folder "out". That of [report.Events] needs no entry.
	Reports map[string]func(io.Reader) report.Report
	// Printed is set where the runner's report is its output.
	Printed *Printed
	// Bytecode has globs, from a folder of source, for the files that are loaded in the source's place.
	Bytecode []string
	// ScriptMark is the text with which a source file says that it is no part of any build.
	ScriptMark string

	Messages Messages
	Tests    Tests
	// Settings say, by a manifest's name, which parts of it are the runner's.
	Settings map[string]Settings
}

// Runner is one program that runs tests. Any field but Name may be left out.
type Runner struct {
	// Name is stored with each check.
	Name string
	// StartsScripts means that it may start any other runner.
	StartsScripts bool
	// Resolve returns the command that stands in for argv in a folder on disk, given what is installed there.
	Resolve func(folder string, argv []string, env environ.Changes) []string
	// Arguments returns the job's command with what makes it report on every test, and with the selection if the hook does not make that.
	Arguments func(*Job) []string
	// Narrowed returns commands that run the job's Files with no hook. A runner without it always runs whole.
	Narrowed func(*Job) [][]string
	// PicksTests means that it runs the job's Tests without the others in their files.
	PicksTests bool
	// PicksByTitle means that its hook passes over the tests that [Hooks] lists as left out, or does so under most of the runners that it may start.
	PicksByTitle bool
	// Replay returns commands that run the job's Tests again, from the programs that the hook has left in the folder kept, which GATELOOP_KEEP named.
	// It is for a runner that would build them anew, and returns nil if one is missing.
	Replay func(j *Job, kept string) []Command

	// JUnit has globs for the JUnit XML that it writes, from each folder that holds one of Manifests.
	JUnit, Manifests []string
	// Forks means that its JUnit XML is a receipt, as it runs the tests in another process and fails if that ends early.
	// Each suite has a file of its own, so only a compile error or one of Crashes in the output says that some are missing.
	Forks   bool
	Crashes []string
	// Stopped reports whether a run that failed has left tests out, although its reports are whole.
	Stopped func(j *Job, output string) bool
	// LeavesOut reports whether argv does not build a file that it opens.
	LeavesOut func(tree fs.FS, argv []string, env environ.Changes, file string) bool
	// FilesRunApart reports whether these command lines give each test file a process of its own.
	FilesRunApart func(commands string) bool
}

// Printed is a format in which a runner prints its report.
type Printed struct {
	Format report.Format
	// Parser returns a reader of the output. With Translates, that writes to echo what a person is to read in the output's place,
	// and so cannot be used on a script's.
	Parser     func(echo io.Writer) report.Parser
	Translates bool
	// Locator returns a function that finds where a test is declared.
	Locator func(*Job) func(report.Test) Place
	// Receipts returns a function that reports whether the job left more than its report to show that a located test ran.
	Receipts func(*Job) func(report.Test) bool
	// ReceiptsMayFail reports whether tests may have failed only because the job asked for receipts.
	ReceiptsMayFail func(j *Job, tests []report.Test, output string) bool
	// SkipsSilentSuites means that a suite which exits before its first test is reported as skipped, whatever made it exit.
	SkipsSilentSuites bool
}

// A Place is a line of a file, from the tree's root. Zero values are not known.
type Place struct {
	File string
	Line int
}

// Messages says how to read what the language's tools print. It is applied to the output of any command.
type Messages struct {
	// DidNotCompile are texts that, in the output of a command that failed, make it broken.
	DidNotCompile []string
	// BuildError is a regular expression for any compiler's failure, those included.
	BuildError string
	// MissingName is a regular expression for a failure for want of a function, a module or a parameter. One of its groups has the name.
	MissingName string
	// WrongValue matches those of them in which null or a value of a built-in type lacks the name: no choice of name would mend that.
	WrongValue string
	// MissingTool returns the cause and the remedy if a command failed for want of a tool, or else "".
	MissingTool func(output string) string
	// ScriptFailed are texts with which a tool passes on a script's failure under an exit code of its own.
	ScriptFailed []string
	// FoundNothing reports whether the only complaint of a run without tests is that there are none.
	FoundNothing func(Ending) bool
	// IsNoise reports whether a line of a failure, such as a frame of the runner's own, tells nothing of the project.
	IsNoise report.Noise
}

// An Ending is how a command ended.
type Ending struct {
	Runner, Output string
	ExitCode       int
	// Reported means that it gave a whole report.
	Reported bool
}

// Tests says how the tests in a report relate to their files.
type Tests struct {
	// IsTitle reports whether a test's name is the titles of its blocks, joined by " > ". Other names are made of identifiers.
	IsTitle func(name string) bool
	// ExampleOf returns the item that a test documents, and reports whether its name is that of an example in a comment.
	ExampleOf func(name string) (item string, isExample bool)
	// IsDoctest reports whether a test is a prompt in the documentation of its file, which need not be a file of tests.
	IsDoctest func(report.Test) bool
	// FoldersRunApart means that the tests of each folder are a program of their own.
	FoldersRunApart bool
	// NeedRunner means that no test file can be run as a script.
	NeedRunner bool
	Failure    Failure
}

// A Failure is code that makes a test fail.
type Failure struct {
	// Statement prints MESSAGE and, if it ends the process, does so with CODE.
	Statement string
	// Opening is a regular expression for the start of a test's body. Without it, the statement follows the line that loads the code under test.
	Opening string
}

// Settings are the parts of a manifest that decide which tests run and how.
type Settings struct {
	// Keys are paths in a JSON or TOML file.
	Keys [][]string
	// HasScripts means that the JSON has named commands under "scripts". One may name another after ScriptPrefix.
	HasScripts   bool
	ScriptPrefix string
	// Sections are regular expressions, for any other format. Appendable means that one may stand at the end of the file.
	Sections   []string
	Appendable bool
}
