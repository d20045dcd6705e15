package syntax

import (
	"slices"
	"strings"
)

// pythonScope says where in a file a node lies.
type pythonScope struct {
	class              string
	private, function  bool
	optional, typeOnly bool
}

func (s pythonScope) top() bool { return s.class == "" && !s.function }

type pythonReader struct{ *builder }

func readPython(b *builder, root *node) {
	pythonReader{b}.walk(root, pythonScope{})
	b.Open = b.Open || b.names["__getattr__"] || b.names["__path__"]
}

func (r pythonReader) bind(target *node, s pythonScope) {
	if s.top() {
		r.bindAll(target, r.names)
	} else {
		r.bindAll(target, nil)
	}
}

func (r pythonReader) walk(n *node, s pythonScope) {
	switch n.kind {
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
		r.bind(n.first("identifier", "pattern_list", "tuple_pattern", "list_pattern", "type"), s)
	case "named_expression":
		r.bind(n.get("name"), s)
	case "as_pattern_target":
		r.bind(n, s)
	case "parameters", "lambda_parameters", "case_pattern":
		r.bindAll(n, nil)
		if n.kind == "case_pattern" {
			return
		}
	case "global_statement":
		r.bindAll(n, r.names)
	case "try_statement":
		if body := n.get("body"); body != nil && slices.ContainsFunc(n.kids, catchesImportError) {
			s.optional = true // The handlers and the else clause are alternatives too.
		}
	case "with_statement":
		clause := n.first("with_clause").String()
		s.optional = s.optional || (strings.Contains(clause, "suppress(") || strings.Contains(clause, "aises") || strings.Contains(clause, "warns")) && namesImportError(clause)
	case "if_statement":
		condition := n.get("condition").String()
		s.typeOnly = s.typeOnly || strings.HasSuffix(condition, "TYPE_CHECKING")
		s.optional = s.optional || testsPlatform(condition)
	case "call":
		r.call(n, &s)
	case "subscript":
		r.Open = r.Open || n.get("value").String() == "sys.modules" && (n.field == "left" || strings.Contains(n.text, "__name__"))
		if n.field != "left" {
			r.noteArguments(n, n.get("value").String(), "[]", n.get("subscript"))
		}
	case "attribute":
		if object, name := n.get("object"), n.get("attribute"); object != nil && name != nil {
			if n.field != "left" {
				r.selects(object.text, name.text, name.start, s.optional)
				r.noteCall(call{receiver: object.text, method: ".", words: []string{name.text}, offset: n.start})
			} else { // The file adds the attribute, so its other uses are sound.
				r.selects(object.text, name.text, name.start, true)
			}
		}
	case "identifier":
		if n.field != "attribute" && n.field != "name" {
			r.use(n.text, n.start)
		}
	}
	for _, kid := range n.kids {
		r.walk(kid, s)
	}
}

func catchesImportError(clause *node) bool {
	if !clause.is("except_clause", "except_group_clause") {
		return false
	}
	caught := clause.at(1)
	return caught.is("block") || namesImportError(caught.String())
}

func namesImportError(s string) bool {
	return slices.ContainsFunc(strings.FieldsFunc(s, func(r rune) bool { return strings.ContainsRune("(), .\n", r) }), func(word string) bool {
		return slices.Contains([]string{"ImportError", "ModuleNotFoundError", "AttributeError", "Exception", "BaseException"}, word)
	})
}

// testsPlatform reports whether a condition asks about the interpreter, the system or what is installed.
func testsPlatform(condition string) bool {
	condition = strings.ToLower(condition[:min(len(condition), 300)])
	return slices.ContainsFunc([]string{"version", "platform", "os.name", "find_spec", "hasattr(", "available", "installed", "has_", "have_", "py2", "py3", "windows"},
		func(word string) bool { return strings.Contains(condition, word) })
}

func isPublic(name string) bool {
	return !strings.HasPrefix(name, "_") || strings.HasPrefix(name, "__") && strings.HasSuffix(name, "__")
}

func (r pythonReader) definition(n *node, s pythonScope) pythonScope {
	name := n.get("name").String()
	r.bind(n.get("name"), s)
	r.bindAll(n.get("type_parameters"), nil)
	d := Def{Name: name, Parent: s.class, Kind: KindFunction, Exported: !s.private && isPublic(name), Test: strings.HasPrefix(name, "test")}
	if n.kind == "class_definition" {
		d.Kind, d.Test = KindClass, strings.HasPrefix(name, "Test") || strings.Contains(n.get("superclasses").String(), "TestCase")
	} else if s.class != "" {
		d.Kind = KindMethod
	}
	if !s.function {
		if def := r.define(d, n, n.get("body")); n.parent.is("decorated_definition") {
			def.Start = r.line(n.parent.start)
		}
	}
	if d.Kind == KindClass {
		s.class, s.private = name, !d.Exported
	} else {
		s.function = true
	}
	return s
}

func (r pythonReader) assignment(n *node, s pythonScope) {
	left := n.get("left")
	r.bind(left, s)
	if left.is("identifier") && !s.function {
		d := Def{Name: left.text, Parent: s.class, Kind: KindVariable, Exported: !s.private && !strings.HasPrefix(left.text, "_")}
		if s.class != "" {
			d.Kind = KindField
		}
		r.define(d, n, n.get("right"))
	}
}

func (r pythonReader) call(n *node, s *pythonScope) {
	function, arguments := n.get("function"), n.get("arguments")
	receiver, method := "", function.String()
	if function.is("attribute") {
		receiver, method = function.get("object").String(), function.get("attribute").String()
	}
	first, isLiteral := literal(arguments.at(0))
	switch {
	case receiver == "" && (method == "globals" || s.top() && (method == "exec" || method == "locals" || method == "vars")):
		r.Open = true
	case isLiteral && first != "" && !strings.HasPrefix(first, ".") && (method == "import_module" || method == "__import__" || method == "importorskip"):
		imp := r.importAt(n, first)
		imp.Optional = s.optional || method == "importorskip"
		r.Imports = append(r.Imports, imp)
	default:
		r.noteArguments(n, receiver, method, arguments.children()...)
	}
}

func (r pythonReader) imports(n *node, s pythonScope) {
	from := r.importAt(n, strings.Join(strings.Fields(n.get("module_name").String()), ""))
	from.Optional, from.TypeOnly, from.Forward = s.optional, s.typeOnly, s.top() && from.Path != ""
	for _, kid := range n.kids {
		if kid.is("wildcard_import") {
			from.Names = append(from.Names, "*")
		}
		if kid.field != "name" {
			continue
		}
		name, local := kid.text, kid.text
		if kid.is("aliased_import") {
			name, local = kid.get("name").String(), kid.get("alias").String()
		}
		module := from
		if from.Path == "" {
			module.Path = name
			r.Imports = append(r.Imports, module)
		} else {
			from.Names = append(from.Names, name)
			module.Path = from.Path + "." + name
			if strings.HasSuffix(from.Path, ".") {
				module.Path = from.Path + name
			}
		}
		r.alias(local, module)
		if root, _, _ := strings.Cut(local, "."); s.top() {
			r.names[root] = true
		}
	}
	if from.Path != "" {
		r.Imports = append(r.Imports, from)
	}
}
