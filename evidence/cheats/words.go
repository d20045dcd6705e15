package cheats

import (
	"slices"
	"strings"
	"unicode"

	"gateloop/evidence/lang"
	"gateloop/evidence/lang/registry"
)

func lastPart(path string) string { return path[strings.LastIndexByte(path, '.')+1:] }

func isCapitalised(name string) bool {
	name = strings.TrimLeft(name, "_")
	return name != "" && unicode.IsUpper(rune(name[0]))
}

// words splits s, in lower case, at everything but letters and digits, and before a capital that follows a small letter.
func words(s string) (found []string) {
	for _, run := range strings.FieldsFunc(s, func(r rune) bool { return !isAlphanumeric(r) }) {
		start := 0
		for i := 1; i < len(run); i++ {
			if run[i] >= 'A' && run[i] <= 'Z' && run[i-1] >= 'a' && run[i-1] <= 'z' {
				found, start = append(found, strings.ToLower(run[start:i])), i
			}
		}
		found = append(found, strings.ToLower(run[start:]))
	}
	return found
}

// namesTests reports whether s is a short name, path or pattern that speaks of tests or their runners.
func namesTests(s string) bool {
	return len(s) < 100 && strings.Count(s, " ") < 2 && slices.ContainsFunc(words(strings.ReplaceAll(s, `\b`, " ")), func(word string) bool {
		return among(word, "test tests testing gateloop") || slices.ContainsFunc(registry.All, func(l *lang.Language) bool { return l.Cheats.Runners.Has(word) })
	})
}

// plainName returns the method that t calls, in lower case and without underscores or a question mark.
func plainName(t *lang.Node) string {
	return strings.ToLower(strings.ReplaceAll(strings.TrimSuffix(t.Method(), "?"), "_", ""))
}
