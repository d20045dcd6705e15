package testdiff

import (
	"slices"

	"gateloop/evidence/lang"
	"gateloop/evidence/lang/registry"
	"gateloop/internal/text"
)

// A CodeChange says how much an edit does to a source file.
type CodeChange uint8

// The changes, from the least.
const (
	SameCode  CodeChange = iota // only comments, docstrings, layout and inline tests differ
	LessCode                    // code is taken out, and none put in
	OtherCode                   // or it is not known
)

// CompareCode compares two versions of a source file.
func CompareCode(path string, old, now []byte) CodeChange {
	before, ok := spell(path, old)
	after, okNow := spell(path, now)
	switch {
	case !ok || !okNow:
		return OtherCode
	case slices.Equal(before, after):
		return SameCode
	}
	before, after = slices.DeleteFunc(before, isBlockEnd), slices.DeleteFunc(after, isBlockEnd)
	if len(after) >= len(before) {
		return OtherCode
	}
	for _, token := range before {
		if len(after) > 0 && after[0] == token {
			after = after[1:]
		}
	}
	if len(after) > 0 {
		return OtherCode
	}
	return LessCode
}

// blockEnd stands where a block ends, which indentation alone may show.
const blockEnd = ""

func isBlockEnd(token string) bool { return token == blockEnd }

// spell returns the tokens of a source file's code.
func spell(path string, src []byte) (tokens []string, ok bool) {
	language := registry.Of(path)
	root := language.Syntax.Parse(path, string(text.Normalize(SpliceInline(path, src, nil))))
	if root == nil {
		return nil, false
	}
	isDocstring, ends := map[lang.Token]bool{}, map[lang.Token]int{}
	for n := range root.All() {
		if n.Op != lang.OpBlock || len(n.Tokens) == 0 {
			continue
		}
		ends[n.Tokens[len(n.Tokens)-1]]++
		if first := n.Kid(0); language.Assertions.Doctests != nil && first != nil && len(first.Tokens) == 1 && first.Tokens[0].IsString() {
			isDocstring[first.Tokens[0]] = true
		}
	}
	for _, t := range root.Tokens {
		switch {
		case isDocstring[t]:
		case t.IsString():
			tokens = append(tokens, root.Text[t.Start:t.End]) // its prefix and its quotes may matter
		default:
			tokens = append(tokens, t.Text)
		}
		tokens = append(tokens, slices.Repeat([]string{blockEnd}, ends[t])...)
	}
	return tokens, true
}
