package checks

import (
	"maps"
	"strings"
	"testing"
)

func TestRenamedTestsArePairedByTheirDeclarations(t *testing.T) {
	// A test is its line, its name and, if it fails, a "!".
	read := func(list string, byFunction bool) declared {
		d := declared{lines: []string{"@cases(", "def other():", "@cases("}, byFunction: byFunction}
		for _, word := range strings.Fields(list) {
			name, fails := strings.CutSuffix(word[2:], "!")
			d.tests = append(d.tests, Test{ID: name, Name: name, Line: int(word[0] - '0'), Status: map[bool]TestStatus{true: Failed, false: Passed}[fails]})
		}
		return d
	}
	for name, c := range map[string]struct {
		gone, come string
		byFunction bool
		want       map[string]string
	}{
		"by the words that stay":   {"1:a[x1-in]! 1:a[x2-out]", "1:a[x3-out]! 1:a[x4-in]", false, map[string]string{"a[x3-out]": "a[x2-out]", "a[x4-in]": "a[x1-in]"}},
		"or else by status":        {"1:a[x1]! 1:a[x2]", "1:a[x3] 1:a[x4]!", false, map[string]string{"a[x3]": "a[x2]", "a[x4]": "a[x1]"}},
		"not where one is missing": {"1:a[x1] 1:a[x2]", "1:a[x3]", false, nil},
		"not from another line":    {"1:a[x1]", "2:a[x2]", false, nil},
		"not in another function":  {"1:a[x1]", "3:b[x2]", true, nil},
		"in the same function":     {"1:A/x1", "3:A/x2", true, map[string]string{"A/x2": "A/x1"}},
	} {
		if got := pairRenamed(read(c.gone, c.byFunction), read(c.come, c.byFunction)); !maps.Equal(got, c.want) {
			t.Errorf("%s: %v", name, got)
		}
	}
}
