package agenttest

import "strings"

// Agent is a real agent CLI, as .ci/install-agents installs it, with the user's config that points it at the scripted model.
type Agent struct {
	// Name is its folder in the install.
	Name string
	// Executor is the name of its preset.
	Executor string

	env   []string
	files map[string]string // in the home folder
}

const (
	port     = "18080"
	modelURL = "http://127.0.0.1:" + port
	apiKey   = "key-for-the-scripted-model"
)

// Agents lists the CLIs that can run against the scripted model.
var Agents = []Agent{OpenCode1, OpenCode2, Codex, Claude, Gemini, MiMoCode}

// The agents. One Box cannot hold both OpenCodes.
var (
	OpenCode1 = openCode("opencode1", "opencode")
	OpenCode2 = openCode("opencode2", "opencode")
	MiMoCode  = openCode("mimocode", "mimocode")

	Codex = Agent{
		Name: "codex", Executor: "codex",
		env: []string{"MOCK_KEY=" + apiKey},
		files: map[string]string{".codex/config.toml": `
model = "mock-model"
model_provider = "mock"
check_for_update_on_startup = false
web_search = "disabled"
analytics.enabled = false
feedback.enabled = false
features = { plugins = false, remote_plugin = false, apps = false, api_key_model_discovery = false, daemon_updates = false }

[model_providers.mock]
name = "mock"
base_url = "` + modelURL + `/v1"
env_key = "MOCK_KEY"
wire_api = "responses"
`},
	}

	Claude = Agent{
		Name: "claude", Executor: "claude-code",
		env: []string{
			"ANTHROPIC_BASE_URL=" + modelURL, "ANTHROPIC_API_KEY=" + apiKey, "ANTHROPIC_MODEL=sonnet",
			"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "DISABLE_AUTOUPDATER=1", "DISABLE_TELEMETRY=1", "DISABLE_ERROR_REPORTING=1",
		},
	}

	Gemini = Agent{
		Name: "gemini", Executor: "gemini",
		env: []string{"GOOGLE_GEMINI_BASE_URL=" + modelURL, "GEMINI_API_KEY=" + apiKey},
		files: map[string]string{".gemini/settings.json": `{
			"model": {"name": "gemini-2.5-pro"},
			"security": {"auth": {"selectedType": "gemini-api-key"}},
			"telemetry": {"enabled": false},
			"privacy": {"usageStatisticsEnabled": false},
			"general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false}
		}`},
	}
)

// openCode serves OpenCode and its fork, which puts its own name where OpenCode's stands.
func openCode(name, executor string) Agent {
	disable := strings.ToUpper(executor) + "_DISABLE_"
	return Agent{
		Name: name, Executor: executor,
		env: []string{
			"MOCK_KEY=" + apiKey, "npm_config_offline=true",
			disable + "MODELS_FETCH=1", disable + "LSP_DOWNLOAD=1", disable + "DEFAULT_PLUGINS=1",
		},
		files: map[string]string{".config/" + executor + "/" + executor + ".json": `{
			"autoupdate": false, "share": "disabled", "model": "mock/m1", "enabled_providers": ["mock"],
			"provider": {"mock": {
				"npm": "@ai-sdk/openai-compatible",
				"options": {"baseURL": "` + modelURL + `/v1", "apiKey": "{env:MOCK_KEY}"},
				"models": {"m1": {"limit": {"context": 400000, "output": 8000}, "cost": {"input": 3, "output": 15, "cache_read": 0.3}}}
			}}
		}`},
	}
}
