package initfiles

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pelletier/go-toml/v2"

	"gateloop/evidence/lang/registry"
	"gateloop/executor/credentials"
	"gateloop/internal/jsonc"
)

// Codex starts a server with HOME, PATH, TMPDIR and a few more of the user's variables, and with those that "env_vars" names exactly.
// commonVariables are those that Gateloop and its checks need in any language.
const commonVariables = `XDG_CACHE_HOME XDG_STATE_HOME XDG_CONFIG_HOME XDG_DATA_HOME XDG_RUNTIME_DIR ` + credentials.PassVariable + `
	GIT_CONFIG_GLOBAL GIT_CONFIG_SYSTEM GIT_CONFIG_NOSYSTEM MISE_DATA_DIR MISE_GLOBAL_CONFIG_FILE MISE_TRUSTED_CONFIG_PATHS ASDF_DATA_DIR
	HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY http_proxy https_proxy all_proxy no_proxy SSL_CERT_FILE SSL_CERT_DIR DOCKER_HOST DISPLAY LC_CTYPE CI`

// codexServer is Gateloop's entry in Codex's config.
type codexServer struct {
	Command string `toml:"command"`
	// Variables has names, and tables with a name.
	Variables []any `toml:"env_vars"`
}

// readCodexServer returns nil if the config has no entry for Gateloop.
func readCodexServer(content string) (*codexServer, error) {
	var config struct {
		Servers struct {
			Gateloop *codexServer `toml:"gateloop"`
		} `toml:"mcp_servers"`
	}
	err := toml.Unmarshal([]byte(strings.TrimPrefix(content, byteOrderMark)), &config)
	return config.Servers.Gateloop, err
}

// lacks returns those of names that Codex does not pass to the server.
func (s *codexServer) lacks(names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		return slices.ContainsFunc(s.Variables, func(entry any) bool {
			table, _ := entry.(map[string]any)
			return entry == name || table["name"] == name
		})
	})
}

// addCodexServer appends the server's table to Codex's config. To one that is there it adds the variables that it lacks.
func addCodexServer(name string, data []byte, passEnv []string) ([]byte, error) {
	if err := checkUTF8(name, data); err != nil {
		return nil, err
	}
	content, newline := string(data), newlineOf(data)
	server, err := readCodexServer(content)
	if err != nil {
		problem := jsonc.Problem{File: name, Message: "not valid TOML: " + strings.TrimPrefix(err.Error(), "toml: ")}
		if at, ok := errors.AsType[*toml.DecodeError](err); ok {
			problem.Line, _ = at.Position()
		}
		return nil, problem
	}
	wanted := serverVariables(passEnv)
	if server != nil {
		missing := server.lacks(wanted)
		if server.Command == "" || len(missing) == 0 { // without a command, Codex does not start the server
			return data, nil
		}
		return addCodexVariables(name, content, newline, missing)
	}
	// Without the approval mode `codex exec` cancels every call.
	table := fmt.Sprintf(`[mcp_servers.gateloop]
command = "gateloop"
args = ["mcp"]
tool_timeout_sec = %d
default_tools_approval_mode = "approve"
env_vars = [%s]
`, HookTimeout/time.Second, listItems(wanted, "\n"))
	if content = endLine(content, newline); content != "" {
		content += newline
	}
	content += strings.ReplaceAll(table, "\n", newline)
	if server, err := readCodexServer(content); err != nil || server == nil {
		return nil, fmt.Errorf("%s: mcp_servers is an inline table, to which nothing can be appended; write each server as [mcp_servers.NAME]", name)
	}
	return []byte(content), nil
}

// serverVariables is the same on every machine, since the file is shared. Codex knows no patterns, so those in passEnv are left out.
func serverVariables(passEnv []string) []string {
	exact := slices.DeleteFunc(slices.Clone(passEnv), func(name string) bool { return strings.ContainsAny(name, "*?[") })
	names := slices.Concat(strings.Fields(commonVariables), registry.Variables(), exact)
	slices.Sort(names)
	return slices.Compact(names)
}

// addCodexVariables inserts names at the start of the server's list, or else a new list before its command.
// TOML has many spellings of a table, so each place that looks right is tried, until the parser finds the names in the server's entry.
func addCodexVariables(name, content, newline string, names []string) ([]byte, error) {
	items := listItems(names, newline)
	places := regexp.MustCompile(`env_vars["']?\s*=\s*\[|((?:[\w"'-]+[ \t]*\.[ \t]*)*)["']?command["']?\s*=`)
	for _, m := range places.FindAllStringSubmatchIndex(content, -1) {
		at, insertions := m[1], []string{items}
		if isCommand := m[2] >= 0; isCommand {
			list := content[m[2]:m[3]] + "env_vars = [" + items + "]"
			at, insertions = m[0], []string{list + newline + indentAt(content, m[0]), list + ", "}
		}
		for _, inserted := range insertions {
			edited := content[:at] + inserted + content[at:]
			if server, err := readCodexServer(edited); err == nil && server != nil && len(server.lacks(names)) == 0 {
				return []byte(edited), nil
			}
		}
	}
	return nil, fmt.Errorf("%s: env_vars cannot be added to mcp_servers.gateloop as that is written; remove the entry, and it is written anew", name)
}

// listItems returns the inside of a TOML list, on lines of its own.
func listItems(names []string, newline string) string {
	const width = 120
	var lines []string
	for _, name := range names {
		item := " " + strconv.Quote(name) + ","
		if len(lines) == 0 || len(lines[len(lines)-1])+len(item) > width {
			lines = append(lines, " ")
		}
		lines[len(lines)-1] += item
	}
	return newline + strings.Join(lines, newline) + newline
}
