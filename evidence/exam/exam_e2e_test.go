//go:build e2e

package exam_test

import "testing"

// TestResultsInOtherLanguages needs the runners that .ci/install-runners and .ci/install-more-runners install.
func TestResultsInOtherLanguages(t *testing.T) { eachArchive(t, "testdata/e2e") }
