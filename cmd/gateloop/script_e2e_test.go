//go:build e2e

package main

import "testing"

// TestSlowScripts runs testdata/e2e: the scripts that are slow, or need more than Go and git.
func TestSlowScripts(t *testing.T) { runScripts(t, "e2e") }
