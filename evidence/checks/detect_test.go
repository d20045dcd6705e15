package checks

import (
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"gateloop/evidence/lang/runner"
)

// tree makes a file system from "path" and "path=content" entries.
func tree(entries ...string) fstest.MapFS {
	tree := fstest.MapFS{}
	for _, entry := range entries {
		name, content, _ := strings.Cut(entry, "=")
		tree[name] = &fstest.MapFile{Data: []byte(content), Mode: 0o755}
	}
	return tree
}

func TestDetect(t *testing.T) {
	const (
		tested   = `={"scripts": {"test": "jest"}}`
		testCase = "=import unittest\nclass A(unittest.TestCase):\n    def test_a(self): pass"
	)
	modules := tree("go.mod=module a", "tools/go.mod=module t", "api/go.mod=module api\nreplace a => ../", "examples/x/go.mod=module x\nreplace a => ../..",
		"vendor/v/go.mod", "x/testdata/go.mod", "_old/go.mod")
	work := tree("go.work=use (\n./a\n./b\n../outside\n)", "a/go.mod", "b/go.mod", "c/go.mod")
	members := []string{`p/lib/package.json={"name": "lib", "scripts": {"test": "jest"}}`, "p/other/package.json" + tested,
		`p/app/package.json={"dependencies": {"lib": "*"}, "scripts": {"test": "jest"}}`}
	workspace := tree(append(members, `package.json={"workspaces": {"packages": ["p/*"]}}`, "yarn.lock")...)
	apart := tree("web/package.json"+tested, "services/api/go.mod", "services/api/inner/go.mod", "README.md")
	for name, c := range map[string]struct {
		tree               fs.FS
		sub, changed, want string
	}{
		"nothing":            {tree("README.md"), "", "", ""},
		"module":             {modules, "", "", "go test ./..."},
		"nested module":      {modules, "", "tools/a.go", "go test ./...; go test ./... (in tools)"},
		"dependent module":   {modules, "", "a.go", "go test ./...; go test ./... (in api)"},
		"not the user's":     {modules, "", "vendor/v/a.go x/testdata/a.go _old/a.go", "go test ./..."},
		"sub-folder":         {modules, "tools/cmd", "", "go test ./... (in tools)"},
		"go.work":            {work, "", "a/a.go", "go test ./... (in a); go test ./... (in b)"},
		"apart":              {apart, "", "README.md", "go test ./... (in services/api); npm test (in web)"},
		"one of those apart": {apart, "", "web/src/a.js", "npm test (in web)"},

		"pytest by settings": {tree("pyproject.toml=[tool.pytest.ini_options]"), "", "", "python3 -m pytest"},
		"pytest by style":    {tree("tests/test_a.py=def test_a(): pass"), "", "", "python3 -m pytest"},
		"unittest":           {tree("tests/__init__.py", "tests/test_a.py"+testCase), "", "", "python3 -m unittest discover"},
		"unittest in folder": {tree("tests/a_test.py" + testCase), "", "", "python3 -m unittest discover -s tests -p '*test*.py'"},
		"django":             {tree("manage.py", "app/tests.py"+testCase), "", "", "python3 manage.py test"},
		"untested Python":    {tree("pyproject.toml", "a.py"), "", "", ""},
		"a stray script":     {tree("go.mod", "hack/x/test_a.py"), "", "", "go test ./..."},

		"placeholder":      {tree(`package.json={"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}`), "", "", ""},
		"saved on Windows": {tree("package.json=\ufeff{\r\n\"scripts\": {\"test\": \"jest\", \"typecheck\": \"tsc\"}}", "pnpm-lock.yaml"), "", "", "pnpm run typecheck; pnpm test"},
		"only a build":     {tree(`package.json={"packageManager": "bun@1", "scripts": {"build": "vite build"}}`), "", "", "bun run build"},
		"all members":      {workspace, "", "yarn.lock", "yarn test (in p/app); yarn test (in p/lib); yarn test (in p/other)"},
		"a member's users": {workspace, "", "p/lib/a.js README.md", "yarn test (in p/app); yarn test (in p/lib)"},
		"a root that fans out": {tree(append(members, `package.json={"scripts": {"test": "pnpm -r test"}}`, "pnpm-workspace.yaml=packages: [p/*]")...),
			"", "p/lib/a.js", "pnpm test"},
		"a root that runs only some": {tree(append(members, `package.json={"scripts": {"test": "turbo test --filter=app"}}`, "pnpm-workspace.yaml=packages: [p/*]")...),
			"", "p/other/a.js", "pnpm test; pnpm test (in p/other)"},

		"crate":          {tree("Cargo.toml=[package]", "fuzz/Cargo.toml=cargo-fuzz = true"), "", "fuzz/a.rs", "cargo test"},
		"crates":         {tree("Cargo.toml=[workspace]\nexclude = ['out']", "a/Cargo.toml", "out/Cargo.toml"), "", "a/a.rs out/a.rs", "cargo test --workspace; cargo test (in out)"},
		"Maven":          {tree("pom.xml=<module>a</module>", "mvnw", "a/pom.xml"), "", "a/A.java", "./mvnw -B --fail-at-end test"},
		"Gradle":         {tree("settings.gradle.kts", "a/build.gradle.kts"), "a", "", "gradle --continue test"},
		"Make":           {tree("Makefile=test := 1\n.PHONY: check\nall check: a\n\techo test: done"), "", "", "make check"},
		"Make is second": {tree("Makefile=test:", "go.mod"), "", "", "go test ./..."},
	} {
		var names []string
		for _, check := range Detect(c.tree, c.sub, strings.Fields(c.changed)) {
			names = append(names, check.Name)
		}
		if got := strings.Join(names, "; "); got != c.want {
			t.Errorf("%s: detected %q, want %q", name, got, c.want)
		}
	}
}

// endless is a tree with ten folders in every folder.
type endless struct {
	fstest.MapFS
	reads *int
}

func (e endless) ReadDir(string) ([]fs.DirEntry, error) {
	*e.reads++
	return e.MapFS.ReadDir(".")
}

func TestDetectReadsLittle(t *testing.T) {
	folders := endless{fstest.MapFS{}, new(int)}
	for i := range 10 {
		folders.MapFS[fmt.Sprint(i, "/file")] = &fstest.MapFile{}
	}
	if found := Detect(folders, "", []string{"1/2/3/4/5/file"}); len(found) > 0 || *folders.reads > runner.SearchLimit+5 {
		t.Errorf("found %v after reading %d folders", found, *folders.reads)
	}
}

func TestFromCommand(t *testing.T) {
	for command, want := range map[string]string{
		"go test -race ./...": "test go", "go vet ./...": "lint ", "go test -c": "test ", "/v/bin/python3.12 -m pytest -q": "test pytest",
		"cargo +nightly test": "test cargo", "cargo check": "build ", "npm run lint": "lint ", "npx vitest": "test node", "make test": "test ",
	} {
		if c, err := FromCommand(command, "", Flag); err != nil || string(c.Kind)+" "+c.Runner != want {
			t.Errorf("%s: %+v, %v; want %q", command, c, err, want)
		}
	}
	for _, bad := range [][2]string{{"a && b", ""}, {" ", ""}, {"true", "../x"}} {
		if _, err := FromCommand(bad[0], bad[1], Config); err == nil {
			t.Errorf("%q is accepted", bad)
		}
	}
}

func TestNarrow(t *testing.T) {
	sources := tree("go.mod", "a/a_test.go=func TestA(t *testing.T)\nfunc helper()", "b/b_test.go=func TestB(t *testing.T)", "n/go.mod", "n/n_test.go",
		"Cargo.toml=[package]")
	changed := []string{"a/a_test.go", "b/b_test.go", "n/n_test.go", "tests/api.rs"}
	for command, want := range map[string]string{
		"go test -race ./... -v":          "go test -json -failfast=false -vet=off -race -run=^(TestA|TestB)$ ./a ./b -v",
		"go test -run X ./a/...":          "go test -json -failfast=false -vet=off -run X ./a",
		"go test -failfast example.com/x": "go test -json -failfast=false -vet=off example.com/x",
		"cargo test":                      "cargo test --no-fail-fast --test api",
		"make test":                       "",
		"pytest":                          "",
	} {
		c, _ := FromCommand(command, "", Flag)
		c, ok := Narrow(c, changed)
		var got []string
		if ok {
			got = c.runner().Arguments(c.jobIn(sources, c.Only))
		}
		if !slices.Equal(got, strings.Fields(want)) {
			t.Errorf("%s: %v, %q; want %q", command, ok, got, want)
		}
	}
}

func TestCommandLines(t *testing.T) {
	changed := []string{"sub/a/a_test.go", "sub/b.test.js", "sub/tests/test_c.py", "test_d.py"}
	sources := tree(append(changed, "sub/go.mod", `sub/package.json={"scripts": {"test": "jest", "both": "tsc && jest"}}`)...)
	for command, want := range map[string]string{
		"go test ./... -v": "go test ./a -v", "npm test": "npm test -- b.test.js", "npm run both": "npm run both",
		"pytest -q tests": "pytest -q tests/test_c.py", "make test": "make test",
	} {
		c, _ := FromCommand(command, "sub", Flag)
		if got := CommandLines(sources, []Check{c}, changed); !slices.Equal(got, []string{"(cd ./sub && " + want + ")"}) {
			t.Errorf("%s is spelled %q, want %q", command, got, want)
		}
	}
}

func FuzzDetect(f *testing.F) {
	f.Add(`{"workspaces": ["*"], "scripts": {"test": "x"}}`, "a/b.go")
	f.Add("use ./a\ntest:\n[workspace]", "a/a/a")
	f.Fuzz(func(t *testing.T, content, changed string) {
		if !fs.ValidPath(changed) {
			t.Skip()
		}
		for _, name := range []string{"go.work", "go.mod", "package.json", "Cargo.toml", "Makefile", "pom.xml", "test_a.py"} {
			for _, c := range Detect(tree(name+"="+content, "a/"+name+"="+content), "", []string{changed}) {
				if len(c.Argv) == 0 || !fs.ValidPath(c.dir()) {
					t.Errorf("%s: %+v", name, c)
				}
			}
		}
	})
}
