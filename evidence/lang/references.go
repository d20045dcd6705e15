package lang

// References says which names need no definition, and how sure a missing one is.
type References struct{}
