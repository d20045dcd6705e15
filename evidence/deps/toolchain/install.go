package toolchain

import (
	"context"
	"fmt"
	"strings"
	"time"

	"gateloop/executor/proc"
	"gateloop/internal/text"
)

// StepTimeout limits a setup command, an install or a build.
const StepTimeout = 30 * time.Minute

// SetupError is a setup command that failed.
type SetupError struct {
	Command, Output string
	// Cause is set if the command is an install of ours that a fault in the tree has stopped. It says which, and what to do.
	Cause string
}

func (e *SetupError) Error() string {
	if e.Cause != "" {
		return fmt.Sprintf("%s. `%s` says:\n%s", e.Cause, e.Command, e.Output)
	}
	return strings.TrimSuffix(fmt.Sprintf("the setup command `%s` failed; mend it, or \"setup\" in the config:\n%s", e.Command, e.Output), ":\n")
}

// Attempt is Run for a step whose failure the checks may survive. It notes the failure.
func (t *Tree) Attempt(ctx context.Context, argv []string, dir string, write ...string) bool {
	output, ok := t.Run(ctx, argv, dir, write...)
	if !ok {
		t.noteFailure(proc.Join(argv), dir, output)
	}
	return ok
}

func (t *Tree) noteFailure(command, dir, output string) {
	t.Notes += fmt.Sprintf("`%s` failed in %s:\n%s\n", command, dir, strings.TrimSpace(output))
}

// An Install is how the dependencies of one project are installed.
type Install struct {
	// File calls for it, and it runs in Dir.
	File, Dir string
	// Commands run in order, until one fails.
	Commands [][]string
	// Lock is the lockfile that it must follow, if any, and Relock the command that mends that.
	Lock, Relock string
	// Refusals are what its tool prints if Lock disagrees with the manifest. Manual, if set, starts the help that then follows.
	Refusals []string
	Manual   string
}

// Install adds a gap if the install fails. A lockfile that is out of date is a [*SetupError], since a clean checkout cannot be installed.
func (t *Tree) Install(ctx context.Context, in Install) error {
	const shownWords = 4 // of a command; the rest are lists and temporary files
	for _, argv := range in.Commands {
		output, ok := t.Run(ctx, argv, in.Dir)
		if ok {
			continue
		}
		name := proc.Join(argv[:min(len(argv), shownWords)])
		if in.Lock != "" && text.ContainsOneOf(output, in.Refusals...) {
			return in.OutOfDate(name, output)
		}
		t.noteFailure(name, in.Dir, output)
		t.Gap("%s changes the dependencies, but `%s` failed, so the checks ran with the old ones", in.File, name)
		break
	}
	return ctx.Err()
}

// OutOfDate returns the error for a command that has found Lock to disagree with the manifest.
func (in Install) OutOfDate(command, output string) error {
	if in.Manual != "" {
		output, _, _ = strings.Cut(output, in.Manual)
	}
	cause := fmt.Sprintf("%s does not agree with its manifest, so a frozen install fails; run `%s` and keep the new lockfile", in.Lock, in.Relock)
	return &SetupError{Command: command, Output: strings.TrimSpace(output), Cause: cause}
}

// DeniedIn reports whether output tells of a write under dir that was refused.
// A stack trace names files there too, so the refusal must be on the same line, or follow as its cause.
func DeniedIn(output, dir string) bool {
	named := false
	for line := range strings.Lines(output) {
		if line = strings.TrimSpace(line); line == "" || line == "Caused by:" {
			continue
		}
		here, isCause := strings.Contains(line, dir), named && strings.HasSuffix(line, ")") && strings.Contains(line, "(os error")
		if (here || isCause) && text.ContainsOneOf(strings.ToLower(line), "permission denied", "operation not permitted") {
			return true
		}
		named = here && !strings.Contains(line, "panicked at")
	}
	return false
}
