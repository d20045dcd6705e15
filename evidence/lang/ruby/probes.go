package ruby

import (
	_ "embed"
	"strings"

	"gateloop/evidence/lang"
	"gateloop/internal/text"
)

//go:embed runtime/probe.rb
var probeRuntime string

var probes = lang.Probes{
	// The runtime is loaded on the line of the first statement, so that the magic comments stay first.
	Install: func(_ string, root *lang.Node) ([]lang.Span, map[string]string) {
		quoted := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "#", `\#`, "\n", `\n`).Replace(probeRuntime)
		return []lang.Span{lang.Insert(root.Kid(0).Start, `$PREFIX ||= ::Object.new.instance_eval("`+quoted+`").start(FOLDER); `)}, nil
	},
	Call: func(*lang.Node) string { return "$PREFIX.probe(NUMBER)" },
	Mark: func(first *lang.Node) string { return before(first, "PROBE") },
	Enter: func(function, first *lang.Node) (string, []lang.Span) {
		if function.IsKind("block", "do_block") {
			return before(first, "next if PROBE"), nil
		}
		return before(first, "return if PROBE"), nil
	},
	Condition: func(condition *lang.Node) string {
		if condition.IsKind("range") { // a flip-flop
			return ""
		}
		return " ((CODE) && !PROBE || PROBE1)"
	},
	Result: func(function, value *lang.Node) string {
		switch {
		case function.Get("name").String() == "initialize":
			return ""
		case value.IsKind("argument_list") && (len(value.Kids) > 1 || value.Kid(0).IsKind("splat_argument", "pair")):
			return " $PREFIX.result(NUMBER, [CODE])"
		}
		return " $PREFIX.result(NUMBER, (CODE))"
	},
	Remove: func(_, action *lang.Node) string {
		if action.IsKind("assignment") && action.Get("left").IsKind("identifier", "left_assignment_list") {
			return ""
		}
		return "(CODE unless PROBE)"
	},
	Calls: "call identifier binary yield super", Assignments: "assignment operator_assignment",
	Inert: "heredoc_body empty_statement", Logs: "warn kernel.warn", Raises: "raise fail abort exit", Hashes: "hash",
	Unfinished: "raise fail", IsEntryPoint: lang.IsMain,
	IsAbstract: func(_ string, function *lang.Node) bool { // left to the class that includes the module
		return function.IsKind("method") && function.Within(lang.OpClass).IsKind("module")
	},
	MayBeEmpty: func(function *lang.Node) bool { return function.Within(lang.OpClass).Get("superclass") != nil },
	Crashed: func(message string) bool {
		return !text.ContainsOneOf(strings.ToLower(message), "expected", "expectation", "minitest::assertion")
	},
}

func before(first *lang.Node, statement string) string {
	if first.Parent.Op == lang.OpBlock {
		return statement + "; CODE"
	}
	return "(" + statement + "; CODE)"
}
