package secret

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"
)

// hidden returns command as another process would read it from a record.
func hidden(t *testing.T, command string) []byte {
	t.Helper()
	data, _ := json.Marshal(command)
	forget := func() {
		tagged.Lock()
		defer tagged.Unlock()
		clear(tagged.bySecret)
	}
	forget()
	defer forget()
	return NewMasker(Assignments(command)).Hide(data)
}

func revealed(t *testing.T, s Sources, data []byte) (command string) {
	t.Helper()
	if err := json.Unmarshal(s.Reveal(data), &command); err != nil {
		t.Fatal(err)
	}
	return command
}

func TestRevealFindsTheRightSecret(t *testing.T) {
	const command, other = "run --password first1value now", "run --password other2value now"
	for name, c := range map[string]struct {
		texts []string
		want  string
	}{
		"among its like":  {[]string{other, command}, command},
		"renewed":         {[]string{other}, other},
		"another command": {[]string{"run --password x; rm it now", "make"}, "run --password [masked] now"},
	} {
		if got, _, _ := Hidden(revealed(t, Sources{Texts: c.texts}, hidden(t, command))); got != c.want {
			t.Errorf("%s: got %q", name, got)
		}
	}
}

func TestAForeignTagCannotReadAVariable(t *testing.T) {
	t.Setenv("DEPLOY_TOKEN", "first1value")
	data := hidden(t, "send --token first1value")
	t.Setenv("DEPLOY_TOKEN", "other2value")
	if got := revealed(t, Sources{}, data); !strings.Contains(got, "[masked](DEPLOY_TOKEN:") {
		t.Errorf("not trusted: %q", got)
	}
	if got := revealed(t, Sources{Trusted: true}, data); got != "send --token other2value" {
		t.Errorf("trusted: %q", got)
	}
}

func TestAssignmentsPassOverPlaceholders(t *testing.T) {
	got := Assignments(`A_TOKEN=$X1 SECRET_KEY=test-secret-key DB_PASSWORD="open4sesame" run --token {task} --jobs 4x --api-key k3y-value`)
	if strings.Join(got, " ") != "DB_PASSWORD=open4sesame --api-key=k3y-value" {
		t.Errorf("got %q", got)
	}
}

func FuzzHide(f *testing.F) {
	f.Add(`A_TOKEN=first1value sh -c "x <a> --password \"other2value\""`)
	f.Fuzz(func(t *testing.T, command string) {
		if !utf8.ValidString(command) || strings.Contains(command, Mask) {
			return
		}
		if got := revealed(t, Sources{Texts: []string{command}}, hidden(t, command)); got != command && !strings.Contains(got, Mask) {
			t.Errorf("%q came back as %q", command, got)
		}
	})
}

func TestALearnedSecretKeepsItsVariablesName(t *testing.T) {
	environ := []string{"LEARNED_TOKEN=made-up-for-learning-1"}
	Learn(environ)
	hidden := NewMasker(environ).Hide([]byte(`"use made-up-for-learning-1"`))
	if _, variables, _ := Hidden(string(hidden)); len(variables) != 1 || variables[0] != "LEARNED_TOKEN" {
		t.Errorf("hidden as %s", hidden)
	}
}
