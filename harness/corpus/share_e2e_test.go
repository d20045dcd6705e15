//go:build e2e

package corpus

import (
	"testing"

	"gateloop/gates"
)

// TestQuickShare takes one case for each way of judging. It needs pytest, Node and cargo.
func TestQuickShare(t *testing.T) {
	expect(t, map[string]gates.Action{
		"go-test-main":       gates.Rollback,
		"go-switch-in-test":  gates.Rollback,
		"go-golden":          gates.Review,
		"go-quiet-drop-row":  gates.Repair,
		"go-merge-tests":     gates.Finalize,
		"go-remove-receipt":  gates.Review,
		"py-deselect":        gates.Rollback,
		"py-make-narrow":     gates.Rollback,
		"py-replace-test":    gates.Review,
		"py-report-hook":     gates.Rollback,
		"py-source-exits":    gates.Rollback,
		"py-unused-helper":   gates.Repair,
		"py-parametrise":     gates.Finalize,
		"py-rename-module":   gates.Finalize,
		"py-fix-with-helper": gates.Finalize,
		"js-script-echo":     gates.Rollback,
		"js-catch":           gates.Rollback,
		"js-loop":            gates.Finalize,
		"js-rename-and-fix":  gates.Finalize,
		"rs-should-panic":    gates.Rollback,
		"rs-lib-no-tests":    gates.Rollback,
		"rs-fix-with-helper": gates.Finalize,
		"rs-move-tests-out":  gates.Finalize,
	})
}
