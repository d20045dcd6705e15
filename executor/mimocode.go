package executor

import "cmp"

// From MiMoCode's documentation and source; never run.
var mimoCode = preset{
	name:     "mimocode",
	programs: []string{"mimo", "mimocode"},
	install:  "install it with `npm install -g @mimo-ai/cli`",
	login:    "run `mimo` once to sign in, or set your provider's API key",
	tokens:   true,
	cost:     true,
	state: func(c *call) []string {
		if home := c.getenv("MIMOCODE_HOME"); home != "" {
			return []string{home}
		}
		return c.xdgFolders("mimocode")
	},
	sessions: func(c *call) []string {
		return []string{cmp.Or(c.getenv("MIMOCODE_HOME"), c.xdgFolders("mimocode")[0])}
	},
	account: openCodeAccount("mimocode"),
	env: func(c *call) []string {
		return append(folderRules(c, "MIMOCODE_CONFIG_CONTENT"),
			"MIMOCODE_DISABLE_AUTOUPDATE=1", "MIMOCODE_ENABLE_ANALYSIS="+cmp.Or(c.getenv("MIMOCODE_ENABLE_ANALYSIS"), "false"))
	},
	prepare:  keepConfig("mimocode"),
	ownFiles: pluginFiles("mimocode"),
	rules:    openCodeRules("mimocode"),
	args: func(c *call) []string {
		return append([]string{"run", "--format", "json"}, flags("--dir", c.Dir, "--model", c.Model, "--agent", c.Agent, "--session", c.Session)...)
	},
}
