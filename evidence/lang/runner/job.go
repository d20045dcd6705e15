package runner

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"gateloop/evidence/checks/report"
)

// A Job is one start of a check. [Runner.Narrowed] gets only the fields down to Files.
type Job struct {
	Command
	// Runner is "" for a command that no language knows.
	Runner string
	// Tree is read from git, since a check may change the checkout.
	Tree fs.FS
	// Files are the test files to run, from the tree's root; without any, all are. If Tests is set, only these of their tests are needed.
	Files []string
	Tests []report.Test

	// Root is the checkout's folder on disk.
	Root string
	// Manifests returns the folders that hold a manifest of one of these names, and Paths all the tree's files.
	Manifests func(names ...string) []string
	Paths     func() []string
	// IsScript means that the command may start any runner.
	IsScript bool
	// IsVariant means that the tree is made for one question, which only its tests answer.
	IsVariant bool
	// Compiled, if set, is a folder for a cache of compiled code that may miss a change, as Jest's does one to a file that a macro reads.
	// The base's run fills it, and only runs that cannot pass or fail a change by themselves get it after that.
	Compiled string
	// WantsReceipts is false where a run only serves to compare with another, or receipts may have made tests fail.
	WantsReceipts bool
	// Getenv and Setenv act on the command's environment.
	Getenv func(name string) string
	Setenv func(name, value string)
	// SitePackages are the writable folders from which the command's interpreter loads packages.
	SitePackages []string
	Hooks        Hooks
	// MustReport is set by a hook if the command is itself a runner that always reports, so that a run with no report is broken.
	MustReport bool

	sources map[string]string
}

// Source returns the text of a file of the tree, or "".
func (j *Job) Source(file string) string {
	if j.sources == nil {
		j.sources = map[string]string{}
	}
	source, known := j.sources[file]
	if !known {
		source = Read(j.Tree, file)
		j.sources[file] = source
	}
	return source
}

// LineOf returns the line on which file has the first of the texts that it has at all, or 0.
func (j *Job) LineOf(file string, texts ...string) int {
	for _, text := range texts {
		if before, _, found := strings.Cut(j.Source(file), text); found {
			return 1 + strings.Count(before, "\n")
		}
	}
	return 0
}

// Operands returns the job's Files as arguments of its command.
func (j *Job) Operands() (files []string) {
	for _, file := range j.Files {
		if file, _ = Within(file, j.Dir); strings.HasPrefix(file, "-") {
			file = "./" + file
		}
		files = append(files, file)
	}
	return files
}

// WithOperands returns the command with the job's Files in place of the files and folders at its end.
// Those follow program, and may follow one of the switches, which take no value.
func (j *Job) WithOperands(program string, switches ...string) []string {
	argv := j.Argv
	for last := len(argv) - 1; last > 0 && path.Base(argv[last]) != program && Exists(j.Tree, j.Dir, argv[last]); last-- {
		if before := argv[last-1]; strings.HasPrefix(before, "-") && !slices.Contains(switches, before) {
			break // It may be that flag's value.
		}
		argv = argv[:last]
	}
	return slices.Concat(argv, j.Operands())
}
