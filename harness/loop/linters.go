package loop

import (
	"context"
	"slices"
	"strings"

	"gateloop/internal/text"
)

// lintersSection returns the part of a prompt that names the linters that will judge the work.
func (g *gate) lintersSection() string {
	if g.context == nil {
		return ""
	}
	var lines []string
	// The search reads a few files of the base, and so needs no deadline.
	for _, j := range g.judge.Linters(context.Background(), slices.Concat(g.context.Packed, g.context.Surface)) {
		if line := "- " + text.Line(j.Description()) + "\n"; j.Obstacle == "" && !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
	}
	if len(lines) == 0 {
		return ""
	}
	return "\n# Linters\n\nThe project's linters judge your work too. They must report nothing new; leave their old findings and their settings alone:\n\n" +
		strings.Join(lines, "")
}
