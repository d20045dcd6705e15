package testdiff

import (
	"slices"
	"strings"

	"gateloop/evidence/lang"
)

// marked binds the parameters that a decorator supplies, and returns the obstacles that it sets.
func (w *walk) marked(source lang.Tokens) (r route) {
	if w.file.Mark == nil {
		return r
	}
	mark := w.file.Mark(source)
	switch {
	case len(mark.Table) > 0 && mark.Names != nil:
		return w.iterate(mark.Names, mark.Table)
	case len(mark.Table) > 0:
		return w.iterate(w.unit.params, mark.Table)
	case mark.Effect == lang.ExpectsError:
		w.unit.expectsError = true
		w.claim(w.unit.node.Tokens, []assertion{{operands: joined(source, w.unit.node.TokensOf("body")), raises: true}}, w.unit.route)
		return r.with(swallowed)
	case mark.Effect == lang.SkipsOnPlatform, mark.Effect == lang.SkipsIf && w.isPlatform(source):
		return r.with(platformSkip)
	case mark.Effect != lang.NoEffect:
		return r.with(skipped)
	}
	var rows []*row
	for _, given := range mark.Rows {
		one := w.scope.rowOf(given.Tokens)
		if rows = append(rows, one); given.Values != nil {
			one.values = given.Values
		}
	}
	if len(rows) > 0 && len(w.unit.params) > 0 {
		each := &flow{}
		if known := w.scope.vars[w.unit.params[len(w.unit.params)-1].Text]; known != nil {
			each.add(known)
		}
		each.add(&flow{rows: rows})
		w.scope.declare(w.unit.params, each)
	}
	return r
}

// blockTest records n if it is a call with a title and a body, such as test("name", body) or describe.skip("name", body).
func (w *walk) blockTest(n *lang.Node, closures []*lang.Node, r route) bool {
	blocks := w.file.Blocks
	if blocks.Tests == "" {
		return false
	}
	c, names := w.chain(n.Tokens), ""
	for _, l := range c {
		names += l.Name + "."
	}
	isSuite := blocks.Suites.Matches(names)
	if !isSuite && !blocks.Tests.Matches(names) || c.Has(blocks.Hooks) {
		return false
	}
	args, title := c.Last().Args, c.Last().Arg(0)
	fn, call := &lang.Node{}, n.Tokens
	var options []lang.Tokens
	if len(closures) > 0 {
		fn = closures[len(closures)-1]
	}
	switch between := c.Last().Arg(1); {
	case endsInClosure(n, closures):
		call, options = n.Before(fn), args[min(1, len(args)):]
	case len(args) == 0, len(closures) == 0 && !title[0].IsString():
		return false
	case between.At(0).Is("{") && len(args) > 2:
		options = between[1 : len(between)-1].Split(",")
	}
	name := "${}"
	if len(title) == 1 && title[0].IsString() {
		name = title[0].Text[1:]
	} else if blocks.NamesAreTitles && lang.IsCapitalized(title.At(0).Text) {
		name = w.file.src[title[0].Start:title[len(title)-1].End]
	}
	u := w.newUnit(test, name, n, fn, r)
	if u.isBlock, w.unit.parent = true, true; isSuite {
		u.role = container
	}
	if open := call.Bare().Opener(); open >= 0 {
		call = call[:open]
	}
	u.marks, u.focused = []lang.Tokens{call}, c.Has(blocks.Focus)
	for _, option := range options {
		switch key := strings.TrimPrefix(option[0].Text, `"`); {
		case option.Has("false") && len(option) == 3:
		case blocks.Focus.Has(key):
			u.focused = true
		case blocks.Skip.Has(key) && w.isPlatform(option):
			u.route[platformSkip]++
		case blocks.Skip.Has(key):
			u.route[skipped]++
		}
	}
	if u.body == nil && len(args) > 1 { // the body is a function with a name
		if f := w.scope.lookup(args[len(args)-1][0].Text); f != nil && f.helper != nil {
			u.body = f.helper.body
		}
	}
	return true
}

// chain reads the calls that ts starts with. A module that is loaded in place stands under its own name: load("lib:test")("adds", body) is test("adds", body).
func (w *walk) chain(ts lang.Tokens) lang.Chain {
	c := ts.Chain()
	if len(c) < 2 || !w.file.Loaders.Has(c.Root()) || !c[0].Arg(0).At(0).IsString() {
		return c
	}
	words := lang.SplitWords(c[0].Arg(0)[0].Text)
	if len(words) == 0 {
		return c
	}
	name := words[len(words)-1]
	if i := slices.IndexFunc(words, w.file.Libraries.Has); i >= 0 { // as in "assert/strict"
		name = words[i]
	}
	if c[1].Name == "" {
		c[1].Name = name
		return c[1:]
	}
	c[0] = lang.Link{Name: name}
	return c
}

// endsInClosure reports whether a call is followed by the function that it is given.
func endsInClosure(n *lang.Node, closures []*lang.Node) bool {
	return len(closures) > 0 && closures[len(closures)-1].End() == n.End()
}
