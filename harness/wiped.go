package harness

import (
	"context"
	"sync"
	"time"
)

// mendRecord brings back the record and the link to the worktree, if `git clean` has taken them.
// What it cannot bring back, the run writes anew or does without.
func (r *run) mendRecord() {
	_, _ = r.store.Prepare(), r.store.Restore(r.record.ID)
	if r.space != nil && r.space.worktree != nil {
		_ = r.space.worktree.Show()
	}
}

// watchRecord mends the record while an agent or a check works, so that the run can be seen and stopped. The worktree is open by then.
func (r *run) watchRecord(ctx context.Context) (done func()) {
	ctx, cancel := context.WithCancel(ctx)
	var watching sync.WaitGroup
	watching.Go(func() {
		// It waits for a second look, as git fails to remove a folder that is written meanwhile.
		for wiped := false; sleep(ctx, 250*time.Millisecond) == nil; wiped = r.store.Wiped(r.record.ID) {
			if wiped {
				r.mendRecord()
			}
		}
	})
	return func() { cancel(); watching.Wait() }
}
