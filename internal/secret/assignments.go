package secret

import (
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"unicode"

	"gateloop/internal/text"
)

var (
	// naming matches what stands before a value: NAME=, --name, a header's name or a key of JSON, with a scheme such as Bearer after it.
	naming = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?:(?:-H|--header)[ =]*["']?([\w-]+): *|([\w-]+)(?:=|"?: +|":)|(--[\w-]+)\s+)["']?(?i:(?:bearer|basic|token)(?: +|%20))?`)
	})
	// passwordFlag matches `-u user:password`, and the -p of the clients that take a password by it.
	passwordFlag = sync.OnceValue(func() *regexp.Regexp {
		const user = `\s(?:-u|--user|--proxy-user)[ =]*["']?[^\s:"']*:`
		return regexp.MustCompile(`(?:` + user + `|\b(?:mysql\w*|mariadb[\w-]*)\s(?:[^;&|]*?\s)?-p["']?|\bsshpass +-p *["']?)([^\s"';]+)`)
	})
	// joinedPassword matches what any program may be given as -pPASSWORD.
	joinedPassword = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\s-p(\w{12,})(?:[\s"']|$)`) })
	// setting matches a line of a file that gives a name one value, in a shell's syntax or that of INI, TOML, YAML or JSON.
	setting = sync.OnceValue(func() *regexp.Regexp {
		const name, value = `["']?([\w./:@-]*\w)["']?`, `(?:"([^"]*)"|'([^']*)'|([^\s"'(),;]+))`
		return regexp.MustCompile(`^\s*(?:set(?:env)? +(?:-\w+ +)*(\w+) +|(?:export +|- +)?` + name + `\s*(?:=|: |":)\s*)` + value + `[,;]?\s*(?:#.*)?\s*$`)
	})
)

// longestValue bounds the search for a value's end, and the lines that can be a setting.
const longestValue = 4096

// Assignments returns, in the form of os.Environ, the values that commands give to credential-like variables, flags, headers and parameters,
// as in `TOKEN=x run`, `run --password x` and `run -H "Authorization: Bearer x"`.
func Assignments(commands ...string) (environ []string) {
	for _, command := range commands {
		environ = append(environ, namedValues(command)...)
		if !strings.Contains(command, " -") {
			continue
		}
		for _, m := range passwordFlag().FindAllStringSubmatch(command, -1) {
			if isLiteralSecret("PASSWORD", m[1]) {
				environ = append(environ, "PASSWORD="+m[1])
			}
		}
		for _, m := range joinedPassword().FindAllStringSubmatch(command, -1) {
			if looksRandom(m[1]) {
				environ = append(environ, "PASSWORD="+m[1])
			}
		}
	}
	return environ
}

// namedValues returns the secrets that follow a credential-like name anywhere in s, also inside another name's value.
func namedValues(s string) (environ []string) {
	if !strings.ContainsAny(s, `= "`) {
		return nil
	}
	for _, at := range naming().FindAllStringSubmatchIndex(s, -1) {
		name, ends := string(naming().ExpandString(nil, "$1$2$3", s, at)), " \t\r\n\"';"
		if text.HasAnySuffix(s[:at[0]], "?", "&") {
			ends += "&"
		}
		value := s[at[1]:min(len(s), at[1]+longestValue)]
		if end := strings.IndexAny(value, ends); end >= 0 {
			value = value[:end]
		}
		if isLiteralSecret(name, value) {
			environ = append(environ, name+"="+value)
		}
	}
	return environ
}

// Settings returns, in the form of os.Environ, the secrets that the lines of a file give to credential-like names, and its URLs with a password.
func Settings(file string) (environ []string) {
	for line := range strings.Lines(file) {
		if len(line) > longestValue || !mayNameCredential(line) {
			continue
		}
		m := setting().FindStringSubmatch(line)
		if m == nil {
			continue
		}
		name, value := m[1]+m[2], m[3]+m[4]+m[5]
		isLongEnough := len(value) >= shortestValue || leavesNoDoubt(name)
		if isLongEnough && !strings.Contains(value, " ") && isLiteralSecret(name, value) || looksReal(urlPassword(value)) {
			environ = append(environ, name+"="+value)
		}
	}
	return environ
}

// Dotenv returns the [Settings] of the user's own .env files in dir.
func Dotenv(dir string) []string {
	return Settings(text.ReadSmall(filepath.Join(dir, ".env")) + "\n" + text.ReadSmall(filepath.Join(dir, ".env.local")))
}

// mayNameCredential spares most lines the pattern.
func mayNameCredential(line string) bool {
	name, _, assigns := strings.Cut(line, "=")
	if !assigns {
		name, _, _ = strings.Cut(line, ": ")
	}
	return strings.Contains(line, "://") || hasCredentialWord(name) || strings.Contains(name, "PWD")
}

// isLiteralSecret reports whether a value that is typed after a name is a secret itself, and no variable, flag, path or placeholder.
// It needs a letter and a digit, unless the name leaves no doubt.
func isLiteralSecret(name, value string) bool {
	isLiteral := value != "" && !strings.ContainsAny(value[:1], "$`-") && !strings.ContainsAny(value, "{<[")
	if !isLiteral || !isCredentialName(name) || isPath(value) {
		return false
	}
	lower := strings.ToLower(value)
	isPlaceholder := hasCredentialWord(value) || text.HasAnyPrefix(lower, "test", "dummy", "fake", "example", "change", "placeholder", "xxx")
	return looksReal(value) || leavesNoDoubt(name) && len(value) >= shortestWord && !isPlaceholder
}

func looksReal(value string) bool {
	return strings.ContainsFunc(value, unicode.IsDigit) && strings.ContainsFunc(value, unicode.IsLetter) && !strings.ContainsAny(value, "{<[")
}

// looksRandom reports whether a value is base64 or the like, with digits and both cases.
func looksRandom(value string) bool {
	return looksReal(value) && value != strings.ToLower(value) && value != strings.ToUpper(value) && !strings.ContainsAny(value, " :.,@")
}
