//go:build !e2e

package checkpoint

const propertySeeds = 8
