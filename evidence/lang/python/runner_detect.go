package python

import (
	"path"
	"slices"
	"strings"

	"gateloop/evidence/lang/runner"
	"gateloop/internal/text"
)

var projectMarks = []string{"pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "pytest.toml", "tox.ini", "Pipfile", "manage.py"}

// detectChecks chooses pytest, unless the project never mentions it and its tests are all unittest's.
func detectChecks(s *runner.Search, dir string) []runner.Command {
	declared := s.Has(dir, projectMarks...) || s.Has(dir, "requirements.txt") && !strings.Contains("/"+dir+"/", "/test")
	if !declared && dir != "." {
		return nil
	}
	settings := settingsText(s, dir)
	pytest := strings.Contains(settings, "pytest") || s.Has(dir, "conftest.py")
	configured := s.Has(dir, "pytest.ini", "pytest.toml", ".pytest.ini") || text.ContainsOneOf(settings, "[tool.pytest", "[tool:pytest]", "[pytest]")
	ownsTestFolder := declared && s.Has(dir, "tests") && !s.Has(dir, "Cargo.toml", "package.json")
	if configured || pytest && ownsTestFolder {
		return runner.In(dir, "python3", "-m", "pytest")
	}
	// A project in another language may have a stray test of a script, deep down.
	skip := func(folder string) bool { return s.Has(folder, projectMarks...) }
	if !declared && s.Has(dir, "go.mod", "package.json", "Cargo.toml", "pom.xml") {
		skip = func(folder string) bool { return folder != "test" && folder != "tests" }
	}
	files := s.TestFiles(dir, ".py", skip)
	if len(files) == 0 {
		return nil
	}
	pytest = pytest || s.Has(path.Dir(files[0]), "conftest.py")
	if !pytest && s.Has(dir, "manage.py") {
		return runner.In(dir, "python3", "manage.py", "test")
	}
	var cases []string
	for _, file := range files {
		if pytest {
			break
		}
		source := "\n" + runner.Read(s.Tree, file)
		pytest = text.ContainsOneOf(source, "pytest", "\ndef test", "\nasync def test")
		if strings.Contains(source, "TestCase") {
			cases = append(cases, file)
		}
	}
	if args, ok := discovery(s, dir, cases); ok && !pytest {
		return runner.In(dir, append([]string{"python3", "-m", "unittest", "discover"}, args...)...)
	}
	return runner.In(dir, "python3", "-m", "pytest")
}

// settingsText returns the text of a project's settings and lists of requirements.
func settingsText(s *runner.Search, dir string) (settings string) {
	for _, entry := range s.List(dir) {
		if name := entry.Name(); slices.Contains(projectMarks, name) || strings.Contains(name, "requirements") && !entry.IsDir() {
			settings += runner.Read(s.Tree, dir, name) + "\n"
		}
	}
	return settings
}

// discovery returns the arguments with which unittest finds all of files, if there are any such.
// It starts in one folder, and enters only packages.
func discovery(s *runner.Search, dir string, files []string) (args []string, ok bool) {
	var starts []string
	pattern := ""
	for _, file := range files {
		start := path.Dir(file)
		for start != dir && s.Has(start, "__init__.py") {
			start = path.Dir(start)
		}
		if starts = append(starts, start); !strings.HasPrefix(path.Base(file), "test") {
			pattern = "*test*.py"
		}
	}
	if starts = slices.Compact(starts); len(starts) != 1 {
		return nil, false
	}
	if start, _ := runner.Within(starts[0], dir); start != "." {
		args = []string{"-s", start}
	}
	if pattern != "" {
		args = append(args, "-p", pattern)
	}
	return args, true
}
