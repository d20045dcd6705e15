package workflows

import (
	"path/filepath"
	"testing"

	"gateloop/agents"
)

// FuzzDefinition holds that any file is either accepted or refused with a reason that names a file.
func FuzzDefinition(f *testing.F) {
	f.Add(`{"loop_agents": ["amala", {"script": "a 'b'"}, {"agent": "vera", "timeout": 3}], "max_loops": "2", "end_state_condition": "payload['a'] > 1"}`)
	f.Add(`{"preparation_agent": {"workflow": "fix_and_review"}, "finalization_agents": [{"script": []}, null]}`)
	loader, file := Loader{Agents: agents.Load()}, filepath.Join(f.TempDir(), "w.json")
	f.Fuzz(func(t *testing.T, data string) {
		_, problems := loader.Read(file, []byte(data))
		for _, p := range problems.Errors {
			if p.File == "" || p.Message == "" {
				t.Errorf("%+v", p)
			}
		}
	})
}
