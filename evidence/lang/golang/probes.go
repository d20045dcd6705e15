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
	Install: func(_ string, root *lang.Node) ([]lang.Span, map[string]string) {
		file, _ := parser.ParseFile(token.NewFileSet(), "", root.Text, parser.PackageClauseOnly)
		return nil, map[string]string{"PREFIX.go": "package " + file.Name.Name + "\n" + probeRuntime}
	},
	Call:      func(*lang.Node) string { return "PREFIXProbe(NUMBER)" },
	Mark:      func(*lang.Node) string { return "PROBE; CODE" },
	Enter:     enter,
	Condition: func(*lang.Node) string { return "(CODE) && !PROBE || PROBE1" },
	Result: func(function, _ *lang.Node) string {
		if len(resultFields(function)) == 0 {
			return ""
		}
		return "if PROBE { PREFIXOn = NUMBER } else if PROBE2 { PREFIXOn = -1 }; CODE"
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
	PassesError: passesError,
	Crashed:     func(message string) bool { return text.ContainsOneOf(message, "panic: ", "fatal error: ") },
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

// passesError reports whether a return follows a test for an error, or gives an error that is certainly one.
func passesError(function, statement *lang.Node) bool {
	if branch := statement.Parent.Parent; statement.Parent.Field == "consequence" && testsForError(branch.Get("condition")) {
		return true
	}
	fields, values := resultFields(function), statement.Kids
	if len(fields) == 0 || len(values) == 0 || fields[len(fields)-1].Get("type").String() != "error" {
		return false
	}
	last := values[len(values)-1]
	namesError := slices.ContainsFunc(last.Before(last.Kid(1)), func(t lang.Token) bool { return strings.Contains(strings.ToLower(t.Text), "err") })
	isConditional := statement.Parent != function.Get("body")
	return isConditional && (namesError || len(values) > 1 && last.Text != "nil")
}

func testsForError(condition *lang.Node) bool {
	return condition.Any(func(n *lang.Node) bool {
		return n.Value == "!=" && n.Kid(1).String() == "nil" && strings.Contains(strings.ToLower(n.Kid(0).Text), "err")
	})
}
