package text

import (
	"strings"

	"github.com/xrash/smetrics"
)

// Nearest returns the name that word is most likely a slip for, or "" if none is close.
func Nearest(word string, names []string) string {
	const longest = 200
	best, limit := "", len(word)/3+2
	for _, name := range names {
		if len(word) > longest || len(name)-len(word) >= limit || len(word)-len(name) >= limit {
			continue
		}
		if d := smetrics.WagnerFischer(strings.ToLower(word), strings.ToLower(name), 1, 1, 1); d < limit {
			best, limit = name, d
		}
	}
	return best
}
