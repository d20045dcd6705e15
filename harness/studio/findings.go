package studio

import (
	"slices"

	"gateloop/gates"
)

// maxFindings bounds the findings that the overview has at first.
const maxFindings = 100

// findingView is a finding with its place in the pages.
type findingView struct {
	gates.Finding
	// Link is the address of its place, if a diff has that. Anchor is set where the finding itself stands for the place.
	Link, Anchor string
}

// Look is that of the finding's effect.
func (f findingView) Look() look {
	switch {
	case f.Waived != "":
		return look{"Waived", "plain", "check"}
	case f.Blocking:
		return lookOf(f.Action)
	}
	return look{"Does not block", "plain", "alert"}
}

// Leading returns the first findings, those that block before the others.
func (v *runView) Leading() (views []findingView) {
	judged := v // the view whose diff they are about
	if v.Stale() {
		judged = v.of(v.LastJudged())
	}
	hasDiff := v.Judged() != nil && (!v.Static || !v.Stale() || v.Judged().Decision.Action == gates.Rollback)
	for _, blocking := range []bool{true, false} {
		for _, f := range v.Findings {
			if f.Blocking != blocking {
				continue
			}
			view := findingView{Finding: f}
			if hasDiff && slices.Contains(v.Judged().ChangedFiles, f.File) {
				if view.Link = judged.Place("files", judged.anchor(f.File)); f.Line > 0 {
					view.Link = lineAnchor(view.Link, f.Line)
				}
			}
			views = append(views, view)
		}
	}
	return views[:v.limit(len(views), maxFindings)]
}
