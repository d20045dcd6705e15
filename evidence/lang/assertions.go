package lang

// Assertions says how tests, and what they assert, are written.
type Assertions struct{}
