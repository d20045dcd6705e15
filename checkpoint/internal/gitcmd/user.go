package gitcmd

import (
	"context"
	"os"

	"gateloop/executor/proc"
)

// AsUser runs git as the user would in spec.Dir: with their hooks, their logins and their terminal. spec.Argv is set here.
func AsUser(ctx context.Context, spec proc.Spec, args ...string) ([]byte, error) {
	spec.Argv, spec.Attended = append([]string{"git"}, args...), true
	for _, name := range []string{"GIT_CONFIG_COUNT", "GIT_CONFIG_PARAMETERS"} { // which children do not inherit
		if value := os.Getenv(name); value != "" {
			spec.Env = append(spec.Env, name+"="+value)
		}
	}
	return proc.Output(ctx, spec)
}
