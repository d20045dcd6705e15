package fleet

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"gateloop/harness/batch"
)

func TestAWorkerRunsNoNotifyCommand(t *testing.T) {
	t.Parallel()
	told := filepath.Join(t.TempDir(), "told")
	s := newSite(t, map[string]string{"gateloop.json": fmt.Sprintf(`{"checks": ["grep -q good n.sh"], "notify": "touch '%s'"}`, told)})
	if sum := must(s.submit(batch.Request{}, `{"task": "good"}`, `{"task": "good", "id": "two", "attempts": 2}`)); !sum.Passed {
		t.Fatalf("%+v", sum.Tasks)
	}
	if _, err := os.Stat(told); err == nil {
		t.Error("the order's config ran a command on the worker")
	}
}
