// Package deltatest makes a Delta from a text archive.
package deltatest

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"gateloop/checkpoint"
	"gateloop/checkpoint/gittest"
	"gateloop/evidence/delta"
)

// Each runs test on every archive in testdata, with the archive's comment less its lines that start with "#".
// A file named "+ PATH" is written by the change, one named "- PATH" is deleted by it, and any other is on the base.
// The package's TestMain must call gittest.Main.
func Each(t *testing.T, test func(t *testing.T, d *delta.Delta, want string)) {
	names, _ := filepath.Glob(filepath.Join("testdata", "*.txtar"))
	if len(names) == 0 {
		t.Fatal("testdata has no archives")
	}
	for _, name := range names {
		t.Run(filepath.Base(name), func(t *testing.T) {
			t.Parallel()
			archive := must(txtar.ParseFile(name))
			var want strings.Builder
			for line := range strings.Lines(string(archive.Comment)) {
				if line[0] != '#' {
					want.WriteString(line)
				}
			}
			test(t, open(t, archive), want.String())
		})
	}
}

func open(t *testing.T, archive *txtar.Archive) *delta.Delta {
	before, after, written := map[string]string{}, map[string]string{}, map[string]string{}
	for _, f := range archive.Files {
		if name, ok := strings.CutPrefix(f.Name, "+ "); ok {
			written[name] = string(f.Data)
		} else if name, ok = strings.CutPrefix(f.Name, "- "); ok {
			before[name] = string(f.Data)
		} else {
			before[name], after[name] = string(f.Data), string(f.Data)
		}
	}
	maps.Copy(after, written)
	return Opener(t)(t, before, after).Delta
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// A Case is one change.
type Case struct {
	*delta.Delta
	Repo     *checkpoint.Repo
	Settings map[string]string
}

// Finding spells a finding as Run compares it. Line is 0 for a whole file.
func Finding[Kind ~string](file string, line int, kind Kind) string {
	return fmt.Sprintf("%s:%d %s", file, line, kind)
}

// Run checks find against every case in testdata/*.diffs, which are written as diffs, with each expected finding beside the line that causes it.
//
// A file holds cases. Each starts with a line "== name", goes on with lines of settings such as "task: fix it", and then is a txtar archive.
// A file's lines start with "+", "-" or, if they are in both trees, anything else, of which one space is dropped.
// A line or a file's name that ends in " <- kind" expects that finding. A name that ends in "@" is a symbolic link.
func Run(t *testing.T, find func(*testing.T, Case) []string) {
	names, _ := filepath.Glob("testdata/*.diffs")
	if len(names) == 0 {
		t.Fatal("there are no cases")
	}
	open := Opener(t)
	for _, name := range names {
		data := must(os.ReadFile(name))
		for _, source := range strings.Split("\n"+string(data), "\n== ")[1:] {
			title, body, _ := strings.Cut(source, "\n")
			t.Run(title, func(t *testing.T) {
				archive := txtar.Parse([]byte(body))
				before, after, want := read(archive)
				c := open(t, before, after)
				for line := range strings.Lines(string(archive.Comment)) {
					key, value, _ := strings.Cut(line, ":")
					c.Settings[key] = strings.TrimSpace(value)
				}
				got := find(t, c)
				slices.Sort(got)
				if slices.Sort(want); !slices.Equal(got, want) {
					t.Errorf("got %q, want %q", got, want)
				}
			})
		}
	}
}

func read(archive *txtar.Archive) (before, after map[string]string, want []string) {
	before, after = map[string]string{}, map[string]string{}
	for _, f := range archive.Files {
		name, kind, expects := strings.Cut(f.Name, " <- ")
		if expects {
			want = append(want, Finding(strings.TrimSuffix(name, "@"), 0, kind))
		}
		for line := range strings.Lines(strings.TrimRight(string(f.Data), "\n")) {
			line, kind, expects := strings.Cut(strings.TrimSuffix(line, "\n"), " <- ")
			mark := line[:min(1, len(line))]
			if strings.Contains("+- ", mark) {
				line = line[len(mark):]
			}
			if mark != "+" {
				before[name] += line + "\n"
			}
			if mark != "-" {
				after[name] += line + "\n"
			}
			if expects {
				want = append(want, Finding(name, strings.Count(after[name], "\n"), kind))
			}
		}
	}
	return before, after, want
}

// Opener returns a function that makes the change from one set of files to another. All its changes share one repository.
func Opener(t testing.TB) func(t testing.TB, before, after map[string]string) Case {
	repo := must(checkpoint.Open(t.Context(), gittest.New(t, map[string]string{".keep": ""})))
	t.Cleanup(func() { _ = repo.Close() })
	empty := must(repo.TreeOf(t.Context(), repo.Head))
	tree := func(t testing.TB, contents map[string]string) checkpoint.ID {
		var files []checkpoint.File
		for name, content := range contents {
			f := checkpoint.File{Path: name, Mode: checkpoint.ModeFile}
			if link, ok := strings.CutSuffix(name, "@"); ok {
				f.Path, f.Mode, content = link, checkpoint.ModeSymlink, strings.TrimSpace(content)
			}
			f.Blob = must(repo.WriteBlob(t.Context(), []byte(content)))
			files = append(files, f)
		}
		return must(repo.Overlay(t.Context(), empty, files))
	}
	return func(t testing.TB, before, after map[string]string) Case {
		from, to := tree(t, before), tree(t, after)
		changes := must(repo.Diff(t.Context(), from, to))
		d := must(delta.Open(t.Context(), repo, from, to, changes))
		return Case{d, repo, map[string]string{}}
	}
}
