package studio

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"gateloop/gates"
	"gateloop/harness/config"
	"gateloop/harness/record"
)

// CanContinue reports whether `resume` has something to do, once the Limits are raised.
func (v *runView) CanContinue() bool {
	if v.Running() || v.Accepted() || v.record.Earlier > 0 || v.Sandbox.Mode == gates.WorkingTree {
		return false
	}
	return v.Status != record.Finished || len(v.Limits()) > 0 || slices.ContainsFunc(v.Findings, gates.Finding.ExecutorFailed)
}

// continueView is the form that goes on with a run.
type continueView struct {
	Limits []limit
	Agents agentChoices
	// MissingState is true for a workflow that ended as a step gave no update.
	MissingState bool
}

// Continue returns the form that goes on with the run.
func (v *runView) Continue() continueView {
	cfg, _ := config.Load(v.project.root) // the run has its own, and a broken one offers no agent
	missing := v.Workflow != nil && strings.HasPrefix(v.Workflow.TerminationReason, "missing_state:")
	return continueView{v.limits(), agentsOf(cfg), missing}
}

func (s *Server) resume(w http.ResponseWriter, r *http.Request, v *runView) error {
	if s.project.store.Live(v.record.ID) { // it has been continued elsewhere
		return s.goTo(w, v.Link("log"))
	}
	loops, err := strconv.Atoi(r.FormValue("max-loops"))
	if spent := v.Limits(); err == nil && loops <= v.Rounds() && len(spent) > 0 && spent[0].Flag == "max-loops" {
		return about(w, "max-loops", fmt.Errorf("%s must be more than the %d that the run has had", quoted("max-loops"), v.Rounds()))
	}
	cfg, err := config.Load(s.project.root)
	if err != nil && r.FormValue("executor") == configured {
		return about(w, "executor", errors.Join(errors.New("the config cannot be read"), err))
	}
	args := []string{"resume", v.Name}
	if policy := flags(r, "on-missing-state"); policy != nil { // which only this way to resume takes
		args = append([]string{"workflow", "run", "--resume=" + v.Name, "--workdir=" + s.project.root}, policy...)
	}
	args = slices.Concat(args, agentFlags(r, cfg), flags(r, "max-loops", "max-tokens", "max-cost", "max-time", "timeout"))
	return s.launch(w, r, v.record.ID, args, "", func(sum *record.Summary) bool { return sum.UpdatedAt.After(v.UpdatedAt) })
}
