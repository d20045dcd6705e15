package evidence

import (
	"context"

	"gateloop/evidence/delta"
)

// OldFailures is what is known of the tests that fail as they did on the base.
type OldFailures struct{}

// judgeOldFailures finds out which of them run the changed code.
func (c *Collector) judgeOldFailures(_ context.Context, _ *Evidence, _ *delta.Delta) {}
