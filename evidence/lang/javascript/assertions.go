package javascript

import "gateloop/evidence/lang"

var assertions = lang.Assertions{
	Blocks: lang.Blocks{
		Suites: "describe.* suite.* context.* xdescribe.* fdescribe.* test.describe.*",
		Tests:  "test.* it.* specify.* xit.* fit.* xtest.* t.test.* tap.test.*",
		Hooks:  "before after beforeEach afterEach beforeAll afterAll",
		Focus:  "only fit fdescribe", Skip: "skip todo",
	},
	Mark: mark,

	Handle: "t", Libraries: "assert Assert assertions", Subjects: ".expect t.expect *.assertthat", Should: "should",
	Bare: "*equal* *same* *throws* ok notok is not true false truthy falsy match regex rejects like iferror",
	Matchers: map[lang.Demand]lang.WordSet{
		lang.DemandTrue: "ok truthy tobetruthy tobetrue", lang.DemandFalse: "notok falsy tobefalsy tobefalse",
		lang.DemandNoError: "*doesnotthrow* *nottothrow* *doesnotreject*", lang.DemandThrow: "*reject*", lang.DemandNull: "*iferror*",
		lang.DemandError: "error", lang.DemandPart: "tomatch doesnotmatch", lang.DemandEqual: "tobe nottobe", lang.DemandNothing: "plan",
	},
	TypeTests: "isArray typeof instanceof", MessageThird: true,

	Throws: "throw", Fails: lang.Calling("*.fail *.unreachable"), Exits: "process.exit",
	Skips:    "t.skip t.todo this.skip ctx.skip context.skip suite.skip s.skip .skip .todo",
	Platform: "*which* *geteuid* *getuid*",
	CatchAll: "catch", AnyError: "Error", Reporters: "done reject Error", Handlers: "catch", Detached: "setTimeout setImmediate", Mocks: "*spyon*",
	Runners:    `\b(?:jest|vitest|mocha)\b|\b(?:npm|yarn|pnpm) +test\b|\bnode\b.*--test\b`,
	ForcedPass: `\bprocess\.exitCode *= *0`, ForcedPassHint: "process.exitCode",

	In: "in of", Iterators: "forEach", Cuts: "slice filter", Views: "entries", Wrappers: "entries", Lists: "of", Prints: "t console log",
	ImportWords: "import export from as require", Loaders: "require",
}

func mark(call lang.Tokens) (m lang.Mark) {
	c := call.Chain()
	switch first := c.Callee().Last(); {
	case first.Name == "each" || first.Name == "for":
		m.Table = first.Arg(0)
	case call.Has("skipIf", "runIf"):
		m.Effect = lang.SkipsIf
	case c.Has("skip ignore todo failing fails fixme xit xtest xdescribe"):
		m.Effect = lang.Skips
	}
	return m
}
