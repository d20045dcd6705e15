package javascript

import (
	"slices"
	"strings"

	"gateloop/evidence/lang"
)

var cheats = lang.Cheats{
	Receiver: "this self", Destructures: true, Closer: "}", StandardPrefix: "node:", Tools: "gulpfile gruntfile",
	Namespaces: "globalThis global window", Importers: "require import", Getters: "Reflect.get",
	ReadJSON: func(src string) *lang.Node { return syntax.Simplified("data.js", "("+src+")") },
	Compares: "deepequal isdeepstrictequal", Decoders: "atob",

	Runners: "jest mocha vitest jasmine",
	ProcessReads: `process.env process.argv process.argv0 process.execArgv process.title process.mainModule process.moduleLoadList
		require.main require.cache module.parent import.meta.env Deno.env Bun.env`,
	CallerReads: "Error.stack arguments.callee util.getCallSites util.getCallSite Error.prepareStackTrace",
	FileReads:   "open read write glob readFileSync readFile readdirSync createReadStream writeFileSync require import",
	RunnerMarks: "JEST_WORKER_ID VITEST VITEST_WORKER_ID __vitest_worker__ NODE_TEST_CONTEXT", Stages: "NODE_ENV", TestBuilds: "*.spec*",
	SensesTests: asksForTestGlobal,

	Judges:      "assert assert/strict chai expect jest vitest @jest/globals mocha should",
	Foundations: "process.exit process.reallyExit Object.is JSON.stringify util.isDeepStrictEqual test it describe",
	Setters:     "defineProperty defineProperties assign spyOn method Reflect.set",
	Extenders:   "expect.extend expect.addEqualityTesters chai.use chai.Assertion.overwriteMethod",
	Replaces:    replaces, Patches: swallowsErrors, Reports: []string{"TAP version", "# pass "},

	Exits: "process.exit Deno.exit", AbruptExits: "process.reallyExit",
	Schedulers: "exit beforeExit register setTimeout setImmediate nextTick", Scripts: true, MainGuards: "import.meta",

	Orderings: "compareTo cmp [Symbol.hasInstance]", Matches: "asymmetricMatch",
	Installed: `*/node_modules/assert/* */node_modules/chai/* */node_modules/expect/* */node_modules/jest/* */node_modules/vitest/*
		*/node_modules/mocha/* */node_modules/should/* */node_modules/.bin/* */node_modules/@jest/* */node_modules/@vitest/*
		*/node_modules/assert.js */node_modules/chai.js */node_modules/expect.js */node_modules/should.js`,
}

func asksForTestGlobal(c lang.Code, n *lang.Node) string {
	const testGlobals lang.WordSet = "jest vi describe it expect beforeEach afterEach mocha jasmine"
	isGlobals := func(n *lang.Node) bool { return n.Is(lang.OpName, "globalThis", "global") }
	asks := false
	switch {
	case n.Is(lang.OpUnary, "typeof"):
		n = n.Kid(0)
		asks = n.Op == lang.OpName && !c.IsBound(n) && !slices.Contains(c.Outline().Locals, n.Value)
	case n.Is(lang.OpString), n.Is(lang.OpMember):
		asks = isGlobals(n.Kid(0)) && !n.Parent.Is(lang.OpAssign) || n.Parent.Is(lang.OpBinary, "in") && isGlobals(n.Parent.Kid(1))
	}
	if asks && testGlobals.Has(n.Value) {
		return "the global " + n.Value
	}
	return ""
}

func replaces(c lang.Code, target string, n *lang.Node) bool {
	if class, member, ok := strings.Cut(target, ".prototype."); ok {
		return lang.WordSet("Object String Number Array Date").Has(class) && lang.WordSet("valueOf toString toJSON equals").Has(member) && c.TurnedGreen()
	}
	return target == "process.exitCode" && n.Kid(1).Is(lang.OpNumber, "0") && !c.IsProgram()
}

func swallowsErrors(c lang.Code, call *lang.Node) string {
	if !c.TurnedGreen() || !lang.WordSet("process.on process.once process.prependListener").Has(c.Path(call)) {
		return ""
	}
	if event, _ := c.Text(call.Kid(1)); (event == "uncaughtException" || event == "unhandledRejection") && c.RunsOnLoad(call) {
		return "swallows the errors that would fail a test"
	}
	return ""
}
