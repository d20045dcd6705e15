package deps

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"gateloop/checkpoint"
	"gateloop/evidence/deps/gocache"
	"gateloop/evidence/deps/origin"
	"gateloop/executor/proc"
	"gateloop/internal/text"
)

// fewGoFiles is the size of a tree that compiles in less time than it takes to start the go command once more.
const fewGoFiles = 10

// provideGoBuilds gives the go command a cache that reads the user's.
// What it builds for the base goes there, as if the user had run it. Of any other tree, only what CompileGo builds is kept.
func (e *Env) provideGoBuilds(allow func(string) string) error {
	users := goEnv("GOCACHE")
	if !filepath.IsAbs(users) || !exists(users) && lookPath("go") == "" {
		return nil
	}
	layers := []string{filepath.Join(e.slot.scratch(), "go-build"), users, e.compiledGo()}
	if e.slot.onBase {
		layers = []string{users}
	}
	allow(layers[0])
	program, err := gocache.Program(layers...)
	e.set("GOCACHEPROG", program)
	e.set("GOCACHE", e.slot.cache("go-build")) // for Go before 1.24, which ignores GOCACHEPROG
	return err
}

// compiledGo returns the layer of Go's build cache that only CompileGo may write.
func (e *Env) compiledGo() string { return filepath.Join(e.slot.shared, "go-build") }

// CompileGo compiles what a `go test` needs before it starts, by a command that runs none of the tree's code.
// That makes the results fit to keep, so a package that two trees have in common is compiled once.
// It does nothing for other commands, and leaves any failure for the test to find.
func (e *Env) CompileGo(ctx context.Context, test proc.Spec) {
	args := goBuildArguments(test.Argv)
	if args == nil || e.slot.onBase || !e.hasManyGoFiles() {
		return
	}
	program, err := gocache.Program(e.compiledGo(), goEnv("GOCACHE"))
	work, workErr := e.Scratch() // other programs can write the temp folders
	if cmp.Or(err, workErr, os.MkdirAll(e.compiledGo(), 0o700)) != nil {
		return
	}
	gocache.Trim(e.compiledGo())
	_, _ = proc.Run(ctx, proc.Spec{
		Argv: append([]string{"go", "list", "-buildvcs=false", "-export", "-test", "-f", "{{/**/}}"}, args...), Dir: test.Dir,
		Env:     slices.Concat(test.Env, []string{"GOCACHEPROG=" + program, "GOTMPDIR=" + work, "PATH=" + os.Getenv("PATH")}),
		Confine: test.Confine.With(e.compiledGo(), work), Timeout: cmp.Or(test.Timeout, stepTimeout),
	})
}

func (e *Env) hasManyGoFiles() bool {
	count := 0
	return slices.ContainsFunc(e.layout.files, func(f checkpoint.File) bool {
		if strings.HasSuffix(f.Path, ".go") {
			count++
		}
		return count > fewGoFiles
	})
}

// goBuildArguments returns the build flags and the packages of a `go test`, or nil if `go list` would not compile the same with them.
func goBuildArguments(argv []string) []string {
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
func (e *Env) markChangedHeaders(ctx context.Context) error {
	if e.req.Agent || len(e.layout.dirs("go.mod")) == 0 {
		return nil
	}
	changed, err := e.changes(ctx)
	var versions strings.Builder
	for _, p := range changed {
		isGoBeside := func(f checkpoint.File) bool { return path.Dir(f.Path) == path.Dir(p) && path.Ext(f.Path) == ".go" }
		if i, found := e.layout.find(p); found && origin.IsNative(p) && !slices.ContainsFunc(e.layout.in(path.Dir(p)), isGoBeside) {
			fmt.Fprintln(&versions, p, e.layout.files[i].Blob)
		}
	}
	if versions.Len() > 0 {
		e.set("CGO_CPPFLAGS", strings.TrimSpace(fmt.Sprintf("%s -DGATELOOP_SOURCES_%x", goEnv("CGO_CPPFLAGS"), mix(versions.String()))))
	}
	return err
}
