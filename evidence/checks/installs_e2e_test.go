//go:build e2e

package checks

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"gateloop/checkpoint/gittest"
)

// wheel returns a package whose one module has its version in v.
func wheel(t *testing.T, name, version, needs string) []byte {
	var data bytes.Buffer
	archive, info := zip.NewWriter(&data), name+"-"+version+".dist-info/"
	for file, content := range map[string]string{
		name + "/__init__.py": fmt.Sprintf("v = %q\n", version),
		info + "METADATA":     fmt.Sprintf("Metadata-Version: 2.1\nName: %s\nVersion: %s\n%s", name, version, needs),
		info + "WHEEL":        "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
		info + "RECORD":       fmt.Sprintf("%s/__init__.py,,\n%sMETADATA,,\n%[2]sWHEEL,,\n%[2]sRECORD,,\n", name, info),
	} {
		w, err := archive.Create(file)
		must(t, err)
		_, _ = w.Write([]byte(content))
	}
	must(t, archive.Close())
	return data.Bytes()
}

// serveIndex starts the only package index of the test, and returns its address and its wheels.
func serveIndex(t *testing.T) (string, map[string][]byte) {
	wheels := map[string][]byte{}
	for release, needs := range map[string]string{
		"foo-1.0": "", "foo-1.5": "", "foo-2.0": "", "bar-1.0": "", "bar-1.1": "", "bar-2.0": "",
		"old-1.0": "Requires-Dist: foo<2\n", "new-1.0": "Requires-Dist: foo\n", "new-2.0": "Requires-Dist: foo>=2\n",
	} {
		name, version, _ := strings.Cut(release, "-")
		wheels[release+"-py3-none-any.whl"] = wheel(t, name, version, needs)
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if data := wheels[path.Base(r.URL.Path)]; data != nil {
			_, _ = w.Write(data)
			return
		}
		w.Header().Set("Content-Type", "text/html")
		for file, data := range wheels {
			if strings.HasPrefix(file, path.Base(r.URL.Path)+"-") {
				fmt.Fprintf(w, `<a href="/%s#sha256=%x">%[1]s</a>`, file, sha256.Sum256(data))
			}
		}
	}))
	t.Cleanup(server.Close)
	index := server.URL + "/simple"
	for name, value := range map[string]string{
		"HOME": t.TempDir(), "PIP_CONFIG_FILE": os.DevNull, "PIP_INDEX_URL": index, "UV_DEFAULT_INDEX": index, "PDM_PYPI_URL": index,
		"PDM_CHECK_UPDATE": "false", "POETRY_KEYRING_ENABLED": "false",
	} {
		t.Setenv(name, value)
	}
	return index, wheels
}

// pythonProject returns a project whose environment is in .venv, after the user has run a script there.
func pythonProject(t *testing.T, archive, script string) *project {
	root := gittest.New(t, files(archive+"\n-- .gitignore --\n.venv\n.pdm-python\n-- test_a.py --\n"))
	shell(t, root, "python3 -m venv --without-pip --system-site-packages .venv; . .venv/bin/activate; "+script)
	return openProject(t, root, Options{})
}

const showVersions = `python3 -c "import importlib as i, importlib.util as u
print(*[n + i.import_module(n).v for n in ['foo', 'bar', 'old', 'new'] if u.find_spec(n)])"`

// expectInstalled fails unless a check on the edit sees just these packages, or has want in its gap or its failure.
func (p *project) expectInstalled(edit, want string) {
	p.Helper()
	run := p.runOne(Check{Name: "versions", Argv: []string{"sh", "-c", showVersions}}, edit)
	trouble := strings.Join(run.Gaps, "")
	if run.Status != Pass {
		trouble += run.Detail + run.Output
	}
	right := strings.TrimSpace(run.Output) == want
	if trouble != "" {
		right = want != "" && !strings.HasPrefix(want, "foo") && strings.Contains(trouble, want)
	}
	if !right {
		p.Errorf("%.300s\nwant %q, got %q, gaps %q\n%s", edit, want, run.Output, run.Gaps, run.Detail)
	}
}

func TestPipKeepsToConstraints(t *testing.T) {
	_, wheels := serveIndex(t)
	const poetry, list = "-- pyproject.toml --\n[tool.poetry.dependencies]\n", "-- requirements.txt --\n-c limits.txt\n"
	p := pythonProject(t, poetry+list+"old\n-- limits.txt --\nbar<2\n", "python -m pip -q install foo==1.0 old")
	hash := fmt.Sprintf("%x", sha256.Sum256(wheels["bar-1.0-py3-none-any.whl"]))
	for edit, want := range map[string]string{
		poetry + `bar = "^1.0"`:                                    "foo1.0 bar1.1 old1.0",
		poetry + `bar = "~1.0 || ^3"`:                              "foo1.0 bar1.0 old1.0",
		poetry + `bar = {version = "*", python = "<3"}`:            "foo1.0 old1.0",
		list + "old\nbar\n":                                        "foo1.0 bar1.1 old1.0",
		list + "old\nnew\n":                                        "foo1.0 old1.0 new1.0", // new 2 would break old
		list + "old\nnew==2.0\n":                                   "the checks ran with the old ones",
		list + "new==1.0\n":                                        "foo1.0 new1.0",
		list + "# old\n":                                           "",
		"-- limits.txt --\nbar<2\nfoo==1.5\n":                      "foo1.5 old1.0",
		"-- requirements-a.txt --\nbar==1.0 --hash=sha256:" + hash: "foo1.0 bar1.0 old1.0",
		"-- requirements-a.txt --\nbar==1.1 --hash=sha256:" + hash: "the checks ran with the old ones",
	} {
		p.expectInstalled(edit, want)
	}
}

func TestUVInstallsWhereThereIsNoPip(t *testing.T) {
	serveIndex(t)
	const list = "-- requirements.txt --\nold\n"
	p := pythonProject(t, list, "deactivate; uv venv -q --clear; uv pip install -q old")
	p.expectInstalled(list+"new\n", "foo1.5 old1.0 new1.0")
}

func TestPythonLockfiles(t *testing.T) {
	index, _ := serveIndex(t)
	for tool, c := range map[string]struct{ settings, lock, relock string }{
		"uv":     {"", "uv.lock", "uv lock"},
		"pdm":    {"", "pdm.lock", "pdm lock --update-reuse"},
		"poetry": {"[[tool.poetry.source]]\nname = 'local'\nurl = '" + index + "'\n", "poetry.lock", "poetry lock"},
	} {
		t.Run(tool, func(t *testing.T) {
			manifest := func(needs ...string) string {
				return "-- pyproject.toml --\n[project]\nname = 'x'\nversion = '1'\nrequires-python = '>=3.9'\n" +
					"dependencies = ['" + strings.Join(needs, "', '") + "']\n" + c.settings
			}
			p := pythonProject(t, manifest("foo==1.0", "old<9"), "python -m pip -q install foo==1.0 old; "+c.relock)
			// locked returns the edit that asks for something, with the lockfile that results if the others were asked for before.
			locked := func(asked string, made ...string) string {
				dir := t.TempDir()
				for _, m := range append(made, asked) {
					gittest.Write(t, dir, files(m))
					shell(t, dir, ". '"+p.root+"/.venv/bin/activate'; "+c.relock)
				}
				lock, err := os.ReadFile(filepath.Join(dir, c.lock))
				must(t, err)
				return asked + "-- " + c.lock + " --\n" + string(lock)
			}
			p.expectInstalled(manifest("foo==1.0", "old<9", "bar<2"), c.lock+" does not agree")
			p.expectInstalled(locked(manifest("foo==1.5", "bar==1.0")), "foo1.5 bar1.0")
			p.expectInstalled(locked(manifest("foo==1.0", "old<9", "bar<2"), manifest("foo==1.0", "old<9", "bar==1.0")), "foo1.0 bar1.0 old1.0")
		})
	}
}

// With only pip at hand, the lockfile's pins still decide.
func TestPythonLockfileWithoutItsTool(t *testing.T) {
	index, _ := serveIndex(t)
	const manifest = "-- pyproject.toml --\n[tool.poetry.dependencies]\nfoo = '^1.0'\n"
	lock := func(pins ...string) string {
		return "-- poetry.lock --\n[[package]]\nname = '" + strings.ReplaceAll(strings.Join(pins, "'\n[[package]]\nname = '"), "-", "'\nversion = '") + "'\n"
	}
	p := pythonProject(t, manifest+lock("foo-1.0"), "python -m pip -q install foo==1.0")
	t.Setenv("PATH", "/usr/bin:/bin")
	p.expectInstalled(lock("foo-1.5"), "foo1.5")
	p.expectInstalled(manifest+"bar = '^1.0'\n"+lock("foo-1.0", "bar-1.0"), "foo1.0 bar1.0")
	p.expectInstalled(manifest+"bar = '^1.0'\n", "poetry.lock does not agree")
	p.expectInstalled(manifest+"bar = {version = '1.0', source = 'own'}\n"+lock("foo-1.0", "bar-1.0"), "pip cannot follow the source of bar")

	t.Setenv("PIP_INDEX_URL", "file:///nowhere")
	p.expectInstalled("-- Pipfile --\n[[source]]\nname = 'own'\nurl = '"+index+"'\n[packages]\nbar = '*'\n-- Pipfile.lock --\n"+
		`{"default": {"bar": {"version": "==1.1", "index": "own"}}}`, "foo1.0 bar1.1")
}

func TestNodeInstallsAreFrozen(t *testing.T) {
	isolateNode(t)
	for manager, lock := range map[string]string{"npm": "package-lock.json", "pnpm": "pnpm-lock.yaml", "yarn": "yarn.lock"} {
		t.Run(manager, func(t *testing.T) {
			t.Setenv("HOME", t.TempDir())
			manifest := func(needs string) string {
				return "-- package.json --\n" + `{"name": "app", "dependencies": {"a": "file:a"` + needs + "}}\n"
			}
			packages := "-- .gitignore --\nnode_modules\n"
			for _, name := range []string{"a", "b"} {
				packages += fmt.Sprintf("-- %s/package.json --\n{\"name\": %[1]q, \"version\": \"1.0.0\"}\n-- %[1]s/index.js --\n1\n", name)
			}
			added := manifest(`, "b": "file:b"`)
			root, other := gittest.New(t, files(packages+manifest(""))), gittest.New(t, files(packages+added))
			shell(t, root, manager+" install")
			relocked := "-- " + lock + " --\n" + shell(t, other, manager+" install >/dev/null 2>&1; cat "+lock)
			p := openProject(t, root, Options{})
			p.expect(p.check(`node -e "require('a'), require('b')"`, added+relocked), Pass, false)
			if run := p.check(`node -e "require('a')"`, added); run.Status != Fail || !strings.Contains(run.Detail, lock+" does not agree") {
				t.Errorf("with the old lockfile: %+v", run)
			}
		})
	}
}
