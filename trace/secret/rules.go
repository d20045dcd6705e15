package secret

import (
	"regexp"
	"strings"
	"sync"

	"github.com/pelletier/go-toml/v2"
	"github.com/zricethezav/gitleaks/v8/config"
	"github.com/zricethezav/gitleaks/v8/detect"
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

// ruleSet is gitleaks' built-in configuration. Building its whole detector takes longer than most
// of our commands, so each pattern is compiled only when some text comes close to matching it.
type ruleSet struct {
	Rules     []*rule
	Allowlist allowlist

	keywords *keywordIndex
	allowed  func() *config.Allowlist
	// machineMade reports whether a path is a lock file, an image or the like, full of harmless hashes.
	machineMade func(path string) bool
}

type rule struct {
	ID, Regex, Path string
	SecretGroup     int
	Entropy         float64
	Keywords        []string
	Allowlists      []allowlist

	reach    int
	path     func() *regexp.Regexp
	sieve    func() sieve
	detector func() *detect.Detector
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
	// The built-in list of paths to skip is kept from the detector, or a file's name could hide a secret.
	paths := sync.OnceValue(allowlist{Paths: set.Allowlist.Paths}.compile)
	set.machineMade = func(path string) bool { return paths().PathAllowed(path) }
	set.Allowlist.Paths = nil
	set.allowed = sync.OnceValue(set.Allowlist.compile)
	for _, r := range set.Rules {
		if keywords, ok := betterKeywords[r.ID]; ok {
			r.Keywords = keywords
		}
		r.reach = max(reach, farReach[r.ID])
		r.path = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(r.Path) })
		r.sieve = sync.OnceValue(func() sieve { return newSieve(r) })
		r.detector = sync.OnceValue(func() *detect.Detector { return r.newDetector(set.allowed()) })
	}
	set.keywords = newKeywordIndex(set.Rules)
	return set
}

// appliesTo reports whether the rule is meant for a file. Text from no file has the path "".
func (r *rule) appliesTo(path string) bool {
	return r.Path == "" || path != "" && r.path().MatchString(path)
}

// newDetector builds a detector of this rule alone, which reads no configuration and obeys no comment.
func (r *rule) newDetector(allowed *config.Allowlist) *detect.Detector {
	compiled := config.Rule{RuleID: r.ID, Regex: regexp.MustCompile(r.Regex), SecretGroup: r.SecretGroup, Entropy: r.Entropy}
	for _, list := range r.Allowlists {
		compiled.Allowlists = append(compiled.Allowlists, list.compile())
	}
	detector := detect.NewDetector(config.Config{
		Rules:      map[string]config.Rule{r.ID: compiled},
		Allowlists: []*config.Allowlist{allowed},
	})
	detector.IgnoreGitleaksAllow = true
	return detector
}

// compile skips Validate, which only builds faster look-ups, at a cost that a few matches never repay.
func (a allowlist) compile() *config.Allowlist {
	list := &config.Allowlist{RegexTarget: a.RegexTarget, StopWords: a.StopWords}
	if strings.EqualFold(a.Condition, "and") {
		list.MatchCondition = config.AllowlistMatchAnd
	}
	for _, pattern := range a.Paths {
		list.Paths = append(list.Paths, regexp.MustCompile(pattern))
	}
	for _, pattern := range a.Regexes {
		list.Regexes = append(list.Regexes, regexp.MustCompile(pattern))
	}
	return list
}
