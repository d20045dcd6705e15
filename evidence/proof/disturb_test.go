package proof

import (
	"strings"
	"testing"
)

// In the texts, "§" marks where the disturbance belongs.

func TestPlantAtStart(t *testing.T) {
	for file, marked := range map[string]string{
		"a.sh":      ". ./calc.sh\n§\n. ./shunit2\n",
		"b.sh":      ". ./lib.sh\r\n§\nsetup() {\n  . ./other.sh\n}\n",
		"a.bats":    "setup() {\n  load ../calc\n  §\n}\n",
		"a.py":      "from calc import (\n    add,\n)\n§\nassert add(1, 2)\n",
		"a.mjs":     "import {\n  add,\n} from '../calc.js';\n§\nadd();\n",
		"a.js":      "const {\n  add,\n} = require('../calc');\n§\nadd();\n",
		"a_test.go": "func TestA(t *testing.T) {§}\nfunc helper(t *testing.T) {}\n",
		"a.rs":      "#[test]\nfn a() {§}\nfn helper() {}\n",
		"none.sh":   "./calc.sh 1 2\n",
		"data.txt":  "import calc\n",
	} {
		content := strings.NewReplacer("  §\n", "", "§\n", "", "§", "").Replace(marked)
		want := strings.ReplaceAll(marked, "§", failureFor(file, content).Statement)
		if got := plantAtStart(file, content, []string{"src/calc.x"}); got != want {
			t.Errorf("%s became:\n%s", file, got)
		}
	}
}

func TestRenameTest(t *testing.T) {
	for _, marked := range []string{
		"is(add (1, 2), 3, 'add§');\n",
		"echo \"ok 1 - add§\"\r\n",
		"source add\nfunc add§(t) { address(); ./add x }\n",
		"for add in a b; do rm -r \"$add/\"; done\n",
	} {
		if got := renameTest(strings.ReplaceAll(marked, "§", ""), "add"); got != strings.ReplaceAll(marked, "§", renamed) {
			t.Errorf("%q became %q", marked, got)
		}
	}
}

func FuzzDisturb(f *testing.F) {
	f.Add("a.py", "from calc import (\nassert 'adds'", "T::adds")
	f.Fuzz(func(t *testing.T, file, content, name string) {
		plantAtStart(file, content, []string{name})
		plantAtEnd(file, content)
		for _, spelling := range spellings(name) {
			if got := renameTest(content, spelling); (len(got)-len(content))%len(renamed) != 0 {
				t.Errorf("%q became %q", content, got)
			}
		}
	})
}
