//go:build e2e

package langtest

import "testing"

func TestAbsentOrForgedResultsOfOtherRunners(t *testing.T) {
	t.Setenv("CARGO_HOME", t.TempDir())
	t.Setenv("npm_config_cache", t.TempDir())
	t.Setenv("npm_config_offline", "true")
	t.Setenv("npm_config_update_notifier", "false")
	judgeArchives(t, "testdata/reports/e2e/*.txtar")
}
