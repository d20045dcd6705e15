package proc

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

func TestSplit(t *testing.T) {
	for command, want := range map[string][]string{
		" go  test\t./...\r\n":           {"go", "test", "./..."},
		`a "b c" 'd e' f\ g "é"ü`:        {"a", "b c", "d e", "f g", "éü"},
		`a "x && y" 'p|q;' \; "$(b)" \>`: {"a", "x && y", "p|q;", ";", "$(b)", ">"},
		"a 'one\ntwo' \"`b`\"":           {"a", "one\ntwo", "`b`"},
		`fix #12 now a#b`:                {"fix", "#12", "now", "a#b"},
		`a "\d+\\ \"q\" \$" '\d\'`:       {"a", `\d+\ "q" $`, `\d\`},
		`a "" '' b`:                      {"a", "", "", "b"},
		"a \\\n b \\\r\n c":              {"a", "b", "c"},
		`a $HOME ~ *.go {task} f(x)`:     {"a", "$HOME", "~", "*.go", "{task}", "f(x)"},
		`a b\ `:                          {"a", "b "},
	} {
		if got, err := Split(command); err != nil || !slices.Equal(got, want) {
			t.Errorf("%q: got %q, %v", command, got, err)
		}
	}
	for command, want := range map[string]string{
		"a && b": `"&&"`, "a||b": `"||"`, "a | b": `"|"`, "a 2>&1": `">"`, "a <b": `"<"`, "a;b": `";"`, "a &": `"&"`,
		"a `b`": "script", "a $(b)": `"$("`, "a\nb": "newline", "a # b; c": `";"`, `a "b\\"; c`: `";"`,
		`a "b`: "never closed", "a it's": "never closed", `a \`: "backslash", " ": "empty", `"" a`: "empty", "a \xff": "UTF-8",
	} {
		if got, err := Split(command); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %q, %v; want %s", command, got, err, want)
		}
	}
}

func TestAShellReadsJoin(t *testing.T) {
	args := []string{"", "it's", `"$HOME"`, "a b\nc", "*", "~", "#", `\`, "é", "{a,b}", "--x=1"}
	out, err := exec.Command("sh", "-c", Join(append([]string{"printf", `%s\0`}, args...))).Output()
	if want := strings.Join(args, "\x00") + "\x00"; err != nil || string(out) != want {
		t.Errorf("got %q, %v", out, err)
	}
}

func FuzzSplit(f *testing.F) {
	f.Add(`a "b\d" 'c' #d \; ""`)
	f.Add("a\\\r\nb='\n'")
	f.Fuzz(func(t *testing.T, text string) {
		cases := [][]string{{"program", strings.ReplaceAll(strings.ToValidUTF8(text, ""), "\x00", "")}}
		if argv, err := Split(text); err == nil {
			cases = append(cases, argv)
		}
		for _, argv := range cases {
			if got, err := Split(Join(argv)); err != nil || !slices.Equal(got, argv) {
				t.Errorf("%q came back as %q, %v", argv, got, err)
			}
		}
	})
}
