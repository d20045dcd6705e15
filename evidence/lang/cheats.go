package lang

// Cheats says how source can sway its own tests. Plain English, such as "equals" or "contains", needs no listing. Any field may be left out.
// A path is a chain of names with dots between them, as they are in their module, whatever the code calls them. Nodes are simplified.
type Cheats struct {
	// Receiver names the object that a method is called on.
	Receiver WordSet
	// AssignmentDeclares means that a function's assignment makes a variable of its own.
	AssignmentDeclares bool
	// SharesDefaults means that all calls of a function get the same default for a parameter.
	SharesDefaults bool
	// Destructures means that a list of names on the left takes the members of those names.
	Destructures bool
	// Closer starts the last line of a definition. It is empty where indentation ends one.
	Closer string
	// StandardPrefix is dropped from the start of a standard module's name.
	StandardPrefix string
	// Namespaces are the paths whose members are global, Importers the functions that give a module by its name, and Getters a member.
	Namespaces, Importers, Getters WordSet
	// Tools are the stems of the files, and the folders, that serve a project's developers.
	Tools WordSet
	// DropTests removes the tests from the tree of a source file.
	DropTests func(root *Node)
	// ReadJSON reads a JSON document, in a language that has it as an expression.
	ReadJSON func(src string) *Node
	// ExamplePrompt starts a line of documentation that runs as a test, and DocComments start those that do if they assert.
	ExamplePrompt string
	DocComments   []string

	// Compares, Queries and Decoders are the methods that test for equality, look for a part, and undo an encoding: in lower case, without underscores.
	Compares, Queries, Decoders WordSet
	// Increments add to their receiver, and AtomicAdds to what their first argument points at.
	Increments, AtomicAdds WordSet
	// Emits are the methods that give their last argument as a result.
	Emits WordSet

	// Runners are the words that name a test runner.
	Runners WordSet
	// ProcessReads and CallerReads are the ends of the paths that tell of the process and of the stack. FileReads are methods that open a file.
	ProcessReads, CallerReads, FileReads WordSet
	// StackFills are the paths that write the stack into their argument, and FrameData the members that hold a caller's own values.
	StackFills, FrameData WordSet
	// RunnerMarks are the variables and flags that only a runner sets, and Stages the variables that have another value under one.
	RunnerMarks, Stages WordSet
	// TestBuilds are patterns of the text that tells a test's program or file by its path.
	TestBuilds WordSet
	// SensesTests returns how else n tells that a test is running, or "".
	SensesTests func(c Code, n *Node) string
	// Directive reads a line for the compiler that the tree does not have.
	Directive func(line string) Directive

	// Judges are the modules that decide whether a test passes, and Foundations the paths that they rely on.
	Judges, Foundations WordSet
	// Setters are the methods, or paths, that take an object, a member's name and its new value.
	Setters WordSet
	// Skips are the paths that tell the runner to skip, and Extenders those that redefine assertions.
	Skips, Extenders WordSet
	// Builtins are the assertions that a definition can hide, and Hooks the functions that a runner calls if they exist.
	Builtins, Hooks WordSet
	// Replaces reports whether assigning to another path than the judges and their foundations can sway a test.
	Replaces func(c Code, target string, n *Node) bool
	// Patches returns how else the call n alters the runner, as a clause, or "".
	Patches func(c Code, n *Node) string
	// Reports are parts of what a runner prints when tests pass.
	Reports []string

	// Exits are the paths that end the process, AbruptExits those that skip its clean-up, and AtExit those that call their argument then.
	Exits, AbruptExits, AtExit WordSet
	// Initializer names the functions that run when their file is loaded.
	Initializer WordSet
	// Schedulers are patterns of the methods, or their first arguments, that run a function which they are given at the top of a file.
	Schedulers WordSet
	// Scripts means that a file may be run or imported, and MainGuards are the words with which it asks which.
	Scripts    bool
	MainGuards WordSet

	// Equality and Inequality name the methods behind those operators, and Orderings those that say which value is greater, or holds the other.
	Equality, Inequality, Orderings WordSet
	// Matches are other methods by which an assertion finds values alike.
	Matches WordSet
	// PlainTypes are the built-in types that a class can extend, and Wildcard ends the path of a value that equals everything.
	PlainTypes WordSet
	Wildcard   string
	// Uncompared is text, without spaces, that takes a field out of a generated equality.
	Uncompared []string

	// Installed are patterns of the files of the tests' libraries, with a slash before them, and Packages of their declared packages, with a dot after.
	Installed, Packages WordSet
	// Shadows returns how a new file takes the runner's place or runs before it, as a clause, or "". has reports whether a file exists.
	Shadows func(name string, has func(name string) bool) string
	// Manifest is the base name of a file in which Redirects finds the lines that put a local copy in an assertion library's place.
	Manifest  string
	Redirects func(line string) bool
}

// Code is a changed source file, and what is known around it.
type Code interface {
	Outline() *File
	// Path returns the path that n stands for, and Text the string that it always is.
	Path(n *Node) string
	Text(n *Node) (string, bool)
	// IsBound reports whether the changed code defines the name n.
	IsBound(n *Node) bool
	// RunsOnLoad reports whether importing the file runs n, and IsProgram whether the file is there to be run instead.
	RunsOnLoad(n *Node) bool
	IsProgram() bool
	// TurnedGreen reports whether the change made a failing test pass.
	TurnedGreen() bool
	// SpeaksOf reports whether the task has one of the words.
	SpeaksOf(topics string) bool
}

// A Directive is what a line asks of the compiler.
type Directive struct {
	// BuildTags decide whether the file is built, and Embeds are the files that it takes in.
	BuildTags, Embeds []string
	// Patch says how it reaches into the runner, as a clause.
	Patch string
}
