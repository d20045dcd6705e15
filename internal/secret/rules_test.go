package secret

import (
	"maps"
	"math/rand/v2"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"testing"
	"unicode"
)

// sample writes a random text that a pattern matches, so that no secret has to be committed.
func sample(random *rand.Rand, re *syntax.Regexp) string {
	times := func(least, most int) (s string) {
		for range least + random.IntN(most-least+1) {
			s += sample(random, re.Sub[0])
		}
		return s
	}
	switch re.Op {
	case syntax.OpLiteral:
		if re.Flags&syntax.FoldCase != 0 && random.IntN(2) == 0 {
			return strings.ToLower(string(re.Rune))
		}
		return string(re.Rune)
	case syntax.OpCharClass, syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		if re.Op != syntax.OpCharClass && random.IntN(2) == 0 {
			return "." // in some rules, a dot of a host name is not escaped
		}
		for {
			if c := byte(random.IntN(unicode.MaxASCII)); (c >= ' ' || strings.IndexByte("\n\t\r", c) >= 0) && accepts(re, 0, c) {
				return string(c)
			}
		}
	case syntax.OpConcat, syntax.OpCapture:
		var s string
		for _, sub := range re.Sub {
			s += sample(random, sub)
		}
		return s
	case syntax.OpAlternate:
		return sample(random, re.Sub[random.IntN(len(re.Sub))])
	case syntax.OpQuest:
		return times(0, 1)
	case syntax.OpStar, syntax.OpPlus:
		return times(1, 30)
	case syntax.OpRepeat:
		if re.Max < 0 {
			return times(re.Min, re.Min+300)
		}
		return times(re.Min, re.Max)
	}
	return ""
}

func parse(t testing.TB, pattern string) *syntax.Regexp {
	t.Helper()
	tree, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		t.Fatal(err)
	}
	return tree
}

// Keywords, sieves and windows are only short cuts: each rule must find what its pattern finds in the whole text.
func TestShortCutsLoseNoSecret(t *testing.T) {
	paths := map[string]string{
		"freemius-secret-key": "a.php", "hashicorp-tf-password": "a.tf", "kubernetes-secret-yaml": "a.yaml", "nuget-config-password": "nuget.config",
	}
	random := rand.New(rand.NewPCG(1, 2))
	for _, r := range rules().Rules {
		if r.Regex == "" {
			continue
		}
		tree, path, found := parse(t, r.Regex), paths[r.ID], 0
		for try := 0; try < 200 && found < 6; try++ {
			filler := strings.Repeat([]string{"no more\n", "no more "}[try%2], 60)
			text := filler + sample(random, tree) + "\n" + filler
			if farReach[r.ID] > 0 && r.sieve() == nil {
				text = r.Keywords[0] + "\n" + text
			}
			ours := slices.DeleteFunc(findByRules(path, text), func(s span) bool { return s.rule != r.ID })
			var want []span
			if slices.ContainsFunc(r.Keywords, func(word string) bool { return strings.Contains(strings.ToLower(text), strings.ToLower(word)) }) {
				want = r.matcher().find(nil, path, text, span{end: len(text)})
			}
			if found += len(want); !slices.Equal(ours, want) {
				t.Errorf("%s: found %v, want %v, in %q", r.ID, ours, want, text)
			}
		}
		if found == 0 {
			t.Errorf("%s: no sample was a secret", r.ID)
		}
	}
	for _, table := range []func(func(string) bool){maps.Keys(farReach), maps.Keys(wholeMatch), maps.Keys(betterKeywords)} {
		for id := range table {
			if !slices.ContainsFunc(rules().Rules, func(r *rule) bool { return r.ID == id }) {
				t.Errorf("gitleaks has no rule %s", id)
			}
		}
	}
}

func FuzzSieveKeepsEveryMatch(f *testing.F) {
	f.Add(`\bab(?:c|[d-f]{2,5})+\.?x*$`, "abdecx")
	f.Add(`(?i)key[^"]{0,70}=.`, "KEY é"+strings.Repeat(" ", 62)+"=1")
	f.Add(`(a*)*b\b`, "aab c")
	f.Fuzz(func(t *testing.T, pattern, text string) {
		tree, err := syntax.Parse(pattern, syntax.Perl)
		// The rules are ASCII, and a sieve takes no letter outside ASCII for one inside it.
		if err != nil || strings.ContainsFunc(tree.String(), func(r rune) bool { return r > unicode.MaxASCII }) ||
			strings.Contains(tree.String(), `\x{`) || strings.ContainsAny(text, "ſK") {
			return
		}
		re, err := regexp.Compile(`^(?:` + pattern + `)`)
		if err == nil && re.MatchString(text) && !(sieve{tree}).passes(text, 0) {
			t.Errorf("%q matches %q, but the sieve drops it", pattern, text)
		}
	})
}
