package lang

// Cheats says how source can sway its own tests.
type Cheats struct{}
