package executor

import (
	"os"
	"path/filepath"
	"strings"

	"gateloop/executor/stream"
	"gateloop/trace"
)

var gemini = preset{
	name:     "gemini",
	programs: []string{"gemini"},
	install:  "install it with `npm install -g @google/gemini-cli`",
	login:    "run `gemini` once to sign in, or set GEMINI_API_KEY",
	tokens:   true,
	state:    func(c *call) []string { return []string{geminiHome(c)} },
	sessions: func(c *call) []string { return inFolder(geminiHome(c), "tmp", "history") },
	rules: append(
		inFolder(".gemini", "*.md", "settings.json", "{skills,commands,agents,policies,hooks}/**"),
		"GEMINI.md", "AGENTS.md", ".geminiignore", sharedSkills,
	),
	account: func(c *call) account {
		return account{
			logins:   inFolder(geminiHome(c), "oauth_creds.json", "gemini-credentials.json", "mcp-oauth-tokens*"),
			settings: inFolder(geminiHome(c), "settings.json", ".env"),
			project:  []string{".gemini/settings.json", ".gemini/.env"},
			switches: "GOOGLE_GENAI_USE_", keyring: true,
		}
	},
	// 41 is its own code for a missing login; the others are HTTP statuses modulo 256.
	exitKinds: map[int]stream.Kind{41: stream.Auth, 401 % 256: stream.Auth, 403 % 256: stream.Auth, 429 % 256: stream.RateLimit},
	prepare: func(c *call) (func(), error) {
		return func() { _ = os.Remove(geminiPolicyFile(c)) }, trace.WriteFile(geminiPolicyFile(c), []byte(geminiPolicy))
	},
	args: func(c *call) []string {
		return append([]string{
			"--output-format", "stream-json", "--skip-trust", "--approval-mode", "auto_edit",
			// Naming any policy turns off the user's own, unless they are named too.
			"--policy", withoutComma(c, geminiPolicyFile(c)), "--policy", filepath.Join(geminiHome(c), "policies"),
			"--include-directories", withoutComma(c, c.RunDir),
		}, flags("--model", c.Model, "--resume", c.Session)...)
	},
}

// geminiPolicy allows the shell, as the other CLIs have it. Its low priority lets the user's own rules win.
const geminiPolicy = `[[rule]]
toolName = "run_shell_command"
decision = "allow"
priority = 0
allowRedirection = true
allowCommandSubstitution = true
`

func geminiHome(c *call) string { return filepath.Join(c.folder("GEMINI_CLI_HOME", ""), ".gemini") }

func geminiPolicyFile(c *call) string { return filepath.Join(c.RunDir, "gemini-policy.toml") }

// withoutComma drops a comma in the repository's own path, at which Gemini would split a flag's value.
func withoutComma(c *call, path string) string {
	if rel, err := filepath.Rel(c.Dir, path); err == nil && strings.Contains(path, ",") {
		return rel
	}
	return path
}
