package lang

// Files says what a file is for, by its path.
type Files struct{}
