package rust

import (
	"slices"
	"strings"

	"gateloop/evidence/lang"
)

// rustScope says where in a file a node lies.
type rustScope struct {
	modules  []string // the inline modules around it
	parent   string
	function bool
	public   bool // in a public trait or enum, or in a trait's implementation
	private  bool // in a private inline module
}

func (s rustScope) top() bool { return len(s.modules) == 0 && s.parent == "" && !s.function }

// A rustPath is a path as written. It is made absolute once all the file's bindings are known.
type rustPath struct {
	segments []string
	imp      lang.Import
	scope    rustScope
	local    string // the name that a use declaration binds; "" in an expression
}

type rustReader struct {
	*lang.Builder
	paths []rustPath
	items map[string]bool // modules and types
}

func read(b *lang.Builder, root *lang.Node) {
	r := &rustReader{Builder: b, items: map[string]bool{}}
	r.block(root, rustScope{})
	r.settle()
}

// block walks n's children, giving each item the attributes before it.
func (r *rustReader) block(n *lang.Node, s rustScope) {
	from := 0
	for i, kid := range n.Kids {
		if !kid.IsKind("attribute_item") {
			r.walk(kid, n.Kids[from:i], s)
			from = i + 1
		}
	}
}

func (r *rustReader) walk(n *lang.Node, attributes []*lang.Node, s rustScope) {
	switch n.Kind {
	case "inner_attribute_item", "visibility_modifier", "lifetime", "label":
		return
	case "use_declaration":
		imp := r.ImportAt(n, "")
		imp.Forward = s.top()
		r.useTree(n.Get("argument"), nil, imp, s)
		return
	case "extern_crate_declaration":
		name, local := n.Get("name").String(), n.Kid(len(n.Kids)-1).String()
		r.paths = append(r.paths, rustPath{[]string{name}, r.ImportAt(n, ""), s, local})
		r.Offered[local], r.Imported[local] = true, true
		return
	case "function_item", "function_signature_item":
		kind := lang.KindFunction
		if s.parent != "" {
			kind = lang.KindMethod
		}
		r.item(n, kind, n.Get("body"), attributes, s)
		s.function = true
	case "struct_item", "enum_item", "union_item", "trait_item":
		exported := r.item(n, lang.KindType, n.Get("body"), attributes, s)
		s.parent, s.public = n.Get("name").String(), exported && n.IsKind("enum_item", "trait_item")
	case "type_item":
		r.item(n, lang.KindType, nil, attributes, s)
	case "field_declaration", "enum_variant":
		r.item(n, lang.KindField, nil, attributes, s)
	case "const_item", "static_item":
		r.item(n, lang.KindVariable, n.Get("value"), attributes, s)
	case "macro_definition":
		r.item(n, lang.KindMacro, n.First("macro_rule"), attributes, s)
		return
	case "impl_item":
		s.parent, _, _ = strings.Cut(strings.TrimLeft(n.Get("type").String(), "&"), "<")
		s.public = n.Get("trait") != nil
	case "mod_item":
		s.private = !r.item(n, lang.KindModule, n.Get("body"), attributes, s)
		if n.Get("body") == nil {
			r.module(n, attributes, s)
		}
		s.modules = append(slices.Clip(s.modules), n.Get("name").String())
	case "macro_invocation":
		name := n.Get("macro").String()
		r.Open = r.Open || s.top()
		r.NoteArguments(n, "", name+"!", n.First("token_tree").Kid(0))
		if n.Get("macro").IsKind("identifier") {
			r.block(&lang.Node{Kids: n.Kids[1:]}, s)
			return
		}
	case "token_tree": // What a macro does with its input is unknown, so these are mentions, not uses.
		n.Each(func(token *lang.Node) bool {
			if token.IsKind("identifier") {
				r.Selects("", token.Text, token.Start, false)
			}
			return true
		})
		return
	case "let_declaration", "let_condition", "parameter", "for_expression":
		r.BindAll(n.Get("pattern"), nil)
	case "match_pattern", "closure_parameters":
		r.BindAll(n, nil)
	case "type_parameter", "const_parameter":
		r.BindAll(n.Get("name"), nil)
	case "call_expression":
		if function := n.Get("function"); function.IsKind("scoped_identifier") {
			r.NoteArguments(n, function.Get("path").String(), function.Get("name").String(), n.Get("arguments").Children()...)
		} else if function.IsKind("field_expression") {
			r.NoteArguments(n, function.Get("value").String(), function.Get("field").String(), n.Get("arguments").Children()...)
		}
	case "scoped_identifier", "scoped_type_identifier":
		if segments := pathSegments(n); segments != nil {
			r.paths = append(r.paths, rustPath{segments, r.ImportAt(n, ""), s, ""})
			if lang.IsCapitalized(segments[0]) { // A module or a crate is checked as a path.
				r.NoteUse(segments[0], n.Start)
			}
			r.Selects("", segments[len(segments)-1], n.Start, false)
		} else if path := n.Get("path"); path != nil {
			r.walk(path, nil, s)
		}
		return
	case "field_identifier":
		if n.Field != "name" {
			r.Selects("", n.Text, n.Start, false)
		}
	case "identifier", "type_identifier":
		if n.Field != "name" || n.Parent.IsKind("struct_expression") {
			r.NoteUse(n.Text, n.Start)
		}
	}
	r.block(n, s)
}

// item records a definition, and reports whether it is public.
func (r *rustReader) item(n *lang.Node, kind string, body *lang.Node, attributes []*lang.Node, s rustScope) bool {
	name := rawName(n.Get("name").String())
	d := lang.Def{Name: name, Parent: s.parent, Kind: kind}
	d.Exported = !s.private && (s.public || n.First("visibility_modifier").String() == "pub")
	if s.parent == "" || s.function {
		r.Bound[name] = true
		if kind == lang.KindModule || kind == lang.KindType {
			r.items[name] = true
		}
	}
	if s.function {
		return false
	}
	if s.top() {
		r.Offered[name] = true
	} else if s.parent == "" {
		d.Parent = s.modules[len(s.modules)-1]
	}
	for _, attribute := range attributes {
		path := attribute.First("attribute").Kid(0).String()
		d.Test = d.Test || kind == lang.KindFunction && (strings.HasSuffix(path, "test") || path == "test_case")
		d.Exported = d.Exported || path == "macro_export"
	}
	if def := r.Define(d, n, body); len(attributes) > 0 {
		def.Start = r.Line(attributes[0].Start)
	}
	return d.Exported
}

func (r *rustReader) module(n *lang.Node, attributes []*lang.Node, s rustScope) {
	imp := r.ImportAt(n, strings.Join(slices.Concat([]string{"self"}, s.modules, []string{rawName(n.Get("name").String())}), "::"))
	imp.Mod = true
	for _, item := range attributes {
		attribute := item.First("attribute")
		if file, ok := lang.Literal(attribute.Get("value")); ok && attribute.Kid(0).String() == "path" {
			imp.Path, imp.Optional = file, len(s.modules) > 0
		} else if attribute.Kid(0).String() == "cfg_attr" && strings.Contains(item.Text, "path") {
			imp.Optional = true
		}
	}
	r.Imports = append(r.Imports, imp)
}

func rawName(name string) string { return strings.TrimPrefix(name, "r#") }

// pathSegments splits a plain path. It returns nil for one with generic arguments.
func pathSegments(n *lang.Node) []string {
	switch {
	case n.IsKind("identifier", "type_identifier", "crate", "self", "super"):
		return []string{rawName(n.Text)}
	case !n.IsKind("scoped_identifier", "scoped_type_identifier"):
		return nil
	case n.Get("path") == nil:
		return pathSegments(n.Get("name"))
	}
	if head := pathSegments(n.Get("path")); head != nil {
		return append(head, rawName(n.Get("name").String()))
	}
	return nil
}

func (r *rustReader) useTree(n *lang.Node, prefix []string, imp lang.Import, s rustScope) {
	var segments []string
	local := ""
	switch {
	case n.IsKind("use_list"):
		for _, kid := range n.Kids {
			r.useTree(kid, prefix, imp, s)
		}
		return
	case n.IsKind("scoped_use_list"):
		r.useTree(n.Get("list"), slices.Concat(prefix, pathSegments(n.Get("path"))), imp, s)
		return
	case n.IsKind("use_wildcard"):
		segments = slices.Concat(prefix, pathSegments(n.Kid(0)), []string{"*"})
	case n.IsKind("use_as_clause"):
		segments, local = slices.Concat(prefix, pathSegments(n.Get("path"))), n.Get("alias").String()
	default:
		segments = slices.Concat(prefix, pathSegments(n))
	}
	if last := len(segments) - 1; last > 0 && segments[last] == "self" {
		segments = segments[:last]
	}
	if len(segments) == 0 {
		return
	}
	if local == "" {
		local = segments[len(segments)-1]
	}
	if local != "*" {
		if r.Imported[local] = true; s.top() {
			r.Offered[local] = true
		}
	}
	imp.Line, imp.End = r.Lines(n)
	r.paths = append(r.paths, rustPath{segments, imp, s, local})
}

// settle turns the paths into Imports and Uses that start with crate, self, super or a crate's name.
func (r *rustReader) settle() {
	uses := map[string][]rustPath{}
	for _, p := range r.paths {
		if p.local != "" {
			uses[p.local] = append(uses[p.local], p)
		}
	}
	seen := map[string]bool{}
	for _, p := range r.paths {
		segments := r.absolute(p, uses, 0)
		if len(segments) == 0 {
			r.Open = r.Open || p.local == "*" && p.imp.Forward
			continue
		}
		p.imp.Path = segments[0]
		if last := len(segments) - 1; last > 0 {
			p.imp.Path, p.imp.Names = strings.Join(segments[:last], "::"), segments[last:]
		}
		if key := strings.Join(segments, "::"); p.local != "" {
			r.Imports = append(r.Imports, p.imp)
		} else if !seen[key] {
			seen[key] = true
			r.Uses = append(r.Uses, p.imp)
		}
	}
}

// absolute returns p as seen from the top of the file, or nil where its meaning depends on scopes.
func (r *rustReader) absolute(p rustPath, uses map[string][]rustPath, depth int) []string {
	first, modules, rest := p.segments[0], p.scope.modules, p.segments
	bindings := uses[first]
	switch {
	case first == "" || depth > 4:
		return nil
	case first == "crate":
		return p.segments
	case first == "self" || first == "super":
		if first == "self" {
			rest = rest[1:]
		}
		for len(rest) > 0 && rest[0] == "super" && len(modules) > 0 {
			modules, rest = modules[:len(modules)-1], rest[1:]
		}
		if len(rest) > 0 && rest[0] == "super" {
			return rest
		}
		return slices.Concat([]string{"self"}, modules, rest)
	case r.items[first] && r.Offered[first] && len(modules) == 0 && len(bindings) == 0:
		return append([]string{"self"}, p.segments...)
	case r.items[first]:
		return nil
	case len(bindings) > 0 && len(bindings) < 50 && !slices.ContainsFunc(bindings, func(b rustPath) bool { return b.segments[0] == first }):
		if head := r.absolute(bindings[0], uses, depth+1); head != nil && len(bindings) == 1 {
			return slices.Concat(head, p.segments[1:])
		}
		return nil
	case lang.IsCapitalized(first): // A type from the prelude or a glob.
		return nil
	}
	return p.segments
}
