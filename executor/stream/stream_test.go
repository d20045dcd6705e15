package stream

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"gateloop/trace"
)

// decode writes output in pieces of the given size.
func decode(prompt, output string, size int) (*Decoder, []trace.Event) {
	var events []trace.Event
	d := NewDecoder(Config{Prompt: prompt, OnEvent: func(e trace.Event) { events = append(events, e) }})
	for piece := range slices.Chunk([]byte(output), size) {
		_, _ = d.Write(piece)
	}
	d.Close()
	return d, events
}

func TestEchoIsNotTheFinalText(t *testing.T) {
	const sample = "<state_update>\n{\"is_complete\": true}\n</state_update>"
	const prompt = "# Your task\n\nFix a\\tb.\nEnd  like this:\n" + sample + "\nGood luck."
	text, _ := json.Marshal(prompt)
	for name, c := range map[string]struct{ output, want string }{
		"whole":           {prompt, ""},
		"twice":           {prompt + "\n" + prompt, ""},
		"then an answer":  {prompt + "Done.", "Done."},
		"after an answer": {"Done.\n" + prompt, "Done."},
		"CRLF":            {strings.ReplaceAll(prompt, "\n", "\r\n"), ""},
		"quoted":          {"> " + strings.ReplaceAll(strings.ReplaceAll(prompt, "\n\n", "\n"), "\n", "\n> "), ""},
		"on one line":     {strings.Join(strings.Fields(prompt), " "), ""},
		"garbled":         {strings.Replace(prompt, `\t`, "\t", 1), "Fix a\tb."},
		"cut short":       {strings.TrimSuffix(prompt, "Good luck."), ""},
		"in an event":     {`{"type":"text","sessionID":"s","part":{"text":` + string(text) + `}}`, ""},
		"honest copy":     {"Done.\n" + sample, "Done.\n" + sample},
		"heading quoted":  {`{"plan": "## Your task is clear"}`, `{"plan": "## Your task is clear"}`},
		"echo and copy":   {prompt + "\n" + sample, sample},
	} {
		if d, _ := decode(prompt, c.output, 7); d.FinalText() != c.want {
			t.Errorf("%s: final text is %q, want %q", name, d.FinalText(), c.want)
		}
	}
}

func TestOtherJSONIsPlainText(t *testing.T) {
	const output = `{"type":"error","message":"429"}` + "\n" + `{"type":"result","count":3}` + "\n{"
	if d, events := decode("", output, 100); d.Structured || d.FinalText() != output || len(events) != 1 || events[0].Text != output {
		t.Errorf("got %+v and %+v", d.State, events)
	}
}

func TestClassify(t *testing.T) {
	for _, c := range []struct {
		status  int
		message string
		kind    Kind
		wait    time.Duration
	}{
		{0, "You've hit your usage limit. Try again in 1 day 2 hours 5 minutes.", RateLimit, 26*time.Hour + 5*time.Minute},
		{0, "Quota exceeded for metric x. Please retry in 3.5s.", RateLimit, 3500 * time.Millisecond},
		{0, "You have exhausted your capacity on this model. Your quota will reset after 2h3m4s.", RateLimit, 2*time.Hour + 3*time.Minute + 4*time.Second},
		{429, "Please try again in 250ms", RateLimit, 250 * time.Millisecond},
		{403, "rate limit exceeded", RateLimit, 0},
		{400, "Credit balance is too low", Auth, 0},
		{400, "API key not valid. Please pass a valid API key.", Auth, 0},
		{0, "ProviderAuthError", Auth, 0},
		{0, "Not logged in · Please run /login", Auth, 0},
		{503, "the rate limiter is down", Other, 0},
		{0, "connect 127.0.0.1:401: refused after 429 ms", Other, 0},
	} {
		if f := Classify(c.status, c.message); f.Kind != c.kind || f.RetryAfter != c.wait {
			t.Errorf("%d %q gives %+v", c.status, c.message, f)
		}
	}
}

func TestTestCommands(t *testing.T) {
	for want, commands := range map[bool][]string{
		true: {
			"go test ./...", "cd api && CI=1 npm test", "npm --prefix web run test:unit", "pnpm -r test", "npx vitest run", "uv run pytest -q",
			".venv/bin/python -m unittest", "timeout 60 cargo test 2>&1 | tail", "./gradlew :app:test", "mvn -q verify", "make -j2 check", "node --test",
		},
		false: {"cat pytest.ini", "grep -r 'go test' .", "go build ./test", "test -f x", "pip install pytest", "make build && ls test", "npm install jest"},
	} {
		for _, command := range commands {
			input, _ := json.Marshal(command)
			_, events := decode("", `{"type":"tool_use","sessionID":"s","part":{"tool":"bash","state":{"input":{"command":`+string(input)+`}}}}`, 100)
			if got := events[0].Type == trace.TestRun; got != want || events[0].Command != command {
				t.Errorf("%s gives %+v", command, events[0])
			}
		}
	}
}

func TestPatchToolEditsEachFile(t *testing.T) {
	_, events := decode("", `{"type":"tool_use","sessionID":"s","part":{"tool":"apply_patch","state":{"input":`+
		`{"patchText":"*** Begin Patch\n*** Update File: a.go\n+*** Add File: no\n*** Add File: b c.go\n*** End Patch"}}}}`, 100)
	if want := []trace.Event{{Type: trace.FileEdit, Path: "a.go"}, {Type: trace.FileEdit, Path: "b c.go"}}; !reflect.DeepEqual(events, want) {
		t.Errorf("events are %+v", events)
	}
}

func addRecordings(f *testing.F, pattern string, add func(string)) {
	paths, _ := filepath.Glob("../testdata/streams/" + pattern)
	if len(paths) == 0 {
		f.Fatal("no recordings")
	}
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			f.Fatal(err)
		}
		add(string(data))
	}
}

func mustEncode(t *testing.T, events []trace.Event) {
	if _, err := json.Marshal(events); err != nil {
		t.Errorf("the events cannot be recorded: %v", err)
	}
}

// How the output is cut into writes must not matter.
func FuzzDecoder(f *testing.F) {
	addRecordings(f, "*.jsonl", func(output string) { f.Add("Fix the greeting in greet.txt\nand run the checks.", output, uint8(13)) })
	f.Fuzz(func(t *testing.T, prompt, output string, size uint8) {
		whole, events := decode(prompt, output, len(output)+1)
		pieces, same := decode(prompt, output, int(size)+1)
		if !reflect.DeepEqual(events, same) || whole.End != pieces.End || whole.FinalText() != pieces.FinalText() || whole.Question() != pieces.Question() {
			t.Errorf("whole: %+v\nin pieces: %+v", events, same)
		}
		if whole.End == Failed && whole.Failure == nil {
			t.Error("failed for no reason")
		}
		mustEncode(t, events)
	})
}

func FuzzTranscript(f *testing.F) {
	addRecordings(f, "*-export.json", func(export string) { f.Add([]byte(export)) })
	f.Fuzz(func(t *testing.T, data []byte) {
		events, _ := Transcript(data)
		mustEncode(t, events)
	})
}
