package executor

import "path/filepath"

// From Cursor's documentation; never run.
var cursor = preset{
	name: "cursor",
	// Its installer also adds "agent", which is too common a name to be taken for it.
	programs: []string{"cursor-agent"},
	install:  "see https://cursor.com/cli",
	login:    "run `cursor-agent login`, or set CURSOR_API_KEY",
	state: func(c *call) []string {
		return []string{c.folder("CURSOR_CONFIG_DIR", ".cursor"), filepath.Join(c.folder("XDG_CONFIG_HOME", ".config"), "cursor")}
	},
	sessions: func(c *call) []string {
		config := filepath.Join(c.folder("XDG_CONFIG_HOME", ".config"), "cursor")
		return append(inFolder(c.folder("CURSOR_CONFIG_DIR", ".cursor"), "projects", "chats"), filepath.Join(config, "chats"))
	},
	rules: append(
		inFolder(".cursor", "cli.json", "mcp.json", "hooks.json", "{rules,skills,commands,agents,hooks}/**"),
		"AGENTS.md", "CLAUDE.md", ".cursorrules", ".cursorignore", sharedSkills, ".{claude,codex}/skills/**",
	),
	account: func(c *call) account {
		dir := c.folder("CURSOR_CONFIG_DIR", ".cursor")
		logins := append(inFolder(dir, "auth.json"), filepath.Join(c.folder("XDG_CONFIG_HOME", ".config"), "cursor", "auth.json"))
		return account{logins: logins, settings: inFolder(dir, "mcp.json"), keyring: true}
	},
	args: func(c *call) []string {
		return append([]string{"-p", "--output-format", "stream-json", "--force", "--trust"},
			flags("--workspace", c.Dir, "--model", c.Model, "--resume", c.Session)...)
	},
}
