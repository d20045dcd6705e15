package cond

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"
)

func asText(v any) string {
	s, ok := v.(string)
	if !ok {
		raise("TypeError", "a str is needed, not '%s'", className(v))
	}
	return s
}

// onText makes a method of str.
func onText(params string, run func(m *machine, s string, args []any) any) operation {
	return operation{params: params, run: func(m *machine, args []any) any {
		s := receiver[string](args[0], "str")
		m.spendText(4 * len(s))
		return run(m, s, args[1:])
	}}
}

func converting(convert func(string) string) operation {
	return onText("()", func(m *machine, s string, _ []any) any {
		m.spend(8 + len(s))
		return convert(s)
	})
}

func lower(s string) string { return cases.Lower(language.Und).String(s) }
func upper(s string) string { return cases.Upper(language.Und).String(s) }
func fold(s string) string  { return cases.Fold().String(s) }

func capitalize(s string) string {
	_, size := utf8.DecodeRuneInString(s)
	return cases.Title(language.Und).String(s[:size]) + lower(s)[len(lower(s[:size])):]
}

// title capitalizes each run of letters that have a case.
func title(s string) string {
	var b strings.Builder
	for s != "" {
		gap := len(s) - len(strings.TrimLeftFunc(s, func(r rune) bool { return !isCased(r) }))
		rest := strings.TrimLeftFunc(s[gap:], isCased)
		b.WriteString(s[:gap] + capitalize(s[gap:len(s)-len(rest)]))
		s = rest
	}
	return b.String()
}

func isLower(r rune) bool { return unicode.In(r, unicode.Ll, unicode.Other_Lowercase) }
func isUpper(r rune) bool { return unicode.In(r, unicode.Lu, unicode.Other_Uppercase) }
func isCased(r rune) bool { return isLower(r) || isUpper(r) || unicode.IsTitle(r) }
func isSpace(r rune) bool { return unicode.IsSpace(r) || 0x1c <= r && r <= 0x1f }
func isAlnum(r rune) bool { return unicode.IsLetter(r) || unicode.IsNumber(r) }

func isDigit(r rune) bool {
	return unicode.IsDigit(r) || strings.ContainsRune("⁰¹²³⁴⁵⁶⁷⁸⁹₀₁₂₃₄₅₆₇₈₉⓪①②③④⑤⑥⑦⑧⑨", r)
}

// every makes a method that is true if some character counts, and all that count pass.
func every(counts, passes func(rune) bool) operation {
	return onText("()", func(_ *machine, s string, _ []any) any {
		return strings.ContainsFunc(s, counts) && !strings.ContainsFunc(s, func(r rune) bool { return counts(r) && !passes(r) })
	})
}

func anyRune(rune) bool { return true }

func trimming(trim func(string, func(rune) bool) string) operation {
	return onText("(chars=None, /)", func(m *machine, s string, args []any) any {
		if !given(args[0]) {
			return trim(s, isSpace)
		}
		chars := asText(args[0])
		return trim(s, func(r rune) bool { return m.contains(chars, string(r)) })
	})
}

func removing(trim func(s, affix string) string) operation {
	return onText("(affix, /)", func(_ *machine, s string, args []any) any { return trim(s, asText(args[0])) })
}

// window returns s[start:end] and its offset in characters. It is not ok if start lies beyond end.
func window(s string, start, end any) (part string, offset int, ok bool) {
	if !given(start) && !given(end) {
		return s, 0, true
	}
	runes := []rune(s)
	n := len(runes)
	from, to := bound(start, 0, n, 0, n+1), bound(end, n, n, 0, n)
	if from > to {
		return "", 0, false
	}
	return string(runes[from:to]), from, true
}

const searchParams = "(value, start=None, end=None, /)"

func matching(has func(s, affix string) bool) operation {
	return onText(searchParams, func(m *machine, s string, args []any) any {
		part, _, ok := window(s, args[1], args[2])
		affixes, several := args[0].(tuple)
		if !several {
			affixes = tuple{args[0]}
		}
		return slices.ContainsFunc(affixes, func(affix any) bool {
			m.spendText(16 + len(asText(affix)))
			return has(part, asText(affix)) && ok
		})
	})
}

func find(s string, args []any, search func(s, sub string) int) int {
	part, offset, ok := window(s, args[1], args[2])
	if i := search(part, asText(args[0])); ok && i >= 0 {
		return offset + utf8.RuneCountInString(part[:i])
	}
	return -1
}

func finding(search func(s, sub string) int) operation {
	return onText(searchParams, func(_ *machine, s string, args []any) any { return newInt(find(s, args, search)) })
}

func separator(v any) string {
	if asText(v) == "" {
		raise("ValueError", "empty separator")
	}
	return asText(v)
}

func partition(_ *machine, s string, args []any) any {
	sep := separator(args[0])
	if before, after, found := strings.Cut(s, sep); found {
		return tuple{before, sep, after}
	}
	return tuple{s, "", ""}
}

func rpartition(_ *machine, s string, args []any) any {
	sep := separator(args[0])
	if i := strings.LastIndex(s, sep); i >= 0 {
		return tuple{s[:i], sep, s[i+len(sep):]}
	}
	return tuple{"", "", s}
}

func split(m *machine, s string, args []any) any {
	limit := index(or(args[1], newInt(-1)))
	if given(args[0]) {
		sep := separator(args[0])
		m.spend(2 * strings.Count(s, sep))
		if limit >= 0 {
			limit++
		}
		return textItems(strings.SplitN(s, sep, limit))
	}
	parts := list{}
	for s = strings.TrimLeftFunc(s, isSpace); s != ""; s = strings.TrimLeftFunc(s, isSpace) {
		m.spend(2)
		end := strings.IndexFunc(s, isSpace)
		if end < 0 || len(parts) == limit {
			end = len(s)
		}
		parts, s = append(parts, s[:end]), s[end:]
	}
	return parts
}

// rsplit is split, seen in a mirror.
func rsplit(m *machine, s string, args []any) any {
	mirror := func(s string) string {
		m.spendText(4 * len(s))
		runes := []rune(s)
		slices.Reverse(runes)
		return string(runes)
	}
	sep := args[0]
	if given(sep) {
		sep = mirror(asText(sep))
	}
	parts := split(m, mirror(s), []any{sep, args[1]}).(list)
	slices.Reverse(parts)
	for i, part := range parts {
		parts[i] = mirror(part.(string))
	}
	return parts
}

func splitLines(m *machine, s string, _ []any) any {
	lines := list{}
	for s = strings.ReplaceAll(s, "\r\n", "\n"); s != ""; {
		m.spend(2)
		end := strings.IndexAny(s, "\n\r\v\f\x1c\x1d\x1e\u0085\u2028\u2029")
		if end < 0 {
			return append(lines, s)
		}
		_, size := utf8.DecodeRuneInString(s[end:])
		lines, s = append(lines, s[:end]), s[end+size:]
	}
	return lines
}

func replace(m *machine, s string, args []any) any {
	old, with := asText(args[0]), asText(args[1])
	m.spendText(strings.Count(s, old) * (len(with) + 1))
	return strings.Replace(s, old, with, index(or(args[2], newInt(-1))))
}

func join(m *machine, s string, args []any) any {
	var parts []string
	for _, item := range m.items(args[0]) {
		m.spendText(len(s) + len(asText(item)))
		parts = append(parts, asText(item))
	}
	return strings.Join(parts, s)
}
