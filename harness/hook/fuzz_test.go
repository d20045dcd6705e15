package hook

import (
	"strings"
	"testing"
)

func FuzzEvent(f *testing.F) {
	f.Add(`{"hook_event_name": "Stop", "session_id": "s", "cwd": "/a"}`)
	f.Add("\ufeff" + `{"hook_event_name": "beforeSubmitPrompt", "workspace_roots": [""], "prompt": "fix"}`)
	f.Fuzz(func(t *testing.T, data string) {
		var e event
		if err := e.read(strings.NewReader(data)); err == nil && (e.prompts() == e.stops() || e.dir() == "") {
			t.Errorf("accepted %+v", e)
		}
	})
}
