package executor

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"gateloop/trace"
)

// Shell lines that print OpenCode's events.
const (
	stop      = `echo '{"type":"step_finish","sessionID":"s","part":{"reason":"stop"}}';`
	step      = `echo '{"type":"step_finish","sessionID":"s","part":{"reason":"tool-calls","cost":0.5,"tokens":{"input":100}}}';`
	hang      = "sleep 600;"
	endlessly = "while :; do %s sleep 0.01; done"
)

func say(text string) string {
	return `echo '{"type":"text","sessionID":"s","part":{"text":"` + text + `"}}';`
}

func apiError(status int, data string) string {
	return fmt.Sprintf(`echo '{"type":"error","sessionID":"s","error":{"name":"APIError","data":{"message":"no","statusCode":%d%s}}}';`, status, data)
}

func TestOutcome(t *testing.T) {
	head := func(n int, name string) string { return fmt.Sprintf("head -n %d %s;", n, recording(t, name)) }
	const quote = "API Error: 429 Rate limit reached. You have hit your usage limit; try again in 2 hours. 401 Unauthorized"
	for _, c := range []struct {
		name, script string
		request      Request
		want         Outcome
		detail       string
		retryAfter   time.Duration
	}{
		{name: "alive after its result", script: say("done") + stop + hang, want: Success},
		{name: "alive after its failure", script: head(9, "gemini-http-500.jsonl") + hang, want: Failed, detail: "Internal server error"},
		{name: "slow after compacting", script: "echo \"$(" + stop + strings.Replace(say("Go on"), `"text":`, `"synthetic":true,"text":`, 1) +
			")\"; sleep 0.5;" + apiError(500, ""), want: Failed},
		{name: "silent", script: step + hang, request: Request{Idle: 300 * time.Millisecond}, want: Idled, detail: "300ms"},
		{name: "slow", script: fmt.Sprintf(endlessly, step), request: Request{Timeout: 300 * time.Millisecond}, want: TimedOut, detail: "--timeout"},
		{name: "error and exit 0", script: apiError(500, ""), want: Failed, detail: "APIError: no"},
		{name: "recovered and exit 1", script: apiError(429, "") + say("done") + stop + "exit 1", want: Success},
		{name: "finished and exit 3", script: say("done") + stop + "echo broke >&2; exit 3", want: Failed, detail: "exit code 3: broke"},
		{name: "quoted limit", script: say(quote) + stop, want: Success},
		{name: "quoted limit in plain text", script: "echo '" + quote + "'", want: Success},
		{name: "quoted limit in a failing script", script: "echo '" + quote + "' >&2; exit 1", want: Failed, detail: "exit code 1"},
		{name: "limit event in the echoed prompt", script: "cat",
			request: Request{Prompt: "Handle this:\n" + readFile(t, recording(t, "opencode-rate-limit.jsonl"))}, want: Success},
		{name: "limit", script: apiError(429, `,"responseHeaders":{"retry-after":"7"}`), want: RateLimited, retryAfter: 7 * time.Second},
		{name: "long limit that the CLI waits out", script: apiError(429, `,"responseHeaders":{"retry-after":"3600"}`) + hang, want: RateLimited,
			retryAfter: time.Hour},
		{name: "no credit", script: apiError(429, `,"responseBody":"insufficient_quota"`), want: AuthError, detail: "credit"},
		{name: "auth error and no exit", script: apiError(401, "") + hang, want: AuthError},
		{name: "auth error while Claude retries", script: head(3, "claude-auth-error.jsonl") + hang, want: AuthError},
		{name: "auth error while Codex retries", script: head(5, "codex-auth-error.jsonl") + hang, want: AuthError},
		{name: "token refreshed", script: head(2, "claude-auth-error.jsonl") + "sleep 0.3;" + head(99, "claude-success.jsonl"), want: Success},
		{name: "endless loop that costs no tokens", script: fmt.Sprintf(endlessly, head(3, "opencode-stream-eof.jsonl")), want: Failed, detail: "closed early"},
		{name: "steps", script: fmt.Sprintf(endlessly, step), request: Request{MaxSteps: 3}, want: StepLimit, detail: "3 steps"},
		{name: "tokens", script: step + step + hang, request: Request{MaxTokens: 150}, want: OverBudget, detail: "200 tokens"},
		{name: "cost", script: step + step + hang, request: Request{MaxCostUSD: 0.75}, want: OverBudget, detail: "$0.75"},
		{name: "at each limit", script: step + step + "sleep 0.1;" + stop, request: Request{MaxSteps: 3, MaxTokens: 200, MaxCostUSD: 1}, want: Success},
	} {
		e := scripted(t, c.script)
		if e.grace = time.Hour; strings.Contains(c.script, "sleep") && c.request.MaxSteps == 0 {
			e.grace = 200 * time.Millisecond // the others must be left to exit by themselves
		}
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			result, _ := run(t, e, c.request)
			wantOutcome(t, result, c.want, c.detail)
			if result.RetryAfter != c.retryAfter {
				t.Errorf("retry after %s, want %s", result.RetryAfter, c.retryAfter)
			}
			if result.Duration >= 2*time.Minute {
				t.Error("it ran until the test's own time limit")
			}
		})
	}
}

func TestFailureBeforeAnyEvent(t *testing.T) {
	for _, c := range []struct {
		preset, script string
		want           Outcome
	}{
		{"gemini", "exit 41", AuthError},
		{"cursor", "echo 'Error: Authentication required. Please log in.' >&2; exit 1", AuthError},
		{"codex", "echo 'error: unexpected argument' >&2; exit 2", Failed},
	} {
		result, _ := run(t, subject{preset: c.preset}.fake(t, c.script), Request{})
		wantOutcome(t, result, c.want, "exit code")
	}
}

func TestRateLimitThatOnlyTheLogShows(t *testing.T) {
	const logged = `echo 'level=ERROR message="stream error" error.error="AI_APICallError: Rate limit reached"' >&2;`
	// The file "heard" says that the log has been read, so that the step comes after it.
	for script, want := range map[string]Outcome{logged + hang: RateLimited, logged + "until [ -e heard ]; do sleep 0.01; done;" + step + hang: Idled} {
		e := subjects[0].fake(t, script)
		t.Run(string(want), func(t *testing.T) {
			t.Parallel()
			// On a busy machine the limit may pass before the script has said all, so it grows.
			for idle := 200 * time.Millisecond; idle < time.Minute; idle *= 4 {
				dir, heard := t.TempDir(), false
				result, _ := run(t, e, Request{Dir: dir, Idle: idle, Stderr: onWrite(func() { heard = os.WriteFile(dir+"/heard", nil, 0o600) == nil })})
				if heard && (want == RateLimited || result.Usage.InputTokens > 0) {
					wantOutcome(t, result, want, "")
					return
				}
			}
			t.Error("the script never said all")
		})
	}
}

type onWrite func()

func (do onWrite) Write(p []byte) (int, error) {
	do()
	return len(p), nil
}

func TestCancel(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	result, err := scripted(t, say("working")+hang).Run(ctx, Request{Dir: t.TempDir(), OnEvent: func(trace.Event) { cancel() }})
	if err != nil {
		t.Fatal(err)
	}
	wantOutcome(t, result, Cancelled, "interrupted")
	if result.FinalText != "working" {
		t.Errorf("what it said was lost: %q", result.FinalText)
	}
}

func TestLostSession(t *testing.T) {
	e := subjects[4].fake(t, `echo '{"type":"result","subtype":"error_during_execution","is_error":true,`+
		`"session_id":"gone","errors":["No conversation found"]}'; exit 1`)
	result, _ := run(t, e, Request{Session: "gone"})
	if wantOutcome(t, result, Failed, "No conversation found"); result.Session != "" {
		t.Errorf("session is %q", result.Session)
	}
}

func TestSessionIDIsNeverAFlag(t *testing.T) {
	result, _ := run(t, scripted(t, strings.Replace(stop, `"s"`, `"--auto"`, 1)), Request{})
	if result.Session != "" {
		t.Errorf("session is %q", result.Session)
	}
}
