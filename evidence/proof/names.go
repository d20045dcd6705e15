package proof

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"gateloop/evidence/checks"
	"gateloop/evidence/lang/registry"
	"gateloop/evidence/lang/runner"
	"gateloop/evidence/testdiff"
)

// segments splits a runner's name for a test, less its parameters, into classes, modules and functions.
func segments(name string) []string {
	if end := strings.IndexAny(name, "[( "); end > 0 {
		name = name[:end]
	}
	return strings.FieldsFunc(name, func(r rune) bool { return strings.ContainsRune(":/.", r) })
}

var placeholder = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\$\{[^}]*\}|%[sdifjop#]|\$\w+`) })

// Fit says how well a runner's test fits a function of the source: 0 for not at all, and more for more of its path.
func Fit(t checks.Test, function testdiff.Test) int {
	sameFile := t.File == function.File || t.Suite == function.File
	if t.File != "" && !sameFile {
		return 0
	}
	score := 1 + btoi(sameFile)
	if len(function.Path) == 0 {
		return btoi(t.Name == function.File) * score // a script that is one test
	}
	if isTitle(function.File, t.Name) {
		return titleFit(t.Name, function.Path) * score
	}
	own, parts := function.Path[len(function.Path)-1], segments(t.Name)
	if item, isExample := exampleOf(function.File, t.Name); function.Doc || isExample {
		documents := own == "" || item == own || strings.HasSuffix(item, "::"+own)
		return btoi(function.Doc && isExample && documents) * (score + len(own))
	}
	if !slices.Contains(parts, own) {
		return 0
	}
	for _, outer := range function.Path[:len(function.Path)-1] {
		score += 2 * btoi(slices.Contains(parts, outer) || strings.HasSuffix(t.Suite, outer))
	}
	return score
}

func isTitle(file, name string) bool {
	isTitle := registry.RunnersOf(file).Tests.IsTitle
	return isTitle != nil && isTitle(name)
}

func exampleOf(file, name string) (item string, isExample bool) {
	if exampleOf := registry.RunnersOf(file).Tests.ExampleOf; exampleOf != nil {
		return exampleOf(name)
	}
	return "", false
}

// titleFit matches "suite > test > subtest" with the titles in the source, which may be templates.
func titleFit(name string, titles []string) int {
	pattern := strings.Join(titles, " > ")
	pieces := []string{pattern}
	if strings.ContainsAny(pattern, "$%") {
		pieces = placeholder().Split(pattern, -1)
	}
	rest, ok := strings.CutPrefix(name, pieces[0])
	if len(pieces) == 1 && (!ok || rest != "" && !strings.HasPrefix(rest, " > ")) {
		return btoi(name == titles[len(titles)-1]) // some reports leave the suites out
	}
	fixed := len(pieces[0])
	for _, piece := range pieces[1:] {
		var found bool
		_, rest, found = strings.Cut(rest, piece)
		ok, fixed = ok && found, fixed+len(piece)
	}
	return btoi(ok) * (1 + fixed)
}

// oldTestOf returns what became of the function behind an old test, if that was in a changed file.
func (q *gatherer) oldTestOf(t checks.Test) (best *testdiff.OldTest) {
	most := 0
	for i, oldTest := range q.diff.Old {
		if score := Fit(t, oldTest.Test); score > most {
			best, most = &q.diff.Old[i], score
		}
	}
	return best
}

// testsOf returns the tests of a run that a function of the source stands for.
func testsOf(run checks.Run, function testdiff.Test) (found []checks.Test) {
	most := 1
	for _, t := range run.Tests {
		switch score := Fit(t, function); {
		case score > most:
			found, most = []checks.Test{t}, score
		case score == most:
			found = append(found, t)
		}
	}
	return found
}

// parentOf names the test that t is a case of.
func parentOf(t checks.Test) string {
	name := t.Name
	_, isExample := exampleOf(t.File, name)
	if end := strings.LastIndex(name, " > "); end >= 0 {
		name = name[:end]
	} else if isTitle(t.File, name) {
		name = ""
	} else if end := strings.IndexAny(name, "[/("); end > 0 && !isExample {
		name = name[:end]
	}
	return t.Suite + "\x00" + name
}

// Parents returns the IDs of the tests that have cases, unless they fail for a reason of their own.
func Parents(tests []checks.Test) map[string]bool {
	hasCases, hasRedCase := map[string]bool{}, map[string]bool{}
	for _, t := range tests {
		for end := len(t.ID) - 1; end > 0 && end > len(t.ID)-len(t.Name); end-- {
			if t.ID[end] == '/' || strings.HasPrefix(t.ID[end:], " > ") {
				hasCases[t.ID[:end]] = true
				hasRedCase[t.ID[:end]] = hasRedCase[t.ID[:end]] || t.Status.Red()
			}
		}
	}
	for _, t := range tests {
		if t.Status.Red() && !hasRedCase[t.ID] {
			delete(hasCases, t.ID)
		}
	}
	return hasCases
}

func btoi(b bool) int {
	if b {
		return 1
	}
	return 0
}

var (
	missingName = anyMessage(func(m runner.Messages) string { return m.MissingName })
	wrongValue  = anyMessage(func(m runner.Messages) string { return m.WrongValue })
)

// MissingNameIn returns the name of the function, module or parameter list for want of which a test failed.
// Where names are resolved as the program runs, that is how a test fails to build.
func MissingNameIn(message string) string {
	if m := missingName().FindStringSubmatch(message); m != nil && !wrongValue().MatchString(message) {
		return strings.Join(m[1:], "")
	}
	return ""
}
