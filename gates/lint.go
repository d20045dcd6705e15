package gates

var lintGuard = Guard{Name: "regression", Run: func(*Input) []Finding { return nil }}
