package checks

import (
	"cmp"
	"context"
	"io"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"gateloop/evidence/checks/report"
	"gateloop/evidence/deps"
)

// The code under test can print whatever a runner prints, and write any file that a runner writes.
// A receipt is what a runner leaves beside its report once it has really run the tests.
// A pass without one is marked Unconfirmed, and package proof then finds out by another run.

// receipts is what the test binaries of Go and Rust left in one run.
type receipts struct {
	goPackages map[string]bool // by folder: whether each binary that started there came to its end
	rustTests  map[string]bool // "BINARY::TEST", for those that passed
}

func (h *hooks) receipts() receipts {
	r := receipts{goPackages: map[string]bool{}, rustTests: map[string]bool{}}
	for _, file := range h.written() {
		switch stem := strings.TrimSuffix(file, filepath.Ext(file)); filepath.Ext(file) {
		case ".package":
			const buffer = 4096 // a log that was never closed is a whole number of these
			info, err := os.Lstat(stem + ".testlog")
			dir := readText(file)
			ended, seen := r.goPackages[dir]
			r.goPackages[dir] = (ended || !seen) && err == nil && info.Size()%buffer != 0
		case ".cargolog":
			binary, _, _ := strings.Cut(filepath.Base(stem), "-")
			for line := range strings.Lines(readText(file)) {
				if name, passed := strings.CutPrefix(strings.TrimSpace(line), "ok "); passed {
					r.rustTests[binary+"::"+name] = true
				}
			}
		}
	}
	return r
}

func readText(file string) string {
	var content strings.Builder
	readReport(file, func(r io.Reader) report.Report {
		_, _ = io.Copy(&content, r)
		return report.Report{}
	})
	return content.String()
}

// markUnconfirmed marks the passes of a located report that nothing but the report speaks for.
func (b *bench) markUnconfirmed(c Check, r report.Report, left receipts) {
	for i, t := range r.Tests {
		confirmed := r.Sealed
		switch r.Format {
		case report.GoTest:
			confirmed = left.goPackages[path.Join(b.dir, path.Dir(t.File))]
		case report.CargoTest: // rustdoc keeps what its examples print to itself
			confirmed = left.rustTests[t.Suite+"::"+t.Name] || strings.HasSuffix(t.Suite, " (doc)")
		case report.JUnitXML: // these run the tests in another process, and fail if it ends before they do
			confirmed = c.Runner == RunnerMaven || c.Runner == RunnerGradle
		}
		r.Tests[i].Unconfirmed = t.Status == Passed && !confirmed
	}
}

// mayWrapGo reports whether the user leaves it to `go test` how a test binary is started.
func mayWrapGo(env []string) bool {
	return deps.GetVar(env, "GOOS")+deps.GetVar(env, "GOARCH") == "" && !strings.Contains(deps.GetVar(env, "GOFLAGS"), "-exec")
}

// cargoRunnerVariable returns the variable that names Cargo's runner for this machine, or "" if the user may have one.
func cargoRunnerVariable(command *deps.Command) string {
	arch := map[string]string{"amd64": "X86_64", "arm64": "AARCH64"}[runtime.GOARCH]
	system := map[string]string{"linux": "UNKNOWN_LINUX_GNU", "darwin": "APPLE_DARWIN"}[runtime.GOOS]
	name := "CARGO_TARGET_" + arch + "_" + system + "_RUNNER"
	home, _ := os.UserHomeDir()
	folders := []string{cmp.Or(deps.GetVar(command.Env, "CARGO_HOME"), home+"/.cargo")}
	for dir := command.Dir; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		folders = append(folders, dir+"/.cargo")
	}
	namesRunner := func(folder string) bool {
		return strings.Contains(read(os.DirFS(folder), "config.toml")+read(os.DirFS(folder), "config"), "runner")
	}
	if deps.GetVar(command.Env, name) != "" || hasFlag(command.Argv, "--config") || slices.ContainsFunc(folders, namesRunner) {
		return ""
	}
	return name
}

// needsCargoLog is false for the base, and for the runs that only serve to compare with the change's.
func (b *bench) needsCargoLog() bool { return !b.isBase && !b.once }

// executeAsUsual is execute, but does without Cargo's receipts where tests fail because they see the argument that asks for them.
func (b *bench) executeAsUsual(ctx context.Context, c Check, s selection) (result, error) {
	logged, err := b.execute(ctx, c, s)
	if err != nil || !b.mayFailByArguments(ctx, logged.Run) {
		return logged, err
	}
	s.noCargoLog = true
	plain, err := b.execute(ctx, c, s)
	if err != nil || len(plain.Red()) >= len(logged.Red()) {
		return plain, err
	}
	// Or else a test failed by accident, which is for the retries to show.
	s.noCargoLog = false
	again, err := b.execute(ctx, c, s)
	if len(again.Red()) < len(logged.Red()) {
		return logged, err
	}
	return plain, err
}

// mayFailByArguments reports whether a Rust test failed, in a run that complains of our argument or a tree that reads its arguments.
func (b *bench) mayFailByArguments(ctx context.Context, run Run) bool {
	failed := slices.ContainsFunc(run.Tests, func(t Test) bool { return t.Status == Failed && path.Ext(t.File) == ".rs" })
	if !failed || !b.needsCargoLog() {
		return false
	}
	if strings.Contains(run.Output, "--logfile") {
		return true
	}
	files, _ := b.repo.Files(ctx, b.id)
	readsArguments := regexp.MustCompile(`\bargs(_os)?\(\)`)
	for _, f := range files {
		if path.Ext(f.Path) == ".rs" && readsArguments.MatchString(read(b.tree, f.Path)) {
			return true
		}
	}
	return false
}
