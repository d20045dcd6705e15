package harness

import (
	"gateloop/executor/proc"
	"gateloop/gates"
	"gateloop/harness/record"
)

// advise notes what the user must know about a verdict, and its reasons do not say.
func (r *run) advise(v gates.Verdict) {
	lost := v.Decision.Final && v.Decision.Action == gates.Rollback
	if lost {
		r.remark("The last iteration was rolled back. Its whole patch is %s.", record.Relative(r.record, r.record.Iteration(r.state.iteration(), "diff.patch")))
	}
	const mostHints = 3
	hints := 0
	for _, f := range v.Findings {
		switch {
		case f.DeniedWrite():
			r.remark("%s", f.Message)
		case lost && f.Blocking && f.Protects() && hints < mostHints:
			hints++
			r.remark("If the task needs that edit, run it again with %s.", proc.Join([]string{"--allow", f.File}))
		}
	}
}
