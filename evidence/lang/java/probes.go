package java

import (
	"cmp"
	_ "embed"
	"strings"

	"gateloop/evidence/lang"
	"gateloop/internal/text"
)

//go:embed runtime/Probe.java.txt
var probeRuntime string

var probes = lang.Probes{
	Install: func(_ string, root *lang.Node) ([]lang.Span, map[string]string) {
		return []lang.Span{lang.Insert(root.End(), "\n"+probeRuntime)}, nil
	},
	Call: func(*lang.Node) string { return "PREFIX.probe(NUMBER)" },
	Mark: markStatements,
	Enter: func(function, _ *lang.Node) (string, []lang.Span) {
		switch returned := returnType(function); returned {
		case "":
			return "", nil
		case "void":
			return "if (PROBE) return; CODE", nil
		default:
			return "if (PROBE) return " + emptyValue(returned) + "; CODE", nil
		}
	},
	Condition: func(condition *lang.Node) string {
		// What a condition binds or assigns would no longer be certain in its branch.
		if condition.Any(func(n *lang.Node) bool { return n.IsKind("assignment_expression") || bindsByPattern(n) }) {
			return ""
		}
		return "((CODE) && !PROBE || PROBE1)"
	},
	Result: func(function, _ *lang.Node) string {
		returned := returnType(function)
		if box, isPrimitive := boxes[returned]; isPrimitive {
			return " PREFIX.<" + box + ">result(NUMBER, (" + returned + ") (CODE), " + emptyValue(returned) + ")"
		} else if returned == "" {
			return ""
		}
		return " PREFIX.<" + returned + ">result(NUMBER, CODE, null)"
	},
	Remove: func(statement, action *lang.Node) string {
		isPlain := action.Get("operator").String() == "="
		mayInitialize := isPlain && (action.Get("left").IsKind("identifier") || isInConstructor(statement))
		if mayInitialize || statement.Parent.IsKind("switch_rule") {
			return ""
		}
		return "{ if (!PROBE) { CODE } }"
	},
	Wrappers: "expression_statement", Calls: "method_invocation", Assignments: "assignment_expression update_expression",
	Inert: "explicit_constructor_invocation", Logs: "*.printstacktrace system.err.*",
	Raises: "assert system.exit *requirenonnull *checkargument *checknotnull *checkstate", Hashes: "hashCode",
	Groups: "cast_expression do_statement",
	IsAbstract: func(_ string, function *lang.Node) bool {
		return function.IsKind("constructor_declaration") || function.Parent.IsKind("interface_body") || hasModifier(function.Parent.Parent, "abstract")
	},
	MayBeEmpty: func(function *lang.Node) bool {
		class := function.Parent.Parent
		return !class.IsKind("class_declaration") || class.Get("superclass") != nil || class.Get("interfaces") != nil
	},
	IsEntryPoint: func(function *lang.Node) bool {
		return function.Get("name").String() == "main" && hasModifier(function, "static")
	},
	Crashed: func(message string) bool {
		return !text.ContainsOneOf(message, "Assertion", "ComparisonFailure", "opentest4j", "expected:", "Wanted ")
	},
}

var boxes = map[string]string{
	"boolean": "Boolean", "byte": "Byte", "char": "Character", "double": "Double", "float": "Float", "int": "Integer", "long": "Long", "short": "Short",
}

func hasModifier(declaration *lang.Node, word string) bool {
	return declaration.First("modifiers").First("'"+word) != nil
}

// returnType is "" for a constructor or a lambda.
func returnType(function *lang.Node) string {
	return strings.Join(strings.Fields(function.Get("type").String()), " ") + function.Get("dimensions").String()
}

func emptyValue(of string) string {
	switch {
	case of == "boolean":
		return "false"
	case boxes[of] != "":
		return "(" + of + ") 0"
	}
	return "null"
}

func bindsByPattern(n *lang.Node) bool {
	return n.IsKind("instanceof_expression") && cmp.Or(n.Get("name"), n.Get("pattern")) != nil
}

func isInConstructor(n *lang.Node) bool {
	for n != nil && !n.IsKind("constructor_body") {
		n = n.Parent
	}
	return n != nil
}

func markStatements(first *lang.Node) string {
	switch parent := first.Parent; {
	case parent.IsKind("block", "constructor_body", "switch_block_statement_group"):
		return "PROBE; CODE"
	case parent.IsKind("lambda_expression", "ternary_expression"):
		return ""
	case parent.IsKind("switch_rule") && first.IsKind("expression_statement") && !parent.Parent.Parent.Parent.Is(lang.OpBlock):
		return "{ PROBE; yield CODE }"
	}
	return "{ PROBE; CODE }"
}
