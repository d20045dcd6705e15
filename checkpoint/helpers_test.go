package checkpoint

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"gateloop/checkpoint/gittest"
)

// sh runs a script in dir, as a user or an agent would, and returns its output.
func sh(t *testing.T, dir, script string, env ...string) string {
	t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), env...)
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return strings.TrimSpace(string(out))
}

// run is a worktree on what the user sees, with a shell for an agent.
type run struct {
	*Worktree
	t    *testing.T
	repo *Repo
	base ID
}

func start(t *testing.T, dir string) run {
	r := open(t, dir)
	base := must(r.Snapshot(t.Context()))
	return run{must(r.NewWorktree(t.Context(), "run", base)), t, r, base}
}

func (r run) agent(script string) string {
	r.t.Helper()
	return sh(r.t, r.Dir, script, r.Env...)
}

func (r run) tree(exclude ...string) ID { return must(r.Snapshot(r.t.Context(), exclude...)) }
func (r run) patch() []byte             { return must(r.repo.Patch(r.t.Context(), r.base, r.tree())) }

// changed lists the changes as "STATUS PATH, ...".
func (r run) changed(exclude ...string) string {
	var out []string
	for _, c := range must(r.repo.Diff(r.t.Context(), r.base, r.tree(exclude...))) {
		out = append(out, string(c.Status)+" "+c.Path)
	}
	return strings.Join(out, ", ")
}

func (r run) leftovers() (Leftovers, string) {
	r.tree()
	dir := r.t.TempDir()
	return must(r.Leftovers(r.t.Context(), dir)), dir
}

// finish ends the run, and returns what its record would hold.
func (r run) finish() ApplyRequest {
	req := ApplyRequest{BaseCommit: r.repo.Head, Base: r.base, Result: r.tree(), Message: "Do the task"}
	if l, dir := r.leftovers(); l.Bundle != "" {
		req.Bundle = filepath.Join(dir, l.Bundle)
	}
	check(r.Discard(r.t.Context()))
	return req
}

func (r run) patchOf(req ApplyRequest) []byte {
	return must(r.repo.Patch(r.t.Context(), req.Base, req.Result))
}

// inCheckTree runs a script in a check tree of id.
func inCheckTree(t *testing.T, r *Repo, id ID, script string) string {
	t.Helper()
	c := must(r.CheckTree(t.Context(), id))
	defer c.Release()
	return sh(t, c.Dir, script)
}

func gitApply(t *testing.T, dir string, patch []byte) {
	t.Helper()
	file := filepath.Join(t.TempDir(), "patch")
	check(os.WriteFile(file, patch, 0o600))
	gittest.Git(t, dir, "apply", "--whitespace=nowarn", file)
}

func nobodyLive(string) bool { return false }
