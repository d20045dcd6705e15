// Package deltatest makes a Delta from a text archive.
package deltatest

import (
	"os"
	"path/filepath"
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
	before, after := map[string]string{}, map[string]string{}
	var deleted []string
	for _, f := range archive.Files {
		if name, ok := strings.CutPrefix(f.Name, "+ "); ok {
			after[name] = string(f.Data)
		} else if name, ok = strings.CutPrefix(f.Name, "- "); ok {
			before[name], deleted = string(f.Data), append(deleted, name)
		} else {
			before[name] = string(f.Data)
		}
	}
	dir, ctx := gittest.New(t, before), t.Context()
	gittest.Write(t, dir, after)
	for _, name := range deleted {
		must(0, os.Remove(filepath.Join(dir, name)))
	}
	repo := must(checkpoint.Open(ctx, dir))
	t.Cleanup(func() { _ = repo.Close() })
	base, tree := must(repo.TreeOf(ctx, repo.Head)), must(repo.Snapshot(ctx))
	return must(delta.Open(ctx, repo, base, tree, must(repo.Diff(ctx, base, tree))))
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
