package python

import (
	"slices"
	"strings"

	"gateloop/evidence/lang"
)

type reader struct{ *lang.Builder }

func read(b *lang.Builder) {
	reader{b}.walk(b.Parse(), lang.Scope{})
	b.Open = b.Open || b.Offered["__getattr__"] || b.Offered["__path__"]
}

func (r reader) bind(target *lang.Node, s lang.Scope) {
	if s.IsTop() {
		r.BindAll(target, r.Offered)
	} else {
		r.BindAll(target, nil)
	}
}

func (r reader) walk(n *lang.Node, s lang.Scope) {
	switch n.Kind {
	case "import_statement", "import_from_statement":
		r.imports(n, s)
		return
	case "future_import_statement":
		return
	case "function_definition", "class_definition":
		s = r.definition(n, s)
	case "assignment":
		r.assignment(n, s)
	case "for_statement", "for_in_clause", "augmented_assignment", "type_alias_statement":
		r.bind(n.First("identifier", "pattern_list", "tuple_pattern", "list_pattern", "type"), s)
	case "named_expression":
		r.bind(n.Get("name"), s)
	case "as_pattern_target":
		r.bind(n, s)
	case "parameters", "lambda_parameters":
		r.BindAll(n, nil)
	case "case_pattern":
		r.BindAll(n, nil)
		return
	case "global_statement":
		r.BindAll(n, r.Offered)
	case "try_statement":
		if body := n.Get("body"); body != nil && slices.ContainsFunc(n.Kids, catchesImportError) {
			s.Optional = true // The handlers and the else clause are alternatives too.
		}
	case "with_statement":
		clause := n.First("with_clause").String()
		s.Optional = s.Optional || lang.WordSet("*suppress(* *aises* *warns*").Matches(clause) && namesImportError(clause)
	case "if_statement":
		condition := n.Get("condition").String()
		s.TypeOnly = s.TypeOnly || strings.HasSuffix(condition, "TYPE_CHECKING")
		s.Optional = s.Optional || testsPlatform(condition)
	case "call":
		r.call(n, s)
	case "subscript":
		r.Open = r.Open || n.Get("value").String() == "sys.modules" && (n.Field == "left" || strings.Contains(n.Text, "__name__"))
		if n.Field != "left" {
			r.NoteArguments(n, n.Get("value").String(), "[]", n.Get("subscript"))
		}
	case "attribute":
		if object, name := n.Get("object"), n.Get("attribute"); object != nil && name != nil {
			isAssigned := n.Field == "left" // The file adds the attribute, so its other uses are sound.
			if r.Selects(object.Text, name.Text, name.Start, s.Optional || isAssigned); !isAssigned {
				r.NoteCall(lang.Call{Receiver: object.Text, Method: ".", Words: []string{name.Text}, Offset: n.Start})
			}
		}
	case "identifier":
		if n.Field != "attribute" && n.Field != "name" {
			r.NoteUse(n.Text, n.Start)
		}
	}
	for _, kid := range n.Kids {
		r.walk(kid, s)
	}
}

func catchesImportError(clause *lang.Node) bool {
	if !clause.IsKind("except_clause", "except_group_clause") {
		return false
	}
	caught := clause.Kid(1)
	return caught.IsKind("block") || namesImportError(caught.String())
}

func namesImportError(s string) bool {
	return slices.ContainsFunc(lang.SplitWords(s), lang.WordSet("ImportError ModuleNotFoundError AttributeError Exception BaseException").Has)
}

// testsPlatform reports whether a condition asks about the interpreter, the system or what is installed.
func testsPlatform(condition string) bool {
	condition = strings.ToLower(condition[:min(len(condition), 300)])
	return lang.WordSet("*version* *platform* *os.name* *find_spec* *hasattr(* *available* *installed* *has_* *have_* *py2* *py3* *windows*").Matches(condition)
}

func isPublic(name string) bool {
	return !strings.HasPrefix(name, "_") || strings.HasPrefix(name, "__") && strings.HasSuffix(name, "__")
}

func (r reader) definition(n *lang.Node, s lang.Scope) lang.Scope {
	name := n.Get("name").String()
	r.bind(n.Get("name"), s)
	r.BindAll(n.Get("type_parameters"), nil)
	d := lang.Def{Name: name, Parent: s.Parent, Kind: lang.KindFunction, Exported: !s.Private && isPublic(name), Test: strings.HasPrefix(name, "test")}
	if n.Kind == "class_definition" {
		d.Kind, d.Test = lang.KindClass, strings.HasPrefix(name, "Test") || strings.Contains(n.Get("superclasses").String(), "TestCase")
	} else if s.Parent != "" {
		d.Kind = lang.KindMethod
	}
	if !s.InFunction {
		if def := r.Define(d, n, n.Get("body")); n.Parent.IsKind("decorated_definition") {
			def.Start = r.Line(n.Parent.Start)
		}
	}
	if d.Kind == lang.KindClass {
		s.Parent, s.Private = name, !d.Exported
	} else {
		s.InFunction = true
	}
	return s
}

func (r reader) assignment(n *lang.Node, s lang.Scope) {
	left := n.Get("left")
	r.bind(left, s)
	if left.IsKind("identifier") && !s.InFunction {
		d := lang.Def{Name: left.Text, Parent: s.Parent, Kind: lang.KindVariable, Exported: !s.Private && !strings.HasPrefix(left.Text, "_")}
		if s.Parent != "" {
			d.Kind = lang.KindField
		}
		r.Define(d, n, n.Get("right"))
	}
}

func (r reader) call(n *lang.Node, s lang.Scope) {
	function, arguments := n.Get("function"), n.Get("arguments")
	receiver, method := "", function.String()
	if function.IsKind("attribute") {
		receiver, method = function.Get("object").String(), function.Get("attribute").String()
	}
	first, isLiteral := lang.Literal(arguments.Kid(0))
	makesGlobals := method == "globals" || s.IsTop() && lang.WordSet("exec locals vars").Has(method)
	isAbsoluteName := isLiteral && first != "" && first[0] != '.'
	switch {
	case receiver == "" && makesGlobals:
		r.Open = true
	case isAbsoluteName && lang.WordSet("import_module __import__ importorskip").Has(method):
		imp := r.ImportAt(n, first)
		imp.Optional = s.Optional || method == "importorskip"
		r.Imports = append(r.Imports, imp)
	default:
		r.NoteArguments(n, receiver, method, arguments.Children()...)
	}
}

func (r reader) imports(n *lang.Node, s lang.Scope) {
	from := r.ImportAt(n, strings.Join(strings.Fields(n.Get("module_name").String()), ""))
	from.Optional, from.TypeOnly, from.Forward = s.Optional, s.TypeOnly, s.IsTop() && from.Path != ""
	for _, kid := range n.Kids {
		if kid.IsKind("wildcard_import") {
			from.Names = append(from.Names, "*")
		}
		if kid.Field != "name" {
			continue
		}
		name, local := kid.Text, kid.Text
		if kid.IsKind("aliased_import") {
			name, local = kid.Get("name").String(), kid.Get("alias").String()
		}
		module := from
		if from.Path == "" {
			module.Path = name
			r.Imports = append(r.Imports, module)
		} else {
			from.Names = append(from.Names, name)
			module.Path = strings.TrimSuffix(from.Path, ".") + "." + name
		}
		r.Alias(local, module)
		if root, _, _ := strings.Cut(local, "."); s.IsTop() {
			r.Offered[root] = true
		}
	}
	if from.Path != "" {
		r.Imports = append(r.Imports, from)
	}
}
