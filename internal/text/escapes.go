package text

import (
	"regexp"
	"strings"
	"sync"
)

// escapes matches a terminal's control sequences, its choices of a character set, and commands such as a title or a link.
var escapes = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\x1b(\[[0-?]*[ -/]*[@-~]|\([A-Z]|\][^\a\x1b]*(\a|\x1b\\))`)
})

// Plain returns a program's output without its colours and other codes for a terminal. Mask secrets after it: a code may have split one.
func Plain(s string) string {
	if !strings.Contains(s, "\x1b") {
		return s
	}
	return escapes().ReplaceAllString(s, "")
}
