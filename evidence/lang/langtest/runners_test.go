package langtest

import (
	"regexp"
	"strings"
	"testing"
	"testing/fstest"

	"gateloop/evidence/checks"
	"gateloop/evidence/lang/registry"
)

// projects reads the languages' archives testdata/runner*.txtar, whose keys are:
//
//	check    the command that is detected
//	command  another one to run, if any
//	setup    what the user has run in their checkout, if anything
//	result   for each test of the base, "STATUS ID FILE:LINE"
//	CHANGE   for each change, "proved" if it finalizes with proof, "broken" if it does not build, or else the decision
func projects(t testing.TB) []project {
	return readProjects(t, "../*/testdata/runner*.txtar")
}

func nameOf(p project) string {
	return strings.Replace(p.Path[len("../"):], "/testdata/", "-", 1)
}

func TestRunnerIsDetectedAndRecognised(t *testing.T) {
	covered := map[string]bool{}
	for _, p := range projects(t) {
		tree := fstest.MapFS{}
		for name, content := range p.Folders["base"] {
			tree[name] = &fstest.MapFile{Data: []byte(content)}
		}
		found := checks.Detect(tree, "", nil)
		if len(found) != 1 || found[0].Name != p.Key("check") || found[0].Kind != checks.KindTest || found[0].Runner == "" {
			t.Errorf("%s: detected %+v, want %s", nameOf(p), found, p.Key("check"))
			continue
		}
		_, tools := registry.Runner(found[0].Runner)
		covered[tools.Extensions[0]] = true
	}
	for _, tools := range registry.Runners {
		if !covered[tools.Extensions[0]] {
			t.Errorf("the language of %s has no testdata/runner.txtar", tools.Runners[0].Name)
		}
	}
}

func TestRunnersDoNotClash(t *testing.T) {
	for _, tools := range registry.Runners {
		for _, r := range tools.Runners {
			if _, found := registry.Runner(r.Name); found != tools {
				t.Errorf("two runners are called %s", r.Name)
			}
		}
		for _, ext := range tools.Extensions {
			if registry.RunnersOf("a"+ext) != tools {
				t.Errorf("the runners of two languages test %s files", ext)
			}
		}
		if m := tools.Messages; regexp.MustCompile(m.BuildError).NumSubexp() > 0 || m.MissingName != "" && regexp.MustCompile(m.MissingName).NumSubexp() == 0 {
			t.Errorf("%s: only MissingName has groups, and it must", tools.Runners[0].Name)
		}
	}
}

// FuzzHookReports gives each language's readers whatever a check may have written.
func FuzzHookReports(f *testing.F) {
	f.Add("")
	f.Add(`<testsuites><testsuite name="A" file="f"><testcase name="a with data set #0"><error type="ParseError"/></testcase>`)
	f.Add(`{"backtraceGraph":{"nodes":[{"file":1,"line":1,"parent":0}]},"tests":[{"name":"a","backtrace":0}]}<testsuite><testcase name="a" status="run"/>`)
	f.Add("/app\nended\n" + `<testsuites><testsuite name="a.test.ts"><testsuite name="a"><testcase name="b" line="2"><failure/></testcase>`)
	f.Fuzz(func(t *testing.T, content string) {
		for _, tools := range registry.Runners {
			for ext, read := range tools.Reports {
				r := read(strings.NewReader(content))
				if r.Whole && (!r.Found || content == "") {
					t.Errorf("%s: %+v", ext, r)
				}
			}
		}
	})
}
