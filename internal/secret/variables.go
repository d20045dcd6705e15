package secret

import (
	"net/url"
	"os"
	"slices"
	"strings"
	"unicode"

	"gateloop/internal/text"
)

// A value shorter than this, or a single word shorter than shortestWord, turns up in innocent text.
const (
	shortestValue = 8
	shortestWord  = 12
)

// needle is a known secret. Its first and last margin bytes only identify it, and are not masked.
type needle struct {
	text   string
	margin int
}

func (n needle) secret() string { return n.text[n.margin : len(n.text)-n.margin] }

// needlesOf returns the secrets in one environment variable.
func needlesOf(name, value string) (needles []needle) {
	value = strings.TrimSpace(value)
	var values []string
	if password := urlPassword(value); password != "" {
		// Inside its URL, even the shortest password is unmistakable.
		needles = append(needles, needle{":" + password + "@", 1})
		values = append(values, password)
		if decoded, err := url.PathUnescape(password); err == nil {
			values = append(values, decoded)
		}
	}
	for _, entry := range namedValues(value) {
		_, inner, _ := strings.Cut(entry, "=")
		values = append(values, inner)
	}
	if isNamedCredential(name, value) {
		values = append(values, value, strings.Trim(value, `"'`))
		if scheme, token, _ := strings.Cut(value, " "); slices.Contains([]string{"bearer", "basic", "token"}, strings.ToLower(scheme)) {
			values = append(values, token)
		}
		// Output is often masked a line at a time.
		for line := range strings.Lines(value) {
			if line = strings.TrimSpace(line); len(line) >= 2*shortestValue && !strings.HasPrefix(line, "-----") {
				values = append(values, line)
			}
		}
	}
	for _, v := range values {
		if isDistinctive(v) {
			needles = append(needles, needle{text: v}, needle{text: url.QueryEscape(v)})
		}
	}
	return needles
}

// urlPassword returns the password in scheme://user:password@host, as it is written.
func urlPassword(value string) string {
	_, rest, _ := strings.Cut(value, "://")
	authority, _, _ := strings.Cut(rest, "/")
	at := strings.LastIndexByte(authority, '@')
	if at < 0 {
		return ""
	}
	_, password, _ := strings.Cut(authority[:at], ":")
	return password
}

var (
	// A name is credential-like if one of its words is in credentialWords or ends in one of credentialEndings,
	// unless its last word says that the value only describes a credential.
	credentialWords   = []string{"KEY", "KEYS", "PASS", "PW", "PAT", "SK", "AUTH", "AUTHORIZATION", "CREDS", "COOKIE", "DSN", "JWT", "BEARER", "WEBHOOK"}
	credentialEndings = []string{
		"TOKEN", "SECRET", "SECRETS", "PASSWORD", "PASSWD", "PASSPHRASE", "SSHPASS", "STOREPASS", "KEYPASS", "CREDENTIAL", "CREDENTIALS",
		"APIKEY", "ACCESSKEY", "SECRETKEY", "PRIVATEKEY", "AUTHKEY",
	}
	describingWords = []string{
		"FILE", "PATH", "DIR", "SOCK", "URL", "URI", "ENDPOINT", "HOST", "DOMAIN", "NAME", "USER", "USERNAME", "EMAIL", "ID",
		"TYPE", "MODE", "METHOD", "PROVIDER", "BACKEND", "STORE", "HELPER", "COMMAND", "CMD", "PREFIX", "REGION",
		"LIMIT", "BUDGET", "TTL", "TIMEOUT", "MS", "EXPIRY", "EXPIRATION", "ENABLED",
	}
)

// isNamedCredential reports whether a variable's name says that its value is a credential.
// A session is one only if it looks random, as a password manager's does and a desktop's does not.
func isNamedCredential(name, value string) bool {
	words := wordsOf(name)
	isSession := slices.Contains(words, "SESSION") && !slices.Contains(describingWords, words[len(words)-1]) && looksRandom(value)
	return (isSession || isCredentialName(name)) && !isPath(value)
}

// leavesNoDoubt tells a name such as DB_PASSWORD from one such as CACHE_KEY.
func leavesNoDoubt(name string) bool {
	return text.HasAnySuffix(strings.Join(wordsOf(name), ""), credentialEndings...)
}

func wordsOf(name string) []string {
	return strings.FieldsFunc(strings.ToUpper(name), func(r rune) bool { return !unicode.IsLetter(r) })
}

func isCredentialName(name string) bool {
	name = strings.ToUpper(name)
	words := wordsOf(name)
	switch {
	case len(words) == 0 || strings.HasPrefix(name, "GIT_CONFIG_KEY_"):
		return false
	case strings.HasSuffix(name, "_PWD") || strings.HasSuffix(name, "WEBHOOK_URL") || strings.HasSuffix(name, "SECRET_ID"):
		return true
	case slices.Contains(describingWords, words[len(words)-1]):
		return false
	}
	return hasCredentialWord(name)
}

func hasCredentialWord(s string) bool {
	return slices.ContainsFunc(wordsOf(s), func(word string) bool {
		return slices.Contains(credentialWords, word) || text.HasAnySuffix(word, credentialEndings...)
	})
}

// isPath asks the file system about an absolute path's first folder, since base64 can start with a slash too.
func isPath(value string) bool {
	rest, absolute := strings.CutPrefix(value, "/")
	if !absolute {
		return strings.HasPrefix(value, "~/") || strings.HasPrefix(value, "./") || strings.HasPrefix(value, "../")
	}
	first, _, _ := strings.Cut(rest, "/")
	_, err := os.Stat("/" + first)
	return first != "" && err == nil
}

// isDistinctive rules out values such as "true", "disabled" and "postgres".
func isDistinctive(value string) bool {
	isWord := !strings.ContainsFunc(value, func(r rune) bool { return !unicode.IsLetter(r) }) &&
		(value == strings.ToUpper(value) || len(value) > 0 && value[1:] == strings.ToLower(value[1:]))
	return len(value) >= shortestWord || len(value) >= shortestValue && !isWord
}
