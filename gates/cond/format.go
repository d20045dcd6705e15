package cond

import (
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"unicode"

	"gateloop/internal/text"
)

// brief shows a value in an error.
func brief(v any) string { return text.Clip(new(machine).repr(v), 80) }

func (m *machine) repr(v any) string {
	var b strings.Builder
	m.write(&b, v)
	return b.String()
}

func (m *machine) write(b *strings.Builder, v any) {
	m.spend(4)
	all := func(open string, items []any, end string, write func(i int)) {
		b.WriteString(open)
		for i, item := range items {
			if i > 0 {
				b.WriteString(", ")
			}
			if m.write(b, item); write != nil {
				write(i)
			}
		}
		b.WriteString(end)
	}
	switch v := v.(type) {
	case nil:
		b.WriteString("None")
	case bool:
		b.WriteString(map[bool]string{true: "True", false: "False"}[v])
	case *big.Int:
		m.spend(4 * len(v.Bits()))
		b.WriteString(v.String())
	case float64:
		b.WriteString(floatText(v))
	case string:
		m.spendText(4 * len(v))
		writeQuoted(b, v)
	case list:
		all("[", v, "]", nil)
	case tuple:
		if len(v) == 1 {
			all("(", v, ",)", nil)
		} else {
			all("(", v, ")", nil)
		}
	case set:
		if len(v.keys) == 0 {
			b.WriteString("set()")
		} else {
			all("{", v.keys, "}", nil)
		}
	case *dict:
		all("{", v.keys, "}", func(i int) {
			b.WriteString(": ")
			m.write(b, v.values[i])
		})
	case view:
		all(v.class+"([", v.items, "])", nil)
	}
}

func writeQuoted(b *strings.Builder, s string) {
	quote := '\''
	if strings.Contains(s, "'") && !strings.Contains(s, `"`) {
		quote = '"'
	}
	b.WriteRune(quote)
	for _, r := range s {
		switch short := strings.IndexRune("\n\r\t", r); {
		case r == quote || r == '\\':
			b.WriteString(`\` + string(r))
		case short >= 0:
			b.WriteString(`\` + "nrt"[short:short+1])
		case unicode.IsPrint(r):
			b.WriteRune(r)
		case r <= 0xff:
			fmt.Fprintf(b, `\x%02x`, r)
		case r <= 0xffff:
			fmt.Fprintf(b, `\u%04x`, r)
		default:
			fmt.Fprintf(b, `\U%08x`, r)
		}
	}
	b.WriteRune(quote)
}

func floatText(f float64) string {
	switch size := math.Abs(f); {
	case math.IsNaN(f) || math.IsInf(f, 0):
		return strings.ToLower(strings.TrimPrefix(fmt.Sprint(f), "+"))
	case f != 0 && (size < 1e-4 || size >= 1e16):
		return strconv.FormatFloat(f, 'e', -1, 64)
	case f == math.Trunc(f):
		return strconv.FormatFloat(f, 'f', -1, 64) + ".0"
	}
	return strconv.FormatFloat(f, 'f', -1, 64)
}
