package jobs

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"gateloop/checkpoint/gittest"
	"gateloop/harness"
	"gateloop/harness/config"
	"gateloop/harness/record"
)

func TestARateLimitPausesEveryRunOfThatExecutor(t *testing.T) {
	repo, scripts := gittest.New(t, map[string]string{"n.sh": "1\n"}), t.TempDir()
	gittest.Write(t, scripts, map[string]string{"limited.json": `{"iterations": [{"error": {"message": "slow down", "status": 429, "retry_after": 600}}]}`})
	pool, err := OpenPool(t.Context(), repo, 1, config.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer pool.Close()

	// until runs a job until a note has the text, and returns what it was told by then.
	var runs sync.WaitGroup
	defer runs.Wait()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	until := func(id string, o config.Options, text string) string {
		o.Checks = []config.Check{{Command: "true"}}
		told := make(chan string, 2)
		runs.Go(func() {
			var notes string
			var once sync.Once
			sum, err := pool.Run(ctx, harness.Job{Request: harness.Request{Task: id, ID: id, Repo: repo, Options: o}}, false, func(n harness.Note) {
				if notes += n.Action + n.Text + "\n"; strings.Contains(notes, text) {
					once.Do(func() { told <- notes })
				}
			})
			told <- fmt.Sprint("ended: ", sum != nil && sum.Status == record.Finished, err)
		})
		return <-told
	}
	mock := config.Options{MockScript: filepath.Join(scripts, "limited.json")}
	if notes := until("first", mock, "rate limit: waiting"); strings.HasPrefix(notes, "ended") {
		t.Fatal(notes)
	}
	if notes := until("second", mock, "another run met a rate limit"); strings.HasPrefix(notes, "ended") || strings.Contains(notes, "is working") {
		t.Errorf("the second run was not held back: %s", notes)
	}
	if notes := until("third", config.Options{ExecutorCommand: `sh -c "echo 2 > n.sh"`}, "finalize"); !strings.Contains(notes, "finalize") {
		t.Errorf("another executor was held back: %s", notes)
	}
}
