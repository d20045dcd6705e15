package lint

import (
	"regexp"
	"slices"
	"strings"

	"gateloop/evidence/lang"
)

// A purpose is what the name of a script, a target or a program says that it does.
type purpose int

const (
	unsaid    purpose = iota
	otherWork         // it ships, installs, builds or tests
	mends
	inspects // something, not always the source
	lints
)

const (
	shippingWords lang.WordSet = "deploy publish release ship upload push install setup bootstrap download fetch get post send notify update comment"
	buildingWords lang.WordSet = "build compile generate gen test tests clean start serve dev"
	mendingWords  lang.WordSet = "fix write watch"
	sourceWords   lang.WordSet = "format formatting fmt style types type prettier"
	checkingWords lang.WordSet = "check checks verify validate vet analyse analyze commit precommit"
)

var wordInName = regexp.MustCompile(`[A-Z]?[a-z]+|[A-Z]+`)

func purposeOf(name string) purpose {
	words := wordInName.FindAllString(name, -1)
	has := func(is func(string) bool) bool {
		return slices.ContainsFunc(words, func(word string) bool { return is(strings.ToLower(word)) })
	}
	isLint := func(word string) bool {
		isNamedSo := strings.HasPrefix(word, "lint") || strings.HasSuffix(word, "lint")
		return isNamedSo && word != "prelint" && word != "postlint" && word != "commitlint" || word == "typecheck"
	}
	isTool := func(word string) bool { t, _ := recognise([]string{word}); return t != nil }
	switch {
	case has(shippingWords.Has):
		return otherWork
	case has(mendingWords.Has):
		return mends
	case has(isLint), has(sourceWords.Has) && has(checkingWords.Has):
		return lints
	case has(sourceWords.Has), has(isTool), isTool(name):
		return inspects
	case has(buildingWords.Has):
		return otherWork
	case has(checkingWords.Has):
		return inspects
	}
	return unsaid
}
