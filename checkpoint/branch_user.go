package checkpoint

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gateloop/checkpoint/internal/gitcmd"
	"gateloop/executor/proc"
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

// BranchTip returns the commit that a branch of the user's is at, or "" if there is no such branch.
func (r *Repo) BranchTip(ctx context.Context, name string) ID {
	return r.refTip(ctx, "refs/heads/"+name)
}

func (r *Repo) refTip(ctx context.Context, ref string) ID {
	out, _ := gitcmd.Run(ctx, r.Root, "show-ref", "--verify", "--hash", ref) // it prints nothing for what is no ref
	return ID(strings.TrimSpace(string(out)))
}

// IsAncestor reports whether the user's repository has both commits, and tip is commit or comes after it.
func (r *Repo) IsAncestor(ctx context.Context, commit, tip ID) bool {
	if !commit.Valid() || !tip.Valid() {
		return false
	}
	_, err := gitcmd.Run(ctx, r.Root, "merge-base", "--is-ancestor", string(commit), string(tip))
	return err == nil
}

// CheckedOutError says that a branch cannot move, since the files in Dir would be left behind.
type CheckedOutError struct{ Branch, Dir string }

func (e *CheckedOutError) Error() string {
	return fmt.Sprintf("the branch %s is checked out in %s: switch to another there, or apply to that checkout and commit", e.Branch, e.Dir)
}

// checkAtRest refuses a branch that any worktree has checked out, or will come back to after a rebase or a bisection.
func (r *Repo) checkAtRest(ctx context.Context, name string) error {
	ref := "refs/heads/" + name
	out, err := gitcmd.Run(ctx, r.Root, "for-each-ref", "--format=%(refname) %(symref) %(worktreepath)", ref)
	if err != nil {
		return err
	}
	if rest, ok := strings.CutPrefix(strings.TrimSuffix(string(out), "\n"), ref+" "); ok {
		if target, dir, _ := strings.Cut(rest, " "); target != "" {
			return fmt.Errorf("the branch %s stands for %s: name that one", name, strings.TrimPrefix(target, "refs/heads/"))
		} else if dir != "" {
			return &CheckedOutError{name, dir}
		}
	}
	worktrees := map[string]string{r.commonDir: r.MainRoot()}
	linked, _ := os.ReadDir(filepath.Join(r.commonDir, "worktrees")) // most repositories have none
	for _, e := range linked {
		gitDir := filepath.Join(r.commonDir, "worktrees", e.Name())
		worktrees[gitDir] = filepath.Dir(readLine(filepath.Join(gitDir, "gitdir")))
	}
	for gitDir, dir := range worktrees {
		for _, file := range []string{"rebase-merge/head-name", "rebase-apply/head-name", "BISECT_START"} {
			if strings.TrimPrefix(readLine(filepath.Join(gitDir, file)), "refs/heads/") == name {
				return &CheckedOutError{name, dir}
			}
		}
	}
	return nil
}

// commitHooks names the hooks that `git commit` would run.
func (r *Repo) commitHooks(ctx context.Context) (names []string) {
	out, err := gitcmd.AsUser(ctx, proc.Spec{Dir: r.Root}, "rev-parse", "--path-format=absolute", "--git-path", "hooks")
	if err != nil {
		return nil
	}
	dir := strings.TrimSuffix(string(out), "\n")
	configured := slices.Concat(slices.Collect(maps.Values(gitcmd.ConfiguredHooks(ctx, r.Root, nil)))...)
	for _, name := range []string{"pre-commit", "prepare-commit-msg", "commit-msg", "post-commit"} {
		info, err := os.Stat(filepath.Join(dir, name))
		// Husky has a stub for every hook in "_", which runs the file of its name beside that folder.
		idleStub := filepath.Base(dir) == "_" && !exists(filepath.Join(filepath.Dir(dir), name))
		if isFile := err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0; isFile && !idleStub || slices.Contains(configured, name) {
			names = append(names, name)
		}
	}
	return names
}
