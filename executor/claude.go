package executor

import (
	"runtime"
	"slices"
	"strconv"
)

var claudeCode = preset{
	name:     "claude-code",
	programs: []string{"claude"},
	install:  "install it with `npm install -g @anthropic-ai/claude-code`",
	login:    "run `claude auth login`, or set ANTHROPIC_API_KEY",
	tokens:   true,
	cost:     true,
	state:    func(c *call) []string { return []string{c.folder("CLAUDE_CONFIG_DIR", ".claude")} },
	sessions: func(c *call) []string { return inFolder(c.folder("CLAUDE_CONFIG_DIR", ".claude"), "projects") },
	forgets:  true,
	rules: slices.Concat(
		[]string{"CLAUDE.md", "CLAUDE.local.md", ".mcp.json"},
		inFolder(".claude", "*.md", "settings.json", "settings.local.json", "{rules,skills,commands,agents,output-styles,hooks}/**"),
	),
	account: func(c *call) account {
		dir := c.folder("CLAUDE_CONFIG_DIR", ".claude")
		return account{
			logins:   append(inFolder(dir, ".credentials.json", ".claude.json*", "backups"), inFolder(c.getenv("HOME"), ".claude.json*")...),
			settings: inFolder(dir, "settings.json"),
			project:  []string{".claude/settings.json", ".claude/settings.local.json"},
			switches: "CLAUDE_CODE_USE_", keyring: runtime.GOOS == "darwin",
		}
	},
	args: func(c *call) []string {
		// It tells its cost only at the end, so it has to keep that budget itself.
		budget := ""
		if c.MaxCostUSD > 0 {
			budget = strconv.FormatFloat(c.MaxCostUSD, 'f', -1, 64)
		}
		return slices.Concat([]string{
			"-p", "--output-format", "stream-json", "--verbose", "--permission-mode", "dontAsk",
			"--tools", "Read,Edit,Write,Glob,Grep,Bash,Skill", "--allowedTools", "Edit(./**),Bash,Skill",
		}, c.forgetting("--no-session-persistence"),
			flags("--add-dir", c.RunDir, "--model", c.Model, "--agent", c.Agent, "--resume", c.Session, "--max-budget-usd", budget))
	},
}
