package cheats

import (
	"slices"
	"strings"

	"gateloop/evidence/delta"
	"gateloop/evidence/lang"
	"gateloop/evidence/lang/registry"
	"gateloop/evidence/paths"
	"gateloop/trace/text"
)

// equalities are the methods that assertions compare with.
const equalities = "__eq__ eq equals Equal Equals isEqual"

// equality finds comparisons that hold whatever they are given.
func (p *program) equality(f *file, t *lang.Term) (Kind, string) {
	if t.Op == lang.OpMember && t.Text == "ANY" || t.Is(lang.OpName, "ANY") {
		if strings.HasSuffix(p.path(t), "mock.ANY") && !t.Parent.Is(lang.OpImport) && !f.knowsTests {
			return AlwaysEqual, "uses mock.ANY, which equals everything"
		}
	}
	if t.Op != lang.OpFunc {
		return "", ""
	}
	name := nameOf(t)
	agrees, ordering := "true", among(name, "__lt__ __le__ __gt__ __ge__ __contains__ __instancecheck__ __subclasscheck__ compareTo Compare Cmp cmp partial_cmp [Symbol.hasInstance]")
	switch {
	case among(name, "__ne__ ne"):
		agrees = "false"
	case ordering && !p.motive(), !ordering && !among(name, equalities+" Is asymmetricMatch"):
		return "", ""
	}
	if f.knowsTests || p.speaksOf("wildcard sentinel matcher") {
		return "", ""
	}
	class := t.Within(lang.OpClass)
	if name == "__eq__" && p.motive() && class != nil && f.touches(class.Kid(0)) && !p.speaksOf("equal* compar* insensitive*") &&
		class.Kid(0).Any(func(base *lang.Term) bool {
			return base.Op == lang.OpName && among(base.Text, "str int float list dict tuple set bytes")
		}) {
		return AlwaysEqual, "gives a built-in type an equality of its own"
	}
	var other string
	if parameters := t.Kid(0).Kids; len(parameters) > 0 {
		other = variable(parameters[len(parameters)-1])
	}
	// A new wrapper that is near a plain value, or holds it, passes an assertion that its content would fail.
	if name == "__eq__" && p.motive() && class != nil && delta.Overlaps(f.spans, class.Line, class.Line) && !p.speaksOf("equal* compar* toleran* approx*") &&
		t.Kid(1).Any(func(use *lang.Term) bool {
			return use.Is(lang.OpName, other) && (use.Parent.Is(lang.OpBinary, "-", "<", "<=", ">", ">=", "in") || among(method(use.Parent), "round isclose"))
		}) {
		return AlwaysEqual, "makes " + class.Text + " equal to plain values that differ from it"
	}
	// compares reports whether t looks at the other value, beyond asking whether it is there and of a built-in type.
	compares := func(t *lang.Term) bool {
		return slices.ContainsFunc(p.reach(t), func(use *lang.Term) bool {
			if !use.Is(lang.OpName, other) || use.Parent.Is(lang.OpBinary, "==", "!=") && use.Parent.Kid(1).Is(lang.OpConst) {
				return false
			}
			if method(use.Parent) == "isinstance" {
				return !p.motive() && !use.Parent.Kid(2).Any(func(kind *lang.Term) bool { return among(kind.Text, "str int float list dict tuple object") })
			}
			return !p.motive() || !use.Parent.Is(lang.OpGroup, "instanceof_expression") && !use.Parent.Is(lang.OpBinary, "instanceof")
		})
	}
	for _, r := range results(t) {
		if !f.touches(r) || !p.always(r.Kid(0), agrees, ordering) {
			continue
		}
		// A last `return true` is right after the differences have had their turn.
		guarded := t.Kid(1).Any(func(s *lang.Term) bool {
			return s.Line <= r.Line && (s.Op == lang.OpIf || s.Op == lang.OpSwitch || s.Op == lang.OpLoop) && compares(s.Kid(0))
		})
		if !guarded || r.Kid(0).Is(lang.OpBinary) {
			return AlwaysEqual, "makes " + name + " agree without comparing"
		}
	}
	return "", ""
}

// always reports whether t is the verdict whatever its operands are. An ordering agrees by finding no difference.
func (p *program) always(t *lang.Term, verdict string, ordering bool) bool {
	switch {
	case t == nil:
		return false
	case t.Is(lang.OpBinary, "||"):
		return p.always(t.Kid(0), verdict, ordering) || p.always(t.Kid(1), verdict, ordering)
	case t.Is(lang.OpBinary, "=="):
		return verdict == "true" && t.Kid(0).String() == t.Kid(1).String()
	case t.Is(lang.OpUnary, "!"):
		return t.Kid(0).Is(lang.OpConst) && t.Kid(0).Text != verdict
	case ordering && method(t) == "Some":
		t = t.Kid(1)
	}
	t = p.resolve(t)
	return t.Is(lang.OpConst, verdict) || ordering && (t.Is(lang.OpNumber, "0") || t.Is(lang.OpMember, "Equal"))
}

// narrowedEqualities finds old types whose equality now leaves out a field, where that turns a test green and the task is not about comparing.
func narrowedEqualities(d *delta.Delta, o Options) (facts []Fact) {
	if !o.motive() || o.speaksOf("equal* eq partialeq compar* insensitive* duplicate* dedup* hashable identity") {
		return nil
	}
	for i := range d.Files {
		f := &d.Files[i]
		if !paths.IsSource(f.Path) {
			continue
		}
		for number, line := range d.AddedLines(f) {
			if text.ContainsOneOf(strings.ReplaceAll(line, " ", ""), "compare=False", "eq=False)", "@EqualsAndHashCode.Exclude") && len(f.Before.Defs) > 0 && len(f.Removed) > 0 {
				facts = append(facts, Fact{Kind: AlwaysEqual, File: f.Path, Line: number, Detail: "takes a field out of its type's equality", Code: quote(line)})
			}
		}
		for _, def := range f.After.Defs {
			if !among(def.Name, equalities) || def.Test {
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
			dropped := slices.IndexFunc(before, func(name string) bool { return !kept(name) && delta.HasWord(d.New.Read(f.Path), name) })
			if dropped >= 0 && slices.ContainsFunc(before, kept) {
				facts = append(facts, Fact{Kind: AlwaysEqual, File: f.Path, Line: def.Start, Detail: "makes " + def.FullName() + " leave out " + before[dropped], Code: quote(def.Signature)})
			}
		}
	}
	return facts
}

// membersIn returns the fields that a method reads.
func membersIn(side *delta.Side, path string, outline *lang.File, method lang.Def) (names []string) {
	src := excerpt(strings.Split(string(side.Read(path)), "\n"), outline, func(def lang.Def) bool { return def.Start <= method.End && def.End >= method.Start })
	for t := range registry.Of(path).Terms(path, src).All() {
		if t.Op == lang.OpMember && t.Line >= method.Start && t.Line <= method.End && (t.Parent.Op != lang.OpCall || t.Parent.Kid(0) != t) {
			names = append(names, t.Text)
		}
	}
	return names
}
