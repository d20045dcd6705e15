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

// Run runs git in dir, under the user's config but without their hooks, and returns its output.
func Run(ctx context.Context, dir string, args ...string) ([]byte, error) {
	return RunWith(ctx, dir, nil, nil, args...)
}

// RunWith is Run with more variables, and with an input unless that is nil.
func RunWith(ctx context.Context, dir string, env []string, stdin []byte, args ...string) ([]byte, error) {
	argv := append([]string{"git", "-c", "core.fsmonitor=false", "-c", "maintenance.auto=false", "-c", "core.hooksPath=" + os.DevNull}, args...)
	spec := proc.Spec{Argv: argv, Dir: dir, Env: slices.Concat(SteadyEnv, env)}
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
