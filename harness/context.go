package harness

import "context"

func (r *run) pack(context.Context) error { return nil }
