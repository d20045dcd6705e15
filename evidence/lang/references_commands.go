package lang

// Commands says what the command lines of a language's tools refer to.
type Commands struct {
	// Read returns what a command runs, and reports whether the program is one that it knows.
	Read func(program string, arguments []string) (Invocation, bool)
	// Interpreters run the file that their first argument names.
	Interpreters []string
	// Launchers are the one or two words that run the rest of their line as a command.
	Launchers []string
	// MayRun reports whether a tool may find something to run at a path where no file is.
	MayRun func(p *Project, file string) bool
	// ProgramFolders are where, inside a project, its dependencies' programs are installed.
	ProgramFolders []string
	// ProgramOf gives the program of each dependency whose name does not hold it.
	ProgramOf map[string]string
	// ScriptFile is the name of the JSON manifest whose "scripts" are named commands. Scripts returns those of the one in dir.
	ScriptFile string
	Scripts    func(p *Project, dir string) map[string]string
}

// An Invocation is what a command runs. The zero value is nothing that can be checked.
type Invocation struct {
	// Scripts are names in the ScriptFile. Elsewhere means that it need not be the one in the command's folder,
	// and MayBeProgram that a dependency's program will do in a script's place.
	Scripts                 []string
	Elsewhere, MayBeProgram bool
	// File is the path of a script, and Package that of a folder of source.
	File, Package string
	// Module is named as an import would name it.
	Module string
	// Program must come with one of the project's dependencies.
	Program string
}
