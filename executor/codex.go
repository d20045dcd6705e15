package executor

import (
	"errors"
	"slices"
	"strings"

	"gateloop/executor/credentials"
)

var codex = preset{
	name:     "codex",
	programs: []string{"codex"},
	install:  "install it with `npm install -g @openai/codex`",
	login:    "run `codex login`, or set CODEX_API_KEY",
	tokens:   true,
	state:    func(c *call) []string { return []string{c.folder("CODEX_HOME", ".codex")} },
	sessions: func(c *call) []string { return inFolder(c.folder("CODEX_HOME", ".codex"), "sessions") },
	forgets:  true,
	rules: slices.Concat(
		[]string{"AGENTS.md", "AGENTS.override.md", sharedSkills},
		inFolder(".codex", "config.toml", "hooks.json", "{rules,skills,agents,hooks}/**"),
	),
	account: func(c *call) account {
		dir := c.folder("CODEX_HOME", ".codex")
		settings := inFolder(dir, "config.toml")
		if c.Agent != "" {
			settings = inFolder(dir, "config.toml", c.Agent+".config.toml")
		}
		return account{
			logins: inFolder(dir, "auth.json", ".credentials.json", ".env", "secrets", "shell_snapshots"), settings: settings,
			keyring: strings.Contains(credentials.ReadSettings(settings[0]), "credentials_store"),
		}
	},
	prepare: func(c *call) (func(), error) {
		if c.confined && (c.command.uses("workspace-write") || c.command.uses("--full-auto")) {
			return nil, errors.New("its sandbox does not start inside Gateloop's confinement; give it --sandbox danger-full-access, or use --executor codex")
		}
		return func() {}, nil
	},
	args: func(c *call) []string {
		// Codex's sandbox does not start inside ours: every command fails, and yet the turn completes.
		sandbox := []string{"--sandbox", "danger-full-access"}
		if !c.confined {
			sandbox[1] = "workspace-write"
			if c.Confine != nil {
				for _, dir := range c.Confine.Write {
					sandbox = append(sandbox, "--add-dir", dir)
				}
			}
		}
		return slices.Concat(
			[]string{"exec", "--json", "--skip-git-repo-check"}, sandbox, c.forgetting("--ephemeral"),
			flags("--cd", c.Dir, "--model", c.Model, "--profile", c.Agent, "resume", c.Session),
			[]string{"-"})
	},
}
