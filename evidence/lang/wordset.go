package lang

import (
	"slices"
	"strings"
)

// A WordSet is words with white space between them.
type WordSet string

// Has reports whether word is in the list.
func (l WordSet) Has(word string) bool {
	if word == "" || !strings.Contains(string(l), word) {
		return false
	}
	for listed := range strings.FieldsSeq(string(l)) {
		if listed == word {
			return true
		}
	}
	return false
}

// All returns the words, sorted.
func (l WordSet) All() []string { return slices.Sorted(strings.FieldsSeq(string(l))) }

// Matches reads the list as patterns, in which a "*" at either end stands for any text.
// The first pattern that fits decides, and one that starts with "!" decides against.
func (l WordSet) Matches(word string) bool {
	for pattern := range strings.FieldsSeq(string(l)) {
		pattern, excludes := strings.CutPrefix(pattern, "!")
		pattern, anyStart := strings.CutPrefix(pattern, "*")
		pattern, anyEnd := strings.CutSuffix(pattern, "*")
		switch {
		case word == pattern, anyStart && strings.HasSuffix(word, pattern), anyEnd && strings.HasPrefix(word, pattern),
			anyStart && anyEnd && strings.Contains(word, pattern):
			return !excludes
		}
	}
	return false
}

// ByWord returns table with an entry for each word of each key.
func ByWord[V any](table map[WordSet]V) map[string]V {
	each := map[string]V{}
	for words, value := range table {
		for word := range strings.FieldsSeq(string(words)) {
			each[word] = value
		}
	}
	return each
}
