package cond

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"
)

const samplePayload = `{"coverage": 82.5, "count": 3, "zero": 0, "big": 9007199254740993, "whole": 2.0, "ok": true, "none": null,
"status": " Approved ", "word": "straße", "empty": "", "files": ["b.py", "a.go", "c_test.py"], "scores": [3, 1.5, -2], "mixed": [2, null, "x"],
"nested": {"z": 1, "a": [1, 2], "s": "x"}, "rows": [{"id": 1, "ok": true}, {"id": 2, "ok": false}], "blank": []}`

var sampleNames = []string{"payload", "iteration", "is_complete", "phase"}

func sampleVars() map[string]any {
	return map[string]any{"payload": json.RawMessage(samplePayload), "iteration": 2, "is_complete": false, "phase": "loop"}
}

// pythonValues pairs conditions with Python's repr of their value. The differential test checks them against Python too.
var pythonValues = [][2]string{
	{"is_complete == True", "False"},
	{"payload.get('coverage', 0) >= 80 and not is_complete", "True"},
	{"payload['count'] == 3.0 == 3 > True", "True"},
	{"payload['empty'] or payload['blank'] or 'last'", "'last'"},
	{"payload['zero'] and payload['missing']", "0"},
	{"not iteration == 4", "True"},
	{"1 > 2 > payload['missing']", "False"},
	{"payload.get('x') is None and payload['ok'] is not False", "True"},
	{"1 is True", "False"},
	{"'prov' in payload['status'] and 'count' in payload and 7 not in payload['scores']", "True"},
	{"7 // 2, -7 // 2, -7 % 3, 7 / 2, 2 ** 3 ** 2, -2 ** 2, 2 ** -1, 7.5 % -2", "(3, -4, 2, 3.5, 512, -4, 0.5, -0.5)"},
	{"payload['big'] + 1, payload['big'] == 9007199254740992.0, payload['whole']", "(9007199254740994, False, 2.0)"},
	{"1e16 // 3", "3333333333333333.0"},
	{"round(2.5), round(3.5), round(2.675, 2), round(1250, -2)", "(2, 4, 2.67, 1200)"},
	{"sum([0.1] * 10), 1.1 ** 10", "(1.0, 2.5937424601000023)"},
	{"payload['status'].strip().lower() in ('approved', 'done')", "True"},
	{"payload['word'].upper(), len(payload['word']), payload['word'][-2], payload['word'][::-2]", "('STRASSE', 6, 'ß', 'eat')"},
	{"'a' if iteration > 5 else 'b' if iteration > 1 else 'c'", "'b'"},
	{"any(x > 1 for x in payload['mixed'])", "True"},
	{"all(r['ok'] for r in payload['rows'])", "False"},
	{"[f for f in payload['files'] if f.endswith(('.py', '.pyi')) if 'test' not in f]", "['b.py']"},
	{"{k: v for k, v in payload['nested'].items() if isinstance(v, (int, str))}", "{'z': 1, 's': 'x'}"},
	{"[(i, a, b) for i, (a, b) in enumerate(zip('xy', range(5, 9)), 1)]", "[(1, 'x', 5), (2, 'y', 6)]"},
	{"[x for x in [[1], [2, 3]] for x in x]", "[1, 2, 3]"},
	{"next((r['id'] for r in payload['rows'] if not r['ok']), None)", "2"},
	{"max(payload['blank'], default=0), min(3, 1, 2), sorted(payload['files'], reverse=True)[0]", "(0, 1, 'c_test.py')"},
	{"payload['nested'].keys() >= {'a', 'z'} and {1, 2} - {2} == {1.0}", "True"},
	{`'a\tb\x41\101\d' r'\n' """'"""`, `"a\tbAA\\d\\n'"`},
	{"int(' 1_0 '), float('1e3'), str(1e16), str([None, 1e-5])", "(10, 1000.0, '1e+16', '[None, 1e-05]')"},
	{"(iteration > 1 # enough\n and phase == 'loop')", "True"},
}

func TestValuesArePythons(t *testing.T) {
	for _, c := range pythonValues {
		condition, err := Compile(c[0], sampleNames)
		if err != nil {
			t.Errorf("%s: %v", c[0], err)
			continue
		}
		if v, err := condition.run(sampleVars()); err != nil || new(machine).repr(v) != c[1] {
			t.Errorf("%s = %s, %v; want %s", c[0], new(machine).repr(v), err, c[1])
		}
	}
}

func TestWhatWouldRaiseIsFalseWithAReason(t *testing.T) {
	for source, want := range map[string]string{
		"payload['missing'] > 1":                                 "KeyError: 'missing'",
		"not payload.get('missing') > 1":                         "'>' not supported between instances of 'NoneType' and 'int'",
		"payload.get('missing').lower() != 'x'":                  "AttributeError",
		"all(x > 1 for x in payload['mixed'])":                   "TypeError",
		"1 / payload['zero']":                                    "ZeroDivisionError",
		"9 ** 9 ** 9":                                            "LimitError",
		"1 << 10 ** 30":                                          "LimitError",
		"'x' * 10 ** 12":                                         "LimitError",
		"range(10 ** 12)":                                        "LimitError",
		"('x' * 10000).replace('', 'y' * 100000)":                "LimitError",
		"[[[0] * 999] * 999] * 999 == [[[0] * 999] * 999] * 999": "LimitError",
		"any(0 for r in [[0] * 9999] for a in r for b in r)":     "LimitError",
	} {
		condition, err := Compile(source, sampleNames)
		if err != nil {
			t.Fatalf("%s: %v", source, err)
		}
		if holds, why := condition.Eval(sampleVars()); holds || !strings.Contains(why, want) {
			t.Errorf("%s = %v, %q; want false, %q", source, holds, why, want)
		}
	}
}

func TestCompileRefuses(t *testing.T) {
	for source, want := range map[string]string{
		"":                               "empty",
		"# nothing":                      "not a Python expression",
		"is_complete = True":             "compare with ==",
		"is_complete && iteration":       "write and, or and not",
		"is_complete) or (iteration":     "not a Python expression",
		"1)\nimport os\n(2":              "not a Python expression",
		"is_complete == true":            "Python spells it True",
		"True or coverage > 1":           `column 9: unknown name "coverage"; the names are payload, iteration`,
		"[x for x in payload] and x":     `unknown name "x"`,
		"payload.coverage":               "payload['coverage']",
		"open('f')":                      `unknown function "open"`,
		"yielded(1)":                     `unknown function "yielded"`,
		"payload.pop('a')":               `unknown method "pop"`,
		"payload.get()":                  "get(key, default=None, /)",
		"sorted(payload, key=len)":       "wrong arguments",
		"(x for x in payload)":           "must be consumed",
		"len(zip(payload))":              "must be consumed",
		"phase is 'loop'":                "use ==",
		"f'{phase}'":                     "no f-strings",
		"lambda: 1":                      "lambda",
		"010":                            "not a number",
		strings.Repeat("-", 300) + "1":   "nests",
		strings.Repeat("1,", 5000) + "1": "limit",
	} {
		if _, err := Compile(source, sampleNames); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Compile(%.40q) = %v; want %q", source, err, want)
		}
	}
}

func TestVariablesOfAnyGoType(t *testing.T) {
	type file struct {
		Path  string `json:"path"`
		Added int64  `json:"added"`
	}
	condition, err := Compile("str([files, m, none]) == want", []string{"files", "m", "none", "want"})
	if err != nil {
		t.Fatal(err)
	}
	holds, why := condition.Eval(map[string]any{
		"files": []file{{"a.go", 2}},
		"m":     map[string]any{"b": []any{1, json.Number("1.0"), json.Number("7")}, "a": []string{}},
		"none":  []string(nil),
		"want":  "[[{'path': 'a.go', 'added': 2}], {'a': [], 'b': [1, 1.0, 7]}, []]",
	})
	if !holds {
		t.Errorf("holds = %v (%s)", holds, why)
	}
}

func TestDeepNestingCompiles(t *testing.T) {
	for _, form := range [][2]string{{"abs(", ")"}, {"(0 or ", ")"}, {"any(", " for x in 'a')"}, {"(1 if ", " else 0)"}, {"(0 < ", ")"}} {
		condition, err := Compile(strings.Repeat(form[0], 60)+"1"+strings.Repeat(form[1], 60), nil)
		if err != nil {
			t.Fatal(err)
		}
		if holds, why := condition.Eval(nil); !holds {
			t.Errorf("%v: %s", form, why)
		}
	}
}

// FuzzCondition checks that whatever compiles gives a value or one of Python's exceptions, never a fault of ours.
func FuzzCondition(f *testing.F) {
	for _, c := range pythonValues {
		f.Add(c[0])
	}
	f.Fuzz(func(t *testing.T, source string) {
		condition, err := Compile(source, sampleNames)
		if err != nil {
			if strings.HasPrefix(err.Error(), "compile the condition") {
				t.Fatal(err)
			}
			return
		}
		_, err = condition.run(sampleVars())
		if _, raised := errors.AsType[*exception](err); err != nil && !raised {
			t.Fatal(err)
		}
	})
}
