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
	Call:    func(*lang.Node) string { return "_PREFIX['probe'](NUMBER)" },
	Mark:    func(first *lang.Node) string { return before(first, "PROBE", "PROBE or (CODE)") },
	Enter: func(_, first *lang.Node) (string, []lang.Span) {
		if _, startsLine := indentOf(first); !startsLine && first.Parent.Op == lang.OpBlock {
			return "", nil
		}
		return before(first, "if PROBE: return", "None if PROBE else (CODE)"), nil
	},
	Condition: func(*lang.Node) string { return "((CODE) and not PROBE or PROBE1)" },
	Result:    func(_, _ *lang.Node) string { return " _PREFIX['result'](NUMBER, (CODE))" },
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
	Inert: "string concatenated_string ellipsis global_statement nonlocal_statement",
	Logs:  "traceback.print*", Raises: "assert sys.exit exit pass", // pass gives no more to hold
	Hashes: "__hash__",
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

// installProbes runs the runtime in a dictionary of its own, after the docstring and the imports that must come first.
func installProbes(_ string, root *lang.Node) ([]lang.Span, map[string]string) {
	at := 0
	for _, statement := range root.Kids {
		if at = statement.Start; !statement.IsKind("future_import_statement") && !statement.Kid(0).IsKind("string") {
			break
		}
	}
	return []lang.Span{lang.Insert(at, "_PREFIX = {}; exec("+strconv.Quote(probeRuntime)+", _PREFIX, _PREFIX); _PREFIX['start'](FOLDER)\n")}, nil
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
