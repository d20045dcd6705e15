package initfiles

import (
	"fmt"
	"os"
	"path/filepath"
	"time"
)

// HookTimeout is how long the agents are told to wait for the hook, and for a tool of the MCP server.
const HookTimeout = 30 * time.Minute

// Host is an agent that can call Gateloop.
type Host struct {
	Name  string
	Files []hostFile
	Next  string
}

// hostFile is a config file of a host.
type hostFile struct {
	// names are those that it may have: the first that exists is edited, and else the last is made.
	names []string
	// Edit returns the content with Gateloop in it. passEnv is the config's "pass_env".
	Edit func(name string, data []byte, passEnv []string) ([]byte, error)
}

// NameIn returns the name that the file has, or is to get, in the repository at root.
func (f hostFile) NameIn(root string) (name string) {
	for _, name = range f.names {
		if _, err := os.Lstat(filepath.Join(root, name)); err == nil {
			break
		}
	}
	return name
}

// HostNames lists the agents that `init --for` knows.
func HostNames() (names []string) {
	for _, h := range Hosts {
		names = append(names, h.Name)
	}
	return names
}

const (
	serverName = "gateloop"
	// launch starts the server, in the words of all hosts but OpenCode and Codex.
	launch = `"command": "gateloop", "args": ["mcp"]`
)

// Hosts are the agents that can call Gateloop.
var Hosts = []Host{
	{
		Name: "claude-code",
		Next: "Start Claude Code in the repository, and approve the server when it asks.",
		Files: []hostFile{
			jsonFile(func(d *document) { d.set(`{`+launch+`}`, "mcpServers", serverName) }, ".mcp.json"),
			jsonFile(func(d *document) { d.groupHooks(time.Second, "UserPromptSubmit", "Stop") }, ".claude/settings.json"),
		},
	},
	{
		Name: "codex",
		Next: "Start Codex in the repository, trust the folder, and trust both hooks under /hooks: until then it skips them without a word.",
		Files: []hostFile{
			{[]string{".codex/config.toml"}, addCodexServer},
			jsonFile(func(d *document) { d.groupHooks(time.Second, "UserPromptSubmit", "Stop") }, ".codex/hooks.json"),
		},
	},
	{
		Name: "cursor",
		Next: "Open the repository in Cursor, and enable the server in its MCP settings.",
		Files: []hostFile{
			jsonFile(func(d *document) {
				d.set(`{"command": "gateloop", "args": ["mcp", "${workspaceFolder}"]}`, "mcpServers", serverName)
			}, ".cursor/mcp.json"),
			jsonFile(func(d *document) {
				d.set("1", "version")
				for _, event := range []string{"beforeSubmitPrompt", "stop"} {
					d.addHook(fmt.Sprintf(`{"command": "gateloop hook", "timeout": %d}`, HookTimeout/time.Second), event)
				}
			}, ".cursor/hooks.json"),
		},
	},
	{
		Name: "gemini",
		Next: "Start Gemini CLI in the repository, and trust the folder.",
		Files: []hostFile{
			jsonFile(func(d *document) {
				d.set(fmt.Sprintf(`{%s, "timeout": %d}`, launch, HookTimeout.Milliseconds()), "mcpServers", serverName)
				d.groupHooks(time.Millisecond, "BeforeAgent", "AfterAgent")
			}, ".gemini/settings.json"),
		},
	},
	{
		Name: "opencode",
		Next: "Start OpenCode in the repository. It has no stop hook, so only the agent's own calls reach the gate.",
		Files: []hostFile{
			jsonFile(func(d *document) {
				const local = `"type": "local", "command": ["gateloop", "mcp"]`
				d.set(`"https://opencode.ai/config.json"`, "$schema")            // or OpenCode would add it, in the middle of a task
				if d.has("mcp", "servers") && !d.has("mcp", "servers", "type") { // the form of version 2, which also reads the other
					d.set(`{`+local+`}`, "mcp", "servers", serverName)
				} else {
					d.set(fmt.Sprintf(`{%s, "timeout": %d}`, local, HookTimeout.Milliseconds()), "mcp", serverName)
				}
			}, "opencode.jsonc", "opencode.json"),
		},
	},
}

// groupHooks adds the hook to each event, in the form that Claude Code, Codex and Gemini share. Unit is that of the host's time limits.
func (d *document) groupHooks(unit time.Duration, events ...string) {
	for _, event := range events {
		d.addHook(fmt.Sprintf(`{"hooks": [{"type": "command", "command": "gateloop hook", "timeout": %d}]}`, HookTimeout/unit), event)
	}
}
