package lang

// Assertions says how tests, and what they assert, are written. Plain English, such as "assert", "equal" or "mock", needs no listing.
// A list of calls holds patterns of a [Chain]'s Ends. Any field may be left out.
type Assertions struct {
	// IsTest reports whether the runner calls a function that is not inside another.
	IsTest func(name string, marks []Tokens, parameters Tokens) bool
	// IsMethod reports whether a function needs a receiver. nested means that it lies in a class.
	IsMethod func(function Tokens, nested bool) bool
	// Blocks describes the tests that are calls with a title and a body.
	Blocks Blocks
	// Mark reads a decorator, an attribute, what comes before a block's title, or an assignment to one of FileMarks.
	Mark func(mark Tokens) Mark
	// FileMarks are the variables that mark all the tests of a file.
	FileMarks WordSet
	// Output returns what a test says, in a comment, that it prints.
	Output func(name, source string) (string, bool)
	// Inline is for tests that lie among the source, and Doctests for those that are prompts in its documentation.
	Inline   *Inline
	Doctests func(src string) []Doctest
	// LaterHidesEarlier means that of two tests with one name only the last runs.
	LaterHidesEarlier bool
	// TypesFirst means that a parameter's name follows its type.
	TypesFirst bool
	// FolderIsModule means that code never names a source file.
	FolderIsModule bool

	// Handle is the usual name of the value through which a test reports.
	Handle WordSet
	// Keyword starts an assertion that is a statement, not a call.
	Keyword WordSet
	// Libraries are the modules whose every function asserts, and Calls lists other assertions, in lower case.
	Libraries, Calls WordSet
	// Bare are patterns of the names that assert when they are called alone or on the Handle, in lower case.
	Bare WordSet
	// Subjects lists, in lower case, the calls that take a value and are followed by a matcher. Should follows the value instead.
	Subjects, Should WordSet
	// Verbs take their matcher as an argument.
	Verbs WordSet
	// Matchers are patterns of the names of assertions, and Negations of those that demand the opposite.
	// A name is in lower case, without "assert" and underscores, and is joined from all the links after a subject.
	Matchers  map[Demand]WordSet
	Negations WordSet
	// TypeTests are the functions and operators that ask only what sort of value they have.
	TypeTests WordSet
	// MessageFirst means that an assertion may take its message first, and MessageThird that one for an error takes it third.
	MessageFirst, MessageThird bool
	// TuplesHold means that a condition with a comma is always true.
	TuplesHold bool

	// Throws are the words that start a statement that raises an error.
	Throws WordSet
	// Fails reports whether a statement fails the test outright.
	Fails func(statement Tokens) bool
	// Skips lists the calls that end a test without a verdict, SkipsIf those that do so on a condition, and SkipErrors the errors that do.
	Skips, SkipsIf, SkipErrors WordSet
	// Exits lists the calls that end the process.
	Exits WordSet
	// Platform are patterns of the words, in lower case, that ask where the tests run. One may be two names with a dot between them.
	Platform WordSet
	// CatchAll are the words with which a handler catches a failed assertion, and AnyError the errors that stand for all others.
	CatchAll, AnyError WordSet
	// Reporters are the words with which a handler can still fail the test.
	Reporters WordSet
	// Suppressors catch the failures of the code that they are given, Handlers are given a function that deals with them,
	// and Recovers catches them for the rest of the function, in a statement that starts with Defers.
	Suppressors, Handlers, Defers, Recovers WordSet
	// Detached start a statement whose function may run after the test has ended.
	Detached WordSet
	// Mocks are patterns of the words, in lower case, that replace part of the code.
	Mocks WordSet
	// Runners is a regular expression for the commands that run tests, and ForcedPass one for code and settings that turn any result into success.
	// In ForcedPass, RUNNER stands for any language's Runners. Outside a runner's settings, only a file that holds ForcedPassHint is searched.
	Runners, ForcedPass, ForcedPassHint string
	// Varying are regular expressions for what differs between two runs of one failure, beside addresses, times, lines and folders.
	Varying []string

	// In parts a loop's variables from what it iterates, and Iterators are the methods that call a function for each element.
	In, Iterators WordSet
	// Cuts are the methods that leave elements out, and Empty the expressions, without spaces, that have none.
	Cuts, Empty WordSet
	// Views are the methods, and Wrappers the functions, that give a table's rows as they are. Lists and Rows make one of their arguments.
	Views, Wrappers, Lists, Rows WordSet
	// Prints start a statement that changes no variable.
	Prints WordSet

	// ImportWords are the keywords of imports and exports, and Loaders the functions that import.
	ImportWords, Loaders WordSet
	// Placeholder takes the place of a statement that is cut, and Tidy makes a file build again after cuts.
	Placeholder string
	Tidy        func(src string) string
}

// A Demand is what an assertion asks of its operands. Of those whose patterns fit a name, the first counts.
type Demand int

// The demands.
const (
	DemandTrue Demand = iota
	DemandFalse
	DemandNoError
	DemandThrow
	DemandNear
	DemandType
	DemandNull
	DemandError // that the operand is an error
	DemandPart  // a bound, a length, a part
	DemandEqual
	DemandNothing
	DemandUnknown
)

// Blocks describes tests such as it("adds", body).
type Blocks struct {
	// Suites and Tests are patterns of the names of the call's chain, with a dot after each.
	Suites, Tests WordSet
	// Hooks are links that make the call neither.
	Hooks WordSet
	// Focus are the links and options that keep other tests from running, and Skip the options that keep this one from it.
	Focus, Skip WordSet
	// NamesAreTitles means that a name in the title's place, such as a class's, is the title.
	NamesAreTitles bool
}

// A Mark is what a decorator does to a test.
type Mark struct {
	Effect Effect
	// Table is a list of cases, for the parameters Names or, without those, for all.
	Table, Names Tokens
	// Rows are cases that add to those of the test's other marks.
	Rows []Row
}

// An Effect is how a Mark changes a test's verdict.
type Effect int

// The effects.
const (
	NoEffect Effect = iota
	Skips           // or lets it fail
	SkipsIf         // on the condition in the mark
	SkipsOnPlatform
	ExpectsError
)

// A Row is one case of a test. Values, spelled as tokens are, stand for those of Tokens if there are any.
type Row struct {
	Tokens Tokens
	Values []string
}

// Inline describes tests that lie in source files.
type Inline struct {
	// MayHold is a quick look at whether a file has tests.
	MayHold func(src []byte) bool
	// Only returns a tree as written with nothing but the tests, and the modules around them.
	Only func(root *Node) *Node
	// Examples returns the examples of the documentation as test functions, each on the lines where it stands and named ExamplePrefix and its item.
	Examples func(src string) string
	// Splice returns the edits that give host the tests and examples of donor.
	Splice func(host, donor *Node) []Span
}

// ExamplePrefix starts the name of a test that is made from documentation.
const ExamplePrefix = "doc__"

// A Doctest is one prompt in documentation, and what it must print.
type Doctest struct {
	Line         int
	Code, Output string
	Skipped      bool
}

// Calling returns a function that reports whether a statement makes one of the calls.
func Calling(calls WordSet) func(Tokens) bool {
	return func(statement Tokens) bool { return calls.Matches(statement.Chain().Callee().Ends()) }
}
