package cond

import (
	"errors"
	"math/rand/v2"
	"regexp"
	"testing"
)

// grammar gives the forms of each kind of expression, leaves first.
// $N is a number, $I a small int, $S text, $L a sequence, $D a dict, $T a set, $B a test and $A anything.
// Most operands have no parentheses, so that both parsers' precedence is tried.
// Nothing shows the order of a set, which Python leaves open.
var grammar = map[byte]struct{ leaves, forms []string }{
	'I': {leaves: []string{"0", "1", "2", "3", "-1", "-2", "7", "-9", "True", "iteration"}},
	'N': {
		[]string{"$I", "$I", "80", "0.1", "2.5", "-0.5", "1e16", "1e-5", "0x1F", "1_000", "0.0", "payload['coverage']", "payload['big']",
			"payload['whole']", "payload.get('count', 0)"},
		[]string{"$N + $N", "$N - $N", "$N * $N", "$N / $N", "$N // $N", "($N) + 0 % $N", "+($N) % $N", "-$N", "(($N) ** $I)", "(-$I ** 2 ** 2)", "($N)",
			"($I & $I | $I ^ $I)", "(~$I << $I >> $I)",
			"len($L)", "len($S)", "len($D)", "len($T)", "abs($N)", "round($N)", "round($N, $I)", "int($N)", "int($S)", "float($N)", "float(str($N))",
			"sum($L)", "sum([$N, $N, 0.1], $N)",
			"min($N, $N)", "max($N, $N, $N)", "max($L, default=$I)", "min($L)", "($S).count($S)", "($L).count($A)", "($L).index($A)", "($S).index($S)",
			"($S).find($S)", "($S).find($S, $I)", "($S).rfind($S, $I, $I)",
			"sum(1 for x in $L if x)", "($N if ($B) else $N)"},
	},
	'S': {
		[]string{"''", "'a'", "'py'", "'.'", "' '", `"it's"`, `'a,b,,c'`, `' x  y\tz\n'`, `'l1\r\nl2\n\n'`, "'42'", "'-1_0'", "'²'", "'٣'", "'ÉΣ ΑΣ'",
			"'ǆemal o\\'neil'", "'aaa'", `'\x00\u200b\\'`, "'日本😀'", "'A1'", "phase", "payload['status']", "payload['word']"},
		[]string{"$S + $S", "($S * $I)", "($S)[$I]", "($S)[$I:]", "($S)[:$I]", "($S)[$I:$I:$I]", "($S)[::$I]", "($S).lower()", "($S).upper()",
			"($S).title()", "($S).capitalize()", "($S).casefold()",
			"($S).strip()", "($S).lstrip($S)", "($S).rstrip($S)", "($S).replace($S, $S)", "($S).replace($S, $S, $I)", "($S).removeprefix($S)",
			"($S).removesuffix($S)",
			"($S).join($L)", "'-'.join(str(x) for x in $L)", "str($N)", "str([$A])", "str($D)", "($S or $S)"},
	},
	'L': {
		[]string{"[]", "()", "(1,)", "[1, 2.0, True]", "('a', 'b')", "[[1, 2], [1], []]", "payload['files']", "payload['scores']", "payload['mixed']",
			"payload['rows']", "payload['blank']"},
		[]string{"[$A, $A]", "($A, $A)", "[$N, $N, $N]", "[$S, $S]", "$L + $L", "($I * $L)", "($L)[$I:$I]", "($L)[$I::$I]", "($S).split()",
			"($S).split($S)", "($S).split($S, $I)", "($S).split(maxsplit=$I)", "($S).rsplit($S, $I)", "($S).rsplit(None, $I)",
			"($S).splitlines()", "($S).partition($S)", "($S).rpartition($S)", "sorted($L)", "sorted($L, reverse=True)", "sorted($S)",
			"sorted({$N, $N, $I})", "list($D)", "tuple($S)", "list(($D).values())", "list(($D).items())",
			"list(reversed($L))", "list(enumerate($L, $I))", "list(zip($L, $S))", "list(range($I, $I, $I))", "list(range($I)[$I:])",
			"[x for x in $L if x != $A]", "[x * $I for x in $L]", "[(x, y) for x in $L for y in $S if y]",
			"[b for a, b in $L]", "[k for k, v in ($D).items() if v]", "list(y for y in (x or $A for x in $L) if y)"},
	},
	'D': {
		[]string{"{}", "{'a': 1}", "{1: 'x', 1.0: 'y', (1, 2): None}", "payload['nested']", "payload['rows'][0]"},
		[]string{"{$S: $A}", "{$A: $A, $I: $N}", "($D | $D)", "{x: $I for x in $L}", "dict(zip($S, $L))", "dict($L)", "payload.get($S, {})"},
	},
	'T': {
		[]string{"set()", "{1, 2}", "{'a'}", "{'a', 'z', 's'}"},
		[]string{"set($L)", "set($S)", "{$A, $A}", "{x for x in $L}", "($D).keys()", "($T | $T)", "($T & $T)", "($T - $T)", "($T ^ $T)",
			"set($S).union($L)", "set($L).intersection($L)", "set($S).difference($S)"},
	},
	'B': {
		[]string{"True", "False", "is_complete", "payload['ok']"},
		[]string{"$B and $B", "$B or $B", "not $B", "not $A", "($B)", "$B if ($B) else $B", "$A and $A or $A", "$N < $N", "$N <= $N < $N", "$N == $N != $N",
			"$N >= $N", "$S > $S", "$S == $S", "$L <= $L", "$L == $L", "$D == $D",
			"$T <= $T", "$T > $T", "$T == $T", "($D).items() <= ($D).items()", "($A) == ($A)", "($A) < ($A)", "($A) is None", "($A) is not True",
			"$S in $S", "($A) in $L", "($A) not in $D", "($A) in $T", "$I not in $L not in $L", "$I in range($I, $I)",
			"($A) in (x + 1 for x in $L)", "any($L)", "all($L)", "any(x > $N for x in $L)", "all(x < $S for x in $L)", "any([x.get('ok') for x in $L])",
			"bool($T)", "isinstance($A, (int, str))", "isinstance($A, list)",
			"($S).startswith($S)", "($S).endswith(($S, $S))", "($S).startswith($S, $I, $I)", "($S).isdigit()", "($S).isdecimal()", "($S).isnumeric()",
			"($S).isalpha()", "($S).isalnum()", "($S).isspace()", "($S).islower()", "($S).isupper()",
			"set($S).issubset($S)", "set($L).issuperset($L)", "set($S).isdisjoint($L)"},
	},
	'A': {
		[]string{"None", "$N", "$S", "$L", "$D", "$B", "payload.get('missing')"},
		[]string{"$N", "$N", "$S", "$S", "$L", "$D", "($B)", "($L)[$I]", "($D)[$S]", "($D).get($A)", "payload.get($S, $A)",
			"next((x for x in $L if x), $A)", "next(x for x in $L)", "payload['missing']"},
	},
}

var hole = regexp.MustCompile(`\$[A-Z]`)

func generate(r *rand.Rand, kind byte, depth int) string {
	choices := grammar[kind].forms
	if depth <= 0 || len(choices) == 0 || r.IntN(6) == 0 {
		choices = grammar[kind].leaves
	}
	return hole.ReplaceAllStringFunc(choices[r.IntN(len(choices))], func(h string) string {
		if h[1] != 'I' && r.IntN(40) == 0 { // now and then, an operand of the wrong type
			return "(" + generate(r, 'A', depth-1) + ")"
		}
		return generate(r, h[1], depth-1)
	})
}

func generateConditions(seed uint64, n int) []string {
	r := rand.New(rand.NewPCG(seed, 0))
	conditions := make([]string, n)
	for i := range conditions {
		conditions[i] = generate(r, "BBBNSLA"[r.IntN(7)], 1+r.IntN(4))
	}
	return conditions
}

func TestGeneratedConditionsCompileAndRun(t *testing.T) {
	for _, source := range generateConditions(1, 300) {
		condition, err := Compile(source, sampleNames)
		if err == nil {
			_, err = condition.run(sampleVars())
		}
		if _, raised := errors.AsType[*exception](err); err != nil && !raised {
			t.Errorf("%s: %v", source, err)
		}
	}
}
