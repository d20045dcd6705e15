// Package notify runs the config's notify command.
package notify

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"gateloop/executor/proc"
	"gateloop/gates"
	"gateloop/harness"
	"gateloop/harness/config"
	"gateloop/harness/flow"
	"gateloop/harness/record"
	"gateloop/harness/runstate"
	"gateloop/internal/fspath"
	"gateloop/internal/secret"
	"gateloop/internal/text"
	"gateloop/trace"
)

// limit bounds the time of the command.
var limit = 20 * time.Second

// Facts are what the command is told: as JSON on its standard input, and in variables.
type Facts struct {
	SchemaVersion int `json:"schemaVersion"`
	// Event is "asks" where a person has a question to answer, and else "ended".
	Event string `json:"event"`
	ID    string `json:"id"`
	// Outcome is the decision, or the status of a run that has none.
	Outcome string `json:"outcome"`
	// Message says it all in a line.
	Message  string `json:"message"`
	Task     string `json:"task"`
	Question string `json:"question"`
	// Said is the agent's last message. It is a claim, and no evidence.
	Said string `json:"said"`
	// Repo and Report are absolute paths.
	Repo   string `json:"repo"`
	Report string `json:"report"`
}

// Ended tells of a run that has ended in the repository at root. It does so after an interrupt too.
func Ended(ctx context.Context, root string, s *runstate.State, progress harness.Progress) {
	sum := &s.Summary
	question, why := "", sum.Error
	if sum.Status == record.Finished && sum.Decision != nil {
		if why = strings.Join(sum.Decision.Reasons, " "); sum.Decision.Action == gates.Review {
			question = cmp.Or(sum.Decision.Question, why)
		}
	}
	tell(ctx, root, s, question, why, progress)
}

// Asks tells of a question that a live run puts on its terminal.
func Asks(ctx context.Context, root string, s *runstate.State, question string, progress harness.Progress) {
	tell(ctx, root, s, question, question, progress)
}

func tell(ctx context.Context, root string, s *runstate.State, question, why string, progress harness.Progress) {
	argv, err := usersCommand(root, s)
	if err == nil && len(argv) > 0 {
		err = run(context.WithoutCancel(ctx), argv, factsOf(root, &s.Summary, question, why))
	}
	if err != nil {
		progress.Tell(harness.Note{Kind: harness.Warning, Iteration: s.Summary.Rounds(), Text: harness.Masked("notify: " + err.Error())})
	}
}

func factsOf(root string, sum *record.Summary, question, why string) Facts {
	const maxText, maxLine = 16 << 10, 300 // a variable holds 128 KiB at most
	mask := secret.NewMasker(append(os.Environ(), secret.Dotenv(root)...))
	safe := func(s string) string { return text.Clip(text.Printable(mask.String(s)), maxText) }
	f := Facts{
		SchemaVersion: trace.SchemaVersion, Event: "ended", ID: sum.TaskID, Outcome: sum.Outcome(),
		Task: safe(sum.Task), Question: safe(question), Said: safe(sum.Said()), Repo: root,
	}
	if question != "" {
		f.Event = "asks"
	}
	if sum.Artifacts.Report != "" {
		f.Report = filepath.Join(root, sum.Artifacts.Report)
	}
	f.Message = strings.TrimSpace(fmt.Sprintf("%s: %s. %s", f.ID, f.Outcome, text.Clip(text.Line(safe(why)), maxLine)))
	return f
}

func run(ctx context.Context, argv []string, f Facts) error {
	input, err := trace.Marshal(f)
	if err != nil {
		return err
	}
	env := []string{
		"GATELOOP_EVENT=" + f.Event, "GATELOOP_RUN_ID=" + f.ID, "GATELOOP_OUTCOME=" + f.Outcome, "GATELOOP_MESSAGE=" + f.Message,
		"GATELOOP_TASK=" + f.Task, "GATELOOP_QUESTION=" + f.Question, "GATELOOP_REPO=" + f.Repo, "GATELOOP_REPORT=" + f.Report,
	}
	_, err = proc.Output(ctx, proc.Spec{Argv: argv, Dir: f.Repo, Env: env, Stdin: bytes.NewReader(input), Stdout: io.Discard, Timeout: limit})
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("%s was stopped after %s", argv[0], limit)
	}
	return err
}

// usersCommand returns the command in the config as it is on this machine now, never the one that a record holds.
// It runs with all that the user may do, so it is refused where the change has written it or a file that it names.
func usersCommand(root string, s *runstate.State) ([]string, error) {
	cfg, err := config.Load(root)
	configFiles := config.Files
	if s.Flow != nil {
		if source, unknown := flow.Open(cmp.Or(s.Flow.Repo, root), s.Flow.ConfigFile); unknown == nil {
			cfg, err, configFiles = source.Config, nil, append([]string{s.Flow.ConfigFile}, configFiles...)
		}
	}
	switch {
	case err != nil && s.Config.Notify != "":
		return nil, fmt.Errorf("it was not run: %w", err)
	case cfg.Notify == "":
		return nil, nil
	}
	argv, err := proc.Split(cfg.Notify)
	if err != nil {
		return nil, err
	}
	files := slices.Clone(argv)
	if program, err := proc.LookPath(proc.Spec{Argv: argv, Dir: root}); err == nil {
		files = append(files, program)
	}
	if cfg.Notify != s.Config.Notify {
		files = append(files, configFiles...)
	}
	for _, name := range files {
		if writtenByChange(root, s, name) {
			return nil, fmt.Errorf("it was not run, since the change has written %s", name)
		}
	}
	return argv, nil
}

// writtenByChange reports whether the checkout's version of a file may be the agent's.
func writtenByChange(root string, s *runstate.State, name string) bool {
	sum, path := &s.Summary, fspath.From(root, name)
	info, err := os.Stat(path)
	if err != nil || info.IsDir() {
		return false
	}
	editsCheckout := s.InPlace() || len(s.Escapes) > 0
	delivered := len(record.ReadDeliveries(trace.NewStore(root).Record(sum.TaskID), sum.Tree)) > 0
	for _, place := range []string{path, fspath.Resolve(path)} {
		switch inside, err := filepath.Rel(root, place); {
		case err != nil || !filepath.IsLocal(inside):
		case (editsCheckout || delivered) && slices.Contains(sum.ChangedFiles, inside):
			return true
		case editsCheckout && info.ModTime().After(sum.StartedAt): // git may ignore it
			return true
		}
	}
	return false
}
