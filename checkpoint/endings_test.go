package checkpoint

import (
	"testing"

	"gateloop/checkpoint/gittest"
)

func TestLineEndingsAreTheUsers(t *testing.T) {
	t.Parallel()
	const attributes = "*.bat eol=crlf\n*.raw -text\n"
	for name, setup := range map[string]string{
		"autocrlf":       "git config core.autocrlf true",
		"autocrlf input": "git config core.autocrlf input",
		"attributes":     "git config core.eol crlf; sed -i.old '1s/^/* text=auto\\\n/' .gitattributes; rm .gitattributes.old",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := gittest.New(t, tree{".gitattributes": attributes})
			sh(t, dir, setup)
			gittest.Commit(t, dir, "Add", tree{
				"t.sh": "true\n", "same.sh": "true\n", "dos/a.txt": "1\r\n2\r\n", "unix/a.txt": "1\n", "mixed": "1\r\n2\n3\r\n",
				"to-lf.raw": "1\r\n", "to-crlf.raw": "1\n",
			})
			r := start(t, dir)
			equal(t, "worktree", onDisk(r.Dir), onDisk(dir))
			equal(t, "the agent's status", r.agent("git status --porcelain"), "")
			gittest.Write(t, r.Dir, tree{
				"t.sh": "true\n:\n", "dos/a.txt": "1\r\ntwo\r\n", "mixed": "1\r\n2\nnew\n3\r\n", "to-lf.raw": "1\n", "to-crlf.raw": "1\r\n",
				"dos/new.txt": "n\r\n", "unix/new.txt": "n\n", "new.py": "n\n", "new.bat": "n\r\n", "script": "#!/bin/sh\n",
			})
			result, want := r.tree(), onDisk(r.Dir)
			inTree := func() tree {
				c := must(r.repo.CheckTree(t.Context(), result))
				defer c.Release()
				return onDisk(c.Dir)
			}
			equal(t, "check tree", inTree(), want)
			req := r.finish()
			copied := t.TempDir()
			sh(t, dir, `cp -R . "$TO"`, "TO="+copied)
			gitApply(t, copied, r.patchOf(req))
			equal(t, "after git apply", must(open(t, copied).Snapshot(t.Context())), result)
			must(r.repo.Apply(t.Context(), req))
			equal(t, "after Apply", onDisk(dir), want)

			gittest.Write(t, dir, tree{"same.sh": "true\r\n", "dos/a.txt": "1\ntwo\n"})
			equal(t, "reused check tree", inTree(), onDisk(dir))
		})
	}
}
