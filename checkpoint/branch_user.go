package checkpoint

import (
	"context"
	"path/filepath"
	"strings"

	"gateloop/checkpoint/internal/gitcmd"
)

// CurrentBranch returns the branch that is checked out, or "" if there is none.
func (r *Repo) CurrentBranch(ctx context.Context) string {
	if r.Head == "" {
		return ""
	}
	head := readLine(filepath.Join(r.gitDir, "HEAD"))
	if head == "ref: refs/heads/.invalid" { // the refs are in a reftable
		out, _ := gitcmd.Run(ctx, r.Root, "branch", "--show-current")
		return strings.TrimSpace(string(out))
	}
	if name, ok := strings.CutPrefix(head, "ref: refs/heads/"); ok {
		return name
	}
	return ""
}
