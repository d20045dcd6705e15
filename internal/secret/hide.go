package secret

import (
	"cmp"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
)

// A tag is a mask that can be undone by whoever has the secret: [masked](VARIABLE:PROOF).
// VARIABLE is the one that held the secret, if any did. PROOF is a salt and 32 bits of a slow hash,
// enough to recognise the secret among a user's own, and too few to tell which of many guesses is right.
var (
	tagPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\[masked\]\((\w*):([0-9a-f]{16})\)`) })
	jsonString = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`"(?:[^"\\]|\\.)*"`) })
)

// tagged has the tag of each secret that this process has hidden or revealed.
var tagged = struct {
	sync.Mutex
	bySecret map[string]string
}{bySecret: map[string]string{}}

func taggedSecrets() []string {
	tagged.Lock()
	defer tagged.Unlock()
	return slices.Sorted(maps.Keys(tagged.bySecret))
}

// Tagged returns, in the form of os.Environ, the secrets that this process has hidden or revealed.
func Tagged() (environ []string) {
	for _, secret := range taggedSecrets() {
		environ = append(environ, "SECRET="+secret)
	}
	return environ
}

// Learn has Hide and Reveal know the secrets in these variables as they know those of this process.
func Learn(environ []string) {
	for _, n := range NewMasker(environ).needles {
		tagOf(n.secret(), environ...)
	}
}

func tagOf(secret string, environ ...string) string {
	tagged.Lock()
	defer tagged.Unlock()
	if tagged.bySecret[secret] == "" {
		variable, salt := "", make([]byte, 4)
		for _, entry := range append(os.Environ(), environ...) {
			if name, value, _ := strings.Cut(entry, "="); value == secret && isCredentialName(name) && !strings.ContainsFunc(name, notInName) {
				variable = name
			}
		}
		_, _ = rand.Read(salt) // it never fails
		tagged.bySecret[secret] = Mask + "(" + variable + ":" + proof(secret, hex.EncodeToString(salt)) + ")"
	}
	return tagged.bySecret[secret]
}

func notInName(r rune) bool {
	return r > unicode.MaxASCII || r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r)
}

func proof(secret, salt string) string {
	const rounds = 10_000
	sum, _ := pbkdf2.Key(sha256.New, secret, []byte(salt), rounds, 4) // it fails only for a bad length
	return salt + hex.EncodeToString(sum)
}

// Hide returns a JSON text with a tag in place of each secret in its strings.
func (m *Masker) Hide(data []byte) []byte {
	tags := tagPattern().FindAllString(string(data), -1)
	return []byte(m.replace(string(data), func(written string) string {
		var secret string
		if slices.ContainsFunc(tags, func(t string) bool { return strings.Contains(t, written) }) {
			return written // a rule took an earlier tag's proof for a secret
		} else if json.Unmarshal([]byte(`"`+written+`"`), &secret) != nil {
			return Mask
		}
		return tagOf(secret)
	}))
}

// Sources are where the secrets behind tags are looked for, besides the environment.
type Sources struct {
	// Texts are the user's own, such as the commands in the config.
	Texts []string
	// Trusted lets a variable's value of today stand for an earlier one. Someone else's tag could name any variable.
	Trusted bool
}

// Add adds the strings of a JSON text.
func (s *Sources) Add(data []byte) {
	for _, literal := range jsonString().FindAll(data, -1) {
		var text string
		if json.Unmarshal(literal, &text) == nil {
			s.Texts = append(s.Texts, text)
		}
	}
}

// Reveal undoes [Masker.Hide] as far as it can. A tag whose secret is not found stays.
func (s Sources) Reveal(data []byte) []byte {
	if !tagPattern().Match(data) {
		return data
	}
	return jsonString().ReplaceAllFunc(data, func(literal []byte) []byte {
		var text string
		if !tagPattern().Match(literal) || json.Unmarshal(literal, &text) != nil {
			return literal
		}
		revealed, _ := json.Marshal(s.reveal(text)) // a string always encodes
		return revealed
	})
}

func (s Sources) reveal(text string) string {
	candidates, around := taggedSecrets(), tagPattern().Split(text, -1)
	var renewed []string // what a source has in the tags' places, if that is one word each
	for _, source := range s.Texts {
		between := fill(around, source)
		candidates = append(candidates, between...)
		if renewed == nil && strings.Join(around, "") != "" && !strings.ContainsFunc(strings.Join(between, ""), unicode.IsSpace) {
			renewed = between
		}
	}
	for _, n := range NewMasker(os.Environ()).needles {
		candidates = append(candidates, n.secret())
	}
	revealed := around[0]
	for i, parts := range tagPattern().FindAllStringSubmatch(text, -1) {
		variable, want, found := parts[1], parts[2], ""
		if at := slices.IndexFunc(candidates, func(c string) bool { return proof(c, want[:8]) == want }); at >= 0 {
			found = candidates[at]
		} else if renewed != nil {
			found = renewed[i]
		} else if s.Trusted {
			found = os.Getenv(variable)
		}
		if found != "" {
			tagOf(found) // so that it is masked from here on
		}
		revealed += cmp.Or(found, parts[0]) + around[i+1]
	}
	return revealed
}

// fill returns what text has between the pieces, or nil if it is not made of them with something between each two.
func fill(pieces []string, text string) (between []string) {
	text, starts := strings.CutPrefix(text, pieces[0])
	text, ends := strings.CutSuffix(text, pieces[len(pieces)-1])
	if !starts || !ends {
		return nil
	}
	for _, piece := range pieces[1 : len(pieces)-1] {
		var gap string
		gap, text, _ = strings.Cut(text, piece)
		between = append(between, gap)
	}
	if between = append(between, text); slices.Contains(between, "") || strings.Contains(strings.Join(between, ""), Mask) {
		return nil
	}
	return between
}

// Hidden reports whether text has a tag. It returns text with plain masks, and the variables that the tags name.
func Hidden(text string) (masked string, variables []string, found bool) {
	for _, parts := range tagPattern().FindAllStringSubmatch(text, -1) {
		if found = true; parts[1] != "" {
			variables = append(variables, parts[1])
		}
	}
	return tagPattern().ReplaceAllString(text, Mask), variables, found
}
