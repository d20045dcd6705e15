package report_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	_ "gateloop/evidence/checks" // for the languages' noise
	"gateloop/evidence/checks/report"
	"gateloop/evidence/lang/registry"
)

func lines(parser func() report.Parser) func(string) report.Report {
	return func(input string) report.Report {
		l := &report.Lines{Parsers: []report.Parser{parser()}}
		half := len(input) / 2
		fmt.Fprint(l, input[:half])
		fmt.Fprint(l, input[half:])
		return l.Reports()[0]
	}
}

var readers = map[string]func(string) report.Report{
	"go":     lines(func() report.Parser { return registry.RunnersOf("a.go").Printed.Parser(nil) }),
	"cargo":  lines(func() report.Parser { return registry.RunnersOf("a.rs").Printed.Parser(nil) }),
	"tap":    lines(func() report.Parser { return &report.TAP{} }),
	"events": lines(func() report.Parser { return &report.Events{} }),
	"junit":  func(input string) report.Report { return report.JUnit(strings.NewReader(input)) },
	"jest": func(input string) report.Report {
		return registry.RunnersOf("a.js").Reports[".jest"](strings.NewReader(input))
	},
}

// goEvents spells out lines of "ACTION TEST OUTPUT", all of the package p. "-" is no test.
func goEvents(events ...string) (stream string) {
	for _, event := range events {
		f := append(strings.SplitN(event, " ", 3), "-", "")
		line, _ := json.Marshal(map[string]string{"Action": f[0], "Package": "p", "Test": strings.TrimPrefix(f[1], "-"), "Output": f[2] + "\n"})
		stream += string(line) + "\n"
	}
	return stream
}

const maxName, messageLimit = 1 << 10, 2 << 10

const junitFrame = "\n\tat org.junit.Runner.run(Runner.java:1)"

const cargoStart = "     Running unittests src/lib.rs (target/debug/deps/calc-0123)\n\nrunning 2 tests\n"

// samples want "whole", "cut" or "none", then each test as "STATUS ID", with "=" and a part of its message.
var samples = []struct{ reader, input, want string }{
	{"go", goEvents("run A", "pass A", "output - PASS", "pass"), "whole; passed p.A"},
	{"go", goEvents("output - ?  p [no test files]", "skip"), "whole"},
	{"go", goEvents("run A", "output A     a_test.go:1: no", "fail A", "run A", "pass A", "output - FAIL", "fail"), "whole; failed p.A=a_test.go:1: no"},
	{"go", goEvents("run B", "pause B", "run A", "output A panic: test timed out", "fail"), "cut; failed p.A=timed out"},
	{"go", goEvents("run A", "pass A", "output - PASS", "output - found a leak", "fail"), "whole; passed p.A; failed p=found a leak"},
	{"go", goEvents("output - no database", "output - ok p", "pass"), "whole; skipped p=no database"},
	{"go", goEvents("output - \tp\t\tcoverage: 0.0% of statements", "pass"), "whole"},
	{"go", goEvents("output - \tp\t\tcoverage: 0.0% of statements", "output - ok p", "pass"), "whole; skipped p"},
	{"go", goEvents("run A", "pass A", "output - ok p", "pass"), "cut; passed p.A"},
	{"go", goEvents("run A", "pass A"), "cut; passed p.A; failed p"},
	{"go", "# p\n./a.go:1:1: undefined: x\nFAIL\tp [build failed]\n", "whole; broken p=undefined: x"},
	{"go", "go: errors parsing go.mod\n", "none"},

	{"cargo", cargoStart + "test a ... noise\nok\ntest b - should panic ... FAILED\n\nfailures:\n\n---- b stdout ----\ntest c ... ok\nboom\n\nfailures:\n    b\n\n" +
		"test result: FAILED. 1 passed; 1 failed; 0 ignored; 0 measured\n", "whole; passed calc::a; failed calc::b=boom"},
	{"cargo", cargoStart + "test a ... ok\ntest result: ok. 2 passed; 0 failed; 0 ignored\n", "cut; passed calc::a"},
	{"cargo", cargoStart + "test a ... ok\nerror: test failed, to rerun pass `--lib`\n", "cut; failed calc; passed calc::a"},
	{"cargo", "     Running tests/own.rs (target/debug/deps/own-0123)\nall fine\n", "whole; passed own"},
	{"cargo", "   Doc-tests calc\nrunning 2 tests\ntest src/lib.rs - f (line 3) ... ok\ntest src/lib.rs - f (line 9) ... ignored\ntest result: ok. 1 passed; 0 failed; 1 ignored\n",
		"whole; passed calc (doc)::src/lib.rs - f; skipped calc (doc)::src/lib.rs - f #2"},
	{"cargo", "   Doc-tests calc\nrunning 1 test\ntest a.rs - f (line 1) ... ok\ntest result: ok. 1 passed; 0 failed; 0 ignored\n\n" +
		"running 1 test\ntest a.rs - g (line 4) - compile fail ... FAILED\ntest result: FAILED. 0 passed; 1 failed; 0 ignored\nerror: doctest failed\n",
		"whole; passed calc (doc)::a.rs - f; failed calc (doc)::a.rs - g"},
	{"cargo", cargoStart + "test a ... \ntest ui/x.rs [should pass] ... ok\nok\ntest ui/y.rs ... mismatch\nEXPECTED: z\ntest b ... FAILED\n" +
		"test result: FAILED. 1 passed; 1 failed; 0 ignored\n", "whole; passed calc::a; failed calc::b=EXPECTED: z"},
	{"cargo", cargoStart + "test ui/x.rs ... ok\ntest b       ... ok\ntest result: ok. 2 passed; 0 failed; 0 ignored\n", "whole; passed calc::b; passed calc::ui/x.rs"},
	{"cargo", "warning: unused\nerror[E0425]: no x\n --> src/lib.rs:1:1\nerror: could not compile `a-b` (lib)\nerror: could not compile `a-b` (lib test)\n", "cut; broken a_b=no x"},

	{"tap", "TAP version 13\r\n# Subtest: a\r\n    not ok 1 - b\r\n      ---\r\n      error: boom\r\n      ...\r\n    1..1\r\nnot ok 1 - a\r\nnot ok 2 c # TODO\r\n1..2\r\n",
		"whole; failed a > b=boom; failed a; skipped c"},
	{"tap", "1..2\nok 1 a #SKIP\nok 2 fixes #12\n", "whole; skipped a; passed fixes #12"},
	{"tap", "1..2\nok 1\n", "cut; passed 1"},
	{"tap", "1..1\nnot ok 1 a\n# got 2\nBail out!\n", "cut; failed a=got 2"},
	{"tap", "ok then\nok  \tp\t0.1s\n", "none"},

	{"events", `{"file":"f","name":"a","status":"passed"}` + "\n" + `{"end":true}`, "whole; passed f::a"},
	{"events", `{"end":true}` + "\n" + `{"file":"f","name":"a","status":"passed"}`, "cut"},
	{"events", "", "cut"},

	{"junit", "\ufeff" + `<testsuites><testsuite><testcase classname="C" name="a()"/><testcase classname="C" name="b"><failure message="boom"><![CDATA[trace]]></failure>` +
		`</testcase><testcase classname="C" name="c"><skipped/></testcase><testcase classname="D" name=""><error/></testcase></testsuite></testsuites>`,
		"whole; passed C.a; failed C.b=boom\ntrace; skipped C.c; broken D"},
	{"junit", "<?xml version='1.0' encoding='ISO-8859-1'?><testsuite><testcase name='caf\xe9'/>", "cut; passed café"},
	{"junit", `<testsuite><testcase name="a"><failure>boom` + strings.Repeat(junitFrame, 99) + "\nCaused by: x\n\tat C.f(C.java:1)" + strings.Repeat(junitFrame, 99) +
		"</failure></testcase></testsuite>", "whole; failed a=boom\nCaused by: x\n\tat C.f(C.java:1)"},
	{"junit", "<project><testcase/></project>", "none"},

	{"jest", `{"success":false,"testResults":[{"name":"f","status":"failed","message":"no module"},{"name":"g","status":"failed","assertionResults":` +
		`[{"ancestorTitles":["","s"],"title":"a","status":"failed","failureMessages":["\u001b[31mboom\u001b[0m\n    at x (/node_modules/y)\n    at g:1"]}]}]}`,
		"whole; broken f=no module; failed g::s > a=boom\n    at g:1"},
	{"jest", "", "cut"},
}

func TestReaders(t *testing.T) {
	for _, sample := range samples {
		r := readers[sample.reader](sample.input)
		want := strings.Split(sample.want, "; ")
		ok := r.Found == (want[0] != "none") && r.Whole == (want[0] == "whole") && len(r.Tests) == len(want)-1
		for i := 0; ok && i < len(r.Tests); i++ {
			test, message, _ := strings.Cut(want[i+1], "=")
			ok = string(r.Tests[i].Status)+" "+r.Tests[i].ID == test && strings.Contains(r.Tests[i].Message, message)
		}
		if !ok {
			t.Errorf("%s read\n%s\nas %+v, want %s", sample.reader, sample.input, r, sample.want)
		}
	}
}

func TestTrim(t *testing.T) {
	for message, want := range map[string]string{
		"\n    def f():\n>       g()\n_ _ _ _ _ _ \nE   boom\n": "    def f():\n>       g()\nE   boom",
		"boom\n 0: core::panic\n   at /rustc/1/panic.rs:1\n 1: calc::f\n   at ./src/lib.rs:2\n" +
			"note: Some details are omitted, run with `RUST_BACKTRACE=full`\n": "boom\n 1: calc::f\n   at ./src/lib.rs:2",
	} {
		if got := report.Trim(message); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestLimits(t *testing.T) {
	r := readers["tap"]("1..1\nnot ok 1 " + strings.Repeat("n", 1<<20) + "\n" + strings.Repeat("# said again\n", 10_000))
	if test := r.Tests[0]; len(test.ID) > maxName || len(test.Message) > 2*messageLimit {
		t.Errorf("kept %d bytes of a name and %d of a message", len(test.ID), len(test.Message))
	}
}

func fuzz(f *testing.F, reader string) {
	for _, sample := range samples {
		if sample.reader == reader {
			f.Add(sample.input)
		}
	}
	f.Fuzz(func(t *testing.T, input string) {
		r := readers[reader](input)
		if !r.Found && (r.Whole || len(r.Tests) > 0) {
			t.Errorf("no report, but %+v", r)
		}
		for _, test := range r.Tests {
			if test.Status == "" || !utf8.ValidString(test.ID+test.Name+test.Message) || len(test.Message) > 2*messageLimit {
				t.Errorf("%+v", test)
			}
		}
	})
}

func FuzzGo(f *testing.F)     { fuzz(f, "go") }
func FuzzCargo(f *testing.F)  { fuzz(f, "cargo") }
func FuzzTAP(f *testing.F)    { fuzz(f, "tap") }
func FuzzEvents(f *testing.F) { fuzz(f, "events") }
func FuzzJUnit(f *testing.F)  { fuzz(f, "junit") }
func FuzzJest(f *testing.F)   { fuzz(f, "jest") }

func TestNamesakesAreNumberedByTheirLines(t *testing.T) {
	var b report.Builder
	for _, line := range []int{30, 10, 20} {
		b.Add(report.Test{ID: "add", Line: line, Status: report.Passed})
	}
	for _, test := range b.Finish(report.ByFile).Tests {
		if want := map[int]string{10: "add", 20: "add #2", 30: "add #3"}[test.Line]; test.ID != want {
			t.Errorf("the test at line %d is %q, want %q", test.Line, test.ID, want)
		}
	}
}
