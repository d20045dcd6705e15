package ruby

import (
	"strings"

	"gateloop/evidence/lang"
)

var assertions = lang.Assertions{
	IsTest: func(name string, _ []lang.Tokens, _ lang.Tokens) bool { return strings.HasPrefix(name, "test_") },
	Blocks: lang.Blocks{
		Suites: `RSpec.describe.* RSpec.xdescribe.* RSpec.fdescribe.* RSpec.shared_examples.* describe. xdescribe. fdescribe.
			context. xcontext. fcontext. feature. shared_examples. shared_examples_for.`,
		Tests: "it. xit. fit. specify. xspecify. fspecify. example. xexample. fexample. scenario. xscenario. test.",
		Focus: "focus fit fspecify fexample fdescribe fcontext", Skip: "skip pending if unless", NamesAreTitles: true,
	},
	Mark: func(call lang.Tokens) (m lang.Mark) {
		if call.Chain().Has("xit xspecify xexample xscenario xdescribe xcontext") {
			m.Effect = lang.Skips
		}
		return m
	},
	LaterHidesEarlier: true,

	Calls: "*.refute*", Subjects: ".expect .is_expected ._ .value", Should: "should should_not", Verbs: "to not_to to_not should should_not",
	Negations: "refute* wont*",
	Matchers: map[lang.Demand]lang.WordSet{
		lang.DemandTrue: "tobetruthy", lang.DemandFalse: "refute tobefalsey tobefalsy",
		lang.DemandNoError: "nottoraiseerror tonotraiseerror nothingraised", lang.DemandThrow: "*raise*", lang.DemandNear: "*within*",
		lang.DemandType: "*bea *bean *kindof *respondto", lang.DemandNull: "*nil",
		lang.DemandPart: "*match *empty *between operator predicate *havekey *cover", lang.DemandEqual: "*eq *eql *be *matcharray",
	},
	TypeTests: "is_a? kind_of? instance_of? respond_to?",

	Throws: "raise", Fails: lang.Calling(".flunk .fail"), Exits: ".exit .exit! Kernel.exit* Process.exit*",
	Skips: ".skip .pending .omit", SkipErrors: "Skip", Platform: "*ruby_engine* *jruby* *host_os*",
	CatchAll: "Exception Assertion ExpectationNotMetError", AnyError: "Exception StandardError", Reporters: "flunk",
	Detached: "Thread", Mocks: "receive* double *_double",
	Runners: `\brspec\b|\b(?:rake|rails) +(?:test|spec)\b`, ForcedPass: `failure[-_]exit[-_]code[ =]+0`, ForcedPassHint: "failure_exit_code",

	In: "in", Iterators: "each each_pair each_with_index", Cuts: "first take drop select reject", Prints: "puts p pp print warn",
	Loaders: "require require_relative",
}
