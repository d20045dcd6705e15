package runstate

import (
	"cmp"
	"context"
	"io"
	"path/filepath"
	"slices"

	"gateloop/checkpoint"
	"gateloop/gates"
	"gateloop/harness/record"
	"gateloop/internal/secret"
	"gateloop/internal/text"
	"gateloop/workflows"
	"gateloop/workflows/initscript"
)

// Flow is what is stored of a workflow that was read from a file, beyond its steps.
type Flow struct {
	// Flags lie over the workflow's settings, and under each step's own.
	Flags          workflows.Settings `json:"flags"`
	OnMissingState MissingState       `json:"onMissingState,omitempty"`
	// Repo and ConfigFile are where the workflow and its config were read from.
	Repo       string `json:"repo,omitempty"`
	ConfigFile string `json:"configFile,omitempty"`
	// Log is the path of the user's copy of the log, or "".
	Log string `json:"log,omitempty"`
	// Calls counts the calls of agents and scripts, to number their folders.
	Calls int `json:"calls"`
	// StepStart is the tree before the step that is under way, if one is.
	StepStart checkpoint.ID `json:"stepStart,omitempty"`
}

// MissingState is what to do about a step that gives no update, even after the corrections.
type MissingState string

// The answers to a missing update. Ask aborts where there is nobody to ask.
const (
	Ask      MissingState = "ask"
	Continue MissingState = "continue"
	Abort    MissingState = "abort"
)

// BudgetSpent is the termination reason of a workflow that a budget ended.
const BudgetSpent = "budget_spent"

// GateReason returns the termination reason of a workflow that the gate ended.
func GateReason(d gates.Decision) string { return "gate:" + string(d.Action) }

// Log reports whether the run keeps workflow.log, and returns the path of the user's copy, or "".
func (s *State) Log() (kept bool, copyTo string) {
	if s.Flow == nil {
		return false, ""
	}
	return !s.Config.NoLogFile, s.Flow.Log
}

// InitScript returns the init_script that applies to the whole run, and so to its checks, or "".
func (s *State) InitScript() string {
	if s.Flow == nil || s.Workflow == nil {
		return ""
	}
	return cmp.Or(s.Flow.Flags.InitScript, s.Workflow.Settings.InitScript, s.Config.InitScript)
}

// RunInitScript sets Env, unless it has done so before. root is the user's checkout.
// The script runs there: ignored files such as .venv are in it, and no agent's edits.
func (s *State) RunInitScript(ctx context.Context, root string) error {
	return s.RunInitScriptTo(ctx, root, io.Discard)
}

// RunInitScriptTo is RunInitScript with a copy of what the script prints.
func (s *State) RunInitScriptTo(ctx context.Context, root string, output io.Writer) (err error) {
	if s.initScriptRan || s.InitScript() == "" {
		return nil
	}
	if err := needSecrets([]command{s.initCommand()}); err != nil {
		return err
	}
	s.Env, err = initscript.Run(ctx, s.InitScript(), filepath.Join(root, s.Sub), s.StartDir, nil, output)
	s.initScriptRan = err == nil
	secret.Learn(s.Env)
	return err
}

// MayResume reports whether the config's resume_reasons allow a workflow to go on from where it ended.
func (s *State) MayResume(ended *record.Workflow) bool {
	allowed := s.Config.ResumeReasons
	return len(allowed) == 0 || text.HasAnyPrefix(cmp.Or(ended.TerminationReason, workflows.Stopped), allowed...)
}

// CutShort reports whether the run, which sum sums up, had work left when other runs had spent the budget.
func (s *State) CutShort(sum *record.Summary) bool {
	awaitsReview := sum.Reviewable() && sum.Review() == nil
	stepsLeft := sum.Workflow != nil && sum.Workflow.TerminationReason == BudgetSpent
	repairsLeft := slices.ContainsFunc(sum.Findings, func(f gates.Finding) bool { return f.Blocking && f.Action.Loops() })
	return s.Starved && awaitsReview && (stepsLeft || repairsLeft)
}
