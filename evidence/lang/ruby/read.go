package ruby

import (
	"cmp"
	"strings"

	"gateloop/evidence/lang"
)

// scope says where in a file a node lies.
type scope struct {
	parent   string // class, module or example group
	method   bool
	private  bool // below a bare `private`
	optional bool // under a condition, or where a failed require is rescued
}

type reader struct{ *lang.Builder }

func (r reader) walk(n *lang.Node, s scope) {
	switch {
	case n.IsKind("class", "module"):
		name := n.Get("name")
		d := lang.Def{Name: cmp.Or(name.Get("name"), name).String(), Kind: lang.KindModule}
		if n.IsKind("class") {
			d.Kind, d.Test = lang.KindClass, strings.Contains(n.Get("superclass").String(), "Test")
		}
		r.define(d, n, n.Get("body"), s)
		s.parent, s.private = d.Name, false
		r.Open = true // Any file may add to it.
	case n.IsKind("method", "singleton_method"):
		d := lang.Def{Name: n.Get("name").String(), Kind: lang.KindFunction}
		if s.parent != "" {
			d.Kind, d.Test = lang.KindMethod, strings.HasPrefix(d.Name, "test_")
		}
		r.define(d, n, n.Get("body"), s)
		s.method = true
	case n.IsKind("assignment") && n.Get("left").IsKind("constant"):
		r.define(lang.Def{Name: n.Get("left").Text, Kind: lang.KindVariable}, n, n.Get("right"), s)
	case n.Op == lang.OpIf, n.Op == lang.OpSwitch:
		s.optional = true
	case n.Op == lang.OpTry:
		for _, handler := range n.Kids[1:] {
			s.optional = s.optional || strings.Contains(handler.Get("exceptions").String(), "LoadError")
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
			s.private = kid.Text == "private"
		}
		r.walk(kid, s)
	}
}

func (r reader) define(d lang.Def, n, body *lang.Node, s scope) {
	if r.Bound[d.Name] = true; s.method || d.Name == "" {
		return
	}
	r.Offered[d.Name] = true
	d.Parent, d.Exported = s.parent, !s.private || d.Kind != lang.KindMethod
	r.Define(d, n, body)
}

func (r reader) call(n *lang.Node, s scope) scope {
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
			imp.Optional = s.optional
			r.Imports = append(r.Imports, imp)
		}
	case receiver == "" && strings.HasPrefix(method.Text, "attr_"):
		for _, name := range arguments {
			if name.IsKind("simple_symbol") {
				r.define(lang.Def{Name: name.Text[1:], Kind: lang.KindField}, n, nil, s)
			}
		}
	case n.Get("block") != nil && !s.method && (blocks.Suites.Matches(names) || blocks.Tests.Matches(names)):
		title := lang.Signature(lang.StringValue(arguments[0].Text))
		r.Define(lang.Def{Name: title, Parent: s.parent, Kind: lang.KindTest, Test: true}, n, n.Get("block"))
		s.parent = title
	default:
		r.NoteArguments(n, receiver, method.Text, arguments...)
	}
	return s
}
