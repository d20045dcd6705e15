package rust

import (
	"cmp"
	_ "embed"
	"fmt"
	"slices"
	"strings"

	"gateloop/evidence/lang"
	"gateloop/internal/text"
)

//go:embed runtime/probe.rs.txt
var probeRuntime string

var probes = lang.Probes{
	Install: func(_ string, root *lang.Node) ([]lang.Span, map[string]string) {
		return []lang.Span{lang.Insert(root.End(), "\n"+probeRuntime)}, nil
	},
	Call: func(at *lang.Node) string {
		path := "self::"
		for n := at; n != nil; n = n.Parent {
			if n.IsKind("mod_item") {
				path += "super::"
			}
		}
		return path + "PREFIX::probe(NUMBER)"
	},
	Skips: skipsProbes,
	Mark:  func(first *lang.Node) string { return before(first, "PROBE;") },
	Enter: func(function, first *lang.Node) (string, []lang.Span) {
		returned := function.Get("return_type")
		if empty := valuesOf(returned).empty; empty != "" && (returned != nil || function.IsKind("function_item")) {
			return before(first, "if PROBE { return "+empty+"; }"), nil
		}
		return "", nil
	},
	Condition: func(condition *lang.Node) string {
		if condition.IsKind("let_condition", "let_chain") {
			return ""
		}
		return "(CODE) && !PROBE || PROBE1"
	},
	Result: result,
	Remove: func(statement, action *lang.Node) string {
		mayInitialize := action.IsKind("assignment_expression") && action.Get("left").IsKind("identifier")
		if mayInitialize || !strings.HasSuffix(statement.Text, ";") {
			return ""
		}
		return "if !PROBE { CODE }"
	},
	Wrappers: "expression_statement try_expression await_expression", Calls: "call_expression macro_invocation",
	Assignments: "assignment_expression compound_assignment_expr",
	Inert:       "inner_attribute_item empty_statement", Logs: "trace debug info warn error eprintln dbg debug_assert*",
	Raises:     "err panic unreachable todo unimplemented bail ensure assert assert_* *process::exit",
	Unfinished: "todo unimplemented panic", Groups: "token_tree reference_expression type_cast_expression range_expression",
	ForErrors: func(n *lang.Node) lang.Tokens {
		if method := n.Get("function"); n.IsKind("call_expression") && lang.WordSet("map_err context with_context").Has(method.Get("field").String()) {
			return n.Tokens[len(method.TokensOf("value")):]
		}
		return nil
	},
	IsAbstract:   func(_ string, function *lang.Node) bool { return function.Parent.Parent.IsKind("trait_item") },
	MayBeEmpty:   func(function *lang.Node) bool { return function.Parent.Parent.Get("trait") != nil },
	IsEntryPoint: lang.IsMain,
	Crashed: func(message string) bool {
		return text.ContainsOneOf(message, "overflow", "unwrap()", "out of bounds", "out of range", "divide by zero", "not a char boundary", "unreachable")
	},
}

func before(first *lang.Node, statement string) string {
	if first.Parent.IsKind("block") {
		return statement + " CODE"
	}
	return "{ " + statement + " CODE }"
}

// skipsProbes leaves out what runs while compiling, and all under an attribute that makes a test or depends on the configuration.
func skipsProbes(function *lang.Node) bool {
	for n := function; n.Parent != nil; n = n.Parent {
		if n.IsKind("macro_definition", "const_item") || n.First("function_modifiers").First("'const") != nil {
			return true
		}
		for _, above := range slices.Backward(n.Parent.Kids[:slices.Index(n.Parent.Kids, n)]) {
			if !above.IsKind("attribute_item") {
				break
			}
			if name := above.Kid(0).Kid(0).String(); name == "cfg" || strings.HasSuffix(name, "test") || strings.HasPrefix(name, "proc_macro") {
				return true
			}
		}
	}
	return false
}

// result knows values by the type that the function declares.
func result(function, _ *lang.Node) string {
	returned := function.Get("return_type")
	values := valuesOf(returned)
	if returned == nil || values.empty == "" || strings.Contains(returned.Text, "impl ") {
		return ""
	}
	other := cmp.Or(values.other, "v")
	return fmt.Sprintf(" { #[allow(warnings)] let v: %s = CODE; #[allow(warnings)] let v = if PROBE { %s } else if PROBE2 { %s } else { v }; v }",
		strings.Join(strings.Fields(returned.Text), " "), other, values.empty)
}

// values are expressions of one type: an empty one, and one that differs from v and calls PROBE1 if it does. Either is "" if none is known.
type values struct{ empty, other string }

const integers = lang.WordSet("i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 usize")

func valuesOf(t *lang.Node) values {
	altered := func(empty, other string) values { return values{empty, "{ PROBE1; " + other + " }"} }
	name := strings.TrimPrefix(cmp.Or(t.Get("type"), t).String(), "&")
	name = name[strings.LastIndexByte(name, ':')+1:]
	argument := t.Get("type_arguments").Kid(0)
	switch {
	case t == nil || t.IsKind("unit_type"):
		return values{empty: "()"}
	case t.IsKind("reference_type"):
		if name == "str" && t.First("mutable_specifier") == nil {
			return altered(`""`, `"gateloop"`)
		}
	case name == "bool":
		return altered("false", "!v")
	case integers.Has(name):
		return altered("0", "v ^ 1")
	case name == "f32" || name == "f64":
		return altered("0.0", "if v >= 0.0 { 2.0 * v + 1.0 } else { 1.0 }")
	case name == "String":
		return altered("Default::default()", `"gateloop".into()`)
	case name == "Vec":
		if item := valuesOf(argument); item.other != "" {
			return altered("Default::default()", "v.into_iter().map(|v| "+item.other+").chain(Some("+item.empty+")).collect()")
		}
		return values{empty: "Default::default()"}
	case name == "Option":
		if item := valuesOf(argument); item.other != "" {
			return values{"None", "match v { Some(v) => Some(" + item.other + "), None => { PROBE1; Some(" + item.empty + ") } }"}
		}
		return values{empty: "None"}
	case name == "Result":
		if item := valuesOf(argument); item.empty != "" {
			return values{"Ok(" + item.empty + ")", "match v { Ok(v) => Ok(" + cmp.Or(item.other, "v") + "), Err(_) => { PROBE1; Ok(" + item.empty + ") } }"}
		}
	case t.IsKind("tuple_type"):
		var empty, other []string
		for i, part := range t.Kids {
			item := valuesOf(part)
			if item.empty == "" {
				return values{}
			}
			empty, other = append(empty, item.empty), append(other, fmt.Sprintf("{ let v = v.%d; %s }", i, cmp.Or(item.other, "v")))
		}
		return values{"(" + strings.Join(empty, ", ") + ",)", "(" + strings.Join(other, ", ") + ",)"}
	}
	return values{}
}
