package notify

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"gateloop/harness"
	"gateloop/harness/runstate"
)

func TestACommandThatHangsIsStopped(t *testing.T) {
	root := t.TempDir()
	if err := os.WriteFile(filepath.Join(root, "gateloop.json"), []byte(`{"notify": "sleep 1000"}`), 0o600); err != nil {
		t.Fatal(err)
	}
	limit = 10 * time.Millisecond
	var told harness.Note
	Ended(t.Context(), root, &runstate.State{}, func(n harness.Note) { told = n })
	if told.Kind != harness.Warning || !strings.Contains(told.Text, "sleep was stopped after") {
		t.Errorf("told %+v", told)
	}
}
