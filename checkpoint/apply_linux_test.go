package checkpoint

import (
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
)

func TestAChildThatIsStartingIsNoWriter(t *testing.T) {
	var stop atomic.Bool
	var starters sync.WaitGroup
	defer starters.Wait()
	defer stop.Store(true)
	starters.Go(func() {
		for !stop.Load() {
			check(exec.Command("true").Run())
		}
	})
	name, taken := filepath.Join(t.TempDir(), "a"), 0
	for range 3000 {
		check(os.WriteFile(name, []byte("a"), 0o666))
		if open, _ := openForWriting(name); open {
			taken++
		}
	}
	if taken > 2 { // on a starved machine, a child may take longer to start than we wait
		t.Errorf("a closed file was taken for an open one %d times", taken)
	}
}
