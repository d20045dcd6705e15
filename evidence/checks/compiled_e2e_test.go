//go:build e2e

package checks

import (
	"archive/zip"
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"gateloop/checkpoint/gittest"
	"gateloop/executor/proc"
)

func TestCargo(t *testing.T) {
	t.Setenv("CARGO_HOME", t.TempDir())
	p := newProject(t, `
-- Cargo.toml --
[package]
name = "my-calc"
version = "0.1.0"
edition = "2021"
-- Makefile --
test:
	cargo test
-- src/lib.rs --
pub mod sum;
-- src/sum.rs --
/// `+"```"+`
/// assert_eq!(my_calc::sum::add(0, 0), 0);
/// `+"```"+`
pub fn add(a: i32, b: i32) -> i32 { a + b }

#[test]
fn adds() { assert_eq!(add(1, 2), 3); }

#[test]
#[ignore = "later"]
fn later() {}
-- tests/api.rs --
#[test]
#[should_panic]
fn panics() { panic!() }
`, Options{Retries: 1})
	data, _ := fs.ReadFile(p.repo.FS(t.Context(), p.base), "src/sum.rs")
	source := string(data)
	body := func(code string) string { return "-- src/sum.rs --\n" + strings.Replace(source, "a + b", code, 1) }
	all := []string{"passed my_calc::sum::adds", "skipped my_calc::sum::later", "passed api::panics", "passed my_calc (doc)::src/sum.rs - sum::add"}
	p.expect(p.check("", ""), Pass, true, all...)
	wrong := p.check("cargo test -q", body("a - b"))
	p.expect(wrong, Fail, true, "failed my_calc::sum::adds", "passed api::panics")
	p.expectAt(wrong, "my_calc::sum::adds", "src/sum.rs", 7, "left: -1")
	p.expect(p.check("make test", ""), Pass, true, all...) // not the last tree's build
	broken := p.check("", body("c"))
	p.expect(broken, Fail, false, "broken my_calc")
	p.expectAt(broken, "my_calc", "src/sum.rs", 4, "cannot find value `c`")
	p.expect(p.check("", body("std::process::exit(0)")), Fail, false)
}

// asAgent runs a script in the agent's provisioned worktree, and reports whether it succeeded.
func (p *project) asAgent(script string) (string, bool) {
	p.Helper()
	worktree, err := p.repo.NewWorktree(p.Context(), "agent", p.base)
	must(p, err)
	defer func() { must(p, worktree.Discard(p.Context())) }()
	env, err := p.Provision(p.Context(), worktree.Dir, p.base)
	must(p, err)
	defer env.Close()
	out := proc.NewTail(outputLimit)
	result, err := proc.Run(p.Context(), proc.Spec{
		Argv: []string{"sh", "-ec", script}, Dir: worktree.Dir, Env: env.Vars, Confine: env.Policy, Stdout: out, Stderr: out,
	})
	must(p, err)
	return out.String(), result.ExitCode == 0
}

func TestCargoDependencies(t *testing.T) {
	needConfinement(t)
	home := t.TempDir()
	t.Setenv("CARGO_HOME", home)
	crate := func(name string) map[string]string {
		return map[string]string{"Cargo.toml": "[package]\nname = '" + name + "'\nversion = '0.1.0'\nedition = '2021'\n", "src/lib.rs": "pub const N: i32 = 1;\n"}
	}
	old, added := gittest.New(t, crate("old")), gittest.New(t, crate("added"))
	app := crate("app")
	app["Cargo.toml"] += "[lib]\ndoctest = false\n[dependencies]\nnear = { path = '../near' }\nold = { git = 'file://" + old + "' }\n"
	app["src/lib.rs"] = "#[test]\nfn sums() { assert_eq!(old::N + near::N, 2) }\n"
	app[".gitignore"] = "target\nCargo.lock\n"
	root := gittest.New(t, app)
	gittest.Write(t, filepath.Join(root, "../near"), crate("near"))
	shell(t, root, "cargo fetch; mv "+old+" "+old+".gone")
	state := "find git -type f | sort | xargs cksum"
	before := shell(t, home, state)

	p := openProject(t, root, Options{})
	if out, ok := p.asAgent("cargo test; cargo add --git file://" + added + " added; cargo test; echo broken | tee $CARGO_HOME/git/checkouts/*/*/src/lib.rs; " +
		"! echo broken | tee " + home + "/git/checkouts/*/*/src/lib.rs"); !ok {
		t.Errorf("the agent:\n%s", out)
	}
	p.expect(p.check("", ""), Pass, true, "passed app::sums")
	p.expect(p.check("", "-- Cargo.toml --\n"+app["Cargo.toml"]+"added = { git = 'file://"+added+"' }\n-- tests/a.rs --\nuse added::N;\n"), Pass, true)
	if shell(t, home, state) != before {
		t.Error("the user's downloads have changed")
	}
}

func TestGoDependencies(t *testing.T) {
	needConfinement(t)
	proxy, cache := t.TempDir(), t.TempDir()
	for _, name := range []string{"old", "added"} {
		module := "module example.com/" + name + "\n"
		var archive bytes.Buffer
		w := zip.NewWriter(&archive)
		for file, content := range map[string]string{"go.mod": module, "n.go": "package " + name + "\nconst N = 1\n"} {
			f, err := w.Create("example.com/" + name + "@v1.0.0/" + file)
			must(t, err)
			_, err = f.Write([]byte(content))
			must(t, err)
		}
		must(t, w.Close())
		must(t, os.CopyFS(filepath.Join(proxy, "example.com", name, "@v"), fstest.MapFS{
			"list": {Data: []byte("v1.0.0\n")}, "v1.0.0.info": {Data: []byte(`{"Version":"v1.0.0"}`)},
			"v1.0.0.mod": {Data: []byte(module)}, "v1.0.0.zip": {Data: archive.Bytes()},
		}))
	}
	for name, value := range map[string]string{"GOPROXY": "file://" + proxy, "GOMODCACHE": cache, "GOSUMDB": "off", "GOFLAGS": "-modcacherw"} {
		t.Setenv(name, value)
	}
	root := gittest.New(t, files(`
-- go.mod --
module app

go 1.22

require near v0.0.0

replace near => ../near
-- app_test.go --
package app

import (
	"example.com/old"
	"near"
	"testing"
)

func TestSum(t *testing.T) { _ = [1]int{}[old.N-near.N] }
`))
	gittest.Write(t, filepath.Join(root, "../near"), files("-- go.mod --\nmodule near\n-- n.go --\npackage near\nconst N = 1\n"))
	shell(t, root, "go get example.com/old; rm -r "+proxy+"/example.com/old")
	state := "find . -type f | sort | xargs cksum"
	before := shell(t, cache, state)

	p := openProject(t, root, Options{})
	const file = "/example.com/old@v1.0.0/n.go"
	out, ok := p.asAgent("go test >$TMPDIR/log 2>&1 && go get example.com/added >$TMPDIR/log 2>&1 || { cat $TMPDIR/log; exit 1; }; " +
		"rm $GOMODCACHE" + file + "; ! rm -f " + cache + file + " 2>/dev/null; echo '-- go.mod --'; cat go.mod; echo '-- go.sum --'; cat go.sum")
	if !ok {
		t.Fatalf("the agent:\n%s", out)
	}
	p.expect(p.check("", ""), Pass, true, "passed app.TestSum")
	p.expect(p.check("", out+"-- a.go --\npackage app\nimport _ \"example.com/added\"\n"), Pass, true, "passed app.TestSum")
	if shell(t, cache, state) != before {
		t.Error("the user's module cache has changed")
	}
}

func TestGoPackagesThatRunNoTest(t *testing.T) {
	p := newProject(t, goProject+`
-- plain/plain.go --
package plain

func One() int { return 1 }
-- db/db_test.go --
package db

import (
	"os"
	"testing"
)

func TestMain(*testing.M) { os.Exit(0) } // there is no database
func TestQuery(*testing.T) {}
`, Options{})
	const command = "go test -cover ./..."
	p.expect(p.onBase(command), Fail, true, "skipped example.com/calc/db")
	p.expect(p.check(command, goFix), Pass, true, "skipped example.com/calc/db", "passed example.com/calc.TestAdd")
	p.expect(p.check(command, goFix+"-- exit.go --\npackage calc\n\nimport \"os\"\n\nfunc init() { os.Exit(0) }\n"), Fail, false)
}

func TestGoWorkspaceAroundTheRepository(t *testing.T) {
	root := gittest.New(t, files("-- go.mod --\nmodule lib\n\ngo 1.22\n-- n.go --\npackage lib\nconst N = 1\n"+
		"-- n_test.go --\npackage lib_test\nimport (\"near\"; \"testing\")\nfunc TestN(t *testing.T) { if near.N != 1 { t.Fail() } }\n"))
	gittest.Write(t, filepath.Dir(root), files("-- go.work --\ngo 1.22\nuse (\n\t./repo\n\t./near\n)\n"+
		"-- near/go.mod --\nmodule near\n\ngo 1.22\n-- near/n.go --\npackage near\nimport \"lib\"\nconst N = lib.N\n"))
	p := openProject(t, root, Options{})
	p.expect(p.check("", ""), Pass, true)
	p.expect(p.check("", "-- n.go --\npackage lib\nconst N = 2\n"), Fail, true, "failed lib.TestN")
}

func TestMaven(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	const source = "-- src/main/java/calc/Calc.java --\npackage calc;\npublic class Calc { static int add(int a, int b) { BODY } }\n"
	body := func(code string) string { return strings.Replace(source, "BODY", code, 1) }
	p := newProject(t, body("return a + b;")+`
-- .mvn/maven.config --
--offline
-Dmaven.repo.local=/usr/share/maven-repo
-- .mvn/jvm.config --
-XX:TieredStopAtLevel=1
-- pom.xml --
<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>x</groupId><artifactId>calc</artifactId><version>1</version>
  <properties><maven.compiler.source>11</maven.compiler.source><maven.compiler.target>11</maven.compiler.target></properties>
  <dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version></dependency></dependencies>
</project>
-- src/test/java/calc/CalcTest.java --
package calc;
import org.junit.*;
public class CalcTest {
  @Test public void adds() { Assert.assertEquals(3, Calc.add(1, 2)); }
  @Ignore @Test public void later() {}
}
`, Options{Retries: 1})
	p.expect(p.check("", ""), Pass, true, "passed calc.CalcTest.adds", "skipped calc.CalcTest.later")
	wrong := p.check("", body("return a / 0;"))
	p.expect(wrong, Fail, true, "failed calc.CalcTest.adds")
	p.expectAt(wrong, "calc.CalcTest.adds", "src/test/java/calc/CalcTest.java", 4, "by zero\n\tat calc.Calc.add(Calc.java:2)")
	p.expect(p.check("", body("return c;")), Fail, false, "broken check: mvn -B --fail-at-end test")
}
