package javascript

import (
	"cmp"
	_ "embed"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"gateloop/evidence/lang"
)

//go:embed runtime/probe.js
var probeRuntime string

var probes = lang.Probes{
	Install: installProbes,
	Call:    func(*lang.Node) string { return "PREFIX().probe(NUMBER)" },
	Mark:    func(first *lang.Node) string { return before(first, "PROBE;", "(PROBE, CODE)") },
	Enter: func(_, first *lang.Node) (string, []lang.Span) {
		return before(first, "if (PROBE) return PREFIXEmpty();", "(PROBE ? PREFIXEmpty() : CODE)"), nil
	},
	Condition: func(*lang.Node) string { return "((CODE) && !PROBE || PROBE1)" },
	Result:    func(_, _ *lang.Node) string { return " PREFIXResult(NUMBER, (CODE))" },
	Remove: func(_, action *lang.Node) string {
		if action.Get("function").IsKind("super") {
			return ""
		}
		return "{ if (!PROBE) { CODE } }"
	},
	Wrappers: "expression_statement await_expression", Calls: "call_expression yield_expression",
	Assignments: "assignment_expression augmented_assignment_expression update_expression",
	Inert:       "string empty_statement", Logs: "debug console.*", Raises: "reject promise.reject process.exit assert assert.* invariant",
	Groups: "await_expression do_statement", PassesError: passesError, MayBeEmpty: mayBeEmpty, IsEntryPoint: lang.IsMain,
	IsAbstract: func(_ string, function *lang.Node) bool {
		return function.Get("name").String() == "constructor" || function.Parent.Parent.IsKind("abstract_class_declaration")
	},
	Crashed: func(message string) bool { return !failedAssertion().MatchString(message) },
}

var failedAssertion = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`AssertionError|ERR_ASSERTION|\bexpect\(.*\)\.|\bassert[.\w]*\((?:received|function)|Snapshot|` +
		`Expected values|^(?:Error: )?(?:expected|promise resolved)`)
})

// passesError reports whether a return hands an error to a callback, which is an argument of a function around it, or to any function from a handler.
func passesError(_, statement *lang.Node) bool {
	call := statement.Kid(1)
	first := call.Get("arguments").Kid(0)
	if !first.IsKind("identifier", "new_expression") || !lang.NamesError(cmp.Or(first.Get("constructor"), first).Text) {
		return false
	}
	isCallee := func(t lang.Token) bool { return t.Is(call.Tokens[0].Text) }
	for n := statement; n != nil; n = n.Parent {
		if n.Op == lang.OpCatch || slices.ContainsFunc(n.TokensOf("parameters"), isCallee) || slices.ContainsFunc(n.TokensOf("parameter"), isCallee) {
			return true
		}
	}
	return false
}

// mayBeEmpty holds for the methods of a class that extends or implements, for what is handed to a call, and for a value such as `() => {}`.
func mayBeEmpty(function *lang.Node) bool {
	isNoOp := function.Get("name") == nil && function.Get("parameter") == nil && len(function.Get("parameters").Children()) == 0
	isHandedOn := function.Within(lang.OpCall) != nil && function.Within(lang.OpFunc) == nil
	return isNoOp || isHandedOn || function.Within(lang.OpClass).First("class_heritage") != nil
}

// installProbes declares functions at the end. They are hoisted, so they work in any kind of module, and in a cycle of imports.
// The runtime is a string, which no compiler rewrites. The types keep what other files infer from this one.
func installProbes(name string, root *lang.Node) ([]lang.Span, map[string]string) {
	result, empty := "(n, value)", "()"
	if slices.Contains([]string{".ts", ".tsx", ".mts", ".cts"}, path.Ext(name)) {
		result, empty = "<T>(n: number, value: T): T", "(): never"
	}
	start := 0
	if strings.HasPrefix(root.Text, "#!") {
		start = strings.IndexByte(root.Text, '\n') + 1
	}
	load := "globalThis.Function('process', 'folder', " + strconv.Quote(probeRuntime) + ")(globalThis.process, FOLDER)"
	return []lang.Span{
		lang.Insert(start, "// @ts-nocheck\n/* eslint-disable */ "),
		lang.Insert(root.End(), "\n;function PREFIX() { return PREFIX.runtime || (PREFIX.runtime = "+load+"); }"+
			"\nfunction PREFIXResult"+result+" { return PREFIX().result(n, value); }\nfunction PREFIXEmpty"+empty+" {}\n"),
	}, nil
}

// before puts a statement before first, or else gives the template for an expression.
func before(first *lang.Node, statement, expression string) string {
	switch {
	case first.Parent.IsKind("statement_block", "switch_case", "switch_default"):
		return statement + " CODE"
	case first.Parent.IsKind("arrow_function", "ternary_expression"):
		return expression
	}
	return "{ " + statement + " CODE }"
}
