package executor

import "gateloop/internal/environ"

// OnPath names the agent CLIs that are on the PATH of this process, with env laid over it. It starts none of them.
func OnPath(env environ.Changes) (names []string) {
	for _, p := range presets {
		if p.find(env) != "" {
			names = append(names, p.name)
		}
	}
	return names
}
