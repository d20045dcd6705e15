package runs

import (
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"gateloop/harness/record"
	"gateloop/trace"
)

// However posting and closing interleave, a reply is either taken once or known to be refused.
func TestAnInboxLosesNoReplyAsItCloses(t *testing.T) {
	for range 30 {
		inbox := InboxOf(trace.Record{Dir: t.TempDir(), ID: "r"})
		if err := inbox.Open(); err != nil {
			t.Fatal(err)
		}
		var posted atomic.Int64
		var senders sync.WaitGroup
		begun := make(chan struct{}, 4)
		for sender := range 4 {
			senders.Go(func() {
				for n := range 5 {
					ok, err := inbox.Post(record.Reply{Text: fmt.Sprint(sender, n), At: time.Now()})
					if err != nil {
						t.Error(err)
					} else if ok {
						posted.Add(1)
					}
					if n == 0 {
						begun <- struct{}{}
					}
				}
			})
		}
		<-begun
		taken := int64(0)
		err := inbox.Close(func(record.Reply) error { taken++; return nil })
		if senders.Wait(); err != nil || taken != posted.Load() || taken == 0 {
			t.Fatalf("%d replies were posted, and %d taken: %v", posted.Load(), taken, err)
		}
	}
}
