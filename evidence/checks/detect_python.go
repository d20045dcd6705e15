package checks

import (
	"path"
	"slices"
	"strings"

	"gateloop/trace/text"
)

var pythonManifests = []string{"pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "pytest.toml", "tox.ini", "Pipfile", "manage.py"}

// python chooses pytest, unless the project never mentions it and its tests are all unittest's.
func (d *detector) python(dir string) []Check {
	declared := d.has(dir, pythonManifests...) || d.has(dir, "requirements.txt") && !strings.Contains("/"+dir+"/", "/test")
	if !declared && dir != "." {
		return nil
	}
	settings := d.pythonSettings(dir)
	pytest := strings.Contains(settings, "pytest") || d.has(dir, "conftest.py")
	if d.has(dir, "pytest.ini", "pytest.toml", ".pytest.ini") || text.ContainsOneOf(settings, "[tool.pytest", "[tool:pytest]", "[pytest]") ||
		pytest && declared && d.has(dir, "tests") && !d.has(dir, "Cargo.toml", "package.json") {
		return []Check{newCheck(dir, "python3", "-m", "pytest")}
	}
	// A project in another language may have a stray test of a script, deep down.
	skip := func(folder string) bool { return d.has(folder, pythonManifests...) }
	if !declared && d.has(dir, "go.mod", "package.json", "Cargo.toml", "pom.xml") {
		skip = func(folder string) bool { return folder != "test" && folder != "tests" }
	}
	files := d.testFiles(dir, ".py", skip)
	if len(files) == 0 {
		return nil
	}
	pytest = pytest || d.has(path.Dir(files[0]), "conftest.py")
	if !pytest && d.has(dir, "manage.py") {
		return []Check{newCheck(dir, "python3", "manage.py", "test")}
	}
	var cases []string
	for _, file := range files {
		if pytest {
			break
		}
		source := "\n" + read(d.tree, file)
		pytest = pytest || strings.Contains(source, "pytest") || strings.Contains(source, "\ndef test") || strings.Contains(source, "\nasync def test")
		if strings.Contains(source, "TestCase") {
			cases = append(cases, file)
		}
	}
	if args, ok := d.discovery(dir, cases); ok && !pytest {
		return []Check{newCheck(dir, append([]string{"python3", "-m", "unittest", "discover"}, args...)...)}
	}
	return []Check{newCheck(dir, "python3", "-m", "pytest")}
}

// pythonSettings returns the text of a project's settings and lists of requirements.
func (d *detector) pythonSettings(dir string) (settings string) {
	for _, entry := range d.list(dir) {
		if name := entry.Name(); slices.Contains(pythonManifests, name) || strings.Contains(name, "requirements") && !entry.IsDir() {
			settings += read(d.tree, dir, name) + "\n"
		}
	}
	return settings
}

// discovery returns the arguments with which unittest finds all of files, if there are any such.
// It starts in one folder, and enters only packages.
func (d *detector) discovery(dir string, files []string) (args []string, ok bool) {
	var starts []string
	pattern := ""
	for _, file := range files {
		start := path.Dir(file)
		for start != dir && d.has(start, "__init__.py") {
			start = path.Dir(start)
		}
		if starts = append(starts, start); !strings.HasPrefix(path.Base(file), "test") {
			pattern = "*test*.py"
		}
	}
	if starts = slices.Compact(starts); len(starts) != 1 {
		return nil, false
	}
	if start, _ := within(starts[0], dir); start != "." {
		args = []string{"-s", start}
	}
	if pattern != "" {
		args = append(args, "-p", pattern)
	}
	return args, true
}
