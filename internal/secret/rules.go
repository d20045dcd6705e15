package secret

import (
	"regexp"
	"sync"

	"github.com/pelletier/go-toml/v2"
	"github.com/zricethezav/gitleaks/v8/config"
)

// genericRule matches any random-looking value that is assigned to a name such as "key".
const genericRule = "generic-api-key"

// reach is how far from its keyword a secret may start, in bytes.
// The rules in farReach span several lines, or match apart from their keyword.
const reach = 128

var farReach = map[string]int{
	"private-key":                     16 << 10,
	"airtable-personnal-access-token": 4 << 10,
	"facebook-access-token":           4 << 10,
	"jwt-base64":                      4 << 10,
	"curl-auth-header":                2 << 10,
	"curl-auth-user":                  2 << 10,
	"kubernetes-secret-yaml":          1 << 10,
	"nuget-config-password":           1 << 10,
}

// betterKeywords replace those of gitleaks where they would cost too much or find too much.
var betterKeywords = map[string][]string{
	// A match starts with this, so it can be sieved; "test_" is on every line of some test logs.
	"lob-api-key": {"lob"}, "lob-pub-api-key": {"lob"},
	// Without this prefix, any commit hash near the name of the company would be a token.
	"sourcegraph-access-token": {"sgp_"},
}

// ruleSet is gitleaks' built-in configuration. Compiling all of it takes longer than most
// of our commands, so each pattern is compiled only when some text comes close to matching it.
type ruleSet struct {
	Rules     []*rule
	Allowlist allowlist

	keywords *keywordIndex
	// machineMade reports whether a path is a lock file, an image or the like, full of harmless hashes.
	machineMade func(path string) bool
}

type rule struct {
	ID, Regex, Path string
	SecretGroup     int
	Entropy         float64
	Keywords        []string
	Allowlists      []allowlist

	reach   int
	path    func() *regexp.Regexp
	sieve   func() sieve
	matcher func() matcher
}

type allowlist struct {
	Condition, RegexTarget    string
	Paths, Regexes, StopWords []string
}

var rules = sync.OnceValue(loadRules)

func loadRules() *ruleSet {
	set := &ruleSet{}
	if err := toml.Unmarshal([]byte(config.DefaultConfig), set); err != nil {
		panic("gitleaks' built-in rules do not parse: " + err.Error())
	}
	// The built-in list of paths to skip is kept from the rules, or a file's name could hide a secret.
	paths := sync.OnceValue(allowlist{Paths: set.Allowlist.Paths}.compile)
	set.machineMade = func(path string) bool { return matchesAny(paths().paths, path) }
	set.Allowlist.Paths = nil
	common := sync.OnceValue(set.Allowlist.compile)
	for _, r := range set.Rules {
		if keywords, ok := betterKeywords[r.ID]; ok {
			r.Keywords = keywords
		}
		r.reach = max(reach, farReach[r.ID])
		r.path = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(r.Path) })
		r.sieve = sync.OnceValue(func() sieve { return newSieve(r) })
		r.matcher = sync.OnceValue(func() matcher { return newMatcher(r, common()) })
	}
	set.keywords = newKeywordIndex(set.Rules)
	return set
}

// appliesTo reports whether the rule is meant for a file. Text from no file has the path "".
func (r *rule) appliesTo(path string) bool {
	return r.Path == "" || path != "" && r.path().MatchString(path)
}
