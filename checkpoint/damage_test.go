package checkpoint

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"gateloop/checkpoint/gittest"
)

func TestADamagedStoreIsMadeAgain(t *testing.T) {
	t.Parallel()
	dir := gittest.New(t, map[string]string{"a.txt": "0\n"})
	for i, c := range []struct {
		part   string
		damage func([]byte) []byte
		commit bool // the damaged objects then hide the user's
	}{
		{"store/objects", func(b []byte) []byte { return b[:len(b)/2] }, false},
		{"store/objects", func(b []byte) []byte { b[len(b)/2]++; return b }, true},
		{".", func([]byte) []byte { return []byte("junk") }, false},
	} {
		content := string(rune('a'+i)) + " is the new content\n"
		gittest.Write(t, dir, map[string]string{"a.txt": content})
		before := open(t, dir)
		tree, base := must(before.Snapshot(t.Context())), must(before.TreeOf(t.Context(), before.Head))
		patch := must(before.Patch(t.Context(), base, tree))
		err := filepath.WalkDir(filepath.Join(before.CacheDir, c.part), func(name string, d fs.DirEntry, err error) error {
			if err != nil || !d.Type().IsRegular() {
				return err
			}
			return os.WriteFile(name, c.damage(must(os.ReadFile(name))), 0o600)
		})
		if err != nil {
			t.Fatal(err)
		}
		if c.commit {
			gittest.Git(t, dir, "commit", "-qam", "next")
		}
		r := open(t, dir)
		equal(t, "tree", must(r.Snapshot(t.Context())), tree)
		equal(t, "content", string(must(r.ReadFile(t.Context(), tree, "a.txt"))), content)
		equal(t, "patch", string(must(r.Patch(t.Context(), base, tree))), string(patch))
	}
}
