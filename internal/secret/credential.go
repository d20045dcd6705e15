package secret

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// loginInValue matches a password in a connection string, and a token in the place of a URL's user.
var loginInValue = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)(^|[\s;?&])(password|pwd|accountkey)=[^\s;&]|:[^\s@]+@tcp\(|https?://[^\s/@]{16,}@`)
})

// IsCredential reports whether a variable holds a credential, by its name or by the form of its value.
// Under a name that leaves no doubt, a value counts even if it is too short to be masked.
func IsCredential(name, value string) bool {
	if isNamedCredential(name, value) {
		isSwitch := slices.Contains([]string{"", "0", "1", "true", "false", "yes", "no", "on", "off"}, strings.ToLower(value))
		if isDistinctive(value) || !isSwitch && leavesNoDoubt(name) {
			return true
		}
	}
	if isPath(value) || len(value) < shortestValue {
		return false
	}
	// A list of headers, a query or a program's options may hold one.
	holdsOne := slices.ContainsFunc(namedValues(value), func(entry string) bool { return isDistinctive(entry[strings.IndexByte(entry, '=')+1:]) })
	return holdsOne || urlPassword(value) != "" || loginInValue().MatchString(value) || (*Masker)(nil).String(value) != value
}

// NamesCredentialFile reports whether a variable of this name, if it holds a path, leads to a credential.
func NamesCredentialFile(name string) bool {
	return isCredentialName(strings.TrimSuffix(strings.TrimSuffix(name, "_FILE"), "_PATH"))
}
