package rust

import (
	"cmp"
	"slices"
	"strings"

	"gateloop/evidence/lang"
)

// A writtenPath is a path as written. It is made absolute once all the file's bindings are known.
type writtenPath struct {
	segments []string
	imp      lang.Import
	scope    lang.Scope
	local    string // the name that a use declaration binds; "" in an expression
}

type reader struct {
	*lang.Builder
	paths []writtenPath
	items map[string]bool // modules and types
}

func read(b *lang.Builder) {
	r := &reader{Builder: b, items: map[string]bool{}}
	r.block(b.Parse(), lang.Scope{})
	r.settle()
}

// block walks n's children, giving each item the attributes before it.
func (r *reader) block(n *lang.Node, s lang.Scope) {
	from := 0
	for i, kid := range n.Kids {
		if !kid.IsKind("attribute_item") {
			r.walk(kid, n.Kids[from:i], s)
			from = i + 1
		}
	}
}

func (r *reader) walk(n *lang.Node, attributes []*lang.Node, s lang.Scope) {
	switch n.Kind {
	case "inner_attribute_item", "visibility_modifier", "lifetime", "label":
		return
	case "use_declaration":
		imp := r.ImportAt(n, "")
		imp.Forward = s.IsTop()
		r.useTree(n.Get("argument"), nil, imp, s)
		return
	case "extern_crate_declaration":
		name, local := n.Get("name").String(), n.Kid(len(n.Kids)-1).String()
		r.paths = append(r.paths, writtenPath{[]string{name}, r.ImportAt(n, ""), s, local})
		r.Offered[local], r.Imported[local] = true, true
		return
	case "function_item", "function_signature_item":
		kind := lang.KindFunction
		if s.Parent != "" {
			kind = lang.KindMethod
		}
		r.item(n, kind, n.Get("body"), attributes, s)
		s.InFunction = true
	case "struct_item", "enum_item", "union_item", "trait_item":
		exported := r.item(n, lang.KindType, n.Get("body"), attributes, s)
		s.Parent, s.Public = n.Get("name").String(), exported && n.IsKind("enum_item", "trait_item")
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
		s.Parent, _, _ = strings.Cut(strings.TrimLeft(n.Get("type").String(), "&"), "<")
		s.Public = n.Get("trait") != nil
	case "mod_item":
		s.Private = !r.item(n, lang.KindModule, n.Get("body"), attributes, s)
		if n.Get("body") == nil {
			r.module(n, attributes, s)
		}
		s.Modules = append(slices.Clip(s.Modules), n.Get("name").String())
	case "macro_invocation":
		name := n.Get("macro").String()
		r.Open = r.Open || s.IsTop()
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
		if function := n.Get("function"); function.IsKind("scoped_identifier", "field_expression") {
			receiver, method := cmp.Or(function.Get("path"), function.Get("value")), cmp.Or(function.Get("name"), function.Get("field"))
			r.NoteArguments(n, receiver.String(), method.String(), n.Get("arguments").Children()...)
		}
	case "scoped_identifier", "scoped_type_identifier":
		if segments := pathSegments(n); segments != nil {
			r.paths = append(r.paths, writtenPath{segments, r.ImportAt(n, ""), s, ""})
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
func (r *reader) item(n *lang.Node, kind string, body *lang.Node, attributes []*lang.Node, s lang.Scope) bool {
	name := rawName(n.Get("name").String())
	d := lang.Def{Name: name, Parent: s.Parent, Kind: kind}
	d.Exported = !s.Private && (s.Public || n.First("visibility_modifier").String() == "pub")
	if s.Parent == "" || s.InFunction {
		r.Bound[name] = true
		if kind == lang.KindModule || kind == lang.KindType {
			r.items[name] = true
		}
	}
	if s.InFunction {
		return false
	}
	if s.IsTop() {
		r.Offered[name] = true
	} else if s.Parent == "" {
		d.Parent = s.Modules[len(s.Modules)-1]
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

func (r *reader) module(n *lang.Node, attributes []*lang.Node, s lang.Scope) {
	imp := r.ImportAt(n, strings.Join(slices.Concat([]string{"self"}, s.Modules, []string{rawName(n.Get("name").String())}), "::"))
	imp.Mod = true
	for _, item := range attributes {
		attribute := item.First("attribute")
		if file, ok := lang.Literal(attribute.Get("value")); ok && attribute.Kid(0).String() == "path" {
			imp.Path, imp.Optional = file, len(s.Modules) > 0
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

func (r *reader) useTree(n *lang.Node, prefix []string, imp lang.Import, s lang.Scope) {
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
	local = cmp.Or(local, segments[len(segments)-1])
	if local != "*" {
		if r.Imported[local] = true; s.IsTop() {
			r.Offered[local] = true
		}
	}
	imp.Line, imp.End = r.Lines(n)
	r.paths = append(r.paths, writtenPath{segments, imp, s, local})
}

// settle turns the paths into Imports and Uses that start with crate, self, super or a crate's name.
func (r *reader) settle() {
	uses := map[string][]writtenPath{}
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
func (r *reader) absolute(p writtenPath, uses map[string][]writtenPath, depth int) []string {
	first, modules, rest := p.segments[0], p.scope.Modules, p.segments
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
	case len(bindings) > 0 && len(bindings) < 50 && !slices.ContainsFunc(bindings, func(b writtenPath) bool { return b.segments[0] == first }):
		if head := r.absolute(bindings[0], uses, depth+1); head != nil && len(bindings) == 1 {
			return slices.Concat(head, p.segments[1:])
		}
		return nil
	case lang.IsCapitalized(first): // A type from the prelude or a glob.
		return nil
	}
	return p.segments
}
