package checks

import "context"

// trial is a run of the base with more in its tree.
type trial struct{}

// explainBase returns the base's results, which find computes or loads.
func (r *Runner) explainBase(ctx context.Context, checks []Check, find func(context.Context, []Check) ([]Run, error)) ([]Run, error) {
	return find(ctx, checks)
}
