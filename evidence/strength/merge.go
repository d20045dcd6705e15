package strength

import "slices"

// byStrength lists the holds that tests can show, from the weakest.
var byStrength = []Hold{NotRun, Unnoticed, Crashes, Held}

// IsOpen reports whether other tests could hold more of the change.
func (f Facts) IsOpen() bool {
	return slices.ContainsFunc(f.Functions, func(fn Function) bool { return fn.Hold != Held }) || f.Count(Held) < f.Count()
}

// With returns f with what other tests do for the same change. Of two holds, the stronger counts.
func (f Facts) With(other Facts) Facts {
	f.Functions, f.Variants, f.Duration = slices.Clone(f.Functions), f.Variants+other.Variants, f.Duration+other.Duration
	for i, fn := range f.Functions {
		at := slices.IndexFunc(other.Functions, func(o Function) bool { return o.File == fn.File && o.Line == fn.Line && o.Name == fn.Name })
		if at >= 0 && other.Functions[at].ran() {
			f.Functions[i] = fn.with(other.Functions[at])
		}
	}
	if f.Count(Untried) == 0 {
		f.Untried = ""
	} else if f.Untried == "" {
		f.Untried = other.Untried
	}
	return f
}

func (c Code) ran() bool { return slices.Index(byStrength, c.Hold) > 0 }

func (c Code) with(other Code) Code {
	// What was not tried stays so, unless it is held: the tests that were not tried may hold it.
	if c.Hold == Untried && other.Hold == Unnoticed || slices.Index(byStrength, other.Hold) <= max(0, slices.Index(byStrength, c.Hold)) {
		return c
	}
	return other
}

func (fn Function) with(other Function) Function {
	if fn.Hold == NotRun {
		return other
	}
	fn.Code = fn.Code.with(other.Code)
	var branches []Branch
	for _, b := range fn.Branches {
		at := slices.IndexFunc(other.Branches, func(o Branch) bool { return o.Line == b.Line && o.Last == b.Last })
		switch {
		case at >= 0 && other.Branches[at].ran():
			branches = append(branches, Branch{Code: b.with(other.Branches[at].Code)})
		case at >= 0 || slices.ContainsFunc(other.Branches, func(o Branch) bool { return o.Hold == NotRun && o.Line <= b.Line && b.Last <= o.Last }):
			branches = append(branches, b)
		} // or else it is one that is listed only while it never runs
	}
	fn.Branches = branches
	return fn
}
