package runstate

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"gateloop/executor/proc"
	"gateloop/harness/config"
	"gateloop/harness/flow"
	"gateloop/internal/fspath"
	"gateloop/internal/secret"
	"gateloop/trace"
	"gateloop/workflows"
)

// environ is [config.Config.Environ] with what the init_script sets, and the credentials in a workflow's commands.
func (s *State) environ() []string {
	list := append(s.Config.Environ(), s.Env...)
	for _, c := range s.workflowCommands() {
		list = append(list, secret.Assignments(c.text)...)
	}
	return list
}

// Masker knows the secrets of the run, of the .env files in the checkout at root, and of the variables in more.
func (s *State) Masker(root string, more ...string) *secret.Masker {
	return secret.NewMasker(slices.Concat(s.environ(), secret.Dotenv(root), more))
}

// rewritten returns s with change made to the JSON of each part that may hold a secret.
// The rest is masked already, or is hashes, which a rule could take for keys.
func (s State) rewritten(change func([]byte) []byte) (State, error) {
	c := &s.Config
	err := errors.Join(
		rewrite(&c.ExecutorCommand, change), rewrite(&c.Checks, change), rewrite(&c.PathChecks, change), rewrite(&c.Setup, change),
		rewrite(&c.InitScript, change), rewrite(&c.OpenCodeDefaults, change), rewrite(&c.Model, change), rewrite(&c.Agent, change),
		rewrite(&c.ExamOptions, change), rewrite(&c.Notify, change), rewrite(&c.Linters, change),
		rewrite(&s.Workflow, change), rewrite(&s.Flow, change), rewrite(&s.Cursor, change), rewrite(&s.Escapes, change), rewrite(&s.LeftOut, change),
	)
	return s, err
}

// rewrite replaces *v, and changes nothing that it shares with others.
func rewrite[T any](v *T, change func([]byte) []byte) error {
	data, err := trace.Marshal(*v)
	if err != nil {
		return err
	}
	if changed := change(data); !bytes.Equal(changed, data) {
		var fresh T
		if err := json.Unmarshal(changed, &fresh); err != nil {
			return fmt.Errorf("mask the run's state: %w", err)
		}
		*v = fresh
	}
	return nil
}

// Reveal puts back the secrets that state.json has masked, where it finds them: in the environment, in the config and the
// workflow as they are now in the repository at root, and in the strings of given. A state from elsewhere is not trusted.
func (s *State) Reveal(root string, trusted bool, given ...any) (err error) {
	hidden := false
	_, _ = s.rewritten(func(data []byte) []byte {
		hidden = hidden || bytes.Contains(data, []byte(secret.Mask+"("))
		return data
	})
	if !hidden {
		return nil
	}
	cfg, _ := config.Load(root) // one that cannot be read has no secrets to give
	given = append(given, cfg)
	if s.Flow != nil && s.Workflow != nil && trusted {
		if source, err := flow.Open(cmp.Or(s.Flow.Repo, root), s.Flow.ConfigFile); err == nil {
			file := fspath.Typed(s.StartDir, s.Workflow.File)
			if _, err := os.Stat(file); err != nil {
				file = s.Workflow.Name
			}
			w, _ := source.Load(file)
			given = append(given, source.Config, w)
		}
	}
	data, err := json.Marshal(given)
	if err != nil {
		return err
	}
	sources := secret.Sources{Trusted: trusted}
	sources.Add(data)
	for range 2 { // a secret that one command gives away may be in an earlier one too
		if *s, err = s.rewritten(sources.Reveal); err != nil {
			break
		}
	}
	return err
}

// command is a text that is run, with the flag or the file that gave it.
type command struct{ text, source string }

func (s *State) judgeCommands() []command {
	commands := []command{{s.Config.Setup, `"setup" in the config`}}
	for _, c := range s.Config.Checks {
		commands = append(commands, command{c.Command, `--check, or "checks" in the config`})
	}
	for _, c := range s.Config.PathChecks {
		commands = append(commands, command{c.Command, `"path_checks" in the config`})
	}
	for _, c := range s.Config.Linters {
		commands = append(commands, command{c.Command, `"linters" in the config`})
	}
	return commands
}

func (s *State) initCommand() command {
	return command{s.InitScript(), `--init-script, or "init_script" in the config or the workflow`}
}

func (s *State) workflowCommands() []command {
	if s.Flow == nil {
		return nil
	}
	commands := []command{s.initCommand()}
	for step, layers := range s.Workflow.Leaves() {
		commands = append(commands, command{proc.Join(step.Script), "the workflow's file"})
		for _, layer := range append(layers, s.Flow.Flags, workflows.Settings{OpenCode: s.Config.OpenCodeDefaults}) {
			options, _ := json.Marshal(layer.OpenCode) // these types always encode
			commands = append(commands, command{layer.InitScript, "the workflow's file"}, command{string(options), "the options for OpenCode"})
		}
	}
	return commands
}

// CanJudge returns an error that says what is needed, if a command of the gate still has a secret masked.
func (s *State) CanJudge() error { return needSecrets(s.judgeCommands()) }

// CanRun is CanJudge for all that a run starts.
func (s *State) CanRun() error {
	return needSecrets(slices.Concat(s.judgeCommands(), []command{
		{s.Config.ExecutorCommand, `--executor-command, or "executor_command" in the config`},
		{s.Config.ExaminerCommand, `--examiner-command, or "examiner_command" in the config`},
		{s.Config.Model, `--model, or "model" in the config`},
		{s.Config.Agent, `--agent, or "agent" in the config`},
	}, s.workflowCommands()))
}

func needSecrets(commands []command) error {
	var needs []string
	for _, c := range commands {
		if masked, variables, found := secret.Hidden(c.text); found {
			set := cmp.Or(strings.Join(variables, " and "), "GATELOOP_SECRET")
			need := fmt.Sprintf("the record does not keep the secret in `%s`: set %s to it, or give the command again by %s", masked, set, c.source)
			if !slices.Contains(needs, need) {
				needs = append(needs, need)
			}
		}
	}
	if len(needs) == 0 {
		return nil
	}
	return errors.New(strings.Join(needs, "\n"))
}
