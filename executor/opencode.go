package executor

import (
	"cmp"
	"slices"
	"strings"
)

var openCode = preset{
	name:      "opencode",
	programs:  []string{"opencode"},
	install:   "install it with `npm install -g opencode-ai`",
	login:     "run `opencode auth login`, or set your provider's API key",
	tokens:    true,
	cost:      true,
	versioned: true,
	args:      openCodeArgs,
	state:     func(c *call) []string { return c.xdgFolders("opencode") },
	sessions:  func(c *call) []string { return c.xdgFolders("opencode")[:1] },
	account:   func(c *call) account { return openCodeAccount(c, "opencode", c.xdgFolders("opencode")) },
	env: func(c *call) []string {
		return append(folderRules(c, "OPENCODE_CONFIG_CONTENT"), "OPENCODE_DISABLE_AUTOUPDATE=1")
	},
	prepare:  keepConfig("opencode"),
	ownFiles: pluginFiles("opencode"),
	rules:    openCodeRules("opencode"),
	retryLog: `error.error="AI_APICallError`,
}

// openCodeRules serves OpenCode and its fork. They read Claude Code's instructions and skills too.
func openCodeRules(name string) []string {
	return append(
		inFolder("."+name, "*.md", name+".json{,c}", "{agent,command,mode,skill,plugin,tool}{,s}/**"),
		"AGENTS.md", "CLAUDE.md", name+".json{,c}", sharedSkills, ".claude/skills/**",
	)
}

// openCodeAccount serves OpenCode and its fork. folders are in the order of [call.xdgFolders].
func openCodeAccount(c *call, name string, folders []string) account {
	data, state, config := folders[0], folders[1], folders[3]
	variable, files := strings.ToUpper(name)+"_CONFIG", []string{name + ".json", name + ".jsonc"}
	return account{
		logins: inFolder(data, "auth.json", "mcp-auth.json", name+"*.db*"),
		settings: slices.Concat(inFolder(config, files...), inFolder(config, "config.json"), inFolder(state, "model.json"),
			inFolder(c.getenv(variable+"_DIR"), files...), []string{c.getenv(variable)}),
		project:  slices.Concat(files, inFolder("."+name, files...)),
		switches: variable,
	}
}

// OpenCodeDefaults are settings for every `opencode run`. Other CLIs do not see them.
type OpenCodeDefaults struct {
	Model   string `json:"model,omitempty"`
	Agent   string `json:"agent,omitempty"`
	Variant string `json:"variant,omitempty"`
	// Pure runs without external plugins. Nil leaves it to the layer below.
	Pure      *bool    `json:"pure,omitempty"`
	LogLevel  string   `json:"log_level,omitempty"`
	ExtraArgs []string `json:"extra_args,omitempty"`
}

// Merge returns d with what over sets in its place. ExtraArgs are appended.
func (d OpenCodeDefaults) Merge(over OpenCodeDefaults) OpenCodeDefaults {
	return OpenCodeDefaults{
		Model:     cmp.Or(over.Model, d.Model),
		Agent:     cmp.Or(over.Agent, d.Agent),
		Variant:   cmp.Or(over.Variant, d.Variant),
		Pure:      cmp.Or(over.Pure, d.Pure),
		LogLevel:  cmp.Or(over.LogLevel, d.LogLevel),
		ExtraArgs: slices.Concat(d.ExtraArgs, over.ExtraArgs),
	}
}

func openCodeArgs(c *call) []string {
	d := c.OpenCode.Merge(OpenCodeDefaults{Model: c.Model, Agent: c.Agent})
	// A title saves the request that would make one up.
	args := append([]string{"run", "--format", "json"}, flags("--title", c.RunID, "--session", c.Session, "--agent", d.Agent)...)
	if c.major >= 2 {
		if d.Model != "" && d.Variant != "" && !strings.Contains(d.Model, "#") {
			d.Model += "#" + d.Variant
		}
		// Without --standalone, a shared background service does the work, out of reach of our limits.
		return slices.Concat(args, []string{"--standalone"}, flags("--model", d.Model, "--log-level", strings.ToLower(d.LogLevel)), d.ExtraArgs)
	}
	if d.Pure != nil && *d.Pure {
		args = append(args, "--pure")
	}
	if d.LogLevel == "" { // only its log shows that it is sitting out a rate limit
		args, d.LogLevel = append(args, "--print-logs"), "ERROR"
	}
	return slices.Concat(args, flags("--dir", c.Dir, "--model", d.Model, "--variant", d.Variant, "--log-level", strings.ToUpper(d.LogLevel)), d.ExtraArgs)
}
