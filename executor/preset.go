package executor

import (
	"cmp"
	"path/filepath"
	"slices"
	"time"

	"gateloop/executor/credentials"
	"gateloop/executor/stream"
	"gateloop/internal/environ"
)

// presets lists the agent CLIs. Each has a file of its own.
var presets = []*preset{&openCode, &codex, &claudeCode, &gemini, &cursor, &mimoCode}

// A preset is what Gateloop knows of one agent CLI.
type preset struct {
	name string
	// programs are the names that it is installed under, the usual one first.
	programs []string
	// install and login are remedies, for errors.
	install, login string
	// tokens and cost say what its events report.
	tokens, cost bool
	// versioned says that args needs the major version.
	versioned bool

	// args returns what follows the program. The prompt goes to standard input.
	args func(c *call) []string
	// state returns the folders that it must be able to write.
	state func(c *call) []string
	// sessions returns the folders in which it keeps conversations.
	sessions func(c *call) []string
	// account says where its login is.
	account func(c *call) account

	// The rest is optional.

	// forgets says that args heeds Request.Forget.
	forgets bool
	// env returns variables to set.
	env func(c *call) []string
	// prepare runs before the CLI, and its result after it.
	prepare func(c *call) (finish func(), err error)
	// ownFiles are globs for what it writes into a project for itself.
	ownFiles []string
	// rules are globs, from any folder of a project, for the instructions, skills and settings that it reads there.
	rules []string
	// exitKinds says what exit codes mean, where its events do not.
	exitKinds map[int]stream.Kind
	// retryLog marks the lines of standard error that tell of a request which it retries with no event.
	retryLog string
}

// A call is one run of a CLI, as a preset sees it.
type call struct {
	Request
	Options
	major int
	grace time.Duration
	// confined says that Gateloop's confinement is in force.
	confined bool
	// command is the user's own, if that replaces the preset's argv.
	command command
	// refused has the withheld files that the agent's tools were refused.
	refused credentials.Set
}

// getenv returns a variable as the CLI will see it.
func (c *call) getenv(name string) string { return environ.Changes(c.Request.Env).Get(name) }

// folder returns the value of a variable or, if that is empty, a folder in the user's home.
func (c *call) folder(variable, inHome string) string {
	return cmp.Or(c.getenv(variable), filepath.Join(c.getenv("HOME"), inHome))
}

// xdgFolders returns a program's folders for data, state, cache and config.
func (c *call) xdgFolders(name string) []string {
	return []string{
		filepath.Join(c.folder("XDG_DATA_HOME", ".local/share"), name),
		filepath.Join(c.folder("XDG_STATE_HOME", ".local/state"), name),
		filepath.Join(c.folder("XDG_CACHE_HOME", ".cache"), name),
		filepath.Join(c.folder("XDG_CONFIG_HOME", ".config"), name),
	}
}

// flags returns those of the given flag and value pairs that have a value.
func flags(pairs ...string) (args []string) {
	for pair := range slices.Chunk(pairs, 2) {
		if pair[1] != "" {
			args = append(args, pair...)
		}
	}
	return args
}

// Names lists the values that Options.Name takes.
func Names() (names []string) {
	for _, p := range presets {
		names = append(names, p.name)
	}
	return append(names, mockName)
}

// presetNamed also takes a program's name, such as "claude". It returns nil if there is no such preset.
func presetNamed(name string) *preset {
	if i := slices.IndexFunc(presets, func(p *preset) bool { return p.name == name }); i >= 0 {
		return presets[i]
	}
	return presetRunning(name)
}

func presetRunning(program string) *preset {
	for _, p := range presets {
		if slices.Contains(p.programs, program) {
			return p
		}
	}
	return nil
}

// find returns the path of the preset's program, or "".
func (p *preset) find(env environ.Changes) string {
	for _, name := range p.programs {
		if path, err := (Options{Env: env}).findProgram(name); err == nil {
			return path
		}
	}
	return ""
}
