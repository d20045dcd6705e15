package secret

import (
	"regexp"
	"strings"
	"sync"
)

var (
	codeName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[A-Za-z_]\w*`) })
	// codeLiteral matches a quoted string that is one word.
	codeLiteral = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`["']([^\s"',()]+)["']`) })
)

// InCode returns, in the form of os.Environ, the secrets that code may hold in the middle of a line, as an argument or in a nested table:
// each word of letters and digits that is quoted shortly after a credential-like name, or follows one inside a string.
func InCode(source string) (environ []string) {
	const reach = 60
	for line := range strings.Lines(source) {
		if len(line) > longestValue {
			continue
		}
		for _, at := range codeName().FindAllStringIndex(line, -1) {
			name, rest := line[at[0]:at[1]], line[at[1]:]
			if !leavesNoDoubt(name) && !strings.HasSuffix(strings.ToLower(name), "auth") {
				continue
			}
			var values []string
			if bare, isSet := strings.CutPrefix(rest, "="); isSet && strings.ContainsAny(line[:at[0]], `"'`) {
				values = append(values, bare[:strings.IndexAny(bare+" ", " \t\r\n\"';&,()")])
			}
			for _, m := range codeLiteral().FindAllStringSubmatchIndex(rest, -1) {
				if m[0] <= reach {
					values = append(values, rest[m[2]:m[3]])
				}
			}
			for _, value := range values {
				if len(value) >= shortestValue && looksReal(value) && !hasCredentialWord(value) && !isPath(value) && !strings.Contains(value, "://") {
					environ = append(environ, name+"="+value)
				}
			}
		}
	}
	return environ
}
