//go:build e2e

package strength_test

import "testing"

func TestHoldsInOtherLanguages(t *testing.T) { eachArchive(t, "testdata/e2e") }
