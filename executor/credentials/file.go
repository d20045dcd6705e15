package credentials

import (
	"bytes"
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"gateloop/internal/secret"
	"gateloop/internal/text"
)

// Fake returns a made-up value for a credential, to see whether a program needs one. An address stays one, and leads nowhere.
func Fake(value string) string {
	if scheme, _, isURL := strings.Cut(value, "://"); isURL {
		return scheme + "://withheld.invalid/withheld"
	}
	return "withheld-by-gateloop"
}

// File is a file of a project that may hold a credential.
type File struct {
	Path    string
	Content []byte
	// Prose is set for code and docs, in which a name such as "token" is more often followed by a type or a word than by a credential.
	Prose bool
}

// keyFiles are the ends of the names of files that hold a key or a login, in a form that says nothing of it.
var keyFiles = strings.Fields(`.key .der .p8 .p12 .pfx .jks .keystore .kdbx .keytab .gpg id_rsa id_dsa id_ecdsa id_ed25519 netrc .pgpass htpasswd`)

// Holds reports whether the file holds a credential, or is named like one that does. Unlike a variable's, a local service's login counts.
// names has those of the settings that hold one.
func (f File) Holds() (names []string, holds bool) {
	if len(bytes.TrimSpace(f.Content)) == 0 {
		return nil, false
	}
	for _, entry := range f.secrets() {
		name, _, _ := strings.Cut(entry, "=")
		names = append(names, name)
	}
	slices.Sort(names)
	return slices.Compact(names), len(names) > 0 || f.isNamedForOne() || len(secret.Scan(f.Path, f.Content)) > 0
}

// StandIn returns the file with made-up values for its credentials. It is empty if one cannot be taken out.
func (f File) StandIn() []byte {
	const shortestOwn, mostSecrets = 12, 500
	secrets := f.secrets()
	if len(secrets) == 0 || len(secrets) > mostSecrets || f.isNamedForOne() {
		return nil
	}
	slices.SortFunc(secrets, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	secrets = slices.Compact(secrets)
	var fake, rest strings.Builder
	for line := range strings.Lines(string(text.Normalize(f.Content))) {
		without := line
		for _, entry := range secrets {
			// A short value may be any other setting's too.
			if name, value, _ := strings.Cut(entry, "="); len(value) >= shortestOwn || strings.Contains(line, name) {
				line, without = strings.ReplaceAll(line, value, Fake(value)), strings.ReplaceAll(without, value, "")
			}
		}
		fake.WriteString(line)
		rest.WriteString(without)
	}
	if len(secret.Scan(f.Path, []byte(rest.String()))) > 0 {
		return nil
	}
	return []byte(fake.String())
}

func (f File) isNamedForOne() bool {
	name := strings.ToLower(path.Base(f.Path))
	return text.HasAnySuffix(name, keyFiles...) || !f.Prose && secret.NamesCredentialFile(name)
}

// assignment matches a name and its value, as files of variables, INI, TOML, YAML, JSON and XML have them.
var assignment = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`([A-Za-z_][\w.-]*)["']?[ \t]*(?:=>|[:=>])[ \t]*(?:"((?:[^"\\]|\\.)*)"|'([^']*)'|([^\s"'<{\[][^\r\n<]*))`)
})

// secrets returns the file's settings that hold a credential, in the form of os.Environ.
func (f File) secrets() []string {
	content := string(text.Normalize(f.Content))
	found := secret.Settings(content)
	const largestByHand = 32 << 10 // past that, code is generated, and full of names such as "token"
	switch {
	case strings.Contains(content, "\x00"), f.Prose && len(content) > largestByHand:
		return found
	case f.Prose:
		return append(found, secret.InCode(content)...)
	}
	for _, m := range assignment().FindAllStringSubmatch(content, -1) {
		unquoted, _, _ := strings.Cut(m[4], " #")
		if name, value := m[1], m[2]+m[3]+strings.TrimRight(unquoted, " \t,"); isSecretSetting(name, value) {
			found = append(found, name+"="+value)
		}
	}
	return found
}

func isSecretSetting(name, value string) bool {
	isReference := text.HasAnyPrefix(value, "${", "$(", "{env:", "{file:", "{{") || strings.HasPrefix(value, "$") && value == strings.ToUpper(value)
	if isReference || value == "null" || name == "key" { // any table has keys
		return false
	}
	isVariable := name == strings.ToUpper(name)
	return secret.IsCredential(name, value) || isVariable && looksGenerated().MatchString(value) && strings.ContainsAny(value, "0123456789")
}

// looksGenerated matches a value that no person would choose.
var looksGenerated = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\w+/=.-]*[A-Za-z0-9+]{20}[\w+/=.-]*$`) })
