package rust

import (
	"bytes"
	"slices"

	"gateloop/evidence/lang"
)

var assertions = lang.Assertions{
	IsTest: func(_ string, marks []lang.Tokens, _ lang.Tokens) bool { return slices.ContainsFunc(marks, isTestMark) },
	Mark:   mark,
	Inline: &lang.Inline{
		MayHold: func(src []byte) bool {
			return bytes.Contains(src, []byte("test")) || bytes.Contains(src, []byte("```"))
		},
		Only: onlyTests, Examples: docTests, Splice: splice,
	},

	Libraries: "assert Assert assertions", Calls: "*.debug_assert*", Subjects: ".expect *.assert_that", Should: "should", Negations: "ne debugne",
	Matchers: map[lang.Demand]lang.WordSet{
		lang.DemandTrue: "ok debug", lang.DemandThrow: "*panic*", lang.DemandNull: "*none*", lang.DemandEqual: "ne debugeq debugne",
	},
	TypeTests: "is_some is_ok", Varying: []string{`\(\d+\) panicked`},

	Throws: "panic", Fails: lang.Calling("*.fail *.panic *.unreachable"), Exits: "std.exit process.exit", Skips: ".todo .skip",
	Platform: "*target_*", Suppressors: "catch_unwind", Runners: `\bnextest\b|\bcargo +test\b`,

	In: "in", Iterators: "for_each", Cuts: "filter take skip", Empty: "0..0", Views: "iter into_iter enumerate copied cloned", Lists: "!",
	Prints: "print println eprintln dbg log", ImportWords: "use as super crate",
}

func isTestMark(attribute lang.Tokens) bool {
	return !attribute.Has("cfg", "cfg_attr") && attribute.Has("test", "rstest", "test_case")
}

func mark(attribute lang.Tokens) (m lang.Mark) {
	if open := attribute.Opener(); open > 0 {
		attribute = attribute[open+1 : len(attribute)-1]
	}
	c := attribute.Chain()
	switch name := c.Callee().Last().Name; {
	case name == "case" || name == "test_case":
		m.Rows = []lang.Row{{Tokens: attribute[1:]}}
	case c.Has("should_panic"):
		m.Effect = lang.ExpectsError
	case c.Has("cfg") && attribute.Key() != "cfg\x00test\x00", c.Has("cfg_attr") && attribute.Has("ignore"):
		if m.Effect = lang.SkipsIf; attribute.Has("unix", "feature", "miri") {
			m.Effect = lang.SkipsOnPlatform
		}
	case c.Has("ignore"):
		m.Effect = lang.Skips
	}
	return m
}
