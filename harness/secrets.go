package harness

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gateloop/executor/proc"
	"gateloop/harness/config"
	"gateloop/harness/flow"
	"gateloop/internal/secret"
	"gateloop/trace"
	"gateloop/workflows"
)

// environ is [config.Config.Environ] with the credentials in a workflow's commands too.
func (s *State) environ() []string {
	environ := s.Config.Environ()
	if s.Flow != nil {
		for _, c := range s.workflowCommands() {
			environ = append(environ, secret.Assignments(c.text)...)
		}
	}
	return environ
}

// masker knows the secrets of the .env files in the checkout at root too.
func (s *State) masker(root string) *secret.Masker {
	return secret.NewMasker(append(s.environ(), secret.Dotenv(root)...))
}

// rewritten returns s with change made to the JSON of each part that may hold a secret.
// The rest is masked already, or is hashes, which a rule could take for keys.
func (s State) rewritten(change func([]byte) []byte) (State, error) {
	c := &s.Config
	err := errors.Join(
		rewrite(&c.ExecutorCommand, change), rewrite(&c.Checks, change), rewrite(&c.PathChecks, change), rewrite(&c.Setup, change),
		rewrite(&c.InitScript, change), rewrite(&c.OpenCodeDefaults, change), rewrite(&c.Model, change), rewrite(&c.Agent, change),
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
			file := flow.Path(s.StartDir, s.Workflow.File)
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
	return commands
}

func (s *State) initCommand() command {
	return command{s.InitScript(), `--init-script, or "init_script" in the config or the workflow`}
}

func (s *State) workflowCommands() []command {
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

// canRun is CanJudge for all that a run starts.
func (s *State) canRun() error {
	commands := append(s.judgeCommands(), command{s.Config.ExecutorCommand, `--executor-command, or "executor_command" in the config`},
		command{s.Config.Model, `--model, or "model" in the config`}, command{s.Config.Agent, `--agent, or "agent" in the config`})
	if s.Flow != nil {
		commands = append(commands, s.workflowCommands()...)
	}
	return needSecrets(commands)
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

// masked returns names, such as those of files, as a report may list them.
func (r *run) masked(names []string) []string {
	names = slices.Clone(names)
	for i, name := range names {
		names[i] = r.mask.String(name)
	}
	return names
}

// maskFileNames renames what an agent has named after a secret in its folder of the record.
func (r *run) maskFileNames() {
	var paths []string
	_ = filepath.WalkDir(r.record.Iteration(r.state.iteration()), func(path string, _ fs.DirEntry, _ error) error {
		paths = append(paths, path)
		return nil
	})
	for i, path := range slices.Backward(paths[1:]) {
		if dir, name := filepath.Split(path); r.mask.String(name) != name {
			_ = os.Rename(path, fmt.Sprint(dir, i, "-", r.mask.String(name)))
		}
	}
}

// CheckChosenID refuses an id that the user chose, if it cannot be one or holds a secret: it names files, and is shown everywhere.
func CheckChosenID(id, task string) error {
	if !strings.HasPrefix(id, TaskID(task)) && secret.NewMasker(os.Environ()).String(id) != id {
		return errors.New("the run's id holds a secret, and would be in the names of its files; give it another")
	}
	return trace.CheckID(id)
}
