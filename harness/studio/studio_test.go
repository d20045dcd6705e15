package studio

import (
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"gateloop/checkpoint/gittest"
	"gateloop/harness"
	"gateloop/harness/config"
	"gateloop/harness/loop"
	"gateloop/harness/record"
	"gateloop/harness/runs"
	"gateloop/harness/studio/draft"
	"gateloop/trace"
)

func TestMain(m *testing.M) { gittest.Main(m) }

// client talks to a studio of its own, on a new repository.
type client struct {
	*testing.T
	*Server
}

func open(t *testing.T, files map[string]string) client {
	files["gateloop.json"] = `{"checks": ["true"]}`
	s, err := Listen(t.Context(), gittest.New(t, files), "false", 0)
	if err != nil {
		t.Fatal(err)
	}
	go func() { _ = s.Serve(t.Context()) }()
	return client{t, s}
}

// ask posts a form, or with none gets, and checks the status.
func (c client) ask(status int, address string, form url.Values, header ...string) string {
	c.Helper()
	if !strings.HasPrefix(address, "http") {
		address = c.Address() + address
	}
	req, _ := http.NewRequest(http.MethodGet, address, strings.NewReader(form.Encode()))
	if form != nil {
		req.Method, req.Header["Content-Type"] = http.MethodPost, []string{"application/x-www-form-urlencoded"}
	}
	if len(header) > 0 && header[0] == "Host" {
		req.Host = header[1]
	} else if len(header) > 0 {
		req.Header.Set(header[0], header[1])
	}
	answer, err := http.DefaultTransport.RoundTrip(req)
	if err != nil {
		c.Fatal(err)
	}
	defer answer.Body.Close()
	body, _ := io.ReadAll(answer.Body)
	if answer.StatusCode != status || answer.Header.Get("Content-Security-Policy") != policy {
		c.Fatalf("%s %v: status %d, want %d with the policy\n%s", address, header, answer.StatusCode, status, body)
	}
	return string(body)
}

func (c client) has(page string, want ...string) {
	c.Helper()
	for _, s := range want {
		if negated, ok := strings.CutPrefix(s, "!"); strings.Contains(page, negated) == ok {
			c.Errorf("want %q in\n%s", s, page)
		}
	}
}

func (c client) run(task, command string) trace.Record {
	c.Helper()
	req := harness.Request{Task: task, ID: "run", Repo: c.dir, Options: config.Options{ExecutorCommand: command, MaxLoops: new(1)}}
	if _, err := loop.Orchestrate(context.Background(), req, nil); err != nil {
		c.Fatal(err)
	}
	return c.project.store.Record("run")
}

func TestOnlyItsOwnPagesGetIn(t *testing.T) {
	c := open(t, map[string]string{})
	for _, path := range []string{"/", "/assets/studio.css", "/start", "/" + c.token[1:] + "/", "/" + c.token + "x/"} {
		c.has(c.ask(401, c.origin()+path, nil), "!"+c.token)
		c.ask(401, c.origin()+path, url.Values{"task": {"x"}})
	}
	options := &http.Request{Method: http.MethodOptions, URL: &url.URL{Scheme: "http", Host: c.listener.Addr().String(), Opaque: "*"}, Header: http.Header{}}
	if answer, err := http.DefaultTransport.RoundTrip(options); err != nil || answer.Body.Close() != nil || answer.StatusCode != 401 {
		t.Errorf("OPTIONS *: %v, %v", answer, err)
	}
	c.ask(403, "", nil, "Host", "studio.example")
	for _, origin := range []string{"null", "http://studio.example", "http://127.0.0.1"} {
		c.ask(403, "builder/save", url.Values{"file": {"x"}}, "Origin", origin)
	}
	c.has(c.ask(200, "", nil, "Origin", c.origin()), "No runs yet")
	c.ask(303, c.Ticket(), nil)
	c.ask(401, c.Ticket(), nil)
}

func TestViewsOfARun(t *testing.T) {
	const token = "s3cr3t-value-0123456789"
	t.Setenv("SOME_API_TOKEN", token)
	c := open(t, map[string]string{"n.sh": "1\n", "known": token}) // or the patch would be rolled back
	rec := c.run("<i>ask</i>", `sh -c "seq 700 > n.sh; echo $SOME_API_TOKEN > '<i>.md'; echo '<i>said'"`)
	for _, tab := range []string{"", "/files", "/files?iteration=1", "/tests", "/impact", "/prompts", "/log", "/prompt?call=iterations/001"} {
		c.has(c.ask(200, "runs/run"+tab, nil), "&lt;i&gt;ask", "!<i>ask", "!<i>.md", "!<i>said")
	}
	c.ask(404, "runs/run/files?iteration=2", nil)

	shown, err := runs.Show(t.Context(), c.dir, "run")
	if err != nil {
		t.Fatal(err)
	}
	page, err := Page(shown)
	if err != nil {
		t.Fatal(err)
	}
	c.has(string(page), "&lt;i&gt;.md", "!"+token, "!<script", "!hx-", `!href="runs`)

	// A long log is served in windows that meet.
	journal, err := record.OpenJournal(rec)
	if err != nil {
		t.Fatal(err)
	}
	for i := range 3000 {
		journal.Add(1, "output", fmt.Sprint("line ", i), true)
	}
	journal.Close()
	seen := 0
	for at := "runs/run/log"; !strings.HasSuffix(at, "=0"); {
		page := c.ask(200, at, nil)
		seen, at = seen+strings.Count(page, "<span>line "), regexp.MustCompile(`id="earlier" href="(.*?)"`).FindStringSubmatch(page)[1]
	}
	if seen != 3000 {
		t.Errorf("the pages of the log have %d lines", seen)
	}

	// No link that is left in the record leads outside.
	outside := filepath.Join(t.TempDir(), "prompt.md")
	gittest.Write(t, filepath.Dir(outside), map[string]string{"prompt.md": "private"})
	if err := os.Symlink(filepath.Dir(outside), rec.Iteration(1, "link")); err != nil {
		t.Fatal(err)
	}
	rel, _ := filepath.Rel(rec.Run(), filepath.Dir(outside))
	for _, call := range []string{"iterations/001/link", rel, filepath.Dir(outside)} {
		c.ask(404, "runs/run/prompt?call="+call, nil)
	}

	// A damaged file costs only the views that show it, and an edited patch is called that.
	c.has(c.ask(200, "runs/run/files", nil), "!has been changed")
	leak := "diff --git a/n.sh b/n.sh\n--- a/n.sh\n+++ b/n.sh\n@@ -1 +1 @@\n-1\n+" + token + "\n"
	gittest.Write(t, rec.Run(), map[string]string{"iterations/001/evidence.json": "{", "diff.patch": leak})
	c.has(c.ask(200, "runs/run/tests", nil), "cannot be read", "evidence.json", "Files changed", "!template:", "!"+c.dir)
	shown.Attempts = []record.Attempt{{ID: "run.2", Outcome: "block"}}
	if page, err = Page(shown); err != nil {
		t.Fatal(err)
	}
	c.has(string(page), "cannot be read", "has been changed", `class="prompt"`, "run.2", `!href="runs`, `<tr class="add"`, "!"+token, "!"+c.dir)
	gittest.Write(t, rec.Orchestrator(), map[string]string{"orchestrator.json": "{"})
	c.has(c.ask(200, "", nil), "Damaged", "cannot be read")
	c.has(c.ask(422, "runs/run", nil), "orchestrator.json", "gateloop show run")
}

func TestCostIsLiveAndItsBudgetCanBeRaised(t *testing.T) {
	c := open(t, map[string]string{})
	signals := t.TempDir()
	const agent = `#!/bin/sh
[ "$1" = --version ] && exec echo 1.0.0
step() { echo '{"type":"step_finish","sessionID":"s","part":{"reason":"tool-calls","cost":'$1',"tokens":{"input":100,"output":20}}}'; }
step 0.25
until [ -e "${0%/*}/go" ]; do sleep 0.05; done
step 1
`
	if err := os.WriteFile(filepath.Join(signals, "opencode"), []byte(agent), 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", signals+":"+os.Getenv("PATH"))
	options := config.Options{Executor: "opencode", MaxCost: 1}
	ended := make(chan error, 1)
	go func() {
		_, err := loop.Orchestrate(t.Context(), harness.Request{Task: "ask", ID: "run", Repo: c.dir, Options: options}, nil)
		ended <- err
	}()
	for !fileExists(c.project, record.LiveUsageFile(c.project.store.Record("run"))) {
		select {
		case err := <-ended:
			t.Fatal("it ended with no usage shown: ", err)
		case <-time.After(20 * time.Millisecond):
		}
	}
	c.has(c.ask(200, "runs/run/log", nil), "120 tokens · $0.25")
	gittest.Write(t, signals, map[string]string{"go": ""})
	if err := <-ended; err != nil {
		t.Fatal(err)
	}
	c.has(c.ask(200, "runs/run", nil), `name="max-cost" value="2.25" min="1.25"`, `!name="max-loops" value`)
}

func TestAReviewIsOfWhatThePageShowed(t *testing.T) {
	c := open(t, map[string]string{"n.sh": "1\n"})
	stamp := func() string {
		return regexp.MustCompile(`name="seen" value="(.*?)"`).FindStringSubmatch(c.ask(200, "runs/run", nil))[1]
	}
	c.run("ask", `sh -c "echo 2 > n.sh; echo NEEDS HUMAN: two?"`)
	first := stamp()
	c.run("ask", `sh -c "echo 3 > n.sh; echo NEEDS HUMAN: three?"`)
	c.has(c.ask(200, "?is=require-human-review&all=on", nil), `"runs/run"`, `"runs/run@1"`)
	c.has(c.ask(422, "runs/run/review", url.Values{"answer": {"approved"}, "reason": {"ok"}, "seen": {first}}), "has changed since")
	c.has(c.ask(422, "runs/run/apply", url.Values{"seen": {stamp()}}), "nothing was applied")
	c.ask(204, "runs/run/review", url.Values{"answer": {"rejected"}, "reason": {"not three"}, "seen": {stamp()}})
	c.has(c.ask(200, "?is=require-human-review", nil), "No run matches")
	c.has(c.ask(200, "?is=rejected", nil), "rejected it: not three")
}

func TestSavingOverwritesNothingElse(t *testing.T) {
	const text = "{\"loop_agents\": [\"fixer\"]}\n"
	c := open(t, map[string]string{"workflows/a.json": text, "workflows/b.json": "{}"})
	outside := t.TempDir()
	gittest.Write(t, outside, map[string]string{
		"far.json": text, "told.json": `{"description": "private", "loop_agents": ["fixer"]}`, "odd.json": `{"loop_agents": ["private"]}`,
	})
	for link, target := range map[string]string{"far.json": filepath.Join(outside, "far.json"), "told.json": filepath.Join(outside, "told.json"),
		"near.json": "a.json"} {
		if err := os.Symlink(target, filepath.Join(c.dir, "workflows", link)); err != nil {
			t.Fatal(err)
		}
	}
	save := func(status int, opened, file string) string {
		t.Helper()
		return c.ask(status, "builder/save", url.Values{
			"opened": {opened}, "original": {base64.StdEncoding.EncodeToString([]byte(text))}, "file": {file}, "max_loops": {"2"},
			"slot.phase": {"loop"}, "slot.origin": {"loop/0"}, "slot.kind": {"agent"}, "slot.target": {"fixer"},
		})
	}
	c.has(save(422, "a", "b"), "exists already")
	c.has(save(422, "a", "../up"), "name the file")
	c.has(save(422, "far", "far"), "outside this project")
	c.has(c.ask(422, "builder?workflow=far", nil), "outside this project")
	c.has(c.ask(200, "start", nil), `value="near"`, "!private")
	sub := url.Values{"slot.phase": {"loop"}, "slot.kind": {"workflow"}, "slot.target": {filepath.Join(outside, "odd.json")}}
	c.has(c.ask(200, "builder/check", sub), "outside this project", "!private")
	save(204, "near", "near")
	c.has(save(422, "a", "a"), "has changed on disk")
	save(204, "fix_and_review", "fix_and_review")
	for _, name := range []string{"a", "fix_and_review"} {
		if data, _ := os.ReadFile(filepath.Join(c.dir, "workflows", name+".json")); string(data) != "{\"loop_agents\": [\"fixer\"], \"max_loops\": 2}\n" {
			t.Errorf("%s is %s", name, data)
		}
	}
	// Each setting has its input, or saving would remove it.
	page := c.ask(200, "builder?workflow=a", nil)
	for _, f := range draft.Settings {
		c.has(page, `name="`+f.Key+`"`)
	}
}
