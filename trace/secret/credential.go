package secret

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"gateloop/trace/text"
)

// loginInValue matches a password in a connection string, and a token in the place of a URL's user.
var loginInValue = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)(^|[\s;?&])(password|pwd|accountkey)=[^\s;&]|:[^\s@]+@tcp\(|https?://[^\s/@]{16,}@`)
})

// IsCredential reports whether a variable holds a credential, by its name or by the form of its value.
// Under a name that leaves no doubt, a value counts even if it is too short to be masked.
func IsCredential(name, value string) bool {
	if isCredentialName(name) && !isPath(value) {
		isSwitch := slices.Contains([]string{"", "0", "1", "true", "false", "yes", "no", "on", "off"}, strings.ToLower(value))
		joined := strings.ReplaceAll(strings.ToUpper(name), "_", "")
		if isDistinctive(value) || !isSwitch && text.HasAnySuffix(joined, credentialEndings...) {
			return true
		}
	}
	if isPath(value) || len(value) < shortestValue {
		return false
	}
	return urlPassword(value) != "" || loginInValue().MatchString(value) || (*Masker)(nil).String(value) != value
}

// NamesCredentialFile reports whether a variable of this name, if it holds a path, leads to a credential.
func NamesCredentialFile(name string) bool {
	return isCredentialName(strings.TrimSuffix(strings.TrimSuffix(name, "_FILE"), "_PATH"))
}
