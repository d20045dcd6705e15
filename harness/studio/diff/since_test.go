package diff

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gateloop/checkpoint/gittest"
)

// patchesTo returns git's patch from base to each of the results. A file whose text is "" is deleted.
func patchesTo(t *testing.T, base map[string]string, results ...map[string]string) (patches [][]File) {
	dir := gittest.New(t, base)
	for _, files := range results {
		gittest.Write(t, dir, files)
		for name, text := range files {
			if text == "" {
				if err := os.Remove(filepath.Join(dir, name)); err != nil {
					t.Fatal(err)
				}
			}
		}
		gittest.Git(t, dir, "add", "-A")
		parsed, err := Parse([]byte(gittest.Git(t, dir, "diff", "--cached", "--binary", "-M") + "\n"))
		if err != nil {
			t.Fatal(err)
		}
		patches = append(patches, parsed)
		gittest.Git(t, dir, "reset", "-q", "--hard")
	}
	return patches
}

// The rows turn the one result into the other, and each number is that of its line.
func TestSinceLeadsFromOneResultToTheOther(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	edit := func(lines []string) []string {
		lines = slices.Clone(lines)
		for range random.IntN(4) {
			at := random.IntN(len(lines) + 1)
			lines = slices.Replace(lines, at, min(at+random.IntN(3), len(lines)), slices.Repeat([]string{fmt.Sprint("new", random.IntN(3))}, random.IntN(3))...)
		}
		return lines
	}
	texts := [3]map[string]string{{}, {}, {}}
	for i := range 200 {
		var base []string
		for range 10 + random.IntN(40) {
			base = append(base, fmt.Sprint("line", random.IntN(9)))
		}
		then := edit(base)
		for side, lines := range [][]string{base, then, edit([][]string{base, then}[i%2])} {
			texts[side][fmt.Sprint(i)] = strings.Join(lines, "\n") + []string{"", "\n", "\n", "\n"}[random.IntN(4)]
		}
	}
	patches := patchesTo(t, texts[0], texts[1], texts[2])
	for _, f := range Since(patches[0], patches[1]) {
		old, next := strings.SplitAfter(texts[1][f.Path], "\n"), 0
		var lines []string
		for _, r := range f.Rows {
			if r.Kind == Hunk {
				continue
			}
			for r.Old > next+1 || r.New > len(lines)+1 {
				lines, next = append(lines, old[next]), next+1
			}
			line := r.Text + map[bool]string{false: "\n"}[r.Unended]
			if r.Kind != Removed {
				lines = append(lines, line)
			}
			if r.Kind != Added {
				next++
			}
			if r.Old > 0 && old[r.Old-1] != line || r.New > 0 && r.New != len(lines) {
				t.Fatalf("%s: the row %s is out of place", f.Path, show(&r))
			}
		}
		texts[1][f.Path] = strings.Join(append(lines, old[next:]...), "")
	}
	for name, want := range texts[2] {
		if texts[1][name] != want {
			t.Errorf("%s becomes %q, not %q", name, texts[1][name], want)
		}
	}
}

func TestSinceFollowsFiles(t *testing.T) {
	const text = "1\n2\n3\n4\n5\n6\n7\n8\n"
	patches := patchesTo(t, map[string]string{"moved": text, "back": "b\n", "gone": "g\n", "z": "z\n"},
		map[string]string{"moved": text + "9\n", "back": "", "gone": "h\n", "brief": "once\n", "kept": "k\n", "image": "\x00a", "z": "y\n"},
		map[string]string{"moved": "", "there": text + "9\n", "gone": "", "kept": "k\n", "image": "\x00b", "z": "y\n"})
	var got strings.Builder
	for _, f := range Since(patches[0], patches[1]) {
		fmt.Fprintf(&got, "%s +%d -%d %v %v\n", f.Path, f.Added, f.Removed, f.Binary, f.Notes)
	}
	const want = `back +1 -0 false [as it was at the start]
brief +0 -1 false [deleted]
gone +0 -1 false [deleted]
image +0 -0 true []
there +0 -0 false [renamed from moved]
`
	if got.String() != want {
		t.Errorf("got\n%s", &got)
	}
}
