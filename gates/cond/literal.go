package cond

import (
	"errors"
	"math/big"
	"strconv"
	"strings"
)

// literal returns the value of a number or string node.
func literal(n *node) (any, error) {
	switch n.kind {
	case "integer":
		octalOfOld := n.text[0] == '0' && strings.Trim(n.text, "0_") != "" && strings.Trim(n.text, "0123456789_") == ""
		if i, ok := new(big.Int).SetString(n.text, 0); ok && !octalOfOld && i.BitLen() <= maxIntBits {
			return i, nil
		}
	case "float":
		if f, ok := parseFloat(n.text); ok {
			return f, nil
		}
	case "string":
		return unquote(n)
	case "concatenated_string":
		var joined strings.Builder
		for _, part := range n.children {
			s, err := unquote(part)
			if err != nil {
				return nil, err
			}
			joined.WriteString(s)
		}
		return joined.String(), nil
	}
	return nil, n.errorf("%s is not a number that conditions can use", n.text)
}

// parseFloat reads a decimal number as Python's float does.
func parseFloat(s string) (float64, bool) {
	if strings.ContainsAny(s, "xX") {
		return 0, false
	}
	f, err := strconv.ParseFloat(s, 64)
	return f, err == nil || errors.Is(err, strconv.ErrRange)
}

func unquote(n *node) (string, error) {
	start := strings.IndexAny(n.text, `'"`)
	if start < 0 || strings.Contains(n.text[:start], "`") {
		return "", n.errorf("quote text with ' or \"")
	}
	prefix, body := strings.ToLower(n.text[:start]), n.text[start:]
	quote := body[:1]
	if triple := strings.Repeat(quote, 3); len(body) >= 6 && strings.HasPrefix(body, triple) {
		quote = triple
	}
	body = strings.TrimSuffix(body[len(quote):], quote)
	switch prefix {
	case "r":
		return body, nil
	case "", "u":
	default:
		return "", n.errorf("conditions have no %s-strings; join text with + and str()", prefix)
	}
	var b strings.Builder
	for {
		plain, rest, found := strings.Cut(body, `\`)
		b.WriteString(plain)
		if !found || rest == "" {
			return b.String(), nil
		}
		octal := min(3, len(rest)-len(strings.TrimLeft(rest, "01234567")))
		switch c := rest[0]; {
		case c == '\n':
			body = rest[1:]
		case octal > 0:
			code, _ := strconv.ParseInt(rest[:octal], 8, 32) // three octal digits always fit
			b.WriteRune(rune(code))
			body = rest[octal:]
		case strings.IndexByte(`abfnrtvxuUN\'"`, c) >= 0:
			r, _, tail, err := strconv.UnquoteChar(body[len(plain):], c)
			if err != nil {
				return "", n.errorf(`the escape \%c is incomplete or not supported; for a backslash write \\`, c)
			}
			b.WriteRune(r)
			body = tail
		default: // Python keeps an unknown escape as it is
			b.WriteByte('\\')
			body = rest
		}
	}
}
