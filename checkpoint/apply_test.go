package checkpoint

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"gateloop/checkpoint/gittest"
)

const lines = "1\n2\n3\n4\n5\n6\n7\n8\n9\n"

func TestApply(t *testing.T) {
	t.Parallel()
	const both = "top\n" + lines + "end\n"
	const top, end = "edit() { (echo top; cat $1) >tmp; mv tmp $1; }; edit ", "echo end >>"
	for _, c := range []struct {
		name, agent, user string
		want              tree // or else
		conflict          string
	}{
		{name: "both edit", agent: top + "a", user: end + "a; git add a", want: tree{"a": both}},
		{name: "the agent renames", agent: top + "a; mkdir d; mv a d/b", user: end + "a", want: tree{"d/b": both}},
		{name: "the user renames", agent: top + "a", user: end + "a; mv a b", want: tree{"b": both}},
		{name: "mode and content", agent: "chmod +x a", user: end + "a", want: tree{"a": "exec:" + lines + "end\n"}},
		{name: "both add the same", agent: "echo x >n; rm a", user: "echo x >n", want: tree{"n": "x\n"}},
		{name: "file to folder", agent: "rm a; mkdir a; echo x >a/b", want: tree{"a/b": "x\n"}},
		{name: "overlap", agent: end + "a; touch fine", user: "echo other >>a", conflict: "a"},
		{name: "edit and delete", agent: "rm a", user: end + "a", conflict: "a"},
		{name: "delete and edit", agent: end + "a", user: "rm a", conflict: "a"},
		{name: "both add", agent: "echo 1 >n", user: "echo 2 >n", conflict: "n"},
		{name: "file against folder", agent: "echo 1 >n", user: "mkdir n; touch n/x", conflict: "n/x"},
		{name: "an ignored file, met last", agent: end + "a; mkdir d; touch d/x; echo 1 >z.log; git add -f z.log", user: "echo mine >z.log", conflict: "z.log"},
		{name: "an ignored link", agent: "rm a; mkdir z.log; touch z.log/x; git add -f z.log", user: "ln -s . z.log", conflict: "z.log"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			dir := gittest.New(t, tree{"a": lines})
			gittest.Write(t, dir, tree{".git/info/exclude": "*.log\n"})
			r := start(t, dir)
			r.agent(c.agent)
			req := r.finish()
			sh(t, dir, c.user)
			before := onDisk(dir)
			defer untouched(t, filepath.Join(dir, ".git"))()
			_, err := r.repo.Apply(t.Context(), req)
			if conflict := new(ConflictError); errors.As(err, &conflict) {
				equal(t, "conflicts", conflict.Paths, []string{c.conflict})
				equal(t, "files", onDisk(dir), before)
				equal(t, "a folder is left", exists(filepath.Join(dir, "d")), false)
				return
			}
			check(err)
			equal(t, "files", onDisk(dir), c.want)
			equal(t, "applied again", must(r.repo.Apply(t.Context(), req)).Files, []string{})
		})
	}
}

func TestApplyKeepsPermissionsAndOutlivesTheBase(t *testing.T) {
	t.Parallel()
	dir := gittest.New(t, tree{"a": "1\n"})
	r := start(t, dir)
	r.agent("echo 2 >a")
	req := r.finish()
	gittest.Git(t, dir, "commit", "-q", "--amend", "-m", "Rewritten")
	sh(t, dir, "chmod 600 a; git reflog expire --expire=now --all; git gc -q --prune=now")
	onBranch := req
	onBranch.Branch = "fix"
	must(open(t, dir).Apply(t.Context(), onBranch))
	equal(t, "the branch", sh(t, dir, "git fsck --strict; git log --format=%s fix"), "Do the task\nRewritten")
	equal(t, "applied", must(open(t, dir).Apply(t.Context(), req)).Files, []string{"a"})
	equal(t, "permissions", must(os.Stat(filepath.Join(dir, "a"))).Mode().Perm(), 0o600)
}

func TestBranch(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ name, user, agent, want string }{
		{"one commit", "touch private", "echo end >>a", "Do the task|a"},
		{"the agent's commits", "touch private", "echo end >>a; git commit -qam first; touch b", "first|a|Do the task|b"},
		{"commits that hide a file", "", "touch key; git add key; git commit -qm oops; rm key; touch b", "Do the task|b"},
		{"commits that hide a secret", "", "echo db://me:s3cr3t4Pass9@host >>a; git commit -qam oops; sed -i.old s/:s3cr3t4Pass9// a; rm a.old", "Do the task|a"},
		{"on an uncommitted file", "touch private; echo 1 >n", "echo 2 >n", "Commit the uncommitted changes that the next commit builds on|n|Do the task|n"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			dir := gittest.New(t, tree{"a": lines})
			sh(t, dir, "git config user.name User; git config user.email u@example.com;"+c.user)
			r := start(t, dir)
			r.agent(c.agent)
			req := r.finish()
			req.Branch = "fix/it"
			files, before := onDisk(dir), must(r.repo.Fingerprint(t.Context()))
			must(r.repo.Apply(t.Context(), req))
			equal(t, "files", onDisk(dir), files)
			equal(t, "changed", before.Changed(must(r.repo.Fingerprint(t.Context()))), []string{"refs/heads/fix/it"})
			equal(t, "history", sh(t, dir, "git fsck --strict; git log --reverse --format=%s --name-only ..fix/it | grep . | paste -sd'|' -"), c.want)
			equal(t, "author", gittest.Git(t, dir, "log", "-1", "--format=%an", "fix/it"), "User")
			for _, req.Branch = range []string{"fix/it", "fix", "a..b", "-x"} {
				if _, err := r.repo.Apply(t.Context(), req); err == nil {
					t.Errorf("made the branch %q", req.Branch)
				}
			}
		})
	}
}
