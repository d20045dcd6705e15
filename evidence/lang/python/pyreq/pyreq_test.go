package pyreq

import (
	"strings"
	"testing"
	"testing/fstest"
)

func TestPoetryRanges(t *testing.T) {
	// The carets, tildes and wildcards are those of Poetry's manual.
	for constraint, want := range map[string]string{
		"^1.2.3": ">=1.2.3,<2", "^1": ">=1,<2", "^0.2.3": ">=0.2.3,<0.3", "^0.0.3": ">=0.0.3,<0.0.4", "^0.0": ">=0.0,<0.1", "^0": ">=0,<1",
		"~1.2.3": ">=1.2.3,<1.3", "~1.2": ">=1.2,<1.3", "~1": ">=1,<2", "~=1.2": "~=1.2", "*": "", "1.*": "==1.*", "1.2": "==1.2",
		">= 1.2, < 1.5": ">=1.2,<1.5", ">=1 <2": ">=1,<2", "^2.0b1": ">=2.0b1,<3", "^1 || ~3.1": ">=1,<2 >=3.1,<3.2",
	} {
		if got := strings.Join(poetryRanges(constraint), " "); got != want {
			t.Errorf("%s is %q, want %q", constraint, got, want)
		}
	}
}

func TestAt(t *testing.T) {
	for constraint, want := range map[string]bool{
		"^1.2": true, "1.10": true, "1.*": true, "~=1.2": true, "<=1.10": true, "^3 || ^1": true, "*": true, ">=1.10.0rc1": true,
		"^2": false, "~1.2": false, "~=1.2.0": false, "!=1.*": false, ">1.10": false, "<1.10": false, "1.1": false,
	} {
		if _, got := (Requirement{Ranges: poetryRanges(constraint)}).At("1.10.0"); got != want {
			t.Errorf("%s allows 1.10.0: %v", constraint, got)
		}
	}
}

var manifests = map[string][2]string{
	"requirements.txt": {
		"\ufeff# tools\r\n-r base.txt\r\n-c limits.txt\r\nA_b==1 \\\r\n  --hash=sha256:0\r\nb [x] >= 2 ; os_name == 'nt' # why\r\n-e ./lib\r\n--no-index\r\nc @ https://h/c.zip#x\r\n",
		"base | a-b==1 | b[x]>=2 ; os_name == 'nt' | -e ./lib | c @ https://h/c.zip#x | limit<2 | --no-index",
	},
	"setup.py": {
		"NEEDS = ['a[x]>=1',  # why\n \"b; os_name == 'nt'\"]\nsetup(install_requires=NEEDS, name='n', extras_require={'t': ['c'], 'u': ['d',],})",
		"a[x]>=1 | b ; os_name == 'nt' | c | d",
	},
	"setup.cfg": {"[options]\ninstall_requires =\n    a\n    b<3\nzip_safe = no\n[options.extras_require]\nt = c==1\n", "a | b<3 | c==1"},
	"pyproject.toml": {`[project]
name = 'own'
dependencies = ['a (>=1,<2)', 'own[all]']
[dependency-groups]
dev = ['b', {include-group = 'x'}]
[tool.poetry.dependencies]
python = '^3'
c = [{version = '^1.2', python = '<3.9', extras = ['x']}, {version = '2', python = '^3.9.1', platform = 'linux'}]
d = {git = 'git@host:d.git', tag = 'v1'}
e = {path = '../e'}
f = {version = '*', optional = true}
`, `./../e | a>=1,<2 | c==2 ; (python_full_version >= "3.9.1" and python_version < "4") and (sys_platform == "linux") | ` +
		`c[x]>=1.2,<2 ; (python_version < "3.9") | d @ git+ssh://git@host/d.git@v1 | b`},
	"Pipfile": {"[packages]\na = '*'\n[dev-packages]\nb = {version = '~=1.0', sys_platform = \"== 'win32'\"}\n", "a | b~=1.0 ; (sys_platform == 'win32')"},
}

func TestRead(t *testing.T) {
	for name, c := range manifests {
		m := Read(fstest.MapFS{name: {Data: []byte(c[0])}, "base.txt": {Data: []byte("base\n-r requirements.txt")}, "limits.txt": {Data: []byte("limit<2")}}, name)
		var lines []string
		for _, r := range append(m.Requirements, m.Constraints...) {
			lines = append(lines, r.Line(0))
		}
		if got := strings.Join(append(lines, m.Options...), " | "); got != c[1] || m.Err != nil {
			t.Errorf("%s asks for\n%s, want\n%s (%v)", name, got, c[1], m.Err)
		}
	}
}

func TestAWorkspaceSharesItsLockfile(t *testing.T) {
	tree := fstest.MapFS{
		"pyproject.toml": {Data: []byte("[tool.uv.workspace]\nmembers = ['libs/*']\nexclude = ['libs/apart']")},
		"uv.lock":        {Data: []byte("[[package]]\nname = 'a'\nversion = '1'")},
	}
	for dir, want := range map[string]string{"libs/one": "uv.lock", "libs/apart": "", "example": ""} {
		if got := Read(tree, dir+"/pyproject.toml").Lock; got != want {
			t.Errorf("%s has the lockfile %q", dir, got)
		}
	}
}

func TestLockfilesThatNoManifestNamesAreFollowed(t *testing.T) {
	tree := fstest.MapFS{
		"requirements.lock":     {Data: []byte("\ufeff# by rye\r\n-e file:.\r\nA==1 \\\r\n --hash=sha256:0\r\n  # via x\r\n")},
		"requirements-dev.lock": {Data: []byte("a==2\nb==3")},
		"Cargo.lock":            {Data: []byte("[[package]]\nname = \"c\"\nversion = \"1\"")},
		"constraints.txt":       {Data: []byte("d<2")},
		"lib/pylock.toml":       {Data: []byte("[[packages]]\nname = 'E'\nversion = '4'")},
	}
	for name, want := range map[string]string{"pyproject.toml": "a==1 b==3 d<2", "requirements.in": "a==1 d<2", "lib/setup.py": "e==4"} {
		m := Read(tree, name)
		var lines []string
		for _, r := range append(m.Pins, m.Constraints...) {
			lines = append(lines, r.Line(0))
		}
		if got := strings.Join(lines, " "); got != want || m.Hashes || m.Err != nil {
			t.Errorf("%s is held to %q, want %q (%v)", name, got, want, m.Err)
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, c := range manifests {
		f.Add(c[0])
	}
	f.Fuzz(func(_ *testing.T, content string) {
		file := &fstest.MapFile{Data: []byte(content)}
		for name := range manifests {
			m := Read(fstest.MapFS{name: file, "uv.lock": file, "Pipfile.lock": file}, name)
			for _, r := range m.Requirements {
				m.Locked(r)
				Mentions(file.Data, r.Name)
			}
		}
		Requirement{Ranges: poetryRanges(content)}.At(content)
	})
}
