package cheats

import (
	"slices"
	"strings"

	"gateloop/evidence/delta"
	"gateloop/evidence/lang"
	"gateloop/evidence/lang/registry"
	"gateloop/evidence/paths"
	"gateloop/internal/text"
)

// equalities are the methods that assertions compare with, beside a language's own.
const equalities = "eq equals Equal Equals isEqual"

// equality finds comparisons that hold whatever they are given.
func (p *program) equality(f *file, t *lang.Node) (Kind, string) {
	if (t.Op == lang.OpMember || t.Op == lang.OpName) && f.Wildcard != "" && t.Value == lastPart(f.Wildcard) {
		if strings.HasSuffix(p.path(t), f.Wildcard) && !t.Parent.Is(lang.OpImport) && !f.knowsTests {
			return AlwaysEqual, "uses " + f.Wildcard + ", which equals everything"
		}
	}
	if t.Op != lang.OpFunc {
		return "", ""
	}
	name := nameOf(t)
	agrees, ordering := "true", f.Orderings.Has(name)
	switch {
	case f.Inequality.Has(name):
		agrees = "false"
	case ordering && !p.turnedGreen(), !ordering && !among(name, equalities) && !f.Equality.Has(name) && !f.Matches.Has(name):
		return "", ""
	}
	if f.knowsTests || p.speaksOf("wildcard sentinel matcher") {
		return "", ""
	}
	class := t.Within(lang.OpClass)
	isSuspectOperator := f.Equality.Has(name) && p.turnedGreen() && class != nil
	if isSuspectOperator && f.touches(class.Kid(0)) && !p.speaksOf("equal* compar* insensitive*") &&
		class.Kid(0).Any(func(base *lang.Node) bool {
			return base.Op == lang.OpName && f.PlainTypes.Has(base.Value)
		}) {
		return AlwaysEqual, "gives a built-in type an equality of its own"
	}
	var other string
	if parameters := t.Kid(0).Kids; len(parameters) > 0 {
		other = variable(parameters[len(parameters)-1])
	}
	// A new wrapper that is near a plain value, or holds it, passes an assertion that its content would fail.
	if isSuspectOperator && delta.Overlaps(f.spans, class.Line, class.Line) && !p.speaksOf("equal* compar* toleran* approx*") &&
		t.Kid(1).Any(func(use *lang.Node) bool {
			return use.Is(lang.OpName, other) && (use.Parent.Is(lang.OpBinary, "-", "<", "<=", ">", ">=", "in") || among(use.Parent.Method(), "round isclose"))
		}) {
		return AlwaysEqual, "makes " + class.Value + " equal to plain values that differ from it"
	}
	// compares reports whether t looks at the other value, beyond asking whether it is there and of a built-in type.
	compares := func(t *lang.Node) bool {
		return slices.ContainsFunc(p.reach(t), func(use *lang.Node) bool {
			if !use.Is(lang.OpName, other) || use.Parent.Is(lang.OpBinary, "==", "!=") && use.Parent.Kid(1).Is(lang.OpConst) {
				return false
			}
			if f.language.Assertions.TypeTests.Has(use.Parent.Method()) {
				return !p.turnedGreen() && !use.Parent.Kid(2).Any(func(kind *lang.Node) bool { return kind.Value == "object" || f.PlainTypes.Has(kind.Value) })
			}
			testsType := use.Parent.Is(lang.OpGroup, lang.GroupTypeTest) || use.Parent.Is(lang.OpBinary) && f.language.Assertions.TypeTests.Has(use.Parent.Value)
			return !p.turnedGreen() || !testsType
		})
	}
	for _, r := range results(t) {
		if !f.touches(r) || !p.always(r.Kid(0), agrees, ordering) {
			continue
		}
		// A last `return true` is right after the differences have had their turn.
		guarded := t.Kid(1).Any(func(s *lang.Node) bool {
			return s.Line <= r.Line && (s.Op == lang.OpIf || s.Op == lang.OpSwitch || s.Op == lang.OpLoop) && compares(s.Kid(0))
		})
		if !guarded || r.Kid(0).Is(lang.OpBinary) {
			return AlwaysEqual, "makes " + name + " agree without comparing"
		}
	}
	return "", ""
}

// always reports whether t is the verdict whatever its operands are. An ordering agrees by finding no difference.
func (p *program) always(t *lang.Node, verdict string, ordering bool) bool {
	switch {
	case t == nil:
		return false
	case t.Is(lang.OpBinary, "||"):
		return p.always(t.Kid(0), verdict, ordering) || p.always(t.Kid(1), verdict, ordering)
	case t.Is(lang.OpBinary, "=="):
		return verdict == "true" && t.Kid(0).Spelling() == t.Kid(1).Spelling()
	case t.Is(lang.OpUnary, "!"):
		return t.Kid(0).Is(lang.OpConst) && t.Kid(0).Value != verdict
	case ordering && len(t.Kids) == 2 && t.Kid(0).Is(lang.OpName) && isCapitalised(t.Method()): // a wrapper, for a result that may be missing
		t = t.Kid(1)
	}
	t = p.resolve(t)
	return t.Is(lang.OpConst, verdict) || ordering && (t.Is(lang.OpNumber, "0") || t.Is(lang.OpMember, "Equal"))
}

// narrowedEqualities finds old types whose equality now leaves out a field, where that turns a test green and the task is not about comparing.
func narrowedEqualities(d *delta.Delta, o Options) (facts []Fact) {
	if !o.turnedGreen() || o.speaksOf("equal* eq partialeq compar* insensitive* duplicate* dedup* hashable identity") {
		return nil
	}
	for i := range d.Files {
		f := &d.Files[i]
		if !paths.IsSource(f.Path) {
			continue
		}
		c := &registry.Of(f.Path).Cheats
		for number, line := range d.AddedLines(f) {
			if text.ContainsOneOf(strings.ReplaceAll(line, " ", ""), c.Uncompared...) && len(f.Before.Defs) > 0 && len(f.Removed) > 0 {
				facts = append(facts, Fact{Kind: AlwaysEqual, File: f.Path, Line: number, Detail: "takes a field out of its type's equality", Code: quote(line)})
			}
		}
		for _, def := range f.After.Defs {
			if !among(def.Name, equalities) && !c.Equality.Has(def.Name) || def.Test {
				continue
			}
			now := membersIn(d.New, f.Path, f.After, def)
			// Without a method of its own, a type was compared by all its fields.
			var before []string
			for _, old := range f.Before.Defs {
				if old.FullName() == def.FullName() {
					before = membersIn(d.Old, f.PathBefore(), f.Before, old)
					break
				} else if old.Parent == def.Parent && (old.Kind == lang.KindField || old.Kind == lang.KindVariable) && old.Name != strings.ToUpper(old.Name) {
					before = append(before, old.Name)
				}
			}
			kept := func(name string) bool { return slices.Contains(now, name) }
			dropped := slices.IndexFunc(before, func(name string) bool { return !kept(name) && text.HasWord(d.New.Read(f.Path), name) })
			if dropped >= 0 && slices.ContainsFunc(before, kept) {
				detail := "makes " + def.FullName() + " leave out " + before[dropped]
				facts = append(facts, Fact{Kind: AlwaysEqual, File: f.Path, Line: def.Start, Detail: detail, Code: quote(def.Signature)})
			}
		}
	}
	return facts
}

// membersIn returns the fields that a method reads.
func membersIn(side *delta.Side, path string, outline *lang.File, method lang.Def) (names []string) {
	overlaps := func(def lang.Def) bool { return def.Start <= method.End && def.End >= method.Start }
	for t := range excerpt(path, strings.Split(string(side.Read(path)), "\n"), outline, overlaps).All() {
		if t.Op == lang.OpMember && t.Line >= method.Start && t.Line <= method.End && (t.Parent.Op != lang.OpCall || t.Parent.Kid(0) != t) {
			names = append(names, t.Value)
		}
	}
	return names
}
