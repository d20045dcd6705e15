// Package lint finds a project's linters, formatters and type checkers, and runs them.
package lint

// Facts is what the project's own tools say of a change.
type Facts struct{}
