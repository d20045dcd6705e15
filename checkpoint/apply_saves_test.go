package checkpoint

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"gateloop/checkpoint/gittest"
)

// setAside returns the content of the files that apply has kept.
func setAside(dir string) (all string) {
	names, _ := filepath.Glob(filepath.Join(dir, ".agent-context/replaced/*/*"))
	for _, name := range names {
		all += string(must(os.ReadFile(name)))
	}
	return all
}

func TestApplyWritesOnlyATreeThatWasAdmitted(t *testing.T) {
	t.Parallel()
	dir := gittest.New(t, tree{"a": lines})
	r := start(t, dir)
	r.agent("echo end >>a")
	req := r.finish()
	var shown []ID
	saves := applyTries
	req.Admit = func(_, after ID) error {
		if shown = append(shown, after); saves > 0 {
			saves--
			sh(t, dir, "echo more >>other")
		}
		return nil
	}
	if _, err := r.repo.Apply(t.Context(), req); err == nil || !strings.Contains(err.Error(), "keeps changing, last in other") {
		t.Errorf("got %v", err)
	}
	equal(t, "a", onDisk(dir)["a"], lines)
	saves = 1
	must(r.repo.Apply(t.Context(), req))
	equal(t, "the tree", must(r.repo.Snapshot(t.Context())), shown[len(shown)-1])
	equal(t, "verdicts", len(shown), applyTries+2)
}

// Each save comes at one of the moments between the steps of an installation that edits a, deletes b and adds c.
// It runs alone: a child of another test could hold a file open for any time, and so end the installation before the save.
func TestASaveDuringApplySurvives(t *testing.T) {
	dir := gittest.New(t, nil)
	r := open(t, dir)
	root := must(os.OpenRoot(dir))
	defer root.Close()
	saves := map[string]func(name string){
		"in place": func(name string) { check(root.WriteFile(name, []byte("mine"), 0o666)) },
		"by rename": func(name string) {
			check(errors.Join(root.WriteFile("tmp", []byte("mine"), 0o666), root.Rename("tmp", name)))
		},
	}
	for how, save := range saves {
		for _, name := range []string{"a", "b", "c"} {
			for moment := range 5 {
				for _, undone := range []bool{false, true} {
					check(errors.Join(root.RemoveAll("c"), root.RemoveAll(".agent-context")))
					gittest.Write(t, dir, tree{"a": "old a", "b": "old b", "new-a": "new", "new-c": "new"})
					tx := newTransaction(r, root)
					a, b := must(tx.contentOf("a")), must(tx.contentOf("b"))
					steps := []func() error{
						func() error { return tx.put("new-a", "a", a) }, func() error { return tx.put("new-c", "c", content{}) },
						func() error { return tx.remove("b", b) }, tx.verify, func() error { return nil },
					}
					var err error
					for i := 0; err == nil && i < len(steps); i++ {
						if i == moment {
							save(name)
						}
						err = steps[i]()
					}
					what := fmt.Sprintf("%s saved %s before step %d, undone %v", name, how, moment, undone)
					if err == nil && !undone {
						tx.commit()
					} else if err := tx.rollBack(); err != nil && name != "c" {
						equal(t, what+": the old version is kept", strings.Contains(setAside(dir), "old "+name), true)
					}
					equal(t, what, string(must(root.ReadFile(name))), "mine")
				}
			}
		}
	}
}

func TestASaveThatTheFirstLookMissedIsPutBack(t *testing.T) {
	dir := gittest.New(t, tree{"a": "old", "new": "new"})
	root := must(os.OpenRoot(dir))
	defer root.Close()
	tx := newTransaction(open(t, dir), root)
	check(tx.put("new", "a", must(tx.contentOf("a"))))
	check(root.WriteFile(tx.done[0].slot, []byte("mine"), 0o666))
	equal(t, "a conflict", errors.Is(tx.verify(), ErrConflict), true)
	check(tx.rollBack())
	equal(t, "a", onDisk(dir)["a"], "mine")
}

func TestApplyLeavesAFileThatIsOpenForWriting(t *testing.T) {
	t.Parallel()
	for _, agent := range []string{"echo end >>z", "rm z", "mv z y"} {
		dir := gittest.New(t, tree{"a": "1\n", "z": lines})
		r := start(t, dir)
		r.agent("echo 2 >a; " + agent)
		req := r.finish()
		held := must(os.OpenFile(filepath.Join(dir, "z"), os.O_WRONLY|os.O_APPEND, 0))
		_, err := r.repo.Apply(t.Context(), req)
		must(held.WriteString("mine\n"))
		check(held.Close())
		if runtime.GOOS != "linux" {
			equal(t, "kept", strings.Contains(setAside(dir), lines+"mine\n"), true)
			continue
		}
		if err == nil || !strings.Contains(err.Error(), "has z open for writing") {
			t.Errorf("%s: got %v", agent, err)
		}
		equal(t, agent, onDisk(dir), tree{"a": "1\n", "z": lines + "mine\n"})
		_, err = os.Stat(filepath.Join(dir, ".agent-context/replaced"))
		equal(t, "nothing is left aside", errors.Is(err, fs.ErrNotExist), true)
	}
}

func TestApplyKeepsWhatAFilterHides(t *testing.T) {
	t.Parallel()
	const hidden = lines + "OUT results\n"
	const top = "(echo top; cat a.nb) >tmp; mv tmp a.nb;"
	for _, c := range []struct {
		name, agent, user string
		want              tree // or else a refusal
	}{
		{"edited", top, hidden, tree{"a.nb": "top\n" + hidden}},
		{"renamed", top + "mv a.nb b.nb", hidden, tree{"b.nb": "top\n" + hidden}},
		{"made executable", "chmod +x a.nb", hidden, tree{"a.nb": "exec:" + hidden}},
		{"deleted with nothing hidden", "rm a.nb", lines, tree{}},
		{"deleted", "rm a.nb", hidden, nil},
		{"edited at the hidden lines", "echo end >>a.nb", hidden, nil},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			dir := gittest.New(t, tree{"a.nb": lines})
			gittest.Write(t, dir, tree{".git/info/attributes": "*.nb filter=strip\n", "a.nb": c.user})
			gittest.Git(t, dir, "config", "filter.strip.clean", "sed /^OUT/d")
			r := start(t, dir)
			r.agent(c.agent)
			_, err := r.repo.Apply(t.Context(), r.finish())
			if c.want == nil {
				equal(t, "refused for the filter", err != nil && strings.Contains(err.Error(), "filter hides from git in a.nb"), true)
				c.want, err = tree{"a.nb": c.user}, nil
			}
			check(err)
			equal(t, "files", onDisk(dir), c.want)
		})
	}
}

func TestApplyLeavesAFileThatNoSnapshotCanTake(t *testing.T) {
	t.Parallel()
	dir := gittest.New(t, tree{"a": lines})
	r := start(t, dir)
	r.agent("echo end >>a")
	req := r.finish()
	sh(t, dir, "rm a; mkfifo a")
	_, err := r.repo.Apply(t.Context(), req)
	equal(t, "a conflict", errors.Is(err, ErrConflict), true)
	sh(t, dir, "test -p a")
}
