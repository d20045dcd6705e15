package cond

import (
	"math"
	"math/big"
	"strings"
	"unicode"
)

// asInt returns an int, or a bool as the int that it is in Python.
func asInt(v any) (*big.Int, bool) {
	if b, ok := v.(bool); ok {
		if b {
			return newInt(1), true
		}
		return newInt(0), true
	}
	i, ok := v.(*big.Int)
	return i, ok
}

func isNumber(v any) bool {
	switch v.(type) {
	case bool, *big.Int, float64:
		return true
	}
	return false
}

// index returns an argument that counts or places. One too large for any sequence is clamped.
func index(v any) int {
	i, ok := asInt(v)
	if !ok {
		raise("TypeError", "'%s' object cannot be interpreted as an integer", className(v))
	}
	if i.BitLen() > 40 {
		return i.Sign() << 40
	}
	return int(i.Int64())
}

func asFloat(v any) float64 {
	if i, ok := asInt(v); ok {
		return ratFloat(new(big.Rat).SetInt(i))
	}
	f, ok := v.(float64)
	if !ok {
		raise("TypeError", "a number is needed, not '%s'", className(v))
	}
	return f
}

func ratFloat(r *big.Rat) float64 {
	f, _ := r.Float64()
	if math.IsInf(f, 0) {
		raise("OverflowError", "the result is too large for a float")
	}
	return f
}

func truncate(f float64) *big.Int {
	if math.IsNaN(f) || math.IsInf(f, 0) {
		raise("ValueError", "cannot convert float %s to integer", floatText(f))
	}
	i, _ := big.NewFloat(f).Int(nil)
	return i
}

func needBits(bits int) {
	if bits > maxIntBits {
		raise("LimitError", "an integer has more than %d bits", maxIntBits)
	}
}

// asciiNumber prepares text for int() and float(), which take spaces around it and the digits of any script.
func asciiNumber(s string) string {
	return strings.Map(func(r rune) rune {
		if !unicode.IsDigit(r) {
			return r
		}
		zero := r // Unicode has digits in runs of ten, from zero up
		for unicode.IsDigit(zero - 1) {
			zero--
		}
		return '0' + (r-zero)%10
	}, strings.TrimSpace(s))
}

func parseInt(s string) *big.Int {
	digits := asciiNumber(s)
	needBits(len(digits) * 3)
	_, wellSpaced := parseFloat(digits)
	i, ok := new(big.Int).SetString(strings.ReplaceAll(digits, "_", ""), 10)
	if !ok || !wellSpaced {
		raise("ValueError", "invalid literal for int(): %s", brief(s))
	}
	return i
}

func (m *machine) unary(operator string, v any) any {
	if f, ok := v.(float64); ok && operator != "~" {
		return map[string]float64{"+": f, "-": -f, "abs": math.Abs(f)}[operator]
	}
	i, ok := asInt(v)
	if !ok {
		raise("TypeError", "bad operand type for %s: '%s'", operator, className(v))
	}
	m.spend(len(i.Bits()))
	switch operator {
	case "-":
		return new(big.Int).Neg(i)
	case "~":
		return new(big.Int).Not(i)
	case "abs":
		return new(big.Int).Abs(i)
	}
	return i
}

func (m *machine) intArithmetic(operator string, a, b *big.Int) any {
	m.spend(len(a.Bits()) + len(b.Bits()))
	z := new(big.Int)
	switch operator {
	case "+":
		z.Add(a, b)
	case "-":
		z.Sub(a, b)
	case "*":
		z.Mul(a, b)
	case "&":
		z.And(a, b)
	case "|":
		z.Or(a, b)
	case "^":
		z.Xor(a, b)
	case "<<", ">>":
		if b.Sign() < 0 {
			raise("ValueError", "negative shift count")
		}
		if operator == ">>" || a.Sign() == 0 {
			return z.Rsh(a, uint(index(b)))
		}
		needBits(index(b))
		z.Lsh(a, uint(index(b)))
	case "**":
		if b.Sign() < 0 {
			return m.power(asFloat(a), asFloat(b))
		}
		needBits((a.BitLen() - 1) * index(b))
		m.spend(b.BitLen())
		z.Exp(a, b, nil)
	default:
		return divideInts(operator, a, b)
	}
	m.spend(len(z.Bits()))
	needBits(z.BitLen())
	return z
}

func divideInts(operator string, a, b *big.Int) any {
	if b.Sign() == 0 {
		raise("ZeroDivisionError", "division by zero")
	}
	if operator == "/" {
		return math.Copysign(ratFloat(new(big.Rat).SetFrac(a, b)), float64((a.Sign()|1)*b.Sign()))
	}
	quotient, rest := new(big.Int).QuoRem(a, b, new(big.Int))
	if rest.Sign() == -b.Sign() { // Python rounds down, not towards zero
		quotient.Sub(quotient, newInt(1))
		rest.Add(rest, b)
	}
	if operator == "%" {
		return rest
	}
	return quotient
}

func (m *machine) floatArithmetic(operator string, a, b float64) float64 {
	switch operator {
	case "+":
		return a + b
	case "-":
		return a - b
	case "*":
		return a * b
	case "**":
		return m.power(a, b)
	}
	if b == 0 {
		raise("ZeroDivisionError", "division by zero")
	}
	if operator == "/" {
		return a / b
	}
	m.spend(16)
	rest := math.Mod(a, b)
	quotient := (a - rest) / b
	if rest != 0 && (rest < 0) != (b < 0) {
		rest, quotient = rest+b, quotient-1
	}
	if operator == "%" {
		return math.Copysign(rest, b)
	}
	whole := math.Floor(quotient)
	if quotient-whole > 0.5 { // the division fell just short of a whole number
		whole++
	}
	return math.Copysign(whole, a/b)
}

func (m *machine) power(a, b float64) float64 {
	finite := !math.IsInf(a, 0) && !math.IsInf(b, 0) && !math.IsNaN(a) && !math.IsNaN(b)
	switch whole := b == math.Trunc(b); {
	case !finite:
		return math.Pow(a, b)
	case a == 0 && b < 0:
		raise("ZeroDivisionError", "zero cannot be raised to a negative power")
	case a < 0 && !whole:
		raise("ValueError", "conditions have no complex numbers")
	case a != 0 && whole && math.Abs(b) <= 1024:
		// math.Pow rounds at each multiplication, so that it and Python can differ in the last digits.
		m.spend(32 + int(math.Abs(b)))
		exact, base := big.NewFloat(1).SetPrec(192), big.NewFloat(a)
		for range int(math.Abs(b)) {
			exact.Mul(exact, base)
		}
		if b < 0 {
			exact.Quo(big.NewFloat(1), exact)
		}
		if f, _ := exact.Float64(); !math.IsInf(f, 0) {
			return f
		}
	}
	f := math.Pow(a, b)
	if math.IsInf(f, 0) {
		raise("OverflowError", "the result is too large for a float")
	}
	return f
}

// round rounds the number's exact value, halves to even.
func (m *machine) round(v, digits any) any {
	exact := new(big.Rat)
	f, isFloat := v.(float64)
	places := 0
	if given(digits) {
		places = max(-1300, min(index(digits), 1300))
	}
	if i, ok := asInt(v); ok {
		exact.SetInt(i)
	} else if exact.SetFloat64(asFloat(v)) == nil { // infinite, or not a number
		if given(digits) {
			return f
		}
		return truncate(f)
	}
	m.spend(64 + max(places, -places))
	scale := new(big.Rat).SetInt(new(big.Int).Exp(newInt(10), newInt(max(places, -places)), nil))
	if places < 0 {
		scale.Inv(scale)
	}
	exact.Mul(exact, scale)
	whole, rest := new(big.Int).DivMod(exact.Num(), exact.Denom(), new(big.Int))
	if half := rest.Lsh(rest, 1).Cmp(exact.Denom()); half > 0 || half == 0 && whole.Bit(0) == 1 {
		whole.Add(whole, newInt(1))
	}
	exact.Quo(exact.SetInt(whole), scale)
	if isFloat && given(digits) {
		return math.Copysign(ratFloat(exact), f)
	}
	return exact.Num()
}

// sum carries the rounding error of floats along, as Python does since 3.12.
func (m *machine) sum(items []any, total any) any {
	if _, ok := total.(string); ok {
		raise("TypeError", "sum() can't sum strings")
	}
	lost := 0.0
	for _, item := range items {
		a, floatSoFar := total.(float64)
		total = m.binary("+", total, item)
		if b, ok := item.(float64); ok && floatSoFar {
			if math.Abs(a) < math.Abs(b) {
				a, b = b, a
			}
			lost += a - total.(float64) + b
		}
	}
	if lost != 0 && !math.IsInf(lost, 0) && !math.IsNaN(lost) {
		return total.(float64) + lost
	}
	return total
}
