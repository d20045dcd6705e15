package java

import (
	"slices"
	"strings"

	"gateloop/evidence/lang"
	"gateloop/internal/text"
)

var assertions = lang.Assertions{
	IsTest: func(name string, marks []lang.Tokens, parameters lang.Tokens) bool {
		isTestMark := func(m lang.Tokens) bool { return m.Has("Test", "ParameterizedTest", "RepeatedTest", "TestFactory") }
		return slices.ContainsFunc(marks, isTestMark) || strings.HasPrefix(name, "test") && len(parameters) == 0
	},
	Mark: mark, TypesFirst: true,

	Keyword: "assert", Libraries: "Assert assertions", Subjects: ".expect *.assertthat", Should: "should",
	Matchers:  map[lang.Demand]lang.WordSet{lang.DemandNoError: "*doesnotthrow*"},
	TypeTests: "instanceof isArray", MessageFirst: true,

	Throws: "throw", Fails: lang.Calling("*.fail"), Exits: "System.exit", SkipsIf: "*.assumeTrue *.assumeFalse *.assumeThat",
	Platform: "*onos* *onjre*", CatchAll: "AssertionError Throwable Error", AnyError: "Exception Throwable Error",
	Runners: `\b(?:mvn|gradlew?) +test\b`, ForcedPass: `\b(?:testFailureIgnore>|ignoreFailures *= *)true`,

	In: ":", Iterators: "forEach", Cuts: "filter skip", Lists: "of asList", Prints: "log", ImportWords: "import",
}

func mark(annotation lang.Tokens) (m lang.Mark) {
	switch c := annotation.Chain(); {
	case c.Has("CsvSource ValueSource"):
		for i, t := range annotation {
			if t.Kind == lang.LiteralToken {
				m.Rows = append(m.Rows, lang.Row{Tokens: annotation[i : i+1], Values: cells(t, c.Has("CsvSource"))})
			}
		}
	case c.Has("Test") && annotation.Has("expected"):
		m.Effect = lang.ExpectsError
	case text.HasAnyPrefix(c.Root(), "DisabledOn", "EnabledOn", "DisabledIf", "EnabledIf"):
		m.Effect = lang.SkipsIf
	case c.Has("Ignore Disabled"):
		m.Effect = lang.Skips
	}
	return m
}

// cells returns a row's values. One from a line of CSV may be a number or a string.
func cells(row lang.Token, isCSV bool) (values []string) {
	if !isCSV {
		return []string{row.Text}
	}
	for cell := range strings.SplitSeq(row.Text[1:], ",") {
		cell = strings.Trim(cell, " '")
		values = append(values, lang.NumberValue(cell), `"`+cell)
	}
	return values
}
