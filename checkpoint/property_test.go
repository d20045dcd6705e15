package checkpoint

import (
	"bytes"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gateloop/checkpoint/gittest"
	"gateloop/trace"
)

// onDisk reads a working tree without git: each file's kind and bytes.
func onDisk(dir string) tree {
	got := tree{}
	check(filepath.WalkDir(dir, func(name string, d fs.DirEntry, err error) error {
		rel := must(filepath.Rel(dir, name))
		switch {
		case err != nil:
			return err
		case d.IsDir() && (d.Name() == ".git" || rel == trace.ContextDir):
			return filepath.SkipDir
		case d.IsDir() || d.Name() == ".git":
		case d.Type() == fs.ModeSymlink:
			got[rel] = "link:" + must(os.Readlink(name))
		case must(d.Info()).Mode()&0o100 != 0:
			got[rel] = "exec:" + string(must(os.ReadFile(name)))
		default:
			got[rel] = string(must(os.ReadFile(name)))
		}
		return nil
	}))
	return got
}

// untouched returns a check that nothing in a repository has been written
// since, outside .agent-context. It compares times too, the objects' included.
func untouched(t *testing.T, dir string) (verify func()) {
	read := func() tree {
		got := tree{}
		check(filepath.WalkDir(dir, func(name string, d fs.DirEntry, err error) error {
			if err != nil || name == dir {
				return err
			} else if name == filepath.Join(dir, trace.ContextDir) {
				return filepath.SkipDir
			}
			info := must(d.Info())
			if got[name] = fmt.Sprint(info.Mode(), info.ModTime()); info.Mode().IsRegular() {
				got[name] += string(must(os.ReadFile(name)))
			}
			return nil
		}))
		return got
	}
	before := read()
	return func() {
		t.Helper()
		for _, name := range Fingerprint(before).Changed(read()) {
			t.Errorf("%s was written", name)
		}
	}
}

var oddNames = []string{"a", "b", "a.b", "a-b", "a0", "with space", "é", "日本", "q\"uote", "back\\slash", "tab\t", "new\nline",
	"-dash", ":colon", "*", "[x]", " lead", "trail ", "#", "!"}

// editor makes random edits to a folder.
type editor struct {
	*rand.Rand
	dir string
}

func (e editor) content() []byte {
	var out []byte
	switch kind := e.IntN(6); kind {
	case 0:
	case 1:
		for range e.IntN(300) {
			out = append(out, byte(e.IntN(256)))
		}
	default:
		for range e.IntN(30) {
			endings := [][]string{{"\n"}, {"\r\n"}, {"\n", "\r\n", " \n", "\r"}, {"\n", ""}}[kind-2]
			out = fmt.Appendf(out, "line %d%s", e.IntN(10), endings[e.IntN(len(endings))])
		}
	}
	return out
}

// vacate returns a random path, cleared of whatever lay at it or in its way.
func (e editor) vacate() string {
	name := e.dir
	for range 1 + e.IntN(3) {
		check(makeFolder(name))
		name = filepath.Join(name, oddNames[e.IntN(4+e.IntN(len(oddNames)-3))])
	}
	check(os.RemoveAll(name))
	return name
}

func (e editor) edit(count int) {
	for range count {
		var old string
		var info fs.FileInfo
		if names := slices.Sorted(maps.Keys(onDisk(e.dir))); len(names) > 0 {
			old = filepath.Join(e.dir, names[e.IntN(len(names))])
			info = must(os.Lstat(old))
		}
		switch op := e.IntN(10); {
		case op == 0:
			check(os.Symlink([]string{"é b", "nowhere", "no\nwhere/else"}[e.IntN(3)], e.vacate()))
		case op < 4 || old == "":
			check(os.WriteFile(e.vacate(), e.content(), []fs.FileMode{0o644, 0o644, 0o755}[e.IntN(3)]))
		case op == 4:
			check(os.Remove(old))
		case op == 5:
			aside := filepath.Join(e.dir, "aside")
			check(os.Rename(old, aside))
			check(os.Rename(aside, e.vacate()))
		case !info.Mode().IsRegular():
		case op == 6:
			check(os.Chmod(old, info.Mode()^0o111))
		case op == 7: // the same size and the same time
			check(os.WriteFile(old, bytes.ReplaceAll(must(os.ReadFile(old)), []byte("line"), []byte("LINE")), 0))
			check(os.Chtimes(old, info.ModTime(), info.ModTime()))
		default:
			check(os.WriteFile(old, append(must(os.ReadFile(old)), e.content()...), 0))
		}
	}
}

// For random trees and edits, the base plus the exported patch is the worktree,
// byte for byte, and the user's repository is unchanged.
func TestPatchReproducesWorktree(t *testing.T) {
	t.Parallel()
	for seed := range propertySeeds {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			t.Parallel()
			ctx, random := t.Context(), rand.New(rand.NewPCG(uint64(seed), 0))
			dir := gittest.New(t, nil)
			editor{random, dir}.edit(40)
			gittest.Commit(t, dir, "Random", nil)
			editor{random, dir}.edit(random.IntN(5))
			verify, r := untouched(t, dir), open(t, dir)
			base := must(r.Snapshot(ctx))

			var patch []byte
			var want tree
			for range 2 { // the second run gets the first one's trees
				w := must(r.NewWorktree(ctx, "run", base))
				equal(t, "new worktree", onDisk(w.Dir), onDisk(dir))
				editor{random, w.Dir}.edit(8)
				middle, atMiddle := must(w.Snapshot(ctx)), onDisk(w.Dir)
				editor{random, w.Dir}.edit(4)
				check(w.Reset(ctx, middle))
				equal(t, "after reset", onDisk(w.Dir), atMiddle)
				editor{random, w.Dir}.edit(6)
				last := must(w.Snapshot(ctx))
				patch, want = must(r.Patch(ctx, base, last)), onDisk(w.Dir)
				equal(t, "patched tree", must(r.PatchTree(ctx, base, patch)), last)
				other := open(t, dir)
				must(other.Files(ctx, last))
				must(other.Diff(ctx, base, last))
				equal(t, "the base's files, inferred from the diff", must(other.Files(ctx, base)), must(r.Files(ctx, base)))
				checked := must(r.CheckTree(ctx, last))
				equal(t, "check tree", onDisk(checked.Dir), want)
				editor{random, checked.Dir}.edit(5)
				checked.Release()
				check(w.Discard(ctx))
			}
			verify()

			if len(patch) > 0 {
				copied := must(r.CheckTree(ctx, base))
				defer copied.Release()
				gitApply(t, copied.Dir, patch)
				equal(t, "after git apply", onDisk(copied.Dir), want)
			}
			must(r.Apply(ctx, ApplyRequest{Base: base, Result: must(r.PatchTree(ctx, base, patch))}))
			equal(t, "after Apply", onDisk(dir), want)
			if t.Failed() {
				t.Log(strings.ToValidUTF8(string(patch), "?"))
			}
		})
	}
}
