package lang

import (
	"strconv"
	"strings"
)

// Literal returns the value of a string as written, if it has no escapes and no interpolation.
func Literal(n *Node) (string, bool) {
	value := ""
	for _, kid := range n.Children() {
		if kid.Op == OpText && len(kid.Kids) == 0 {
			value = kid.Text
		} else if kid.Op != OpOmitted {
			return "", false
		}
	}
	return value, n.Is(OpString)
}

// NumberValue spells a number in decimal, without its type's suffix.
func NumberValue(source string) string {
	plain := strings.ToLower(strings.ReplaceAll(source, "_", ""))
	suffixes := "iulnfd"
	if strings.HasPrefix(plain, "0x") {
		suffixes = "iuln"
	}
	if i := strings.IndexAny(plain, suffixes); i > 0 {
		plain = plain[:i]
	}
	if n, err := strconv.ParseUint(plain, 0, 64); err == nil {
		return strconv.FormatUint(n, 10)
	} else if f, err := strconv.ParseFloat(plain, 64); err == nil && f < 1<<53 {
		return strconv.FormatFloat(f, 'f', -1, 64)
	}
	return plain
}

// StringValue returns what a quoted string holds. Any other source, such as a pattern between slashes, is its own value.
func StringValue(source string) string {
	quoted := strings.TrimLeftFunc(source, func(r rune) bool { return IsWordRune(r) || r == '#' })
	if strings.IndexAny(quoted, "\"'`") != 0 {
		return source
	}
	body, quote := strings.TrimRight(quoted, "#"), quoted[:1]
	if long := quote + quote + quote; len(body) >= 6 && strings.HasPrefix(body, long) {
		quote = long
	}
	body = strings.TrimSuffix(body[len(quote):], quote)
	if isRaw := strings.ContainsAny(source[:len(source)-len(quoted)], "rR"); isRaw {
		return body
	}
	return unescaped(body)
}

// unescaped replaces the escapes that the languages share, and leaves others as they are.
func unescaped(s string) string {
	var b strings.Builder
	for {
		before, after, found := strings.Cut(s, `\`)
		if !found && b.Len() == 0 {
			return s
		}
		if b.WriteString(before); !found {
			return b.String()
		}
		if r, _, rest, err := strconv.UnquoteChar(s[len(before):], 0); err == nil {
			b.WriteRune(r)
			s = rest
			continue
		}
		if s = after; s == "" || !strings.Contains("\"'`", s[:1]) {
			b.WriteByte('\\')
		}
	}
}
