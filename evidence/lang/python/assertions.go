package python

import (
	"slices"
	"strings"

	"gateloop/evidence/lang"
	"gateloop/internal/text"
)

var assertions = lang.Assertions{
	IsTest: func(name string, marks []lang.Tokens, _ lang.Tokens) bool {
		return strings.HasPrefix(name, "test") && !slices.ContainsFunc(marks, func(m lang.Tokens) bool { return m.Has("fixture") })
	},
	IsMethod: func(_ lang.Tokens, nested bool) bool { return nested },
	Mark:     mark, FileMarks: "pytestmark __test__", Doctests: doctests, LaterHidesEarlier: true,

	Keyword: "assert", Libraries: "assertions", Calls: "pytest.raises pytest.warns .raises", Subjects: ".expect *.assert_that *.assertthat", Should: "should",
	Matchers:  map[lang.Demand]lang.WordSet{lang.DemandThrow: "*warns*", lang.DemandNull: "*none*"},
	TypeTests: "isinstance hasattr callable type", TuplesHold: true,

	Throws: "raise", Fails: lang.Calling("*.fail"), Exits: "sys.exit os._exit pytest.exit",
	Skips: "*.skipTest pytest.skip pytest.xfail .skip .xfail", SkipsIf: "*.importorskip", SkipErrors: "SkipTest Skipped",
	Platform: "*pypy* *implementation* *which* *importorskip* *geteuid* *getuid* os.name",
	CatchAll: "AssertionError BaseException Exception", AnyError: "Exception BaseException Error", Suppressors: "suppress",
	Runners: `\b(?:pytest|unittest|tox)\b`, ForcedPassHint: "def pytest_",
	ForcedPass: `\bpython3? +-OO?\b.*RUNNER|\bPYTHONOPTIMIZE=[1-9].*RUNNER|def pytest_pyfunc_call|\.force_result\(` +
		`|\.outcome *= *["']passed["']|\bexitstatus *= *(?:0|.*\bOK\b)`,

	In: "in", Empty: "range(0)", Views: "items", Wrappers: "enumerate sorted list", Rows: "param", Prints: "print log",
	ImportWords: "import from as", Placeholder: "pass",
}

func mark(decorator lang.Tokens) (m lang.Mark) {
	c := decorator.Chain()
	switch call := c.Callee().Last(); {
	case call.Name == "parametrize":
		m.Table = call.Arg(1)
		for _, t := range call.Arg(0) {
			for _, name := range lang.SplitWords(t.Text) {
				m.Names = append(m.Names, lang.Token{Kind: lang.WordToken, Text: name})
			}
		}
	case call.Name == "expand":
		m.Table = call.Arg(0)
	case decorator.Has("skipif", "skipIf", "skipUnless"):
		m.Effect = lang.SkipsIf
	case c.Has("skip xfail expectedFailure"), c.Root() == "pytestmark" && decorator.Has("skip", "xfail"), c.Root() == "__test__" && decorator.Has("False"):
		m.Effect = lang.Skips
	}
	return m
}

func doctests(src string) (all []lang.Doctest) {
	open, number := false, 0
	for line := range strings.Lines(src) {
		number++
		switch line = strings.TrimSpace(line); {
		case strings.HasPrefix(line, ">>>"):
			all, open = append(all, lang.Doctest{Line: number, Code: line}), true
		case line == "" || text.HasAnyPrefix(line, `"""`, "'''"):
			open = false
		case open && strings.HasPrefix(line, "... "):
			all[len(all)-1].Code += "\n" + line
		case open:
			last := &all[len(all)-1]
			last.Output, last.Skipped = last.Output+line+"\n", strings.Contains(last.Code, "+SKIP")
		}
	}
	return slices.DeleteFunc(all, func(d lang.Doctest) bool { return d.Output == "" })
}
