package shellscript

import (
	"fmt"
	"testing"
)

var scripts = map[string]string{
	`A=1 go test "./a b" 'c' >log && $(MAKE) x`:       `[{["go" "test" "./a b" "c"] true} {["$(MAKE)" "x"] true}]`,
	"a || b\r\nif c; then\r\nd\r\nfi\r\n# e\r\nf\r\n": `[{["a"] false} {["b"] false} {["c"] false} {["d"] false} {["f"] true}]`,
	"cat <<E\ngo test\nE\necho 'a; b' \\\n c":         `[{["cat"] true} {["echo" "a; b" "c"] true}]`,
	"a\nfi\nb":          `[{["a"] true} {["b"] false}]`,
	"make <target> x y": `[{["make"] true}]`,
	"make all <target>": `[{["make" "all"] true}]`,
}

func TestCommands(t *testing.T) {
	for script, want := range scripts {
		var got []string
		for _, c := range Commands(script) {
			got = append(got, fmt.Sprintf("{%q %v}", c.Words, c.Certain))
		}
		if fmt.Sprint(got) != want {
			t.Errorf("%q has %s, want %s", script, got, want)
		}
	}
}

func FuzzCommands(f *testing.F) {
	f.Add(`A="b c" make -C $(dirname "$0") x 2>&1 | tee 'a;b' && (cd d; npm run e) # f`)
	for script := range scripts {
		f.Add(script)
	}
	f.Fuzz(func(t *testing.T, script string) {
		for _, c := range Commands(script) {
			if len(c.Words) == 0 || c.Words[0] == "" {
				t.Errorf("%q has a command without words", script)
			}
		}
	})
}
