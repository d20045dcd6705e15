package loop

// lintersSection returns the part of a prompt that names the linters that will judge the work.
func (g *gate) lintersSection() string { return "" }
