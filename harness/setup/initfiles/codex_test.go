package initfiles

import (
	"strings"
	"testing"

	"gateloop/executor/credentials"
	"gateloop/internal/secret"
)

func TestCodexPassesTheVariablesHoweverItsEntryIsWritten(t *testing.T) {
	const other = "[mcp_servers.other]\ncommand = 'o' # env_vars = [\nenv_vars = ['O']\n"
	for _, before := range []string{
		"",
		"[mcp_servers.gateloop]\r\ncommand = 'gateloop'\r\nenv_vars = [\"XDG_CACHE_HOME\"]\r\n",
		"[mcp_servers.'gateloop']\ncommand = 'gateloop'\n'env_vars' = [ # mine\n  'MINE', {name = 'JAVA_HOME', source = 'local'},\n]\n",
		"[mcp_servers.gateloop]\n  command = 'gateloop'\n",
		"[mcp_servers]\ngateloop.command = 'gateloop'\n",
		"[mcp_servers]\ngateloop = {args = ['mcp'], command = 'gateloop'}\n",
	} {
		data, err := addCodexServer("f", []byte(other+before), []string{"STRIPE_KEY", "SENTRY_*"})
		if err != nil {
			t.Fatalf("%q: %v", before, err)
		}
		after := string(data)
		server, _ := readCodexServer(after)
		missing := server.lacks([]string{"JAVA_HOME", "PYTHONPATH", "PYENV_VERSION", "UV_CACHE_DIR", "XDG_STATE_HOME", "https_proxy", "STRIPE_KEY"})
		if len(missing) > 0 || !strings.HasPrefix(after, other) || strings.Count(after, "JAVA_HOME") != 1 || strings.Contains(after, "SENTRY") {
			t.Errorf("%q became %s\nwhich lacks %s", before, after, missing)
		}
	}
}

func TestNoCredentialIsPassedUnasked(t *testing.T) {
	for _, name := range serverVariables(nil) {
		isCredential := secret.IsCredential(name, "correct-horse-battery") || secret.NamesCredentialFile(name)
		if isCredential && name != credentials.PassVariable { // which holds only names
			t.Errorf("%s is meant for a credential", name)
		}
	}
}
