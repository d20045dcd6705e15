// Package langtest is the suite that every registered language passes. Its fixtures lie in each language's testdata folder.
package langtest
