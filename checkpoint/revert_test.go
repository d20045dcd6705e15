package checkpoint

import "testing"

func TestWhatIsLeftOfAnEditThatWasEditedAgain(t *testing.T) {
	const before, after = "def add(a, b):\n    return a + b\n", "@skip(\"x\")\ndef add(a, b):\n    return a * b\n"
	for name, c := range map[string]struct {
		before, after, now string
		some, most         bool
	}{
		"formatted":            {before, after, "@skip('x')\r\ndef add(a,b):\r\n\treturn a*b;\r\n", true, true},
		"wrapped anew":         {before, after, "@skip(\n'x'\n)\ndef add(a, b):\n    return (a\n* b)\n", true, false},
		"repaired in part":     {before, after, "@skip(\"x\")\ndef add(a, b):\n    return b + a\n", true, false},
		"the user's own edit":  {before, after, "def add(a, b):\n    return a + b + 1\n", false, false},
		"another branch's":     {before, after, "def sub(a, b):\n    return a - b\n", false, false},
		"a removal that lasts": {"a\nb\nc\n", "a\n", "z\n", true, false},
		"a removal made good":  {"a\nb\nc\n", "a\n", "z\nb\nc\n", false, false},
		"a second of a kind":   {"skip\na\nb\n", "skip\na\nskip\nb\n", "skip\na\nz\n", false, false},
		"only indented":        {"if a:\n b\nc\n", "if a:\n b\n c\n", "if a:\n b\n z\n", true, false},
	} {
		if r := remainsOf(c.before, c.after, c.now); r.some() != c.some || r.added.most() != c.most {
			t.Errorf("%s: %+v", name, r)
		}
	}
}
