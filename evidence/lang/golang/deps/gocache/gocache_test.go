package gocache

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"
	"time"
)

func id(s string) []byte { sum := sha256.Sum256([]byte(s)); return sum[:] }

func putRequest(action, body string) string {
	line, _ := json.Marshal(request{Command: "put", ActionID: id(action), BodySize: int64(len(body))})
	if body == "" {
		return string(line) + "\n\n"
	}
	encoded, _ := json.Marshal([]byte(body))
	return string(line) + "\n\n" + string(encoded) + "\n"
}

func getRequest(action string) string {
	line, _ := json.Marshal(request{Command: "get", ActionID: id(action)})
	return string(line) + "\n\n"
}

// ask returns the body of the last response, or "miss".
func ask(t *testing.T, l layers, requests ...string) string {
	t.Helper()
	var out bytes.Buffer
	if err := l.serve(strings.NewReader(strings.Join(requests, "")), &out); err != nil {
		t.Fatal(err)
	}
	lines := bytes.Split(bytes.TrimSpace(out.Bytes()), []byte("\n"))
	var res response
	if err := json.Unmarshal(lines[len(lines)-1], &res); err != nil || res.Miss {
		return "miss"
	}
	body, err := os.ReadFile(res.DiskPath)
	if err != nil {
		t.Fatal(err)
	}
	return string(body)
}

func TestOnlyTheFirstLayerIsWritten(t *testing.T) {
	upper, lower := t.TempDir(), t.TempDir()
	for _, body := range []string{"", "a", "ab", "abc", strings.Repeat("long", 50_000)} {
		ask(t, layers{lower}, putRequest("shared", body), putRequest("lower", "kept"))
		if got := ask(t, layers{upper, lower}, putRequest("shared", body+"!"), getRequest("shared")); got != body+"!" {
			t.Errorf("the upper layer has %.20q", got)
		}
		if got := ask(t, layers{t.TempDir(), lower}, getRequest("shared")); got != body {
			t.Errorf("the lower layer has %.20q, want %.20q", got, body)
		}
	}
	if got := ask(t, layers{"/dev/null/unwritable", lower}, putRequest("a", "body"), getRequest("lower")); got != "kept" {
		t.Errorf("after a failed put: %q", got)
	}
}

func TestTrim(t *testing.T) {
	dir := t.TempDir()
	ask(t, layers{dir}, putRequest("used", "1"), putRequest("unused", "2"))
	for _, body := range []string{"1", "2"} {
		if err := os.Chtimes(fmt.Sprintf("%s/%02x/%x-d", dir, id(body)[0], id(body)), time.Time{}, time.Now().AddDate(0, 0, -10)); err != nil {
			t.Fatal(err)
		}
	}
	ask(t, layers{dir}, getRequest("used"))
	Trim(dir)
	if used, unused := ask(t, layers{dir}, getRequest("used")), ask(t, layers{dir}, getRequest("unused")); used != "1" || unused != "miss" {
		t.Errorf("used: %q, unused: %q", used, unused)
	}
}

func FuzzServe(f *testing.F) {
	f.Add(putRequest("a", "body") + getRequest("a"))
	f.Fuzz(func(t *testing.T, requests string) {
		_ = layers{t.TempDir()}.serve(strings.NewReader(requests), io.Discard)
	})
}
