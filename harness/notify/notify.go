// Package notify runs the config's notify command.
package notify

import (
	"context"

	"gateloop/harness"
	"gateloop/harness/runstate"
)

// Ended tells of a run that has ended in the repository at root.
func Ended(_ context.Context, _ string, _ *runstate.State, _ harness.Progress) {}
