package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"

	"gateloop/checkpoint"
	"gateloop/executor/proc"
)

// workspace is a temporary folder. While it is open, Gateloop's cache lies in
// it, for this process and its children.
type workspace struct{ dir string }

func newWorkspace() (workspace, error) {
	dir, err := os.MkdirTemp("", "gateloop-bench-")
	if err != nil {
		return workspace{}, err
	}
	if cache, err := os.UserCacheDir(); err == nil && os.Getenv("GOCACHE") == "" {
		_ = os.Setenv("GOCACHE", filepath.Join(cache, "go-build")) // Go's own stays warm
	}
	return workspace{dir}, errors.Join(os.Setenv("XDG_CACHE_HOME", filepath.Join(dir, "cache")), os.Setenv("XDG_STATE_HOME", filepath.Join(dir, "state")))
}

func (w workspace) remove() { _ = os.RemoveAll(w.dir) }

// gateloop returns the absolute path of the program to measure. If none is
// named, it is built from the module of the current folder.
func (w workspace) gateloop(ctx context.Context, named string) (string, error) {
	if named != "" {
		return filepath.Abs(named)
	}
	program := filepath.Join(w.dir, "gateloop")
	if _, err := proc.Output(ctx, proc.Spec{Argv: []string{"go", "build", "-o", program, "gateloop/cmd/gateloop"}}); err != nil {
		return "", fmt.Errorf("build gateloop: %w; run this in its source folder, or pass -gateloop", err)
	}
	return program, nil
}

// prepare returns the program to measure, and a generated repository of that many files to run it in.
func (w workspace) prepare(ctx context.Context, named string, files int) (program, repo string, err error) {
	if program, err = w.gateloop(ctx, named); err == nil {
		repo, err = w.generate(ctx, files)
	}
	return program, repo, err
}

var words = strings.Fields(`account batch cache client config cursor digest event filter graph header index job key ledger limit
	login message metric node order packet parser queue record request route schema session socket stream task timeout token user value`)

// generate makes a packed repository of that many Go files, the same each time:
// about 2 kB each, ten to a package, in two levels of folders.
func (w workspace) generate(ctx context.Context, files int) (string, error) {
	dir, random := filepath.Join(w.dir, fmt.Sprint("repo-", files)), rand.New(rand.NewPCG(1, 2))
	word := func() string { return words[random.IntN(len(words))] }
	title := func() string { s := word(); return strings.ToUpper(s[:1]) + s[1:] }
	for n := range files {
		source := fmt.Appendf(nil, "package pkg%d\n", n/10)
		for f := range 12 {
			source = fmt.Appendf(source, "\n// %[1]s%[2]d_%[3]d scales the %[4]s of a %[5]s.\nfunc %[1]s%[2]d_%[3]d(%[4]sCount int) int {\n\treturn %[4]sCount * %[6]d\n}\n",
				title()+title(), n, f, word(), word(), random.IntN(1000))
		}
		name := filepath.Join(dir, generatedPath(n))
		if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o755), os.WriteFile(name, source, 0o644)); err != nil {
			return "", err
		}
	}
	if err := os.WriteFile(filepath.Join(dir, "go.mod"), []byte("module example.com/generated\n\ngo 1.22\n"), 0o644); err != nil {
		return "", err
	}
	if err := checkpoint.Create(ctx, dir, "Generate the files"); err != nil {
		return "", err
	}
	_, err := succeed(ctx, dir, "git", "gc", "-q")
	return dir, err
}

// generatedPath returns the path of the nth generated file.
func generatedPath(n int) string {
	return fmt.Sprintf("area%d/pkg%d/%s%d.go", n/300, n/10, words[n%len(words)], n)
}
