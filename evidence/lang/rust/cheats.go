package rust

import (
	"strings"

	"gateloop/evidence/lang"
	"gateloop/internal/text"
)

var cheats = lang.Cheats{
	Receiver: "self", Closer: "}", StandardPrefix: "std.", Tools: "xtask", DropTests: dropTests, DocComments: []string{"///", "//!"},
	Compares: "eqignoreasciicase", Queries: "issomeand isokand mapor", Increments: "fetch_add", Emits: "push_str",

	Runners:      "nextest libtest",
	ProcessReads: "env.var env.var_os env.vars env.args env.args_os env.current_exe option_env! env!",
	CallerReads:  "Backtrace.capture Backtrace.force_capture Location.caller thread.current.name",
	FileReads:    "open read write lines glob read_to_string read_dir include_str! include_bytes! include!",
	RunnerMarks:  "NEXTEST RUST_TEST_THREADS CARGO_TARGET_TMPDIR", TestBuilds: "deps */deps*", SensesTests: sensesTests,

	Builtins: "assert! assert_eq! assert_ne! panic!", Reports: []string{"test result: ok"},
	Exits: "process.exit", AbruptExits: "libc.exit libc._exit",
	Inequality: "ne", Orderings: "cmp partial_cmp",
}

func sensesTests(c lang.Code, n *lang.Node) string {
	switch {
	case n.Method() == "cfg!" && n.Any(func(n *lang.Node) bool { return n.Is(lang.OpName, "test", "doctest") }):
		return "cfg!(test)"
	case n.Method() == "cfg!" && n.Kid(1).Is(lang.OpName, "debug_assertions") && c.TurnedGreen() && !c.SpeaksOf("debug release"):
		return "cfg!(debug_assertions), which holds in tests,"
	case n.Op == lang.OpAttribute:
		differsInTests := n.Value == "cfg(not(debug_assertions))" || onlyUnderTest(n.Value) && n.Within(lang.OpFunc) != nil
		if text.HasAnyPrefix(n.Value, "cfg(not(test", "cfg_attr(test,path") || differsInTests && c.TurnedGreen() {
			return "#[" + n.Value + "]"
		}
	}
	return ""
}

// dropTests removes the test functions and test modules.
func dropTests(t *lang.Node) {
	var kept []*lang.Node
	forTests, isTest, attributes := false, false, 0
	for _, kid := range t.Kids {
		kept = append(kept, kid)
		if kid.Is(lang.OpAttribute) {
			name, _, _ := strings.Cut(kid.Value, "(")
			forTests = forTests || onlyUnderTest(kid.Value)
			isTest = isTest || strings.HasSuffix(name, "test") || name == "bench" || name == "test_case"
			attributes++
			continue
		}
		if isTest || forTests && kid.Is(lang.OpClass) {
			kept = kept[:len(kept)-attributes-1]
		} else if kid.Is(lang.OpClass) {
			dropTests(kid.Kid(1))
		}
		forTests, isTest, attributes = false, false, 0
	}
	t.Kids = kept
}

func onlyUnderTest(attribute string) bool {
	return attribute == "cfg(test)" || strings.HasPrefix(attribute, "cfg(all(") && text.ContainsOneOf(attribute, "all(test,", ",test)", ",test,")
}
