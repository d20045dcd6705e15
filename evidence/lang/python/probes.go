package python

import (
	_ "embed"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"gateloop/evidence/lang"
	"gateloop/internal/text"
)

//go:embed runtime/probe.py
var probeRuntime string

var probes = lang.Probes{
	Install: installProbes,
	Call:    func(*lang.Node) string { return "_PREFIX.probe(NUMBER)" }, // with no quotes, since it may stand in an f-string
	Mark:    func(first *lang.Node) string { return before(first, "PROBE", "PROBE or (CODE)") },
	Enter: func(_, first *lang.Node) (string, []lang.Span) {
		if _, startsLine := indentOf(first); !startsLine && first.Parent.Op == lang.OpBlock {
			return "", nil
		}
		return before(first, "if PROBE: return", "None if PROBE else (CODE)"), nil
	},
	Condition: func(*lang.Node) string { return "((CODE) and not PROBE or PROBE1)" },
	Result:    func(_, _ *lang.Node) string { return " _PREFIX.result(NUMBER, (CODE))" },
	Remove: func(statement, action *lang.Node) string {
		_, startsLine := indentOf(statement)
		switch {
		case action.IsKind("call", "yield"):
			return "PROBE or (CODE)"
		case !startsLine, action.IsKind("assignment") && !action.Get("left").IsKind("attribute", "subscript"):
			return ""
		}
		return "if not PROBE: CODE"
	},
	Wrappers: "expression_statement await", Calls: "call yield", Assignments: "assignment augmented_assignment",
	Inert: "string concatenated_string ellipsis pass_statement global_statement nonlocal_statement",
	Logs:  "traceback.print* warnings.warn*", Raises: "assert sys.exit exit",
	Groups: "conditional_expression await", Hashes: "__hash__",
	IsAbstract: isAbstract, MayBeEmpty: mayBeEmpty, IsEntryPoint: lang.IsMain,
	PassesError: func(_, statement *lang.Node) bool { // an operator leaves the TypeError to the interpreter
		return statement.Kid(len(statement.Kids)-1).String() == "NotImplemented"
	},
	Arms: func(n *lang.Node) (condition, then, otherwise *lang.Node) {
		if n.Kind != "conditional_expression" {
			return nil, nil, nil
		}
		return n.Kid(2), n.Kid(0), n.Kid(4)
	},
	Crashed: func(message string) bool {
		return !text.ContainsOneOf(message, "AssertionError", "Failed: ", "Expected:\n", "Expected nothing") && !failedAssert().MatchString(message)
	},
}

var failedAssert = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?m)^E +assert `) })

// installProbes runs the runtime in a namespace of its own, after the docstring and the imports that must come first.
func installProbes(_ string, root *lang.Node) ([]lang.Span, map[string]string) {
	at := 0
	for _, statement := range root.Kids {
		if at = statement.Start; !statement.IsKind("future_import_statement") && !statement.Kid(0).IsKind("string") {
			break
		}
	}
	load := "_PREFIX = __import__('types').SimpleNamespace(); exec(" + strconv.Quote(probeRuntime) + ", _PREFIX.__dict__); _PREFIX.start(FOLDER)\n"
	return []lang.Span{lang.Insert(at, load)}, nil
}

// decoratorsOf returns the source of what decorates a function, or "".
func decoratorsOf(function *lang.Node) string {
	if !function.Parent.Is(lang.OpDecorated) {
		return ""
	}
	return function.Parent.Text[:function.Start-function.Parent.Start]
}

func isAbstract(name string, function *lang.Node) bool {
	return strings.HasSuffix(name, ".pyi") || text.ContainsOneOf(decoratorsOf(function), "abstract", "overload", "singledispatch") ||
		text.ContainsOneOf(function.Within(lang.OpClass).Get("superclasses").String(), "Protocol", "ABC")
}

// mayBeEmpty holds for the methods of a derived class, those that the interpreter calls, and what only carries a decorator.
func mayBeEmpty(function *lang.Node) bool {
	decorators := decoratorsOf(function)
	return function.Within(lang.OpClass).Get("superclasses") != nil || strings.HasSuffix(function.Get("name").String(), "__") ||
		decorators != "" && !text.ContainsOneOf(decorators, "staticmethod", "classmethod", "property")
}

// before puts a statement before first, or else gives the template for an expression.
func before(first *lang.Node, statement, expression string) string {
	indent, startsLine := indentOf(first)
	switch {
	case first.Parent.Op != lang.OpBlock:
		return expression
	case startsLine:
		return statement + "\n" + indent + "CODE"
	}
	return statement + "; CODE"
}

func indentOf(n *lang.Node) (indent string, startsLine bool) {
	root := n
	for root.Parent != nil {
		root = root.Parent
	}
	indent = root.Text[strings.LastIndexByte(root.Text[:n.Start], '\n')+1 : n.Start]
	return indent, strings.TrimSpace(indent) == ""
}
