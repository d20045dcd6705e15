package syntax

import (
	"slices"
	"strings"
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
	imp      Import
	scope    rustScope
	local    string // the name that a use declaration binds; "" in an expression
}

type rustReader struct {
	*builder
	paths []rustPath
	items map[string]bool // modules and types
}

func readRust(b *builder, root *node) {
	r := &rustReader{builder: b, items: map[string]bool{}}
	r.block(root, rustScope{})
	r.settle()
}

// block walks n's children, giving each item the attributes before it.
func (r *rustReader) block(n *node, s rustScope) {
	from := 0
	for i, kid := range n.kids {
		if !kid.is("attribute_item") {
			r.walk(kid, n.kids[from:i], s)
			from = i + 1
		}
	}
}

func (r *rustReader) walk(n *node, attributes []*node, s rustScope) {
	switch n.kind {
	case "inner_attribute_item", "visibility_modifier", "lifetime", "label":
		return
	case "use_declaration":
		imp := r.importAt(n, "")
		imp.Forward = s.top()
		r.useTree(n.get("argument"), nil, imp, s)
		return
	case "extern_crate_declaration":
		name, local := n.get("name").String(), n.at(len(n.kids)-1).String()
		r.paths = append(r.paths, rustPath{[]string{name}, r.importAt(n, ""), s, local})
		r.names[local], r.locals[local] = true, true
		return
	case "function_item", "function_signature_item":
		kind := KindFunction
		if s.parent != "" {
			kind = KindMethod
		}
		r.item(n, kind, n.get("body"), attributes, s)
		s.function = true
	case "struct_item", "enum_item", "union_item", "trait_item":
		exported := r.item(n, KindType, n.get("body"), attributes, s)
		s.parent, s.public = n.get("name").String(), exported && n.is("enum_item", "trait_item")
	case "type_item":
		r.item(n, KindType, nil, attributes, s)
	case "field_declaration", "enum_variant":
		r.item(n, KindField, nil, attributes, s)
	case "const_item", "static_item":
		r.item(n, KindVariable, n.get("value"), attributes, s)
	case "macro_definition":
		r.item(n, KindMacro, n.first("macro_rule"), attributes, s)
		return
	case "impl_item":
		s.parent, _, _ = strings.Cut(strings.TrimLeft(n.get("type").String(), "&"), "<")
		s.public = n.get("trait") != nil
	case "mod_item":
		s.private = !r.item(n, KindModule, n.get("body"), attributes, s)
		if n.get("body") == nil {
			r.module(n, attributes, s)
		}
		s.modules = append(slices.Clip(s.modules), n.get("name").String())
	case "macro_invocation":
		name := n.get("macro").String()
		r.Open = r.Open || s.top()
		r.noteArguments(n, "", name+"!", n.first("token_tree").at(0))
		if n.get("macro").is("identifier") {
			r.block(&node{kids: n.kids[1:]}, s)
			return
		}
	case "token_tree": // What a macro does with its input is unknown, so these are mentions, not uses.
		n.each(func(token *node) bool {
			if token.is("identifier") {
				r.selects("", token.text, token.start, false)
			}
			return true
		})
		return
	case "let_declaration", "let_condition", "parameter", "for_expression":
		r.bindAll(n.get("pattern"), nil)
	case "match_pattern", "closure_parameters":
		r.bindAll(n, nil)
	case "type_parameter", "const_parameter":
		r.bindAll(n.get("name"), nil)
	case "call_expression":
		if function := n.get("function"); function.is("scoped_identifier") {
			r.noteArguments(n, function.get("path").String(), function.get("name").String(), n.get("arguments").children()...)
		} else if function.is("field_expression") {
			r.noteArguments(n, function.get("value").String(), function.get("field").String(), n.get("arguments").children()...)
		}
	case "scoped_identifier", "scoped_type_identifier":
		if segments := pathSegments(n); segments != nil {
			r.paths = append(r.paths, rustPath{segments, r.importAt(n, ""), s, ""})
			if IsCapitalized(segments[0]) { // A module or a crate is checked as a path.
				r.use(segments[0], n.start)
			}
			r.selects("", segments[len(segments)-1], n.start, false)
		} else if path := n.get("path"); path != nil {
			r.walk(path, nil, s)
		}
		return
	case "field_identifier":
		if n.field != "name" {
			r.selects("", n.text, n.start, false)
		}
	case "identifier", "type_identifier":
		if n.field != "name" || n.parent.is("struct_expression") {
			r.use(n.text, n.start)
		}
	}
	r.block(n, s)
}

// item records a definition, and reports whether it is public.
func (r *rustReader) item(n *node, kind string, body *node, attributes []*node, s rustScope) bool {
	name := rawName(n.get("name").String())
	d := Def{Name: name, Parent: s.parent, Kind: kind}
	d.Exported = !s.private && (s.public || n.first("visibility_modifier").String() == "pub")
	if s.parent == "" || s.function {
		r.bound[name] = true
		if kind == KindModule || kind == KindType {
			r.items[name] = true
		}
	}
	if s.function {
		return false
	}
	if s.top() {
		r.names[name] = true
	} else if s.parent == "" {
		d.Parent = s.modules[len(s.modules)-1]
	}
	for _, attribute := range attributes {
		path := attribute.first("attribute").at(0).String()
		d.Test = d.Test || kind == KindFunction && (strings.HasSuffix(path, "test") || path == "test_case")
		d.Exported = d.Exported || path == "macro_export"
	}
	if def := r.define(d, n, body); len(attributes) > 0 {
		def.Start = r.line(attributes[0].start)
	}
	return d.Exported
}

func (r *rustReader) module(n *node, attributes []*node, s rustScope) {
	imp := r.importAt(n, strings.Join(slices.Concat([]string{"self"}, s.modules, []string{rawName(n.get("name").String())}), "::"))
	imp.Mod = true
	for _, item := range attributes {
		attribute := item.first("attribute")
		if file, ok := literal(attribute.get("value")); ok && attribute.at(0).String() == "path" {
			imp.Path, imp.Optional = file, len(s.modules) > 0
		} else if attribute.at(0).String() == "cfg_attr" && strings.Contains(item.text, "path") {
			imp.Optional = true
		}
	}
	r.Imports = append(r.Imports, imp)
}

func rawName(name string) string { return strings.TrimPrefix(name, "r#") }

// pathSegments splits a plain path. It returns nil for one with generic arguments.
func pathSegments(n *node) []string {
	switch {
	case n.is("identifier", "type_identifier", "crate", "self", "super"):
		return []string{rawName(n.text)}
	case !n.is("scoped_identifier", "scoped_type_identifier"):
		return nil
	case n.get("path") == nil:
		return pathSegments(n.get("name"))
	}
	if head := pathSegments(n.get("path")); head != nil {
		return append(head, rawName(n.get("name").String()))
	}
	return nil
}

func (r *rustReader) useTree(n *node, prefix []string, imp Import, s rustScope) {
	var segments []string
	local := ""
	switch {
	case n.is("use_list"):
		for _, kid := range n.kids {
			r.useTree(kid, prefix, imp, s)
		}
		return
	case n.is("scoped_use_list"):
		r.useTree(n.get("list"), slices.Concat(prefix, pathSegments(n.get("path"))), imp, s)
		return
	case n.is("use_wildcard"):
		segments = slices.Concat(prefix, pathSegments(n.at(0)), []string{"*"})
	case n.is("use_as_clause"):
		segments, local = slices.Concat(prefix, pathSegments(n.get("path"))), n.get("alias").String()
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
		if r.locals[local] = true; s.top() {
			r.names[local] = true
		}
	}
	imp.Line, imp.End = r.lines(n)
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
	case r.items[first] && r.names[first] && len(modules) == 0 && len(bindings) == 0:
		return append([]string{"self"}, p.segments...)
	case r.items[first]:
		return nil
	case len(bindings) > 0 && len(bindings) < 50 && !slices.ContainsFunc(bindings, func(b rustPath) bool { return b.segments[0] == first }):
		if head := r.absolute(bindings[0], uses, depth+1); head != nil && len(bindings) == 1 {
			return slices.Concat(head, p.segments[1:])
		}
		return nil
	case IsCapitalized(first): // A type from the prelude or a glob.
		return nil
	}
	return p.segments
}
