package pr

import (
	"strings"
	"testing"

	"gateloop/gates"
	"gateloop/harness/apply"
	"gateloop/harness/record"
)

var addresses = map[string]address{
	"git@github.com:acme/shop.git":                  {"https", "github.com", "acme/shop"},
	"ssh://git@GitLab.test:2222/group/sub/shop.git": {"https", "gitlab.test", "group/sub/shop"},
	"http://me:pw@git.test:8080/acme/shop/":         {"http", "git.test:8080", "acme/shop"},
	"/srv/git/a:b/shop.git":                         {},
	"file:///srv/git/shop.git":                      {},
	"-oProxyCommand=x:a/b":                          {},
}

func TestParseAddress(t *testing.T) {
	for remote, want := range addresses {
		if got, _ := parseAddress(remote); got != want {
			t.Errorf("%s is %v, want %v", remote, got, want)
		}
	}
}

func FuzzParseAddress(f *testing.F) {
	for remote := range addresses {
		f.Add(remote)
	}
	f.Fuzz(func(t *testing.T, remote string) {
		if a, _ := parseAddress(remote); strings.Contains(a.host, "@") || strings.HasPrefix(a.host, "-") {
			t.Errorf("the host is %q", a.host)
		}
	})
}

func TestALongBodyFitsAndKeepsEverySection(t *testing.T) {
	long := strings.Repeat("a <b> @c "+strings.Repeat("d", 90)+"\n", 300)
	sum := &record.Summary{
		Task: long, TaskID: "r", Status: record.Finished, Decision: &gates.Decision{Action: gates.Review, Held: "Tests hold 2 of 3 branches."},
		Iterations: []record.Iteration{{Said: long}}, Reviews: []record.Review{{Answer: record.Approved, By: "sam", Reason: long}},
	}
	for i := range 100 {
		sum.Proof = append(sum.Proof, strings.Repeat("t", 200))
		sum.Replies = append(sum.Replies, record.Reply{Text: long[:500], Tree: "1"})
		sum.Findings = append(sum.Findings, gates.Finding{Rule: "rule", Message: long[:200], Blocking: i%2 == 0, Old: long[:500], New: "closes #1"})
	}
	a := account{Work: apply.Work{Summary: sum}, public: func(s string) string { return s }}
	mine := strings.Repeat("mine ", 4000) + "!"
	body := a.body(mine)
	if len(body) > maxBody || strings.Contains(body, "closes #1") {
		t.Errorf("the body has %d bytes, or closes an issue", len(body))
	}
	for _, part := range []string{
		mine, "## Task", "Reply 1:", "own claim", "Tests hold 2 of 3", "did not block", "approved by `sam`", "What was approved", "no room here",
	} {
		if !strings.Contains(body, part) {
			t.Errorf("the body lacks %.30q", part)
		}
	}
	if a.body(body) != body {
		t.Error("writing the body again changes it")
	}
}
