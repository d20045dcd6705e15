package loop

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"gateloop/evidence"
	"gateloop/evidence/checks"
	"gateloop/gates"
	"gateloop/harness/config"
	"gateloop/harness/runs"
	"gateloop/harness/runstate"
	"gateloop/internal/text"
)

// baseline is what the checks say of the base, before any agent works.
type baseline struct {
	// The failures are Markdown: those that the task is about, those that may stay, and those of which that cannot be told.
	asked, mayStay, doubtful []string
}

// section returns the part of a prompt that says what fails on the base.
func (b baseline) section() string {
	const mostShown = 20
	var s strings.Builder
	list := func(failures []string, about string) {
		if len(failures) == 0 {
			return
		}
		s.WriteString("\n" + about + "\n\n")
		for _, failure := range failures[:min(len(failures), mostShown)] {
			s.WriteString("- " + failure + "\n")
		}
		if more := len(failures) - mostShown; more > 0 {
			fmt.Fprintf(&s, "- and %d more\n", more)
		}
	}
	list(b.asked, "The task is about these, so they must pass:")
	list(b.mayStay, "Mend these only if the task calls for it. They may go on failing in the same way; if one runs code that you change, a person will look:")
	list(b.doubtful, "Mend these only if the task calls for it. If one still fails, say why, and a person will look:")
	if s.Len() == 0 {
		return ""
	}
	return "\n# What fails before you start\n" + s.String()
}

// checkBase runs before the cursor's first move in this process. It ends the run if the checks lack something that no agent can supply.
func (r *Run) checkBase(ctx context.Context) error {
	g, s := r.gate, r.State
	if stoppedAtBase(s) {
		if err := r.forgetStopAtBase(ctx); err != nil {
			return err
		}
	}
	switch {
	case len(g.checks) == 0 || s.Cursor.Ended():
		return nil
	case runs.StopAsked(r.Files) != "":
		return runs.ErrStopped
	}
	e := &evidence.Evidence{Task: g.judge.Task, Base: s.Judged, Tree: s.Judged}
	err := g.space.Watch(ctx, func() error {
		return g.budget.Pool.Checks.Do(ctx, func() (err error) {
			e.BaseChecks, err = g.judge.Runner.SeeBase(ctx, g.checks)
			return err
		})
	})
	if err != nil {
		return fmt.Errorf("run the checks on the base: %w", err)
	}
	e.Checks, e.Escapes = e.BaseChecks, s.Escapes
	if s.Iteration() == 0 && s.Judged == g.Tree() && g.lacksSomething(e) {
		return g.stopAtBase(ctx, e)
	}
	g.base = g.baselineOf(ctx, e)
	return nil
}

func (g *gate) baselineOf(ctx context.Context, e *evidence.Evidence) (b baseline) {
	for _, run := range e.Checks {
		isInDoubt := g.judge.DoubtAbout(ctx, e, run) != ""
		for _, t := range run.Red() {
			line := codeSpan(t.Name)
			if t.File != "" && t.File != t.Name {
				line += " in " + codeSpan(t.File)
			}
			switch line = g.Mask.String(line); {
			case g.judge.Policy.Knows(t): // the rules name these
			case e.Task.AsksFor(t) != "":
				b.asked = append(b.asked, line)
			case isInDoubt:
				b.doubtful = append(b.doubtful, line)
			default:
				b.mayStay = append(b.mayStay, line)
			}
		}
	}
	return b
}

func codeSpan(s string) string { return "`" + strings.ReplaceAll(text.Line(s), "`", "'") + "`" }

// lacksSomething reports whether the base's results alone end the run.
func (g *gate) lacksSomething(base *evidence.Evidence) bool {
	isRed := slices.ContainsFunc(base.Checks, func(run checks.Run) bool { return run.Status != checks.Pass })
	return isRed && slices.ContainsFunc(gates.Judge(gates.Input{Evidence: base, Policy: g.judge.Policy}).Blocking(), gates.Finding.Lacking)
}

// stopAtBase records the verdict on the base as that of iteration 0, and ends the run.
func (g *gate) stopAtBase(ctx context.Context, base *evidence.Evidence) error {
	g.judge.Policy.NeedsChange = false // no agent has had a turn
	d, err := g.decideOn(ctx, base, "")
	if err != nil {
		return err
	}
	g.State.Cursor.Stop(runstate.GateReason(d))
	return g.Save()
}

// stoppedAtBase reports whether [Run.checkBase] ended the run.
func stoppedAtBase(s *runstate.State) bool {
	return s.Iteration() == 0 && slices.ContainsFunc(s.Summary.Findings, gates.Finding.Lacking)
}

// beginAgain takes the base anew for a run that [Run.checkBase] ended, and what the config says that a tree needs. The user may have mended either.
func (r *Run) beginAgain(ctx context.Context) error {
	s := r.State
	if !stoppedAtBase(s) {
		return nil
	}
	cfg, err := config.Load(r.Repo.Root)
	if s.Flow != nil && s.Flow.ConfigFile != "" {
		cfg, err = config.LoadFile(s.Flow.ConfigFile)
	}
	if err != nil {
		return err
	}
	s.Config.Setup, s.Config.Carry, s.Config.KnownFailures, s.Config.Waivers = cfg.Setup, cfg.Carry, cfg.KnownFailures, cfg.Waivers
	s.Config.PassEnv, s.Config.AllowRead, s.Config.AllowWrite = cfg.PassEnv, cfg.AllowRead, cfg.AllowWrite
	s.Summary.Notes = nil // they tell of what was lacking
	return r.takeBase(ctx)
}

// forgetStopAtBase makes the record of such a run that of one which has just begun.
func (r *Run) forgetStopAtBase(ctx context.Context) error {
	s, sum := r.State, r.Summary
	s.History, s.Feedback, s.Open = nil, nil, nil
	sum.Iterations, sum.Findings, sum.Decision = nil, nil, nil
	if err := os.RemoveAll(r.Files.Iteration(0)); err != nil {
		return err
	}
	return r.Begin(ctx)
}
