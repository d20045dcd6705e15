package executor

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"gateloop/internal/secret"
)

func TestHugeLineThenResult(t *testing.T) {
	e := scripted(t, `printf '{"type":"text","x":"'; head -c 100000000 /dev/zero | tr '\0' x; echo '"}';`+say("done")+stop)
	var log bytes.Buffer
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	result, _ := run(t, e, Request{Stdout: &log})
	runtime.ReadMemStats(&after)
	wantOutcome(t, result, Success, "")
	if result.FinalText != "done" || log.Len() > maxLiveLog+maxLateLog+100 || !strings.Contains(log.String(), `"reason":"stop"`) {
		t.Errorf("final text %.20q, with a log of %d bytes", result.FinalText, log.Len())
	}
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 80<<20 {
		t.Errorf("allocated %d MB in all", allocated>>20)
	}
}

func TestEventsAreBounded(t *testing.T) {
	big := `{"type":"tool_use","sessionID":"s","part":{"tool":"grep","state":{"input":{"pattern":"` + strings.Repeat("é", 50_000) + `"}}}}` + "\n"
	small := `{"type":"text","sessionID":"s","part":{"text":"x"}}` + "\n"
	file := writeFile(t, t.TempDir()+"/out", big+strings.Repeat(small, maxEvents+50))
	result, events := run(t, scripted(t, "cat "+file+";"+say("done")+stop), Request{})
	if len(events) != maxEvents+1 || !strings.Contains(events[maxEvents].Message, "too many") || result.FinalText != "done" {
		t.Errorf("%d events, and the final text %q", len(events), result.FinalText)
	}
	if data, err := json.Marshal(events[0]); err != nil || len(data) > 2*maxField {
		t.Errorf("the large event takes %d bytes: %v", len(data), err)
	}
}

func TestSecretsAreMasked(t *testing.T) {
	const value = "correct-horse-battery-staple"
	keyLine := strings.Repeat("MIIEvQIBADANBgkqhkiG9w0B", 3)
	begin, end := "-----BEGIN "+"PRIVATE KEY-----", "-----END "+"PRIVATE KEY-----"
	e := mustNew(t, Options{Command: program(t, "agent.sh", say("it is "+value)+
		`echo '{"type":"tool_use","sessionID":"s","part":{"tool":"fetch","state":{"input":{"url":"`+value+`"}}}}';`+
		`printf correct-horse- >&2; sleep 0.05; echo battery-staple >&2;`+
		`echo "`+begin+`"; echo `+keyLine+`; sleep 0.1; echo `+keyLine+`; echo "`+end+`"; exit 1`) + " {task}"})
	var stdout, stderr bytes.Buffer
	result, events := run(t, e, Request{Task: "use " + value, Mask: secret.NewMasker([]string{"API_TOKEN=" + value}), Stdout: &stdout, Stderr: &stderr})
	record, err := json.Marshal([]any{result, events, stdout.String(), stderr.String()})
	if err != nil || bytes.Contains(record, []byte("horse")) || bytes.Contains(record, []byte(keyLine)) || !strings.HasPrefix(result.FinalText, "it is ") {
		t.Errorf("a secret is in %s (%v)", record, err)
	}
	if want := fmt.Sprintf("%x", sha256.Sum256([]byte(value+"\n"))); result.StderrSHA256 != want {
		t.Errorf("the hash of standard error is %s, want %s", result.StderrSHA256, want)
	}
}

// BenchmarkGigabyte reports this process's peak memory. Run one case at a time.
func BenchmarkGigabyte(b *testing.B) {
	event := `{"type":"tool_use","sessionID":"s","part":{"tool":"bash","state":{"input":{"command":"make"},"output":"%s"}}}` + "\n"
	for name, megabyte := range map[string]string{
		"text":   strings.Repeat(strings.Repeat("x", 99)+"\n", 10_000),
		"line":   strings.Repeat("x", 1_000_000),
		"events": strings.Repeat(fmt.Sprintf(event, strings.Repeat("x", 9_900)), 100),
		"large":  fmt.Sprintf(event, strings.Repeat("x", 4_000_000)),
	} {
		b.Run(name, func(b *testing.B) {
			file := writeFile(b, b.TempDir()+"/out", megabyte)
			e := scripted(b, fmt.Sprintf("for i in $(seq %d); do cat %s; done; echo;", 1e9/len(megabyte)+1, file)+say("done")+stop)
			b.SetBytes(1e9)
			for b.Loop() {
				result, _ := run(b, e, Request{Prompt: "Print a great deal of text.", Stdout: io.Discard, Mask: secret.NewMasker(nil), Timeout: -1})
				if result.FinalText != "done" {
					b.Fatalf("%s: %s", result.Outcome, result.Detail)
				}
			}
			var usage syscall.Rusage
			if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err == nil && runtime.GOOS == "linux" {
				b.ReportMetric(float64(usage.Maxrss)/1024, "peak-MB")
			}
		})
	}
}
