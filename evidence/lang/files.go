package lang

// Files says what a file is for, by its path. Package paths applies each list of names to the files of every language.
type Files struct {
	// Tests says which of the language's own files hold tests. Where it is nil, the names that most languages share count.
	Tests *TestNames
	// Interpreted means that a file is loaded only when it is needed, so that no build goes through them all.
	Interpreted bool
	// Auxiliary means that it is no general programming language, as shell scripts, schemas, queries, pages and style sheets are not.
	Auxiliary bool
	// ListedInBuilds means that a build script names each source file. MakefileSources name the files from which a build writes a Makefile.
	ListedInBuilds  bool
	MakefileSources []string
	// Generators are the commands, without their spaces, that write the generated files again.
	Generators []string
	// InnermostFrameLast means that a stack trace ends with the place of the fault. Most start with it.
	InnermostFrameLast bool

	// Manifests are the names of the files that declare dependencies or workspaces. IsManifest finds those with no fixed name.
	Manifests  []string
	IsManifest func(file string) bool
	// Lockfiles gives the name of the manifest beside each lockfile.
	Lockfiles map[string]string
	// RunnerSettings are the names, in lower case, of the files that can decide which tests run and how.
	// One that ends in a dot is the start of a name, and one that starts with a slash is the end of a path.
	RunnerSettings []string
	// NotProse are the names, in lower case, of text files that tools read.
	NotProse []string
	// Schemas are the names of the files that describe a whole database.
	Schemas []string
	// Vendored, TestFolders and DataFolders name the folders of other people's code, of tests, and of the tests' inputs and outputs.
	Vendored, TestFolders, DataFolders []string
	// Snapshots are the endings of the files that hold a test's expected output.
	Snapshots []string

	// Silencers are the directives, without their spaces, that silence a linter, a type checker or a coverage tool.
	Silencers []string
	// Linters name the files and the sections that hold a linter's settings.
	Linters Linters
}

// Linters says where the settings of a language's linters are.
type Linters struct {
	// Names are what people call them, in lower case.
	Names []string
	// Own are the starts of the names, without a leading dot, of the files that hold nothing else.
	Own []string
	// Shared are the names of the files that hold them only in sections whose header has one of Sections in it.
	Shared, Sections []string
}

// TestNames says which files a runner collects, by their names without the extension.
type TestNames struct {
	// Stems, Prefixes and Suffixes make a file a test wherever it lies.
	Stems, Prefixes, Suffixes []string
	// FolderPrefixes and FolderSuffixes do so in a folder of tests. A prefix does not count in a helper's name.
	FolderPrefixes, FolderSuffixes []string
	// WholeFolder means that every file in a folder of tests is one, but for helpers.
	WholeFolder bool
	// Folders are folders of tests for this language's files alone.
	Folders []string
	// NotUnder are paths, between slashes, and NotEnding are endings, that rule a test out.
	NotUnder, NotEnding []string
	// Fixtures are the names of the files that every test below their folder loads without an import.
	Fixtures []string
	// Inline means that a source file may hold its own tests.
	Inline bool
}

// TestClasses is the convention of the languages that name a file for its class.
var TestClasses = &TestNames{
	Suffixes: []string{"Test", "Tests", "TestCase"}, FolderPrefixes: []string{"Test"}, FolderSuffixes: []string{"IT", "Spec", "Suite"},
	NotUnder: []string{"/src/main/"},
}
