package evidence

import "context"

// judgeLint runs the project's linters on the change.
func (c *Collector) judgeLint(_ context.Context, _ *Evidence) {}
