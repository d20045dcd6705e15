package config

import (
	"os"
	"slices"

	"gateloop/internal/secret"
)

// Environ returns the environment, with the credentials that are typed into c's commands as if they were variables too.
// It is for masking, and no process gets it.
func (c Config) Environ() []string {
	commands := []string{c.ExecutorCommand, c.ExaminerCommand, c.Setup, c.InitScript}
	for _, check := range slices.Concat(c.Checks, c.PathChecks, c.Linters) {
		commands = append(commands, check.Command)
	}
	return slices.Concat(os.Environ(), secret.Assignments(commands...), secret.Tagged())
}
