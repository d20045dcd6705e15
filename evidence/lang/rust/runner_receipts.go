package rust

import (
	"cmp"
	"os"
	"path"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"gateloop/evidence/checks/report"
	"gateloop/evidence/lang"
	"gateloop/evidence/lang/runner"
)

// logWarning is what the harness prints of the argument with which we ask for its log.
const logWarning = "warning: `--logfile` is deprecated\n"

func installHooks(j *runner.Job) {
	if j.IsScript {
		j.Shadow(hooks, "cargo")
		j.Hooks.Install(hooks, "nextest.toml")
	}
	// Cargo splits the runner's path at spaces.
	if variable := runnerVariable(j); variable != "" && j.WantsReceipts && !strings.Contains(j.Hooks.Dir, " ") {
		j.Setenv(variable, j.Hooks.Install(hooks, "cargo-binary.sh"))
		j.Hooks.Remarks = append(j.Hooks.Remarks, logWarning)
	}
}

// runnerVariable returns the variable that names Cargo's runner for this machine, or "" if the user may have one.
func runnerVariable(j *runner.Job) string {
	arch := map[string]string{"amd64": "X86_64", "arm64": "AARCH64"}[runtime.GOARCH]
	system := map[string]string{"linux": "UNKNOWN_LINUX_GNU", "darwin": "APPLE_DARWIN"}[runtime.GOOS]
	name := "CARGO_TARGET_" + arch + "_" + system + "_RUNNER"
	home, _ := os.UserHomeDir()
	folders := []string{cmp.Or(j.Getenv("CARGO_HOME"), home+"/.cargo")}
	for dir := range lang.Up(path.Join(j.Root, j.Dir)) {
		folders = append(folders, dir+"/.cargo")
	}
	namesRunner := func(folder string) bool {
		return strings.Contains(runner.Read(os.DirFS(folder), "config.toml")+runner.Read(os.DirFS(folder), "config"), "runner")
	}
	if j.Getenv(name) != "" || runner.HasFlag(j.Argv, "--config") || slices.ContainsFunc(folders, namesRunner) {
		return ""
	}
	return name
}

// receipts confirms the tests that passed in a binary's log, and the examples, since rustdoc keeps what they print to itself.
func receipts(j *runner.Job) func(report.Test) bool {
	passed := map[string]bool{}
	for _, file := range j.Hooks.Written() {
		if path.Ext(file) != ".cargolog" {
			continue
		}
		binary, _, _ := strings.Cut(strings.TrimSuffix(path.Base(file), ".cargolog"), "-")
		for line := range strings.Lines(runner.ReadWritten(file)) {
			if name, ok := strings.CutPrefix(strings.TrimSpace(line), "ok "); ok {
				passed[binary+"::"+name] = true
			}
		}
	}
	return func(t report.Test) bool { return passed[t.Suite+"::"+t.Name] || strings.HasSuffix(t.Suite, " (doc)") }
}

// mayFailByArguments reports whether a test failed, in a run that complains of our argument or a tree that reads its arguments.
func mayFailByArguments(j *runner.Job, tests []report.Test, output string) bool {
	if !slices.ContainsFunc(tests, func(t report.Test) bool { return t.Status == report.Failed && path.Ext(t.File) == ".rs" }) {
		return false
	}
	readsArguments := regexp.MustCompile(`\bargs(_os)?\(\)`)
	return strings.Contains(output, "--logfile") || slices.ContainsFunc(j.Paths(), func(file string) bool {
		return path.Ext(file) == ".rs" && readsArguments.MatchString(runner.Read(j.Tree, file))
	})
}
