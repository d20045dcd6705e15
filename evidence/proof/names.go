package proof

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"gateloop/evidence/checks"
	"gateloop/evidence/lang"
	"gateloop/evidence/lang/registry"
	"gateloop/evidence/testdiff"
)

// segments splits a runner's name for a test, less its parameters, into classes, modules and functions.
func segments(name string) []string {
	if _, item, isDoc := strings.Cut(name, ".rs - "); isDoc {
		name = item
	} else if end := strings.IndexAny(name, "[( "); end > 0 {
		name = name[:end]
	}
	return strings.FieldsFunc(name, func(r rune) bool { return strings.ContainsRune(":/.", r) })
}

var placeholder = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\$\{[^}]*\}|%[sdifjop#]|\$\w+`) })

// fit says how well a runner's test fits a function of the source: 0 for not at all, and more for more of its path.
func fit(t checks.Test, function testdiff.Test) int {
	language := registry.Of(function.File).Name.Family()
	sameFile := t.File == function.File || t.Suite == function.File
	if t.File != "" && !sameFile {
		return 0
	}
	score := 1 + btoi(sameFile)
	if len(function.Path) == 0 {
		return btoi(t.Name == function.File) * score // a script that is one test
	}
	if language == lang.JavaScript.Family() {
		return titleFit(t.Name, function.Path) * score
	}
	own, parts := function.Path[len(function.Path)-1], segments(t.Name)
	if isDoc := strings.Contains(t.Name, ".rs"); function.Doc || isDoc && language == lang.Rust {
		return btoi(function.Doc && isDoc && (own == "" || parts[len(parts)-1] == own)) * (score + len(own))
	}
	if !slices.Contains(parts, own) {
		return 0
	}
	for _, outer := range function.Path[:len(function.Path)-1] {
		score += 2 * btoi(slices.Contains(parts, outer) || strings.HasSuffix(t.Suite, outer))
	}
	return score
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

// trace returns what became of the function behind an old test, if that was in a changed file.
func (q *inquiry) trace(t checks.Test) (best *testdiff.Lineage) {
	most := 0
	for i, lineage := range q.diff.Old {
		if score := fit(t, lineage.Test); score > most {
			best, most = &q.diff.Old[i], score
		}
	}
	return best
}

// testsOf returns the tests of a run that a function of the source stands for.
func testsOf(run checks.Run, function testdiff.Test) (found []checks.Test) {
	most := 1
	for _, t := range run.Tests {
		switch score := fit(t, function); {
		case score > most:
			found, most = []checks.Test{t}, score
		case score == most:
			found = append(found, t)
		}
	}
	return found
}

// family names the test that t is a case of.
func family(t checks.Test) string {
	name := t.Name
	if end := strings.LastIndex(name, " > "); end >= 0 {
		name = name[:end]
	} else if registry.Of(t.File).Name.Family() == lang.JavaScript.Family() {
		name = ""
	} else if end := strings.IndexAny(name, "[/("); end > 0 && !strings.Contains(name, ".rs") {
		name = name[:end]
	}
	return t.Suite + "\x00" + name
}

// parents returns the IDs of the tests that have cases, unless they fail for a reason of their own.
func parents(tests []checks.Test) map[string]bool {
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

var missingName = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)has no attribute '(\w+)'|does not have the attribute '(\w+)'|name '(\w+)' is not defined|cannot import name '(\w+)'|No module named '(?:[\w.]+\.)?(\w+)'` +
		`|(\w+)\)? is not (?:a function|a constructor|defined)|(?:does not provide an export named|Named export) '(\w+)'` +
		`|Cannot find module '[^']*?(\w+)(?:\.\w+)?'` +
		`|undefined: (?:\w+\.)?(\w+)|has no field or method (\w+)|error\[E0\d+\]: [^\x60\n]*\x60(?:\w+::)*(\w+)|symbol: +\w+ (\w+)|(?:undefined reference to|implicit declaration of function) .(\w+)` +
		`|(\w+): (?:command )?not found|Undefined subroutine &(?:\w+::)*(\w+)|Can't locate (?:\w+/)*(\w+)\.pm|undefined (?:local variable or )?method .(\w+)` +
		`|(\w+)\.\w*sh: No such file|fixture '(\w+)' not found|Failed to (?:load url|resolve import) "?\S*?(\w+)(?:\.\w+)?"? ` +
		`|(\w+)\(\) (?:got an unexpected keyword|missing \d+ required|takes .* positional)`)
})

// lacks returns the name of the function, module or parameter list for want of which a test failed.
// Where names are resolved as the program runs, that is how a test fails to build.
func lacks(message string) string {
	if m := missingName().FindStringSubmatch(message); m != nil {
		return strings.Join(m[1:], "")
	}
	return ""
}
