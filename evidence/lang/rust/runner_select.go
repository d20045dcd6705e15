package rust

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"gateloop/evidence/checks/report"
	"gateloop/evidence/lang/runner"
)

// selectTests returns the arguments that select tests by name, and build no more targets than have them.
func selectTests(j *runner.Job) []string {
	if slices.Contains(j.Argv, "--") {
		return nil
	}
	args := selectTargets(j)
	if len(j.Tests) > 0 {
		args = append(args, "--")
	}
	for _, t := range j.Tests {
		args = append(args, strings.Fields(t.Name + " .")[0]) // a doc test is found by its file, or by its item
	}
	return args
}

func selectTargets(j *runner.Job) (args []string) {
	if runner.HasFlag(j.Argv, "--lib", "--doc", "--all-targets", "--bin", "--bins", "--test", "--tests", "--example", "--examples", "--bench", "--benches") {
		return nil
	}
	if len(j.Files) > 0 && !slices.ContainsFunc(j.Files, func(file string) bool { return !isOwnTarget(j, file) }) {
		for _, file := range slices.Compact(slices.Sorted(slices.Values(j.Files))) {
			args = append(args, "--test", strings.TrimSuffix(path.Base(file), ".rs"))
		}
		return args
	}
	if len(j.Tests) > 0 && !slices.ContainsFunc(j.Tests, func(t report.Test) bool { return !isTestFunction(j, t) }) {
		return []string{"--tests"} // all but the doc tests and the examples
	}
	return nil
}

// isOwnTarget reports whether the command knows a file as a target of the file's name. Cargo refuses a name that it does not know.
func isOwnTarget(j *runner.Job, file string) bool {
	crate := path.Dir(path.Dir(file))
	manifest := j.Source(path.Join(crate, "Cargo.toml"))
	if path.Base(path.Dir(file)) != "tests" || manifest == "" || runner.HasFlag(j.Argv, "-p", "--package", "--exclude", "--manifest-path") {
		return false
	}
	isRenamed := strings.Contains(manifest, "autotests") || strings.Contains(manifest, "tests/"+path.Base(file))
	isSelected := crate == path.Clean(j.Dir) || runner.HasFlag(j.Argv, "--workspace", "--all")
	return isSelected && !isRenamed && !strings.Contains(manifest, "required-features")
}

// isTestFunction is false for a doc test, whose name may be that of its item alone, and for a test that a macro makes.
func isTestFunction(j *runner.Job, t report.Test) bool {
	name := regexp.QuoteMeta(t.Name[strings.LastIndex(t.Name, ":")+1:])
	declared, err := regexp.MatchString(`#\[(\w+::)?test\b[^\]]*\]\s*(#\[[^\]]*\]\s*)*(async )?fn `+name+`\(`, j.Source(t.File))
	return err == nil && declared
}
