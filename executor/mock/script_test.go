package mock

import (
	"strings"
	"testing"
)

func TestBadScripts(t *testing.T) {
	for script, want := range map[string]string{
		`{}`:                                    "no plays",
		`{"agents": {"a": []}}`:                 `agent "a" has no plays`,
		"{\"iterations\": [\n{\"wirte\": {}}]}": "s.json:2",
		"{\"iterations\": [{\"then\":\n\n{\"exit\": 300}}]}": "s.json:3",
		`{"iterations": [{"run": ["a | b"]}]}`:               "script",
		`{"iterations": [{"replace": [{"path": "a"}]}]}`:     `"old"`,
		`{"iterations": [{"delete": [""]}]}`:                 "path is empty",
		`{"iterations": [{"delay": "2s"}]}`:                  "delay",
	} {
		if _, err := parse("s.json", []byte(script)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: error is %v, want %q", script, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(`{"iterations": [{"say": "a", "then": {"run": ["b 'c'"]}}], "agents": {"v": [{"error": {"status": 429}}]}}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		script, err := parse("s.json", data)
		if err != nil {
			return
		}
		for n := range 3 {
			if play := script.Play("v", n, n); play.validate() != nil {
				t.Errorf("an invalid play was let through: %+v", play)
			}
		}
	})
}
