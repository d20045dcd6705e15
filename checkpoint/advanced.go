package checkpoint

import (
	"context"
	"strings"
)

// Advanced returns the checked-out branch, as [Fingerprint.Changed] names it, if it only gained commits on top. Else it returns "".
func (r *Repo) Advanced(ctx context.Context, before, after Fingerprint) string {
	branch, attached := strings.CutPrefix(before["HEAD"], "ref: ")
	if !attached || after["HEAD"] != before["HEAD"] || after[branch] == before[branch] {
		return ""
	}
	if _, err := r.git(ctx, call{offline: true}, "merge-base", "--is-ancestor", "--end-of-options", before[branch], after[branch]); err != nil {
		return ""
	}
	return branch
}
