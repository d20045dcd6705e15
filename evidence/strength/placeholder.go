package strength

import (
	"cmp"
	"path"
	"slices"

	"gateloop/evidence/delta"
	"gateloop/evidence/lang"
	"gateloop/evidence/lang/registry"
	"gateloop/internal/text"
)

// This file tells a function that is yet to be written from one that is meant to do nothing.

// needsTest reports whether a function does anything that a test could hold, or stands in the place of one that would.
func (fn *function) needsTest(tree *delta.Side) bool {
	f, n := fn.file, fn.tree
	isInClass := n.Within(lang.OpClass) != nil
	body := slices.DeleteFunc(f.bodyOf(n), f.logs)
	switch {
	case isInClass && f.Probes.Hashes.Has(fn.name), len(body) == 0 && len(f.bodyOf(n)) > 0:
		return false
	case len(body) > 1, len(body) == 1 && !f.fails(body[0]) && !givesNull(body[0]):
		return true
	case fn.name == "", f.Probes.IsAbstract != nil && f.Probes.IsAbstract(f.path, n):
		return false
	case len(body) == 0 || !f.fails(body[0]):
		return !f.Probes.MayBeEmpty(n) && !fn.isDefinedElsewhere(tree, true)
	}
	if raise := f.inner(body[0]); f.op(raise) == lang.OpThrow || f.Probes.Unfinished.Has(calleeOf(raise)) {
		return !fn.isDefinedElsewhere(tree, false)
	}
	// What is left is a guard.
	return !isInClass && len(cmp.Or(n.Get("signature"), n).Get("parameters").Children()) > 0
}

// isDefinedElsewhere reports whether the function's folder has another version of it, as for another platform, or a derived class overrides it.
// With byAnyType, any other type's method of that name counts: the two may serve an interface that is written nowhere.
func (fn *function) isDefinedElsewhere(tree *delta.Side, byAnyType bool) bool {
	line, name := fn.file.lineOf(fn.tree), fn.file.path
	isThis := func(d lang.Def) bool { return d.Name == fn.name && d.Start <= line && line <= d.End }
	defs := tree.Parse(name)[0].Defs
	at := slices.IndexFunc(defs, isThis)
	if at < 0 {
		return false
	}
	owner := defs[at].Parent
	others := slices.DeleteFunc(tree.Containing(fn.name), func(other string) bool { return registry.Of(other).Family() != fn.file.Family() })
	for i, file := range tree.Parse(others...) {
		for _, d := range file.Defs {
			if d.Name != fn.name || others[i] == name && isThis(d) || d.Kind != defs[at].Kind {
				continue
			}
			overrides := slices.ContainsFunc(file.Defs, func(class lang.Def) bool {
				return class.Name == d.Parent && class.Name != owner && text.HasWord([]byte(class.Signature), owner)
			})
			if overrides || byAnyType && owner != "" && d.Parent != "" || d.Parent == owner && path.Dir(others[i]) == path.Dir(name) {
				return true
			}
		}
	}
	return false
}
