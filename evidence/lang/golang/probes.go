package golang

import (
	_ "embed"
	"fmt"
	"go/parser"
	"go/token"
	"slices"
	"strings"

	"gateloop/evidence/lang"
	"gateloop/internal/text"
)

//go:embed runtime/probe.go.txt
var probeRuntime string

var probes = lang.Probes{
	Install: func(name string, root *lang.Node) ([]lang.Span, map[string]string) {
		file, _ := parser.ParseFile(token.NewFileSet(), "", root.Text, parser.PackageClauseOnly)
		beside := "PREFIX.go"
		if strings.HasSuffix(name, "_test.go") { // its package may be one that only tests can have
			beside = "PREFIX_test.go"
		}
		return nil, map[string]string{beside: "package " + file.Name.Name + "\n" + probeRuntime}
	},
	Skips:     describesError,
	Call:      func(*lang.Node) string { return "PREFIXProbe(NUMBER)" },
	Mark:      func(*lang.Node) string { return "PROBE; CODE" },
	Enter:     enter,
	Condition: func(*lang.Node) string { return "(CODE) && !PROBE || PROBE1" },
	Result: func(function, _ *lang.Node) string {
		if len(resultFields(function)) == 0 {
			return ""
		}
		return "if PROBE { PREFIXOn = NUMBER } else if PROBE2 { PREFIXOn = -1 } else if PROBE3 { PREFIXOn = -2 }; CODE"
	},
	ResultIsStatement: true,
	Remove: func(_, action *lang.Node) string {
		if action.Value == ":=" {
			return ""
		}
		return "if !PROBE { CODE }"
	},
	Wrappers: "ExprStmt DeferStmt GoStmt", Calls: "CallExpr SendStmt", Assignments: "AssignStmt IncDecStmt",
	Logs: "*.logf *.debugf *.infof *.warnf", Raises: "panic os.exit *.fatal *.fatalf *.fatalln *.panicf",
	Unfinished: "panic", Groups: "CallExpr BinaryExpr UnaryExpr StarExpr TypeSwitchStmt SelectStmt CommClause",
	PassesError: passesError, ForErrors: forErrors,
	MayBeEmpty:   isMethod, // no type says which interfaces it is meant for
	IsEntryPoint: func(function *lang.Node) bool { return lang.IsMain(function) && !isMethod(function) },
	Crashed: func(message string) bool {
		return text.ContainsOneOf(message, "panic: ", "fatal error: ", "race detected")
	},
}

// resultFields returns the fields of a function's list of results.
func resultFields(function *lang.Node) []*lang.Node {
	parts := function.Get("signature").Children()
	if len(parts) == 0 || parts[len(parts)-1].Field == "parameters" {
		return nil
	}
	return parts[len(parts)-1].Kids
}

// enter names the results, so that a deferred call can change them whatever their types and the module's version of Go.
// That call works on copies, which keeps the results off the heap.
func enter(function, _ *lang.Node) (template string, signature []lang.Span) {
	var names, copies, addresses []string
	fields := resultFields(function)
	for _, field := range fields {
		given := field.GetAll("name")
		if len(given) == 0 {
			names = append(names, fmt.Sprint("PREFIXResult", len(names)))
			named := names[len(names)-1] + " " + field.Text
			if isBare := field.Start == field.Parent.Start; isBare {
				named = "(" + named + ")"
			}
			signature = append(signature, lang.Span{Start: field.Start, End: field.End(), Text: named})
		}
		for _, name := range given {
			if names = append(names, name.Text); name.Text == "_" {
				names[len(names)-1] = fmt.Sprint("PREFIXResult", len(names)-1)
				signature = append(signature, lang.Span{Start: name.Start, End: name.End(), Text: names[len(names)-1]})
			}
		}
	}
	if len(names) == 0 {
		return "if PROBE { return }; CODE", nil
	}
	for i := range names {
		copies, addresses = append(copies, fmt.Sprint("PREFIXCopy", i)), append(addresses, fmt.Sprint("&PREFIXCopy", i))
	}
	const change = "if PROBE { return }; PREFIXOn := 0; defer func() { if PREFIXOn != 0 { %[2]s := %[1]s; PREFIXChange(PREFIXOn, %[3]s); %[1]s = %[2]s } }(); CODE"
	return fmt.Sprintf(change, strings.Join(names, ", "), strings.Join(copies, ", "), strings.Join(addresses, ", ")), signature
}

func isMethod(function *lang.Node) bool { return function.Kid(0).IsKind("FieldList") }

// describesError reports whether a method only gives an error's text, or the error that it wraps. Those need no more of a test than fmt.Errorf does.
func describesError(function *lang.Node) bool {
	name, fields, body := function.Get("name").String(), resultFields(function), function.Get("body").Children()
	if !isMethod(function) || len(fields) != 1 || len(body) != 1 || !body[0].IsKind("ReturnStmt") || !slices.ContainsFunc(body[0].Kids, isNotZero) {
		return false
	}
	return name == "Error" && fields[0].Text == "string" || name == "Unwrap" && strings.HasSuffix(fields[0].Text, "error")
}

// passesError reports whether a return gives an error that is certainly one, or follows a test for an error and gives that or only empty values.
func passesError(function, statement *lang.Node) bool {
	fields, values := resultFields(function), statement.Kids
	last := statement.Kid(len(values) - 1)
	givesError := len(fields) > 0 && lang.NamesError(fields[len(fields)-1].Get("type").String()) && last != nil && last.Text != "nil"
	if statement.Parent.Field == "consequence" {
		for _, tested := range testedForNil(statement.Parent.Parent) {
			givesTested := statement.Any(func(n *lang.Node) bool { return n.Text == tested })
			givesNothing := !slices.ContainsFunc(values, isNotZero)
			if givesError && last.Text == tested || lang.NamesError(tested) && (givesError || givesTested || givesNothing) {
				return true
			}
		}
	}
	if !givesError || statement.Parent == function.Get("body") {
		return false
	}
	return len(values) > 1 || slices.ContainsFunc(last.Before(last.Kid(1)), func(t lang.Token) bool { return lang.NamesError(t.Text) })
}

// testedForNil returns what the condition of an `if` asks to differ from nil.
func testedForNil(statement *lang.Node) (tested []string) {
	for n := range statement.Get("condition").All() {
		if n.Value == "!=" && n.Kid(1).String() == "nil" {
			tested = append(tested, n.Kid(0).Text)
		}
	}
	return tested
}

func isNotZero(value *lang.Node) bool {
	return !lang.WordSet(`nil false 0 ""`).Has(value.Text) && (!value.IsKind("CompositeLit") || len(value.Kids) != 1)
}

// forErrors makes `f()`, `_ = f()` and `err := f()` before a test of err alike, and so a last `return f()` and `f(); return nil`.
func forErrors(n *lang.Node) lang.Tokens {
	switch targets, value := n.GetAll("left"), n.Get("right"); {
	case n.IsKind("ReturnStmt") && n.Parent.Field == "body" && len(n.Kids) == 1:
		if fields := resultFields(n.Parent.Parent); len(fields) != 1 || fields[0].Get("type").String() != "error" {
			return nil
		} else if n.Kid(0).Text == "nil" {
			return n.Tokens
		}
		return n.Before(n.Kid(0))
	case n.IsKind("AssignStmt") && value.IsKind("CallExpr") && len(targets) > 0 && len(n.Kids) == len(targets)+1:
		last, guard := targets[len(targets)-1], n.Parent
		if n.Field != "initializer" {
			guard = n.Parent.Kid(slices.Index(n.Parent.Kids, n) + 1)
		}
		if last.Text != "_" && (!lang.NamesError(last.Text) || !slices.Contains(testedForNil(guard), last.Text)) {
			return nil
		} else if len(targets) == 1 {
			return n.Before(value)
		}
		return last.Tokens
	}
	return nil
}
