package checks

import (
	"io/fs"
	"slices"

	"gateloop/executor/proc"
)

// CommandLines returns lines that a person can paste into a shell, at the repository's root, to run the test files.
// They need none of Gateloop's hooks. A test check that cannot be limited to the files is given whole.
func CommandLines(tree fs.FS, list []Check, testFiles []string) []string {
	lines := []string{}
	for _, c := range list {
		narrowed, ok := Narrow(c, testFiles)
		commands := [][]string{c.Argv}
		if ok {
			commands = c.runner().Narrowed(c.jobIn(tree, narrowed.Only))
		} else if c.Kind != KindTest || len(testFiles) == 0 || c.runner().Narrowed != nil {
			continue
		}
		for _, argv := range commands {
			line := proc.Join(argv)
			if c.Dir != "" {
				line = "(" + proc.Join([]string{"cd", "./" + c.Dir}) + " && " + line + ")"
			}
			if !slices.Contains(lines, line) {
				lines = append(lines, line)
			}
		}
	}
	return lines
}
