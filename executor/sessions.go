package executor

import (
	"os"
	"slices"

	"gateloop/executor/proc"
)

// This file keeps an author and an examiner from reading each other's conversations.

// CLIs names the agent CLIs that a call may start.
func (e *Executor) CLIs() (names []string) {
	for _, p := range e.clis {
		names = append(names, p.name)
	}
	return names
}

// CanForget reports whether Request.Forget is honoured.
func (e *Executor) CanForget() bool {
	return e.preset != nil && e.preset.forgets && proc.GuardsModes() // its sessions lie in a folder that it may write
}

// hideSessions keeps from a call the sessions that it must not know.
func (e *Executor) hideSessions(c *call) {
	if c.Forget = c.Forget && e.CanForget(); !c.Apart || !c.confined {
		return
	}
	for _, p := range presets {
		if slices.Contains(e.clis, p) && !c.Forget {
			continue
		}
		for _, dir := range p.sessions(c) {
			if p.find(c.Options.Env) != "" {
				_ = os.MkdirAll(dir, 0o700) // only what exists can be hidden, and the CLI may be about to make it
			}
			c.Confine = c.Confine.Hiding(dir)
		}
	}
}

// forgetting returns the flag with which a CLI keeps no session, if the call asks for that.
func (c *call) forgetting(flag string) []string {
	if !c.Forget {
		return nil
	}
	return []string{flag}
}
