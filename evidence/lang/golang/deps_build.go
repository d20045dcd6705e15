package golang

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"gateloop/checkpoint"
	"gateloop/evidence/deps/toolchain"
	"gateloop/evidence/lang/golang/deps/gocache"
	"gateloop/executor/proc"
	"gateloop/internal/text"
)

// fewFiles is the size of a tree that compiles in less time than it takes to start the go command once more.
const fewFiles = 10

// provideBuildCache gives the go command a cache that reads the user's.
// What it builds for the base goes there, as if the user had run it. Of any other tree, only what precompile builds is kept.
func provideBuildCache(t *toolchain.Tree) error {
	if !t.Agent && !strings.Contains(goEnv(t.Checkout, "GOFLAGS"), "-count") {
		addFlag(t, "GOFLAGS", "-count=1") // no cached test result
	}
	users := goEnv(t.Checkout, "GOCACHE")
	if !filepath.IsAbs(users) || !toolchain.Exists(users) && t.LookPath("go") == "" {
		return nil
	}
	layers := []string{t.Scratch + "/go-build", users, precompiled(t)}
	if t.OnBase {
		layers = []string{users}
	}
	program, err := gocache.Program(layers...)
	t.Set("GOCACHEPROG", program)
	t.SetAll("GOCACHE=$caches/go-build") // for Go before 1.24, which ignores GOCACHEPROG
	return errors.Join(err, t.Allow(layers[0]))
}

// precompiled returns the layer of the build cache that only precompile may write.
func precompiled(t *toolchain.Tree) string { return t.Shared + "/go-build" }

// precompile compiles what a `go test` needs, by a command that runs none of the tree's code.
// That makes the results fit to keep, so a package that two trees have in common is compiled once.
func precompile(ctx context.Context, t *toolchain.Tree, test proc.Spec) {
	args := buildArguments(test.Argv)
	if args == nil || t.OnBase || len(lastingFiles(t)) <= fewFiles {
		return
	}
	program, err := gocache.Program(precompiled(t), goEnv(t.Checkout, "GOCACHE"))
	work, workErr := t.NewScratch() // other programs can write the temp folders
	if cmp.Or(err, workErr, os.MkdirAll(precompiled(t), 0o700)) != nil {
		return
	}
	gocache.Trim(precompiled(t))
	_, _ = proc.Run(ctx, proc.Spec{
		Argv: append([]string{"go", "list", "-buildvcs=false", "-export", "-test", "-f", "{{/**/}}"}, args...), Dir: test.Dir,
		Env:     slices.Concat(test.Env, []string{"GOCACHEPROG=" + program, "GOTMPDIR=" + work, "PATH=" + t.Environ.Get("PATH")}),
		Confine: test.Confine.With(precompiled(t), work), Timeout: cmp.Or(test.Timeout, toolchain.StepTimeout),
	})
}

// lastingFiles returns the Go files whose packages a later tree may have too.
func lastingFiles(t *toolchain.Tree) []checkpoint.File {
	changed := map[string]bool{}
	if t.IsVariant {
		for _, p := range t.Changed {
			changed[path.Dir(p)] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(t.Files), func(f checkpoint.File) bool { return isNotGo(f) || changed[path.Dir(f.Path)] })
}

func isNotGo(f checkpoint.File) bool { return path.Ext(f.Path) != ".go" }

// buildArguments returns the build flags and the packages of a `go test`, or nil if `go list` would not compile the same with them.
func buildArguments(argv []string) []string {
	if len(argv) < 2 || argv[0] != "go" || argv[1] != "test" {
		return nil
	}
	var flags, packages []string
	for i, arg := range argv {
		switch {
		case text.HasAnyPrefix(arg, "-cover", "-gcflags", "-overlay", "-toolexec", "-modfile", "-asan", "-msan", "-C", "-args"):
			return nil
		case arg == "-race" || arg == "-trimpath" || text.HasAnyPrefix(arg, "-tags=", "-mod="):
			flags = append(flags, arg)
		case (arg == "-tags" || arg == "-mod") && i+1 < len(argv):
			flags = append(flags, arg+"="+argv[i+1])
		case arg == "." || strings.HasPrefix(arg, "./"):
			packages = append(packages, arg)
		}
	}
	if len(packages) == 0 {
		return nil
	}
	return append(flags, packages...)
}

// markChangedHeaders makes cgo compile again after a change to a C file outside any package.
// The go command does not look at those, and would take the base's build for the tree's.
func markChangedHeaders(t *toolchain.Tree) {
	var versions strings.Builder
	for _, p := range t.Changed {
		isGoBeside := func(f checkpoint.File) bool { return path.Dir(f.Path) == path.Dir(p) && !isNotGo(f) }
		if i, found := t.Find(p); found && t.IsNative(p) && !slices.ContainsFunc(t.FilesIn(path.Dir(p)), isGoBeside) {
			fmt.Fprintln(&versions, p, t.Files[i].Blob)
		}
	}
	if versions.Len() > 0 && t.HasProject("go.mod") {
		addFlag(t, "CGO_CPPFLAGS", fmt.Sprintf("-DGATELOOP_SOURCES_%x", toolchain.Hash(versions.String())))
	}
}
