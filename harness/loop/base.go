package loop

import (
	"context"

	"gateloop/harness/runstate"
)

// baseline is what the checks say of the base, before any agent works.
type baseline struct{}

// section returns the part of a prompt that says what fails on the base.
func (b baseline) section() string { return "" }

// checkBase runs before the cursor's first move in this process. It may end the run.
func (r *Run) checkBase(_ context.Context) error { return nil }

// stoppedAtBase reports whether [Run.checkBase] ended the run.
func stoppedAtBase(_ *runstate.State) bool { return false }

// beginAgain takes the base anew for a run that [Run.checkBase] ended.
func (r *Run) beginAgain(_ context.Context) error { return nil }
