//go:build !e2e

package checkpoint

// The sizes of the tests that repeat.
const (
	propertySeeds = 8
	kills         = 6
	processes     = 8
)
