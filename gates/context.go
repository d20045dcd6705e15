package gates

import (
	"slices"

	"gateloop/checkpoint"
	"gateloop/evidence/paths"
	"gateloop/internal/text"
)

var (
	contextStale = Rule{
		ID: "context.stale", Level: Required, Action: Repack,
		Doc: "Another round is needed anyway, and failures or edits lie outside the pack. On its own it never costs a round.",
		Fix: "The context has been packed again around these files.",
	}
	strayed = Rule{
		ID: "boundary.strayed", Level: Risk, Action: Review,
		Doc: "The change edits source files outside the plan's edit surface.",
		Fix: "Does the task need these edits?",
	}
)

var contextGuard = Guard{Name: "context", Rules: []Rule{contextStale, strayed}, Run: func(in *Input) []Finding {
	c := in.Evidence.Context
	if c == nil {
		return nil
	}
	var found []Finding
	var outside, stray []string
	for _, change := range in.Evidence.Changes {
		if change.Status != checkpoint.Modified || !paths.IsSource(change.Path) {
			continue
		}
		if !slices.Contains(c.Packed, change.Path) {
			outside = append(outside, change.Path)
		}
		if !paths.Match(change.Path, slices.Concat(c.Surface, in.Policy.Allow)...) {
			stray = append(stray, change.Path)
		}
	}
	if len(stray) > 0 && len(c.Surface) > 0 {
		found = append(found, strayed.At(stray[0], 0, "Edits lie outside the plan's edit surface: "+text.Few(stray)+".", stray...))
	}
	repairs := false
	for _, f := range blocking(in.found) {
		if f.Action != Repair {
			continue
		}
		repairs = true
		if paths.IsCode(f.File) && !slices.Contains(c.Packed, f.File) && !slices.Contains(in.Evidence.Paths(), f.File) {
			outside = append(outside, f.File)
		}
	}
	// What an earlier repack was built around and still left out will not fit this time either.
	outside = slices.DeleteFunc(outside, func(p string) bool { return slices.Contains(c.Considered, p) })
	slices.Sort(outside)
	if outside = slices.Compact(outside); repairs && len(outside) > 0 {
		found = append(found, contextStale.At("", 0, "Failures or edits lie outside the packed context: "+text.Few(outside)+".", outside...))
	}
	return found
}}
