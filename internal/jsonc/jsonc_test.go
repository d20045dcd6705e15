package jsonc

import (
	"reflect"
	"strings"
	"testing"
)

type sample struct {
	MaxLoops int               `json:"max_loops"`
	Checks   []string          `json:"checks"`
	Nested   *sample           `json:"nested"`
	Env      map[string]string `json:"env"`
}

func TestSavedFormsReadAlike(t *testing.T) {
	const clean = "{\n\"max_loops\": 2,\n\"checks\": [\"a // [b\"]\n}"
	utf16 := "\xff\xfe"
	for _, b := range []byte(clean) {
		utf16 += string([]byte{b, 0})
	}
	for name, data := range map[string]string{
		"clean":    clean,
		"bom":      "\ufeff" + clean,
		"crlf":     strings.ReplaceAll(clean, "\n", "\r\n"),
		"utf16":    utf16,
		"case":     strings.ReplaceAll(clean, "max_loops", "MAX_LOOPS"),
		"comments": "/* \" */\n" + strings.ReplaceAll(clean, "]\n", "], // last\n") + " // end",
	} {
		var got sample
		if err := Unmarshal("f", []byte(data), &got); err != nil {
			t.Errorf("%s: %v", name, err)
		}
		if want := (sample{MaxLoops: 2, Checks: []string{"a // [b"}}); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestMistakesNameTheirLine(t *testing.T) {
	for data, want := range map[string]string{
		"{\n\"max_loop\": 1}":                       `f:2: unknown key "max_loop"; did you mean "max_loops"?`,
		"{\"nested\": {\n\n\"checks\": [1]}}":       "f:3: nested.checks[0] must be text in quotes, not 1",
		"{\"max_loops\": 1,\n\"max_loops\": 2}":     `f:2: "max_loops" is given twice`,
		"{\"max_loops\": \"x\",\n\"zzzzzzzzz\": 2}": "f:1: max_loops must be a whole number, not \"x\"\nf:2: unknown key",
		"{\n\"checks\" []}":                         "f:2: not valid JSON",
		"[]":                                        "f:1: the file must be an object",
		" \n":                                       "f: the file is empty",
		"{\n\"checks\": [\"caf\xe9\"]}":             "f: line 2 is not UTF-8",
		strings.Repeat("[", MaxSize):                "nested deeper than the limit",
		strings.Repeat(" ", MaxSize+1):              "larger than the limit",
	} {
		if err := Unmarshal("f", []byte(data), new(sample)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %q", data, err, want)
		}
	}
}

func FuzzUnmarshal(f *testing.F) {
	f.Add("{\"env\": {\"a\": \"b\"}, /* c */ \"nested\": {\"checks\": [\"x\",]}} // d")
	f.Fuzz(func(t *testing.T, data string) {
		if err := Unmarshal("f", []byte(data), new(sample)); err != nil && !strings.HasPrefix(err.Error(), "f:") {
			t.Errorf("the error does not name the file: %v", err)
		}
	})
}
