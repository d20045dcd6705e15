package loop

import (
	"testing"

	"gateloop/checkpoint/gittest"
	"gateloop/harness"
	"gateloop/harness/config"
)

func TestAPersonIsAskedAboutAMissingUpdate(t *testing.T) {
	repo := gittest.New(t, map[string]string{"workflows/w.json": `{"preparation_agents": "proteus", "gate": false}`})
	req := Request{Request: harness.Request{Repo: repo, Options: config.Options{ExecutorCommand: "echo nothing"}}, Workflow: "w"}
	for yes, want := range map[bool]string{true: "completed", false: "missing_state:proteus"} {
		asked := 0
		sum, _, err := RunWorkflow(t.Context(), req, func(n harness.Note) {
			if n.Kind == harness.Asking {
				asked, n.Question.Yes = asked+1, yes
			}
		})
		if err != nil || asked != 1 || sum.Workflow.TerminationReason != want {
			t.Errorf("answering %v: asked %d times, got %+v, %v", yes, asked, sum, err)
		}
	}
}
