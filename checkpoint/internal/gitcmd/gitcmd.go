// Package gitcmd runs git in a repository of the user's, and reads and writes git's lists.
package gitcmd

import (
	"bytes"
	"context"
	"os"
	"slices"
	"strings"

	"gateloop/executor/proc"
)

// The author of the commits that no person made.
const (
	OwnName     = "Gateloop"
	OwnMail     = "gateloop@localhost"
	OwnIdentity = OwnName + " <" + OwnMail + ">"
)

// SteadyEnv undoes the inherited variables that would change what git prints,
// or make it wait for a person or write what it only had to read.
var SteadyEnv = []string{
	"LC_ALL=C", "GIT_TERMINAL_PROMPT=0", "GIT_OPTIONAL_LOCKS=0", "GIT_DIFF_OPTS=",
	"GIT_LITERAL_PATHSPECS=0", "GIT_GLOB_PATHSPECS=0", "GIT_NOGLOB_PATHSPECS=0", "GIT_ICASE_PATHSPECS=0",
}

// firesHooks has those of our commands that change a ref. Since git 2.54 they run the hooks in the config, whatever core.hooksPath says.
var firesHooks = []string{"update-ref", "fast-import", "fetch", "push"}

// off names a variable that holds "false".
const off = "GATELOOP_HOOK_ENABLED"

// ConfiguredHooks returns the hooks that git's config defines, by name, with their events.
func ConfiguredHooks(ctx context.Context, dir string, env []string) map[string][]string {
	out, _ := RunWith(ctx, dir, env, nil, "config", "-z", "--get-regexp", `^hook\..*\.event$`) // it fails if there are none
	hooks := map[string][]string{}
	for _, record := range Records(out) {
		key, event, _ := strings.Cut(record, "\n")
		name := strings.TrimSuffix(strings.TrimPrefix(key, "hook."), ".event")
		hooks[name] = append(hooks[name], event)
	}
	return hooks
}

// Run runs git in dir, under the user's config but without their hooks, and returns its output.
func Run(ctx context.Context, dir string, args ...string) ([]byte, error) {
	return RunWith(ctx, dir, nil, nil, args...)
}

// RunWith is Run with more variables, and with an input unless that is nil.
func RunWith(ctx context.Context, dir string, env []string, stdin []byte, args ...string) ([]byte, error) {
	argv := []string{"git", "-c", "core.fsmonitor=false", "-c", "maintenance.auto=false", "-c", "core.hooksPath=" + os.DevNull}
	if slices.ContainsFunc(args, func(arg string) bool { return slices.Contains(firesHooks, arg) }) {
		for name := range ConfiguredHooks(ctx, dir, env) {
			argv = append(argv, "--config-env=hook."+name+".enabled="+off) // unlike -c, it takes a name with "=" in it
		}
		env = append(slices.Clip(env), off+"=false")
	}
	spec := proc.Spec{Argv: append(argv, args...), Dir: dir, Env: slices.Concat(SteadyEnv, env)}
	// Children do not inherit it, but it is the user's config too: containers set safe.directory this way.
	if count := os.Getenv("GIT_CONFIG_COUNT"); count != "" {
		spec.Env = append(spec.Env, "GIT_CONFIG_COUNT="+count)
	}
	if stdin != nil {
		spec.Stdin = bytes.NewReader(stdin)
	}
	return proc.Output(ctx, spec)
}

// Quote quotes s the way git reads it in config values and lists of alternates.
func Quote(s string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(s) + `"`
}

// Records splits the output of a command run with -z.
func Records(out []byte) []string {
	if len(out) == 0 {
		return nil
	}
	return strings.Split(strings.TrimSuffix(string(out), "\x00"), "\x00")
}

// Terminated joins items, each followed by end, as a command's input.
func Terminated[S ~string](items []S, end byte) []byte {
	out := []byte{}
	for _, item := range items {
		out = append(append(out, item...), end)
	}
	return out
}
