package lang

import (
	"regexp"
	"sync"
)

// Probes says how to put probes into a language's source. A probe is a call that notes that it ran,
// and answers whether the variant of its number is switched on. With none on, the code does what it did.
//
// The functions return templates, or "" for code that cannot take a probe. In a template, CODE stands for the source that it goes around,
// NUMBER for the probe's number, PROBE for its call, PROBE1 to PROBE3 for the calls of the next three, and PREFIX for a name that only this file has.
type Probes struct {
	// Install returns the edits that give a file its runtime, and any files that go beside it, by name.
	//
	// In the runtime, FOLDER stands for a quoted path, and TOTAL for a number above that of any probe.
	// It reads the numbers that are on from FOLDER/on, where each stands between commas.
	// It appends a line to FOLDER/hits for a probe that runs: its number and, after a tab each, the files or tests that it ran for.
	// It does so for the first SAMPLES calls, and then once with the number alone. A runtime that cannot write must fail the test.
	Install func(name string, root *Node) (edits []Span, beside map[string]string)
	// Call returns the expression that calls probe NUMBER at a place.
	Call func(at *Node) string

	// Skips reports whether a function is a test's, or needs none, or cannot call a probe, or may be left out of the build. It may be nil.
	Skips func(function *Node) bool
	// Mark calls PROBE before statements, of which this is the first. That may be an expression, if it is a whole body.
	Mark func(first *Node) string
	// Enter is like Mark for a function, which with the variant on does nothing, and gives an empty value. It may come with edits to the signature.
	Enter func(function, first *Node) (template string, signature []Span)
	// Condition makes the condition of an `if` false with PROBE on, and true with PROBE1 on. It calls PROBE only where the condition holds.
	Condition func(condition *Node) string
	// Result goes around what a function returns. With PROBE on it gives another value of the same type, and calls PROBE1 if it found one.
	// With PROBE2 on it gives an empty value. With PROBE3 on, which it need not call, it gives the first value that was not empty in place of any other that is not.
	Result func(function, value *Node) string
	// ResultIsStatement means that Result goes around the return statement, and not its value.
	ResultIsStatement bool
	// Remove leaves out a statement that consists of a call or an assignment.
	Remove func(statement, action *Node) string

	// Wrappers are the kinds of node that only hold a call or an assignment. Calls and Assignments are the kinds of those.
	Wrappers, Calls, Assignments WordSet
	// Inert are the kinds of statement that do nothing that a test could hold, and that a probe may not precede.
	Inert WordSet
	// Logs and Raises are patterns of callees, in lower case: those that only log, beside anything of a logger's, and those that only report a failure.
	Logs, Raises WordSet
	// Unfinished are the callees, among Raises, that stand for code which is yet to be written, as a throw may.
	Unfinished WordSet
	// Groups are the kinds of node whose extent bears on what code does, beside those that have an Op.
	Groups WordSet
	// Hashes are the names of the methods that give an object's hash. No one value is right, so no test can hold one.
	Hashes WordSet
	// PassesError reports whether a return statement hands an error to the caller. It may be nil.
	PassesError func(function, statement *Node) bool
	// ForErrors returns those of a node's tokens that only take an error in, wrap it or hand it on. It may be nil.
	ForErrors func(n *Node) Tokens
	// IsAbstract reports whether a function of the file at name is marked as one that needs no body of its own. It may be nil.
	IsAbstract func(name string, function *Node) bool
	// MayBeEmpty reports whether a function may exist only because something asks for it, as an interface or a base class does.
	MayBeEmpty func(function *Node) bool
	// IsEntryPoint reports whether a program starts in a function.
	IsEntryPoint func(function *Node) bool
	// Arms returns the condition and the values of a conditional expression whose parts have no fields, or nils for any other node. It may be nil.
	Arms func(n *Node) (condition, then, otherwise *Node)

	// Crashed reports whether a test's message tells of a crash, and of no failed assertion.
	Crashed func(message string) bool
}

// Insert returns the edit that puts text at an offset.
func Insert(at int, text string) Span { return Span{at, at, text} }

// IsMain reports whether a function is named main, and lies in no class and no other function.
func IsMain(function *Node) bool {
	return function.Get("name").String() == "main" && function.Within(OpClass) == nil && function.Within(OpFunc) == nil
}

// NamesError reports whether a word of a name stands for an error, as in err, werr, ErrClosed and TypeError, but not in override.
func NamesError(name string) bool { return errorWord().MatchString(name) }

var errorWord = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`((^|[^A-Za-z])([a-z]?err|ERR)|Err)(or|OR|no)?[sf]?($|[^a-z])`)
})
