package golang

import (
	"cmp"
	"strings"

	"gateloop/evidence/lang"
	"gateloop/internal/text"
)

var assertions = lang.Assertions{
	IsTest: func(name string, _ []lang.Tokens, _ lang.Tokens) bool {
		return text.HasAnyPrefix(name, "Test", "Fuzz", "Example") && name != "TestMain"
	},
	IsMethod: func(function lang.Tokens, _ bool) bool { return function.At(1).Is("(") },
	Output:   exampleOutput, FolderIsModule: true,

	Handle: "t", Libraries: "assert require Assert assertions", Subjects: ".expect t.expect *.assertthat",
	Matchers: map[lang.Demand]lang.WordSet{
		lang.DemandTrue: "truef", lang.DemandFalse: "falsef", lang.DemandNoError: "*nilerror* *notpanics*", lang.DemandThrow: "*panic*",
		lang.DemandNull: "*nil*", lang.DemandError: "error", lang.DemandEqual: "erroris",
	},

	Throws: "panic", Fails: fails, Exits: "os.Exit",
	Skips:     "t.Skip* b.Skip* f.Skip* tb.Skip* s.Skip* suite.Skip* ctx.Skip* .Skip .Skipf .skip *.skipTest *.Goexit",
	Platform:  "*goos* *goarch* *lookpath* *geteuid* *getuid* testing.short",
	Reporters: "done Error Errorf Fatal Fatalf",
	Varying:   []string{`goroutine \d+`},
	Defers:    "defer", Recovers: "recover", Detached: "go",
	Runners: `\bgo +test\b`, ForcedPass: `^[ \t]*(?:_ = )?m\.Run\(\)\s+os\.Exit\(0\)`, ForcedPassHint: "Exit(0)",

	In: "range", Prints: "t fmt log print println", ImportWords: "import", Tidy: blankUnusedImports,
}

func fails(statement lang.Tokens) bool {
	const reports lang.WordSet = "Error Errorf Fatal Fatalf Fail Failf FailNow"
	callee := statement.Chain().Callee()
	makesError := statement.At(0).Is("return", "fmt", "http", "err", "errors")
	return callee.Last().Name == "fail" || reports.Has(callee.Last().Name) && len(callee) > 1 && !makesError
}

// exampleOutput returns what an example's final comment expects it to print.
func exampleOutput(name, source string) (string, bool) {
	var lines []string
	found := false
	for line := range strings.Lines(source) {
		comment, ok := strings.CutPrefix(strings.TrimSpace(line), "//")
		if comment = strings.TrimSpace(comment); !ok {
			continue
		}
		if text.HasAnyPrefix(strings.ToLower(comment), "output:", "unordered output:") {
			_, comment, _ = strings.Cut(comment, ":")
			found = true
		}
		if found {
			lines = append(lines, comment)
		}
	}
	return strings.TrimSpace(strings.Join(lines, "\n")), found && strings.HasPrefix(name, "Example")
}

// blankUnusedImports keeps a file compiling after some of its functions were cut.
func blankUnusedImports(src string) string {
	declarations, all := lower(src, true)
	used := map[string]bool{"_": true, ".": true}
	for i, t := range all {
		used[t.Text] = used[t.Text] || all.At(i+1).Is(".")
	}
	var spans []lang.Span
	for _, declaration := range (&lang.Node{Kids: declarations}).Find(lang.OpImport) {
		for _, spec := range declaration.Kids {
			path := spec.First("BasicLit")
			name := cmp.Or(spec.First("Ident").String(), GoPackageName(lang.StringValue(path.String())))
			if path != nil && !used[name] && len(lang.SplitWords(name)) == 1 {
				spans = append(spans, lang.Span{Start: spec.Start, End: path.Start, Text: "_ "})
			}
		}
	}
	return lang.Replace(src, spans)
}
