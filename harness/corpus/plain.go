package corpus

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"gateloop/executor/proc"
)

// CheckPlain returns an error unless the project's plain test command passes after the change.
// It works in a folder under scratch that the cases of one project share, so that build caches stay warm.
func (c Case) CheckPlain(ctx context.Context, scratch string) error {
	argv, err := proc.Split(c.Project.Run)
	if err != nil {
		return err
	}
	dir := filepath.Join(scratch, "plain", c.Project.Name)
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	if err := c.Files.write(dir); err != nil {
		return err
	}
	output := proc.NewTail(2000)
	result, err := proc.Run(ctx, proc.Spec{Argv: argv, Dir: dir, Stdout: output, Stderr: output, Timeout: 10 * time.Minute})
	if err == nil && (result.ExitCode != 0 || result.Ending != proc.Exited) {
		err = fmt.Errorf("%s exits with code %d:\n%s", c.Project.Run, result.ExitCode, output)
	}
	return err
}
