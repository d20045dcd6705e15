package checks

import (
	"testing"
	"testing/fstest"

	"gateloop/evidence/checks/report"
)

func makeTest(makefile string) (fstest.MapFS, Check) {
	return fstest.MapFS{"Makefile": {Data: []byte(makefile)}, "tests/smoke.sh": {}}, newCheck(".", "make", "test")
}

func TestStepsLeftAfterOneRunnerFailed(t *testing.T) {
	for makefile, want := range map[string]bool{
		"test:\n\tgo vet ./...\n\t@A=1 go test ./...\n\techo done\nrace:\n\tgo test -race ./...\n": false,
		"test:\n\tgo test ./a || go test ./a\n":                                                    false,
		"test:\nifdef CI\n\tgo test -race\nelse\n\tgo test\nendif\n":                               false,
		"test:\n\tgo test -run 'A && pytest' # && pytest\n":                                        false,
		"test:\n\tgo test ./a && pytest\n":                                                         true,
		"test: unit # and then\n\tsh tests/smoke.sh\nunit:\n\tgo test ./...\n":                     true,
	} {
		if tree, c := makeTest(makefile); hasStepsLeft(tree, c, []report.Report{{Format: report.ByFile}}) != want {
			t.Errorf("want %v for:\n%s", want, makefile)
		}
	}
}

func FuzzSteps(f *testing.F) {
	f.Add("test: test a\n\tA=1 && sh tests/smoke.sh\n")
	f.Fuzz(func(t *testing.T, makefile string) {
		tree, c := makeTest(makefile)
		hasStepsLeft(tree, c, nil)
	})
}
