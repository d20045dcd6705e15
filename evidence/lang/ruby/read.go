package ruby

import (
	"cmp"
	"strings"

	"gateloop/evidence/lang"
)

type reader struct{ *lang.Builder }

func (r reader) walk(n *lang.Node, s lang.Scope) {
	switch {
	case n.IsKind("class", "module"):
		name := n.Get("name")
		d := lang.Def{Name: cmp.Or(name.Get("name"), name).String(), Kind: lang.KindModule}
		if n.IsKind("class") {
			d.Kind, d.Test = lang.KindClass, strings.Contains(n.Get("superclass").String(), "Test")
		}
		r.define(d, n, n.Get("body"), s)
		s.Parent, s.Private = d.Name, false
		r.Open = true // Any file may add to it.
	case n.IsKind("method", "singleton_method"):
		d := lang.Def{Name: n.Get("name").String(), Kind: lang.KindFunction}
		if s.Parent != "" {
			d.Kind, d.Test = lang.KindMethod, strings.HasPrefix(d.Name, "test_")
		}
		r.define(d, n, n.Get("body"), s)
		s.InFunction = true
	case n.IsKind("assignment") && n.Get("left").IsKind("constant"):
		r.define(lang.Def{Name: n.Get("left").Text, Kind: lang.KindVariable}, n, n.Get("right"), s)
	case n.Op == lang.OpIf, n.Op == lang.OpSwitch:
		s.Optional = true
	case n.Op == lang.OpTry:
		for _, handler := range n.Kids[1:] {
			s.Optional = s.Optional || strings.Contains(handler.Get("exceptions").String(), "LoadError")
		}
	case n.IsKind("call"):
		s = r.call(n, s)
	case n.IsKind("element_reference") && (n.Field != "left" || n.Parent.IsKind("binary")):
		r.NoteArguments(n, n.Get("object").String(), "[]", n.Kid(1))
	case n.IsKind("constant") && n.Parent.IsKind("scope_resolution") && n.Field == "name":
		r.Selects("", n.Text, n.Start, false)
	case n.IsKind("constant"):
		r.NoteUse(n.Text, n.Start)
	}
	for _, kid := range n.Kids {
		if kid.IsKind("identifier") && n.Op == lang.OpBlock && (kid.Text == "private" || kid.Text == "public") {
			s.Private = kid.Text == "private"
		}
		r.walk(kid, s)
	}
}

func (r reader) define(d lang.Def, n, body *lang.Node, s lang.Scope) {
	if r.Bound[d.Name] = true; s.InFunction || d.Name == "" {
		return
	}
	r.Offered[d.Name] = true
	d.Parent, d.Exported = s.Parent, !s.Private || d.Kind != lang.KindMethod
	r.Define(d, n, body)
}

func (r reader) call(n *lang.Node, s lang.Scope) lang.Scope {
	receiver, method, arguments := n.Get("receiver").String(), n.Get("method"), n.Get("arguments").Children()
	if method == nil {
		return s
	}
	r.Selects("", method.Text, method.Start, false)
	names := strings.TrimPrefix(receiver[:min(len(receiver), len("RSpec."))]+"."+method.Text+".", ".")
	switch blocks := assertions.Blocks; {
	case len(arguments) == 0:
	case receiver == "" && lang.WordSet("require require_relative autoload").Has(method.Text):
		if path, ok := lang.Literal(arguments[len(arguments)-1]); ok && path != "" {
			if method.Text == "require_relative" && !strings.HasPrefix(path, "./") && !strings.HasPrefix(path, "../") {
				path = "./" + path
			}
			imp := r.ImportAt(n, path)
			imp.Optional = s.Optional
			r.Imports = append(r.Imports, imp)
		}
	case receiver == "" && strings.HasPrefix(method.Text, "attr_"):
		for _, name := range arguments {
			if name.IsKind("simple_symbol") {
				r.define(lang.Def{Name: name.Text[1:], Kind: lang.KindField}, n, nil, s)
			}
		}
	case n.Get("block") != nil && !s.InFunction && (blocks.Suites.Matches(names) || blocks.Tests.Matches(names)):
		title := lang.Signature(lang.StringValue(arguments[0].Text))
		r.Define(lang.Def{Name: title, Parent: s.Parent, Kind: lang.KindTest, Test: true}, n, n.Get("block"))
		s.Parent = title
	default:
		r.NoteArguments(n, receiver, method.Text, arguments...)
	}
	return s
}
