//go:build e2e

package checkpoint

import (
	"path/filepath"
	"strings"
	"testing"
)

// A new git runs the hooks in its config whatever core.hooksPath says.
func TestHooksInTheConfigDoNotRun(t *testing.T) {
	dir := withReftables(t)
	ran := filepath.Join(t.TempDir(), "ran")
	sh(t, dir, `git config 'hook.a=b.event' reference-transaction; git config --add 'hook.a=b.event' pre-commit; git config 'hook.a=b.command' 'touch `+ran+`; true'
		git -c core.hooksPath=/dev/null branch control; rm `+ran)
	r := open(t, dir)
	base := must(r.Snapshot(t.Context()))
	result := must(r.Overlay(t.Context(), base, []File{{Path: "a"}}))
	out := must(r.Apply(t.Context(), ApplyRequest{Base: base, Result: result, BaseCommit: r.Head, Branch: "made", Message: "remove a"}))
	if exists(ran) || !strings.Contains(strings.Join(out.Notes, "\n"), "pre-commit") {
		t.Errorf("the hook ran: %v; the notes are %q", exists(ran), out.Notes)
	}
}
