//go:build e2e

package checkpoint

// The sizes of the tests that repeat.
const (
	propertySeeds = 200
	kills         = 100
	processes     = 64
)
