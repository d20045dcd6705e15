package jobs

import (
	"os"
	"sync"
	"testing"

	"gateloop/checkpoint/gittest"
	"gateloop/harness"
	"gateloop/harness/config"
)

func TestAnInitScriptReachesNoOtherRun(t *testing.T) {
	workflow := func(who string) string {
		return `{"init_script": "export WHO=` + who + `", "preparation_agents": [{"script": "sh -c 'echo $WHO > who.txt'"}]}`
	}
	repo := gittest.New(t, map[string]string{
		"check.sh": `[ ! -f who.txt ] || [ "$(cat who.txt)" = "$WHO" ] && [ "$WHO" = "$1" ]`, "workflows/a.json": workflow("a"), "workflows/b.json": workflow("b"),
	})
	pool, err := OpenPool(t.Context(), repo, 0, config.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer pool.Close()
	var runs sync.WaitGroup
	for _, who := range []string{"a", "b"} {
		runs.Go(func() {
			options := config.Options{Checks: []config.Check{{Command: "sh check.sh " + who}}}
			job := harness.Job{Request: harness.Request{ID: who, Repo: repo, Options: options}, Workflow: who}
			sum, err := pool.Run(t.Context(), job, false, func(n harness.Note) {
				if leaked := os.Getenv("WHO"); leaked != "" {
					t.Errorf("at %q the process has WHO=%s", n.Text, leaked)
				}
			})
			if err != nil || !sum.Finalized() {
				t.Errorf("%s: %+v, %v", who, sum, err)
			}
		})
	}
	runs.Wait()
}
